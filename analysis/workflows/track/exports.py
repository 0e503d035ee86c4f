"""What leaves the store of a tracked clip: the report's picture, the overlay video and the DICOM report."""

import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from analysis.measures.motion.kinematics import change_from_start
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.report.colours import LEVEL_COLOURS, LEVEL_DASHES
from analysis.workflows.report.pictures import grey_frames
from analysis.workflows.site.roles import log_access
from analysis.workflows.track.overlay import MAX_SIDE_PX, extent_px, overlaid, video_of
from analysis.workflows.track.result import MotionResult
from analysis.workflows.track.sections import curve_titles, time_axis
from analysis.workflows.track.stored import load_motion

if TYPE_CHECKING:
    from analysis.workflows.exchange.dicom_export import DicomContext

THUMBNAIL_HEIGHT_PX = 400


def overlay_video(stored: StoredRun) -> bytes:
    """Give the clip with its outlines as an MP4 file, at its own timing."""
    log_access(stored.store, f"Exported the video of run {stored.run.id}", stored.study.id)
    result = load_motion(stored)
    pictures = _overlaid_frames(stored, result, range(stored.study.image.pages))
    return video_of(pictures, result.playing_times_s, simulated=stored.study.simulated)


def report_picture(stored: StoredRun) -> bytes:
    """Draw the key frames above the segments' curves."""
    from matplotlib.figure import Figure

    result = load_motion(stored)
    figure = Figure(figsize=(9, 6.6), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[1.45, 1])  # type: ignore[misc]
    _draw_key_frames(above, stored, result)
    _draw_curves(below, result)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=170)
    return file.getvalue()


def thumbnail(stored: StoredRun) -> bytes:
    """Draw the outlines at the two ends of the movement, where a track that has slipped shows best."""
    result = load_motion(stored)
    image = stored.study.image
    trajectory = result.trajectory
    indices = list(result.key_frames().values()) or [0, image.pages - 1]
    low_px, high_px = extent_px(trajectory, (image.columns, image.rows), margin_bodies=0.6)
    left, top, right, bottom = np.rint([*low_px, *high_px]).astype(int)
    scale = THUMBNAIL_HEIGHT_PX / (bottom - top)
    greys = grey_frames(stored.store, image, indices, max_side_px=max(image.rows, image.columns))
    parts = (cv2.resize(grey[top:bottom, left:right], None, None, scale, scale, cv2.INTER_AREA) for grey in greys)
    panels = overlaid(parts, trajectory.corners_px()[indices] - [left, top], trajectory.levels, right - left)
    return cv2.imencode(".png", np.hstack(list(panels))[..., ::-1])[1].tobytes()


def dicom_results(stored: StoredRun, context: "DicomContext") -> dict[str, Any]:
    """Give the ranges and findings as a structured report."""
    from analysis.imaging.dicom.report import structured_report
    from analysis.workflows.exchange.dicom_export import segment_group

    groups = [segment_group(segment) for segment in load_motion(stored).segments]
    return {"report.dcm": structured_report(context.sources(), groups, context.by)}


def _overlaid_frames(stored: StoredRun, result: MotionResult, indices: Sequence[int]) -> Iterator[np.ndarray]:
    image = stored.study.image
    trajectory = result.trajectory
    greys = grey_frames(stored.store, image, indices, max_side_px=MAX_SIDE_PX)
    return overlaid(greys, trajectory.corners_px()[list(indices)], trajectory.levels, image.columns)


def _draw_key_frames(figure: Any, stored: StoredRun, result: MotionResult) -> None:
    image = stored.study.image
    frames = {"Start": 0} | result.key_frames()
    (left, top), (right, bottom) = extent_px(result.trajectory, (image.columns, image.rows), margin_bodies=1)
    pictures = _overlaid_frames(stored, result, list(frames.values()))
    panels = figure.subplots(1, len(frames), squeeze=False)[0]
    for axes, (name, index), picture in zip(panels, frames.items(), pictures, strict=True):
        axes.imshow(picture, extent=(-0.5, image.columns - 0.5, image.rows - 0.5, -0.5))
        axes.set(title=f"{name}: frame {index}", xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[])


def _draw_curves(figure: Any, result: MotionResult) -> None:
    titles = curve_titles(directed=result.directed, has_scale=bool(result.calibration))
    times, time_title = time_axis(result)
    for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for curves in result.curves:
            pen = {"color": LEVEL_COLOURS[curves.upper_level], "dashes": LEVEL_DASHES[curves.upper_level] or (1, 0)}
            axes.plot(times, change_from_start(getattr(curves, name)), label=curves.segment, **pen)
        axes.set(title=title, xlabel=time_title)
    if result.curves:
        axes.legend(fontsize=8, handlelength=3.5, loc="upper left", bbox_to_anchor=(1, 1))
