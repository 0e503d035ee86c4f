"""Measured films as a DICOM structured report."""

from dataclasses import replace

from pydicom import Dataset

from analysis.imaging.dicom.report import Group, structured_report
from analysis.imaging.film import film_name
from analysis.measures.findings import OF_CURVES
from analysis.workflows.ct.dicom import UNCERTAIN_NAMES, angle_group
from analysis.workflows.exchange.dicom_export import DicomContext, quantities_of, segment_group, verdict_of
from analysis.workflows.films.drawings import film_title
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, FILMS, HEIGHTS, SEGMENTS


def dicom_results(result: FilmsResult, context: DicomContext) -> dict[str, Dataset]:
    """Give the movement and each film's measures as one report, by its file name. Each group refers to its film."""
    facts = result.rows_of(FILMS)

    def of_film(frame: int, group: Group) -> Group:
        """An uncertain name is not coded, since a program would trust it."""
        is_certain = facts[frame].level_certain
        return replace(
            group,
            name=f"{film_name(frame)} {group.name}",
            levels=group.levels if is_certain else [],
            remark=" ".join(
                filter(None, (f"{film_title(facts[frame])}.", group.remark, "" if is_certain else UNCERTAIN_NAMES))
            ),
            source=frame,
        )

    groups = []
    for segment in result.rows_of(SEGMENTS):
        frame = min(frame for frame in result.alignments if facts[frame].view == segment.view)
        groups.append(
            replace(of_film(frame, segment_group(segment)), name=f"{segment.view} movement {segment.segment}")
        )
    groups += [
        of_film(angle.frame or 0, angle_group(angle, "", names_certain=True)) for angle in result.rows_of(ANGLES)
    ]
    for one in result.rows_of(BALANCE):
        verdict = verdict_of(OF_CURVES[one.finding]) if one.is_judged else None
        groups.append(of_film(one.frame, Group("balance", [], quantities_of(one), verdict, one.reason)))
    for disc in result.rows_of(DISCS):
        verdict = verdict_of(OF_CURVES[disc.finding])
        groups.append(
            of_film(disc.frame, Group(disc.segment, disc.segment.split("-"), quantities_of(disc), verdict, disc.reason))
        )
    groups += [
        of_film(body.frame, Group(body.level, [body.level], quantities_of(body), None, ""))
        for body in result.rows_of(HEIGHTS)
    ]
    return {"report.dcm": structured_report(context.sources(), groups, context.by)}
