"""The second seam: columns' mean correlations, whether or not the matrix is stored."""

from collections import deque
from collections.abc import Generator, Iterator
from fractions import Fraction

import numpy as np
import pandas as pd

from fsel._base.types import EPSILON, Floats, Ints, Mask
from fsel._base.workers import Workers
from fsel._measures.measure import Measure
from fsel._measures.stored import Stored
from fsel._pairs.contested import Pairs, exact_total
from fsel._pairs.scan import Correlations
from fsel._tables.table import runs

_EXACT_CELLS_HELD = 2**24


class Means:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    `sums` is within `tolerance` of the truth. Where that leaves a doubt, ask for `exact_sums`.
    """

    def __init__(self, correlations: Correlations, workers: Workers) -> None:
        measure, matrix = correlations.measure, correlations.matrix
        self._fast = measure if matrix is None else Stored(matrix)
        self._exact = measure if measure.error else self._fast
        self._round_width = 128 if matrix is not None else min(measure.tile_width, 1024)
        self._workers = workers.at_home()

        self.n_columns = self.n_retained = measure.n_columns
        self.retained = np.ones(self.n_columns, bool)
        self.sums = correlations.sums.copy()
        self.total = float(self.sums.sum())  # over the retained columns
        drift = 4 * EPSILON * max(float(self.sums.max()), 1)
        self.tolerance = 2 * self.n_columns * (measure.error + drift)

        self._exact_rows: dict[int, Floats] = {}
        self._expected: deque[int] = deque()
        self._exact_total: Fraction | None = None
        self._in_exact_total = self.retained.copy()

    def drop_at_once(self, columns: Ints) -> None:
        self.retained[columns] = False
        self.n_retained -= len(columns)
        self._subtract(columns, np.flatnonzero(self.retained))
        self.total = float(self.sums[self.retained].sum())

    def walk(self, pairs: Pairs) -> Iterator[tuple[int, int, int, float, float]]:
        """Yield each pair whose members are retained at its turn: its number, them, their sums.

        The caller drops one of the two by `drop`. Drops are applied at once to the few columns of
        the current round, and between rounds to the others that still have a pair to come.
        """
        twins = pairs[np.abs(self.sums[pairs.first] - self.sums[pairs.second]) <= self.tolerance]
        if len(twins):
            self.expect(pd.unique(_interleaved(twins)))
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
        strengths, sums = _strengths(self._fast.block(columns, columns)), self.sums[columns]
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
        width = self._fast.tile_width
        tasks = [
            (dropped[rows], columns[strip])
            for rows in runs(len(dropped), width)
            for strip in runs(len(columns), width)
        ]
        seconds = self._fast.seconds_per_cell * len(dropped) * len(columns)
        for strip, loss in self._workers.map(
            _losses, self._fast, tasks, seconds, self._fast.uses_blas
        ):
            self.sums[strip] -= loss

    def expect(self, columns: Ints) -> None:
        """Announce calls of `exact_sums`, so that their rows can be computed together."""
        self._expected = deque(columns.tolist())

    def exact_sums(self, *columns: int) -> list[Fraction]:
        if not all(column in self._exact_rows for column in columns):
            self._compute_exact_rows(columns)
        return [exact_total(self._exact_rows[column][self.retained]) for column in columns]

    def _compute_exact_rows(self, columns: tuple[int, ...]) -> None:
        room = _EXACT_CELLS_HELD // self.n_columns
        held = {c: row for c, row in self._exact_rows.items() if self.retained[c]}
        self._exact_rows = held if len(held) < room // 2 else {}
        wanted = {column for column in columns if column not in self._exact_rows}
        while self._expected and len(wanted) + len(self._exact_rows) < room:
            if self.retained[column := self._expected.popleft()] and column not in self._exact_rows:
                wanted.add(column)
        self._exact_rows.update(self._rows_of(np.array(sorted(wanted)), self.retained))

    def _rows_of(self, columns: Ints, among: Mask) -> Iterator[tuple[int, Floats]]:
        others = np.flatnonzero(among)
        exact = self._exact.exact_rows(columns, others)
        for column, values in zip(columns.tolist(), _strengths(exact), strict=True):
            row = np.zeros(self.n_columns)
            row[others] = values
            row[column] = 0
            yield column, row

    def exact_total(self) -> Fraction:
        """`total`, with no rounding."""
        counted = self._in_exact_total
        if self._exact_total is None:
            self.expect(columns := np.flatnonzero(self.retained))
            self._exact_total = sum((self.exact_sums(c)[0] for c in columns.tolist()), Fraction())
            counted[:] = self.retained
        for column in np.flatnonzero(counted & ~self.retained).tolist():
            row = self._exact_rows.get(column)
            if row is None:
                row = next(self._rows_of(np.array([column]), counted))[1]
            self._exact_total -= 2 * exact_total(row[counted])
            counted[column] = False
        return self._exact_total


def _interleaved(pairs: Pairs) -> Ints:
    return np.column_stack([pairs.first, pairs.second]).reshape(-1)


def _strengths(values: Floats) -> Floats:
    return np.fmax(np.abs(values, out=values), 0, out=values)


def _losses(measure: Measure, task: tuple[Ints, Ints]) -> tuple[Ints, Floats]:
    """What some columns' sums lose when others are dropped."""
    dropped, columns = task
    return columns, _strengths(measure.block(dropped, columns)).sum(axis=0)
