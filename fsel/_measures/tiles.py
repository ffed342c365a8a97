"""Tiles of the matrix, and assembling one from parts that are computed in different ways."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fsel._base.memory import as_slice
from fsel._base.numerics import Floats, Ints, Mask

_MOST_GROUPED = 256  # columns; preparing so many costs about as much as multiplying them


class Tile(NamedTuple):
    """The cells of the matrix that pair each left column with each right one."""

    left: Ints
    right: Ints
    symmetric: bool = False  # both sides are the same, so half of the work will do

    @classmethod
    def square(cls, columns: Ints) -> "Tile":
        return cls(columns, columns, True)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def through(self, positions: Ints) -> "Tile":
        """The same tile, with each column renumbered."""
        return Tile(positions[self.left], positions[self.right], self.symmetric)

    def place(self, values: NDArray[Any], matrix: NDArray[Any]) -> None:
        """Write the tile and its mirror image. Its columns must be consecutive."""
        left, right = as_slice(self.left), as_slice(self.right)
        matrix[left, right] = values
        if not self.symmetric:
            matrix[right, left] = values.T


BlockFunction: TypeAlias = Callable[[Tile], Floats]


@np.errstate(all="ignore")
def column_products(vectors: Floats, tile: Tile) -> Floats:
    """Of the rows of `vectors`, which is [column, row]."""
    left = vectors[as_slice(tile.left)]
    # Given the same array twice, NumPy computes half of the product and mirrors it.
    return left @ (left if tile.symmetric else vectors[as_slice(tile.right)]).T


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


def block_of_two_kinds(
    tile: Tile, kind: Mask, within: BlockFunction, across: BlockFunction, others: BlockFunction
) -> Floats:
    """Each function gets the columns numbered within their own kind."""
    values, places = np.empty(tile.shape), np.where(kind, kind.cumsum(), (~kind).cumsum()) - 1
    fill_within(values, tile, lambda part: within(part.through(places)), kind)
    fill_across(values, tile, lambda part: across(part.through(places)), kind, ~kind)
    fill_within(values, tile, lambda part: others(part.through(places)), ~kind)
    return values


def block_with_missing(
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


def block_of_cells(cells: Callable[[Ints, Ints], Floats], tile: Tile) -> Floats:
    """A block from a function that takes a list of pairs, as 64-bit positions."""
    wanted, values = np.ones(tile.shape, bool), np.full(tile.shape, np.nan)
    rows, columns = np.nonzero(np.triu(wanted, 1) if tile.symmetric else wanted)
    if len(rows):
        values[rows, columns] = cells(*np.array([tile.left[rows], tile.right[columns]], np.int64))
    if tile.symmetric:
        values[columns, rows] = values[rows, columns]
    return values


def distinct_columns(*lists: Ints) -> tuple[Ints, Ints]:
    """The columns in these lists, in order; and, by its own number, each one's place among them."""
    used = np.zeros(max(int(columns.max()) for columns in lists) + 1, bool)
    for columns in lists:
        used[columns] = True
    return np.flatnonzero(used), np.cumsum(used, dtype=np.int64) - 1


def covering_tiles(first: Ints, second: Ints) -> Iterator[tuple[Tile, Ints, Ints, Ints]]:
    """Small tiles that hold these pairs: each, its pairs' numbers, and their rows and columns."""
    if not len(first):
        return
    groups = (distinct_columns(first)[1] // _MOST_GROUPED).astype(np.uint16)[first]
    by_group = np.argsort(groups, kind="stable")
    for pairs in np.split(by_group, np.cumsum(np.bincount(groups))[:-1]):
        ones, others = first[pairs], second[pairs]
        (left, rows), (right, columns) = distinct_columns(ones), distinct_columns(others)
        both, places = distinct_columns(ones, others)
        if len(both) ** 2 <= 2 * len(left) * len(right):
            yield Tile.square(both), pairs, places[ones], places[others]
        else:
            yield Tile(left, right), pairs, rows[ones], columns[others]
