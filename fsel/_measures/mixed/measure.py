"""Pearson's r between numeric columns, and measures on its scale for categorical ones.

Two categorical columns get Cramér's V, and a categorical and a numeric one the correlation ratio.
Both are corrected for bias. Ordered columns count as numeric here.
"""

from functools import partial

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import SAME_SCORE, Floats, Ints
from fsel._base.workers import on_blas_threads
from fsel._measures.deviations import near_tie
from fsel._measures.levels import Levels
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.mixed.correlation_ratio import explained_by_levels
from fsel._measures.pearson.measure import Pearson
from fsel._measures.tiles import Tile, block_of_cells, block_of_two_kinds
from fsel._tables.columns import Kind
from fsel._tables.table import MemoryTable

# A categorical column with more levels would slow down the others that are summed with it.
_MOST_LEVELS_TOGETHER = 500
_SECONDS_PER_TASK = 0.003  # enough to repay a thread, and short enough for Ctrl-C


@np.errstate(all="ignore")
def corrected_v(phi_squared: Floats, x_size: Floats, y_size: Floats, n_rows: Floats) -> Floats:
    """Return Cramér's V with the bias correction of Bergsma (2013).

    V = √(max(0, φ² − ab/m) / (a − a²/m)), where m = n − 1, and a ≤ b are the two sizes. A column's
    size is its degrees of freedom: one less than its number of levels.
    """
    a = np.minimum(x_size, y_size)
    b = np.maximum(x_size, y_size)
    m = n_rows - 1
    excess = phi_squared - a * b / m
    largest = a - a * a / m

    # The root would turn what rounding leaves of a zero into 1e-8.
    excess = np.where(excess < SAME_SCORE * a, 0, excess)
    largest = np.where(largest < SAME_SCORE * a, 0, largest)

    is_defined = (largest > 0) & (m > 0)
    return np.where(is_defined, np.sqrt(np.minimum(excess / largest, 1)), np.nan)


@np.errstate(all="ignore")
def corrected_eta(eta_squared: Floats, size: Floats, n_rows: Floats) -> Floats:
    """Return the root of a number's adjusted R² on a categorical column: Kelley's (1935) ε.

    ε = √(max(0, η² − b/m) / max(1 − b/m, ½)), where b is the size and m = n − 1. The floor of ½
    gives an identifier 0, where the adjusted R² would be 0 / 0.
    """
    m = n_rows - 1
    by_chance = size / m
    excess = eta_squared - by_chance
    excess = np.where(excess < SAME_SCORE, 0, excess)  # as in `corrected_v`
    squared = np.minimum(excess / np.maximum(1 - by_chance, 0.5), 1)
    return np.where((size > 0) & (m > 0), np.sqrt(squared), np.nan)


class Mixed(Measure):
    """The association of any two columns, by the measure that suits their kinds."""

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.table = table
        self.n_columns = table.n_columns
        self.tolerance = near_tie(table.n_rows)
        self.fewest_rows = settings.fewest_rows(table.n_rows)

        self.is_categorical = table.of_kind(Kind.NOMINAL)
        self.categorical = np.flatnonzero(self.is_categorical)
        self.numeric = np.flatnonzero(~self.is_categorical)
        self.pearson = Pearson(table.take_columns(self.numeric), settings)
        self.levels = Levels.of_categories(table.take_columns(self.categorical))
        self.sizes = np.ones(self.n_columns, np.int64)
        self.sizes[self.categorical] = self.levels.n_levels - 1

        workers = table.usable(settings.workers)
        # Each tile reads its columns again, so the tiles are wide, and share out their own work.
        self._seconds_per_cell = 1e-9 * table.n_rows + 1e-7
        self.schedule = Schedule(workers, 256, self._seconds_per_cell)

    def block(self, tile: Tile) -> Floats:
        """Return the tile's associations, as [left, right]."""
        return block_of_two_kinds(
            tile,
            self.is_categorical,
            within=partial(block_of_cells, self._between_categorical),
            across=self._categorical_with_numeric,
            others=self.pearson.block,
        )

    def _between_categorical(self, first: Ints, second: Ints) -> Floats:
        """Return the corrected V of each pair, given as positions among the categorical columns."""
        from fsel._measures.mixed.kernel import cross_pairs  # loads numba

        # Empty for no weights, so that the kernel is compiled just once.
        weights = np.empty(0) if self.table.weights is None else self.table.weights

        def cross(chunk: slice) -> Floats:
            statistics = np.empty((5, chunk.stop - chunk.start))
            cross_pairs(self.levels, weights, first[chunk], second[chunk], statistics)
            return statistics

        pairs_at_once = int(_SECONDS_PER_TASK / self._seconds_per_cell)
        statistics = np.hstack(list(on_blas_threads(cross, chunks(len(first), pairs_at_once))))
        phi_squared, x_levels, y_levels, n_rows, effective_rows = statistics

        values = corrected_v(phi_squared, x_levels - 1, y_levels - 1, effective_rows)
        return np.where(n_rows >= self.fewest_rows, values, np.nan)

    def _categorical_with_numeric(self, tile: Tile) -> Floats:
        """Return the corrected correlation ratio, as [categorical column, numeric column]."""
        has_many_levels = self.levels.n_levels[tile.left] > _MOST_LEVELS_TOGETHER
        groups = []  # of the block's rows that are computed together
        if not has_many_levels.all():
            groups.append(np.flatnonzero(~has_many_levels))
        for row in np.flatnonzero(has_many_levels):
            groups.append(np.array([row]))

        numeric = self.numeric[tile.right]
        values = np.empty(tile.shape)
        for rows in groups:
            categorical = self.categorical[tile.left[rows]]
            explained = explained_by_levels(self.table, categorical, numeric)
            corrected = corrected_eta(
                explained.eta_squared, explained.n_levels - 1, explained.effective_rows
            )
            values[rows] = np.where(explained.n_rows >= self.fewest_rows, corrected, np.nan)
        return values
