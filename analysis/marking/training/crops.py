"""Training crops, and what the network should say of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.geometry.poses import turn
from analysis.marking.contrast import local_contrast
from analysis.marking.looking import mirrored_corners
from analysis.marking.network import FINE_STRIDE, NAMES, VIEWS
from analysis.marking.ribbon import Ribbon
from analysis.marking.training import appearance
from analysis.marking.training.bending import bent, source_of_each_pixel
from analysis.marking.training.pictures import LabelledPicture

CROP_YX = (256, 160)
CROP_SIZE = np.array(CROP_YX[::-1])
USUAL_PITCH_PX = 28
PITCH_RANGE_PX = (15, 50)
# This share of the crops shows the column as the last look does: straightened, and at a finer scale.
RIBBON_SHARE = 0.45
RIBBON_PITCH_PX = 38
# At this many points near bodies' centres, the network is asked about those bodies.
QUERIES = 32
DARK_BONE_SHARE = 0.3
HEAD_DOWN_SHARE = 0.14
SPINELESS_SHARE = 0.02
OFF_SPINE_SHARE = 0.1
# In pitches: the spread of a centre's peak.
PEAK_SD = 0.14
# Unlabelled bodies may continue the column for this many places past its first and its last label.
UNLABELLED_REACH = 7


@dataclass(frozen=True)
class Crop:
    """A crop's pixels, and its bodies from the top of the crop down. Corners start from the crop's top left."""

    pixels: np.ndarray
    # Where the beam reached, and the picture is not burnt out.
    is_visible: np.ndarray
    corners_px: np.ndarray
    names: np.ndarray
    trust: np.ndarray
    view: str
    is_dark: bool
    is_head_down: bool


def make_crop(picture: LabelledPicture, rng: np.random.Generator) -> Crop:
    """Cut a bent, turned and newly exposed crop from a picture."""
    is_ribbon = rng.random() < RIBBON_SHARE
    usual_px, spread = (RIBBON_PITCH_PX, 0.08) if is_ribbon else (USUAL_PITCH_PX, 0.27)
    pitch_px = float(np.clip(usual_px * np.exp(rng.normal(0, spread)), *PITCH_RANGE_PX))
    corners_px, scale = _placed(picture, pitch_px, rng, is_ribbon=is_ribbon)
    pixels, in_field = _warped(picture, corners_px, scale)
    if picture.is_simulated:
        pixels = appearance.exposed(pixels, pitch_px, rng)
    if rng.random() < 0.08:
        pixels = appearance.with_implants(pixels, corners_px, rng, view=picture.view)
    trust = picture.trust.copy()
    if rng.random() < SPINELESS_SHARE:
        pixels = appearance.spineless(CROP_YX, rng)
        corners_px = corners_px + 100 * CROP_SIZE
    is_visible = appearance.shows_detail(pixels)
    if rng.random() < 0.12:
        pixels, is_spared = appearance.burnt_out(pixels, rng)
        is_visible &= is_spared
    pixels = appearance.degraded(pixels, rng, strength=1.0 if picture.is_simulated else 0.6)
    if rng.random() < 0.2:
        in_field &= appearance.collimator(CROP_YX, rng)
    pixels[~in_field] = rng.choice([0, 1, pixels.mean()])
    pixels = appearance.with_clutter(pixels, rng)
    # A body counts while its centre and at least two of its corners show.
    is_visible = is_visible & in_field
    shown = _lie_in(is_visible, corners_px.mean(axis=1)) & (_lie_in(is_visible, corners_px).sum(axis=1) >= 2)
    trust[~shown] = 0
    return _flipped(Crop(pixels, is_visible, corners_px, picture.names, trust, picture.view, False, False), rng)


def _placed(
    picture: LabelledPicture, pitch_px: float, rng: np.random.Generator, *, is_ribbon: bool
) -> tuple[np.ndarray, float]:
    """Where the picture's corners go in the crop, and by how much the picture is enlarged."""
    strength = 1.0 if picture.is_simulated else 0.7
    corners_px = bent(picture.corners_px, rng, is_frontal=picture.view == "frontal", strength=strength)
    # The sacrum and C2 give the names, so crops that hold them are favoured.
    landmarks = np.flatnonzero(np.isin(picture.names, [NAMES.index("C4"), NAMES.index("L4")]))
    middle = rng.choice(landmarks) if len(landmarks) and rng.random() < 0.5 else rng.integers(len(corners_px))
    scale = pitch_px / np.linalg.norm(np.gradient(corners_px.mean(axis=1), axis=0)[middle])
    stretch = np.exp(rng.normal(0, 0.07) * np.array([1, 0]))
    if is_ribbon:
        # The centres that a ribbon follows are only roughly known.
        rough_px = corners_px.mean(axis=1) + rng.normal(0, 0.06 * pitch_px / scale, (len(corners_px), 2))
        offsets_px = (Ribbon(rough_px).straightened(corners_px) - [0, middle]) * pitch_px * stretch
        tilt_deg = rng.normal(0, 2)
        spread = [0.04, 0.13]
    else:
        centres_px = corners_px.mean(axis=1)
        offsets_px = (corners_px - centres_px[middle]) * scale * stretch
        down_px = np.gradient(centres_px, axis=0)[max(middle - 2, 0) : middle + 3].mean(axis=0)
        tilt_deg = np.degrees(np.arctan2(down_px[0], down_px[1])) * max(0, rng.uniform(-0.7, 1))
        tilt_deg += rng.normal(0, 11 if picture.view == "frontal" else 15)
        spread = [1.2, 0.5] if rng.random() < OFF_SPINE_SHARE else [0.14, 0.13]
    return CROP_SIZE * (0.5 + rng.normal(0, spread)) + turn(offsets_px, tilt_deg), float(scale)


def _warped(picture: LabelledPicture, corners_px: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The picture with its corners at `corners_px`, and which of the crop's pixels it covers."""
    # Sampling twice as finely and averaging keeps a shrunken picture from aliasing.
    sources_px = source_of_each_pixel(corners_px, picture.corners_px, CROP_YX)
    fine_px = cv2.resize(sources_px, None, fx=2, fy=2) if scale < 0.8 else sources_px
    pixels = cv2.remap(picture.pixels, fine_px, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    pixels = cv2.resize(pixels, CROP_YX[::-1], interpolation=cv2.INTER_AREA)
    last_px = (picture.pixels.shape[1] - 1, picture.pixels.shape[0] - 1)
    return pixels, cv2.inRange(sources_px, (0, 0), last_px) > 0


def _lie_in(field: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    cells = np.rint(points_px).astype(int)
    within = cells.clip(0, CROP_SIZE - 1)
    return field[within[..., 1], within[..., 0]] & (cells == within).all(axis=-1)


def _flipped(crop: Crop, rng: np.random.Generator) -> Crop:
    """The crop, perhaps mirrored, inverted or head down."""
    pixels = crop.pixels
    is_visible = crop.is_visible
    corners_px = crop.corners_px
    view = crop.view
    if rng.random() < 0.5:
        pixels = pixels[:, ::-1]
        is_visible = is_visible[:, ::-1]
        corners_px = mirrored_corners(corners_px, CROP_SIZE[0])
        view = {"left": "right", "right": "left"}.get(view, view)
    is_head_down = rng.random() < HEAD_DOWN_SHARE
    order = slice(None, None, -1 if is_head_down else 1)
    if is_head_down:
        corners_px = corners_px[::-1, ::-1] * [1, -1] + [0, CROP_SIZE[1] - 1]
    is_dark = rng.random() < DARK_BONE_SHARE
    pixels = (1 - pixels if is_dark else pixels)[order]
    return Crop(
        pixels, is_visible[order], corners_px, crop.names[order], crop.trust[order], view, is_dark, is_head_down
    )


def make_batch(pictures: Sequence[LabelledPicture], rng: np.random.Generator) -> list[np.ndarray]:
    """Make a crop of each picture, and stack the arrays that the loss takes."""
    crops = [make_crop(picture, rng) for picture in pictures]
    parts = [(local_contrast(crop.pixels)[None], *_centre_maps(crop), *_queries(crop, rng)) for crop in crops]
    return [np.stack(part) for part in zip(*parts, strict=True)]


def _centre_maps(crop: Crop) -> tuple[np.ndarray, np.ndarray]:
    """The peaks that the network should draw, and where it is judged: not near a cut or an unlabelled body."""
    centres_px = crop.corners_px.mean(axis=1)
    steps_px = np.gradient(centres_px, axis=0)
    pitches_px = np.linalg.norm(steps_px, axis=1)
    cells_px = FINE_STRIDE * np.stack(np.meshgrid(*(np.arange(side) for side in CROP_SIZE // FINE_STRIDE)), axis=-1)

    def distances(points_px: np.ndarray) -> np.ndarray:
        return np.hypot(cells_px[..., :1] - points_px[:, 0], cells_px[..., 1:] - points_px[:, 1])

    in_pitches = distances(centres_px) / pitches_px
    peaks = (np.exp(-((in_pitches / PEAK_SD) ** 2) / 2) * (crop.trust > 0)).max(axis=-1)
    judged = ((in_pitches > 0.5) | (crop.trust > 0)).all(axis=-1)
    places = np.arange(1, UNLABELLED_REACH + 1)
    for end, way in ((0, -1), (-1, 1)):
        if crop.names[end] not in (NAMES.index("C2"), NAMES.index("S1")):
            unlabelled_px = centres_px[end] + way * places[:, None] * steps_px[end]
            near = distances(unlabelled_px) < pitches_px[end] * (0.4 + 0.3 * places)
            judged &= ~near.any(axis=-1) | (in_pitches[..., end] < 0.5)
    # Where nothing shows, no body may be claimed, even though the column must go on there.
    return peaks, judged | ~crop.is_visible[::FINE_STRIDE, ::FINE_STRIDE]


def _queries(crop: Crop, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Points near centres, each with its body's corners, neighbours, trust, and the classes that it belongs to."""
    centres_px = crop.corners_px.mean(axis=1)
    steps_px = np.gradient(centres_px, axis=0)
    neighbours_px = np.vstack([centres_px[0] - steps_px[0], centres_px, centres_px[-1] + steps_px[-1]])
    shown = np.flatnonzero(crop.trust > 0)
    chosen = np.resize(rng.permutation(shown), QUERIES) if len(shown) else np.zeros(QUERIES, int)
    points_px = (
        centres_px[chosen] + rng.normal(0, 0.1, (QUERIES, 2)) * np.linalg.norm(steps_px[chosen], axis=1)[:, None]
    )
    corners_px = crop.corners_px[chosen]
    rough_px = corners_px + rng.normal(0, 2.0, corners_px.shape)
    classes = np.column_stack(
        np.broadcast_arrays(crop.names[chosen], VIEWS.index(crop.view), crop.is_dark, crop.is_head_down)
    )
    around_px = np.stack([neighbours_px[chosen], neighbours_px[chosen + 2]], axis=1)
    return points_px, corners_px, rough_px, around_px, crop.trust[chosen], classes
