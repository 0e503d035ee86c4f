"""The folder in which received images wait, sorted into parcels that each become one study.

Its files are its only state, so a port that is killed goes on where it was.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from db.privacy import FOLDER_MODE

# A parcel is complete this long after its last image, or much later if its sender never said goodbye.
QUIET_S = 5.0
BROKEN_OFF_S = 120.0
MIN_FREE_BYTES = 2**29
LABEL = "label.json"
IMAGES = "images"
INCOMING = "incoming"
OPEN = "open"
FILED = "filed"


@dataclass(frozen=True)
class Label:
    """What a parcel's images share. `part` tells a DICOM study's parcels apart. A `problem` keeps it from use."""

    cohort: str
    patient_id: str
    issuer: str
    study_uid: str
    part: str
    problem: str = ""

    @property
    def key(self) -> str:
        """The parcel's name."""
        return name_for(json.dumps(asdict(self)))


@dataclass(frozen=True)
class Parcel:
    """A parcel as it was at one moment. `arrivals_ns` says when each image came, by its file's name."""

    folder: Path
    label: Label
    sender: str
    arrivals_ns: dict[str, int]

    @property
    def images(self) -> Path:
        """The folder of its images."""
        return self.folder / IMAGES

    def holds(self, image_uids: Iterable[str]) -> bool:
        """Say whether all of those images are in it."""
        return all(name_for(uid) in self.arrivals_ns for uid in image_uids)


def name_for(text: str) -> str:
    """Give a file name for a sender's text, which is never trusted to be one."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]


class Inbox:
    """The inbox of the store in `home`."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "received"

    def create(self) -> None:
        """Make its folder, for its owner alone."""
        self.folder.mkdir(FOLDER_MODE, exist_ok=True)

    def has_room(self, size_bytes: int = 0) -> bool:
        """Say whether the disk can take that much, and still leave the store room to work."""
        return shutil.disk_usage(self.folder).free > size_bytes + MIN_FREE_BYTES

    def keep(self, file: Path, image_uid: str, label: Label, sender: str) -> None:
        """Copy an image into its parcel. Once this returns, the copy outlasts a power cut."""
        folder = self.folder / label.key
        with self._lock():
            (folder / IMAGES).mkdir(parents=True, exist_ok=True)
            if not (folder / LABEL).exists():
                (folder / INCOMING).write_text(json.dumps({"label": asdict(label), "sender": sender}))
                _flush_file(folder / INCOMING)
                (folder / INCOMING).replace(folder / LABEL)
                _flush_folder(folder)
                _flush_folder(self.folder)
        # The copy is the slow part, and no other sender waits for it.
        copy = folder / f"{INCOMING}-{uuid4()}"
        try:
            shutil.copyfile(file, copy)
            _flush_file(copy)
            with self._lock():
                (folder / OPEN).touch()
                if (folder / FILED).exists():
                    (folder / FILED).unlink()
                    _flush_folder(folder)
                copy.replace(folder / IMAGES / name_for(image_uid))
        finally:
            copy.unlink(missing_ok=True)
        _flush_folder(folder / IMAGES)

    def close(self, keys: Iterable[str]) -> None:
        """Note that a sender has ended in good order."""
        for key in keys:
            (self.folder / key / OPEN).unlink(missing_ok=True)

    def complete_parcels(self) -> list[Parcel]:
        """List the parcels that wait to be filed and for which nothing more is expected, oldest first."""
        with self._lock():
            waiting = [folder for folder in self._folders() if not (folder / FILED).exists()]
            parcels = [_parcel_in(folder) for folder in sorted(waiting, key=_quiet_s, reverse=True) if _is_due(folder)]
        return [parcel for parcel in parcels if parcel.arrivals_ns]

    def mark_filed(self, parcel: Parcel) -> None:
        """Note that a parcel is dealt with, unless more of it has come since."""
        with self._lock():
            if _parcel_in(parcel.folder) == parcel:
                (parcel.folder / FILED).touch()

    def filed_keys(self) -> set[str]:
        """Name the parcels that are dealt with."""
        return {folder.name for folder in self._folders() if (folder / FILED).exists()}

    def remove(self, keys: Collection[str]) -> None:
        """Remove those parcels, but none that has had a late image meanwhile."""
        if not keys:
            return
        with self._lock():
            for key in self.filed_keys().intersection(keys):
                # The images go first: a parcel that a kill leaves half removed must not look like a new one.
                shutil.rmtree(self.folder / key / IMAGES, ignore_errors=True)
                for unfinished in (self.folder / key).glob(f"{INCOMING}*"):
                    unfinished.unlink(missing_ok=True)
                (self.folder / key / LABEL).unlink()
                shutil.rmtree(self.folder / key)

    def _folders(self) -> list[Path]:
        return [label.parent for label in self.folder.glob(f"*/{LABEL}")]

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "parcels.lock", poll_interval=0.002)


def _parcel_in(folder: Path) -> Parcel:
    about = json.loads((folder / LABEL).read_text())
    arrivals_ns = {image.name: image.stat().st_mtime_ns for image in (folder / IMAGES).iterdir()}
    return Parcel(folder, Label(**about["label"]), about["sender"], arrivals_ns)


def _quiet_s(folder: Path) -> float:
    return time.time() - (folder / IMAGES).stat().st_mtime


def _is_due(folder: Path) -> bool:
    return _quiet_s(folder) >= (BROKEN_OFF_S if (folder / OPEN).exists() else QUIET_S)


def _flush_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _flush_folder(folder: Path) -> None:
    # Windows cannot open a folder, and journals its names by itself.
    if hasattr(os, "O_DIRECTORY"):
        descriptor = os.open(folder, os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
