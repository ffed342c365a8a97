"""Columns that are constant where another has values, as when an answer decides what is asked."""

from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import WIDEST_STRIP
from fsel._base.types import Ints, Mask
from fsel._measures.cells import covering_tiles
from fsel._measures.measure import Tile
from fsel._tables.batch import BatchReader, products
from fsel._tables.table import Table


def are_constant(table: Table, own: Ints, partners: Ints) -> Mask:
    """Whether each column has just one value on the rows that it shares with its partner."""
    constant = np.empty(len(own), bool)
    for tile, pairs, rows, columns in covering_tiles(own, partners, 2 * WIDEST_STRIP):
        of_batch = partial(_only_values, tile, rows, columns)
        negated_low, high = table.sum_batches(of_batch, max(tile.shape), np.fmax)
        constant[pairs] = -negated_low == high
    return constant


@np.errstate(all="ignore")
def _only_values(tile: Tile, rows: Ints, columns: Ints, read: BatchReader) -> Any:
    """Each cell's one value, with either sign; infinite if it has several, and NaN if none.

    Ranks are short whole numbers, so their sums show exactly whether they vary.
    """
    values = read(tile.left).values
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    starts = np.zeros(values.shape)
    starts[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1.0, values.shape[1])
    ranks, present = np.empty(values.shape), ~np.isnan(values) * 1.0
    np.put_along_axis(ranks, order, np.maximum.accumulate(starts, axis=1), axis=1)
    ranks *= present

    partners = ~np.isnan(read(tile.right).values) * 1.0
    count, total, squares = (
        products(terms, partners)[rows, columns] for terms in (present, ranks, ranks * ranks)
    )
    mean = np.rint(total / np.maximum(count, 1))
    value = np.where(count > 0, ordered[rows, mean.astype(np.intp)], np.nan)
    return np.where((total == mean * count) & (squares == mean * total), [-value, value], np.inf)
