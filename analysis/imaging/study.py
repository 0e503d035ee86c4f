"""The one reader: whatever a user gives, told apart by content, as a Cine or a Volume.

Each kind's library is loaded only when files of that kind may be there.
"""

import errno
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from analysis.errors import InputError
from analysis.imaging.cine import Cine
from analysis.imaging.sources import files_under, starts_with
from analysis.imaging.volume import Volume, check_geometry
from analysis.progress import Progress, unreported

# Frame grabbers save as "other" or "secondary capture", or name no modality.
X_RAY_MODALITIES = {"XA", "RF", "DX", "CR", "RG", "OT", "SC", "XC", ""}
MAX_LISTED = 8
# The companions that macOS adds to a disc's files.
APPLE_DOUBLE = b"\x00\x05\x16\x07"


@dataclass(frozen=True)
class Offer:
    """A series that could be read. Only CT stacks are `ranked`: of several clips, the user must choose."""

    name: str
    files: Sequence[Path]
    read: Callable[[Progress], Cine | Volume]
    ranked: bool = False


def read_study(path: Path, *, series: int | None = None, progress: Progress = unreported) -> Cine | Volume:
    """`path` is a file, a folder or a zip. `series` chooses among several, counting from 1.

    `progress` is called with 0 while headers are read, and with more once pixels are being decoded.
    """
    try:
        with files_under(path, progress) as files:
            offers = _offers([file for file in files if not starts_with(file, APPLE_DOUBLE)], progress)
            chosen = _chosen(offers, series)
            study = chosen.read(progress)
    except InputError:
        raise
    except MemoryError:
        raise InputError("There is not enough memory to read this study. Export a part of it.") from None
    except Exception as error:  # Any field of a damaged file can hold anything, and the library's words might quote it.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise InputError(f"A file could not be read or unpacked: {error.strerror}.") from None
        raise InputError("A file is damaged: its header does not fit its content. Copy or export it again.") from None
    if isinstance(study, Volume):
        check_geometry(study)
    notes = [f"Took {chosen.name}."] if chosen.ranked or len(offers) > 1 else []
    if len(offers) > 1:
        notes.append(f"Set aside: {_numbered(offers, chosen)}.")
    if skipped := len(files) - len({file for offer in offers for file in offer.files}):
        notes.append(f"Other files skipped: {skipped}.")
    origin = replace(study.origin, series=tuple(offer.name for offer in offers))
    return replace(study, notes=(*notes, *study.notes), origin=origin)


def as_cine(study: Cine | Volume) -> Cine:
    if isinstance(study, Volume):
        raise InputError("This is a CT scan, and tracking needs a fluoroscopy clip. Use `spinetrace ct`.")
    return study


def as_volume(study: Cine | Volume) -> Volume:
    if isinstance(study, Cine):
        raise InputError("This is a clip, and curves are measured on a CT scan. Use `spinetrace track`.")
    return study


def read_cine(path: Path) -> Cine:
    return as_cine(read_study(path))


def read_volume(path: Path) -> Volume:
    return as_volume(read_study(path))


def _chosen(offers: Sequence[Offer], series: int | None) -> Offer:
    if series is None and (offers[0].ranked or len(offers) == 1):
        return offers[0]
    if series is None or not 1 <= series <= len(offers):
        raise InputError(f"Choose a series by its number here: {_numbered(offers)}.")
    return offers[series - 1]


def _numbered(offers: Sequence[Offer], but: Offer | None = None) -> str:
    names = [f"[{number}] {offer.name}" for number, offer in enumerate(offers, 1) if offer is not but]
    return ", ".join(names[:MAX_LISTED]) + ", and more" * (len(names) > MAX_LISTED)


def _offers(files: Sequence[Path], progress: Progress) -> list[Offer]:
    for find in (_dicom_offers, _nifti_offers, _video_offers, _picture_offers):
        if offers := find(files, progress):
            return offers
    raise InputError(
        "No readable image was found: the files are of another kind, or damaged. "
        "Give DICOM, NIfTI, a video or numbered pictures."
    )


def _dicom_offers(files: Sequence[Path], progress: Progress) -> list[Offer]:
    if not (candidates := [file for file in files if _may_be_dicom(file)]):
        return []
    from analysis.imaging.dicom_cine import clip_name, find_clips, read_dicom_cine
    from analysis.imaging.dicom_files import open_dicom
    from analysis.imaging.dicom_stacks import find_stacks
    from analysis.imaging.dicom_volume import read_dicom_volume

    by_uid = {}
    for file in candidates:
        progress(0)
        if image := open_dicom(file):
            # Some anonymisers give every file one UID.
            place = (str(image.header.get(name)) for name in ("InstanceNumber", "ImagePositionPatient"))
            by_uid[image.reference().uid or file, *place] = image
    images = list(by_uid.values())
    if len({image.patient for image in images if image.patient[0]}) > 1:
        raise InputError("The DICOM files belong to more than one patient. Import one study at a time.")
    kinds = [(str(image.header.get("Modality") or ""), image) for image in images]
    offers = [
        Offer(str(stack), [one.image.path for one in stack.slices], partial(read_dicom_volume, stack), ranked=True)
        for stack in find_stacks([image for modality, image in kinds if modality == "CT"])
    ]
    if not offers and any(modality == "CT" for modality, _ in kinds):
        raise InputError("The CT images are scouts or screenshots, with no position. Export the axial series.")
    offers += [
        Offer(clip_name(clip), [image.path for image in clip], partial(read_dicom_cine, clip))
        for clip in find_clips([image for modality, image in kinds if modality in X_RAY_MODALITIES])
        if not offers or clip[0].frame_count > 1
    ]
    if images and not offers:
        modality = kinds[0][0] if re.fullmatch("[A-Z]{2,3}", kinds[0][0]) else "of another kind"
        raise InputError(f"The images are {modality}. Spinetrace measures CT and X-ray fluoroscopy only.")
    return offers


def _may_be_dicom(path: Path) -> bool:
    """With its preamble, or bare: beginning with group 0002 or 0008."""
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or start[:2] in (b"\x02\x00", b"\x08\x00")


def _nifti_offers(files: Sequence[Path], progress: Progress) -> list[Offer]:
    # Gzip, or the size of a NIfTI-1 or NIfTI-2 header in either byte order.
    starts = (b"\x1f\x8b", *(size.to_bytes(4, order) for size in (348, 540) for order in ("little", "big")))  # type: ignore[arg-type]
    if not (candidates := [file for file in files if starts_with(file, *starts)]):
        return []
    from analysis.imaging.nifti import is_nifti, read_nifti

    return [
        Offer(_sized("a NIfTI file", file), [file], partial(read_nifti, file)) for file in candidates if is_nifti(file)
    ]


def _video_offers(files: Sequence[Path], progress: Progress) -> list[Offer]:
    from analysis.imaging.pictures import is_picture
    from analysis.imaging.video import is_video, read_video

    offers = []
    for file in files:
        progress(0)
        if not is_picture(file) and is_video(file):
            offers.append(Offer(_sized("a video", file), [file], partial(read_video, file)))
    return offers


def _picture_offers(files: Sequence[Path], progress: Progress) -> list[Offer]:
    from analysis.imaging.pictures import picture_series, read_pictures

    return [
        Offer(f"a folder of {len(paths)} pictures", paths, partial(read_pictures, paths))
        for paths in picture_series(files)
    ]


def _sized(kind: str, file: Path) -> str:
    """File names can name the patient, so a file is known by its size."""
    return f"{kind} of {file.stat().st_size / 2**20:.1f} MB"
