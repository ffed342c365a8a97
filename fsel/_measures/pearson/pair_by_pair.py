"""Sums of pairs that are each centred and scaled on their own shared rows.

The cost is that of the shared values, so it suits pairs that share few rows, and scattered ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import cached_runs
from fsel._base.types import Ints
from fsel._measures.cells import distinct_columns
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.pearson.sums import Deviations, Scale, Sums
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
    share: float = 1.0  # of the rows, that a pair has on average

    def __getitem__(self, chosen: Ints) -> "SeparatePairs":
        return SeparatePairs(self.first[chosen], self.second[chosen], self.share)

    def beat_a_tile(self, split: bool) -> bool:
        left, right = (len(distinct_columns(side)[0]) for side in (self.first, self.second))
        each = (self.share + 1 / _ROWS_SEARCHED) * _COST_OF_A_SHARED_ROW[split]
        return len(self.first) * each < left * right + _COST_OF_A_COLUMN * (left + right)

    def profile(self, table: Table) -> Profile:
        """On the shared rows: the first members', and then the second members'."""
        return Profile(*table.sum_batches(self._profile, self._width(), join_profiles))

    def sums(self, table: Table, x: Scale, y: Scale) -> Sums:
        """With a row for each pair, and one column."""
        return table.sum_batches(partial(self._sums, x, y), self._width(), Sums.joined)

    def _width(self) -> int:
        return len(distinct_columns(self.first, self.second)[0])

    def _shared(self, read: BatchReader) -> Iterator[tuple[slice, RaggedBatch, RaggedBatch]]:
        columns, places = distinct_columns(self.first, self.second)
        batch = read(columns)
        values, n_rows = batch.values.reshape(-1), batch.n_rows
        present = ~np.isnan(batch.values)
        for pairs in cached_runs(len(self.first), int(n_rows * (self.share + 1 / 16))):
            ones, others = places[self.first[pairs]], places[self.second[pairs]]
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
        facts = np.empty((5, 2, len(self.first)))
        for pairs, *sides in self._shared(read):
            for side, batch in enumerate(sides):
                values, counts = batch.values, batch.lengths
                facts[:, side, pairs] = *batch.extremes(values), batch.sums(values), counts, counts
        return list(facts.reshape(5, -1))

    @np.errstate(all="ignore")
    def _sums(self, x_scale: Scale, y_scale: Scale, read: BatchReader) -> Sums:
        parts = [
            _totals(ones, Deviations(ones, x_scale[pairs]), Deviations(others, y_scale[pairs]))
            for pairs, ones, others in self._shared(read)
        ]
        n_rows, *totals = map(_stacked, zip(*parts, strict=True))
        return Sums(n_rows, 0.0, False, *totals)


def _totals(batch: RaggedBatch, x: Deviations, y: Deviations) -> list[Any]:
    n_rows, add_up = batch.lengths.astype(np.float64), batch.sums
    weight = x.weight(lambda per_row: add_up(batch.by_row(per_row)), n_rows)
    xy = x.sum_of_products(add_up, x.terms, y.terms)
    return [n_rows, weight, xy, *x.own_moments(), *y.own_moments()]


def _stacked(pieces: Any) -> Any:
    join: Any = DoubleDouble.joined if isinstance(pieces[0], DoubleDouble) else np.concatenate
    return join(pieces)[:, None]
