"""The last look at a column, which places its corners: as a ribbon, at a finer scale, and as its mirror image too."""

import numpy as np

from analysis.imaging.shrinking import Shrunken
from analysis.marking.found import median_pitch_px
from analysis.marking.looking import Look, Window
from analysis.marking.network import MarkingNetwork
from analysis.marking.ribbon import Ribbon

# The ribbon is cut with its bodies this far apart. The network sees it at each of the others, plain or mirrored.
RIBBON_PITCH_PX = 48
LOOKS = ((40, False), (36, True), (44, True), (33, False))
# In pitches: how far the ribbon reaches to each side of the column, and past its ends.
MARGINS = np.array([1.75, 2.0])
# In pitches: a body that the ribbon puts further from its first outline than this is another, or none.
MAX_MOVE = 0.22


def outlined(picture: np.ndarray, network: MarkingNetwork, corners_px: np.ndarray) -> np.ndarray:
    """Place a column's corners (bodies, 4, 2) again, and more exactly. The picture must have bright bone."""
    centres_px = corners_px.mean(axis=1)
    ribbon = Ribbon(centres_px)
    size_px = np.rint((2 * MARGINS + [0, len(centres_px) - 1]) * RIBBON_PITCH_PX).astype(int)
    places = np.stack(np.meshgrid(*map(np.arange, size_px)), axis=-1) / RIBBON_PITCH_PX - MARGINS
    small = Shrunken.of(picture, median_pitch_px(centres_px) / RIBBON_PITCH_PX)
    pixels = small.sampled(ribbon.to_picture(places), outside=float(small.pixels.mean()))
    pose = np.append((size_px - 1) / 2, 0)
    windows = [Window(pose, size_px, RIBBON_PITCH_PX / pitch_px, is_mirrored) for pitch_px, is_mirrored in LOOKS]
    before = ribbon.straightened(corners_px).mean(axis=1)
    seen = Look(network, pixels, windows).at((before + MARGINS) * RIBBON_PITCH_PX)
    after = seen.corners_px / RIBBON_PITCH_PX - MARGINS
    is_same_body = np.linalg.norm(after.mean(axis=1) - before, axis=1) < MAX_MOVE
    return np.where(is_same_body[:, None, None], ribbon.to_picture(after), corners_px)
