"""The first seam: what every correlation method offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from fsel._messages import progress
from fsel._table import runs
from fsel._types import Floats, Ints, Mask
from fsel._workers import Outcome, Workers

BlockFunction: TypeAlias = Callable[[Ints, Ints], Floats]
AnyMeasure = TypeVar("AnyMeasure", bound="Measure")


@dataclass(frozen=True)
class Gaps:
    """How missing values are treated."""

    pairwise: bool  # each pair uses its shared rows; if not, a column with a gap is undefined
    min_overlap: int = 2

    def fewest_rows(self, n_rows: int) -> int:
        """How many rows a pair must share to be defined."""
        return max(2, self.min_overlap, 0 if self.pairwise else n_rows)


class Measure(ABC):
    """Prepares each column once, then correlates any columns with any others."""

    n_columns: int
    error = 0.0  # a bound on the distance between `block` and `exact_block`
    tile_width = 1024  # columns in a block that is worth a task and still soon done
    seconds_per_cell = 0.0  # a guess, for one core
    uses_blas = False
    can_travel = True  # whether to send it to other processes, for which it must fit in memory

    @abstractmethod
    def block(self, left: Ints, right: Ints) -> Floats:
        """A new array of correlations, NaN where undefined; symmetric if `left is right`."""

    def exact_block(self, left: Ints, right: Ints) -> Floats:
        """The same cells to the last bit as R has them."""
        return self.block(left, right)

    def exact_rows(self, left: Ints, right: Ints) -> Floats:
        """An exact block of any size, computed a bounded piece at a time."""
        values = np.empty((len(left), len(right)))
        for rows in runs(len(left), self.tile_width):
            for columns in runs(len(right), self.tile_width):
                values[rows, columns] = self.exact_block(left[rows], right[columns])
        return values

    def exact_cells(self, first: Ints, second: Ints) -> Floats:
        """Scattered cells, cut from small exact blocks."""
        values = np.empty(len(first))
        order = np.argsort(first, kind="stable")
        starts = np.flatnonzero(np.diff(first[order], prepend=-1))[::64]
        for cells in np.split(order, starts[1:]):
            left, rows = np.unique(first[cells], return_inverse=True)
            right, columns = np.unique(second[cells], return_inverse=True)
            values[cells] = self.exact_rows(left, right)[rows, columns]
        return values

    def __sizeof__(self) -> int:
        # Dask sends an argument to the workers once, not with each task, only if it looks large.
        arrays = (value for value in vars(self).values() if isinstance(value, np.ndarray))
        return 2**12 + sum(array.nbytes for array in arrays)


class Tile(NamedTuple):
    """A block of the matrix, on or above its diagonal."""

    left: slice
    right: slice

    def columns(self) -> tuple[Ints, Ints]:
        left = np.arange(self.left.start, self.left.stop)
        return left, left if self.left == self.right else np.arange(
            self.right.start, self.right.stop
        )


def map_tiles(
    function: Callable[[AnyMeasure, Tile], Outcome], measure: AnyMeasure, workers: Workers
) -> Iterable[tuple[Tile, Outcome]]:
    """Apply a function to each tile of the matrix's upper half."""
    width = measure.tile_width
    if workers.configured and measure.can_travel:
        width = min(width, -(-measure.n_columns // (2 * workers.count)))  # work for every worker
    strips = runs(measure.n_columns, width)
    # The diagonal's tiles are half the work, so coming last they even out the workers' loads.
    tiles = [Tile(*pair) for pair in combinations(strips, 2)] + [Tile(s, s) for s in strips]
    seconds = measure.seconds_per_cell * measure.n_columns**2 / 2
    if not measure.can_travel:
        workers = workers.at_home()
    outcomes = workers.map(function, measure, tiles, seconds, measure.uses_blas)
    return progress(zip(tiles, outcomes, strict=True), "Correlating", len(tiles))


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


def kernel_width(seconds_per_cell: float, n_columns: int) -> int:
    """A tile width for compiled loops, which Ctrl-C cannot stop: brief tiles, and several."""
    return int(np.clip(np.sqrt(0.03 / seconds_per_cell), 1, min(256, max(n_columns // 6, 64))))
