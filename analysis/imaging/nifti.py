"""NIfTI files."""

import gzip
import zlib
from pathlib import Path
from typing import IO, Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from analysis.errors import InputError
from analysis.geometry.patient_axes import swap_ras_and_lps
from analysis.imaging.limits import check_voxel_count
from analysis.imaging.sources import starts_with
from analysis.imaging.volume import Volume, to_stored_hu
from analysis.progress import Progress, unreported

MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
SLAB_SLICES = 16
DAMAGE = (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error)


def is_nifti(path: Path) -> bool:
    try:
        with _open(path) as file:
            return _kind(file) is not None
    except DAMAGE:
        return False


def read_nifti(path: Path, progress: Progress = unreported) -> Volume:
    """A CT, or a label map, on its own grid."""
    try:
        with _open(path) as file:
            image: Any = (_kind(file) or nib.Nifti1Image).from_stream(file)
            if len(image.shape) < 3 or max(image.shape[3:], default=1) > 1:
                raise InputError(f"The NIfTI file has {len(image.shape)} dimensions. Give one 3-D CT volume.")
            if not (image.header["sform_code"] or image.header["qform_code"]):
                raise InputError(
                    "The NIfTI file states no orientation, so left and right are unknown. Convert it again from DICOM."
                )
            check_voxel_count(image.shape)
            hu, voxels = np.empty(image.shape[2::-1], np.int16), image.dataobj.reshape(image.shape[:3])
            for start in range(0, len(hu), SLAB_SLICES):
                progress((start + 1) / len(hu))
                hu[start : start + SLAB_SLICES] = to_stored_hu(voxels[..., start : start + SLAB_SLICES].T)
            # Only the end of a gzip stream shows whether it was damaged.
            file.read(2**20)
    except InputError:
        raise
    except DAMAGE:
        raise InputError("The NIfTI file is damaged or cut short. Copy or convert it again.") from None
    affine = swap_ras_and_lps(image.affine)
    affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
    return Volume(hu, affine)


def nifti_bytes(values: np.ndarray, affine: np.ndarray) -> bytes:
    """A .nii.gz file of `values` on the grid of a Volume with that `affine`."""
    image = nib.Nifti1Image(values.T, swap_ras_and_lps(affine))
    image.header.set_xyzt_units("mm")
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def _open(path: Path) -> Any:
    return gzip.open(path) if starts_with(path, b"\x1f\x8b") else path.open("rb")


def _kind(file: IO[bytes]) -> Any:
    start = file.read(348)
    file.seek(0)
    return nib.Nifti1Image if start[344:] == b"n+1\0" else nib.Nifti2Image if start[4:8] == b"n+2\0" else None
