"""The choices that a user can make for an analysis. A run records them as its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from analysis.errors import InputError
from analysis.geometry.levels import parse_level
from analysis.imaging.image import Calibration
from analysis.measures.curves.criteria import curve_criteria_of
from analysis.measures.motion.criteria import DEFAULT_CRITERIA, criteria_of, fused_segments
from analysis.tracking.interface import BUILT_IN, DEFAULT_TRACKER, available_trackers
from analysis.workflows.choices import CT_CRITERIA, DETECTORS, OUTLINES, POSTURES, SIDES, VIEWS

IMPORTED = "imported"
COMMON_TO_FILMS = ("view", "posture", "anterior", "left")
FOR_COMPARISON = set(BUILT_IN) - {DEFAULT_TRACKER}
COMPARISON_NOTE = "This tracker is for comparison. It may not notice a lost vertebra, so its findings may be wrong."


def tracker_names() -> list[str]:
    """List the trackers that can be chosen."""
    return list(available_trackers())


@dataclass(frozen=True)
class TrackOptions:
    """`pixel_mm` overrides the clip's own calibration. With the tracker IMPORTED, the boxes are the trajectory."""

    tracker: str = DEFAULT_TRACKER
    pixel_mm: float | None = None
    anterior: Literal["left", "right"] | None = None
    # A built-in key, or the fields of a site's own criteria, so that a run holds all that judged it.
    criteria: str | dict[str, Any] = DEFAULT_CRITERIA
    device: str = "auto"
    # "ruler" says that `pixel_mm` was measured on the picture. "none" sets the clip's own calibration aside.
    scale: Literal["auto", "ruler", "none"] = "auto"
    # Unless it is stated, the view is the header's, or else lateral.
    view: Literal["lateral", "frontal"] | None = None
    upside_down: bool = False
    # The segments that a surgeon has fused. They may be given as a user types them, such as "L4-S1".
    fused: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "fused", fused_segments(self.fused))

    def calibration(self, own: Calibration | None) -> Calibration | None:
        """Choose the scale: none, the user's, or the clip's `own`."""
        return _chosen_calibration(self.pixel_mm, self.scale, own)


@dataclass(frozen=True)
class Stated:
    """What a user says of one film. `anterior` and the patient's `left` are sides of the picture as it is shown."""

    view: Literal["lateral", "frontal"] | None = None
    posture: Literal["standing", "sitting", "lying"] | None = None
    anterior: Literal["left", "right"] | None = None
    left: Literal["left", "right"] | None = None
    pixel_mm: float | None = None
    scale: Literal["auto", "ruler", "none"] = "auto"
    upside_down: bool = False
    # Whether the patient was bending. Unless it is stated, the header and the other films tell.
    is_bent: bool | None = None

    def calibration(self, own: Calibration | None) -> Calibration | None:
        """Choose the scale: none, the user's, or the film's `own`."""
        return _chosen_calibration(self.pixel_mm, self.scale, own)

    def check(self) -> None:
        """Refuse a choice that does not exist."""
        self.calibration(None)
        for name, choices in (("view", VIEWS), ("posture", POSTURES), ("anterior", SIDES), ("left", SIDES)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"A film's {name} must be {' or '.join(choices)}.")


@dataclass(frozen=True)
class FilmOptions:
    """The first four hold for every film, and `pixel_mm` for the first. They come before what `each` says.

    `each` holds some fields of Stated for single films, under the film's frame as a text.
    """

    view: Literal["lateral", "frontal"] | None = None
    posture: Literal["standing", "sitting", "lying"] | None = None
    anterior: Literal["left", "right"] | None = None
    left: Literal["left", "right"] | None = None
    pixel_mm: float | None = None
    criteria: str | dict[str, Any] = DEFAULT_CRITERIA
    fused: tuple[str, ...] = ()
    device: str = "auto"
    each: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fused", fused_segments(self.fused))

    def stated_of(self, frame: int) -> Stated:
        """Give all that is said of one film."""
        common = {name: value for name in COMMON_TO_FILMS if (value := getattr(self, name))}
        if frame == 0 and self.pixel_mm is not None:
            common |= {"pixel_mm": self.pixel_mm, "scale": "auto"}
        return Stated(**self.each.get(str(frame), {}) | common)

    def restated(self, film_count: int, changes: Mapping[int, Mapping[str, Any]]) -> "FilmOptions":
        """Give the options with other things said of some films, and the rest as it was."""
        stated = [replace(self.stated_of(frame), **changes.get(frame, {})) for frame in range(film_count)]
        each = {
            str(frame): {name: value for name, value in vars(one).items() if value != getattr(Stated, name)}
            for frame, one in enumerate(stated)
        }
        return FilmOptions(criteria=self.criteria, fused=self.fused, device=self.device, each=each)

    def check(self, film_count: int) -> None:
        """Refuse a choice that does not exist."""
        criteria_of(self.criteria)
        for frame in range(film_count):
            self.stated_of(frame).check()


@dataclass(frozen=True)
class CtOptions:
    """What finds a scan's bodies, what outlines them, and what judges its curves.

    `lowest` is the user's name for the lowest whole body above the sacrum, as they type it.
    """

    detector: str = DETECTORS[0]
    outline: str = OUTLINES[0]
    device: str = "auto"
    criteria: str = CT_CRITERIA[0]
    lowest: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "lowest", parse_level(str(self.lowest)) if self.lowest else None)

    def check(self) -> None:
        """Refuse a choice that does not exist."""
        if self.detector not in DETECTORS or self.outline not in OUTLINES:
            raise InputError(
                f"The detector must be one of {', '.join(DETECTORS)}, and the outline {' or '.join(OUTLINES)}."
            )
        curve_criteria_of(self.criteria)
        if self.lowest in ("C1", "C2"):
            raise InputError(f"{self.lowest} cannot be the lowest body, because a scan must show two from C2 down.")


def _chosen_calibration(pixel_mm: float | None, scale: str, own: Calibration | None) -> Calibration | None:
    if scale == "none":
        return None
    if pixel_mm is None:
        return own
    return Calibration(pixel_mm, "measured with a ruler" if scale == "ruler" else "given by the user")
