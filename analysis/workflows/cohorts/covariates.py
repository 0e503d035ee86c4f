"""Covariates as people type them: numbers in any notation, words in any case, and the odd word among numbers."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.imaging.tables.reading import NUMBER

# A number with more values than this is a quantity, and is split at a cut and not by its values.
MAX_GROUPS = 8
NO_VALUE = {"unknown", "unk", "missing", "none", "null", "n.a.", "nd", "n.d.", "?", "-", "–", "—", ".", "unbekannt"}
SYNONYMS = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
MAX_NAMED_CELLS = 3
# Digits in threes, by the decimal mark that goes with them.
GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}([, '][0-9]{3})+(\.[0-9]+)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}([. '][0-9]{3})+(,[0-9]+)?"),
}


def readings(text: str) -> dict[str, str]:
    """Give the plain number that a cell is under each decimal mark, if it is one under that mark."""
    text = text.replace("−", "-")
    found = {}
    for mark, other in (".,", ",."):
        if GROUPED[mark].fullmatch(text) or (NUMBER.fullmatch(text) and other not in text):
            found[mark] = re.sub(f"[{other} ']", "", text).replace(",", ".")
    return found


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Give the decimal marks that some of the cells leave no doubt of."""
    return {mark for found in map(readings, set(cells)) if len(found) == 1 for mark in found}


def plain_number(text: str, marks: set[str]) -> str:
    """Write a number with a point and no grouping, and leave any other text alone. `marks` are those in use near it.

    Raises InputError for a number such as 12,500, where nothing else shows whether it has thousands or decimals.
    """
    found = readings(text)
    if len(set(found.values())) <= 1:
        return next(iter(found.values()), text)
    if len(marks) == 1:
        return found[min(marks)]
    if not marks and "." in text:
        return found["."]
    raise InputError(f"'{text}' could be {found['.']} or {found[',']}. Write it without a separator for thousands.")


def group_key(value: Any) -> Any:
    """Give what the spellings of one group share."""
    if not isinstance(value, str):
        return value
    folded = " ".join(value.split()).casefold()
    return SYNONYMS.get(folded, folded)


def typed(texts: pd.Series) -> tuple[pd.Series, str | None]:
    """Make a column numbers, or groups that each have one spelling. The note names any word among numbers.

    The index names each cell, as by its line or its patient.
    """
    # Each distinct text is looked at once.
    distinct = texts.dropna().unique()
    as_numbers = pd.Series(pd.to_numeric(distinct, errors="coerce"), distinct, float)
    numbers = texts.map(as_numbers.replace([np.inf, -np.inf], np.nan)).astype(float)
    words = texts[numbers.isna() & texts.notna()]
    if words.empty:
        return numbers, None
    keys = texts.map({text: group_key(text) for text in distinct})
    commonest = pd.DataFrame({"key": keys, "text": texts}).value_counts().reset_index().drop_duplicates("key")
    groups = keys.map(commonest.set_index("key")["text"])
    only_gaps = words.str.casefold().isin(NO_VALUE).all() and numbers.notna().any()
    if not only_gaps and len(words) > numbers.count():
        return groups, None
    named = ", ".join(f"'{text[:20]}' ({place})" for place, text in words.head(MAX_NAMED_CELLS).items())
    more = f" and {len(words) - MAX_NAMED_CELLS} more" if len(words) > MAX_NAMED_CELLS else ""
    fact = f"The column {texts.name} holds numbers, but also {named}{more}."
    if only_gaps or numbers.nunique() > MAX_GROUPS:
        return numbers, f"{fact} Those cells count as empty."
    return groups, f"{fact} So it is taken as groups, and not as a quantity."
