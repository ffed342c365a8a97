"""Pearson correlations to the last bit, and for cells that the fast sums get wrong."""

from functools import cached_property
from typing import Any

import numpy as np

from fsel._base.blocks import CACHED_VALUES, WIDEST_STRIP, runs
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.cells import MOST_GROUPED, covering_tiles
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.exact.rounding import Rounding, rounded_correlation
from fsel._measures.measure import Stored, Tile
from fsel._measures.pearson.constants import are_constant
from fsel._measures.pearson.deviations import Scale
from fsel._measures.pearson.exact_sums import ExactSums, scale_by_length, scale_for_split
from fsel._measures.pearson.pair_by_pair import SeparatePairs
from fsel._measures.pearson.sums import Sums, at_cells, tile_sums
from fsel._measures.pearson.unit_vectors import UnitVectors
from fsel._measures.pearson.whole_numbers import looks_whole, whole_number_sums
from fsel._measures.tiles import cut_up
from fsel._tables.profile import profile
from fsel._tables.table import Table

_NOISE = 2.0**-66  # a smaller correlation is what the remainders' rounding leaves of a zero
_CELLS_AT_ONCE = CACHED_VALUES // 8  # double-double arithmetic holds many arrays


def _correlations(rounding: Rounding, c: DoubleDouble, a: DoubleDouble, b: DoubleDouble) -> Floats:
    values = rounded_correlation(rounding, c, a, b)
    values[np.abs(values) < _NOISE] = 0
    return values


class ExactPearson:
    def __init__(self, table: Table, fewest_rows: int, rounding: Rounding) -> None:
        self.table, self.fewest_rows, self.rounding = table, fewest_rows, rounding
        self._known: ExactSums | None = None
        self.units: UnitVectors | None = None  # their means and lengths spare a pass

    def remember(self, sums: Sums, scale: Scale) -> None:
        """Take the fast sums of all columns, which turned out to be exact."""
        self._known = ExactSums.of_whole_numbers(sums, scale, scale)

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
        values[i, j] = self._doubtful(tile.left[i], tile.right[j])
        return values

    def cells(self, first: Ints, second: Ints, to_last_bit: bool = True) -> Floats:
        """Of pairs that have enough rows and no infinity.

        Unless `to_last_bit`, only as good as the fast sums are where they are sound.
        """
        if self.table.is_distant and not self._known:
            return self._all_at_once.matrix[first, second]
        if len(first) and not self._known:
            pairs = SeparatePairs.of(self.table, first, second)
            if pairs.share < 1 and pairs.beat_a_tile(split=True):
                return self._pair_by_pair(pairs)
        values, doubtful = np.empty(len(first)), np.empty(len(first), bool)
        groups: Any = [(None, np.arange(len(first)), first, second)]
        if not self._known:
            groups = covering_tiles(
                first, second, MOST_GROUPED if to_last_bit else 2 * WIDEST_STRIP
            )
        for tile, chosen, rows, columns in groups:
            sums = self._known or self._sums(tile)
            for run in runs(len(chosen), _CELLS_AT_ONCE):
                found = self._from(sums, rows[run], columns[run], to_last_bit)
                values[chosen[run]], doubtful[chosen[run]] = found
        values[doubtful] = self._doubtful(first[doubtful], second[doubtful])
        return values

    @np.errstate(all="ignore")
    def _sums(self, tile: Tile) -> ExactSums:
        if looks_whole(self.table, tile):
            left, right = map(Scale.of_whole_numbers, tile.shape)
            if (sums := whole_number_sums(self.table, tile, left, right)).are_exact:
                return ExactSums.of_whole_numbers(sums, left, right)
        left = self._scale(tile.left)
        right = left if tile.symmetric else self._scale(tile.right)
        return ExactSums(tile_sums(self.table, tile, left, right), left, right)

    def _scale(self, columns: Ints) -> Scale:
        if self.units and not np.isnan(lengths := self.units.lengths[columns]).any():
            return scale_by_length(self.table, self.units.means[columns], lengths)
        facts = profile(self.table, columns)
        return scale_for_split(self.table, facts, self.table.may_be_shifted(columns))

    @np.errstate(all="ignore")
    def _from(
        self, exact: ExactSums, rows: Ints, columns: Ints, to_last_bit: bool
    ) -> tuple[Floats, Mask]:
        """Correlations, and those whose shared rows vary too little for the columns' own split."""
        c, a, b = exact.moments(rows, columns)
        n_rows, n_infinite = (at_cells(rows, columns, total) for total in exact.sums[:2])
        defined = exact.left.varies[rows] & exact.right.varies[columns]
        defined &= (n_rows >= self.fewest_rows) & (n_infinite == 0)
        values = np.where(defined, _correlations(self.rounding, c, a, b), np.nan)
        if not (bits := exact.left.bits):
            return values, np.zeros(values.shape, bool)
        # The remainders' errors are about as large as if each deviation were 2 ** (bits / 2).
        least = 4.0**bits / (64 * self.table.n_rows)
        least = least if to_last_bit else min(least, 2.0**bits / 64)
        return values, defined & ~(np.minimum(a.high, b.high) >= least)

    def _doubtful(self, first: Ints, second: Ints) -> Floats:
        values, varying = np.full(len(first), np.nan), np.arange(len(first))
        if len(varying) and not self.table.is_distant:  # it costs two passes
            for own, partners in ((first, second), (second, first)):
                varying = varying[~are_constant(self.table, own[varying], partners[varying])]
        if len(varying):
            values[varying] = self._pair_by_pair(
                SeparatePairs.of(self.table, first[varying], second[varying])
            )
        return values

    @np.errstate(all="ignore")
    def _pair_by_pair(self, pairs: SeparatePairs) -> Floats:
        """Never misled by the rows that a pair does not share."""
        values, count = np.full(len(pairs.first), np.nan), len(pairs.first)
        scale = scale_for_split(self.table, pairs.profile(self.table))
        if len(varying := np.flatnonzero(scale.varies[:count] & scale.varies[count:])):
            x, y, places = scale[varying], scale[varying + count], np.arange(len(varying))
            sums = ExactSums(pairs[varying].sums(self.table, x, y), x, y)
            values[varying] = _correlations(self.rounding, *sums.moments(places, places))
        return values
