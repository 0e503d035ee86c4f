"""A clip saved as one picture a frame, or as one TIFF of many pages."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from analysis.errors import InputError
from analysis.imaging.cine import Cine, to_grey
from analysis.imaging.frames import Frames, check_clip_size

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*", b"BM")


def is_picture(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith(SIGNATURES)


def read_pictures(paths: Sequence[Path]) -> Cine:
    """Pictures carry no timing and no calibration."""
    if len({path.parent for path in paths}) > 1:
        raise InputError("The pictures lie in several folders. Import one clip's folder at a time.")
    return Cine(Frames(_frames(paths)))


def _frames(paths: Sequence[Path]) -> Iterator[np.ndarray]:
    for number, path in enumerate(paths, 1):
        try:
            check_clip_size(len(paths), iio.improps(path, plugin="pillow", index=0).shape[:2])
            for pixels in iio.imiter(path, plugin="pillow", rotate=True):
                yield to_grey(pixels)
        except InputError:
            raise
        except (OSError, ValueError, SyntaxError) as error:
            raise InputError(f"Picture {number} of {len(paths)} is damaged. Export it again.") from error
