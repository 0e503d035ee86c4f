"""A stored clip's frames, as pictures that a browser can show."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from analysis.imaging.archive import read_archived_frames
from db.store import Store
from db.tables import Study

MAX_PLAYBACK_FRAMES = 400
JPEG_QUALITY = 80


def playback_frames(count: int) -> list[int]:
    """Every frame, or of a long clip an even sample."""
    return list(range(0, count, -(-count // MAX_PLAYBACK_FRAMES)))


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def frame_pictures(store: Store, study: Study, indices: Sequence[int], *, max_side_px: int) -> list[str]:
    """JPEG data addresses, all under the grey window of the clip's middle frame."""
    scale, pictures = min(1.0, max_side_px / max(study.rows, study.columns)), []
    with store.blobs.open(study.blob) as file:
        frames = read_archived_frames(file, [study.pages // 2, *indices])
        low, high = np.percentile(next(frames)[::4, ::4], [0.5, 99.5])
        gain = 255 / max(high - low, 1e-6)
        for frame in frames:
            small = cv2.resize(frame.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            grey = cv2.convertScaleAbs(np.maximum(small - np.float32(low), 0), alpha=gain)
            pictures.append(
                data_url(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes(), "jpeg")
            )
    return pictures
