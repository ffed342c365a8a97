"""The account of every column, in sentences that can go into a document."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.labels import label_key, label_positions
from fsel._base.messages import counted_or_no, listing, printable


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


def preference_in_words(options: dict[str, Any]) -> str | None:
    """Return which columns a result's options prefer, or None if they state no preference."""
    if options.get("target") is not None:
        return "the columns more strongly associated with the outcome"
    if options.get("priority") is None:
        return None
    return "columns in an order that we specified" if options["priority"] else "earlier columns"


def deletion_in_words(na_rm: str, n_incomplete: int) -> str:
    """Return a sentence on the rows that "complete" or "pairwise" leaves out."""
    if na_rm == "complete":
        return f"We left out {counted_or_no(n_incomplete, 'row')} with missing values."
    return "Each pair was measured on the rows in which both columns had a value."


def roles_in_words(columns: list[Any], options: dict[str, Any]) -> list[str]:
    """Return sentences on the target, the weights, and the columns in `ignore`."""

    def column_of(role: str) -> str | None:
        """Return the name of the column that holds this vector, if one does."""
        is_column = label_positions([options[role]], columns)[0] >= 0
        return printable(options[role]) if is_column else None

    sentences = []
    if options.get("target") is not None:
        name = column_of("target")
        sentences.append("The selection used the outcome" + ("." if name is None else f", {name}."))
    if options.get("weights") is not None:
        name = column_of("weights")
        sentences.append("The rows were weighted" + ("." if name is None else f" by {name}."))
    if options.get("ignore"):
        sentences.append(f"We did not examine {in_words(options['ignore'])}.")
    return sentences


def report_table(
    columns: list[Any],
    selections: dict[Hashable, str],
    drops: list[Verdict],
    facts: pd.DataFrame,
    options: dict[str, Any],
) -> pd.DataFrame:
    """Return the table of `FsResult.report`, with a row for each of `columns`.

    `columns` names all of the input's columns. `selections` has the reason for each selected one,
    by its `label_key`. `facts` has a row for each one that was examined, and is appended on the
    right. `options` tells which columns had a role.
    """
    rows = _ignored_rows(columns, options)
    for key, reason in selections.items():
        rows[key] = _Row.not_dropped("selected", reason)
    for label in options.get("keep", []):
        rows[label_key(label)] = _Row.not_dropped("selected", "It is in `keep`.")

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
