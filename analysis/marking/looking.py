"""Showing a picture to the network through windows, and reading what it saw in the picture's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np
import torch

from analysis.geometry.boxes import MIRRORED_CORNERS
from analysis.geometry.poses import patch_to_image, turn
from analysis.imaging.shrinking import Shrunken
from analysis.marking.contrast import local_contrast
from analysis.marking.network import FINE_STRIDE, SIDE_STEP, VIEWS, Maps, MarkingNetwork

MIN_PEAK = 0.06
MAX_PEAKS = 120
MIRRORED_VIEWS = [VIEWS.index(view) for view in ("frontal", "right", "left")]
NUDGES = 2


def mirrored_corners(corners_px: np.ndarray, width_px: int) -> np.ndarray:
    """Give corners (bodies, 4, 2) as they lie in the mirror image of their picture, again from the top left."""
    return corners_px[:, MIRRORED_CORNERS] * [-1, 1] + [width_px - 1, 0]


@dataclass(frozen=True)
class Window:
    """A scaled and turned part of a picture. `pose` is its centre and angle, and `step_px` its pixels' spacing."""

    pose: np.ndarray
    size_px: np.ndarray
    step_px: float
    is_mirrored: bool = False

    @property
    def shape_yx(self) -> tuple[int, int]:
        """The rows and columns, rounded up to what the network takes."""
        columns, rows = np.ceil(self.size_px / self.step_px / SIDE_STEP).clip(min=2).astype(int) * SIDE_STEP
        return int(rows), int(columns)

    @property
    def matrix(self) -> np.ndarray:
        """The 2 × 3 matrix from the window's pixels to the picture's."""
        matrix = patch_to_image(self.pose, self.shape_yx, self.step_px)
        return matrix @ [[-1, 0, self.shape_yx[1] - 1], [0, 1, 0], [0, 0, 1]] if self.is_mirrored else matrix

    @property
    def downwards(self) -> np.ndarray:
        """The direction in the picture in which the window's rows follow each other."""
        return turn(np.array([0.0, 1.0]), self.pose[2])

    def to_picture(self, points_px: np.ndarray) -> np.ndarray:
        """Convert points (..., 2) from the window's pixels to the picture's."""
        return points_px @ self.matrix[:, :2].T + self.matrix[:, 2]

    def from_picture(self, points_px: np.ndarray) -> np.ndarray:
        """Convert points (..., 2) from the picture's pixels to the window's."""
        return (points_px - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """Give the window's pixels. What lies outside the picture takes the mean grey of the rest."""
        small = Shrunken.of(picture, self.step_px)
        return small.warped(self.matrix, self.shape_yx, outside=float(small.pixels.mean()))


@dataclass(frozen=True)
class Sightings:
    """Possible bodies, in the picture's pixels. Top, left and the facing are as the window shows them."""

    corners_px: np.ndarray
    # The centres of the bodies above and below each one, (bodies, 2, 2).
    neighbours_px: np.ndarray
    confidence: np.ndarray
    name_log_chances: np.ndarray
    view_log_chances: np.ndarray
    dark_bone_logits: np.ndarray
    head_down_logits: np.ndarray

    def __len__(self) -> int:
        return len(self.confidence)

    @property
    def centres_px(self) -> np.ndarray:
        """The means of each body's corners."""
        return self.corners_px.mean(axis=1)

    @property
    def pitches_px(self) -> np.ndarray:
        """The distance from each centre to the next, as the network judges it."""
        return np.linalg.norm(self.neighbours_px[:, 1] - self.neighbours_px[:, 0], axis=1).clip(min=1e-3) / 2

    def only(self, chosen: np.ndarray | slice) -> "Sightings":
        """Pick some of the bodies."""
        return Sightings(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def joined(self, other: "Sightings") -> "Sightings":
        """Put other bodies after these."""
        return Sightings(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Average a value of each body, by confidence."""
        return np.average(values, axis=0, weights=self.confidence)


class Look:
    """What the network makes of a picture through some windows that show the same part of it. They are averaged."""

    @torch.inference_mode()
    def __init__(self, network: MarkingNetwork, picture: np.ndarray, windows: Sequence[Window]) -> None:
        self.windows = windows
        self._picture_size = np.array(picture.shape[::-1])
        device = next(network.parameters()).device
        self._maps = []
        for window in windows:
            maps = network(torch.from_numpy(local_contrast(window.cut(picture)))[None, None].to(device))
            self._maps.append(Maps(*(part.cpu() for part in vars(maps).values())))

    def sightings(self) -> Sightings:
        """Give every peak of the centres' map, and a body wherever a sure one expects a neighbour that has no peak."""
        peaks = self.at(self._peaks_px())
        expected_px = peaks.neighbours_px[peaks.confidence > 0.3].reshape(-1, 2)
        gaps_px = np.linalg.norm(expected_px[:, None] - peaks.centres_px, axis=-1)
        unseen_px = expected_px[(gaps_px > 0.3 * peaks.pitches_px).all(axis=1)]
        every = self.at(np.vstack([peaks.centres_px, unseen_px])) if len(unseen_px) else peaks
        in_picture = ((every.centres_px >= 0) & (every.centres_px < self._picture_size)).all(axis=1)
        return every.only(np.flatnonzero(in_picture))

    @torch.inference_mode()
    def at(self, points_px: np.ndarray) -> Sightings:
        """Read the body nearest each point."""
        rough = self._averaged(points_px)
        read = self._averaged(rough.centres_px)
        corners_px = read.corners_px
        for _ in range(NUDGES):
            corners_px = np.mean([_nudged(*view, corners_px) for view in self._views()], axis=0)
        return replace(read, corners_px=corners_px, confidence=np.maximum(rough.confidence, read.confidence))

    def _views(self) -> list[tuple[Maps, Window]]:
        return list(zip(self._maps, self.windows, strict=True))

    def _averaged(self, points_px: np.ndarray) -> Sightings:
        each = [vars(_read(*view, points_px)).values() for view in self._views()]
        return Sightings(*(np.mean(values, axis=0) for values in zip(*each, strict=True)))

    def _peaks_px(self) -> np.ndarray:
        first = self.windows[0]
        rows, columns = self._maps[0].centre_logits.shape[2:]
        cells_px = first.to_picture(FINE_STRIDE * np.stack(np.meshgrid(range(columns), range(rows)), axis=-1))
        heat = np.mean([_heat(*view, cells_px.reshape(-1, 2)) for view in self._views()], axis=0).reshape(rows, columns)
        is_peak = (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (heat > MIN_PEAK)
        return cells_px[is_peak][np.argsort(-heat[is_peak], kind="stable")[:MAX_PEAKS]]


def _in_window(window: Window, points_px: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(window.from_picture(points_px)).float()[None]


def _heat(maps: Maps, window: Window, points_px: np.ndarray) -> np.ndarray:
    return maps.centre_chances(_in_window(window, points_px))[0].numpy()


def _read(maps: Maps, window: Window, points_px: np.ndarray) -> Sightings:
    points = _in_window(window, points_px)
    readings = maps.read(points)
    corners_px = window.to_picture((points[:, :, None] + readings.to_corners_px)[0].numpy())
    views = readings.view_logits[0].log_softmax(dim=-1).numpy()
    return Sightings(
        corners_px=corners_px[:, MIRRORED_CORNERS] if window.is_mirrored else corners_px,
        neighbours_px=window.to_picture((points[:, :, None] + readings.to_neighbours_px)[0].numpy()),
        confidence=_heat(maps, window, points_px),
        name_log_chances=readings.name_logits[0].log_softmax(dim=-1).numpy(),
        view_log_chances=views[:, MIRRORED_VIEWS] if window.is_mirrored else views,
        dark_bone_logits=readings.dark_bone_logit[0].numpy(),
        head_down_logits=readings.head_down_logit[0].numpy(),
    )


def _nudged(maps: Maps, window: Window, corners_px: np.ndarray) -> np.ndarray:
    order = MIRRORED_CORNERS if window.is_mirrored else slice(None)
    return window.to_picture(maps.nudged(_in_window(window, corners_px[:, order]))[0].numpy())[:, order]
