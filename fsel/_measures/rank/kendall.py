"""Kendall's tau-b."""

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._measures.cells import block_of_cells
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.rank.kendall_kernel import count_pairs
from fsel._measures.rank.sorting import sorted_strips
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import wide
from fsel._measures.tiles import kernel_width
from fsel._tables.table import Table


class Kendall(Measure):
    """The counts are whole numbers, so every cell is exact from the start."""

    replay_cost = 0

    def __init__(self, table: Table, settings: Settings) -> None:
        self.n_columns, n_rows = table.n_columns, table.n_rows
        self.fewest_rows = settings.fewest_rows(n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        self.seconds_per_cell = 3e-9 * n_rows + 1e-7
        self.tile_width = kernel_width(self.seconds_per_cell, self.n_columns)

        strips = sorted_strips(table.in_memory(), bytes_per_value=8)
        self.order = np.empty((self.n_columns, n_rows), np.uint32)
        self.below = np.empty_like(self.order)  # how many of the column's values are smaller
        self.counts = np.empty(self.n_columns, np.int64)
        for strip in strips:
            self.order[strip.columns], self.counts[strip.columns] = strip.order, strip.counts
            below = self.below[strip.columns].reshape(-1)
            if strip.starts_run.all():
                below[strip.places] = np.arange(n_rows, dtype=np.uint32)
            else:
                below[strip.places.reshape(-1)] = np.repeat(*strip.runs())

    def block(self, tile: Tile) -> Floats:
        return block_of_cells(self._cells, tile)

    def _cells(self, first: Ints, second: Ints) -> Floats:
        counts = np.zeros((4, len(first)), np.int64)
        count_pairs(self.order, self.below, self.counts, first, second, self.fewest_rows, counts)
        n_shared, *sums = counts
        # R sums over ordered pairs of rows, and the factor 2 shows in the rounding of the roots.
        values = rounded_correlation(self.rounding, *(wide(2.0 * total) for total in sums))
        values[n_shared < self.fewest_rows] = np.nan
        return values
