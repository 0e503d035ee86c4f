"""NIfTI files."""

import gzip
import io
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from analysis.errors import InputError
from analysis.geometry.patient_axes import swap_ras_and_lps
from analysis.imaging.readers.sources import GZIP
from analysis.imaging.volume import NO_ORIENTATION, Volume, check_one_volume, stored_slices
from analysis.progress import Progress, unreported

MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
WITH_GZIP_HEADER = 16
KINDS_BY_MAGIC = {
    b"n+1\0": nib.Nifti1Image,
    b"ni1\0": nib.Nifti1Pair,
    b"n+2\0": nib.Nifti2Image,
    b"ni2\0": nib.Nifti2Pair,
}
DAMAGE = (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error)


def is_nifti(path: Path) -> bool:
    """Say whether the file is a NIfTI scan, or the header of a pair of .hdr and .img."""
    try:
        with _open(path) as file:
            return _kind(file) is not None
    except DAMAGE:
        return False


def read_nifti(path: Path, progress: Progress = unreported, *, voxels_path: Callable[[], Path] | None = None) -> Volume:
    """Read a CT, or a label map, on its own grid. For a pair, `voxels_path` finds the .img file."""
    try:
        with ExitStack() as stack:
            header_file = file = stack.enter_context(_open(path))
            kind = _kind(file) or nib.Nifti1Image
            if not issubclass(kind, nib.Nifti1Image | nib.Nifti2Image):
                file = stack.enter_context(_open(voxels_path() if voxels_path else path.with_suffix(".img")))
            image = kind.from_file_map(kind.make_file_map({"header": header_file, "image": file}), mmap=False)
            check_one_volume(image.shape)
            _check_orientation(image.header)
            hu = stored_slices(image.dataobj.reshape(image.shape[:3]), progress)
            # Only the end of a gzip stream shows whether it was damaged.
            file.read(2**20)
    except InputError:
        raise
    except DAMAGE:
        raise InputError("The NIfTI file is damaged or cut short. Copy or convert it again.") from None
    affine = swap_ras_and_lps(image.affine)
    affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
    return Volume(hu, affine)


def _check_orientation(header: nib.Nifti1Header) -> None:
    if not (header["sform_code"] or header["qform_code"]):
        raise InputError(NO_ORIENTATION)
    if header["sform_code"] and header["qform_code"]:
        agreement = (header.get_sform()[:3, :3] * header.get_qform()[:3, :3]).sum(axis=0)
        if (agreement <= 0).any():
            raise InputError(
                "The NIfTI file states two orientations, its qform and its sform, which contradict each other. "
                "So left and right are in doubt. Convert it again from DICOM."
            )


def nifti_bytes(slices: Any, affine: np.ndarray, *, count: int | None = None) -> bytes:
    """Write a .nii.gz file on the grid of a Volume with that `affine`.

    `slices` is an array, or else yields `count` slices, which then need never all be in memory.
    """
    count = count or len(slices)
    first = next(rest := iter(slices))
    image = nib.Nifti1Image(np.broadcast_to(first, (count, *first.shape)).T, swap_ras_and_lps(affine))
    image.header.set_xyzt_units("mm")
    image.header.set_slope_inter(1, 0)
    header = io.BytesIO()
    image.header.write_to(header)
    # A label map is nearly all runs of zeros.
    packer = zlib.compressobj(1, wbits=zlib.MAX_WBITS | WITH_GZIP_HEADER, strategy=zlib.Z_RLE)
    parts = [packer.compress(header.getvalue()), *(packer.compress(one.tobytes()) for one in chain([first], rest))]
    return b"".join([*parts, packer.flush()])


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        gzipped = file.read(2) == GZIP
    return gzip.open(path) if gzipped else path.open("rb")


def _kind(file: IO[bytes]) -> Any:
    start = file.read(348)
    file.seek(0)
    return KINDS_BY_MAGIC.get(start[344:]) or KINDS_BY_MAGIC.get(start[4:8])
