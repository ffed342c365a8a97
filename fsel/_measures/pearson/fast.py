"""Pearson correlations from plain sums: for gaps, and for tables that are not to be copied.

A column is centred once, and that may not suit the rows that it shares with another. Such a cell is
unsound. It is found constant, or summed again about its own means, or from split values.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Tile
from fsel._measures.pearson.constants import are_constant
from fsel._measures.pearson.deviations import Scale
from fsel._measures.pearson.exact import ExactPearson
from fsel._measures.pearson.pair_by_pair import SeparatePairs
from fsel._measures.pearson.rough_scale import rough_scale
from fsel._measures.pearson.sums import Sums, at_cells, tile_sums
from fsel._measures.pearson.whole_numbers import whole_number_sums
from fsel._tables.batch import BatchReader
from fsel._tables.table import Table

# A cell needs better sums if its variance is this many times smaller than its sum of squares.
WORST_CANCELLATION = 32
_LOOKS_CONSTANT = 1e10  # so much cancellation that it is worth asking


class FastPearson:
    def __init__(self, table: Table, exact: ExactPearson) -> None:
        self.table, self.exact, self.scale = table, exact, rough_scale(table)

    @np.errstate(all="ignore")
    def block(self, tile: Tile) -> tuple[Floats, Floats | None]:
        """The correlations; and, if the tile is the whole matrix, each pair's shared rows."""
        is_whole_matrix = tile.symmetric and np.array_equal(tile.left, self.table.columns)
        sums = self._sums(tile, is_whole_matrix)
        values, x_sound, y_sound = _correlations(sums)
        defined = np.logical_and.outer(self.scale.varies[tile.left], self.scale.varies[tile.right])
        defined &= (sums.n_rows >= self.exact.fewest_rows) & (sums.n_infinite == 0)

        if not (x_sound.all() and y_sound.all()):
            # Each side has its own turn, which keeps the tiles that are summed again narrow.
            self._rule_out_constants(tile, sums, defined, ~x_sound)
            if tile.symmetric:
                defined &= defined.T
                unsound = defined & ~x_sound
                rows, columns = np.nonzero(unsound & ~np.tril(unsound.T))
                values[rows, columns] = values[columns, rows] = self._mended(
                    tile, sums, rows, columns
                )
            else:
                other_way = Tile(tile.right, tile.left), sums.transposed()
                self._rule_out_constants(*other_way, defined.T, ~y_sound.T)
                rows, columns = np.nonzero(defined & ~x_sound)
                values[rows, columns] = self._mended(tile, sums, rows, columns)
                rows, columns = np.nonzero(defined & x_sound & ~y_sound)
                values[rows, columns] = self._mended(*other_way, columns, rows)
        if not defined.all():
            values[~defined] = np.nan
        return values, np.broadcast_to(sums.n_rows, tile.shape) if is_whole_matrix else None

    def _sums(self, tile: Tile, is_whole_matrix: bool) -> Sums:
        table, scale = self.table, self.scale
        add_up = whole_number_sums if scale.looks_whole else tile_sums
        scale = scale if is_whole_matrix else replace(scale, looks_whole=False)
        sums = add_up(table, tile, scale[tile.left], scale[tile.right])
        if is_whole_matrix and sums.are_exact:
            self.exact.remember(sums, scale)
        if tile.symmetric and table.is_weighted:
            # Weights that are summed in two orders may differ in the last bit; the matrix must not.
            return sums._replace(weight=(sums.weight + sums.weight.T) / 2)
        return sums

    def _rule_out_constants(self, tile: Tile, sums: Sums, defined: Mask, unsound: Mask) -> None:
        """Where the left column is constant."""
        # No deviation on the shared rows means so, unless its square was too small to show.
        is_zero = defined & (sums.xx == 0)
        if len(rows := np.flatnonzero(is_zero.any(axis=1))):
            any_tiny = partial(_any_tiny, tile.left[rows], self.scale[tile.left[rows]])
            is_zero[rows[self.table.sum_batches(any_tiny, len(rows), keep_sparse=True)]] = False
            defined &= ~is_zero
        if self.exact.reads_rows_each_time:
            rows, columns = np.nonzero(defined & unsound)
            x, xx, weight = (at_cells(rows, columns, s) for s in (sums.x, sums.xx, sums.weight))
            flat = np.broadcast_to((xx - x * x / weight) * _LOOKS_CONSTANT <= xx, rows.shape)
            rows, columns = rows[flat], columns[flat]
            defined[rows, columns] = ~are_constant(self.table, tile.left[rows], tile.right[columns])

    def _mended(self, tile: Tile, sums: Sums, rows: Ints, columns: Ints) -> Floats:
        first, second = tile.left[rows], tile.right[columns]
        at = partial(at_cells, rows, columns)
        values, sound = np.empty(len(rows)), np.zeros(len(rows), bool)
        if len(rows) and self.exact.reads_rows_each_time:
            pairs = SeparatePairs.of(self.table, first, second)
            if pairs.beat_a_tile(split=False):
                x, y = (
                    replace(scale, centres=scale.centres + at(total) / at(sums.weight))
                    for scale, total in ((self.scale[first], sums.x), (self.scale[second], sums.y))
                )
                found, x_sound, y_sound = _correlations(pairs.sums(self.table, x, y))
                values, sound = found[:, 0], (x_sound & y_sound)[:, 0]
        values[~sound] = self.exact.cells(first[~sound], second[~sound], to_last_bit=False)
        return values


def _correlations(sums: Sums) -> tuple[Floats, Mask, Mask]:
    """And where either side is sound."""
    x_spread, x_sound = _spread(sums.x, sums.xx, sums.weight)
    y_spread, y_sound = _spread(sums.y, sums.yy, sums.weight)
    values: Floats = sums.x * sums.y
    values /= sums.weight
    np.subtract(sums.xy, values, out=values)
    values /= x_spread * y_spread
    return values, x_sound, y_sound


def _spread(sums: Floats, squares: Floats, weight: Floats) -> tuple[Any, Any]:
    """The root of the centred sum of squares, and whether it escaped cancellation and overflow."""
    centred = squares - sums * sums / weight
    sound = (centred * WORST_CANCELLATION > squares) & (centred > 1e-200) & (squares < 1e200)
    return np.sqrt(centred), sound


@np.errstate(all="ignore")
def _any_tiny(columns: Ints, scale: Scale, read: BatchReader) -> Mask:
    batch = read(columns)
    exponents, centres = batch.by_column(scale.exponents), batch.by_column(scale.centres)
    is_close = np.abs(np.ldexp(batch.values, exponents) - centres) < 1e-100
    return batch.counts(is_close & (batch.values != np.ldexp(centres, -exponents))) > 0
