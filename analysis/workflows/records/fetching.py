"""Fetching a cohort's many rows as tables, and keeping those that cannot have changed."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Select, String, cast, func, select

from analysis.workflows.keeping import Kept
from db.store import Store
from db.tables import Covariate, Event, Run

# With 10,000 studies, a table takes from one to seven megabytes.
_tables = Kept[pd.DataFrame](24)


def fetch(store: Store, query: Select) -> pd.DataFrame:
    """Fetch a query's rows as a table.

    They come straight from the driver, because making row objects would take longer than the query.
    """
    with store.reading() as session:
        result = session.connection().execute(query)
        names, rows = list(result.keys()), result.cursor.fetchall()  # type: ignore[union-attr]
    columns = zip(names, query.selected_columns, zip(*rows, strict=True) if rows else [()] * len(names), strict=True)
    return pd.DataFrame({name: _array(values, column.type.python_type) for name, column, values in columns})


def revision_of(store: Store) -> Hashable:
    """Give a value that changes whenever the store's studies, covariates or results do.

    A finished run's rows never change, and a new one adds to their count. Importing, correcting or deleting a study
    adds to the log. Covariates change without a trace, so they are read, as one text.
    """
    cell = cast(Covariate.study_id, String) + " " + Covariate.name + "=" + Covariate.value
    questions = (
        select(func.count()).where(Run.status == "done"),
        select(func.max(Event.id)),
        select(func.aggregate_strings(cell, "\n")),
    )
    with store.reading() as session:
        return store.engine, hash(tuple(map(str, map(session.scalar, questions))))


def fetch_once(store: Store, query: Select, revision: Hashable) -> pd.DataFrame:
    """Do as `fetch` does, but give the earlier answer while `revision` is the same."""
    compiled = query.compile(store.engine)
    key = revision, str(compiled), repr(compiled.params)
    return _tables.get(key, lambda: fetch(store, query)).copy(deep=False)


def _array(values: tuple, kind: type) -> Any:
    if kind is int and None in values:
        kind = float
    return pd.Series(
        np.array(values, kind if kind in (float, bool, int) else object), dtype=str if kind is str else None
    )
