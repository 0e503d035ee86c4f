"""A stored clip's frames, as pictures that a browser can show."""

import base64
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from analysis.imaging.archive import read_archived_frames
from db.store import Store
from db.tables import Study

MAX_PLAYBACK_FRAMES = 400


def playback_frames(count: int) -> list[int]:
    """Every frame, or of a long clip an even sample."""
    return list(range(0, count, -(-count // MAX_PLAYBACK_FRAMES)))


def jpeg_url(grey: np.ndarray, *, quality: int = 80) -> str:
    content = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"


def grey_frames(store: Store, study: Study, indices: Sequence[int], *, max_side_px: int) -> Iterator[np.ndarray]:
    """In 8 bits, all under the grey window of the clip's middle frame."""
    scale = min(1.0, max_side_px / max(study.rows, study.columns))
    with store.blobs.open(study.blob) as file:
        frames = read_archived_frames(file, [study.pages // 2, *indices])
        low, high = np.percentile(next(frames)[::4, ::4], [0.5, 99.5])
        for frame in frames:
            small = cv2.resize(frame.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            yield cv2.convertScaleAbs(np.maximum(small - np.float32(low), 0), alpha=255 / max(high - low, 1e-6))


def frame_pictures(store: Store, study: Study, indices: Sequence[int], *, max_side_px: int) -> list[str]:
    return [jpeg_url(grey) for grey in grey_frames(store, study, indices, max_side_px=max_side_px)]
