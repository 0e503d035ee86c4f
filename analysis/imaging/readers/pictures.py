"""Plain pictures: films, or a clip saved as one picture a frame or as one TIFF of many pages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from analysis.errors import InputError
from analysis.imaging.cine import Cine, to_grey
from analysis.imaging.film import Film, Radiographs
from analysis.imaging.readers.assembly import assemble
from analysis.imaging.readers.limits import (
    MAX_FILM_PIXELS,
    MAX_FILMS,
    check_clip_size,
    check_film_count,
    check_film_size,
)
from analysis.imaging.readers.numbering import MIN_SERIES, name_pattern, numbered_series
from analysis.imaging.readers.sources import SourceFile
from analysis.progress import Progress

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*", b"II+\x00", b"BM")
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError)
# A picture with no longer side than this is an icon or a thumbnail.
MAX_ICON_PX = 128


def is_picture(file: SourceFile) -> bool:
    """Say whether the file starts as a PNG, JPEG, TIFF or BMP picture does."""
    return file.head.startswith(SIGNATURES)


def picture_series(files: Sequence[SourceFile]) -> list[list[SourceFile | None]]:
    """Sort pictures into clips by their names. None keeps the place of a missing picture."""
    pictures = [file for file in files if is_picture(file)]
    known = set(pictures)
    patterns = {name_pattern(file) for file in pictures if file.name.suffix}
    alike = defaultdict(list)
    for file in files:
        # A file that is named as a picture of the series, but is none, is a damaged frame.
        if file in known or name_pattern(file) in patterns:
            alike[name_pattern(file)].append(file)
    numbered = [series for group in alike.values() for series in numbered_series(group)]
    for shortest in (MIN_SERIES, 2):
        if clips := [series for series in numbered if len(series) >= shortest]:
            return clips
    folders: dict[object, list[SourceFile | None]] = defaultdict(list)
    for file in pictures:
        folders[file.name.parent].append(file)
    return list(folders.values())


def could_be_a_clip(files: Sequence[SourceFile]) -> bool:
    """Say whether the pictures are too many or too alike to be films."""
    pictures = [file for file in files if is_picture(file)]
    if len(pictures) > MAX_FILMS:
        return True
    shapes = [shape for file in pictures for shape in _page_shapes(file.path)]
    return len(shapes) >= MIN_SERIES and len(set(shapes)) == 1


def film_files(files: Sequence[SourceFile]) -> list[Path]:
    """List the pictures that are large enough to be films. A damaged one is listed, to be refused by name."""
    paths = [file.path for file in files if is_picture(file)]
    return [path for path in paths if all(max(shape) > MAX_ICON_PX for shape in _page_shapes(path))]


def read_pictures(files: Sequence[SourceFile | None], progress: Progress) -> Cine:
    """Read one of `picture_series`. Pictures carry no timing and no calibration."""

    def frames_of(path: Path) -> Iterator[np.ndarray | None]:
        if shapes := _page_shapes(path):
            check_clip_size(max(len(files), len(shapes)), shapes[0])
        return _pages(path)

    return assemble((frame for file in files for frame in (frames_of(file.path) if file else [None])), 0, progress)


def read_picture_films(paths: Sequence[Path], progress: Progress) -> Radiographs:
    """Read each picture as a film. Their dots per inch are a screen's or a scanner's, and give no scale."""
    shapes = [shape for path in paths for shape in _page_shapes(path)]
    check_film_count(len(shapes))
    for shape in shapes:
        check_film_size(shape)
    films = []
    for number, path in enumerate(paths, 1):
        progress(number / (len(paths) + 1))
        for pixels in _pages(path):
            if pixels is None:
                raise InputError(f"Picture {number} is damaged or cut short. Copy or export it again.")
            films.append(Film(np.nan_to_num(pixels.astype(np.float32)) if pixels.itemsize > 2 else pixels))
    return Radiographs(tuple(films))


def _page_shapes(path: Path) -> list[tuple[int, int]]:
    """Each page's rows and columns, taken to be the first one's. A damaged picture has none."""
    try:
        with Image.open(path) as picture:
            return [picture.size[::-1]] * _page_count(picture)
    except Image.DecompressionBombError:
        raise InputError(f"A picture is over the limit of {MAX_FILM_PIXELS:,} pixels. Export it smaller.") from None
    except DAMAGE:
        return []


def _page_count(picture: Image.Image) -> int:
    # A phone's photograph can carry its preview or its depth map as further pictures.
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


def _pages(path: Path) -> Iterator[np.ndarray | None]:
    try:
        with Image.open(path) as picture:
            for page in islice(ImageSequence.Iterator(picture), _page_count(picture)):
                upright = ImageOps.exif_transpose(page)
                deep = upright.mode.startswith(("I", "F"))
                pixels = np.asarray(upright if deep or upright.mode == "L" else upright.convert("RGB"))
                yield to_grey(pixels.astype(pixels.dtype.newbyteorder("=")))
    except DAMAGE:
        yield None
