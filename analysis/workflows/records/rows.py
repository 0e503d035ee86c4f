"""The rows of results in the database."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from analysis.workflows import tables
from analysis.workflows.tables import ResultTable, Row, cell_type
from db.results import Cell, further_table, own_table
from db.tables import FurtherResult

# Any other table, such as a plug-in's, shares the table of further results, and so needs no migration.
SQL_NAMES: dict[ResultTable, str] = {
    tables.SEGMENTS: "segment_results",
    tables.MEASURES: "measure_results",
    tables.ERRORS: "error_results",
    tables.VERTEBRAE: "vertebra_results",
    tables.ANGLES: "angle_results",
    tables.PHASES: "phase_results",
    tables.SCORES: "score_results",
    tables.DETECTION: "detection_results",
    tables.WINDOWS: "window_results",
}


@cache
def sql_table(table: ResultTable) -> Any:
    """Give a table of results as SQL selects from it: `id`, `run_id`, and a column for each measure."""
    cells = {name: Cell(cell_type(measure), measure.optional) for name, measure in table.measures.items()}
    return own_table(SQL_NAMES[table], cells) if table in SQL_NAMES else further_table(table.name, cells)


def declare_result_tables() -> None:
    """Make the tables known to whatever copies, deletes or migrates all of a store's rows."""
    for table in SQL_NAMES:
        sql_table(table)


def columns_of(table: ResultTable) -> list[Any]:
    """Give the SQL columns of a table's measures."""
    return [sql_table(table).c[name] for name in table.measures]


def insert_rows(session: Session, table: ResultTable[Row], run_id: int, rows: Sequence[Row]) -> None:
    """Store a run's rows."""
    cells = [table.cells_of(row) for row in rows]
    if table not in SQL_NAMES:
        session.add_all(FurtherResult(run_id=run_id, name=table.name, cells=one) for one in cells)
    elif cells:
        session.execute(insert(sql_table(table)), [one | {"run_id": run_id} for one in cells])


def read_rows(session: Session, table: ResultTable[Row], run_id: int) -> list[Row]:
    """Give a run's rows, in the order in which they were stored."""
    if table not in SQL_NAMES:
        # Selecting each cell by itself would mean compiling a long query anew each time.
        whole = select(FurtherResult.cells).filter_by(run_id=run_id, name=table.name).order_by(FurtherResult.id)
        return [table.row_from(dict.fromkeys(table.measures) | cells) for cells in session.scalars(whole)]
    stored = sql_table(table).c
    query = select(*columns_of(table)).where(stored.run_id == run_id).order_by(stored.id)
    return [table.row_from(cells) for cells in session.execute(query).mappings()]
