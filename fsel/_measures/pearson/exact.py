"""Pearson correlations to the last bit, and for cells that the fast sums get wrong."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fsel._base.blocks import CACHED_VALUES, WIDEST_STRIP, runs
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.cells import MOST_GROUPED, covering_tiles
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.exact.rounding import Rounding, rounded_correlation
from fsel._measures.measure import Stored, Tile
from fsel._measures.pearson.pair_by_pair import ranges_on_shared_rows, sums_of_pairs
from fsel._measures.pearson.sums import Scale, Sums, tile_sums
from fsel._measures.tiles import cut_up
from fsel._tables.profile import profile, safe_exponents
from fsel._tables.table import Table

_NOISE = 2.0**-66  # a smaller correlation is what the remainders' rounding leaves of a zero
_CELLS_AT_ONCE = CACHED_VALUES // 8  # double-double arithmetic holds many arrays


@np.errstate(all="ignore")
def _scale_for_split(table: Table, low: Floats, high: Floats, middle: Floats) -> Scale:
    # With whole parts of this length, the products of a batch add up exactly.
    bits = (52 - (min(table.n_rows, table.most_batch_rows) - 1).bit_length()) // 2
    safe = safe_exponents(low, high)
    exponents = safe + bits - np.frexp(np.ldexp(high, safe) - np.ldexp(low, safe))[1]
    return Scale(exponents, np.nan_to_num(np.rint(np.ldexp(middle, exponents))), low < high, bits)


def _at(rows: Ints, columns: Ints, total: Any) -> Any:
    """Cells of an array that stands for [left, right], though it may be one row or column."""
    if not np.ndim(total):
        return total
    if total.shape[1] == 1:
        return total[rows, 0] if len(total) > 1 else total[0]
    return total[rows, columns] if len(total) > 1 else total[0, columns]


@dataclass(frozen=True)
class _ExactSums:
    sums: Sums
    left: Scale
    right: Scale

    @cached_property
    def _variances(self) -> tuple[DoubleDouble, DoubleDouble] | None:
        """If they are the same for all partners."""
        sums = self.sums
        if np.size(sums.n_rows) > 1:
            return None
        a = _covariance(sums.xx, sums.x, sums.x, sums.weight, sums.n_rows)
        return a, _covariance(sums.yy, sums.y, sums.y, sums.weight, sums.n_rows)

    def moments(self, rows: Ints, columns: Ints) -> tuple[DoubleDouble, DoubleDouble, DoubleDouble]:
        """The covariances, and the variances on either side."""
        sums, at = self.sums, partial(_at, rows, columns)
        x, y, weight, n_rows = sums.x.map(at), sums.y.map(at), sums.weight.map(at), at(sums.n_rows)
        covariance = _covariance(sums.xy.map(at), x, y, weight, n_rows)
        if self._variances:
            return covariance, self._variances[0].map(at), self._variances[1].map(at)
        a = _covariance(sums.xx.map(at), x, x, weight, n_rows)
        return covariance, a, _covariance(sums.yy.map(at), y, y, weight, n_rows)


def _covariance(
    xy: DoubleDouble, x: DoubleDouble, y: DoubleDouble, weight: DoubleDouble, n_rows: Any
) -> DoubleDouble:
    xy, x, y, weight = (DoubleDouble.sum_of(s.high, s.low) for s in (xy, x, y, weight))
    return (xy - x * (y / weight)) / DoubleDouble(n_rows - 1)


def _correlations(rounding: Rounding, c: DoubleDouble, a: DoubleDouble, b: DoubleDouble) -> Floats:
    values = rounded_correlation(rounding, c, a, b)
    values[np.abs(values) < _NOISE] = 0
    return values


class ExactPearson:
    def __init__(self, table: Table, fewest_rows: int, rounding: Rounding) -> None:
        self.table, self.fewest_rows, self.rounding = table, fewest_rows, rounding
        self._known: _ExactSums | None = None

    def remember(self, sums: Sums, scale: Scale) -> None:
        """Take the fast sums of all columns, which turned out to be exact."""
        wide = Sums(*sums[:3], *map(DoubleDouble, sums[3:]))
        self._known = _ExactSums(wide, scale, scale)

    @property
    def reads_rows_each_time(self) -> bool:
        return self._known is None and not self.table.is_distant

    @cached_property
    def _all_at_once(self) -> Stored:
        return Stored(self._block(Tile.square(self.table.columns)))

    def block(self, tile: Tile) -> Floats:
        if self.table.is_distant:
            return self._all_at_once.block(tile)
        values = np.empty(tile.shape)
        for rows, columns in cut_up(tile, 2 * WIDEST_STRIP):
            values[rows, columns] = self._block(Tile(tile.left[rows], tile.right[columns]))
        return values

    def _block(self, tile: Tile) -> Floats:
        rows, columns = (tile.left, tile.right) if self._known else map(np.arange, tile.shape)
        sums = self._known or self._sums(tile)
        values, doubtful = np.empty(tile.shape), np.empty(tile.shape, bool)
        for strip in runs(len(rows), _CELLS_AT_ONCE // len(columns)):
            values[strip], doubtful[strip] = self._from(sums, rows[strip, None], columns, True)
        i, j = np.nonzero(doubtful)
        values[i, j] = self._pair_by_pair(tile.left[i], tile.right[j])
        return values

    def cells(self, first: Ints, second: Ints, to_last_bit: bool = True) -> Floats:
        """Unless `to_last_bit`, only as good as the fast sums are where they are sound."""
        if self.table.is_distant and not self._known:
            return self._all_at_once.matrix[first, second]
        values, doubtful = np.empty(len(first)), np.empty(len(first), bool)
        groups: Any = [(None, np.arange(len(first)), first, second)]
        if not self._known:
            groups = covering_tiles(
                first, second, MOST_GROUPED if to_last_bit else 2 * WIDEST_STRIP
            )
        for tile, pairs, rows, columns in groups:
            sums = self._known or self._sums(tile)
            for run in runs(len(pairs), _CELLS_AT_ONCE):
                found = self._from(sums, rows[run], columns[run], to_last_bit)
                values[pairs[run]], doubtful[pairs[run]] = found
        values[doubtful] = self._pair_by_pair(first[doubtful], second[doubtful])
        return values

    def _sums(self, tile: Tile) -> _ExactSums:
        def scale(columns: Ints) -> Scale:
            facts = profile(self.table, columns)
            middle = facts.middle * self.table.may_be_shifted(columns)
            return _scale_for_split(self.table, facts.low, facts.high, middle)

        left = scale(tile.left)
        right = left if tile.symmetric else scale(tile.right)
        return _ExactSums(tile_sums(self.table, tile, left, right), left, right)

    @np.errstate(all="ignore")
    def _from(
        self, exact: _ExactSums, rows: Ints, columns: Ints, to_last_bit: bool
    ) -> tuple[Floats, Mask]:
        """Correlations, and those whose shared rows vary too little for the columns' own split."""
        c, a, b = exact.moments(rows, columns)
        n_rows, n_infinite = (_at(rows, columns, total) for total in exact.sums[:2])
        defined = exact.left.varies[rows] & exact.right.varies[columns]
        defined &= (n_rows >= self.fewest_rows) & (n_infinite == 0)
        values = np.where(defined, _correlations(self.rounding, c, a, b), np.nan)
        if not (bits := exact.left.bits):
            return values, np.zeros(values.shape, bool)
        # The remainders' errors are about as large as if each deviation were 2 ** (bits / 2).
        least = 4.0**bits / (64 * self.table.n_rows)
        least = least if to_last_bit else min(least, 2.0**bits / 64)
        return values, defined & ~(np.minimum(a.high, b.high) >= least)

    @np.errstate(all="ignore")
    def _pair_by_pair(self, first: Ints, second: Ints) -> Floats:
        """Each pair centred and scaled on its own shared rows. Slow, and never misled."""
        values = np.full(len(first), np.nan)
        if not len(first):
            return values
        own, partners = np.concatenate([first, second]), np.concatenate([second, first])
        low, high = ranges_on_shared_rows(self.table, own, partners)
        scale = _scale_for_split(self.table, low, high, low / 2 + high / 2)
        # Most are constant there, as when one answer decides whether a question is asked.
        if len(pairs := np.flatnonzero(scale.varies.reshape(2, -1).all(axis=0))):
            x, y, places = scale[pairs], scale[pairs + len(first)], np.arange(len(pairs))
            sums = _ExactSums(sums_of_pairs(self.table, first[pairs], second[pairs], x, y), x, y)
            values[pairs] = _correlations(self.rounding, *sums.moments(places, places))
        return values
