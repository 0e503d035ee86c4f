"""Analysing a study's files, with no store. The commands `track`, `ct` and `films` call these too.

Each calls `progress` with the share of its analysis that is done, from 0 to 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from analysis.imaging.isolation import Reader
from analysis.progress import Progress, unreported

if TYPE_CHECKING:
    from analysis.workflows.api.inputs import FilePath, Table
    from analysis.workflows.api.results import Results


def track(
    cine: FilePath,
    boxes: Table | None = None,
    *,
    trajectory: Table | None = None,
    truth: Table | None = None,
    tracker: str | None = None,
    pixel_mm: float | None = None,
    anterior: Literal["left", "right"] | None = None,
    view: Literal["lateral", "frontal"] | None = None,
    upside_down: bool = False,
    criteria: str | None = None,
    fused: str | Sequence[str] | None = None,
    series: int | None = None,
    device: str = "auto",
    progress: Progress = unreported,
) -> Results:
    """Track vertebrae through a fluoroscopy clip, and measure and judge each segment.

    `cine` is DICOM, a video, or a folder or zip of frames. Without `boxes`, which marks each vertebra on any frame,
    the vertebrae, the view and the facing are found. `trajectory` is another program's track to measure instead, and
    `truth` adds the table `errors`. Each table is a path or a DataFrame. `pixel_mm` is the size of a pixel at the
    spine, `anterior` the side of the picture that the patient faces, and `fused` a stretch such as "L4-S1". Input that
    cannot be used raises InputError.

    >>> motion = spinetrace.track("clip.dcm", boxes="boxes.csv", pixel_mm=0.45)
    >>> motion.segments
    """
    # The reader's process starts first, so that it decodes while this one loads its libraries.
    with Reader() as reader:
        from analysis.imaging.box_table import options_beside_boxes, parse_boxes
        from analysis.imaging.study import as_cine
        from analysis.workflows.api.inputs import bytes_of, given, marks_of, parsed
        from analysis.workflows.options import TrackOptions

        table, untracked = marks_of(boxes, trajectory)
        marks, of_the_table = parsed(table, options_beside_boxes)
        true_boxes = [] if truth is None else parse_boxes(bytes_of(truth, "truth"), name="truth")
        stated = given(tracker=tracker, pixel_mm=pixel_mm, anterior=anterior, view=view, criteria=criteria, fused=fused)
        stated |= given(upside_down=upside_down or None)
        options = TrackOptions(**of_the_table | stated | untracked, device=device)
        load = partial(_load_tracking, options.tracker)
        clip = as_cine(reader.read(cine, series=series, stills="frames", meanwhile=load))
    from analysis.workflows.api.results import Results
    from analysis.workflows.track.pipeline import analyse_cine
    from analysis.workflows.track.sections import findings_section

    result = analyse_cine(clip, marks, options, truth=true_boxes, progress=progress)
    return Results(result, findings_section(result), command="track")


def ct(
    study: FilePath,
    *,
    detector: str | None = None,
    outline: str | None = None,
    lowest: str | None = None,
    criteria: str | None = None,
    series: int | None = None,
    device: str = "auto",
    progress: Progress = unreported,
) -> Results:
    """Find and name the vertebral bodies in a CT scan, measure and judge its curves, and grade its fractures.

    `study` is a DICOM folder, zip or multi-frame file, or NIfTI, NRRD or MetaImage. `criteria` is "lying", the default,
    or "standing". `lowest` names the lowest whole vertebra above the sacrum, where the scan's landmarks do not.
    Input that cannot be used raises InputError.

    >>> spinetrace.ct("series/").angles
    """
    with Reader() as reader:
        from analysis.imaging.study import as_volume

        load = partial(import_module, "analysis.workflows.ct.pipeline")
        volume = as_volume(reader.read(study, series=series, meanwhile=load))
    from analysis.workflows.api.inputs import given
    from analysis.workflows.api.results import Results
    from analysis.workflows.ct.impression import impression_of
    from analysis.workflows.ct.pipeline import analyse_ct
    from analysis.workflows.ct.sections import angles_section
    from analysis.workflows.options import CtOptions

    options = CtOptions(**given(detector=detector, outline=outline, criteria=criteria, lowest=lowest), device=device)
    result = analyse_ct(volume, options, progress=progress)
    return Results(result, angles_section(result), command="ct", impression=impression_of(result))


def films(
    images: FilePath | Sequence[FilePath],
    boxes: Table | None = None,
    *,
    view: Literal["lateral", "frontal"] | None = None,
    posture: Literal["standing", "sitting", "lying"] | None = None,
    pixel_mm: float | None = None,
    anterior: Literal["left", "right"] | None = None,
    left: Literal["left", "right"] | None = None,
    criteria: str | None = None,
    fused: str | Sequence[str] | None = None,
    device: str = "auto",
    progress: Progress = unreported,
) -> Results:
    """Measure one visit's radiographs: curves, slips and balance on each, and the movement between those of one view.

    Each of the `images` is DICOM, JPEG, PNG or TIFF, or a folder or zip of them. On a film that has no `boxes`, the
    vertebrae, the view and the sides are found. `pixel_mm` is the first film's. `anterior` and the patient's `left`
    are sides of the picture, and `fused` is a stretch such as "L4-S1". Input that cannot be used raises InputError.

    >>> spinetrace.films(["flexion.dcm", "extension.dcm"]).segments
    """
    with Reader() as reader:
        from analysis.imaging.box_table import options_by_frame
        from analysis.imaging.study import as_films
        from analysis.workflows.api.inputs import given, marks_of, parsed
        from analysis.workflows.options import FilmOptions

        marks, each = parsed(marks_of(boxes)[0], options_by_frame)
        stated = given(view=view, posture=posture, pixel_mm=pixel_mm, anterior=anterior, left=left)
        options = FilmOptions(**stated, **given(criteria=criteria, fused=fused), device=device, each=each)
        load = partial(import_module, "analysis.workflows.films.pipeline")
        study = as_films(reader.read(images, stills="films", meanwhile=load))
    from analysis.workflows.api.results import Results
    from analysis.workflows.films.impression import impression_of
    from analysis.workflows.films.pipeline import analyse_films
    from analysis.workflows.films.sections import all_sections

    result = analyse_films(study, marks, options, progress=progress)
    return Results(result, all_sections(result)[0], command="films", impression=impression_of(result))


def _load_tracking(tracker: str) -> None:
    from analysis.tracking.interface import BUILT_IN

    import_module("analysis.workflows.track.pipeline")
    if tracker in BUILT_IN:
        import_module(BUILT_IN[tracker])
