"""What the rules compare: each column's sum of |r|, whether or not the matrix is stored."""

from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fsel._base.blocks import cached_runs, runs
from fsel._base.types import EPSILON, Floats, Ints
from fsel._base.workers import Workers
from fsel._measures.measure import Measure, Tile
from fsel._measures.tiles import cut_up, map_tiles
from fsel._pairs.exact_rows import as_strengths, undefined_as_zero
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations

Turn: TypeAlias = tuple[int, int, int, float, float]  # a pair's number, its members, their sums

_PAIRS_AT_ONCE = 1024


class StrengthSums:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    `sums` is within `tolerance` of the truth. Two that are so close are equal if the columns are
    twins or `close_is_tied`; otherwise ask for `exact_sum`.
    """

    def __init__(self, correlations: Correlations, workers: Workers) -> None:
        measure, self._correlations = correlations.measure, correlations
        self._source, self._workers = correlations.source, workers.local()
        self.originals, self.close_is_tied = correlations.originals, measure.tie > 0

        self.n_columns = self.n_retained = measure.n_columns
        self.retained = np.ones(self.n_columns, bool)
        self.sums = correlations.margins.sums.copy()
        self.total = float(self.sums.sum())  # over the retained columns
        drift = 4 * EPSILON * max(float(self.sums.max()), 1)
        self.tolerance = self.n_columns * (2 * (measure.error + drift) + measure.tie)

        self._exact_total: Fraction | None = None
        self._in_exact_total = self.retained.copy()

    def drop_at_once(self, columns: Ints) -> None:
        self.retained[columns] = False
        self.n_retained -= len(columns)
        self._subtract(columns, np.flatnonzero(self.retained))
        self.total = float(self.sums[self.retained].sum())

    def contested(self, pairs: Pairs, tolerance: float) -> Pairs:
        """The pairs whose members' sums are so close that only exact ones can tell."""
        leads = self.sums.take(pairs.first) - self.sums.take(pairs.second)
        close = pairs[np.abs(leads) <= tolerance]
        return close[:0] if self.close_is_tied else close[~self.are_tied(close.first, close.second)]

    def are_tied(self, first: Any, second: Any) -> Any:
        """For columns whose sums are close."""
        return self.close_is_tied or self.originals[first] == self.originals[second]

    def walk(self, pairs: Pairs) -> Iterator[Turn]:
        """Yield each pair whose members are retained at its turn. The caller must `drop` one."""
        if len(contested := self.contested(pairs, self.tolerance)):
            self.expect(_interleaved(contested))
        if (matrix := self._correlations.matrix) is None:
            return self._in_rounds(pairs)
        return self._along_rows(pairs, matrix)

    def _along_rows(self, pairs: Pairs, matrix: Floats) -> Iterator[Turn]:
        # A column with no defined cell, such as a constant, is in no pair. Its sum may be spoilt.
        n_undefined = self._correlations.margins.n_undefined
        has_undefined = n_undefined > np.count_nonzero(n_undefined == self.n_columns - 1)

        def strengths_of(column: int) -> Floats:
            strengths: Floats = np.abs(matrix[column])
            return undefined_as_zero(strengths) if has_undefined[column] else strengths

        names = list(range(self.n_columns))
        for window in runs(len(pairs), _PAIRS_AT_ONCE):
            waiting = window.start + pairs[window].places_within(self.retained)
            places = pairs.first[waiting], pairs.second[waiting]
            yield from self._turns(waiting, places, names, self.sums, strengths_of)

    def _in_rounds(self, pairs: Pairs) -> Iterator[Turn]:
        """Without a matrix, drops are applied at once only to the few columns of the current round.

        Between rounds they are applied to the others that still have a pair to come.
        """
        last_pair = np.full(self.n_columns, -1)
        for members in (pairs.first, pairs.second):
            np.maximum.at(last_pair, members, np.arange(len(pairs)))

        # Looking at a window of the pairs keeps a round's cost apart from their number.
        for window in runs(len(pairs), 8 * self.n_columns):
            waiting = window.start + pairs[window].places_within(self.retained)
            while len(waiting):
                columns = yield from self._round(pairs, waiting)
                waiting = waiting[pairs[waiting].places_within(self.retained)]
                needed = pairs[waiting].members(self.n_columns) | (last_pair >= window.stop)
                needed[columns] = False
                dropped = columns[~self.retained[columns]]
                self._subtract(dropped, np.flatnonzero(needed & self.retained))

    def _round(self, pairs: Pairs, waiting: Ints) -> Generator[Turn, None, Ints]:
        """Walk as many of the waiting pairs as involve few columns; return those columns."""
        width = int(np.clip(self._source.tile_width, 2, 1024))
        places, columns = pd.factorize(_interleaved(pairs[waiting[: 8 * width]]))
        n_pairs = np.searchsorted(np.maximum.accumulate(places), width) // 2
        places = places[: 2 * n_pairs]
        columns = columns[: places.max() + 1]
        strengths, sums = as_strengths(self._source.block(Tile.square(columns))), self.sums[columns]
        yield from self._turns(
            waiting[:n_pairs],
            (places[::2], places[1::2]),
            columns.tolist(),
            sums,
            strengths.__getitem__,
        )
        self.sums[columns] = sums
        return columns

    def _turns(
        self,
        pairs: Ints,
        places: tuple[Ints, Ints],
        names: list[int],
        sums: Floats,
        strengths_of: Callable[[int], Floats],
    ) -> Iterator[Turn]:
        """`places` has each pair's members, numbered as in `names`, `sums` and `strengths_of`."""
        gone = set()
        for pair, a, b in zip(pairs.tolist(), *(side.tolist() for side in places), strict=True):
            if a not in gone and b not in gone:
                yield pair, names[a], names[b], sums.item(a), sums.item(b)
                gone.add(loser := b if self.retained[names[a]] else a)
                self.total -= 2 * sums.item(loser)
                sums -= strengths_of(loser)

    def drop(self, column: int) -> None:
        """Drop a member of the pair that `walk` has just yielded."""
        self.retained[column] = False
        self.n_retained -= 1

    def _subtract(self, dropped: Ints, columns: Ints) -> None:
        pieces = cut_up(Tile(dropped, columns), self._source.tile_width)
        tiles = [Tile(dropped[rows], columns[strip]) for rows, strip in pieces]
        for tile, loss in map_tiles(_losses, self._source, tiles, self._workers) if tiles else ():
            self.sums[tile.right] -= loss

    def expect(self, columns: Ints) -> None:
        """Announce calls of `exact_sum`, so that their rows can be computed together."""
        self._correlations.exact_rows.expect(columns)

    def exact_sum(self, column: int) -> Fraction:
        return self._correlations.exact_rows.total(column, self.retained)

    def exact_total(self) -> Fraction:
        """`total`, with no rounding."""
        counted = self._in_exact_total
        if self._exact_total is None:
            self.expect(columns := np.flatnonzero(self.retained))
            self._exact_total = sum(map(self.exact_sum, columns.tolist()), Fraction())
            counted[:] = self.retained
        for column in np.flatnonzero(counted & ~self.retained).tolist():
            self._exact_total -= 2 * self._correlations.exact_rows.total(column, counted)
            counted[column] = False
        return self._exact_total


def _interleaved(pairs: Pairs) -> Ints:
    return np.column_stack([pairs.first, pairs.second]).reshape(-1)


def _losses(measure: Measure, tile: Tile) -> Floats:
    """What the right columns' sums lose when the left ones are dropped."""
    values, losses = measure.block(tile), np.zeros(len(tile.right))
    for strip in cached_runs(*tile.shape):
        losses += as_strengths(values[strip]).sum(axis=0)
    return losses
