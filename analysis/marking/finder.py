"""Finding the vertebrae on one X-ray, of any region, view, polarity and scale.

A first look at several scales finds the column roughly. A close look then sees it upright and with bright bone,
and names it. A last one sees it straightened, and places the corners.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import torch

from analysis.imaging.shrinking import Shrunken
from analysis.marking.chain import best_chain, body_gains
from analysis.marking.close_look import Hint, head_first, hint_from, look_closely
from analysis.marking.contrast import local_contrast
from analysis.marking.found import FoundSpine
from analysis.marking.looking import Look, Window, mirrored_corners
from analysis.marking.network import MarkingNetwork
from analysis.measures.motion.segments import OTHER_SIDE
from analysis.networks.shipped import load_network

MODEL = "finder"
# The first look scales the picture to the area of a square of each of these sides, until it sees a sure column.
FIRST_SIDES_PX = (288, 168, 500, 800)
SURE_SUPPORT = 4.0
MIN_FIRST_SUPPORT = 0.8
# Enlarging a picture more than this shows nothing new.
MAX_ENLARGEMENT = 2.0
# A larger picture holds nothing that the network would be shown, and is shrunk once at the start.
MAX_PIXELS = 2_500_000
# Most pictures are upright, so one counts as head down only by this log ratio.
MIN_HEAD_DOWN_MARGIN = 0.5


@cache
def load_finder(device: torch.device) -> MarkingNetwork:
    """Load the shipped network, once for each device."""
    network = load_network(MarkingNetwork(), MODEL, device)
    network.fold_norms()
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def find_spine(picture: np.ndarray, network: MarkingNetwork, *, is_hurried: bool = False) -> FoundSpine | None:
    """Find, chain and name the vertebral bodies of a grey picture. Give None where it shows no sure spine.

    A hurried search takes one look where a full one takes several. It finds a plain spine, and less exactly.
    """
    if picture.size > MAX_PIXELS:
        small = Shrunken.of(picture, np.sqrt(1.01 * picture.size / MAX_PIXELS))
        spine = find_spine(small.pixels, network, is_hurried=is_hurried)
        return spine and spine.with_points(small.to_picture)
    # A picture, its mirror image and its negative all get the same first look, and so the same answer.
    is_mirrored, is_negated = _standard_form(picture)
    standard = picture[:, ::-1] if is_mirrored else picture
    standard = standard.astype(np.float32) * (-1 if is_negated else 1)
    spine = _search(standard, network, FIRST_SIDES_PX[: 1 if is_hurried else None], angle_deg=0, is_hurried=is_hurried)
    if not (spine or is_hurried):
        # Few pictures lie on their side, so those get the coarser looks only.
        spine = _search(standard, network, FIRST_SIDES_PX[:2], angle_deg=90, is_hurried=False)
    if spine is None:
        return None
    spine = replace(spine, has_dark_bone=spine.has_dark_bone != is_negated)
    return _mirrored(spine, picture.shape[1]) if is_mirrored else spine


def _standard_form(picture: np.ndarray) -> tuple[bool, bool]:
    """Whether to mirror and whether to negate, by two figures that change their sign when that is done."""
    detail = local_contrast(cv2.resize(picture.astype(np.float32), (96, 96), interpolation=cv2.INTER_AREA))
    return bool(np.abs(detail).sum(axis=0) @ np.linspace(-1, 1, 96) < 0), bool((detail**3).sum() < 0)


def _search(
    picture: np.ndarray, network: MarkingNetwork, sides_px: Sequence[int], *, angle_deg: float, is_hurried: bool
) -> FoundSpine | None:
    hint = _first_look(picture, network, sides_px, angle_deg=angle_deg)
    if hint is None:
        return None
    if not is_hurried:
        hint = head_first(picture, network, hint, margin=0 if angle_deg else MIN_HEAD_DOWN_MARGIN)
    return look_closely(picture, network, hint, is_hurried=is_hurried)


def _first_look(
    picture: np.ndarray, network: MarkingNetwork, sides_px: Sequence[int], *, angle_deg: float
) -> Hint | None:
    size_px = np.array(picture.shape[::-1], float)
    pose = np.append((size_px - 1) / 2, angle_deg)
    best = None
    best_support = MIN_FIRST_SUPPORT
    largest_px = max(sides_px[0], MAX_ENLARGEMENT * np.sqrt(size_px.prod()))
    for side_px in (side for side in sides_px if side <= largest_px):
        window = Window(pose, size_px[::-1] if angle_deg else size_px, np.sqrt(size_px.prod()) / side_px)
        column = best_chain(Look(network, picture, [window]).sightings(), window.downwards)
        support = body_gains(column).sum()
        if len(column) >= 2 and support > best_support:
            best = column
            best_support = support
        if best_support > SURE_SUPPORT or (best and side_px >= FIRST_SIDES_PX[2]):
            break
    return hint_from(best, was_dark=False) if best else None


def _mirrored(spine: FoundSpine, width_px: int) -> FoundSpine:
    spine = spine.with_points(partial(mirrored_corners, width_px=width_px))
    return replace(spine, aspect=replace(spine.aspect, anterior=OTHER_SIDE[spine.aspect.anterior]))
