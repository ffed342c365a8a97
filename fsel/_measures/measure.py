"""What every correlation method offers: the correlations of any columns with any others."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsel._base.blocks import as_slice, runs
from fsel._base.types import Floats, Ints, Mask
from fsel._base.workers import Workers


@dataclass(frozen=True)
class Settings:
    pairwise: bool  # each pair uses its shared rows; if not, a column with a gap is undefined
    min_overlap: int = 2
    as_in_r: bool = False
    workers: Workers = field(default_factory=Workers)

    def fewest_rows(self, n_rows: int) -> int:
        """How many rows a pair must share to be defined."""
        return max(2, self.min_overlap, 0 if self.pairwise else n_rows)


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


class Measure(ABC):
    """Prepares each column once, then correlates any columns with any others."""

    n_columns: int
    error = 0.0  # a bound on the distance between `block` and `exact_block`
    tie = 0.0  # where there is no last bit of R's to match, values this close count as equal
    sizes: Ints | None = None  # each column's degrees of freedom, unless all have one
    overlaps: Floats | None = None  # each pair's shared rows, if a block has counted them all

    tile_width = 1024  # columns in a tile that is worth a task and still soon done
    seconds_per_cell = 0.0  # a guess, for one core
    uses_blas = False
    replaces_blas = False  # so it takes the threads that BLAS would have had
    can_travel = True  # whether to send it to other processes, for which it must fit in memory
    departs_from_r = False  # some values are right where R's are wrong
    is_dear = False  # no cell should be computed twice, so the matrix is stored

    @abstractmethod
    def block(self, tile: Tile) -> Floats:
        """A new array of correlations, NaN where undefined."""

    def exact_block(self, tile: Tile) -> Floats:
        """The same cells to the last bit as R has them. The tile may be of any size."""
        pieces = runs(len(tile.left), self.tile_width)
        return np.vstack([self.block(Tile(tile.left[rows], tile.right)) for rows in pieces])

    def exact_cells(self, first: Ints, second: Ints) -> Floats:
        """Scattered cells to the last bit. Only a measure with an `error` is asked."""
        raise NotImplementedError

    def are_twins(self, first: Ints, second: Ints, signs: Floats) -> Mask:
        """Pairs that are known to have the very same correlations, but for these signs."""
        return np.zeros(len(first), bool)


class Stored(Measure):
    """A matrix that exists already."""

    can_travel = False  # reading a cell costs less than sending it

    def __init__(self, matrix: Floats, tie: float = 0.0) -> None:
        self.matrix, self.n_columns, self.tie = matrix, len(matrix), tie

    def block(self, tile: Tile) -> Floats:
        rows, columns = as_slice(tile.left), as_slice(tile.right)
        if isinstance(rows, slice) or isinstance(columns, slice):
            return np.array(self.matrix[rows, columns])
        if not self.matrix.flags.c_contiguous:
            return np.asarray(self.matrix[np.ix_(rows, columns)])
        return self.matrix.take(rows[:, None].astype(np.intp) * self.n_columns + columns)
