"""A clip saved as one picture a frame, or as one TIFF of many pages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from analysis.errors import InputError
from analysis.imaging.assembly import assemble
from analysis.imaging.cine import Cine, to_grey
from analysis.imaging.limits import MAX_SIDE_PX, check_clip_size
from analysis.imaging.sources import starts_with
from analysis.progress import Progress

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*", b"II+\x00", b"BM")
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError)
# Beside a longer series, a folder with fewer pictures holds a viewer's icons or a preview.
MIN_SERIES = 5


def is_picture(path: Path) -> bool:
    return starts_with(path, *SIGNATURES)


def picture_series(files: Sequence[Path]) -> list[list[Path]]:
    """The pictures of each folder. A file that is named as one of them counts too, since it is a damaged frame."""
    folders: dict[Path, list[Path]] = defaultdict(list)
    pictures = set(filter(is_picture, files))
    patterns = {_pattern(file) for file in pictures if file.suffix}
    for file in files:
        if file in pictures or _pattern(file) in patterns:
            folders[file.parent].append(file)
    return [paths for paths in folders.values() if len(paths) >= MIN_SERIES] or list(folders.values())


def read_pictures(paths: Sequence[Path], progress: Progress) -> Cine:
    """Pictures carry no timing and no calibration."""
    return assemble((frame for path in paths for frame in _frames(path, len(paths))), 0, progress)


def _pattern(path: Path) -> tuple[Path, str, str]:
    return path.parent, path.stem.rstrip("0123456789"), path.suffix


def _frames(path: Path, file_count: int) -> Iterator[np.ndarray | None]:
    try:
        with Image.open(path) as picture:
            check_clip_size(max(file_count, getattr(picture, "n_frames", 1)), picture.size[::-1])
            for page in ImageSequence.Iterator(picture):
                upright = ImageOps.exif_transpose(page)
                deep = upright.mode.startswith(("I", "F"))
                pixels = np.asarray(upright if deep or upright.mode == "L" else upright.convert("RGB"))
                yield to_grey(pixels.astype(pixels.dtype.newbyteorder("=")))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"A picture is over the limit of {MAX_SIDE_PX} px a side.") from None
    except DAMAGE:
        yield None
