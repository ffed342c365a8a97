"""Whole numbers that name the rows, and so are no predictors."""

import re
from collections.abc import Hashable, Iterator

import numpy as np

from fsel._tables.columns import Storage
from fsel._tables.statistics import is_identifier, profile
from fsel._tables.table import Table

# The words of a name in any style: "id_patient", "PassengerId", "IDNumber".
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PANDAS_INDEX = "Unnamed: 0"
# At the end of a name, these mean an identifier only if all the values differ.
_SERIAL_WORDS = ("no", "nr", "number", "index", "key")
_NAMED_ID = "its name marks an ID"


def numeric_identifiers(table: Table) -> Iterator[tuple[int, int, str]]:
    """Yield each such column, with its number of distinct values and what gives it away."""
    n_rows = table.n_rows
    summary = profile(table)
    starts_a_count = (summary.low == 0) | (summary.low == 1)
    may_count_rows = starts_a_count & (summary.high == summary.low + n_rows - 1)

    signs = {}
    for column, (label, type_) in enumerate(zip(table.labels.tolist(), table.types, strict=True)):
        if type_.storage is not Storage.NUMBER:
            continue
        words = _words(label)
        if label == _PANDAS_INDEX or "id" in words[:1] + words[-1:]:
            signs[column] = _NAMED_ID
        elif may_count_rows[column] and not type_.origin:
            signs[column] = "it counts them"
        elif words and words[-1] in _SERIAL_WORDS:
            signs[column] = "its name marks a serial number"
    if not signs:
        return

    suspects = table.take_columns(np.array(list(signs))).gathered()
    for position, (column, sign) in enumerate(signs.items()):
        values = suspects.read_one(position)
        values = values[~np.isnan(values)]
        n_distinct = len(np.unique(values))
        if not np.array_equal(values, np.rint(values)):
            continue
        may_repeat = sign == _NAMED_ID
        if is_identifier(n_distinct, n_rows) and (may_repeat or n_distinct == len(values)):
            yield column, n_distinct, sign


def _words(label: Hashable) -> list[str]:
    """Return the words of a column's name, in lower case."""
    return [word.lower() for word in _WORD.findall(str(label))]
