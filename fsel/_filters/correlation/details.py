"""`CorrelationDetails`, and its tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.messages import counted
from fsel._base.types import Floats, Ints
from fsel._measures.methods import METHODS
from fsel._pairs.groups import Groups
from fsel._pairs.pairs import Pairs
from fsel._results.details import Details
from fsel._results.result import FsResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fsel._results.comparable import Findings


@dataclass(frozen=True, eq=False, repr=False)
class CorrelationDetails(Details):
    """What `fs_correlation` found.

    Attributes
    ----------
    corr_matrix
        Square and labelled; long under output_format="data.frame"; None under "none".
    pairs
        The flagged pairs, strongest first: `Var1`, `Var2`, `Correlation`.
    dropped, redundant
        The columns dropped, in drop order; the columns in any flagged pair, in column order.
    reasons
        A row per drop: `dropped`, `because_of`, `correlation`, `shared_rows`, `partner_kept`.
    groups
        A row per dropped column: `kept`, `dropped`, `correlation`.
    kinds
        How each column was read: "number", "ordered" or "nominal". None for a result from R.
    n_features, n_rows
        The columns examined; the rows used, or None if they are not known.
    columns
        All of the table's labels, the ignored ones included.
    threshold, pruned
        The arguments `threshold` (None if not known) and `prune`.
    departures
        Where `as_in_r=True` would differ: in some "values", the flagged "pairs", or "ties".
    """

    corr_matrix: pd.DataFrame | None
    threshold: float | None
    pruned: bool
    departures: tuple[str, ...]
    # Tables are made from these on first use, since making them would double a small call's time.
    _features: pd.Index
    _groups: Groups
    _kinds: list[str] | None

    filter_name: ClassVar[str] = "correlation"

    @cached_property
    def kinds(self) -> "pd.Series[str] | None":
        return None if self._kinds is None else pd.Series(self._kinds, self._features, name="kind")

    @cached_property
    def groups(self) -> pd.DataFrame:
        kept, dropped, correlations, _ = self._groups
        order = np.lexsort((dropped, -np.abs(correlations), kept, kept < 0))
        names = _names(self._features)
        partners = names.take(kept[order])
        if (kept < 0).any():
            partners = pd.Series(partners, dtype=object).where(kept[order] >= 0, None)
        columns = {"dropped": names.take(dropped[order]), "correlation": correlations[order]}
        return pd.DataFrame({"kept": partners, **columns})

    def square_matrix(self) -> Floats | None:
        """The correlations as an array, whichever format the result holds them in."""
        matrix, size = self.corr_matrix, self.n_features
        if matrix is None:
            return None
        values = matrix if matrix.shape == (size, size) else matrix["Correlation"]
        return np.asarray(values, np.float64).reshape(size, size)

    @property
    def selects_survivors(self) -> bool:
        return self.pruned

    def headline(self) -> list[str]:
        limit = "flagged" if self.threshold is None else f"above {self.threshold:g}"
        return [f"{counted(len(self.pairs), 'pair')} {limit}"]

    def remarks(self) -> list[str]:
        if not (count := self._groups.n_unmatched):
            return []
        subject = f"{counted(count, 'dropped column')} {'has' if count == 1 else 'have'}"
        return [f"{subject} no selected one above the threshold; see `groups`"]

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        from fsel._filters.correlation.plot import heat_map

        return heat_map(result, self._groups, ax)

    def comparable(self, result: FsResult) -> dict[str, Any]:
        if (values := self.square_matrix()) is None:
            return super().comparable(result)
        matrix = pd.DataFrame(values, self._features, self._features, copy=False)
        return {"matrix": matrix, **super().comparable(result)}

    def tolerance(self, result: FsResult) -> float:
        method = METHODS.get(result.method.removeprefix("correlation_"))
        return method.tolerance if method else super().tolerance(result)

    def likely_cause(self, ours: FsResult, theirs: FsResult, found: "Findings") -> str:
        from fsel._filters.correlation.causes import likely_cause

        return likely_cause(ours, theirs, found)

    def to_saved(self, features: pd.Index, matrix: bool) -> dict[str, Any]:
        from fsel._filters.correlation.saved_form import to_saved

        return to_saved(self, matrix)

    @classmethod
    def from_saved(
        cls, saved: dict[str, Any], features: pd.Index, **common: Any
    ) -> "CorrelationDetails":
        from fsel._filters.correlation.saved_form import from_saved

        return from_saved(saved, features, common)


def _names(labels: pd.Index) -> Any:
    return labels.to_flat_index().array


def pair_table(labels: pd.Index, pairs: Pairs) -> pd.DataFrame:
    names = _names(labels)
    columns = {"Var1": names.take(pairs.first), "Var2": names.take(pairs.second)}
    return pd.DataFrame({**columns, "Correlation": pairs.values}, copy=False)


def reason_table(
    labels: pd.Index, dropped: Ints, partners: Ints, values: Floats, shared_rows: Ints | Floats
) -> pd.DataFrame:
    kept = np.ones(len(labels), bool)
    kept[dropped] = False
    columns = {
        "dropped": _names(labels).take(dropped),
        "because_of": _names(labels).take(partners),
        "correlation": values,
        "shared_rows": shared_rows,
        "partner_kept": kept[partners],
    }
    return pd.DataFrame(columns, copy=False)


def matrix_table(labels: pd.Index, matrix: Floats, is_long: bool) -> pd.DataFrame:
    if not is_long:
        return pd.DataFrame(matrix, labels.copy(), labels.copy(), copy=False)
    columns = np.arange(len(labels))
    first, second = np.tile(columns, len(labels)), np.repeat(columns, len(labels))
    return pair_table(labels, Pairs(first, second, matrix.reshape(-1)))
