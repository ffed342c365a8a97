"""The first seam: what every correlation method offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._tables.table import runs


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
