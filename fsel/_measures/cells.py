"""Assembling a block from parts that are computed in different ways."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._base.workers import Workers
from fsel._measures.measure import Tile

BlockFunction: TypeAlias = Callable[[Tile], Floats]

MOST_GROUPED = 256  # columns; preparing so many costs about as much as multiplying them


def fill_within(values: Floats, tile: Tile, block: BlockFunction, kind: Mask) -> None:
    """Fill in the cells that pair two columns of one kind."""
    rows, columns = np.flatnonzero(kind[tile.left]), np.flatnonzero(kind[tile.right])
    if len(rows) and len(columns):
        part = Tile(tile.left[rows], tile.right[columns], tile.symmetric)
        values[np.ix_(rows, columns)] = block(part)


def fill_across(values: Floats, tile: Tile, block: BlockFunction, kind: Mask, other: Mask) -> None:
    """Fill in the cells that pair two kinds. `block` gets the first kind on its left."""
    part = None
    for cells, left, right in ((values, tile.left, tile.right), (values.T, tile.right, tile.left)):
        rows, columns = np.flatnonzero(kind[left]), np.flatnonzero(other[right])
        if len(rows) and len(columns):
            if part is None or not tile.symmetric:
                part = block(Tile(left[rows], right[columns]))
            cells[np.ix_(rows, columns)] = part


def places_within_kind(kind: Mask) -> Ints:
    """Each column's place among the columns of this kind, or among the others."""
    places: Ints = np.where(kind, kind.cumsum(), (~kind).cumsum()) - 1
    return places


def block_of_two_kinds(
    tile: Tile,
    kind: Mask,
    within: BlockFunction,
    across: BlockFunction,
    others: BlockFunction,
    workers: Workers | None = None,
    seconds: float = 0,
) -> Floats:
    """The workers may take a part each."""
    values = np.empty(tile.shape)
    parts = [
        partial(fill_across, values, tile, across, kind, ~kind),
        partial(fill_within, values, tile, within, kind),
        partial(fill_within, values, tile, others, ~kind),
    ]
    list((workers or Workers()).map(lambda _, fill: fill(), None, parts, seconds))
    return values


def block_with_gaps(
    tile: Tile, gappy: Mask, complete_block: BlockFunction, gappy_block: BlockFunction
) -> Floats:
    """A block in which only the pairs with a gappy column take the slower way."""
    if gappy[tile.left].all() or gappy[tile.right].all():
        return gappy_block(tile)
    values = complete_block(tile)
    if gappy.any():
        fill_within(values, tile, gappy_block, gappy)
        fill_across(values, tile, gappy_block, gappy, ~gappy)
    return values


def cell_list(tile: Tile) -> tuple[Ints, Ints]:
    """The row and column of each cell to compute: if symmetric, those above the diagonal."""
    height, width = tile.shape
    if tile.symmetric:
        return np.triu_indices(height, 1)
    return np.repeat(np.arange(height), width), np.tile(np.arange(width), height)


def block_of_cells(cells: Callable[[Ints, Ints], Floats], tile: Tile) -> Floats:
    """A block from a function that takes a list of pairs, as 64-bit positions."""
    rows, columns = cell_list(tile)
    values = np.full(tile.shape, np.nan)
    computed = cells(tile.left[rows].astype(np.int64), tile.right[columns].astype(np.int64))
    values[rows, columns] = computed
    if tile.symmetric:
        values[columns, rows] = computed
    return values


def distinct_columns(*lists: Ints) -> tuple[Ints, Ints]:
    """The columns in these lists, in order; and, by its own number, each one's place among them."""
    used = np.zeros(max(int(columns.max()) for columns in lists) + 1, bool)
    for columns in lists:
        used[columns] = True
    return np.flatnonzero(used), np.cumsum(used, dtype=np.int64) - 1


def covering_tiles(
    first: Ints, second: Ints, most: int = MOST_GROUPED
) -> Iterator[tuple[Tile, Ints, Ints, Ints]]:
    """Small tiles that hold these pairs: each, its pairs' numbers, and their rows and columns."""
    if not len(first):
        return
    groups = (distinct_columns(first)[1] // most).astype(np.uint16)[first]
    by_group = np.argsort(groups, kind="stable")
    for pairs in np.split(by_group, np.cumsum(np.bincount(groups))[:-1]):
        ones, others = first[pairs], second[pairs]
        (left, rows), (right, columns) = distinct_columns(ones), distinct_columns(others)
        both, places = distinct_columns(ones, others)
        if len(both) ** 2 <= 2 * len(left) * len(right):
            yield Tile.square(both), pairs, places[ones], places[others]
        else:
            yield Tile(left, right), pairs, rows[ones], columns[others]
