"""How large an input may be. Each limit lies above what clinics bring, and is checked before decoding."""

import math
import zlib
from typing import IO

from analysis.errors import InputError

GB = 2**30
MAX_FILE_BYTES = 8 * GB
MAX_UNPACKED_BYTES = 8 * GB
MAX_DEFLATED_BYTES = GB // 2
MAX_TABLE_BYTES = GB // 8
MAX_FILES = 50_000
MAX_FRAMES = 20_000
MAX_SIDE_PX = 8192
MAX_CLIP_PIXELS = 8 * GB
MAX_FILMS = 12
MAX_FILM_SIDE_PX = 20_000
MAX_FILM_PIXELS = 85_000_000
MAX_VOXELS = 1024 * 1024 * 1200


def size_text(count: int) -> str:
    """Spell a number of bytes in whole MB or GB."""
    return f"{count // GB} GB" if count >= GB else f"{count // 2**20} MB"


def check_clip_size(frame_count: int, shape_yx: tuple[int, ...]) -> None:
    """Refuse a clip with too many frames or pixels."""
    size = f"{shape_yx[1]} × {shape_yx[0]} px"
    if frame_count > MAX_FRAMES:
        raise InputError(f"There are over {MAX_FRAMES:,} frames, which is the limit. Export a part of them.")
    if max(shape_yx) > MAX_SIDE_PX:
        raise InputError(f"The frames are {size}, over the limit of {MAX_SIDE_PX} a side.")
    if frame_count * math.prod(shape_yx) > MAX_CLIP_PIXELS:
        raise InputError(
            f"{frame_count:,} frames of {size} are over the limit of {MAX_CLIP_PIXELS:,} pixels. Export a part of them."
        )


def check_film_size(shape_yx: tuple[int, ...]) -> None:
    """Refuse a single picture with too many pixels. A stitched film of the whole spine has about 30 million."""
    if max(shape_yx) > MAX_FILM_SIDE_PX or math.prod(shape_yx) > MAX_FILM_PIXELS:
        raise InputError(
            f"A picture is {shape_yx[1]} × {shape_yx[0]} px, over the limit of {MAX_FILM_SIDE_PX:,} a side "
            f"or {MAX_FILM_PIXELS:,} in all. Export it smaller."
        )


def check_film_count(count: int) -> None:
    """Refuse a study of too many films."""
    if count > MAX_FILMS:
        raise InputError(
            f"There are {count:,} pictures, and a study holds at most {MAX_FILMS} films. "
            "Give one visit's films at a time, or use `spinetrace track` for the frames of a clip."
        )


def check_voxel_count(shape: tuple[int, ...]) -> None:
    """Refuse a scan with too many voxels."""
    if math.prod(map(int, shape)) > MAX_VOXELS:
        size = " × ".join(map(str, shape))
        raise InputError(f"The scan has {size} voxels, over the limit of {MAX_VOXELS:,}. Export a part of it.")


def inflates_past(file: IO[bytes], limit_bytes: int, *, window_bits: int = zlib.MAX_WBITS | 32) -> bool:
    """Say whether the rest of a file inflates to over the limit, and keep none of it.

    Some libraries inflate a stream whole, and a small one can reach any size. The default takes zlib and gzip.
    """
    inflater = zlib.decompressobj(window_bits)
    size = 0
    while size <= limit_bytes and not inflater.eof and (part := file.read(2**14)):
        size += len(inflater.decompress(part))
    return size > limit_bytes
