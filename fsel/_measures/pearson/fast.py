"""Pearson correlations from sums over blocks of rows: for gaps, and for tables too long to copy."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._measures.exact.rounding import round_once
from fsel._measures.measure import Gaps
from fsel._measures.pearson.exact import exact_pairs
from fsel._measures.pearson.presence import Presence
from fsel._tables.profile import Profile, profile, profile_of, row_sums, safe_exponents, zero_gaps
from fsel._tables.table import Reader, over_row_blocks, runs

# A cell is computed directly if its variance is this many times smaller than its sum of squares.
WORST_CANCELLATION = 32
_SAMPLED_ROWS = 256


class Centres:
    """A point near the middle of each column, found without reading all the rows."""

    @np.errstate(all="ignore")
    def __init__(self, read: Reader, n_rows: int, n_columns: int) -> None:
        step = max(1, n_rows // _SAMPLED_ROWS) | 1  # odd, as tables often repeat in even periods
        self.exponents = np.empty(n_columns, np.int32)
        self.centres = np.empty(n_columns)
        self.varies = np.empty(n_columns, bool)
        for strip in runs(n_columns, 512):
            columns = np.arange(strip.start, strip.stop)
            sample = np.sort(read(columns, slice(0, n_rows, step)))
            facts = profile_of(sample)
            self._locate(columns, facts)
            if len(flat := columns[~facts.varies]):
                self._locate(flat, profile(read, flat, n_rows))
            # The median is a rare flag's usual value, so rows without the flag sum to exactly 0.
            medians = sample[np.arange(len(sample)), facts.count // 2]
            # Zero will do where it lies well within the values, and it spares a subtraction.
            medians[np.abs(medians) < facts.high / 16 - facts.low / 16] = 0
            known = np.isfinite(medians)
            self.centres[strip][known] = np.ldexp(medians, self.exponents[strip])[known]

    def _locate(self, columns: Ints, facts: Profile) -> None:
        self.exponents[columns] = exponents = safe_exponents(facts.low, facts.high)
        self.centres[columns] = np.nan_to_num(np.ldexp(facts.middle, exponents))
        self.varies[columns] = facts.varies


class _Deviations:
    """A block of rows, centred, with 0 in place of gaps and infinities."""

    def __init__(self, raw: Floats, exponents: Ints, centres: Floats) -> None:
        scaled = np.ldexp(raw, exponents[:, None]) if exponents.any() else raw
        self.values = scaled - centres[:, None] if centres.any() else scaled
        self.totals = row_sums(self.values)
        suspects = ~np.isfinite(self.totals)
        self.presence = Presence(raw, suspects)
        self.infinite = None
        if suspects.any():
            self.values = zero_gaps(self.values)
            self.totals = row_sums(self.values)
        if not np.isfinite(self.totals).all():
            self.infinite = np.isinf(raw)
            self.values[self.infinite] = 0
            self.totals = row_sums(self.values)

    def sums_beside(self, other: "_Deviations", products: Floats) -> list[Any]:
        """Over the rows shared with each other column: the sums, squares and infinities."""
        values, where = self.values, other.presence
        sums = where.sums(values) if len(where.gappy) else self.totals[:, None]
        known = other is self and not len(where.gappy)
        squares = products.diagonal()[:, None] if known else where.sums(values, values)
        if self.infinite is None:
            return [sums, squares, np.zeros((1, 1))]
        return [sums, squares, where.sums(self.infinite.astype(np.float64))]


@np.errstate(all="ignore")
def summed_block(
    read: Reader, n_rows: int, centres: Centres, gaps: Gaps, left: Ints, right: Ints
) -> Floats:
    def deviations(columns: Ints, rows: slice) -> _Deviations:
        return _Deviations(
            read(columns, rows), centres.exponents[columns], centres.centres[columns]
        )

    @np.errstate(all="ignore")
    def block_sums(rows: slice) -> list[Any]:
        x = deviations(left, rows)
        y = x if left is right else deviations(right, rows)
        products = x.values @ y.values.T
        sums = [products, x.presence.count_shared(y.presence), *x.sums_beside(y, products)]
        return sums if left is right else sums + y.sums_beside(x, products)

    width = max(len(left), len(right))
    totals = reduce(lambda a, b: list(map(add, a, b)), over_row_blocks(block_sums, n_rows, width))
    products, counts, x_sums, x_squares, x_infinities = totals[:5]
    y_sums, y_squares, y_infinities = (total.T for total in totals[-3:])
    x_spread, x_sound = _spread(x_sums, x_squares, counts)
    y_spread, y_sound = _spread(y_sums, y_squares, counts)
    values: Floats = (products - x_sums * y_sums / counts) / (x_spread * y_spread)

    defined = np.logical_and.outer(centres.varies[left], centres.varies[right])
    defined &= counts >= gaps.fewest_rows(n_rows)
    defined &= x_infinities + y_infinities == 0
    for columns, squares, cells in ((left, x_squares, defined), (right, y_squares.T, defined.T)):
        # No deviation on the shared rows means a constant, unless its square was too small to show.
        flat = np.flatnonzero((cells & (squares == 0)).any(axis=1))
        flat = flat[~_any_tiny(read, n_rows, centres, columns[flat])]
        cells[flat] &= squares[flat] != 0
    values[~defined] = np.nan

    doubtful = defined & ~(x_sound & y_sound)
    first, second = np.nonzero(np.triu(doubtful, 1) if left is right else doubtful)
    values[first, second] = exact_pairs(read, n_rows, left[first], right[second], round_once)
    if left is right:
        values[second, first] = values[first, second]
    return values


def _any_tiny(read: Reader, n_rows: int, centres: Centres, columns: Ints) -> Mask:
    def in_block(rows: slice) -> Any:
        raw, exponents = read(columns, rows), centres.exponents[columns, None]
        centre = centres.centres[columns, None]
        with np.errstate(all="ignore"):
            close = np.abs(np.ldexp(raw, exponents) - centre) < 1e-150
        return (close & (raw != np.ldexp(centre, -exponents))).any(axis=1)

    if not len(columns):
        return np.empty(0, bool)
    tiny: Mask = reduce(np.logical_or, over_row_blocks(in_block, n_rows, len(columns)))
    return tiny


def _spread(sums: Floats, squares: Floats, counts: Any) -> tuple[Any, Any]:
    """The root of the centred sum of squares, and whether it escaped cancellation and overflow."""
    centred = squares - sums * sums / counts
    sound = (centred * WORST_CANCELLATION > squares) & (centred > 1e-200) & (squares < 1e200)
    return np.sqrt(centred), sound
