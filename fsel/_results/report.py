"""The account of every column, in sentences that can go into a document."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.labels import label_key, label_positions
from fsel._base.messages import listing, printable


class Verdict(NamedTuple):
    """One drop."""

    dropped: Any
    step: str
    because_of: list[Any]
    value: float
    reason: str


def in_words(items: Sequence[Any]) -> str:
    """As in "a, b and c"."""
    if len(items) > 5:
        return listing(items, printable)
    return " and ".join(filter(None, [listing(items[:-1], printable), *map(printable, items[-1:])]))


def report_table(
    columns: list[Any], drops: list[Verdict], facts: pd.DataFrame, options: dict[str, Any]
) -> pd.DataFrame:
    """`facts` has a row for each column that was examined."""
    roles = {
        label_key(options.get(role)): f"It holds the {role}." for role in ("target", "weights")
    }
    notes = {label: roles.get(label, "It was not examined.") for label in map(label_key, columns)}
    rows: dict[Any, Any] = {k: ("ignored", None, [], np.nan, note) for k, note in notes.items()}
    rows |= {label_key(x): ("selected", None, [], np.nan, "It was selected.") for x in facts.index}
    gone = {label_key(drop.dropped) for drop in drops}
    for label, step, because_of, value, reason in drops:
        if also := [partner for partner in because_of if label_key(partner) in gone]:
            reason += f" The selection also lacks {in_words(also)}."
        rows[label_key(label)] = ("dropped", step, because_of, value, reason)
    table = pd.DataFrame(rows.values(), columns=["status", *Verdict._fields[1:]])
    known = facts.reset_index(drop=True).reindex(label_positions(columns, facts.index))
    index = pd.Index(columns, tupleize_cols=facts.index.nlevels > 1)
    return pd.concat([table.set_axis(index), known.set_axis(index)], axis=1)
