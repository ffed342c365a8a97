"""The order in which the rules "priority" and "target" visit the columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import is_name, is_number, positions, refusal
from fsel._base.ranking import highest_first
from fsel._base.types import Floats, Ints, Mask
from fsel._tables.columns import as_series, read_column


@dataclass(frozen=True)
class Preference:
    scores: Floats  # highest first, NaN last
    listed: Ints  # columns that the user put in order by name
    tie: float = 0.0  # scores this close go in column order

    @classmethod
    def none(cls, n_columns: int) -> "Preference":
        return cls(np.full(n_columns, np.nan), np.empty(0, np.intp))

    def order(self, nearly_empty: Mask | None = None) -> Ints:
        ranked = highest_first(self.scores, self.tie)
        if nearly_empty is None:
            return ranked
        # Such a column correlates with the target by chance, and has little to offer.
        last = nearly_empty.copy()
        last[self.listed] = False
        return np.concatenate([ranked[~last[ranked]], ranked[last[ranked]]])

    def as_argument(self, labels: pd.Index) -> list[Any] | dict[Any, float]:
        """A plain value of `priority` that says the same."""
        names = labels.tolist()
        if len(self.listed):
            return [names[column] for column in self.order()[: len(self.listed)]]
        return {names[at]: self.scores.item(at) for at in np.flatnonzero(~np.isnan(self.scores))}


def read_priority(priority: Any, labels: pd.Index, ignored: Ints) -> Preference:
    """`priority` as a score for each examined column. Ignored columns may be in it."""
    examined = np.delete(np.arange(len(labels)), ignored)
    if isinstance(priority, set | frozenset) or len(getattr(priority, "shape", ())) > 1:
        raise TypeError(refusal("priority", "names in order, or one score per column", priority))
    scores = np.full(len(labels), np.nan)
    if isinstance(priority, Mapping) or (
        isinstance(priority, pd.Series) and read_column(priority).type.is_numeric
    ):
        named = positions("priority", list(priority.keys()), labels)
        values = [score for _, score in priority.items()]
        if len(named) < len(values):
            raise ValueError(refusal("priority", "free of repeated labels", priority))
        scores[named] = _as_scores(values)
    elif _is_score_vector(priority, labels):
        values = list(as_series(priority))
        if len(values) not in (len(examined), len(labels)):
            raise ValueError(
                f"`priority` must have a score for each of the {len(examined):,} columns examined; "
                f"got {len(values):,}. To score only some, pass a dict of names and scores."
            )
        scores[examined if len(values) == len(examined) else slice(None)] = _as_scores(values)
    else:
        listed = positions("priority", priority, labels, "of `data`, or hold scores as floats")
        scores[listed] = -np.arange(len(listed))
        return Preference(scores[examined], np.flatnonzero(~np.isnan(scores[examined])))
    return Preference(scores[examined], np.empty(0, np.intp))


def _is_score_vector(priority: Any, labels: pd.Index) -> bool:
    """Floats are scores, unless they are a list of the table's own float labels."""
    if is_name(priority, labels) or iter(priority) is priority:
        return False
    if not any(isinstance(item, float | np.floating) for item in priority):
        return False
    names = labels.dtype.kind == "f" and all(item in labels for item in priority)
    return not names and all(is_number(item) or item is None for item in priority)


def _as_scores(values: Iterable[Any]) -> Floats:
    scores = [np.nan if value is None or value is pd.NA else value for value in values]
    for score in scores:
        if not (is_number(score) or isinstance(score, bool | np.bool_)):
            raise TypeError(refusal("priority", "a number for each column that it scores", score))
    return np.array(scores, np.float64)
