"""Pairs of grey crops that show the same thing twice. None of them needs a label."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from analysis.imaging.cine import to_grey
from analysis.imaging.frames import Frames
from analysis.imaging.nifti import read_nifti
from analysis.imaging.resampling import upright
from analysis.tracking.siamfc_network import SEARCH_PX, TARGET_PX, crop

# Those that come inside scikit-image's wheel; the others would be downloaded.
PICTURES = (
    *("astronaut", "brick", "camera", "cell", "chelsea", "clock", "coffee"),
    *("coins", "grass", "gravel", "immunohistochemistry", "moon", "retina", "rocket"),
)
# The test clips are made from these scans, so no tracker may learn from them.
TEST_SCANS = ("verse005", "totalseg-example")
MAX_FRAME_GAP = 30
MAX_SHIFT_PX = 32
MIN_MATCH = 0.7


def bundled_pictures() -> list[np.ndarray]:
    return [to_grey(getattr(skimage.data, name)()).astype(np.float32) for name in PICTURES]


def ct_projections(folder: Path) -> list[np.ndarray]:
    """A side and a front projection of each ct.nii.gz under `folder`."""
    projections = []
    for path in sorted(folder.rglob("ct.nii.gz")):
        if path.parent.name not in TEST_SCANS:
            hu = upright(read_nifti(path), 1.5).hu
            density = 1000 + hu + hu.clip(min=100)
            projections += [cv2.resize(density.sum(axis)[::-1], None, fx=3, fy=3) for axis in (1, 2)]
    return projections


def still_pair(picture: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Target crop, search crop, and the target's (x, y) offset from the search crop's centre."""
    pose, step_px = _random_place(picture, rng)
    return _pair(picture, pose, picture, pose, step_px, rng)


def video_pair(videos: Sequence[Frames], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same from two frames at most 30 apart. Plain correlation says where the patch went."""
    frames = videos[int(rng.integers(len(videos)))]
    index = int(rng.integers(len(frames)))
    later_index = min(index + int(rng.integers(1, MAX_FRAME_GAP + 1)), len(frames) - 1)
    first, later = frames[index].astype(np.float32), frames[later_index].astype(np.float32)
    pose, step_px = _random_place(first, rng)
    match = cv2.matchTemplate(
        crop(later, pose, step_px, SEARCH_PX), crop(first, pose, step_px, TARGET_PX), cv2.TM_CCOEFF_NORMED
    )
    _, best, _, place = cv2.minMaxLoc(match)
    if best < MIN_MATCH:
        return still_pair(first, rng)
    moved = pose + np.append(np.array(place) - (SEARCH_PX - TARGET_PX) / 2, 0) * step_px
    return _pair(first, pose, later, moved, step_px, rng)


def _random_place(picture: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    step_px = min(rng.uniform(0.6, 1.5), min(picture.shape) / 200)
    return np.append(rng.uniform(0.2, 0.8, 2) * picture.shape[::-1], 0), step_px


def _pair(
    first: np.ndarray,
    first_pose: np.ndarray,
    later: np.ndarray,
    later_pose: np.ndarray,
    step_px: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # The two crops are never turned against each other, so that the features stay sensitive to rotation.
    offset = rng.uniform(-MAX_SHIFT_PX, MAX_SHIFT_PX, 2)
    target = crop(first, first_pose, step_px, TARGET_PX)
    search = crop(later, later_pose - np.append(offset, 0) * step_px, step_px, SEARCH_PX)
    contrast, noise, sign = target.std() + 1e-3, rng.uniform(0.02, 0.3), rng.choice([-1, 1])

    def degraded(pixels: np.ndarray) -> np.ndarray:
        shading = cv2.resize(rng.standard_normal((3, 3), np.float32), pixels.shape, interpolation=cv2.INTER_CUBIC)
        grain = rng.standard_normal(pixels.shape, np.float32)
        return (sign * pixels / contrast + 0.3 * shading + noise * grain).astype(np.float32)

    return degraded(target), degraded(search), offset
