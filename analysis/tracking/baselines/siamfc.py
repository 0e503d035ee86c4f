"""The tracking paper's tracker: one fixed target, a search crop, seven rotations, and a motion window.

The paper turns the search crop seven times in every frame. Turning the target the other way, once, compares the same
things. The last layer's cells are 8 px apart and hardly see a turn of a degree, so the second layer chooses the turn,
and has a say in the place.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import torch
from torch.nn import functional

from analysis.geometry.boxes import Box
from analysis.geometry.poses import compose
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.frames import Frames
from analysis.networks.shipped import load_network
from analysis.progress import Progress
from analysis.tracking.baselines.siamfc_network import (
    FINE_STRIDE,
    SEARCH_PX,
    STRIDE,
    TARGET_PX,
    SiamFcNetwork,
    crop,
    target_side_px,
)
from analysis.tracking.detail import body_size_px
from analysis.tracking.follower import band_pass, follow

ROTATIONS_DEG = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)
UPSAMPLING = 16
WINDOW_SIGMA = 50
# The paper does not say how much its window counts. This is the weight of the SiamFC tracker that it builds on.
WINDOW_WEIGHT = 0.176
# While a vertebra is held, only this much of the search crop is looked at, round where it is heading.
NEAR_SEARCH_PX = 191
VELOCITY_KEPT = 0.8
# A shift of this many of a crop's pixels shows what shifting does to the fine features.
NUDGE_PX = 1.5
# A turn at the end of the rotations, or a longer shift than the nudge, is looked at again from there.
MAX_LOOKS = 4
# The vertebra is lost where it matches under this share of what it usually does.
MIN_SHARE_OF_USUAL = 0.55
# The collimator, the skin and metal are cut down to about this many times a usual edge.
STRONGEST_EDGE = 3


class SiamFcFollower:
    """One vertebra, found by the paper's network."""

    def __init__(self, network: SiamFcNetwork, rotations_deg: Sequence[float], picture: np.ndarray, box: Box) -> None:
        self.network = network
        self.rotations_deg = np.array(rotations_deg)
        self.pose = box.pose
        self.velocity = np.zeros(3)
        self.usual = 0.0
        self.step_px = target_side_px(box.width_px, box.height_px) / TARGET_PX
        self.targets = self._both_layers(picture, box.pose, TARGET_PX)
        self.turned = self._fine(picture, box.pose - np.outer(rotations_deg, [0, 0, 1]))
        nudges = NUDGE_PX * self.step_px * np.eye(2, 3)
        ahead, behind = (self._fine(picture, compose(box.pose, way * nudges)) for way in (-1, 1))
        self.slopes = (ahead - behind) / 2
        self.solver = torch.linalg.solve(self.slopes @ self.slopes.T + 1e-9 * torch.eye(2).to(ahead), self.slopes)

    def step(self, picture: np.ndarray) -> tuple[np.ndarray, float]:
        """Find the pose in the next picture, and how well it matches. A lost vertebra's pose is NaN."""
        for side in (NEAR_SEARCH_PX, SEARCH_PX):
            pose, match = self._aligned(picture, self._search(picture, side))
            if match >= MIN_SHARE_OF_USUAL * self.usual:
                break
        else:
            self.velocity = np.zeros(3)
            return np.full(3, np.nan), 0.0
        self.usual += (0.5 if match > self.usual else 0.02) * (match - self.usual)
        self.velocity = VELOCITY_KEPT * (pose - self.pose)
        self.pose = pose
        return pose, match

    def _aligned(self, picture: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, float]:
        """The pose at which the fine features fit best, near a rough one, and their correlation."""
        for _ in range(MAX_LOOKS):
            nudges, turn_deg, match = self._look(picture, pose)
            pose = compose(pose, np.append(nudges.clip(-2, 2) * NUDGE_PX * self.step_px, turn_deg))
            if self.rotations_deg.min() < turn_deg < self.rotations_deg.max() and np.abs(nudges).max() < 1:
                break
        return pose, match

    def _search(self, picture: np.ndarray, side: int) -> np.ndarray:
        """The pose at the peak of the upsampled scores, under the motion window."""
        forecast = self.pose + self.velocity
        searches = self._both_layers(picture, forecast, side)
        fine, coarse = map(_upsampled_scores, self.targets, searches, (FINE_STRIDE, STRIDE))
        rim = (len(coarse) - len(fine)) // 2
        score = fine + coarse[rim:-rim, rim:-rim]
        score -= score.min()
        offsets = np.arange(len(score)) - (len(score) - 1) / 2
        window = np.exp(-(offsets**2 + offsets[:, None] ** 2) / (2 * WINDOW_SIGMA**2))
        blend = (1 - WINDOW_WEIGHT) * score / (score.sum() + 1e-9) + WINDOW_WEIGHT * window / window.sum()
        row, column = divmod(int(blend.argmax()), len(offsets))
        return compose(forecast, np.append(offsets[[column, row]] * STRIDE / UPSAMPLING * self.step_px, 0))

    def _look(self, picture: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The shift in nudges and the rotation that fit the fine features at a pose best, and their correlation."""
        seen = self._fine(picture, pose[None])[0]
        matches = self.turned @ seen
        # Noise weakens the match, and with it what a shift shows.
        strength = matches.max().clamp(min=0.05)
        misfits = seen / strength - self.turned
        nudges = misfits @ self.solver.T
        best = int((misfits - nudges @ self.slopes).square().sum(1).argmin())
        return nudges[best].cpu().numpy(), float(self.rotations_deg[best]), float(matches[best])

    def _fine(self, picture: np.ndarray, poses: np.ndarray) -> torch.Tensor:
        return functional.normalize(_centred(self._begun(picture, poses, TARGET_PX)).flatten(1))

    def _both_layers(self, picture: np.ndarray, pose: np.ndarray, side: int) -> list[torch.Tensor]:
        fine = self._begun(picture, pose[None], side)
        return [_centred(fine), _centred(self.network.finish(fine))]

    def _begun(self, picture: np.ndarray, poses: np.ndarray, side: int) -> torch.Tensor:
        crops = np.stack([crop(picture, pose, self.step_px, side) for pose in poses])
        return self.network.begin(torch.from_numpy(crops).to(self.network.bias.device))


def _upsampled_scores(target: torch.Tensor, search: torch.Tensor, stride: int) -> np.ndarray:
    """Correlate one layer's features. Unless that is normalised, a strong edge nearby outscores the target itself."""
    side = target.shape[-1]
    spectrum = torch.fft.rfft2(search[0]) * torch.fft.rfft2(target[0], search.shape[2:]).conj()
    products = torch.fft.irfft2(spectrum.sum(0), search.shape[2:])[: 1 - side, : 1 - side]
    energy = functional.avg_pool2d(search.square().sum(1), side, stride=1, divisor_override=1)[0]
    scores = products / (energy * target.square().sum() + 1e-9).sqrt()
    zoom = UPSAMPLING * stride // STRIDE
    return cv2.resize(scores.cpu().numpy(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)


def _centred(features: torch.Tensor) -> torch.Tensor:
    return features - features.mean(dim=(2, 3), keepdim=True)


def _prepared(frame: np.ndarray, body_px: float) -> np.ndarray:
    detail = band_pass(frame, body_px)
    return np.tanh(detail / np.float32(STRONGEST_EDGE * np.abs(detail).mean() + 1e-6))


def track(
    frames: Frames,
    boxes: Sequence[Box],
    device: torch.device,
    progress: Progress,
    *,
    rotations_deg: Sequence[float] = ROTATIONS_DEG,
) -> Trajectory:
    """Track each marked vertebra as the tracking paper does, trying each of `rotations_deg` in every frame."""
    network = load_network(SiamFcNetwork(), "siamfc", device)
    start = partial(SiamFcFollower, network, rotations_deg)
    return follow(frames, boxes, start, progress, partial(_prepared, body_px=body_size_px(boxes)))
