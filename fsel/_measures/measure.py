"""What every correlation method offers: the correlations of any columns with any others."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fsel._base.memory import as_slice, chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Outcome, Workers
from fsel._measures.tiles import Tile


@dataclass(frozen=True)
class Settings:
    pairwise: bool  # each pair uses its shared rows; if not, a column with a gap is undefined
    min_overlap: int = 2
    as_in_r: bool = False
    workers: Workers = field(default_factory=Workers)

    def fewest_rows(self, n_rows: int) -> int:
        """How many rows a pair must share to be defined."""
        return max(2, self.min_overlap, 0 if self.pairwise else n_rows)


class Schedule(NamedTuple):
    """How a measure's tiles are best handed out. It changes no value."""

    workers: Workers
    tile_width: int = 1024  # columns in a tile that is worth a task and still soon done
    seconds_per_cell: float = 0.0  # a guess, for one core
    uses_blas: bool = False

    @classmethod
    def of_a_kernel(cls, workers: Workers, n_columns: int, seconds_per_cell: float) -> "Schedule":
        """Ctrl-C cannot stop a compiled loop, so its tiles take 30 ms; and there are several."""
        width = np.clip(np.sqrt(0.03 / seconds_per_cell), 1, min(256, max(n_columns // 6, 64)))
        return cls(workers, int(width), seconds_per_cell)


class Measure(ABC):
    """Prepares each column once, then correlates any columns with any others."""

    n_columns: int
    schedule: Schedule
    tolerance = 0.0  # values this close are a near-tie, which rounding may have put either way
    # The products that it takes to replay a cell. None if R lacks the measure: near-ties are ties.
    replay_cost: float | None = None
    sizes: Ints | None = None  # each column's degrees of freedom, unless all have one

    @abstractmethod
    def block(self, tile: Tile) -> Floats:
        """[left, right]: a new array of correlations, NaN where undefined."""

    def replay(self, first: Ints, second: Ints) -> Floats:
        """Defined cells, to the bit as in R. A measure without a tolerance has them in `block`."""
        raise NotImplementedError

    def map_tiles(
        self, function: Callable[[Any, Tile], Outcome], tiles: list[Tile], send: bool = False
    ) -> Iterable[tuple[Tile, Outcome]]:
        """Each tile, with the outcome of `function(self, tile)`. Only `send` goes elsewhere."""
        workers, _, seconds_per_cell, uses_blas = self.schedule
        workers = workers if send else workers.local()
        seconds = seconds_per_cell * sum(len(tile.left) * len(tile.right) for tile in tiles)
        return zip(tiles, workers.map(function, self, tiles, seconds, uses_blas), strict=True)

    def map_upper_half(
        self, function: Callable[[Any, Tile], Outcome]
    ) -> Iterable[tuple[Tile, Outcome]]:
        """The same for the tiles on or above the matrix's diagonal."""
        workers, width, _, uses_blas = self.schedule
        if workers.remote:
            # A task costs more to send than to hand to a thread, but each worker needs several.
            width = min(width * (1 if uses_blas else 3), -(-self.n_columns // (2 * workers.count)))
        strips = [np.arange(chunk.start, chunk.stop) for chunk in chunks(self.n_columns, width)]
        # The diagonal's tiles are half the work, so coming last they even out the workers' loads.
        tiles = [Tile(*pair) for pair in combinations(strips, 2)] + list(map(Tile.square, strips))
        return progress(self.map_tiles(function, tiles, send=True), "Correlating", len(tiles))

    def whole_matrix(self) -> Floats:
        """With 1 on the diagonal."""
        matrix = np.empty((self.n_columns, self.n_columns))
        for tile, values in self.map_upper_half(type(self).block):
            tile.place(values, matrix)
        np.fill_diagonal(matrix, 1)
        return matrix


class Stored(Measure):
    """A matrix that exists already. It `departs_from_r` if it mends some of R's values."""

    def __init__(
        self, matrix: Floats, tolerance: float = 0.0, departs_from_r: bool = False
    ) -> None:
        self.matrix, self.n_columns, self.schedule = matrix, len(matrix), Schedule(Workers())
        self.tolerance, self.replay_cost = tolerance, None if tolerance else 0
        self.departs_from_r = departs_from_r

    def block(self, tile: Tile) -> Floats:
        rows, columns = as_slice(tile.left), as_slice(tile.right)
        if isinstance(rows, slice) or isinstance(columns, slice):
            return np.array(self.matrix[rows, columns])
        if not self.matrix.flags.c_contiguous:
            return np.asarray(self.matrix[np.ix_(rows, columns)])
        return self.matrix.take(rows[:, None].astype(np.intp) * self.n_columns + columns)
