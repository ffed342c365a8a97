"""Pearson's correlation, by the fastest way that suits each column."""

import numpy as np

from fsel._base.memory import fits
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import EPSILON, Floats, Ints, Mask
from fsel._measures.cells import block_with_gaps
from fsel._measures.exact.rounding import Rounding, round_once, round_variances
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.pearson.bit_planes import BitPlanes
from fsel._measures.pearson.exact import ExactPearson
from fsel._measures.pearson.fast import WORST_CANCELLATION, FastPearson
from fsel._measures.pearson.twins import are_twins
from fsel._measures.pearson.unit_vectors import UnitVectors
from fsel._tables.table import Table

LONGEST_COPIED = 8192  # rows; a longer table is read in batches at each use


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
        rounding = rounding or (round_once if settings.pairwise else round_variances)
        self.exact = ExactPearson(table, settings.fewest_rows(n_rows), rounding)
        self.seconds_per_cell = 2e-11 * n_rows
        self.can_travel = table.can_travel

        # Correlations are plain products of prepared columns; the other columns go through sums.
        self.prepared: BitPlanes | UnitVectors | None = None
        self.summed = np.ones(self.n_columns, bool)
        if table.is_distant:
            self.tile_width, self.is_dear = self.n_columns, True
        elif may_copy and not table.is_sparse and n_rows >= self.exact.fewest_rows:
            self._prepare(table.columns if layout is None else layout, settings.pairwise)
        if self.summed.any():
            self.fast = FastPearson(table, self.exact)

        if table.is_weighted:
            self.tie = SAME_SCORE
        else:
            self.error = (n_rows + 16) * EPSILON * (WORST_CANCELLATION if self.summed.any() else 1)

    def _prepare(self, layout: Ints, pairwise: bool) -> None:
        table = self.table.in_memory()
        if planes := BitPlanes.of(table):
            self.prepared, self.summed[:] = planes, False
            self.uses_blas, self.replaces_blas, self.tile_width = False, True, 512
        elif table.n_rows <= LONGEST_COPIED and fits(16 * table.n_rows * table.n_columns):
            units = UnitVectors(table, layout)
            self.summed = units.gappy & pairwise
            self.prepared = None if self.summed.all() else units
            self.exact.units = None if table.is_weighted or self.summed.any() else units
            if self.summed.mean() > 0.25 and table.n_columns > 512:
                self.tile_width = 384  # sums take a dozen arrays of the tile's size

    def block(self, tile: Tile) -> Floats:
        if not self.prepared:
            return self._summed(tile)
        return block_with_gaps(tile, self.summed, self.prepared.block, self._summed)

    def _summed(self, tile: Tile) -> Floats:
        values, overlaps = self.fast.block(tile)
        if overlaps is not None:
            self.overlaps = overlaps
        return values

    def exact_block(self, tile: Tile) -> Floats:
        return self.exact.block(tile)

    def exact_cells(self, first: Ints, second: Ints) -> Floats:
        return self.exact.cells(first, second)

    def are_twins(self, first: Ints, second: Ints, signs: Floats) -> Mask:
        if self.exact.reads_rows_each_time:
            return are_twins(self.table, first, second, signs)
        return super().are_twins(first, second, signs)
