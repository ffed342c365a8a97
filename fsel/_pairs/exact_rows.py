"""Whole rows of the matrix to the last bit, for columns whose means are contested."""

from collections import deque
from fractions import Fraction

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._measures.cells import distinct_columns
from fsel._measures.exact.totals import exact_total
from fsel._measures.measure import Measure, Tile
from fsel._pairs.pairs import first_of_each

_MOST_CELLS_HELD = 2**24


def as_strengths(values: Floats) -> Floats:
    """|r| in place, undefined cells counting as 0."""
    np.abs(values, out=values)
    return undefined_as_zero(values) if np.isnan(values.max()) else values


def undefined_as_zero(strengths: Floats) -> Floats:
    """In place. A row of zeros is twice as fast as a single one."""
    return np.fmax(strengths, np.zeros(strengths.shape[-1]), out=strengths)


class ExactRows:
    """Twins share a row, and a cell in each row."""

    def __init__(self, measure: Measure, originals: Ints) -> None:
        self._measure, self._originals = measure, originals
        self._distinct, places = distinct_columns(originals)
        if len(self._distinct) > 0.9 * len(originals):  # leaving out a few would cost a copy
            self._distinct = places = np.arange(len(originals))
        self._slots = places[originals]
        self._rows: dict[int, Floats] = {}
        self._expected: deque[int] = deque()
        self._room = max(2, _MOST_CELLS_HELD // len(self._distinct))

    def cells(self, first: Ints, second: Ints, foreseen: Mask) -> Floats:
        """Cells among the originals: taken from whole rows, if most of those are needed anyway."""
        own = np.where(foreseen[second], second, first)
        wanted = foreseen.copy()
        wanted[own] = True
        left = np.flatnonzero(wanted)
        if not 0 < len(left) <= min(2 * int(foreseen.sum()), self._room):
            return self._measure.exact_cells(first, second)
        rows = self._measure.exact_block(Tile(left, self._distinct))
        values: Floats = rows[left.searchsorted(own), self._slots[first + second - own]]
        self._keep(left, rows)
        return values

    def expect(self, columns: Ints) -> None:
        """Announce calls of `total`, so that their rows can be computed together."""
        originals = self._originals[columns]
        self._expected = deque(originals[first_of_each(originals, len(self._originals))].tolist())

    def total(self, column: int, among: Mask) -> Fraction:
        """The sum of a column's |r| with these others."""
        if (original := int(self._originals[column])) not in self._rows:
            self._compute(original)
        strengths = self._rows[original][self._slots]
        strengths[column] = 0
        return exact_total(strengths[among])

    def _compute(self, original: int) -> None:
        if len(self._rows) >= self._room // 2:
            self._rows = {}
        wanted = {original}
        while self._expected and len(wanted) + len(self._rows) < self._room:
            if (expected := self._expected.popleft()) not in self._rows:
                wanted.add(expected)
        left = np.array(sorted(wanted))
        self._keep(left, self._measure.exact_block(Tile(left, self._distinct)))

    def _keep(self, columns: Ints, rows: Floats) -> None:
        self._rows.update(zip(columns.tolist(), as_strengths(rows), strict=True))
