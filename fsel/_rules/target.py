"""How strongly each column is associated with the target, for rule="target"."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Floats, Ints
from fsel._measures import pairwise_measure
from fsel._measures.column_types import is_item
from fsel._measures.measure import Gaps
from fsel._rules.preference import Preference
from fsel._tables.columns import Kind, read_column
from fsel._tables.profile import profile, row_sums, safe_exponents, zero_gaps
from fsel._tables.table import Table, row_blocks, runs

_STRIP_VALUES = 2**20


@dataclass(frozen=True)
class Target:
    values: Floats
    method: str | None  # None stands for the correlation ratio

    @classmethod
    def read(cls, series: "pd.Series[Any]", method: str) -> "Target":
        raw, kind = read_column(series)
        values = raw.astype(np.float64)
        n_values = len(pd.unique(values[~np.isnan(values)]))
        if n_values < 2:
            raise ValueError(
                "`target` must have at least two different values; got "
                f"{'one class only' if n_values else 'none'}. Check that it is the right column."
            )
        if kind in (Kind.TIME, Kind.OTHER) and n_values > 2:
            raise TypeError(
                f"`target` must hold numbers or class labels; got {kind.value}. Convert it first."
            )
        by_ranks = method in ("spearman", "kendall", "polychoric")
        if not (n_values == 2 or kind is Kind.NUMBER or (kind is Kind.ORDERED and by_ranks)):
            return cls(values, None)
        if method == "polychoric" and not (n_values == 2 or is_item(values, kind)):
            return cls(values, "spearman")
        if not by_ranks and np.isinf(values).any():
            raise ValueError(
                "`target` has infinite values, with which no Pearson correlation is defined. "
                'Set them to NaN, or use method="spearman".'
            )
        return cls(values, method if by_ranks else "pearson")

    def preference(self, table: Table, columns: Ints, min_overlap: int) -> Preference:
        """The strengths of these columns; the others are in no flagged pair, and need none."""
        values = self.values if table.rows is None else self.values[table.rows]
        known = np.flatnonzero(~np.isnan(values))
        if len(known) < len(values):
            table, values = table.take_rows(known), values[known]
        strengths = np.full(table.n_columns, np.nan)
        for strip in runs(len(columns), _STRIP_VALUES // len(values)) if len(values) else ():
            chosen = columns[strip]
            if self.method is None:
                strengths[chosen] = _correlation_ratios(table, chosen, values, min_overlap)
            else:
                both = Table.of_numbers(np.vstack([table.read(chosen), values]))
                measure = pairwise_measure(self.method, both, Gaps(True, min_overlap))
                strengths[chosen] = np.abs(measure.block(both.columns[-1:], both.columns[:-1])[0])
        return Preference(strengths, np.empty(0, np.intp), SAME_SCORE)


@np.errstate(all="ignore")
def _correlation_ratios(table: Table, columns: Ints, classes: Floats, min_overlap: int) -> Floats:
    """η: the root of the share of a column's variance that lies between the classes."""
    facts = profile(table.read, columns, table.n_rows)
    exponents = safe_exponents(facts.low, facts.high)[:, None]
    codes, labels = pd.factorize(classes)
    sums, counts = np.zeros((2, len(columns), len(labels)))
    squares = np.zeros(len(columns))
    for rows in row_blocks(table.n_rows, len(columns)):
        values = table.read(columns, rows)
        deviations = zero_gaps(
            np.ldexp(values, exponents) - np.ldexp(facts.middle[:, None], exponents)
        )
        cells = (np.arange(len(columns))[:, None] * len(labels) + codes[rows]).reshape(-1)
        for total, terms in ((sums, deviations), (counts, values == values)):
            total += np.bincount(cells, terms.reshape(-1), total.size).reshape(total.shape)
        squares += row_sums(deviations, deviations)
    offset = sums.sum(axis=1) ** 2 / facts.count
    between = np.nansum(sums**2 / counts, axis=1) - offset
    defined = facts.varies & ~facts.infinite & (facts.count >= min_overlap)
    return np.where(defined, np.sqrt(np.clip(between / (squares - offset), 0, 1)), np.nan)
