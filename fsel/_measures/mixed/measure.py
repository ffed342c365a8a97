"""Pearson's r between numbers, and a bias-corrected Cramér's V wherever a label takes part."""

from functools import partial

import numpy as np

from fsel._base.numerics import SAME_SCORE, Floats, Ints
from fsel._measures.deviations import near_tie
from fsel._measures.levels import Levels
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.mixed.correlation_ratio import explained_by_levels
from fsel._measures.pearson.measure import Pearson
from fsel._measures.tiles import Tile, block_of_cells, block_of_two_kinds
from fsel._tables.columns import Kind
from fsel._tables.table import MemoryTable

_MOST_LEVELS_TOGETHER = 500  # a label with more would slow down the others that are summed with it


@np.errstate(all="ignore")
def corrected_association(
    phi2: Floats, x_size: Floats | int, y_size: Floats, n_rows: Floats
) -> Floats:
    """√(max(0, φ² − ab/m) / (a − a²/m)), with the sizes a ≤ b and m = n − 1 (Bergsma 2013)."""
    a, b, m = np.minimum(x_size, y_size), np.maximum(x_size, y_size), n_rows - 1
    excess, most = phi2 - a * b / m, a - a * a / m
    # The root would turn what rounding leaves of a zero into 1e-8.
    excess, most = (np.where(term < SAME_SCORE * a, 0, term) for term in (excess, most))
    return np.where((most > 0) & (m > 0), np.sqrt(np.minimum(excess / most, 1)), np.nan)


class Mixed(Measure):
    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.table, self.n_columns, self.tolerance = table, table.n_columns, near_tie(table.n_rows)
        self.fewest_rows = settings.fewest_rows(table.n_rows)
        self.nominal = table.of_kind(Kind.NOMINAL)
        self.labels, self.numbers = np.flatnonzero(self.nominal), np.flatnonzero(~self.nominal)
        self.pearson = Pearson(table.take_columns(self.numbers), settings)
        self.levels = Levels.of(table.take_columns(self.labels))
        self.sizes = np.ones(self.n_columns, np.int64)
        self.sizes[self.labels] = self.levels.n_levels - 1
        seconds = 1e-9 * table.n_rows + 1e-7
        schedule = Schedule.of_a_kernel(table.usable(settings.workers), self.n_columns, seconds)
        self.schedule = schedule._replace(tile_width=2 * schedule.tile_width)

    def block(self, tile: Tile) -> Floats:
        within, others = partial(block_of_cells, self._between_labels), self.pearson.block
        return block_of_two_kinds(tile, self.nominal, within, self._labels_with_numbers, others)

    def _between_labels(self, first: Ints, second: Ints) -> Floats:
        from fsel._measures.mixed.kernel import cross_pairs  # loads numba

        found = np.empty((5, len(first)))
        # Empty for no weights, so that the kernel is compiled just once.
        weights = np.empty(0) if self.table.weights is None else self.table.weights
        cross_pairs(self.levels, weights, first, second, found)
        phi_squared, x_levels, y_levels, n_rows, effective_rows = found
        values = corrected_association(phi_squared, x_levels - 1, y_levels - 1, effective_rows)
        return np.where(n_rows >= self.fewest_rows, values, np.nan)

    def _labels_with_numbers(self, tile: Tile) -> Floats:
        values = np.empty(tile.shape)
        alone = self.levels.n_levels[tile.left] > _MOST_LEVELS_TOGETHER
        for rows in filter(len, [np.flatnonzero(~alone), *np.flatnonzero(alone)[:, None]]):
            labels, numbers = self.labels[tile.left[rows]], self.numbers[tile.right]
            share, n_levels, n_rows, effective_rows = explained_by_levels(
                self.table, labels, numbers
            )
            corrected = corrected_association(share, 1, n_levels - 1, effective_rows)
            values[rows] = np.where(n_rows >= self.fewest_rows, corrected, np.nan)
        return values
