"""What every correlation method offers: the correlations of any columns with any others."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsel._base.memory import as_slice
from fsel._base.types import Floats, Ints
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
    tolerance = 0.0  # values this close are a near-tie, which rounding may have put either way
    # The products that it takes to replay a cell. None if R lacks the measure: near-ties are ties.
    replay_cost: float | None = None
    sizes: Ints | None = None  # each column's degrees of freedom, unless all have one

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

    def replay(self, first: Ints, second: Ints) -> Floats:
        """Defined cells, to the bit as in R. A measure without a tolerance has them in `block`."""
        raise NotImplementedError


class Stored(Measure):
    """A matrix that exists already."""

    can_travel = False  # reading a cell costs less than sending it

    def __init__(self, matrix: Floats, tolerance: float = 0.0) -> None:
        self.matrix, self.n_columns, self.tolerance = matrix, len(matrix), tolerance
        self.replay_cost = None if tolerance else 0

    def block(self, tile: Tile) -> Floats:
        rows, columns = as_slice(tile.left), as_slice(tile.right)
        if isinstance(rows, slice) or isinstance(columns, slice):
            return np.array(self.matrix[rows, columns])
        if not self.matrix.flags.c_contiguous:
            return np.asarray(self.matrix[np.ix_(rows, columns)])
        return self.matrix.take(rows[:, None].astype(np.intp) * self.n_columns + columns)
