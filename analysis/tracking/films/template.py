"""One vertebra as the reference film shows it, and finding it on another film: roughly, and then exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import compose, image_to_local
from analysis.tracking.films.texture import PITCH_CELLS, Texture

SHAPE_YX = (104, 160)
BLOCK = 8
# In pitches: how far past its outline a body counts in full, and how far sideways its processes count in part.
RIM = 0.08
PROCESS_REACH = 0.85
PROCESS_WEIGHT = 0.5
# The search looks at every second cell, this many to each side, at each of these turns.
SEARCH_CELLS = 10
SEARCH_TURNS_DEG = np.arange(-15, 15.1, 3)
ROUNDS = 5
# The width in cells over which the two films' likeness is judged, to pass over gas and ribs.
LIKENESS_CELLS = 6
LEAST_LIKENESS = 0.05
MAX_STEP = np.array([1.5, 1.5, 2.0, 0.02])


@dataclass(frozen=True)
class Target:
    """A film to be searched. `scale` is its pixels to one of the reference's, and `polarity` is −1 for a negative."""

    texture: Texture
    scale: float
    is_mirrored: bool
    polarity: int = 1


@dataclass(frozen=True)
class Fit:
    """A vertebra's pose on the target, with the standard errors of x and y in the reference's pixels and of the angle.

    `likeness` is the correlation of the two films there. `scale` is the one that this vertebra alone would choose.
    """

    pose: np.ndarray
    errors: np.ndarray
    likeness: float
    scale: float
    scale_error: float


class Template:
    """A vertebra's patch of the reference film, and how much each cell of it belongs to that vertebra."""

    def __init__(self, texture: Texture, box: Box, neighbours: Sequence[Box]) -> None:
        self.box = box
        self._step_px = texture.step_px
        self._pixels = texture.patch(box.pose, SHAPE_YX, self._step_px)
        rows, columns = (np.arange(side) - (side - 1) / 2 for side in SHAPE_YX)
        self._cells = np.stack(np.meshgrid(columns, rows), axis=-1).astype(np.float32)
        self._weights = self._ownership(neighbours)
        self._turned = self._turned_copies()

    def surroundings(self, target: Target, pose: np.ndarray) -> np.ndarray:
        """Cut the part of the target round a pose that `search` looks through."""
        shape_yx = (SHAPE_YX[0] + 4 * SEARCH_CELLS, SHAPE_YX[1] + 4 * SEARCH_CELLS)
        return _halved(self._cut(target, pose, shape_yx))

    def correlations(self, surroundings: np.ndarray) -> np.ndarray:
        """Correlate the template with its surroundings, as (turns, rows, columns)."""
        return np.array([cv2.matchTemplate(surroundings, turned, cv2.TM_CCORR) for turned in self._turned])

    def search(self, target: Target, pose: np.ndarray) -> np.ndarray:
        """Give the pose near a rough one at which the target is most like the template."""
        correlations = self.correlations(self.surroundings(target, pose))
        turn, row, column = np.unravel_index(correlations.argmax(), correlations.shape)
        step = np.array([2 * (column - SEARCH_CELLS), 2 * (row - SEARCH_CELLS), SEARCH_TURNS_DEG[turn]])
        return self._moved(target, pose, step)

    def fit(self, target: Target, pose: np.ndarray) -> Fit:
        """Align the target with the template by Gauss-Newton steps, from a pose that `search` gave."""
        own_effects = self._effects(self._pixels)
        for _ in range(ROUNDS):
            pixels = self._cut(target, pose, SHAPE_YX)
            weights = self._weights * _local_likeness(self._pixels, pixels)
            effects = self._effects(pixels)
            # The films' noise is independent, so it drops out of a product of one's slopes with the other's.
            curvature = (own_effects * weights).reshape(4, -1) @ effects.reshape(4, -1).T
            curvature = (curvature + curvature.T) / 2
            pulls = (own_effects + effects) / 2 * weights * (self._pixels - pixels)
            if np.linalg.eigvalsh(curvature).min() <= 0:
                return Fit(pose, np.full(3, np.inf), 0, target.scale, np.inf)
            step = np.linalg.solve(curvature[:3, :3], pulls[:3].sum(axis=(1, 2)))
            pose = self._moved(target, pose, step.clip(-MAX_STEP[:3], MAX_STEP[:3]))
            if np.abs(step).max() < 0.01:
                break
        # How much the blocks disagree measures clutter and twist as well as noise.
        block_pulls = pulls.reshape(4, -1, BLOCK, SHAPE_YX[1] // BLOCK, BLOCK).sum(axis=(2, 4)).reshape(4, -1)
        errors = np.linalg.norm(np.linalg.solve(curvature[:3, :3], block_pulls[:3]), axis=1)
        growths = np.linalg.solve(curvature, block_pulls)[3]
        return Fit(
            pose=pose,
            errors=errors * [self._step_px, self._step_px, 1],
            likeness=_correlation(self._pixels, pixels, self._weights),
            scale=target.scale * float(1 + growths.sum().clip(-0.05, 0.05)),
            scale_error=float(np.linalg.norm(growths)),
        )

    def _cut(self, target: Target, pose: np.ndarray, shape_yx: tuple[int, int]) -> np.ndarray:
        step_px = self._step_px * target.scale
        return target.polarity * target.texture.patch(pose, shape_yx, step_px, is_mirrored=target.is_mirrored)

    def _moved(self, target: Target, pose: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The pose after a step that is given in the template's cells and degrees."""
        cell_px = self._step_px * target.scale
        handedness = -1 if target.is_mirrored else 1
        return compose(pose, step * [handedness * cell_px, cell_px, handedness])

    def _effects(self, pixels: np.ndarray) -> np.ndarray:
        """What a step to the right, a step down, a degree's turn and a growth do to a patch: (4, rows, columns)."""
        down, across = np.gradient(pixels)
        x, y = np.moveaxis(self._cells, -1, 0)
        return np.stack([across, down, np.radians(down * x - across * y), across * x + down * y])

    def _ownership(self, neighbours: Sequence[Box]) -> np.ndarray:
        points_px = compose(self.box.pose, np.dstack([self._cells * self._step_px, np.zeros(SHAPE_YX)]))[..., :2]
        pitch_px = PITCH_CELLS * self._step_px

        def beyond(box: Box) -> np.ndarray:
            """In pitches, how far each cell lies beside a body and above or below it."""
            return (np.abs(image_to_local(box.pose, points_px)) - box.size_px / 2) / pitch_px

        beside, past = np.moveaxis(beyond(self.box), -1, 0)
        body = _fading(np.maximum(beside, past), RIM)
        processes = PROCESS_WEIGHT * _fading(beside, PROCESS_REACH) * _fading(past, RIM)
        weights = np.maximum(body, processes)
        if self.box.level == "S1":
            # All of the sacrum below the endplate moves with it.
            weights = np.maximum(weights, _fading(beside, PROCESS_REACH / 2) * (self._cells[..., 1] > 0))
        for neighbour in neighbours:
            weights *= _fading(past - beyond(neighbour)[..., 1], -0.03)
        return weights.astype(np.float32)

    def _turned_copies(self) -> list[np.ndarray]:
        # The body itself is the surest part, so the search leans on it.
        weighted = _halved(self._pixels * self._weights**2)
        weighted /= _halved(self._pixels**2 * self._weights**2).sum() + 1e-6
        middle = ((weighted.shape[1] - 1) / 2, (len(weighted) - 1) / 2)
        turns = (cv2.getRotationMatrix2D(middle, -turn_deg, 1) for turn_deg in SEARCH_TURNS_DEG.tolist())
        return [cv2.warpAffine(weighted, matrix, weighted.shape[::-1]) for matrix in turns]


def _fading(distance: np.ndarray, reach: float) -> np.ndarray:
    """1 up to the reach, and 0 a little past it."""
    return ((reach - distance) / 0.08 + 0.5).clip(0, 1)


def _halved(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _local_likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A weight that is high where two patches show the same thing."""
    shared, energy = (
        cv2.GaussianBlur(product, (0, 0), LIKENESS_CELLS) for product in (first * second, (first**2 + second**2) / 2)
    )
    likeness = (shared / (energy + 1e-3)).clip(LEAST_LIKENESS, 0.9)
    return likeness / (1 - likeness**2)


def _correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    energies = [(weights**2 * one**2).sum() for one in (first, second)]
    return float((weights**2 * first * second).sum() / (np.sqrt(np.prod(energies)) + 1e-6))
