"""Registering a whole column between two films, which may differ in scale, polarity, facing and names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.levels import shifted_levels
from analysis.geometry.poses import compose, relative, wrap_deg
from analysis.tracking.detail import BODY_PER_PITCH, body_size_px
from analysis.tracking.films.template import Fit, Target, Template
from analysis.tracking.films.texture import PITCH_CELLS, Texture

# The names on two films may differ by this many levels.
MAX_SHIFT = 3
# So many of the reference's bodies are tried under each shift.
PROBES = 5
# Noise makes all bones less alike, so two films show the same ones where each is this many times as like its own
# image as it is like any neighbour's. Above the first likeness they do in any case, and below the second in none.
MIN_LIKENESS_RATIO = 1.15
PLAIN_LIKENESS = 0.6
CHANCE_LIKENESS = 0.22
# A vertebra is followed where it is this alike on both films, also against the others, and its angle is this sure.
MIN_LIKENESS = 0.16
MIN_SHARE_OF_USUAL_LIKENESS = 0.45
MAX_ERROR_DEG = 1.3
# Corners are rough, but a fit that turns a body this far from them has locked on to something else.
MAX_TURN_FROM_MARKS_DEG = 16
# Neighbouring blocks share some of their noise, so the true error is this many times what their disagreement shows.
SHARED_NOISE = 1.4
# Where two patches are less alike than this, their blocks show less and less of the true error.
GOOD_LIKENESS = 0.6
# What all the parts of a vertebra share, and so cannot show: in pitches for x and y, and degrees.
UNSEEN_ERROR = np.array([0.005, 0.005, 0.15])


@dataclass(frozen=True)
class Registration:
    """Where the reference's bodies lie on another film. `fits` lacks those that could not be followed surely.

    `scale` is that film's pixels to one of the reference's. That film's own boxes name each body `shift` levels
    lower than the reference's do.
    """

    scale: float
    is_mirrored: bool
    shift: int
    fits: Mapping[str, Fit]


@dataclass(frozen=True)
class _Pairing:
    """One way in which another film might show the reference's bodies, and how alike they then are."""

    shift: int
    target: Target
    likeness: float


class Reference:
    """The film whose bodies are looked for on the others. Its boxes run from head to foot."""

    def __init__(self, picture: np.ndarray, boxes: Sequence[Box]) -> None:
        self._boxes = boxes
        texture = Texture(picture, _pitch_px(boxes))
        self._pitch_px = texture.step_px * PITCH_CELLS
        self._templates = [
            Template(texture, box, [*boxes[max(0, place - 1) : place], *boxes[place + 1 : place + 2]])
            for place, box in enumerate(boxes)
        ]

    def register(self, picture: np.ndarray, boxes: Sequence[Box]) -> Registration | None:
        """Find the bodies on another film, near its own boxes. Give None where the two show different bones."""
        texture = Texture(picture, _pitch_px(boxes))
        if not (pairing := _clearly_best(self._pairings(texture, boxes))):
            return None
        target = pairing.target
        marked = self._paired(boxes, pairing.shift)
        poses = {place: self._templates[place].search(target, box.pose) for place, box in marked.items()}
        # One magnification holds for the whole film.
        for _ in range(3):
            fits = {place: self._templates[place].fit(target, pose) for place, pose in poses.items()}
            poses = {place: fit.pose for place, fit in fits.items()}
            target = replace(target, scale=_shared_scale(list(fits.values())))
        fits = {place: self._templates[place].fit(target, pose) for place, pose in poses.items()}
        fits = {place: self._with_true_errors(fit) for place, fit in fits.items()}
        usual = float(np.median([fit.likeness for fit in fits.values()]))
        least = max(MIN_LIKENESS, MIN_SHARE_OF_USUAL_LIKENESS * usual)
        sure = {place: fit for place, fit in fits.items() if _is_sure(fit, least) and _agrees(fit, marked[place])}
        # No box vouches for these, so they must be more alike.
        self._extend(sure, target, set(range(len(self._boxes))) - marked.keys(), max(least, 0.75 * usual))
        by_level = {self._boxes[place].level: fit for place, fit in sure.items()}
        return Registration(target.scale, target.is_mirrored, pairing.shift, by_level)

    def _with_true_errors(self, fit: Fit) -> Fit:
        widening = SHARED_NOISE * (1 + 2 * max(0, GOOD_LIKENESS - fit.likeness))
        unseen = UNSEEN_ERROR * [self._pitch_px, self._pitch_px, 1]
        return replace(fit, errors=np.hypot(widening * fit.errors, unseen))

    def _paired(self, boxes: Sequence[Box], shift: int) -> dict[int, Box]:
        """The other film's boxes, by the place of the reference's body that each is taken for."""
        by_name = {box.level: box for box in boxes}
        names = shifted_levels([box.level for box in self._boxes], shift, also=by_name)
        return {place: by_name[name] for place, name in enumerate(names) if name in by_name}

    def _pairings(self, texture: Texture, boxes: Sequence[Box]) -> list[_Pairing]:
        """Score each way to pair the two columns."""
        scored = []
        for shift, is_mirrored in product(range(-MAX_SHIFT, MAX_SHIFT + 1), (False, True)):
            pairs = self._paired(boxes, shift)
            if len(pairs) < 2:
                continue
            scale = _pitch_px(list(pairs.values())) / _pitch_px([self._boxes[place] for place in pairs])
            target = Target(texture, scale, is_mirrored)
            probes = np.array(list(pairs))[np.unique(np.linspace(0, len(pairs) - 1, PROBES).round().astype(int))]
            templates = [(self._templates[place], pairs[place].pose) for place in probes]
            maps = np.array([one.correlations(one.surroundings(target, pose)) for one, pose in templates])
            for polarity in (1, -1):
                peaks = (polarity * maps).max(axis=(1, 2, 3))
                # Of few bodies, some are alike by chance.
                likeness = float(peaks.sum() / (len(peaks) + 0.3))
                scored.append(_Pairing(shift, replace(target, polarity=polarity), likeness))
        return scored

    def _extend(self, fits: dict[int, Fit], target: Target, unmarked: set[int], least_likeness: float) -> None:
        """Add the bodies that the other film has no box for, each from a neighbour that was followed."""
        handedness = -1 if target.is_mirrored else 1
        for way in (1, -1):
            for place in sorted(unmarked - fits.keys(), reverse=way < 0):
                if place - way in fits:
                    link = relative(self._boxes[place - way].pose, self._boxes[place].pose)
                    start = compose(
                        fits[place - way].pose, link * [handedness * target.scale, target.scale, handedness]
                    )
                    template = self._templates[place]
                    fit = self._with_true_errors(template.fit(target, template.search(target, start)))
                    if _is_sure(fit, least_likeness):
                        fits[place] = fit


def _pitch_px(boxes: Sequence[Box]) -> float:
    return body_size_px(boxes) / BODY_PER_PITCH


def _shared_scale(fits: Sequence[Fit]) -> float:
    scales = np.array([fit.scale for fit in fits])
    errors = np.array([fit.scale_error for fit in fits])
    weights = 1 / (errors**2 + (scales / np.median(scales) - 1) ** 2 / 4 + 1e-6) + 1e-9
    return float(np.average(scales, weights=weights))


def _clearly_best(pairings: Sequence[_Pairing]) -> _Pairing | None:
    if not (best := max(pairings, key=lambda one: one.likeness, default=None)):
        return None
    rival = max((one.likeness for one in pairings if one.shift != best.shift), default=np.inf)
    return best if best.likeness > np.clip(MIN_LIKENESS_RATIO * rival, CHANCE_LIKENESS, PLAIN_LIKENESS) else None


def _is_sure(fit: Fit, least_likeness: float) -> bool:
    return bool(fit.likeness > least_likeness and fit.errors[2] < MAX_ERROR_DEG)


def _agrees(fit: Fit, mark: Box) -> bool:
    return bool(abs(wrap_deg(fit.pose[2] - mark.angle_deg)) < MAX_TURN_FROM_MARKS_DEG)
