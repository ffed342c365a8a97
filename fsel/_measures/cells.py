"""Assembling a block from parts that are computed in different ways."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fsel._base.types import Floats, Ints, Mask

BlockFunction: TypeAlias = Callable[[Ints, Ints], Floats]


def fill_cells(
    values: Floats,
    left: Ints,
    right: Ints,
    block: BlockFunction,
    one_kind: Mask,
    other_kind: Mask | None = None,
) -> None:
    """Fill in the cells that pair columns of one kind with each other, or with another kind."""
    kinds = [(one_kind, one_kind if other_kind is None else other_kind)]
    if other_kind is not None and left is not right:
        kinds.append((other_kind, one_kind))
    for left_kind, right_kind in kinds:
        rows, columns = np.flatnonzero(left_kind[left]), np.flatnonzero(right_kind[right])
        if len(rows) and len(columns):
            chosen = left[rows]
            part = block(chosen, chosen if left is right and other_kind is None else right[columns])
            values[np.ix_(rows, columns)] = part
            if left is right and other_kind is not None:
                values[np.ix_(columns, rows)] = part.T


def block_with_gaps(
    left: Ints, right: Ints, gappy: Mask, complete_block: BlockFunction, gappy_block: BlockFunction
) -> Floats:
    """A block in which only the pairs with a gappy column take the slower way."""
    if gappy[left].all() or gappy[right].all():
        return gappy_block(left, right)
    values = complete_block(left, right)
    if gappy.any():
        fill_cells(values, left, right, gappy_block, gappy)
        fill_cells(values, left, right, gappy_block, gappy, ~gappy)
    return values


def cell_list(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The row and column of each cell to compute: the upper triangle if `left is right`."""
    if left is right:
        return np.triu_indices(len(left), 1)
    return np.repeat(np.arange(len(left)), len(right)), np.tile(np.arange(len(right)), len(left))


def block_of_cells(cells: BlockFunction, left: Ints, right: Ints) -> Floats:
    """A block from a function that takes a list of pairs."""
    rows, columns = cell_list(left, right)
    values = np.full((len(left), len(right)), np.nan)
    values[rows, columns] = computed = cells(left[rows], right[columns])
    if left is right:
        values[columns, rows] = computed
    return values
