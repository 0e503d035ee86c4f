"""Looking at a column that is roughly known: upright, with bright bone, and at the network's best scale."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.geometry.poses import image_to_local, local_to_image
from analysis.marking.chain import best_chain, body_gains
from analysis.marking.checks.column import UPSIDE_DOWN_DEG, lean_deg, line_angles_deg
from analysis.marking.found import Aspect, FoundSpine, median_pitch_px
from analysis.marking.growing import grown
from analysis.marking.looking import Look, Sightings, Window
from analysis.marking.naming import name_column
from analysis.marking.network import VIEWS, MarkingNetwork
from analysis.marking.outlining import outlined

WAY_UP_PITCH_PX = 22.0
# The close look shows the bodies this far apart, once as they are and once mirrored.
CLOSE_PITCHES_PX = (31.0, 27.0)
# In pitches: how far it reaches to each side of the column, and past its ends.
CLOSE_MARGINS = np.array([2.7, 2.7])
MAX_CLOSE_LOOKS = 3
# The network knows columns that lean this far, so they are not turned.
EASY_LEAN_DEG = 10
# A body with a neighbour on one side only needs this confidence, and may reach this many pitches past the edge.
MIN_END_CONFIDENCE = 0.3
MAX_CUT = 0.15
MIN_BODIES = 3
MIN_SUPPORT = 2.0
MIN_MEDIAN_CONFIDENCE = 0.4
# A view or a facing is given when it beats the alternative by this log ratio, on average over the bodies.
MIN_VIEW_MARGIN = 2.0


@dataclass(frozen=True)
class Hint:
    """Roughly where a column is: two or more centres from head to foot, and their usual distance."""

    centres_px: np.ndarray
    pitch_px: float
    has_dark_bone: bool

    @classmethod
    def of(cls, spine: FoundSpine) -> "Hint":
        """Take the hint from a spine that was found on a similar picture."""
        return cls(spine.centres_px, spine.pitch_px, spine.has_dark_bone)


def look_closely(
    picture: np.ndarray, network: MarkingNetwork, hint: Hint, *, is_hurried: bool = False
) -> FoundSpine | None:
    """Find the column near a hint. The look is repeated while the column outgrows it, or shows it to be wrong."""
    for remaining in reversed(range(MAX_CLOSE_LOOKS)):
        windows = _close_windows(hint)[: 1 if is_hurried else None]
        bright = _with_bright_bone(picture, hint)
        look = Look(network, bright, windows)
        column = best_chain(look.sightings(), windows[0].downwards)
        if len(column) < 2:
            return None
        earlier = hint
        hint = hint_from(column, was_dark=hint.has_dark_bone)
        if earlier.has_dark_bone == hint.has_dark_bone and not (remaining and _has_outgrown(earlier, hint)):
            column = column if is_hurried else grown(bright, network, column)
            spine = _described(_without_doubtful_ends(column, picture.shape), look, hint)
            return spine if spine is None or is_hurried else _with_exact_corners(spine, bright, network)
    return None


def head_first(picture: np.ndarray, network: MarkingNetwork, hint: Hint, *, margin: float) -> Hint:
    """Turn the hint round if the column looks more upright from its other end. One look alone seldom tells."""
    turned = replace(hint, centres_px=hint.centres_px[::-1])
    doubts = []
    for one in (hint, turned):
        window = replace(_close_windows(one)[0], step_px=one.pitch_px / WAY_UP_PITCH_PX)
        doubts.append(
            Look(network, _with_bright_bone(picture, one), [window]).at(one.centres_px).head_down_logits.mean()
        )
    return turned if doubts[0] - doubts[1] > margin else hint


def hint_from(column: Sightings, *, was_dark: bool) -> Hint:
    """Make the hint for the next look. `was_dark` says whether the last one took the bone for dark."""
    has_dark_bone = was_dark != (column.mean_of(column.dark_bone_logits) > 0)
    return Hint(column.centres_px, median_pitch_px(column.centres_px), has_dark_bone)


def _with_exact_corners(spine: FoundSpine, picture: np.ndarray, network: MarkingNetwork) -> FoundSpine:
    # From the front S1 hardly shows, and a ribbon that followed a wrong guess of it would tilt L5.
    count = len(spine.levels) - (spine.aspect.view == "frontal" and spine.levels[-1] == "S1")
    exact_px = outlined(picture, network, spine.corners_px[:count])
    return replace(spine, corners_px=np.concatenate([exact_px, spine.corners_px[count:]]))


def _with_bright_bone(picture: np.ndarray, hint: Hint) -> np.ndarray:
    return picture.astype(np.float32) * (-1 if hint.has_dark_bone else 1)


def _close_windows(hint: Hint) -> list[Window]:
    line_deg = float(line_angles_deg(hint.centres_px[[0, -1]])[0])
    lean = (line_deg + 45) % 90 - 45
    angle_deg = line_deg - np.clip(lean, -EASY_LEAN_DEG, EASY_LEAN_DEG)
    turned = np.array([0, 0, angle_deg])
    centres_px = image_to_local(turned, hint.centres_px)
    middle_px = local_to_image(turned, (centres_px.min(axis=0) + centres_px.max(axis=0)) / 2)
    size_px = np.ptp(centres_px, axis=0) + 2 * CLOSE_MARGINS * hint.pitch_px
    return [
        Window(np.append(middle_px, angle_deg), size_px, hint.pitch_px / pitch_px, is_mirrored)
        for pitch_px, is_mirrored in zip(CLOSE_PITCHES_PX, (False, True), strict=True)
    ]


def _has_outgrown(earlier: Hint, later: Hint) -> bool:
    """Whether a look by the earlier hint was too short for the column, or at the wrong scale."""
    down_px = earlier.centres_px[-1] - earlier.centres_px[0]
    growth_px = (later.centres_px[[0, -1]] - earlier.centres_px[[0, -1]]) @ down_px / np.linalg.norm(down_px) * [-1, 1]
    return bool(abs(np.log(later.pitch_px / earlier.pitch_px)) > 0.2 or growth_px.max() > 1.4 * earlier.pitch_px)


def _without_doubtful_ends(column: Sightings, shape_yx: tuple[int, ...]) -> Sightings:
    """Drop the bodies at either end that are faint, or that the picture's edge cuts."""
    beyond_px = np.maximum(-column.corners_px, column.corners_px - shape_yx[::-1]).max(axis=(1, 2))
    is_sound = (column.confidence > MIN_END_CONFIDENCE) & (beyond_px < MAX_CUT * column.pitches_px)
    sound = np.flatnonzero(is_sound)
    return column.only(slice(sound[0], sound[-1] + 1)) if len(sound) else column


def _described(column: Sightings, look: Look, hint: Hint) -> FoundSpine | None:
    aspect = _aspect(column)
    naming = name_column(column, is_frontal=aspect.view == "frontal")
    column = column.only(naming.kept)
    if (
        len(column) < MIN_BODIES
        or body_gains(column).sum() < MIN_SUPPORT
        or np.median(column.confidence) < MIN_MEDIAN_CONFIDENCE
    ):
        return None
    spare = look.at(column.neighbours_px[[0, -1], [0, 1]])
    return FoundSpine(
        levels=naming.levels,
        corners_px=column.corners_px,
        confidence=column.confidence,
        names_are_certain=naming.is_certain,
        aspect=aspect,
        has_dark_bone=hint.has_dark_bone,
        spare_corners_px=spare.corners_px,
    )


def _aspect(column: Sightings) -> Aspect:
    chances = dict(zip(VIEWS, column.mean_of(column.view_log_chances), strict=True))
    upside_down = bool(lean_deg(column.centres_px) > UPSIDE_DOWN_DEG)
    frontal_margin = chances["frontal"] - np.logaddexp(chances["left"], chances["right"])
    if frontal_margin > -MIN_VIEW_MARGIN:
        return Aspect("frontal" if frontal_margin > MIN_VIEW_MARGIN else None, None, upside_down)
    if abs(chances["left"] - chances["right"]) < MIN_VIEW_MARGIN:
        return Aspect("lateral", None, upside_down)
    return Aspect("lateral", "left" if chances["left"] > chances["right"] else "right", upside_down)
