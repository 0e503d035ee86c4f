"""Sorting any number of dropped files into studies by their headers, and importing them one after another."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath

from pydicom import Dataset, dcmread

from analysis.imaging.isolation import Reader
from analysis.imaging.readers.sources import SourceFile, files_under
from analysis.progress import unreported
from analysis.workflows.exchange.port.sorting import FIELDS, is_our_own, label_for
from analysis.workflows.importing.filing import Filing, Imported
from analysis.workflows.importing.folders import uploaded_folder
from analysis.workflows.importing.storing import header_date, import_study
from db.store import Store

# The readers go by content. These only say where one study ends and the next begins.
WHOLE_STUDIES = {
    "a video": (".avi", ".mp4", ".m4v", ".mkv", ".mov", ".mpg", ".mpeg", ".webm", ".wmv"),
    "a volume": (".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"),
}
DATA_FILES = (".raw", ".zraw", ".img")
PICTURES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
PREVIEWS = "Pictures beside other studies are taken for their previews. If they are films or frames, drop them alone."
NO_IMAGES = "These files are no images, or are damaged."
PARTS = {"scan": "CT", "films": "Radiographs", "clip": "Fluoroscopy", "series": "Fluoroscopy"}


@dataclass(frozen=True)
class Bundle:
    """The files of one study, with what their headers or names say. A `problem` keeps it from use."""

    title: str
    files: Sequence[SourceFile]
    patient_id: str = ""
    visit_date: date | None = None
    problem: str = ""


@contextmanager
def bundles_under(path: Path) -> Iterator[list[Bundle]]:
    """Yield the studies in a file, a folder or an archive. No pixels are decoded, and the order is always the same."""
    with files_under(path, unreported) as files:
        headers = {file: _header_of(file) for file in files}
        bundles = _of_dicom({file: header for file, header in headers.items() if header})
        others = [file for file, header in headers.items() if not header]
        bundles += _of_whole_files(others)
        bundles += _of_pictures(others, problem=PREVIEWS if bundles else "")
        taken = {file for bundle in bundles for file in bundle.files}
        if rest := [file for file in others if file not in taken]:
            bundles.append(Bundle("Other files", rest, problem=NO_IMAGES))
        yield bundles


def import_bundle(store: Store, bundle: Bundle, filing: Filing, reader: Reader) -> Imported:
    """Store one study and queue its analysis. Text that is burned into it is found and blanked."""
    with uploaded_folder((str(file.name), file.path) for file in bundle.files) as folder:
        return import_study(store, reader.read(folder), filing)


def _header_of(file: SourceFile) -> Dataset | None:
    if not file.may_be_dicom:
        return None
    try:
        # The library's warnings quote the header.
        with warnings.catch_warnings(action="ignore"):
            header = dcmread(file.path, stop_before_pixels=True, force=True, specific_tags=[*FIELDS, "StudyDate"])
            label_for(header, "")
    except Exception:  # Any field of a damaged file can hold anything.
        return None
    # A disc's directory is no image, and nor is a result of ours.
    return header if "SOPInstanceUID" in header and not is_our_own(header) else None


def _of_dicom(headers: dict[SourceFile, Dataset]) -> list[Bundle]:
    """Sort them as the DICOM port does. With no patient id, only the files of one folder can be one study."""
    sorted_files = defaultdict(list)
    for file, header in headers.items():
        label = label_for(header, "", is_attended=True)
        sorted_files[label, None if label.patient_id or label.study_uid else file.name.parent].append(file)
    return [
        Bundle(
            PARTS.get(label.part.partition(" ")[0], "DICOM objects"),
            files,
            label.patient_id,
            header_date({"StudyDate": str(headers[files[0]].get("StudyDate", ""))}),
            label.problem,
        )
        for (label, _), files in sorted_files.items()
    ]


def _of_whole_files(files: Sequence[SourceFile]) -> list[Bundle]:
    """A header's data file shares its stem, and goes with it."""
    bundles = []
    for file in files:
        for what, suffixes in WHOLE_STUDIES.items():
            if file.name.name.lower().endswith(suffixes):
                starts = tuple(str(file.name.with_suffix(suffix)) for suffix in DATA_FILES)
                data = [one for one in files if str(one.name).startswith(starts)]
                bundles.append(Bundle(f"{file.name.name}, {what}", [file, *data]))
    return bundles


def _of_pictures(files: Sequence[SourceFile], *, problem: str) -> list[Bundle]:
    by_folder: dict[PurePosixPath, list[SourceFile]] = defaultdict(list)
    for file in files:
        if file.name.suffix.lower() in PICTURES:
            by_folder[file.name.parent].append(file)
    return [Bundle(f"Pictures from {own[0].name.name}", own, problem=problem) for own in by_folder.values()]
