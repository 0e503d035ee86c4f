"""The one reader: whatever a user gives, told apart by content, as a clip, a scan or films."""

import errno
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analysis.errors import InputError
from analysis.imaging.cine import Cine
from analysis.imaging.film import Radiographs
from analysis.imaging.readers.limits import check_film_count
from analysis.imaging.readers.offers import AnyStudy, Offer, Stills, find_offers
from analysis.imaging.readers.sources import files_under
from analysis.imaging.volume import Volume, check_geometry
from analysis.progress import Progress, unreported

MAX_LISTED = 8
# What each type of study is called, and the command that takes it.
COMMANDS = {
    Cine: ("This is a clip", "track"),
    Volume: ("This is a CT scan", "ct"),
    Radiographs: ("These are still films", "films"),
}


def read_study(
    path: str | Path, *, series: int | None = None, stills: Stills = None, progress: Progress = unreported
) -> AnyStudy:
    """Read a file, a folder, a zip or a tar. `series` chooses among several, counting from 1.

    Up to four single pictures are films, unless `stills` says that they are a clip's "frames". With "films", more are.
    `progress` is called with 0 while headers are read, and with more once pixels are being decoded.
    """
    try:
        with files_under(Path(path), progress) as files:
            offers = find_offers(files, progress, stills)
            chosen = _chosen(offers, series, stills)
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
    first = study.films[0] if isinstance(study, Radiographs) else study
    origin = replace(first.origin, series=tuple(offer.name for offer in offers))
    first = replace(first, notes=(*notes, *first.notes), origin=origin)
    return Radiographs((first, *study.films[1:])) if isinstance(study, Radiographs) else first  # type: ignore[arg-type,return-value]


def read_together(
    paths: Sequence[Path], *, series: int | None = None, stills: Stills = None, progress: Progress = unreported
) -> AnyStudy:
    """Read one path as `read_study` does, or several as the films of one study, in that order."""
    if len(paths) == 1:
        return read_study(paths[0], series=series, stills=stills, progress=progress)
    check_film_count(len(paths))
    parts = [read_study(path, stills="films", progress=progress) for path in paths]
    if not parts or not all(isinstance(part, Radiographs) for part in parts):
        raise InputError("Give one clip, one CT scan, or one or more still films.")
    return Radiographs(tuple(film for part in parts for film in as_films(part).films))


def as_cine(study: AnyStudy) -> Cine:
    """Give a study back if it is a clip, and refuse it otherwise."""
    if not isinstance(study, Cine):
        raise _refusal(study, "tracking needs a fluoroscopy clip")
    return study


def as_volume(study: AnyStudy) -> Volume:
    """Give a study back if it is a CT scan, and refuse it otherwise."""
    if not isinstance(study, Volume):
        raise _refusal(study, "this command measures a CT scan")
    return study


def as_films(study: AnyStudy) -> Radiographs:
    """Give a study back if it is made of films, and refuse it otherwise."""
    if not isinstance(study, Radiographs):
        raise _refusal(study, "this command measures still films")
    return study


def read_cine(path: str | Path) -> Cine:
    """Read a file or a folder that must hold a clip."""
    return as_cine(read_study(path, stills="frames"))


def read_volume(path: str | Path) -> Volume:
    """Read a file or a folder that must hold a CT scan."""
    return as_volume(read_study(path))


def _refusal(study: AnyStudy, need: str) -> InputError:
    fact, command = COMMANDS[type(study)]
    return InputError(f"{fact}, and {need}. Use `spinetrace {command}`.")


def _chosen(offers: Sequence[Offer], series: int | None, stills: Stills) -> Offer:
    """Films that lie beside a clip or a scan are taken only when they are asked for."""
    suitable = [offer for offer in offers if offer.is_films == (stills == "films")] or offers
    if series is None and (suitable[0].ranked or len(suitable) == 1):
        return suitable[0]
    if series is None or not 1 <= series <= len(offers):
        raise InputError(f"Choose a series by its number here: {_numbered(offers)}.")
    return offers[series - 1]


def _numbered(offers: Sequence[Offer], but: Offer | None = None) -> str:
    names = [f"[{number}] {offer.name}" for number, offer in enumerate(offers, 1) if offer is not but]
    listed = ", ".join(names[:MAX_LISTED])
    return f"{listed}, and more" if len(names) > MAX_LISTED else listed
