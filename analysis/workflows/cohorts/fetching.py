"""Fetching a cohort's many rows as tables, and keeping those that cannot have changed."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Select, func, select

from analysis.workflows.keeping import Kept
from db.store import Store
from db.tables import Event, Run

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


def results_revision(store: Store) -> Hashable:
    """Give a value that changes whenever the store's results do.

    A finished run's rows never change. A new one adds to their count, and a deletion adds to the log.
    """
    finished = select(func.count()).where(Run.status == "done").scalar_subquery()
    with store.reading() as session:
        return tuple(session.execute(select(finished, func.max(Event.id))).one())


def fetch_once(store: Store, query: Select, revision: Hashable) -> pd.DataFrame:
    """Do as `fetch` does, but give the earlier answer while `revision` is the same."""
    compiled = query.compile(store.engine)
    key = store.engine, revision, str(compiled), repr(compiled.params)
    return _tables.get(key, lambda: fetch(store, query)).copy(deep=False)


def _array(values: tuple, kind: type) -> Any:
    if kind is int and None in values:
        kind = float
    return pd.Series(
        np.array(values, kind if kind in (float, bool, int) else object), dtype=str if kind is str else None
    )
