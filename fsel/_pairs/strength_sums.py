"""What the rules compare: each column's sum of |r|, whether or not the matrix is stored."""

from collections.abc import Generator, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.blocks import cached_runs
from fsel._base.types import EPSILON, Floats, Ints
from fsel._base.workers import Workers
from fsel._measures.measure import Measure, Tile
from fsel._measures.tiles import cut_up, map_tiles
from fsel._pairs.exact_rows import as_strengths
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations


class StrengthSums:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    `sums` is within `tolerance` of the truth. Two that are so close are equal if the columns are
    twins or `close_is_tied`; otherwise ask for `exact_sum`.
    """

    def __init__(self, correlations: Correlations, workers: Workers) -> None:
        measure, self._correlations = correlations.measure, correlations
        self._source, self._workers = correlations.source, workers.local()
        self._round_width = (
            128 if correlations.matrix is not None else min(measure.tile_width, 1024)
        )
        self.originals, self.close_is_tied = correlations.twins.originals, measure.tie > 0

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
        close = pairs[np.abs(self.sums[pairs.first] - self.sums[pairs.second]) <= tolerance]
        return close[:0] if self.close_is_tied else close[~self.are_tied(close.first, close.second)]

    def are_tied(self, first: Any, second: Any) -> Any:
        """For columns whose sums are close."""
        return self.close_is_tied or self.originals[first] == self.originals[second]

    def walk(self, pairs: Pairs) -> Iterator[tuple[int, int, int, float, float]]:
        """Yield each pair whose members are retained at its turn: its number, them, their sums.

        The caller drops one of the two by `drop`. Drops are applied at once to the few columns of
        the current round, and between rounds to the others that still have a pair to come.
        """
        if len(contested := self.contested(pairs, self.tolerance)):
            self.expect(_interleaved(contested))
        last_pair = np.full(self.n_columns, -1)
        for members in (pairs.first, pairs.second):
            np.maximum.at(last_pair, members, np.arange(len(pairs)))

        # Looking at a window of the pairs keeps a round's cost apart from their number.
        window = 8 * self.n_columns
        for start in range(0, len(pairs), window):
            waiting = self._live(pairs, np.arange(start, min(start + window, len(pairs))))
            while len(waiting):
                columns = yield from self._round(pairs, waiting)
                waiting = self._live(pairs, waiting)
                needed = pairs[waiting].members(self.n_columns) | (last_pair >= start + window)
                needed[columns] = False
                dropped = columns[~self.retained[columns]]
                self._subtract(dropped, np.flatnonzero(needed & self.retained))

    def _live(self, pairs: Pairs, chosen: Ints) -> Ints:
        return chosen[self.retained[pairs.first[chosen]] & self.retained[pairs.second[chosen]]]

    def _round(
        self, pairs: Pairs, waiting: Ints
    ) -> Generator[tuple[int, int, int, float, float], None, Ints]:
        """Walk as many of the waiting pairs as involve few columns; return those columns."""
        waiting = waiting[: 8 * self._round_width]
        places, columns = pd.factorize(_interleaved(pairs[waiting]))
        n_pairs = np.searchsorted(np.maximum.accumulate(places), max(self._round_width, 2)) // 2
        places = places[: 2 * n_pairs]
        columns = columns[: places.max() + 1]
        strengths, sums = as_strengths(self._source.block(Tile.square(columns))), self.sums[columns]
        names, gone = columns.tolist(), [False] * len(columns)
        for pair, (a, b) in zip(
            waiting[:n_pairs].tolist(), places.reshape(-1, 2).tolist(), strict=True
        ):
            if not (gone[a] or gone[b]):
                yield pair, names[a], names[b], sums.item(a), sums.item(b)
                loser = b if self.retained[names[a]] else a
                gone[loser] = True
                self.total -= 2 * sums.item(loser)
                sums -= strengths[loser]
        self.sums[columns] = sums
        return columns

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
