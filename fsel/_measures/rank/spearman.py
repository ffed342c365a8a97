"""Spearman's correlation: Pearson's, on average ranks.

With weights, a value's rank is the weight below it plus half of the weight that ties with it.
"""

from collections import deque
from functools import cached_property, partial

import numpy as np

from fsel._base.memory import cached_chunks, chunks
from fsel._base.numerics import Floats, Ints
from fsel._measures.deviations import near_tie
from fsel._measures.levels import Levels, SortedStrip, require_room_for_codes, sorted_strips
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.replay import short
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import Wide, wide
from fsel._measures.tiles import (
    Tile,
    block_of_cells,
    block_with_missing,
    column_products,
    covering_tiles,
)
from fsel._tables.batch import row_sums
from fsel._tables.columns import LARGEST_EXACT
from fsel._tables.statistics import profile
from fsel._tables.table import MemoryTable


class Spearman(Measure):
    """Spearman's correlation.

    Complete columns are ranked once, and correlated by a matrix product. Under pairwise deletion,
    a pair with missing values is ranked again within its shared rows.
    """

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        n_rows = table.n_rows
        self.n_columns = table.n_columns
        self.weights = table.weights
        self.fewest_rows = settings.fewest_rows(n_rows)
        self.tolerance = near_tie(n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        # A replay is cheap, since it is a matrix product too.
        self.replay_cost = None if table.is_weighted else n_rows / 40

        if settings.pairwise:
            n_values = profile(table).count
            self.needs_reranking = (n_values < n_rows) & (n_values >= self.fewest_rows)
        else:
            self.needs_reranking = np.zeros(self.n_columns, bool)
        self.is_short = n_rows <= short.MOST_ROWS and not self.needs_reranking.any()

        require_room_for_codes(table, 8)
        self.ranks = np.empty((self.n_columns, n_rows))
        self.inverse_norms = np.empty(self.n_columns)
        # One sort serves both the ranks and the codes: each strip is ranked as it passes by.
        strips = map(self._store_ranks, sorted_strips(table))
        seconds = (2e-11 + 2e-9 * self.needs_reranking.mean()) * n_rows
        if self.needs_reranking.any():
            self.levels = Levels.of(table, strips)
            self.schedule = Schedule.of_a_kernel(settings.workers, self.n_columns, seconds)
        else:
            deque(strips, maxlen=0)  # runs through the strips without holding on to any
            self.schedule = Schedule(settings.workers, seconds_per_cell=seconds, uses_blas=True)

    def _store_ranks(self, strip: SortedStrip) -> SortedStrip:
        """Store these columns' centred ranks and inverse norms, and return the strip unchanged.

        The inverse norm is NaN for a column that is constant or has missing values.
        """
        ranks = self.ranks[strip.columns]
        ranks.reshape(-1)[strip.places] = _centred_ranks(strip, self.weights)
        if self.weights is not None:
            ranks *= np.sqrt(self.weights)

        is_complete = strip.counts >= max(self.fewest_rows, ranks.shape[1])
        varies = strip.starts_run[:, 1:].any(axis=1)
        squared_norms = np.where(is_complete & varies, row_sums(ranks, ranks), np.nan)
        self.inverse_norms[strip.columns] = 1 / np.sqrt(squared_norms)
        return strip

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations."""
        reranked_block = partial(block_of_cells, self._reranked_cells)
        return block_with_missing(tile, self.needs_reranking, self._complete_block, reranked_block)

    def _complete_block(self, tile: Tile) -> Floats:
        """Return the tile's correlations from the stored ranks; NaN for incomplete columns."""
        values = column_products(self.ranks, tile)
        right_scales = self.inverse_norms[tile.right]
        for rows in cached_chunks(*tile.shape):
            values[rows] *= np.multiply.outer(self.inverse_norms[tile.left[rows]], right_scales)
        return values

    def _reranked_cells(self, first: Ints, second: Ints) -> Floats:
        """Return these pairs' correlations, ranking each pair again within its shared rows.

        Without weights, they are R's to the bit.
        """
        from fsel._measures.rank.spearman_kernel import rank_sums, weighted_rank_sums  # loads numba

        if self.weights is None:
            n_shared, high, low = rank_sums(self.levels, first, second)
            sums = wide(high * 2.0**32) + wide(low)
        else:
            n_shared, weighted_sums = weighted_rank_sums(self.levels, self.weights, first, second)
            sums = wide(weighted_sums)
        return self._correlations(n_shared, sums)

    def replay(self, first: Ints, second: Ints) -> Floats:
        """Return these pairs' correlations, to the bit as in R, whose sums of ranks are exact."""
        values = np.empty(len(first))
        is_reranked = self.needs_reranking[first] | self.needs_reranking[second]
        if is_reranked.any():
            values[is_reranked] = self._reranked_cells(first[is_reranked], second[is_reranked])

        complete = np.flatnonzero(~is_reranked)
        n_rows = self.ranks.shape[1]
        # Each term is under n², so a double holds the sum of this many exactly.
        rows_at_once = max(LARGEST_EXACT // n_rows**2, 256)
        for tile, pairs, i, j in covering_tiles(first[complete], second[complete]):
            sums = wide(np.zeros((3, len(pairs))))
            for rows in chunks(n_rows, rows_at_once):
                x = self.ranks[tile.left, rows]
                y = self.ranks[tile.right, rows]
                sums = sums + wide([(x @ y.T)[i, j], row_sums(x, x)[i], row_sums(y, y)[j]])
            values[complete[pairs]] = self._correlations(np.array(n_rows), sums)
        return values

    def replay_rows(self, columns: Ints) -> Floats:
        """Return R's values in these rows of a short table's matrix."""
        return self._short_replay.rows(columns)

    @cached_property
    def _short_replay(self) -> short.ShortReplay:
        return short.ShortReplay(self.ranks, self.rounding)

    def _correlations(self, n_shared: Ints, sums: Wide) -> Floats:
        """Return correlations, rounded as in R, from `sums`: Σxy, Σx² and Σy², as [3, pair]."""
        divisor = wide(np.maximum(n_shared - 1, 1))
        covariance = sums[0] / divisor
        x_variance = sums[1] / divisor
        y_variance = sums[2] / divisor
        values = rounded_correlation(self.rounding, covariance, x_variance, y_variance)
        return np.where(n_shared < self.fewest_rows, np.nan, values)


def _centred_ranks(strip: SortedStrip, weights: Floats | None) -> Floats:
    """Return the strip's doubled and centred ranks, in sorted order.

    Such a rank is the weight below a value less the weight above it, so without weights it is a
    whole number. The result broadcasts to the strip's shape.
    """
    shape = strip.order.shape
    n_rows = shape[1]
    has_ties = not strip.starts_run.all()

    if weights is None:
        if not has_ties:
            return np.arange(1.0 - n_rows, n_rows, 2)
        run_starts, run_lengths = strip.runs()
        return np.repeat(2.0 * run_starts + run_lengths - n_rows, run_lengths).reshape(shape)

    # Each is summed from its own end: the total less the weight below would lose the lightest rows.
    sorted_weights = weights[strip.order]
    below, above = np.zeros((2, *shape))
    np.cumsum(sorted_weights[:, :-1], axis=1, out=below[:, 1:])
    np.cumsum(sorted_weights[:, :0:-1], axis=1, out=above[:, -2::-1])
    if not has_ties:
        return np.asarray(below - above)

    first_of_run = np.flatnonzero(strip.starts_run)
    run_lengths = strip.runs()[1]
    run_ranks = below.take(first_of_run) - above.take(first_of_run + run_lengths - 1)
    return np.repeat(run_ranks, run_lengths).reshape(shape)
