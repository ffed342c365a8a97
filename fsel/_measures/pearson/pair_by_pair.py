"""Sums of pairs that are each centred and scaled on their own shared rows.

The cost is that of the shared values, so it suits pairs that share few rows, and scattered ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fsel._base.blocks import cached_runs
from fsel._base.types import Ints
from fsel._measures.cells import distinct_columns
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.pearson.deviations import Deviations, Scale
from fsel._measures.pearson.sums import Sums
from fsel._tables.batch import BatchReader, RaggedBatch
from fsel._tables.profile import Profile, join_profiles
from fsel._tables.table import Table

# In units of what a tile of exact sums spends on one row of one cell.
_COST_OF_A_COLUMN = 64  # for each row, to split it
_COST_OF_A_SHARED_ROW = {False: 100, True: 280}  # by whether the sums are split
_ROWS_SEARCHED = 64  # in the time that one shared row takes


@dataclass(frozen=True)
class SeparatePairs:
    first: Ints
    second: Ints
    share: float  # of the rows, that a pair has on average

    @classmethod
    def of(cls, table: Table, first: Ints, second: Ints) -> "SeparatePairs":
        some = slice(None, None, 1 + len(first) // 64)
        gaps = np.isnan(table.glance(first[some])) | np.isnan(table.glance(second[some]))
        return cls(first, second, 1 - gaps.sum() / max(1, gaps.size))

    def __getitem__(self, chosen: Ints) -> "SeparatePairs":
        return SeparatePairs(self.first[chosen], self.second[chosen], self.share)

    def beat_a_tile(self, split: bool) -> bool:
        left, right = (len(distinct_columns(side)[0]) for side in (self.first, self.second))
        each = (self.share + 1 / _ROWS_SEARCHED) * _COST_OF_A_SHARED_ROW[split]
        return len(self.first) * each < left * right + _COST_OF_A_COLUMN * (left + right)

    def profile(self, table: Table) -> Profile:
        """On the shared rows: the first members', and then the second members'."""
        return Profile(*table.sum_batches(self._profile, len(self._members[0]), join_profiles))

    def sums(self, table: Table, x: Scale, y: Scale) -> Sums:
        """With a row for each pair, and one column."""
        return table.sum_batches(partial(self._sums, x, y), len(self._members[0]), Sums.joined)

    @cached_property
    def _members(self) -> tuple[Ints, Ints, Ints]:
        """The columns in any pair, and the places of the first and second members among them."""
        columns, places = distinct_columns(self.first, self.second)
        return columns, places[self.first], places[self.second]

    def _shared(self, read: BatchReader) -> Iterator[tuple[Ints, RaggedBatch, RaggedBatch]]:
        """Some pairs at a time, and their members' values. Some that share no row are left out."""
        columns, first, second = self._members
        batch = read(columns)
        values, n_rows = batch.values.reshape(-1), batch.n_rows
        present = ~np.isnan(batch.values)
        is_here: Any = present.any(axis=1)
        active = np.flatnonzero(is_here[first] & is_here[second])
        share = min(1, self.share * len(self.first) / max(1, len(active)))
        for run in cached_runs(len(active), int(n_rows * (share + 1 / 16))):
            pairs = active[run]
            ones, others = first[pairs], second[pairs]
            rows = np.flatnonzero(present[ones] & present[others])
            offsets = np.arange(len(ones) + 1) * n_rows
            starts = rows.searchsorted(offsets)
            lengths = np.diff(starts)
            rows -= offsets[:-1].repeat(lengths)
            x, y = (values.take(rows + (side * n_rows).repeat(lengths)) for side in (ones, others))
            ragged = partial(RaggedBatch, weights=batch.weights, starts=starts, rows=rows)
            yield pairs, ragged(x), ragged(y)

    @np.errstate(all="ignore")
    def _profile(self, read: BatchReader) -> list[Any]:
        facts = np.zeros((5, 2, len(self.first)))
        facts[:2] = np.nan
        for pairs, *sides in self._shared(read):
            for side, batch in enumerate(sides):
                values, counts = batch.values, batch.lengths
                facts[:, side, pairs] = *batch.extremes(values), batch.sums(values), counts, counts
        return list(facts.reshape(5, -1))

    @np.errstate(all="ignore")
    def _sums(self, x_scale: Scale, y_scale: Scale, read: BatchReader) -> Sums:
        highs, lows = np.zeros((2, 7, len(self.first), 1))
        for pairs, ones, others in self._shared(read):
            x, y = Deviations(ones, x_scale[pairs]), Deviations(others, y_scale[pairs])
            for high, low, total in zip(highs, lows, _totals(ones, x, y), strict=True):
                is_wide = isinstance(total, DoubleDouble)
                high[pairs, 0], low[pairs, 0] = (total.high, total.low) if is_wide else (total, 0)
        totals = map(DoubleDouble, highs[1:], lows[1:]) if x_scale.bits else highs[1:]
        return Sums(highs[0], 0.0, False, *totals)


def _totals(batch: RaggedBatch, x: Deviations, y: Deviations) -> list[Any]:
    n_rows, add_up = batch.lengths.astype(np.float64), batch.sums
    weight = x.weight(lambda per_row: add_up(batch.by_row(per_row)), n_rows)
    xy = x.sum_of_products(add_up, x.terms, y.terms)
    return [n_rows, weight, xy, *x.own_moments(), *y.own_moments()]
