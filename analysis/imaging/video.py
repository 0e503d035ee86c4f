"""Video files."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from analysis.errors import InputError
from analysis.imaging.cine import Cine, with_square_pixels
from analysis.imaging.frames import Frames, check_clip_size

# Containers that hold their own pictures. A playlist would make FFmpeg open other files, or the network.
CONTAINERS = "mov,mp4,avi,matroska,webm,mpeg,mpegts,asf,flv,ogg,gif,h264,hevc,mpegvideo,mxf,dv,yuv4mpegpipe"
# These hold no clock, and FFmpeg makes up 25 frames a second for them.
UNTIMED = ("h264", "hevc")


def _open(path: Path) -> av.container.InputContainer | None:
    """None if the file holds no video."""
    try:
        container = av.open(str(path.resolve()), options={"format_whitelist": CONTAINERS}, metadata_errors="ignore")
    except av.FFmpegError:
        return None
    if container.streams.video:
        return container
    container.close()
    return None


def is_video(path: Path) -> bool:
    if container := _open(path):
        container.close()
    return container is not None


def read_video(path: Path) -> Cine:
    container = _open(path)
    if container is None:
        raise InputError("The file is not a video that can be read. Save it as MP4 or AVI.")
    times: list[float | None] = []
    notes: set[str] = set()
    with container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        check_clip_size(stream.frames, (stream.height, stream.width))
        try:
            frames = Frames(_as_displayed(container, stream, times, notes))
        except av.FFmpegError as error:
            raise InputError(f"The video is damaged after frame {len(times)}. Copy or export it again.") from error
        if len(frames) < stream.frames:
            notes.add(f"The header counts {stream.frames} frames, of which {len(frames)} could be decoded.")
        # AVI stamps frames in the order of decoding, which is not the order of display.
        times_s = np.sort(np.array(times, dtype=float))
        timed = container.format.name not in UNTIMED and np.isfinite(times_s).all()
    return Cine(frames, times_s - times_s[0] if timed else None, notes=tuple(sorted(notes)))


def _as_displayed(
    container: av.container.InputContainer, stream: av.VideoStream, times: list[float | None], notes: set[str]
) -> Iterator[np.ndarray]:
    aspect = float(stream.sample_aspect_ratio or 1)
    if aspect != 1:
        notes.add("The pixels were made square.")
    for frame in container.decode(stream):
        times.append(frame.time)
        pixels = frame.to_ndarray(format="gray16le" if frame.format.components[0].bits > 8 else "gray")
        if frame.interlaced_frame:
            pixels = _one_field(pixels)
            notes.add("The video is interlaced, so one field of each frame was used.")
        if frame.rotation:
            notes.add(f"The picture was turned by {frame.rotation:g}°, as the file asks.")
        yield np.rot90(with_square_pixels(pixels, aspect), round(frame.rotation / 90))


def _one_field(pixels: np.ndarray) -> np.ndarray:
    """The even rows, with the odd ones interpolated: the two fields show different moments."""
    even = pixels[::2].astype(np.uint32)
    whole = pixels.copy()
    whole[1::2] = ((even + np.vstack([even[1:], even[-1:]])) // 2)[: len(pixels) // 2]
    return whole
