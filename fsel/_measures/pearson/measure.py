"""Pearson's correlation, by the fastest way that suits each column; and point-biserial."""

import numpy as np

from fsel._base.memory import cached_chunks, fits
from fsel._base.messages import NothingToCompareWarning, warn
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Workers, blas_threads
from fsel._measures.deviations import near_tie
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.method import are_numeric, require_columns
from fsel._measures.pearson.bit_planes import BitPlanes
from fsel._measures.pearson.sums import NARROW_TILE, BatchSums
from fsel._measures.replay.correlations import (
    Rounding,
    replay,
    round_deviations,
    round_once,
    round_variances,
)
from fsel._measures.tiles import Tile, block_with_missing, column_products, fill_across
from fsel._tables.batch import row_sums
from fsel._tables.columns import Kind
from fsel._tables.statistics import count_values, profile
from fsel._tables.table import MemoryTable, Table

_LONGEST_COPIED = 8192  # rows; a longer table is read in batches at each use


class Pearson(Measure):
    def __init__(
        self,
        table: Table,
        settings: Settings,
        rounding: Rounding | None = None,
        layout: Ints | None = None,
    ) -> None:
        """`layout` is as for `UnitVectors`."""
        self.table, self.n_columns, n_rows = table, table.n_columns, table.n_rows
        self.rounding = rounding or (round_once if settings.pairwise else round_variances)
        self.tolerance, fewest_rows = near_tie(n_rows), settings.fewest_rows(n_rows)
        # With gaps, each pair has means and variances of its own.
        self.replay_cost = None if table.is_weighted else n_rows * (5 if settings.pairwise else 1)

        # Correlations are plain products of prepared columns; the other columns go through sums.
        self.prepared: BitPlanes | UnitVectors | None = None
        self.summed = np.ones(self.n_columns, bool)
        if table.reads_columns_cheaply and n_rows >= fewest_rows:
            self._prepare(table.gathered(), layout, fewest_rows)
        self.sums = BatchSums(table, fewest_rows) if self.summed.any() else None

        workers, is_short = table.usable(settings.workers), n_rows <= _LONGEST_COPIED
        is_narrow = is_short and self.n_columns > 512 and self.summed.mean() > 0.25
        width = NARROW_TILE if is_narrow else 1024
        self.schedule = Schedule(workers, table.per_pass(width), 2e-11 * n_rows, uses_blas=True)
        if isinstance(self.prepared, BitPlanes):  # they take the threads that BLAS would have had
            workers = workers if workers.remote else Workers(max(workers.count, blas_threads()))
            self.schedule = Schedule(workers, 512, 2e-11 * n_rows)

    def _prepare(self, table: MemoryTable, layout: Ints | None, fewest_rows: int) -> None:
        is_small = table.n_rows <= _LONGEST_COPIED and fits(16 * table.n_rows * table.n_columns)
        if planes := BitPlanes.of(table):
            self.prepared, self.summed[:] = planes, False
        # Unit vectors would be of no use if every column has a gap.
        elif is_small and not np.isnan(row_sums(table.row_sample(table.columns))).all():
            self.prepared = UnitVectors(table, table.columns if layout is None else layout)
            self.summed = ~self.prepared.accurate
        if self.prepared and len(others := np.flatnonzero(self.summed)):
            facts = profile(table, others)
            self.summed[others] = facts.varies & (facts.count >= fewest_rows)

    def block(self, tile: Tile) -> Floats:
        plain, summed = self.prepared or self.sums, self.sums or self.prepared
        assert plain is not None
        assert summed is not None
        return block_with_missing(tile, self.summed, plain.block, summed.block)

    def replay(self, first: Ints, second: Ints) -> Floats:
        return replay(self.table, first, second, self.rounding)


class UnitVectors:
    """A column that is not `accurate` here, such as a constant or one with a gap, becomes NaN."""

    @np.errstate(all="ignore")
    def __init__(self, table: MemoryTable, layout: Ints) -> None:
        """`layout` is the order in which to store the columns: those used together, together."""
        self.vectors, self.slots = np.empty((table.n_columns, table.n_rows)), np.argsort(layout)
        self.accurate = np.empty(table.n_columns, bool)
        weights = None if table.weights is None else table.weights / table.weights.mean()
        for strip in cached_chunks(table.n_columns, table.n_rows):
            values, units = table.read(layout[strip]), self.vectors[strip]
            totals = row_sums(values) if weights is None else np.einsum("ij,j->i", values, weights)
            np.subtract(values, totals[:, None] / table.n_rows, out=units)
            if weights is not None:
                units *= np.sqrt(weights)
            lengths = np.sqrt(row_sums(units, units))
            # A mean that is off by δ changes r by (δ / sd)². Here δ ≤ nε |mean|, so that is at most
            # n³ (64 ε)², and under ε. Squares within 1e±200 neither overflow nor lose their terms.
            accurate = (lengths > 1e-100) & (lengths < 1e100)
            accurate &= np.abs(totals) < 64 * table.n_rows * lengths
            units *= np.where(accurate, 1 / lengths, np.nan)[:, None]
            self.accurate[layout[strip]] = accurate

    def block(self, tile: Tile) -> Floats:
        return column_products(self.vectors, tile.through(self.slots))


def correlation_matrix(table: Table) -> Floats:
    """Of a table without gaps, with no copy of it."""
    return BatchSums(table, 2).whole_matrix()


class PointBiserial(Pearson):
    """Pearson's r between a continuous column and a two-valued one. Other cells are undefined."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.two_valued = table.of_kind(Kind.ORDERED)
        layout = np.argsort(self.two_valued, kind="stable")
        super().__init__(table, settings, round_deviations, layout)

    def block(self, tile: Tile) -> Floats:
        values = np.full(tile.shape, np.nan)
        fill_across(values, tile, super().block, ~self.two_valued, self.two_valued)
        return values


def read_binary_and_continuous(table: Table) -> Table:
    accepted = are_numeric(table)
    if len(others := np.flatnonzero(~accepted)):
        accepted[others] = count_values(table, others).n_values == 2
    need = 'method="pointbiserial" needs columns that are numeric or have exactly two values'
    return require_columns(table, accepted, need)


def classify_binary(table: Table) -> Table:
    """As in R, columns are classified after sampling. A flag marks its second value."""
    counts = count_values(table, table.columns)
    two_valued = counts.n_values == 2
    for kind, columns in (("two-valued", two_valued), ("continuous", counts.has_more)):
        if not columns.any():
            warn(
                f"Point-biserial needs continuous and two-valued columns, but `data` has no {kind} "
                'one, so nothing was compared. Use method="pearson".',
                NothingToCompareWarning,
            )
            break
    recoded = np.flatnonzero(two_valued & ((counts.low != 0) | (counts.high != 1)))
    table = table.retyped(np.flatnonzero(two_valued), kind=Kind.ORDERED)
    return table.retyped(recoded, indicated=counts.high[recoded])
