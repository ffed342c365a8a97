"""What every correlation method offers: the correlations of any columns with any others."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np

from fsel._base.memory import as_slice, chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Outcome, Workers
from fsel._measures.tiles import Tile

_SECONDS_PER_COMPILED_TILE = 0.03  # Ctrl-C cannot stop a compiled loop, so each must end soon

SomeMeasure = TypeVar("SomeMeasure", bound="Measure")


@dataclass(frozen=True)
class Settings:
    """The options that every measure is built with."""

    # Whether each pair uses its shared rows. If not, a column with a missing value is undefined.
    pairwise: bool
    min_overlap: int = 2
    as_in_r: bool = False
    repairs_as_r: bool = True  # whether an indefinite polychoric matrix gets R's slow repair
    workers: Workers = field(default_factory=Workers)

    def fewest_rows(self, n_rows: int) -> int:
        """Return how many of a table's `n_rows` a pair must share to be defined."""
        return max(2, self.min_overlap, 0 if self.pairwise else n_rows)


class Schedule(NamedTuple):
    """How a measure's tiles are best handed out. It changes no value."""

    workers: Workers
    tile_width: int = 1024  # columns in a tile that is worth a task and still soon done
    seconds_per_cell: float = 0.0  # a guess, for one core
    uses_blas: bool = False

    @classmethod
    def of_a_kernel(cls, workers: Workers, n_columns: int, seconds_per_cell: float) -> "Schedule":
        """Return a schedule for a compiled loop: short tiles, and enough of them to share out."""
        width = np.sqrt(_SECONDS_PER_COMPILED_TILE / seconds_per_cell)
        widest = min(256, max(n_columns // 6, 64))
        return cls(workers, int(np.clip(width, 1, widest)), seconds_per_cell)


class Measure(ABC):
    """Prepares each column once, then correlates any columns with any others."""

    n_columns: int
    schedule: Schedule
    # Values this close are a near-tie, which rounding may have put in either order.
    tolerance = 0.0
    # The number of products that it takes to replay a cell. It is None if R lacks the measure, and
    # near-ties then count as ties.
    replay_cost: float | None = None
    # Whether the table is short and complete, so that `replay_rows` is the cheaper way to replay.
    is_short = False
    # Each column's degrees of freedom, or None if all have one.
    sizes: Ints | None = None

    @abstractmethod
    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations as a new [left, right] array, NaN where undefined."""

    def replay(self, first: Ints, second: Ints) -> Floats:
        """Return R's value, to the last bit, for each defined pair `(first[k], second[k])`.

        A measure without a tolerance needs no replay: its `block` has R's values already.
        """
        raise NotImplementedError

    def replay_rows(self, columns: Ints) -> Floats:
        """Return R's values in these rows of the matrix, if the table `is_short`."""
        raise NotImplementedError

    def map_tiles(
        self: SomeMeasure,
        function: Callable[[SomeMeasure, Tile], Outcome],
        tiles: list[Tile],
        send: bool = False,
    ) -> Iterable[tuple[Tile, Outcome]]:
        """Return each tile, in order, with the outcome of `function(self, tile)`.

        The work stays in this process unless `send` allows it to be sent to remote workers.
        """
        schedule = self.schedule
        workers = schedule.workers if send else schedule.workers.local()
        n_cells = sum(len(tile.left) * len(tile.right) for tile in tiles)
        seconds = schedule.seconds_per_cell * n_cells
        outcomes = workers.map(function, self, tiles, seconds, schedule.uses_blas)
        return zip(tiles, outcomes, strict=True)

    def map_upper_half(
        self: SomeMeasure, function: Callable[[SomeMeasure, Tile], Outcome]
    ) -> Iterable[tuple[Tile, Outcome]]:
        """Apply `map_tiles` to tiles that cover the matrix on and above its diagonal."""
        workers = self.schedule.workers
        width = self.schedule.tile_width
        if workers.remote:
            # A task costs more to send than to hand to a thread, but each worker needs several.
            if not self.schedule.uses_blas:
                width *= 3
            width = min(width, ceil(self.n_columns / (2 * workers.count)))

        strips = [np.arange(chunk.start, chunk.stop) for chunk in chunks(self.n_columns, width)]
        tiles = [Tile(left, right) for left, right in combinations(strips, 2)]
        # A tile on the diagonal is half the work, so these come last to even out the loads.
        tiles += [Tile.square(strip) for strip in strips]
        return progress(self.map_tiles(function, tiles, send=True), "Correlating", len(tiles))

    def whole_matrix(self) -> Floats:
        """Return the whole correlation matrix, with 1 on the diagonal."""
        matrix = np.empty((self.n_columns, self.n_columns))
        for tile, values in self.map_upper_half(type(self).block):
            tile.place(values, matrix)
        np.fill_diagonal(matrix, 1)
        return matrix


class Stored(Measure):
    """A matrix that exists already. It `departs_from_r` if it corrects some of R's values."""

    def __init__(
        self, matrix: Floats, tolerance: float = 0.0, departs_from_r: bool = False
    ) -> None:
        self.matrix = matrix
        self.n_columns = len(matrix)
        self.schedule = Schedule(Workers())
        self.tolerance = tolerance
        self.replay_cost = None if tolerance else 0
        self.departs_from_r = departs_from_r

    def block(self, tile: Tile) -> Floats:
        """Return a copy of the tile's cells, by the fastest indexing that applies."""
        rows = as_slice(tile.left)
        columns = as_slice(tile.right)
        if isinstance(rows, slice) or isinstance(columns, slice):
            return np.array(self.matrix[rows, columns])
        if not self.matrix.flags.c_contiguous:
            return np.asarray(self.matrix[np.ix_(rows, columns)])
        flat_indices = rows[:, None].astype(np.intp) * self.n_columns + columns
        return self.matrix.take(flat_indices)
