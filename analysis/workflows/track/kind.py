"""The kind of study that a fluoroscopy clip is."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from analysis.errors import InputError
from analysis.geometry.boxes import Box, in_order
from analysis.imaging.box_table import options_beside_boxes, parse_boxes
from analysis.imaging.cine import Cine
from analysis.imaging.tables.writing import boxes_table, csv_bytes
from analysis.measures.catalogue import DEGREES, PX, SECONDS, Measure, measures_of
from analysis.measures.motion.criteria import criteria_of
from analysis.measures.motion.rows import SegmentCurves
from analysis.workflows.kinds import Correction, Request, Section
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.tables import ERRORS, MEASURES, PHASES, SCORES, SEGMENTS
from analysis.workflows.track import cohort, exports, sections
from analysis.workflows.track.changes import describe_marks_change, describe_options_change
from analysis.workflows.track.checks import check_options, check_request
from analysis.workflows.track.correcting import measure_same_track
from analysis.workflows.track.impression import impression_of
from analysis.workflows.track.measuring import measure_clip
from analysis.workflows.track.pipeline import analyse_cine
from analysis.workflows.track.remarks import warnings_of
from analysis.workflows.track.result import MotionResult
from analysis.workflows.track.stored import for_the_store, load_motion
from analysis.workflows.x_rays import XRayKind

if TYPE_CHECKING:
    from analysis.progress import Progress
    from analysis.workflows.records.stored_run import StoredRun
    from analysis.workflows.results import Result
    from db.tables import Run, Study

FRAME = {"frame": Measure("Frame", "Counted from 0")}
TIME = {"time_s": Measure("Time", "From the first frame. Empty where the clip has no timing", SECONDS)}
POSE = {
    "level": Measure("Level", "The vertebra"),
    "x_px": Measure("x", "The box's centre to the right of the first pixel's. Empty where the vertebra is lost", PX),
    "y_px": Measure("y", "The box's centre below the first pixel's", PX),
    "width_px": Measure("Width", "The box's size along the endplates", PX),
    "height_px": Measure("Height", "The box's size across the endplates", PX),
    "angle_deg": Measure("Angle", "Of the width axis, clockwise on screen", DEGREES),
}
CONFIDENCE = {"confidence": Measure("Confidence", "From 0 to 1")}
NO_SEGMENT = "No two marked vertebrae are neighbours. Mark a neighbour to measure a segment."
JUDGING_OPTIONS = ("criteria", "fused", "pixel_mm", "scale", "anterior", "view")


class ClipKind(XRayKind):
    """Vertebrae are marked, tracked through the frames, and judged by how they move on each other."""

    name = "cine"
    title = "Fluoroscopy"
    study_type = image_type = Cine
    tables = (SEGMENTS, MEASURES, ERRORS, PHASES, SCORES)
    options_type = TrackOptions
    report_title = "Spinal motion from fluoroscopy"
    site_title = "Segment"
    counting_rule = "A segment counts where its whole movement was seen, and Any segment where that holds for them all."
    thresholded = ("translation_range_pct", "translation_range_mm", "rotation_range_deg")

    options_beside_boxes = staticmethod(options_beside_boxes)  # type: ignore[assignment]
    load = staticmethod(load_motion)
    result_at_once = staticmethod(measure_same_track)
    impression = staticmethod(impression_of)  # type: ignore[assignment]
    picture = staticmethod(exports.report_picture)
    thumbnail = staticmethod(exports.thumbnail)
    dicom_results = staticmethod(exports.dicom_results)
    measured = staticmethod(cohort.measured)
    findings = staticmethod(cohort.findings)

    def describe(self, study: Cine) -> dict[str, str]:
        """Give the size, the timing and the calibration."""
        rows, columns = study.frames.shape_yx
        timing = "none in the file"
        if study.times_s is not None and (duration_s := study.times_s[-1]) > 0:
            timing = f"{duration_s:.1f} s, {(len(study.times_s) - 1) / duration_s:.1f} frames a second"
        return {
            "Kind": self.title,
            "Size": f"{len(study.frames)} frames of {columns} × {rows} px",
            "Timing": timing,
            "Calibration": str(study.calibration or "none in the file"),
        }

    def parse_truth(self, table: bytes) -> list[Box]:
        """Read the true boxes."""
        return parse_boxes(table, name="truth")

    def truth_table(self, truth: Sequence[Box]) -> bytes:
        """Write the true boxes."""
        if isinstance(truth, Mapping):
            raise InputError("This is a clip, and its truth is a table of boxes.")
        return csv_bytes(boxes_table(in_order(truth)))

    def options_again(self, run: Run, changes: Mapping[str, Any]) -> TrackOptions:
        """Keep the scale and the facing. Another program's trajectory is never tracked."""
        kept = {"tracker": IMPORTED} if run.method == IMPORTED else {}
        return self.options_from({**run.parameters, **changes, **kept})

    def check_request(self, study: Study, request: Request) -> None:
        """Refuse options that make no sense, and marks that fit neither the clip nor a spine."""
        image = study.image
        check_request((image.pages, image.rows, image.columns), request.marks, request.options, request.truth)

    def method_of(self, options: TrackOptions) -> str:
        """Name the tracker."""
        return options.tracker

    def name_run(self, options: TrackOptions) -> str:
        """Name a run, after its tracker if that is not the usual one."""
        return "Measured" if options.tracker == TrackOptions().tracker else f"Tracked with {options.tracker}"

    def describe_change(self, before: Request, after: Request) -> str:
        """Say which boxes and options differ."""
        changes = (
            describe_marks_change(before.marks, after.marks),
            describe_options_change(before.options, after.options),
        )
        return "; ".join(filter(None, changes))

    def criteria_of(self, parameters: Mapping[str, Any]) -> str:
        """Spell out the limits of instability."""
        return str(criteria_of(parameters["criteria"]))

    def analyse(self, study: Cine, request: Request, progress: Progress) -> Result:
        """Track and measure a clip."""
        # The study's truth may be of other levels than this run marks.
        levels = {box.level for box in request.marks or request.truth}
        # A tracker gets no credit for the boxes that it was given.
        given = {(box.frame, box.level) for box in request.marks if request.is_comparison}
        truth = [box for box in request.truth if box.level in levels and (box.frame, box.level) not in given]
        options = request.options
        return for_the_store(
            analyse_cine(study, request.marks, options, truth=truth, with_overview=False, progress=progress)
        )

    def completed_request(self, request: Request, result: Result) -> Request:
        """Add the marks, view and facing that were found, so that a reader can start from them."""
        assert isinstance(result, MotionResult)
        return request if request.marks else replace(request, options=result.options, marks=result.tracked.marks)

    def correct(
        self, stored: StoredRun, correction: TrackOptions | Mapping[str, Any], seen: StoredRun
    ) -> Correction | None:
        """Judge the same track with other criteria, scale, facing or view. Nothing is tracked again."""
        before = stored.options
        if isinstance(correction, Mapping):
            if unknown := correction.keys() - set(JUDGING_OPTIONS):
                raise InputError(
                    f"A track is judged again with {', '.join(JUDGING_OPTIONS)}, and not with {min(unknown)}."
                )
            correction = replace(before, **self.stated_options(stored.store, correction))
        options = replace(correction, tracker=before.tracker, device=before.device, upside_down=before.upside_down)
        check_options(options)
        if options == before:
            return None
        earlier = load_motion(stored)
        result = measure_clip(earlier.tracked, options, truth=stored.truth, model_version=earlier.model_version)
        change = f"Changed the settings: {describe_options_change(before, options) or 'a slightly different scale'}"
        return Correction(for_the_store(result), asdict(options), change, by_hand=False)

    def sections(self, result: Result) -> list[Section]:
        """Give the findings and the further measures."""
        assert isinstance(result, MotionResult)
        return [sections.findings_section(result), sections.measures_section(result.measures)]

    def warnings(self, result: Result) -> list[str]:
        """List the doubts about the marks, the view and the tracker."""
        assert isinstance(result, MotionResult)
        return [*warnings_of(result.tracked, result.options), *([] if result.segments else [NO_SEGMENT])]

    def downloads(self) -> dict[str, tuple[str, Callable[[StoredRun], bytes]]]:
        """Offer the overlay as a video."""
        return {"overlay.mp4": ("Overlay video", exports.overlay_video)}

    def tables_by_frame(self) -> dict[str, tuple[str, Mapping[str, Measure]]]:
        """Export each frame's curves and poses."""
        return {
            "frames": ("motion.csv", FRAME | measures_of(SegmentCurves) | TIME),
            "poses": ("trajectory.csv", FRAME | POSE | TIME | CONFIDENCE),
        }


CLIPS = ClipKind()
