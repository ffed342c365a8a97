"""Columns that are equal, or mirror images, but for a constant."""

from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import MOST_BATCH_ROWS, cached_runs
from fsel._base.types import Floats, Ints, Mask
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.table import GLANCED_ROWS, Table


def are_twins(table: Table, first: Ints, second: Ints, signs: Floats) -> Mask:
    """Whether first − sign · second is exactly constant, with the gaps in the same rows."""
    possible = np.ones(len(first), bool)
    if table.n_rows > 4 * GLANCED_ROWS:  # a few rows tell most pairs apart
        read = partial(_glance, table)
        highest, negated_lowest = _extreme_differences(first, second, signs, GLANCED_ROWS, read)
        possible = ~(highest > -negated_lowest)
    if possible.any():
        pairs = first[possible], second[possible], signs[possible]
        of_batch = partial(_extreme_differences, *pairs, min(table.n_rows, MOST_BATCH_ROWS))
        larger: Any = np.fmax
        highest, negated_lowest = table.sum_batches(of_batch, min(possible.sum(), 32), larger)
        possible[possible] = highest == -negated_lowest
    return possible


def _glance(table: Table, columns: Ints) -> Batch:
    return Batch(table.glance(columns))


@np.errstate(all="ignore")
def _extreme_differences(
    first: Ints, second: Ints, signs: Floats, n_rows: int, read: BatchReader
) -> Floats:
    """The highest difference and minus the lowest; both infinite if a difference is not exact."""
    extremes = np.zeros((2, len(first)))
    for pairs in cached_runs(len(first), 2 * n_rows):
        x, y = read(first[pairs]).values, read(second[pairs]).values
        if (signs[pairs] < 0).any():
            y = y * signs[pairs, None]
        if not np.array_equal(x, y):
            differences = x - y
            exact = (x - differences == y) & (y + differences == x)
            if not exact.all():
                differences[~(exact | (np.isnan(x) & np.isnan(y)))] = np.inf
            highest = np.fmax.reduce(differences, axis=1)
            negated_lowest = np.where(
                np.isinf(highest), np.inf, -np.fmin.reduce(differences, axis=1)
            )
            extremes[:, pairs] = highest, negated_lowest
    return extremes
