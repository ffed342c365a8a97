"""What the rules compare: each column's sum of |r|, whether or not the matrix is stored."""

from collections.abc import Callable, Generator, Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd

from fsel._base.memory import cached_runs, runs
from fsel._base.types import EPSILON, Floats, Ints
from fsel._base.workers import Workers
from fsel._measures.measure import Measure, Tile
from fsel._measures.tiles import cut_up, map_tiles
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, as_strengths, undefined_as_zero

Turn: TypeAlias = tuple[int, int, int, float, float]  # a pair's number, its members, their sums

_PAIRS_AT_ONCE = 1024


class StrengthSums:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    Two sums within `tolerance` of each other are a near-tie: ask for their `rows_in_r`.
    """

    def __init__(self, correlations: Correlations, ties: Ties, workers: Workers) -> None:
        measure, self._correlations, self._ties = correlations.measure, correlations, ties
        self._source, self._workers = correlations.source, workers.local()

        self.n_columns = self.n_retained = measure.n_columns
        self.retained = np.ones(self.n_columns, bool)
        self.sums = correlations.margins.sums.copy()
        self.total = float(self.sums.sum())  # over the retained columns
        drift = 4 * EPSILON * max(float(self.sums.max()), 1)
        self.tolerance = self.n_columns * (measure.tolerance + 2 * drift)

    def drop_at_once(self, columns: Ints) -> None:
        self.retained[columns] = False
        self.n_retained -= len(columns)
        self._subtract(columns, np.flatnonzero(self.retained))
        self.total = float(self.sums[self.retained].sum())

    def walk(self, pairs: Pairs) -> Iterator[Turn]:
        """Yield each pair whose members are retained at its turn. The caller must `drop` one."""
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

    def rows_in_r(self, columns: list[int], diagonal: float) -> Floats | None:
        """[column, retained column]: |r| as R has it. None if near-ties are ties.

        The last two columns have one and the same cell, so they tie in R as well.
        """
        if self.n_retained == 2 or (rows := self._ties.rows(columns)) is None:
            return None
        rows[np.arange(len(columns)), columns] = diagonal
        return rows.compress(self.retained, axis=1)


def _interleaved(pairs: Pairs) -> Ints:
    return np.column_stack([pairs.first, pairs.second]).reshape(-1)


def _losses(measure: Measure, tile: Tile) -> Floats:
    """What the right columns' sums lose when the left ones are dropped."""
    values, losses = measure.block(tile), np.zeros(len(tile.right))
    for strip in cached_runs(*tile.shape):
        losses += as_strengths(values[strip]).sum(axis=0)
    return losses
