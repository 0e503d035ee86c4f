"""Following a column on past its ends, where a sharp curve or smaller bodies hid it from a look at the whole."""

from dataclasses import replace

import numpy as np

from analysis.marking.chain import MIN_GAP, best_chain
from analysis.marking.looking import Look, Sightings, Window
from analysis.marking.naming import name_column
from analysis.marking.network import NAMES, MarkingNetwork

# In pitches: the size of each further look, and how far its middle lies past the column's end.
SIZE = np.array([7.0, 8.5])
AHEAD = 2.0
PITCH_PX = 28
MAX_LOOKS = 6
# A column that reaches these levels is whole. Past them lie the skull and the sacrum, which can pass for bodies.
WHOLE_FROM = NAMES.index("C7")
WHOLE_TO = NAMES.index("S1")


def grown(picture: np.ndarray, network: MarkingNetwork, column: Sightings) -> Sightings:
    """Add the bodies that show past each end of a column, through windows that are turned and scaled to that end."""
    for way in (-1, 1):
        for _ in range(MAX_LOOKS):
            levels = name_column(column, is_frontal=False).levels
            is_whole = NAMES.index(levels[0]) <= WHOLE_FROM if way < 0 else NAMES.index(levels[-1]) >= WHOLE_TO
            if is_whole or not len(more := _beyond(picture, network, column.only(slice(None, None, way)), way)):
                break
            column = column.joined(more) if way > 0 else more.joined(column)
    return column


def _beyond(picture: np.ndarray, network: MarkingNetwork, outwards: Sightings, way: int) -> Sightings:
    """The run of bodies, top first, that goes on from the last of `outwards`: up for the way −1, and down for 1."""
    end = outwards.only(slice(-1, None))
    step_px = np.diff(outwards.centres_px[-3:], axis=0).mean(axis=0)
    pitch_px = float(np.linalg.norm(step_px))
    if not ((end.centres_px + step_px > 0) & (end.centres_px + step_px < picture.shape[::-1])).all():
        return end.only(slice(0))
    down_x, down_y = way * step_px
    pose = np.append(end.centres_px[0] + AHEAD * step_px, np.degrees(np.arctan2(-down_x, down_y)))
    window = Window(pose, SIZE * pitch_px, pitch_px / PITCH_PX)
    seen = Look(network, picture, [window]).sightings()
    ahead = seen.only(np.flatnonzero((seen.centres_px - end.centres_px) @ step_px > MIN_GAP * pitch_px**2))
    # An end that is surer than all else together is bound to be in the chain.
    chain = best_chain(ahead.joined(replace(end, confidence=np.array([1e30]))), window.downwards)
    return chain.only(np.flatnonzero(chain.confidence <= 1))
