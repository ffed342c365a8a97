"""What the rules compare: each column's sum of |r|, whether or not the matrix is stored."""

from collections.abc import Iterator
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd

from fsel._base.memory import cached_chunks, chunks
from fsel._base.numerics import EPSILON, Floats, Ints, Mask
from fsel._measures.measure import Measure
from fsel._measures.tiles import Tile
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, as_abs_r, undefined_as_zero

Turn: TypeAlias = tuple[int, int, int, float, float]  # a pair's number, its members, their sums


class AbsoluteSums:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    Two sums within `tolerance` of each other are a near-tie: ask for their `rows_in_r`.
    """

    def __init__(self, correlations: Correlations, ties: Ties, retained: Mask) -> None:
        self._source, self._matrix, self._ties = correlations.source, correlations.matrix, ties
        self.retained, self.n_retained = retained.copy(), int(retained.sum())
        self.n_columns, self.by_column = len(retained), correlations.statistics.sums.copy()
        # Each cell is off by up to half the measure's tolerance. Adding it and taking it away
        # rounds twice by ε / 2 of the sum; that is doubled for R's sums, and again for two columns.
        drift = 4 * EPSILON * max(float(self.by_column.max()), 1)
        self.tolerance = self.n_columns * (correlations.measure.tolerance + 2 * drift)
        self._subtract(np.flatnonzero(~retained), np.flatnonzero(retained))
        self.total = float(self.by_column[retained].sum())

    def walk(self, pairs: Pairs) -> Iterator[Turn]:
        """Yield each pair whose members are retained at its turn. The caller must `drop` one.

        Drops are applied at once only to the columns of the current round: all, if the matrix is
        stored. Between rounds they are applied to the others that still have a pair to come.
        """
        last_pair = np.full(self.n_columns, -1)
        for members in (pairs.first, pairs.second) if self._matrix is None else ():
            np.maximum.at(last_pair, members, np.arange(len(pairs)))

        # Looking at a window of the pairs keeps a round's cost apart from their number.
        for window in chunks(len(pairs), 8 * self.n_columns if self._matrix is None else 1024):
            waiting = window.start + pairs[window].places_within(self.retained)
            while len(waiting):
                columns, places, values = self._round(pairs[waiting])
                names, sums, gone = columns.tolist(), self.by_column[columns], set()
                for pair, a, b in zip(waiting.tolist(), *places.tolist(), strict=False):
                    if a not in gone and b not in gone:
                        yield pair, names[a], names[b], sums.item(a), sums.item(b)
                        gone.add(loser := b if self.retained[names[a]] else a)
                        self.total -= 2 * sums.item(loser)
                        sums -= undefined_as_zero(np.abs(values[loser]))
                self.by_column[columns] = sums
                waiting = waiting[pairs[waiting].places_within(self.retained)]
                needed = pairs[waiting].members(self.n_columns) | (last_pair >= window.stop)
                needed[columns] = False
                self._subtract(columns[list(gone)], np.flatnonzero(needed & self.retained))

    def _round(self, waiting: Pairs) -> tuple[Ints, Ints, Floats]:
        """Few columns that make up the first pairs; [2, pair], their places; and their matrix."""
        members = np.array([waiting.first, waiting.second])
        if self._matrix is not None:
            return np.arange(self.n_columns), members, self._matrix
        width = int(np.clip(self._source.schedule.tile_width, 2, 1024))
        places, columns = pd.factorize(members[:, : 8 * width].T.reshape(-1))
        places = places[: np.searchsorted(np.maximum.accumulate(places), width) // 2 * 2]
        columns = columns[: places.max() + 1]
        return columns, places.reshape(-1, 2).T, self._source.block(Tile.square(columns))

    def drop(self, column: int) -> None:
        """Drop a member of the pair that `walk` has just yielded."""
        self.retained[column] = False
        self.n_retained -= 1

    def _subtract(self, dropped: Ints, columns: Ints) -> None:
        pieces = (
            chunks(len(side), self._source.schedule.tile_width) for side in (dropped, columns)
        )
        tiles = [Tile(dropped[rows], columns[strip]) for rows, strip in product(*pieces)]
        for tile, loss in self._source.map_tiles(_losses, tiles):
            self.by_column[tile.right] -= loss

    def rows_in_r(self, columns: list[int], diagonal: float) -> Floats | None:
        """[column, retained column]: |r| as R has it. None if near-ties are ties.

        The last two columns have one and the same cell, so they tie in R as well.
        """
        if self.n_retained == 2 or (rows := self._ties.rows(columns)) is None:
            return None
        rows[np.arange(len(columns)), columns] = diagonal
        return rows.compress(self.retained, axis=1)


def _losses(measure: Measure, tile: Tile) -> Floats:
    """What the right columns' sums lose when the left ones are dropped."""
    values, losses = measure.block(tile), np.zeros(len(tile.right))
    for strip in cached_chunks(*tile.shape):
        losses += as_abs_r(values[strip]).sum(axis=0)
    return losses
