"""NIfTI files."""

import gzip
import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from analysis.errors import InputError
from analysis.geometry.patient_axes import swap_ras_and_lps
from analysis.imaging.volume import Volume, check_voxel_count, to_stored_hu

SUFFIXES = (".nii", ".nii.gz")
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(path: Path) -> Volume:
    """A CT, or a label map, on its own grid."""
    try:
        image = nib.squeeze_image(nib.load(path))
        if len(image.shape) != 3:
            raise InputError(f"The NIfTI file has {len(image.shape)} dimensions. Give one 3-D CT volume.")
        if not (image.header["sform_code"] or image.header["qform_code"]):
            raise InputError(
                "The NIfTI file states no orientation, so left and right are unknown. Convert it again from DICOM."
            )
        check_voxel_count(image.shape)
        hu = to_stored_hu(np.asarray(image.dataobj).T)
    except InputError:
        raise
    except (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError("The NIfTI file is damaged or cut short. Copy or convert it again.") from error
    affine = swap_ras_and_lps(image.affine)
    affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine)) < 1e-6:
        raise InputError("The NIfTI file's voxels have no size. Convert it again from DICOM.")
    return Volume(np.ascontiguousarray(hu), affine)


def nifti_bytes(values: np.ndarray, affine: np.ndarray) -> bytes:
    """A .nii.gz file of `values` on the grid of a Volume with that `affine`."""
    image = nib.Nifti1Image(values.T, swap_ras_and_lps(affine))
    image.header.set_xyzt_units("mm")
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)
