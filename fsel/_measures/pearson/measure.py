"""Pearson's correlation, by the fastest way that suits each column; and point-biserial."""

from functools import cached_property

import numpy as np

from fsel._base.memory import fits
from fsel._base.messages import NothingToCompareWarning, warn
from fsel._base.numerics import Floats, Ints, Mask
from fsel._base.workers import Workers, blas_threads
from fsel._measures.deviations import near_tie
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.method import are_numeric, require_columns
from fsel._measures.pearson.bit_planes import BitPlanes
from fsel._measures.pearson.sums import NARROW_TILE, BatchSums
from fsel._measures.pearson.unit_vectors import UnitVectors
from fsel._measures.replay import short
from fsel._measures.replay.correlations import (
    Rounding,
    replay,
    round_deviations,
    round_once,
    round_variances,
)
from fsel._measures.tiles import Tile, block_with_missing, fill_across
from fsel._tables.batch import row_sums
from fsel._tables.columns import Kind
from fsel._tables.statistics import count_values, profile, safe_exponents
from fsel._tables.table import MemoryTable, Table

_LONGEST_COPIED = 8192  # rows; a longer table is read in batches at each use
_SECONDS_PER_PRODUCT = 2e-11
# In a pairwise replay each pair has means and variances of its own, so it costs this much more.
_PAIRWISE_REPLAY_FACTOR = 5


class Pearson(Measure):
    """Pearson's r.

    Where it can, it prepares the columns once, so that a correlation is a plain product. A pair
    with a column that could not be prepared is computed from sums over batches of rows.

    `rounding` says which of R's formulas the replay ends with; by default, that of R's `cor()` on
    a matrix. `layout` is passed to `UnitVectors`.
    """

    def __init__(
        self,
        table: Table,
        settings: Settings,
        rounding: Rounding | None = None,
        layout: Ints | None = None,
    ) -> None:
        n_rows = table.n_rows
        self.table = table
        self.n_columns = table.n_columns
        self.tolerance = near_tie(n_rows)

        if rounding is None:
            rounding = round_once if settings.pairwise else round_variances
        self.rounding = rounding
        if table.is_weighted:  # R's `cor()` takes no weights
            self.replay_cost = None
        else:
            self.replay_cost = n_rows * (_PAIRWISE_REPLAY_FACTOR if settings.pairwise else 1)

        if n_rows <= short.MOST_ROWS:
            self.is_short = not settings.pairwise or bool((profile(table).count == n_rows).all())

        fewest_rows = settings.fewest_rows(n_rows)
        self.prepared: BitPlanes | UnitVectors | None = None
        self.needs_sums: Mask = np.ones(self.n_columns, bool)
        if table.reads_columns_cheaply and n_rows >= fewest_rows:
            self._prepare(table.gathered(), layout, fewest_rows)
        self.sums = BatchSums(table, fewest_rows) if self.needs_sums.any() else None

        self.schedule = self._best_schedule(table.usable(settings.workers))

    def _prepare(self, table: MemoryTable, layout: Ints | None, fewest_rows: int) -> None:
        """Set `prepared` if the table allows it, and clear `needs_sums` where that is enough."""
        self.prepared = BitPlanes.of(table)
        if self.prepared is not None:
            self.needs_sums[:] = False
            return

        is_small = table.n_rows <= _LONGEST_COPIED and fits(16 * table.n_rows * table.n_columns)
        if not is_small:
            return
        # Unit vectors would be of no use if every column has a missing value.
        if np.isnan(row_sums(table.row_sample(table.columns))).all():
            return

        self.prepared = UnitVectors(table, table.columns if layout is None else layout)
        self.needs_sums = ~self.prepared.accurate
        inaccurate = np.flatnonzero(self.needs_sums)
        if len(inaccurate):
            # For a column that is undefined against all others, its vector of NaN is right.
            summary = profile(table, inaccurate)
            self.needs_sums[inaccurate] = summary.varies & (summary.count >= fewest_rows)

    def _best_schedule(self, workers: Workers) -> Schedule:
        """Return the schedule that suits the way in which most cells are computed."""
        n_rows = self.table.n_rows
        seconds_per_cell = _SECONDS_PER_PRODUCT * n_rows

        counts_bits = isinstance(self.prepared, BitPlanes)
        if counts_bits or self.table.has_sparse_batches:
            if not workers.remote:
                # Neither way uses BLAS, so each takes the threads that BLAS would have had.
                workers = Workers(max(workers.count, blas_threads()))
            return Schedule(workers, 512 if counts_bits else 1024, seconds_per_cell)

        is_short_and_wide = n_rows <= _LONGEST_COPIED and self.n_columns > 512
        width = NARROW_TILE if is_short_and_wide and self.needs_sums.mean() > 0.25 else 1024
        return Schedule(workers, self.table.per_pass(width), seconds_per_cell, uses_blas=True)

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations, as [left, right]."""
        if self.prepared is None:
            assert self.sums is not None
            return self.sums.block(tile)
        if self.sums is None:
            return self.prepared.block(tile)
        return block_with_missing(tile, self.needs_sums, self.prepared.block, self.sums.block)

    def replay(self, first: Ints, second: Ints) -> Floats:
        """Return R's value, to the last bit, for each of these defined pairs."""
        return replay(self.table, first, second, self.rounding)

    def replay_rows(self, columns: Ints) -> Floats:
        """Return R's values in these rows of a short table's matrix."""
        return self._short_replay.rows(columns)

    @cached_property
    def _short_replay(self) -> short.ShortReplay:
        summary = profile(self.table)
        exponents = safe_exponents(summary.low, summary.high)
        values = self.table.gathered().read(self.table.columns)
        return short.ShortReplay(np.ldexp(values, exponents[:, None]), self.rounding)


def correlation_matrix(table: Table) -> Floats:
    """Return the Pearson matrix of a table with no missing values, without copying the table."""
    return BatchSums(table, 2).whole_matrix()


class PointBiserial(Pearson):
    """Pearson's r between a continuous column and a binary one. Other cells are undefined."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.is_binary = table.of_kind(Kind.ORDERED)  # as marked by `classify_binary`
        layout = np.argsort(self.is_binary, kind="stable")
        super().__init__(table, settings, round_deviations, layout)

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations, with NaN for two columns of the same kind."""
        values = np.full(tile.shape, np.nan)
        fill_across(values, tile, super().block, ~self.is_binary, self.is_binary)
        return values


def read_binary_and_continuous(table: Table) -> Table:
    """Return the table, after checking that each column is numeric or has exactly two values."""
    accepted = are_numeric(table)
    not_numeric = np.flatnonzero(~accepted)
    if len(not_numeric):
        accepted[not_numeric] = count_values(table, not_numeric).n_values == 2
    need = 'method="pointbiserial" needs columns that are numeric or have exactly two values'
    return require_columns(table, accepted, need)


def classify_binary(table: Table) -> Table:
    """Return the table with each binary column marked, and coded as 1 for its second value.

    As in R, this comes after the rows are sampled.
    """
    counts = count_values(table, table.columns)
    is_binary = counts.n_values == 2
    if not is_binary.any():
        _warn_of_absent_kind("two-valued")
    elif not counts.has_more.any():
        _warn_of_absent_kind("continuous")

    is_zero_one = (counts.low == 0) & (counts.high == 1)
    recoded = np.flatnonzero(is_binary & ~is_zero_one)
    table = table.retyped(np.flatnonzero(is_binary), kind=Kind.ORDERED)
    return table.retyped(recoded, indicated=counts.high[recoded])


def _warn_of_absent_kind(kind: str) -> None:
    """Warn that point-biserial has nothing to compare, for lack of this kind of column."""
    warn(
        f"Point-biserial needs continuous and two-valued columns, but `data` has no {kind} "
        'one, so nothing was compared. Use method="pearson".',
        NothingToCompareWarning,
    )
