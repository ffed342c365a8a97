"""Pearson's correlation, by the fastest way that suits each column."""

import numpy as np

from fsel._base.memory import fits
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import EPSILON, Floats, Ints
from fsel._measures.cells import block_with_gaps
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.pearson.bit_planes import BitPlanes
from fsel._measures.pearson.sums import WORST_CANCELLATION, BatchSums
from fsel._measures.pearson.unit_vectors import UnitVectors
from fsel._measures.replay.correlations import Rounding, replay, round_once, round_variances
from fsel._tables.table import Table

LONGEST_COPIED = 8192  # rows; a longer table is read in batches at each use


def error_bound(n_rows: int) -> float:
    """On the distance of a fast cell from R's, whichever container holds the rows.

    A sum whose terms pass through m roundings is off by at most γ = m ε / 2 of Σ|term|. By Cauchy
    and Schwarz, a centred product or square is then off by 3γ √(Σx² Σy²), and so, if the sums of
    squares cancel by at most K, r by 3γK through its numerator and as much through its denominator.
    A batch has up to 2**18 rows, batches and R's own sums add a rounding for each 1,024 rows at
    most, and 16 more cover the steps before and after.
    """
    return 3 * WORST_CANCELLATION * (min(n_rows, 2**18) + n_rows / 1024 + 16) * EPSILON


class Pearson(Measure):
    uses_blas = True

    def __init__(
        self,
        table: Table,
        settings: Settings,
        rounding: Rounding | None = None,
        layout: Ints | None = None,
        may_copy: bool = True,
    ) -> None:
        self.table, self.n_columns, n_rows = table, table.n_columns, table.n_rows
        self.rounding = rounding or (round_once if settings.pairwise else round_variances)
        fewest_rows = settings.fewest_rows(n_rows)
        self.seconds_per_cell = 2e-11 * n_rows
        self.can_travel = table.can_travel

        # Correlations are plain products of prepared columns; the other columns go through sums.
        self.prepared: BitPlanes | UnitVectors | None = None
        self.summed = np.ones(self.n_columns, bool)
        if table.is_distant:
            self.tile_width, self.is_dear = self.n_columns, True
        elif may_copy and not table.is_sparse and n_rows >= fewest_rows:
            self._prepare(table.columns if layout is None else layout, settings.pairwise)
        if self.summed.any():
            self.sums = BatchSums(table, fewest_rows)

        if table.is_weighted:
            self.tolerance = SAME_SCORE
        else:
            self.tolerance = 2 * error_bound(n_rows)
            # With gaps, each pair has means and variances of its own.
            self.replay_cost = n_rows * (5 if settings.pairwise else 1)

    def _prepare(self, layout: Ints, pairwise: bool) -> None:
        table = self.table.in_memory()
        if planes := BitPlanes.of(table):
            self.prepared, self.summed[:] = planes, False
            self.uses_blas, self.replaces_blas, self.tile_width = False, True, 512
        elif table.n_rows <= LONGEST_COPIED and fits(16 * table.n_rows * table.n_columns):
            units = UnitVectors(table, layout)
            self.summed = units.gappy & pairwise
            self.prepared = None if self.summed.all() else units
            if self.summed.mean() > 0.25 and table.n_columns > 512:
                self.tile_width = 384  # sums take a dozen arrays of the tile's size

    def block(self, tile: Tile) -> Floats:
        if not self.prepared:
            return self.sums.block(tile)
        return block_with_gaps(tile, self.summed, self.prepared.block, lambda t: self.sums.block(t))

    def replay(self, first: Ints, second: Ints) -> Floats:
        return replay(self.table, first, second, self.rounding)
