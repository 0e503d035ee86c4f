"""The measures that cohorts are compared by, and their values for each study."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Select, select

from analysis.errors import InputError
from analysis.geometry.levels import LEVELS
from analysis.workflows.cohorts.sample import Sample, fetch
from db import queries
from db.tables import AngleResult, MeasureResult, PhaseResult, SegmentResult, VertebraResult

LARGEST_CURVE = "Largest coronal curve"
SAGITTAL_CURVES = {"cervical": "Cervical lordosis", "thoracic": "Thoracic kyphosis", "lumbar": "Lumbar lordosis"}


@dataclass(frozen=True)
class Measure:
    title: str
    kind: str
    # A length in a clip, which is only as good as its calibration.
    scaled: bool = False


MEASURES = {
    "rotation_range_deg": Measure("Rotation range (°)", "cine"),
    "translation_range_pct": Measure("Translation range (% of depth)", "cine"),
    "translation_range_mm": Measure("Translation range (mm)", "cine", scaled=True),
    "flexion_deg": Measure("Flexion (°)", "cine"),
    "extension_deg": Measure("Extension (°)", "cine"),
    "slip_pct": Measure("Greatest slip (%)", "cine"),
    "disc_height_pct": Measure("Disc height (% of depth)", "cine"),
    "disc_height_mm": Measure("Disc height (mm)", "cine", scaled=True),
    "translation_pct_per_deg": Measure("Translation per degree (%)", "cine"),
    "centre_forward_pct": Measure("Centre of rotation, forwards (%)", "cine"),
    "centre_up_pct": Measure("Centre of rotation, upwards (%)", "cine"),
    "laxity": Measure("Laxity", "cine"),
    "share_pct": Measure("Share of the motion (%)", "cine"),
    "cobb_deg": Measure("Cobb angle (°)", "ct"),
    "tangent_deg": Measure("Tangent angle (°)", "ct"),
    "trabecular_hu": Measure("Trabecular density (HU)", "ct"),
    "front_height_mm": Measure("Front height (mm)", "ct"),
    "middle_height_mm": Measure("Middle height (mm)", "ct"),
    "back_height_mm": Measure("Back height (mm)", "ct"),
}


def measured(sample: Sample, measure: str, *, runs: Select | None = None) -> pd.DataFrame:
    """`study, site, value, sound`. A site is a segment, a curve or a level, and is ordered from head to foot.

    A value is not sound where it is only a lower bound, or where its level's name is uncertain.
    """
    if measure not in measures_of(sample.kind):
        raise InputError(
            f"There is no such measure of these studies. Choose from {', '.join(measures_of(sample.kind))}."
        )
    if sample.kind == "cine":
        rows = _of_segments(sample, measure, runs)
    elif measure.endswith("_deg"):
        rows = curves(sample, measure.removesuffix("_deg"), runs)
    else:
        table = VertebraResult
        columns = table.level.label("site"), getattr(table, measure).label("value"), table.level_certain.label("sound")
        rows = sample.rows(table, *columns, where=getattr(table, measure).is_not(None), runs=runs)
    if MEASURES[measure].scaled:
        calibrated = sample.studies["calibration"] == (sample.calibration or next(iter(sample.calibrations), ""))
        rows = rows[rows["study"].isin(sample.studies.index[calibrated])]
    return rows.dropna(subset="value").assign(site=lambda rows: in_order(rows["site"]))[
        ["study", "site", "value", "sound"]
    ]


def values(sample: Sample, measure: str, *, runs: Select | None = None) -> pd.DataFrame:
    """The sound values, with a row for each study and a column for each site."""
    rows = measured(sample, measure, runs=runs)
    return rows[rows["sound"]].pivot(index="study", columns="site", values="value").sort_index(axis=1)


def sites_of(sample: Sample, measure: str) -> list[str]:
    if sample.kind == "cine":
        return distinct_sites(sample, SegmentResult)
    return list(measured(sample, measure)["site"].cat.categories)


def distinct_sites(sample: Sample, table: type[SegmentResult | PhaseResult]) -> list[str]:
    query = select(table.segment).where(table.run_id.in_(queries.current_run_ids(sample.in_cohorts))).distinct()
    return list(in_order(fetch(sample.store, query)["segment"]).categories)


def measures_of(kind: str) -> list[str]:
    return [name for name, measure in MEASURES.items() if measure.kind == kind]


def curves(sample: Sample, method: str, runs: Select | None = None) -> pd.DataFrame:
    """Each scan's largest coronal curve, and its sagittal regions."""
    rows = angles(sample, method, runs)
    coronal = rows["plane"] == "coronal"
    # With few bodies in view, a small angle says nothing of the spine beyond them.
    unseen = coronal & (rows["finding"] == "not_assessable") & (rows["value"] <= 10)
    rows = rows.assign(
        site=rows["region"].map(SAGITTAL_CURVES).mask(coronal, LARGEST_CURVE), sound=~rows["at_least"] & ~unseen
    )
    return rows.dropna(subset="site").sort_values("value").drop_duplicates(["study", "site"], keep="last")


def angles(sample: Sample, method: str, runs: Select | None = None) -> pd.DataFrame:
    table = AngleResult
    columns = table.plane, table.region, table.angle_deg.label("value"), table.at_least, table.finding
    return sample.rows(table, *columns, where=table.method == method, runs=runs)


def in_order(sites: pd.Series) -> pd.Categorical:
    named = [LARGEST_CURVE, *SAGITTAL_CURVES.values(), *LEVELS]
    order = sorted(sites.unique(), key=lambda site: [named.index(part) for part in site.split("-")])
    return pd.Categorical(sites, order, ordered=True)


def _of_segments(sample: Sample, measure: str, runs: Select | None) -> pd.DataFrame:
    site, sound = SegmentResult.segment.label("site"), SegmentResult.whole_movement.label("sound")
    if hasattr(SegmentResult, measure):
        return sample.rows(SegmentResult, site, getattr(SegmentResult, measure).label("value"), sound, runs=runs)
    columns = MeasureResult.segment.label("site"), getattr(MeasureResult, measure).label("value")
    rows = sample.rows(MeasureResult, *columns, runs=runs)
    # A disc's height is taken in one frame, and needs no movement.
    if measure.startswith("disc_"):
        return rows.assign(sound=True)
    return rows.assign(sound=~is_among(rows, partly_seen(sample, runs)))


def partly_seen(sample: Sample, runs: Select | None = None) -> pd.DataFrame:
    """The segments whose whole movement was not seen."""
    return sample.rows(
        SegmentResult, SegmentResult.segment.label("site"), where=~SegmentResult.whole_movement, runs=runs
    )


def is_among(rows: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    keys = ["study", "site"]
    return pd.Series(pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(others[keys])), rows.index)
