"""Kendall's tau-b."""

from itertools import pairwise

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._measures.levels import Levels
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import wide
from fsel._measures.tiles import Tile, block_of_cells
from fsel._tables.table import MemoryTable


class Kendall(Measure):
    """The counts are whole numbers, so every cell is exact from the start."""

    replay_cost = 0

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.n_columns, self.fewest_rows = table.n_columns, settings.fewest_rows(table.n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        seconds = 3e-9 * table.n_rows + 1e-7
        self.schedule = Schedule.of_a_kernel(settings.workers, self.n_columns, seconds)
        self.levels = codes, _, ends, starts = Levels.of(table)
        for own, (start, stop) in zip(codes, pairwise(starts), strict=True):
            own[:] = np.roll(ends[start:stop], 1)[own]  # as `count_pairs` takes them

    def block(self, tile: Tile) -> Floats:
        return block_of_cells(self._cells, tile)

    def _cells(self, first: Ints, second: Ints) -> Floats:
        from fsel._measures.rank.kendall_kernel import count_pairs  # loads numba

        counts = np.zeros((4, len(first)), np.int64)
        count_pairs(self.levels, first, second, self.fewest_rows, counts)
        n_shared, *sums = counts
        # R sums over ordered pairs of rows, and the factor 2 shows in the rounding of the roots.
        values = rounded_correlation(self.rounding, *(wide(2.0 * total) for total in sums))
        return np.where(n_shared < self.fewest_rows, np.nan, values)
