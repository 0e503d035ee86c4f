"""Real lateral films: whether the greatest forward slip is at the level that the authors name."""

import pandas as pd

from analysis.marking.training.pictures import held_out_films
from analysis.measures.findings import Finding
from analysis.workflows.tables import DISCS
from benchmarks.films.measuring import measured
from benchmarks.marking.films import FILMS, read_film
from benchmarks.report import show


def main():
    films = pd.read_csv(FILMS / "index.csv", dtype=str, index_col="file").query("view == 'lateral'")
    rows = {}
    for file, theirs in films["slipped_level"].dropna().items():
        result = measured([read_film(file)], keep_as=f"lateral-{file[-6:-4]}")
        discs = [disc for disc in result.rows_of(DISCS) if disc.slip_pct is not None] if result else []
        row = {"held out": file in held_out_films(FILMS), "authors": theirs, "agrees": False, "flagged there": False}
        if ours := max(discs, key=lambda disc: disc.slip_pct, default=None):
            row |= {"ours": ours.segment, "slip %": ours.slip_pct, "agrees": ours.segment in theirs.split(";")}
            row["flagged there"] = any(disc.finding == Finding.FLAGGED and disc.segment in theirs for disc in discs)
        rows[file[-10:-4]] = row
    table = pd.DataFrame.from_dict(rows, orient="index")
    show("The greatest forward slip, on held-out films", table[table["held out"]].drop(columns="held out"), 0)
    show("All films", table.groupby("held out")[["agrees", "flagged there"]].agg(["sum", "count"]))
