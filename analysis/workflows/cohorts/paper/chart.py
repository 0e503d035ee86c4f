"""What a figure shows, apart from what draws it. A page draws it with Plotly, and a file with Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

SIMULATED = "Simulated data"
# Widths and heights in inches. A journal's page is about seven wide.
WIDE = (7.0, 3.8)
SQUARE = (4.8, 4.6)


@dataclass(frozen=True)
class Pen:
    """A colour, and the lengths of a line's dashes and gaps, so that no line is told by its colour alone."""

    colour: str
    dashes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Axis:
    """An axis of numbers, or of the `names` that stand at 0, 1, 2 and so on. Names on the y axis run downwards."""

    title: str = ""
    names: Sequence[str] = ()
    limits: tuple[float, float] | None = None
    is_logarithmic: bool = False


@dataclass(frozen=True)
class Line:
    """A curve, perhaps in a band from `low` to `high`. `remarks` say something of each point under the pointer."""

    name: str
    pen: Pen
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Points:
    """`rows` has `x` and `y`, and may have each point's `patient` and `study`, or an interval from `low` to `high`.

    Points with a name are in the legend. A page may show only an even sample of those that are a `crowd`.
    """

    colour: str
    rows: pd.DataFrame
    name: str = ""
    symbol: Literal["circle", "square", "x"] = "circle"
    crowd: bool = False


@dataclass(frozen=True)
class Boxes:
    """A box plot at each `x`. `ends` is (boxes, 5): the least value, the three quartiles and the greatest."""

    name: str
    colour: str
    x: np.ndarray
    ends: np.ndarray
    width: float


@dataclass(frozen=True)
class Rule:
    """A level line across the figure, with its label printed on it and its interval shaded."""

    label: str
    pen: Pen
    y: float
    low: float
    high: float


Layer = Line | Points | Boxes | Rule


@dataclass(frozen=True)
class Chart:
    """One figure. `name` is that of its file, and `legend` is the legend's title. With none, there is no legend."""

    name: str
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    legend: str = ""
    size_in: tuple[float, float] = WIDE

    @property
    def has_studies(self) -> bool:
        """Whether its points stand for stored studies."""
        return any(isinstance(layer, Points) and "study" in layer.rows for layer in self.layers)
