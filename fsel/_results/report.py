"""The account of every column, in sentences that can go into a document."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.labels import label_key, label_positions
from fsel._base.messages import listing, printable


class Verdict(NamedTuple):
    """Why one column was dropped."""

    dropped: Any  # the column's name
    step: str  # such as "correlation" or "vif"
    because_of: list[Any]  # the columns that made it redundant
    value: float  # the number that decided
    reason: str  # a sentence


class _Row(NamedTuple):
    """What the report says of one column, apart from the filter's further facts."""

    status: str
    step: str | None
    because_of: list[Any]
    value: float
    reason: str

    @classmethod
    def not_dropped(cls, status: str, reason: str) -> "_Row":
        """Return the row of a column that was selected or ignored."""
        return cls(status, None, [], np.nan, reason)


def in_words(items: Sequence[Any]) -> str:
    """Return the items in the form "a, b and c", or the first five and a count of the rest."""
    if not 2 <= len(items) <= 5:
        return listing(items, printable)
    parts = [listing(items[:-1], printable), printable(items[-1])]
    return " and ".join(part for part in parts if part)  # a column's name may be empty


def report_table(
    columns: list[Any], drops: list[Verdict], facts: pd.DataFrame, options: dict[str, Any]
) -> pd.DataFrame:
    """Return the table of `FsResult.report`, with a row for each of `columns`.

    `columns` names all of the input's columns. `facts` has a row for each one that was examined,
    and is appended on the right. `options` tells which columns held the target and the weights.
    """
    # Every column starts as ignored. The examined ones then become selected, unless dropped.
    rows = _ignored_rows(columns, options)
    for label in facts.index:
        rows[label_key(label)] = _Row.not_dropped("selected", "It was selected.")

    dropped_keys = {label_key(drop.dropped) for drop in drops}
    for label, step, because_of, value, reason in drops:
        also_dropped = [partner for partner in because_of if label_key(partner) in dropped_keys]
        if also_dropped:
            reason += f" The selection also lacks {in_words(also_dropped)}."
        rows[label_key(label)] = _Row("dropped", step, because_of, value, reason)

    table = pd.DataFrame(rows.values(), columns=list(_Row._fields))
    # A column that was not examined has the position −1, which `reindex` fills with NaN.
    aligned_facts = facts.reset_index(drop=True).reindex(label_positions(columns, facts.index))
    index = pd.Index(columns, tupleize_cols=facts.index.nlevels > 1)
    return pd.concat([table.set_axis(index), aligned_facts.set_axis(index)], axis=1)


def _ignored_rows(columns: list[Any], options: dict[str, Any]) -> dict[Hashable, _Row]:
    """Return the row that each column has if it was not examined, by its `label_key`."""
    roles = {label_key(options.get(role)): role for role in ("target", "weights")}
    rows = {}
    for label in columns:
        key = label_key(label)
        reason = f"It holds the {roles[key]}." if key in roles else "It was not examined."
        rows[key] = _Row.not_dropped("ignored", reason)
    return rows
