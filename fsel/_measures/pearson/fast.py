"""Pearson correlations from plain sums: for gaps, and for tables that are not to be copied."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import WIDEST_STRIP, runs
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Tile
from fsel._measures.pearson.exact import ExactPearson
from fsel._measures.pearson.small_numbers import sums_of_small_numbers
from fsel._measures.pearson.sums import Scale, Sums, tile_sums
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import LARGEST_EXACT
from fsel._tables.profile import profile, profile_of, safe_exponents
from fsel._tables.table import Table

# A cell needs better sums if its variance is this many times smaller than its sum of squares.
WORST_CANCELLATION = 32


@np.errstate(all="ignore")
def rough_scale(table: Table) -> Scale:
    """A point near the middle of each column, mostly found without reading all the rows."""
    low, high, centres = np.empty((3, table.n_columns))
    looks_whole = not table.is_weighted
    for strip in runs(table.n_columns, WIDEST_STRIP):
        glanced = np.sort(table.glance(table.columns[strip]))
        facts = profile_of(Batch(glanced))
        low[strip], high[strip] = facts.low, facts.high
        # The median is a rare flag's usual value, so rows without the flag sum to exactly 0.
        first, median, third = (
            glanced[np.arange(len(glanced)), facts.count * k // 4] for k in (1, 2, 3)
        )
        # Zero will do where it lies near most values, and it spares a subtraction.
        centres[strip] = np.where(np.abs(median) <= third - first, 0, median)
        looks_whole = looks_whole and not (np.abs(np.rint(glanced) - glanced) > 0).any()
    if len(unknown := np.flatnonzero(~(low < high) | ~np.isfinite(centres))):
        facts = profile(table, unknown)
        low[unknown], high[unknown] = facts.low, facts.high
        middles = np.rint(facts.middle) if looks_whole else facts.middle
        centres[unknown] = np.where(np.isfinite(centres[unknown]), centres[unknown], middles)
    exponents = safe_exponents(low, high)
    centres = np.nan_to_num(np.ldexp(centres, exponents)) * table.may_be_shifted(table.columns)
    return Scale(exponents, centres, low < high, looks_whole=looks_whole and not exponents.any())


@np.errstate(all="ignore")
def summed_block(
    table: Table, scale: Scale, exact: ExactPearson, tile: Tile
) -> tuple[Floats, Floats | None]:
    """The correlations; and, if the tile is the whole matrix, each pair's shared rows."""
    is_whole_matrix = tile.symmetric and np.array_equal(tile.left, table.columns)
    sums = sums_of_small_numbers(table, tile, scale.centres) if scale.looks_whole else None
    scale = scale if is_whole_matrix else replace(scale, looks_whole=False)
    left, right = scale[tile.left], scale[tile.right]
    sums = sums or tile_sums(table, tile, left, right)
    if is_whole_matrix and sums.are_whole and np.max(sums.xx) < LARGEST_EXACT:
        exact.remember(sums, scale)
    # Weights that are summed in two orders may differ in the last bit, and the matrix must not.
    weight = (
        (sums.weight + sums.weight.T) / 2 if tile.symmetric and table.is_weighted else sums.weight
    )

    x_spread, x_sound = _spread(sums.x, sums.xx, weight)
    y_spread, y_sound = _spread(sums.y, sums.yy, weight)
    values: Floats = sums.x * sums.y
    values /= weight
    np.subtract(sums.xy, values, out=values)
    values /= x_spread * y_spread

    defined = np.logical_and.outer(left.varies, right.varies)
    defined &= (sums.n_rows >= exact.fewest_rows) & (sums.n_infinite == 0)
    if not (x_sound.all() and y_sound.all()):
        _rule_out_constants(table, scale, tile, sums, defined)
        # The unsound member goes first, which keeps the tiles that are summed again narrow.
        rows, columns = np.nonzero(defined & ~x_sound)
        if tile.symmetric:
            is_new = (rows < columns) | np.broadcast_to(x_sound, tile.shape)[columns, rows]
            rows, columns = rows[is_new], columns[is_new]
        values[rows, columns] = exact.cells(tile.left[rows], tile.right[columns], to_last_bit=False)
        if tile.symmetric:
            values[columns, rows] = values[rows, columns]
        else:
            rows, columns = np.nonzero(defined & x_sound & ~y_sound)
            values[rows, columns] = exact.cells(tile.right[columns], tile.left[rows], False)
    if not defined.all():
        values[~defined] = np.nan
    return values, np.broadcast_to(sums.n_rows, tile.shape) if is_whole_matrix else None


def _spread(sums: Floats, squares: Floats, weight: Floats) -> tuple[Any, Any]:
    """The root of the centred sum of squares, and whether it escaped cancellation and overflow."""
    centred = squares - sums * sums / weight
    sound = (centred * WORST_CANCELLATION > squares) & (centred > 1e-200) & (squares < 1e200)
    return np.sqrt(centred), sound


def _rule_out_constants(table: Table, scale: Scale, tile: Tile, sums: Sums, defined: Mask) -> None:
    """No deviation on the shared rows means a constant, unless its square was too small to show."""
    x_flat, y_flat = defined & (sums.xx == 0), defined & (sums.yy == 0)
    flat = np.union1d(tile.left[x_flat.any(axis=1)], tile.right[y_flat.any(axis=0)])
    if len(flat):
        any_tiny = partial(_any_tiny, flat, scale[flat])
        tiny = flat[table.sum_batches(any_tiny, len(flat), keep_sparse=True)]
        defined &= ~(x_flat & ~np.isin(tile.left, tiny)[:, None])
        defined &= ~(y_flat & ~np.isin(tile.right, tiny))


@np.errstate(all="ignore")
def _any_tiny(columns: Ints, scale: Scale, read: BatchReader) -> Mask:
    batch = read(columns)
    exponents, centres = batch.by_column(scale.exponents), batch.by_column(scale.centres)
    is_close = np.abs(np.ldexp(batch.values, exponents) - centres) < 1e-100
    return batch.counts(is_close & (batch.values != np.ldexp(centres, -exponents))) > 0
