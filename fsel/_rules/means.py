"""The second seam: columns' mean correlations, whether or not the matrix is stored."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import pandas as pd

from fsel._contested import Pairs, exact_total
from fsel._measures.measure import Measure, in_tiles
from fsel._measures.stored import Stored
from fsel._messages import progress
from fsel._scan import Correlations
from fsel._table import runs
from fsel._types import EPSILON, Floats, Ints
from fsel._workers import Workers

_EXACT_CELLS_HELD = 2**24


class Means:
    """Each column's sum of |r| with the other retained columns, undefined cells counting as 0.

    `sums` is within `tolerance` of the truth. Where that leaves a doubt, ask for `exact_sums`.
    """

    def __init__(self, correlations: Correlations, workers: Workers) -> None:
        measure, matrix = correlations.measure, correlations.matrix
        self._fast = measure if matrix is None else Stored(matrix)
        self._exact = measure if measure.error else self._fast
        self._round_width = 192 if matrix is not None else min(measure.tile_width, 1024)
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

    def walk(self, pairs: Pairs) -> Iterator[tuple[int, int, int]]:
        """Yield (pair, first, second) for each pair whose members are retained at its turn.

        The caller drops one of the two by `drop`, and may read their `sums`. Other columns' sums
        lag behind: drops are applied to a few columns at once, and to the rest between rounds.
        """
        twins = pairs[np.abs(self.sums[pairs.first] - self.sums[pairs.second]) <= self.tolerance]
        self.expect(pd.unique(np.column_stack([twins.first, twins.second]).reshape(-1)))
        last_pair = np.full(self.n_columns, -1)
        for members in (pairs.first, pairs.second):
            np.maximum.at(last_pair, members, np.arange(len(pairs)))

        # Looking at a window of the pairs keeps a round's cost apart from their number.
        window = 8 * self.n_columns
        for start in progress(range(0, len(pairs), window), "Pruning"):
            waiting = np.arange(start, min(start + window, len(pairs)))
            dropped: list[int] = []
            while True:
                first, second = pairs.first[waiting], pairs.second[waiting]
                live = self.retained[first] & self.retained[second]
                waiting, first, second = waiting[live], first[live], second[live]
                needed = self.retained & (last_pair >= start + window)
                needed[first] = needed[second] = True
                if dropped:
                    needed[self._round] = False
                    self._subtract(np.array(dropped), np.flatnonzero(needed))
                if not len(waiting):
                    break
                n_pairs = self._start_round(first, second)
                dropped = self._dropped_in_round
                retained = self.retained
                turn = (part[:n_pairs].tolist() for part in (waiting, first, second))
                for pair, a, b in zip(*turn, strict=True):
                    if retained[a] and retained[b]:
                        yield pair, a, b

    def _start_round(self, first: Ints, second: Ints) -> int:
        """Take as many of the pairs as involve few columns; return their number."""
        places, columns = pd.factorize(np.column_stack([first, second]).reshape(-1))
        n_pairs = (
            int(np.searchsorted(np.maximum.accumulate(places), max(self._round_width, 2))) // 2
        )
        self._round = np.sort(columns[: places[: 2 * n_pairs].max() + 1])
        self._round_rows = dict(
            zip(
                self._round.tolist(),
                _strengths(self._fast.block(self._round, self._round)),
                strict=True,
            )
        )
        self._dropped_in_round: list[int] = []
        return n_pairs

    def drop(self, column: int) -> None:
        """Drop a member of the pair that `walk` has just yielded."""
        self.retained[column] = False
        self.n_retained -= 1
        self.total -= 2 * self.sums[column]
        self.sums[self._round] -= self._round_rows[column]
        self._dropped_in_round.append(column)

    def _subtract(self, dropped: Ints, columns: Ints) -> None:
        width = self._fast.tile_width
        tasks = [
            (dropped[rows], columns[strip])
            for rows in runs(len(dropped), width)
            for strip in runs(len(columns), width)
        ]
        seconds = self._fast.seconds_per_cell * len(dropped) * len(columns)
        losses = self._workers.map(_column_sums, self._fast, tasks, seconds, self._fast.uses_blas)
        for (_, strip), loss in zip(tasks, losses, strict=True):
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

    def _rows_of(self, columns: Ints, among: np.ndarray) -> Iterator[tuple[int, Floats]]:
        others = np.flatnonzero(among)
        exact = in_tiles(self._exact.exact_block, columns, others, self._exact.tile_width)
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


def _strengths(values: Floats) -> Floats:
    return np.fmax(np.abs(values, out=values), 0, out=values)


def _column_sums(measure: Measure, task: tuple[Ints, Ints]) -> Floats:
    return _strengths(measure.block(*task)).sum(axis=0)  # type: ignore[no-any-return]
