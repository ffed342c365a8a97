"""Columns that are equal, or mirror images, but for a constant."""

from functools import partial
from typing import Any

import numpy as np

from fsel._base.blocks import cached_runs
from fsel._base.types import Floats, Ints, Mask
from fsel._tables.batch import BatchReader
from fsel._tables.table import Table


def are_twins(table: Table, first: Ints, second: Ints, signs: Floats) -> Mask:
    """Whether first − sign · second is exactly constant, with the gaps in the same rows."""
    of_batch = partial(_extreme_differences, first, second, signs, min(table.n_rows, 2**14))
    larger: Any = np.fmax
    highest, negated_lowest = table.sum_batches(of_batch, min(len(first), 32), larger)
    return np.asarray(highest == -negated_lowest)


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
