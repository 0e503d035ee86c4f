"""A figure as a file: white, of a fixed size, and with every point."""

import io
import textwrap
import threading

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from analysis.workflows.cohorts.paper.chart import SIMULATED, Axis, Boxes, Chart, Layer, Line, Pen, Points, Rule

DOTS_PER_INCH = 300
MARKERS = {"circle": "o", "square": "s", "x": "x"}
# More points than this in one layer are drawn small, and go into a vector file as a picture.
MANY_POINTS = 300
# More names than this along the bottom are slanted.
MAX_LEVEL_NAMES = 8
STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    # A dollar sign in a group's name must not start a formula.
    "text.parse_math": False,
    # Text stays text, so that it can be edited, and in the type of font that journals take.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
# Matplotlib's style is the whole process's, and each browser tab has a thread.
_one_at_a_time = threading.Lock()


def chart_file(chart: Chart, file_type: str, *, simulated: bool) -> bytes:
    """Draw a chart as "png", "svg" or "pdf". One of `simulated` studies says so itself."""
    file = io.BytesIO()
    with _one_at_a_time, matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=chart.size_in, layout="constrained")
        axes = figure.subplots()
        keys = [key for layer in chart.layers if (key := _draw(axes, layer))]
        _set_up(axes, chart)
        if chart.legend:
            _add_legend(figure, chart, keys)
        if simulated:
            axes.set_title(SIMULATED, loc="right", fontsize=8, color="#555555")
        figure.savefig(file, format=file_type, dpi=DOTS_PER_INCH, facecolor="white")
    return file.getvalue()


def _draw(axes: Axes, layer: Layer) -> Line2D | Patch | None:
    """Draw a layer, and give its key for the legend if it has one."""
    match layer:
        case Line():
            if layer.low is not None and layer.high is not None:
                axes.fill_between(layer.x, layer.low, layer.high, color=layer.pen.colour, alpha=0.15, linewidth=0)
            return axes.plot(layer.x, layer.y, label=layer.name, **_line_style(layer.pen))[0]
        case Boxes():
            return _draw_boxes(axes, layer)
        case Points():
            return _draw_points(axes, layer)
        case Rule():
            axes.axhspan(layer.low, layer.high, color=layer.pen.colour, alpha=0.12, linewidth=0)
            axes.axhline(layer.y, **_line_style(layer.pen))
            # Beside the plot, where it can hide no point.
            place = {"xycoords": axes.get_yaxis_transform(), "xytext": (4, 0), "textcoords": "offset points"}
            axes.annotate(layer.label, (1, layer.y), va="center", **place)  # type: ignore[arg-type]
            return None


def _draw_boxes(axes: Axes, boxes: Boxes) -> Patch:
    least, lower, median, upper, greatest = boxes.ends.T
    style: dict = {"facecolor": f"{boxes.colour}33", "edgecolor": boxes.colour, "linewidth": 0.8}
    axes.use_sticky_edges = False
    axes.bar(boxes.x, upper - lower, boxes.width, lower, zorder=3, **style)
    axes.vlines(np.tile(boxes.x, 2), [*least, *upper], [*lower, *greatest], boxes.colour, linewidth=0.8)
    axes.hlines(median, boxes.x - boxes.width / 2, boxes.x + boxes.width / 2, "black", linewidth=1.2, zorder=4)
    return Patch(label=boxes.name, **style)


def _draw_points(axes: Axes, points: Points) -> Line2D | None:
    rows = points.rows
    if "low" in rows:
        axes.hlines(rows["y"], rows["low"], rows["high"], points.colour)
    are_many = points.crowd and len(rows) > MANY_POINTS
    style: dict = {"markersize": 1.5, "alpha": 0.3} if are_many else {"markersize": 3.5 if points.crowd else 5.5}
    (drawn,) = axes.plot(
        rows["x"],
        rows["y"],
        MARKERS[points.symbol],
        color=points.colour,
        label=points.name,
        markeredgewidth=1 if points.symbol == "x" else 0,
        rasterized=are_many,
        **style,
    )
    return drawn if points.name else None


def _line_style(pen: Pen) -> dict:
    return {"color": pen.colour, "linewidth": 1.4, "dashes": [length / 1.4 for length in pen.dashes] or (None, None)}


def _set_up(axes: Axes, chart: Chart) -> None:
    if chart.x.is_logarithmic:
        axes.set_xscale("log")
        # Powers of ten would be written as formulas.
        axes.xaxis.set_major_formatter("{x:g}")
    _label(axes.xaxis, chart.x)
    _label(axes.yaxis, chart.y)
    axes.set_xlim(chart.x.limits or ((-0.6, len(chart.x.names) - 0.4) if chart.x.names else None))
    axes.set_ylim(chart.y.limits or ((len(chart.y.names) - 0.4, -0.6) if chart.y.names else None))
    if len(chart.x.names) > MAX_LEVEL_NAMES:
        axes.tick_params("x", labelrotation=60, labelrotation_mode="xtick", labelsize=7)
    elif chart.x.names:
        axes.set_xticklabels([textwrap.fill(name, 16) for name in chart.x.names])


def _label(drawn: DrawnAxis, axis: Axis) -> None:
    drawn.set_label_text(axis.title)
    if axis.names:
        drawn.set_ticks(range(len(axis.names)), axis.names)


def _add_legend(figure: Figure, chart: Chart, keys: list[Line2D | Patch]) -> None:
    """Put the legend under the plot, in as many columns as fit."""
    # The names are given apart, because Matplotlib would skip one that begins with an underscore.
    names = [str(key.get_label()) for key in keys]
    widest_in = 0.65 + 0.07 * max(map(len, names))
    columns = max(1, int(chart.size_in[0] / widest_in))
    figure.legend(
        keys, names, title=chart.legend, loc="outside lower center", ncols=columns, frameon=False, handlelength=2.6
    )
