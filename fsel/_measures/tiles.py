"""Tiles of the correlation matrix, and assembling one from parts that are computed differently.

A tile names some cells of the matrix. A block is the array of their values.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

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
        """Return the tile that pairs these columns with each other."""
        return cls(columns, columns, symmetric=True)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the tile's block."""
        return len(self.left), len(self.right)

    def through(self, positions: Ints) -> "Tile":
        """Return the same tile with each column j renumbered as `positions[j]`."""
        return Tile(positions[self.left], positions[self.right], self.symmetric)

    def place(self, values: NDArray[np.generic], matrix: NDArray[np.generic]) -> None:
        """Write the tile's block, and its mirror image, into the whole matrix.

        The columns of each side must be consecutive.
        """
        left = as_slice(self.left)
        right = as_slice(self.right)
        matrix[left, right] = values
        if not self.symmetric:
            matrix[right, left] = values.T


BlockFunction: TypeAlias = Callable[[Tile], Floats]


@np.errstate(all="ignore")
def column_products(vectors: Floats, tile: Tile) -> Floats:
    """Return the inner products of the tile's columns, given `vectors` as [column, row]."""
    left = vectors[as_slice(tile.left)]
    # Given the same array twice, NumPy computes half of the product and mirrors it.
    right = left if tile.symmetric else vectors[as_slice(tile.right)]
    return left @ right.T


def fill_within(values: Floats, tile: Tile, block: BlockFunction, kind: Mask) -> None:
    """Fill in the cells of `values` that pair two columns of one kind.

    `kind` is a mask over all the columns of the matrix.
    """
    rows = np.flatnonzero(kind[tile.left])
    columns = np.flatnonzero(kind[tile.right])
    if len(rows) and len(columns):
        part = Tile(tile.left[rows], tile.right[columns], tile.symmetric)
        values[np.ix_(rows, columns)] = block(part)


def fill_across(values: Floats, tile: Tile, block: BlockFunction, kind: Mask, other: Mask) -> None:
    """Fill in the cells of `values` that pair a column of `kind` with one of the `other` kind.

    `block` always gets the columns of `kind` on its left.
    """
    upright = (values, tile.left, tile.right)
    transposed = (values.T, tile.right, tile.left)
    part = None
    for cells, left, right in (upright, transposed):
        rows = np.flatnonzero(kind[left])
        columns = np.flatnonzero(other[right])
        if len(rows) and len(columns):
            # A symmetric tile is its own transpose, so one part serves both.
            if part is None or not tile.symmetric:
                part = block(Tile(left[rows], right[columns]))
            cells[np.ix_(rows, columns)] = part


def block_of_two_kinds(
    tile: Tile, kind: Mask, within: BlockFunction, across: BlockFunction, others: BlockFunction
) -> Floats:
    """Return a block in which the columns of `kind` are treated differently from the rest.

    `within` computes the pairs of two such columns, `across` the pairs with one (on its left), and
    `others` the pairs with none. Each function gets the columns numbered within their own kind.
    """
    positions = np.where(kind, kind.cumsum(), (~kind).cumsum()) - 1
    values = np.empty(tile.shape)
    fill_within(values, tile, lambda part: within(part.through(positions)), kind)
    fill_across(values, tile, lambda part: across(part.through(positions)), kind, ~kind)
    fill_within(values, tile, lambda part: others(part.through(positions)), ~kind)
    return values


def block_with_missing(
    tile: Tile, incomplete: Mask, complete_block: BlockFunction, incomplete_block: BlockFunction
) -> Floats:
    """Return a block in which only the pairs with an `incomplete` column take the slower way."""
    if incomplete[tile.left].all() or incomplete[tile.right].all():
        return incomplete_block(tile)

    values = complete_block(tile)
    if incomplete.any():
        fill_within(values, tile, incomplete_block, incomplete)
        fill_across(values, tile, incomplete_block, incomplete, ~incomplete)
    return values


def block_of_cells(cells: Callable[[Ints, Ints], Floats], tile: Tile) -> Floats:
    """Return a block computed by `cells(first, second)`, which gives a value for each pair.

    `first` and `second` are 64-bit column positions. Of a symmetric tile only the upper triangle
    is computed, and the diagonal is NaN.
    """
    wanted = np.ones(tile.shape, bool)
    if tile.symmetric:
        wanted = np.triu(wanted, 1)
    rows, columns = np.nonzero(wanted)

    values = np.full(tile.shape, np.nan)
    if len(rows):
        first = tile.left[rows].astype(np.int64, copy=False)
        second = tile.right[columns].astype(np.int64, copy=False)
        values[rows, columns] = cells(first, second)
    if tile.symmetric:
        values[columns, rows] = values[rows, columns]
    return values


def distinct_columns(*lists: Ints) -> tuple[Ints, Ints]:
    """Return the distinct columns in these lists, in ascending order, and a way to find each.

    The result is `(columns, positions)`, where `columns[positions[j]] == j` for each listed j.
    """
    highest = max(int(columns.max()) for columns in lists)
    used = np.zeros(highest + 1, bool)
    for columns in lists:
        used[columns] = True
    return np.flatnonzero(used), np.cumsum(used, dtype=np.int64) - 1


class CoveringTile(NamedTuple):
    """A tile, and where it holds some of a list of pairs."""

    tile: Tile
    pairs: Ints  # their indices in the list
    rows: Ints  # each one's row in the tile's block
    columns: Ints  # and its column there


def covering_tiles(first: Ints, second: Ints) -> Iterator[CoveringTile]:
    """Yield small tiles that together hold every pair `(first[k], second[k])`."""
    if not len(first):
        return

    # Group the pairs by their first column. NumPy sorts 16-bit keys in linear time.
    _, first_positions = distinct_columns(first)
    groups = (first_positions // _MOST_GROUPED).astype(np.uint16)[first]
    by_group = np.argsort(groups, kind="stable")
    group_ends = np.cumsum(np.bincount(groups))

    for pairs in np.split(by_group, group_ends[:-1]):
        firsts = first[pairs]
        seconds = second[pairs]
        left, rows = distinct_columns(firsts)
        right, columns = distinct_columns(seconds)
        both, positions = distinct_columns(firsts, seconds)
        # A symmetric tile costs half as much for each cell.
        if len(both) ** 2 <= 2 * len(left) * len(right):
            yield CoveringTile(Tile.square(both), pairs, positions[firsts], positions[seconds])
        else:
            yield CoveringTile(Tile(left, right), pairs, rows[firsts], columns[seconds])
