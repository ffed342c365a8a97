"""What the rules compare: each column's sum of |r|, whether or not the matrix is stored."""

from collections.abc import Generator, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fsel._base.memory import cached_chunks, chunks
from fsel._base.numerics import EPSILON, Floats, Ints, Mask
from fsel._measures.measure import Measure
from fsel._measures.tiles import Tile
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations, as_abs_r, undefined_as_zero

# A pair's index, its first and second members, and their sums. One is made for every dropped
# column, and a plain tuple is faster to make than a named one.
PairWithSums: TypeAlias = tuple[int, int, int, float, float]


class _Round(NamedTuple):
    """The next few pairs, with the correlations among their members."""

    columns: Ints
    first: Ints  # each pair's members, as indices into `columns`
    second: Ints
    matrix: Floats  # [len(columns), len(columns)]


class AbsoluteSums:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    Two sums within `tolerance` of each other are a near-tie, which `rows_in_r` helps to settle.

    Attributes
    ----------
    retained
        A mask of the columns that have not been dropped.
    by_column
        The sums. During a `walk`, use the sums that it yields instead.
    total
        The sum of |r| over all off-diagonal cells among the retained columns.
    """

    def __init__(self, correlations: Correlations, ties: Ties, retained: Mask) -> None:
        self._source = correlations.source
        self._matrix = correlations.matrix
        self._ties = ties

        self.n_columns = len(retained)
        self.retained = retained.copy()
        self.n_retained = int(retained.sum())
        self.by_column = correlations.statistics.sums.copy()

        # A bound on the error in the difference of two sums, with two terms for each cell.
        # - The cell is off by up to half the measure's tolerance, in each of the two sums.
        # - Adding the cell and later subtracting it rounds twice, each time by up to ε / 2 of the
        #   sum S. That makes ε S here and at most as much in R, so 4 ε S for two columns.
        #   caret's second pass and its quotients round as often again, which makes 8 ε S.
        drift = 8 * EPSILON * max(float(self.by_column.max()), 1)
        self.tolerance = self.n_columns * (correlations.measure.tolerance + drift)

        self._subtract(np.flatnonzero(~retained), np.flatnonzero(retained))
        self.total = float(self.by_column[retained].sum())

    def walk(self, pairs: Pairs) -> Iterator[PairWithSums]:
        """Yield, in order, each pair whose members are both still retained, with their sums.

        The caller must `drop` one member before it asks for the next pair.

        The pairs are taken in rounds. A drop is subtracted at once only from the sums of the
        round's own columns, which are all columns if the matrix is stored. After the round, its
        drops are subtracted from the other columns that still have a pair to come.
        """
        last_pair = np.full(self.n_columns, -1)  # the index of each column's last pair
        if self._matrix is None:
            np.maximum.at(last_pair, pairs.first, np.arange(len(pairs)))
            np.maximum.at(last_pair, pairs.second, np.arange(len(pairs)))

        # A round looks only at a window of the pairs, so its cost does not grow with their number.
        window_length = 8 * self.n_columns if self._matrix is None else 1024
        for window in chunks(len(pairs), window_length):
            waiting = window.start + pairs[window].indices_within(self.retained)
            while len(waiting):
                current = self._next_round(pairs[waiting])
                dropped = yield from self._walk_round(current, waiting)
                waiting = waiting[pairs[waiting].indices_within(self.retained)]

                needs_update = pairs[waiting].members(self.n_columns) | (last_pair >= window.stop)
                needs_update[current.columns] = False
                self._subtract(dropped, np.flatnonzero(needs_update & self.retained))

    def drop(self, column: int) -> None:
        """Drop a member of the pair that `walk` has just yielded."""
        self.retained[column] = False
        self.n_retained -= 1

    def rows_in_r(self, columns: list[int], diagonal: float, n_passes: int) -> Floats | None:
        """Return R's |r| as [column, retained column], or None to treat a near-tie as a tie.

        A column's cell with itself is set to `diagonal`. The caller will make `n_passes` over
        the cells, which count towards the limit of the replay.
        """
        if self.n_retained == 2:
            return None  # both sums are one and the same cell, so they tie in R as well
        rows = self._ties.rows(columns, n_terms=n_passes * len(columns) * self.n_retained)
        if rows is None:
            return None
        rows[np.arange(len(columns)), columns] = diagonal
        return rows.compress(self.retained, axis=1)

    def _next_round(self, waiting: Pairs) -> _Round:
        """Return as many of the leading pairs as one tile covers, or all with a stored matrix."""
        if self._matrix is not None:
            return _Round(np.arange(self.n_columns), waiting.first, waiting.second, self._matrix)

        width = int(np.clip(self._source.schedule.tile_width, 2, 1024))
        leading = waiting[: 8 * width]
        # List the members pair by pair, and number the columns in order of appearance.
        members = np.column_stack([leading.first, leading.second]).reshape(-1)
        indices, columns = pd.factorize(members)

        # Stop before the first pair that would make the tile too wide.
        n_pairs = np.searchsorted(np.maximum.accumulate(indices), width) // 2
        indices = indices[: 2 * n_pairs]
        columns = columns[: indices.max() + 1]
        matrix = self._source.block(Tile.square(columns))
        return _Round(columns, indices[0::2], indices[1::2], matrix)

    def _walk_round(self, current: _Round, waiting: Ints) -> Generator[PairWithSums, None, Ints]:
        """Yield the pairs of one round as `walk` does, and return the columns that were dropped.

        `waiting` holds the indices of the round's pairs, and may go on beyond them.
        """
        columns = current.columns.tolist()
        sums = self.by_column[current.columns]
        dropped: set[int] = set()  # indices into `columns`, as are a and b

        round_pairs = zip(
            waiting.tolist(), current.first.tolist(), current.second.tolist(), strict=False
        )
        for pair, a, b in round_pairs:
            if a in dropped or b in dropped:
                continue
            yield pair, columns[a], columns[b], sums.item(a), sums.item(b)

            loser = b if self.retained[columns[a]] else a
            dropped.add(loser)
            self.total -= 2 * sums.item(loser)  # its row and its column of the matrix
            sums -= undefined_as_zero(np.abs(current.matrix[loser]))

        self.by_column[current.columns] = sums
        return current.columns[list(dropped)]

    def _subtract(self, dropped: Ints, columns: Ints) -> None:
        """Subtract from the sums of `columns` their |r| with the `dropped` columns."""
        width = self._source.schedule.tile_width
        right_strips = chunks(len(columns), width)
        tiles = [
            Tile(dropped[left], columns[right])
            for left in chunks(len(dropped), width)
            for right in right_strips
        ]
        for tile, sums in self._source.map_tiles(_sums_over_left, tiles):
            self.by_column[tile.right] -= sums


def _sums_over_left(measure: Measure, tile: Tile) -> Floats:
    """Return each right column's sum of |r| with the tile's left columns."""
    values = measure.block(tile)
    height, width = tile.shape
    sums = np.zeros(width)
    for strip in cached_chunks(height, width):
        sums += as_abs_r(values[strip]).sum(axis=0)
    return sums
