"""A vertebra marked on one frame."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from analysis.geometry.poses import image_to_local, local_to_image

MIN_BOX_PX = 12
# Clockwise from the top left, as fractions of the width and the height.
BOX_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
# The femoral heads' centres are landmarks of S1 with these names.
HIPS = ("hip1", "hip2")
# In a mirror image, the corners come in this order.
MIRRORED_CORNERS = [1, 0, 3, 2]


@dataclass(frozen=True)
class Box:
    """A body's centre, size and angle in the picture's pixels, and what else is known of the mark.

    `frame` counts a clip's frames, or a study's films.
    """

    frame: int
    level: str
    x_px: float
    y_px: float
    width_px: float
    height_px: float
    angle_deg: float
    # The body's own corners, x1, y1 to x4, y4, clockwise from the top left.
    corners_px: tuple[float, ...] | None = None
    # Of a level's several boxes, this is the one that the reader drew last, so it gives the outline.
    is_outline: bool = False
    source: Literal["reader", "automatic"] = "reader"
    # From 0 to 1, for an automatic mark.
    confidence: float | None = None
    level_certain: bool = True
    # Further named points that go with this vertebra, each as its name, x and y.
    landmarks_px: tuple[tuple[str, float, float], ...] = ()

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any]) -> "Box":
        """Make a box from its fields as JSON holds them, where tuples have become lists."""
        corners_px = tuple(fields["corners_px"]) if fields.get("corners_px") else None
        landmarks_px = tuple(map(tuple, fields.get("landmarks_px") or ()))
        return cls(**{**fields, "corners_px": corners_px, "landmarks_px": landmarks_px})

    @property
    def pose(self) -> np.ndarray:
        """The centre's x and y in px, and the angle in degrees."""
        return np.array([self.x_px, self.y_px, self.angle_deg], dtype=float)

    @property
    def size_px(self) -> np.ndarray:
        """The width and the height."""
        return np.array([self.width_px, self.height_px], dtype=float)

    @property
    def outline_px(self) -> np.ndarray:
        """The four corners in the vertebra's own coordinates: the marked ones, or else the box's."""
        if self.corners_px is None:
            return BOX_CORNERS * self.size_px
        return image_to_local(self.pose, np.reshape(self.corners_px, (4, 2)))

    @property
    def is_upright(self) -> bool:
        """Whether it is a rectangle that was never turned, and so says nothing of how the body leans."""
        if self.corners_px is None:
            return self.angle_deg == 0
        return all(len(set(self.corners_px[axis::2])) == 2 for axis in (0, 1))

    def moved_to(self, frame: int, pose: np.ndarray) -> "Box":
        """Give the same outline at another pose."""
        x_px, y_px, angle_deg = pose.tolist()
        corners_px = self.corners_px and tuple(local_to_image(pose, self.outline_px).ravel().tolist())
        landmarks_px: Any = tuple(
            (name, *local_to_image(pose, image_to_local(self.pose, np.array(point))).tolist())
            for name, *point in self.landmarks_px
        )
        moved = replace(self, frame=frame, x_px=x_px, y_px=y_px, angle_deg=angle_deg)
        return replace(moved, corners_px=corners_px, landmarks_px=landmarks_px)

    @classmethod
    def around(cls, frame: int, level: str, corners_px: np.ndarray, *, on_bone: bool) -> "Box":
        """Make the box along the midplane of four corners. They are kept if they were put `on_bone`."""
        top, right, bottom, left = (corners_px + np.roll(corners_px, -1, axis=0)) / 2
        x, y = corners_px.mean(axis=0).tolist()
        across, down = right - left
        size = [float(np.linalg.norm(one)) for one in (right - left, bottom - top)]
        corners = tuple(corners_px.ravel().tolist()) if on_bone else None
        return cls(frame, level, x, y, size[0], size[1], float(np.degrees(np.arctan2(down, across))), corners)


def in_order(boxes: Iterable[Box]) -> list[Box]:
    """Sort boxes by frame and name, so that two lists of the same ones are equal."""
    return sorted(boxes, key=lambda box: (box.frame, box.level))
