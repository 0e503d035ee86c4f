"""The series that a study's files offer, told apart by content.

Each format's library is loaded only when files of that format may be there.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from analysis.errors import InputError
from analysis.imaging.cine import Cine
from analysis.imaging.film import Radiographs
from analysis.imaging.readers.numbering import MIN_SERIES
from analysis.imaging.readers.sources import GZIP, SourceFile, data_file
from analysis.imaging.volume import Volume
from analysis.progress import Progress

if TYPE_CHECKING:
    from analysis.imaging.dicom.files import DicomImage

AnyStudy = Cine | Volume | Radiographs
# What a few single pictures are taken for. By default they are films.
Stills = Literal["frames", "films"] | None
# Frame grabbers save as "other" or "secondary capture", or name no modality.
X_RAY_MODALITIES = {"XA", "RF", "DX", "CR", "RG", "OT", "SC", "XC", ""}
# The companions that macOS adds to a disc's files.
APPLE_DOUBLE = b"\x00\x05\x16\x07"
# Gzip, or the size of a NIfTI-1 or NIfTI-2 header in either byte order.
NIFTI_STARTS = (GZIP, b"\x5c\x01\0\0", b"\0\0\x01\x5c", b"\x1c\x02\0\0", b"\0\0\x02\x1c")
METAIMAGE_START = re.compile(rb"^(ObjectType *= *Image|NDims *=)", re.MULTILINE)


@dataclass(frozen=True)
class Offer:
    """A series that could be read. Only CT stacks are `ranked`: of several others, the user must choose."""

    name: str
    files: Sequence[Path]
    read: Callable[[Progress], AnyStudy]
    ranked: bool = False
    is_films: bool = False


def find_offers(files: Sequence[SourceFile], progress: Progress, stills: Stills = None) -> list[Offer]:
    """List what could be read, of the first format that is there: DICOM, a volume, a video, or pictures."""
    files = [file for file in files if not file.head.startswith(APPLE_DOUBLE)]
    images = _dicom_images(files, progress)
    if not (images and _are_the_study(images, stills)):
        offers = (
            _volume_offers(files)
            or _video_offers(files, progress)
            or _picture_offers(files, stills, beside_dicom=bool(images))
        )
        if offers:
            return offers
    if images:
        return _dicom_offers(images, stills)
    raise InputError(
        "No readable image was found: the files are of another kind, or damaged. "
        "Give DICOM, NIfTI, NRRD, MetaImage, a video, or JPEG, PNG or TIFF pictures."
    )


def _are_the_study(images: Sequence["DicomImage"], stills: Stills) -> bool:
    """A dose screen or a few snapshots often lie beside a study in another format."""
    from analysis.imaging.dicom.film import radiographs_among

    has_films = stills == "films" or (stills is None and bool(radiographs_among(images)))
    return has_films or len(images) >= MIN_SERIES or any(image.frame_count > 1 for image in images)


def _dicom_images(files: Sequence[SourceFile], progress: Progress) -> list["DicomImage"]:
    candidates = [file for file in files if file.may_be_dicom]
    if not candidates:
        return []
    from analysis.imaging.dicom.files import drop_unshared_series_uids, open_dicom

    by_uid = {}
    for file in candidates:
        progress(0)
        if image := open_dicom(file.path):
            # Some anonymisers give every file one UID.
            place = (str(image.field(name)) for name in ("InstanceNumber", "ImagePositionPatient"))
            by_uid[image.reference().uid or file, *place] = image
    images = list(by_uid.values())
    if len({image.patient for image in images if image.patient[0]}) > 1:
        raise InputError("The DICOM files belong to more than one patient. Import one study at a time.")
    drop_unshared_series_uids(images)
    return images


def _dicom_offers(images: Sequence["DicomImage"], stills: Stills) -> list[Offer]:
    from analysis.imaging.dicom.cine import clip_name, find_clips, read_dicom_cine
    from analysis.imaging.dicom.film import radiographs_among, read_dicom_films
    from analysis.imaging.dicom.stacks import find_stacks
    from analysis.imaging.dicom.volume import read_dicom_volume

    scans = [image for image in images if image.modality == "CT"]
    x_rays = [image for image in images if image.modality in X_RAY_MODALITIES]
    # A C-arm's volume is named as fluoroscopy, but its slices lie at different places.
    stacks = find_stacks(scans) + [stack for stack in find_stacks(x_rays) if len(stack.slices) >= MIN_SERIES]
    films = radiographs_among(x_rays)
    if scans and not (stacks or films):
        raise InputError("The CT images are scouts or screenshots, with no position. Export the axial series.")
    offers = [
        Offer(str(stack), [one.image.path for one in stack.slices], partial(read_dicom_volume, stack), ranked=True)
        for stack in stacks
    ]
    taken = {path for offer in offers for path in offer.files} | {image.path for image in films}
    rest = [image for image in x_rays if image.path not in taken]
    clips = [clip for clip in find_clips(rest) if not stacks or clip[0].frame_count > 1]
    if films or stills != "frames":
        clips = [clip for clip in clips if clip[0].frame_count > 1 or len(clip) >= MIN_SERIES]
    if not films and (stills == "films" or not (stacks or clips)):
        films = [image for image in rest if image.frame_count == 1]
    offers += [Offer(clip_name(clip), [one.path for one in clip], partial(read_dicom_cine, clip)) for clip in clips]
    if films:
        offers.append(_films_offer([image.path for image in films], partial(read_dicom_films, films)))
    if not offers:
        modality = images[0].modality if re.fullmatch("[A-Z]{2,3}", images[0].modality) else "of another kind"
        raise InputError(f"The images are {modality}. Spinetrace measures CT, radiographs and X-ray fluoroscopy only.")
    return offers


def _volume_offers(files: Sequence[SourceFile]) -> list[Offer]:
    offers = []
    for file in files:
        if file.head.startswith(b"NRRD000"):
            from analysis.imaging.readers.nrrd_files import read_nrrd

            offers.append(_whole_file("a NRRD file", file, partial(read_nrrd, file, files)))
        elif METAIMAGE_START.search(file.head):
            from analysis.imaging.readers.metaimage import read_metaimage

            offers.append(_whole_file("a MetaImage file", file, partial(read_metaimage, file, files)))
        elif file.head.startswith(NIFTI_STARTS):
            from analysis.imaging.readers.nifti import is_nifti, read_nifti

            if is_nifti(file.path):
                voxels_path = partial(data_file, file, file.name.name.replace(".hdr", ".img"), files)
                read = partial(read_nifti, file.path, voxels_path=voxels_path)
                offers.append(_whole_file("a NIfTI file", file, read))
    return [_with_data_files(offer, files) for offer in offers]


def _with_data_files(offer: Offer, files: Sequence[SourceFile]) -> Offer:
    """Count a detached header's data file, which shares its stem, as part of the offer."""
    stem = next(file.name.with_suffix("") for file in files if file.path in offer.files)
    return replace(offer, files=[file.path for file in files if str(file.name).startswith(f"{stem}.")] or offer.files)


def _video_offers(files: Sequence[SourceFile], progress: Progress) -> list[Offer]:
    from analysis.imaging.readers.pictures import is_picture
    from analysis.imaging.readers.video import is_video, read_video

    offers = []
    for file in files:
        progress(0)
        if not is_picture(file) and is_video(file.path):
            offers.append(_whole_file("a video", file, partial(read_video, file.path)))
    return offers


def _picture_offers(files: Sequence[SourceFile], stills: Stills, *, beside_dicom: bool) -> list[Offer]:
    from analysis.imaging.readers import pictures

    if stills == "films" or (stills is None and not pictures.could_be_a_clip(files)):
        paths = [] if beside_dicom else pictures.film_files(files)
        return [_films_offer(paths, partial(pictures.read_picture_films, paths))] if paths else []
    offers = []
    for series in pictures.picture_series(files):
        paths = [file.path for file in series if file]
        # A few pictures beside DICOM are its previews.
        if len(paths) >= MIN_SERIES or not beside_dicom:
            offers.append(Offer(f"a series of {len(paths)} pictures", paths, partial(pictures.read_pictures, series)))
    return offers


def _films_offer(paths: Sequence[Path], read: Callable[[Progress], AnyStudy]) -> Offer:
    return Offer("a film" if len(paths) == 1 else f"{len(paths)} films", paths, read, is_films=True)


def _whole_file(kind: str, file: SourceFile, read: Callable[[Progress], AnyStudy]) -> Offer:
    """File names can name the patient, so a file is known by its size."""
    return Offer(f"{kind} of {file.path.stat().st_size / 2**20:.1f} MB", [file.path], read)
