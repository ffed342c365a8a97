"""Whole rows of the matrix to the last bit, for columns whose means are contested."""

from collections import deque
from fractions import Fraction

import numpy as np
import pandas as pd

from fsel._base.types import Floats, Ints, Mask
from fsel._measures.exact.totals import exact_total
from fsel._measures.measure import Measure, Tile

_MOST_CELLS_HELD = 2**24


def as_strengths(values: Floats) -> Floats:
    """|r| in place, undefined cells counting as 0."""
    np.abs(values, out=values)
    return np.fmax(values, 0, out=values) if np.isnan(values.max()) else values


class ExactRows:
    """Twins share a row, and a cell in each row."""

    def __init__(self, measure: Measure, originals: Ints) -> None:
        self._measure, self._originals = measure, originals
        self._distinct, self._slots = np.unique(originals, return_inverse=True)
        if len(self._distinct) > 0.9 * len(originals):  # leaving out a few would cost a copy
            self._distinct, self._slots = np.arange(len(originals)), originals
        self._rows: dict[int, Floats] = {}
        self._expected: deque[int] = deque()

    def expect(self, columns: Ints) -> None:
        """Announce calls of `total`, so that their rows can be computed together."""
        self._expected = deque(pd.unique(self._originals[columns]).tolist())

    def total(self, column: int, among: Mask) -> Fraction:
        """The sum of a column's |r| with these others."""
        if (original := int(self._originals[column])) not in self._rows:
            self._compute(original)
        strengths = self._rows[original][self._slots]
        strengths[column] = 0
        return exact_total(strengths[among])

    def _compute(self, original: int) -> None:
        room = max(2, _MOST_CELLS_HELD // len(self._distinct))
        if len(self._rows) >= room // 2:
            self._rows = {}
        wanted = {original}
        while self._expected and len(wanted) + len(self._rows) < room:
            if (expected := self._expected.popleft()) not in self._rows:
                wanted.add(expected)
        left = np.array(sorted(wanted))
        rows = as_strengths(self._measure.exact_block(Tile(left, self._distinct)))
        self._rows.update(zip(left.tolist(), rows, strict=True))
