"""Kendall's tau-b, from exact counts of the concordant and tied pairs of rows."""

from itertools import pairwise

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._measures.levels import Levels
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.rank.kendall_kernel import PairCounts, count_pairs
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import wide
from fsel._measures.tiles import Tile, block_of_cells
from fsel._tables.table import MemoryTable


class Kendall(Measure):
    """Kendall's tau-b. Its counts are whole numbers, so every cell is R's without a replay."""

    replay_cost = 0

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.n_columns = table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        seconds_per_cell = 3e-9 * table.n_rows + 1e-7
        self.schedule = Schedule.of_a_kernel(settings.workers, self.n_columns, seconds_per_cell)
        self.levels = Levels.of(table)
        _recode_as_lowest_ranks(self.levels)

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations."""
        return block_of_cells(self._cells, tile)

    def _cells(self, first: Ints, second: Ints) -> Floats:
        """Return the correlations of these pairs of columns."""
        counts = PairCounts(*np.zeros((4, len(first)), np.int64))
        count_pairs(self.levels, first, second, self.fewest_rows, counts)
        # R sums over ordered pairs of rows, and the factor 2 shows in the rounding of the roots.
        values = rounded_correlation(
            self.rounding,
            wide(2.0 * counts.net_concordant),
            wide(2.0 * counts.untied_in_x),
            wide(2.0 * counts.untied_in_y),
        )
        return np.where(counts.n_shared < self.fewest_rows, np.nan, values)


def _recode_as_lowest_ranks(levels: Levels) -> None:
    """Overwrite each code with the number of smaller values in its column.

    A missing value gets the number of all the values that are present, so it ranks after them.
    """
    for codes, (start, stop) in zip(levels.codes, pairwise(levels.starts), strict=True):
        # A code's rows start where the previous code's end. Code 0 wraps round to the last end.
        n_smaller = np.roll(levels.ends[start:stop], 1)
        codes[:] = n_smaller[codes]
