"""A cohort's results in the order in which they are worth checking, and a small picture of each."""

from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from sqlalchemy import Integer, cast, func, select, true

from analysis.errors import InputError
from analysis.imaging.display import jpeg_url
from analysis.measures.catalogue import DEGREES
from analysis.measures.findings import Finding
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.keeping import Kept
from analysis.workflows.kinds import kind_named
from analysis.workflows.records.fetching import fetch
from analysis.workflows.records.rows import sql_table
from analysis.workflows.records.stored_run import StoredRun, stored_run
from analysis.workflows.track.remarks import FAINT_CONFIDENCE
from db.store import Store
from db.tables import Mark, Run, Signature

# Columns that any table of results may have, each with the doubt that a False in it raises.
DOUBT_IF_FALSE = {"level_certain": "Level names uncertain", "whole_movement": "Movement not all seen"}
FAINT = "A body only faintly seen"
THUMBNAIL_SIDE_PX = 800


@dataclass(frozen=True)
class Thumbnail:
    """A small picture as a data address, with its width over its height."""

    url: str
    aspect: float


_thumbnails = Kept[Thumbnail](200)


def least_certain_first(sample: Sample) -> pd.DataFrame:
    """List the analysed studies: `study, patient, run, finding, headline, signed, doubts, confidence, error_deg`.

    Those with the most `doubts` come first. Then it goes by the finder's lowest `confidence` in a body, and then by the
    largest standard error of a judged angle. What a reader has signed comes last.
    """
    studies = sample.studies[["patient", "run", "finding"]].join(sample.of_runs(Run.headline))
    marks = sample.of_runs(
        func.min(Mark.confidence).label("confidence"),
        func.min(cast(Mark.level_certain, Integer)).label("level_certain"),
        joined=Mark.__table__,
    )
    rows = pd.concat([marks, *_of_result_tables(sample)])
    doubted = pd.DataFrame(
        {
            "Not assessable": studies["finding"] == Finding.NOT_ASSESSABLE,
            "Partly assessed": studies["finding"] == Finding.PARTLY_ASSESSED,
            **{text: (rows[name] == 0).groupby("study").any() for name, text in DOUBT_IF_FALSE.items() if name in rows},
            FAINT: marks["confidence"] < FAINT_CONFIDENCE,
        }
    )
    table = studies.assign(
        signed=studies["run"].isin(fetch(sample.store, select(Signature.run_id))["run_id"]),
        doubts=(doubted @ (doubted.columns + ". ")).str.strip(),
        confidence=marks["confidence"],
        error_deg=rows.filter(like="error_").max(axis=1).groupby("study").max(),
        count=doubted.sum(axis=1),
    )
    order = {"signed": True, "count": False, "confidence": True, "error_deg": False, "study": True}
    table = table.dropna(subset="run").astype({"run": int}).reset_index()
    return table.sort_values(list(order), ascending=list(order.values()), ignore_index=True).drop(columns="count")


def _of_result_tables(sample: Sample) -> list[pd.DataFrame]:
    """Give, for each table that has any, each study's least of DOUBT_IF_FALSE and its largest errors of angles."""
    found = []
    for table in kind_named(sample.kind).tables:
        stored = sql_table(table)
        measures = table.measures
        columns = [func.min(cast(stored.c[name], Integer)).label(name) for name in DOUBT_IF_FALSE if name in measures]
        errors = {one.error for one in measures.values() if one.error and one.unit == DEGREES}
        is_judged = stored.c.criteria.is_not(None) if "criteria" in measures else true()
        columns += [func.max(stored.c[name]).filter(is_judged).label(f"error_{name}") for name in sorted(errors)]
        if columns:
            found.append(sample.of_runs(*columns, joined=stored))
    return found


def thumbnail_of(store: Store, run_id: int) -> Thumbnail:
    """Draw a run's marks on its key pictures."""
    stored = stored_run(store, run_id)
    # Blanking gives an image another blob, and its old picture must not be shown again.
    key = store.engine, run_id, *(image.blob for image in stored.study.images)
    return _thumbnails.get(key, lambda: _drawn(stored))


def _drawn(stored: StoredRun) -> Thumbnail:
    if (png := stored.kind.thumbnail(stored)) is None:
        raise InputError("This kind of study has no picture.")
    picture = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))
    rows, columns, _ = picture.shape
    scale = min(1, THUMBNAIL_SIDE_PX / max(rows, columns))
    small = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
    return Thumbnail(jpeg_url(small, quality=88), columns / rows)
