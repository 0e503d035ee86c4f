"""The one reader: whatever a user gives, told apart by content, as a Cine or a Volume."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analysis.errors import InputError
from analysis.imaging import nifti
from analysis.imaging.cine import Cine
from analysis.imaging.dicom_cine import read_dicom_cine
from analysis.imaging.dicom_files import open_dicom
from analysis.imaging.dicom_volume import read_dicom_volume
from analysis.imaging.pictures import is_picture, read_pictures
from analysis.imaging.sources import files_under
from analysis.imaging.video import is_video, read_video
from analysis.imaging.volume import Volume

# Frame grabbers save as "other" or "secondary capture", or name no modality.
X_RAY_MODALITIES = {"XA", "RF", "DX", "CR", "RG", "OT", "SC", "XC", ""}


def read_study(path: Path) -> Cine | Volume:
    """`path` is a file, a folder or a zip."""
    with files_under(path) as files:
        study, used = _read(files)
    if used == len(files):
        return study
    return replace(study, notes=(*study.notes, f"Other files skipped: {len(files) - used}."))


def read_cine(path: Path) -> Cine:
    study = read_study(path)
    if isinstance(study, Volume):
        raise InputError("This is a CT scan, and tracking needs a fluoroscopy clip. Use `spinetrace ct`.")
    return study


def read_volume(path: Path) -> Volume:
    study = read_study(path)
    if isinstance(study, Cine):
        raise InputError("This is a clip, and curves are measured on a CT scan. Use `spinetrace track`.")
    return study


def _read(files: Sequence[Path]) -> tuple[Cine | Volume, int]:
    """The study, and how many files were of its kind."""
    images = [image for file in files if (image := open_dicom(file))]
    if len({str(image.header.get("PatientID") or "") for image in images} - {""}) > 1:
        raise InputError("The DICOM files belong to more than one patient. Import one study at a time.")
    if slices := [image for image in images if image.header.get("Modality") == "CT"]:
        return read_dicom_volume(slices), len(slices)
    if x_rays := [image for image in images if (image.header.get("Modality") or "") in X_RAY_MODALITIES]:
        return read_dicom_cine(x_rays), len(x_rays)
    if images:
        modality = str(images[0].header.Modality)[:16]
        raise InputError(f"The images are {modality}. Spinetrace measures CT and X-ray fluoroscopy only.")
    if volumes := [file for file in files if file.name.lower().endswith(nifti.SUFFIXES)]:
        return nifti.read_nifti(_the_only(volumes, "NIfTI files")), 1
    if videos := [file for file in files if not is_picture(file) and is_video(file)]:
        return read_video(_the_only(videos, "videos")), 1
    if pictures := [file for file in files if is_picture(file)]:
        return read_pictures(pictures), len(pictures)
    raise InputError(
        "No readable image was found: the files are of another kind, or damaged. "
        "Give DICOM, NIfTI, a video or numbered pictures."
    )


def _the_only(files: Sequence[Path], kind: str) -> Path:
    if len(files) > 1:
        raise InputError(f"There are {len(files)} {kind} here. Give one of them.")
    return files[0]
