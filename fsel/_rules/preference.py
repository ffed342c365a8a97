"""The order of preference among the columns, from `priority` or by association with `target`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import is_name, is_number, positions, refusal
from fsel._base.memory import chunks
from fsel._base.messages import show
from fsel._base.numerics import Floats, Ints, Mask, highest_first
from fsel._measures.deviations import near_tie
from fsel._measures.measure import Settings
from fsel._measures.method import Method
from fsel._measures.tiles import Tile
from fsel._tables.columns import Kind, Storage, as_series, read_column
from fsel._tables.cures import Cures
from fsel._tables.misread import refuse_misread_text
from fsel._tables.statistics import (
    MEMORISED,
    count_values,
    is_id_like,
    profile,
)
from fsel._tables.table import Table

_STRIP_VALUES = 2**22  # 32 MB


@dataclass(frozen=True)
class Preference:
    """Which columns the user would rather keep."""

    scores: Floats  # highest first, NaN last
    listed: Ints  # columns that the user put in order by name
    tie: float = 0.0  # scores this close go in column order
    nearly_empty: Mask | bool = False  # such a column correlates with the target by chance

    @classmethod
    def none(cls, n_columns: int) -> "Preference":
        """Return the preference that leaves the columns in their own order."""
        return cls(np.full(n_columns, np.nan), np.empty(0, np.intp))

    def of(self, columns: Ints) -> "Preference":
        """Return the preference among these columns."""
        return Preference(self.scores[columns], np.flatnonzero(np.isin(columns, self.listed)))

    def outranks(self, these: Ints, those: Ints) -> Mask:
        """Return where one column is preferred to the other. Column order is no preference."""
        scores = np.where(np.isnan(self.scores), -np.inf, self.scores)
        return scores[these] > scores[those] + self.tie

    def order(self) -> Ints:
        """Return all columns, the most preferred first."""
        ranked = highest_first(self.scores, self.tie)
        last = np.full(len(self.scores), self.nearly_empty)
        last[self.listed] = False
        return np.concatenate([ranked[~last[ranked]], ranked[last[ranked]]])

    def as_argument(self, labels: pd.Index) -> list[Any] | dict[Any, float]:
        """Return a plain value of `priority` that says the same."""
        names = labels.tolist()
        if len(self.listed):
            return [names[column] for column in self.order()[: len(self.listed)]]
        return {names[at]: self.scores.item(at) for at in np.flatnonzero(~np.isnan(self.scores))}


def read_priority(priority: Any, labels: pd.Index, ignored: Ints) -> Preference:
    """Return `priority` as a score for each examined column. It may name ignored ones too."""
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
    """Return whether `priority` holds scores. Floats do, unless they are the table's labels."""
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


def check_target(target: Table, method: Method, cures: Cures) -> None:
    """Raise an error unless the method can rank columns by this one-column table."""
    refuse_misread_text("target", target.labels.tolist(), target.types, cures)
    _require_two_values(target)

    (type_,) = target.types
    if type_.storage is Storage.OTHER and count_values(target, target.columns).has_more[0]:
        raise TypeError(f"`target` must hold numbers or class labels; got {type_}.")
    if type_.kind is Kind.NOMINAL:
        (sizes,) = target.level_sizes(target.columns)
        if is_id_like(sizes):
            to_number = cures.to_number.format(name=show(target.labels[0]))
            raise ValueError(
                f"`target` has {np.count_nonzero(sizes):,} different levels, too many for classes: "
                f"{MEMORISED}. If they are numbers, convert them with `{to_number}`; otherwise "
                "merge the rare ones."
            )
    if not method.ranks_target and profile(target).infinite[0]:
        raise ValueError(
            "`target` has infinite values, with which no Pearson correlation is defined. "
            'Set them to NaN, or use method="spearman".'
        )


def _require_two_values(target: Table) -> None:
    """Raise a ValueError if the target is constant or empty."""
    known = target.statistics.profile
    if known is not None and known.varies[0]:  # counting the values might take a pass
        return
    (n_values,) = count_values(target, target.columns).n_values
    if n_values < 2:
        found = "one class only" if n_values else "none"
        raise ValueError(
            f"`target` must have at least two different values; got {found}. "
            "Check that it is the right column."
        )


def target_preference(table: Table, method: Method, settings: Settings) -> Preference | None:
    """Return each column's |r| with the target, if there is one, on their shared rows."""
    if table.target is None or method.measure_with_target is None:
        return None
    settings = replace(settings, pairwise=True, as_in_r=False)  # R has no such ranking
    columns = table.columns
    abs_r = np.empty(len(columns))
    tie = near_tie(table.n_rows)
    # A measure may copy the columns, where that is cheap.
    width = _STRIP_VALUES // table.n_rows if table.reads_columns_cheaply else len(columns)
    for strip in chunks(len(columns), width):
        both = table.take_columns(columns[strip]).beside_target()
        measure = method.measure_with_target(both, settings)
        abs_r[strip] = np.abs(measure.block(Tile(both.columns[-1:], both.columns[:-1])))
        tie = max(tie, measure.tolerance)
    return Preference(abs_r, np.empty(0, np.intp), tie)
