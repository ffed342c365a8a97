"""η²: the share of a numeric column's variance that lies between a categorical column's levels.

In the formulas, w is a row's weight and d is a numeric value's deviation from a rough centre.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fsel._base.memory import WIDEST_STRIP, chunks
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.deviations import Deviations, Scale, rough_scale, spread
from fsel._measures.measure import Measure, Settings
from fsel._measures.presence import Presence
from fsel._measures.tiles import Tile
from fsel._tables.batch import BatchReader
from fsel._tables.statistics import profile
from fsel._tables.table import Table, add_each

_MOST_TOTALS = 2**21  # levels × numeric columns that are summed at a time


class Explained(NamedTuple):
    """Statistics of each pair's shared rows, as [categorical column, numeric column]."""

    eta_squared: Floats  # NaN if the numeric column is constant or has an infinite value
    n_levels: Floats  # that occur
    n_rows: Floats
    effective_rows: Floats  # Kish's (Σw)² / Σw²


class _Totals(NamedTuple):
    """Sums over shared rows. The levels of all the categorical columns are numbered in one run."""

    # These broadcast to [level, numeric column].
    level_sums: Floats  # Σwd
    level_weights: Floats  # Σw
    # These broadcast to [categorical column, numeric column].
    squares: Floats  # Σwd²
    n_rows: Floats
    squared_weights: Floats  # Σw²


def explained_by_levels(table: Table, categorical: Ints, numeric: Ints) -> Explained:
    """Return η², with the counts behind it, for each categorical column with each numeric one."""
    level_counts = [len(table.types[column].levels) for column in categorical.tolist()]
    starts = np.cumsum([0, *level_counts])
    width = table.per_pass(min(WIDEST_STRIP, _MOST_TOTALS // starts[-1]))

    strips = chunks(len(numeric), width)
    parts = [_explained(table, categorical, starts, numeric[strip]) for strip in strips]
    return Explained(
        eta_squared=np.hstack([part.eta_squared for part in parts]),
        n_levels=np.hstack([part.n_levels for part in parts]),
        n_rows=np.hstack([part.n_rows for part in parts]),
        effective_rows=np.hstack([part.effective_rows for part in parts]),
    )


@np.errstate(all="ignore")
def _explained(table: Table, categorical: Ints, starts: Ints, numeric: Ints) -> Explained:
    """Return `explained_by_levels` for as many numeric columns as one pass can take.

    `starts` says where each categorical column's levels start among all, and ends with their count.
    """
    summary = profile(table, numeric)
    of_batch = partial(_totals_of_batch, categorical, starts, numeric, rough_scale(table, numeric))
    width = len(categorical) + len(numeric)
    # A batch with fewer rows than levels would be outgrown by its totals.
    totals = table.sum_batches(of_batch, width, _added, shortest=starts[-1])
    sums = totals.level_sums
    weights = totals.level_weights

    def over_levels(terms: Floats | Mask) -> Floats:
        """Add up [level, numeric column] over the levels of each categorical column."""
        return np.add.reduceat(np.broadcast_to(terms, sums.shape), starts[:-1], dtype=np.float64)

    # The sum of squares between levels is Σ_level (Σwd)² / Σw, less the same of all rows together.
    weight = over_levels(weights)
    grand_sum = over_levels(sums)
    total_squares, is_accurate = spread(grand_sum, totals.squares, weight)
    between = over_levels(np.where(weights > 0, sums * sums / weights, 0)) - grand_sum**2 / weight
    is_defined = summary.varies & ~summary.infinite
    eta_squared = np.where(is_defined, between / total_squares, np.nan).clip(0, 1)

    # A numeric column is centred, and checked for infinite values, on all of its rows. That may not
    # suit the rows that it shares with a categorical column, so compute such pairs on those alone.
    n_rows = np.broadcast_to(totals.n_rows, weight.shape)
    shares_some_rows = (n_rows > 0) & (n_rows < summary.count)
    ill_conditioned = (~is_accurate | summary.infinite) & summary.varies & shares_some_rows
    for i in np.flatnonzero(ill_conditioned.any(axis=1)):
        column = categorical[[i]]
        partners = ill_conditioned[i]
        again = explained_by_levels(table.complete_rows(column), column, numeric[partners])
        eta_squared[i, partners] = again.eta_squared

    n_levels = over_levels(weights > 0)
    return Explained(eta_squared, n_levels, n_rows, weight**2 / totals.squared_weights)


def _added(one: _Totals, other: _Totals) -> _Totals:
    """Return the totals of two batches together."""
    return _Totals(*add_each(one, other))


@np.errstate(all="ignore")
def _totals_of_batch(
    categorical: Ints, starts: Ints, numeric: Ints, scale: Scale, read: BatchReader
) -> _Totals:
    """Return the totals of one batch of rows."""
    from scipy import sparse

    batch = read(numeric)
    coded = read(categorical)
    deviations = Deviations(batch, scale)
    terms = deviations.terms
    lacks_level = np.isnan(coded.values)
    has_level = Presence(coded, coded.counts(lacks_level) > 0)
    root_weights = np.ones(batch.n_rows) if batch.weights is None else np.sqrt(batch.weights)

    # `members` is [level, row]. Each row has one entry for each categorical column: √w at its
    # level, or, if the value is missing, 0 at the column's first level.
    codes = coded.values
    entries = root_weights.repeat(len(categorical))
    if len(has_level.incomplete):
        codes = np.fmax(codes, 0)
        entries = entries * ~lacks_level.T.reshape(-1)
    levels = (codes.astype(np.int32) + starts[:-1, None].astype(np.int32)).T.reshape(-1)
    row_starts = np.arange(batch.n_rows + 1, dtype=np.int32) * len(categorical)
    members = sparse.csc_array((entries, levels, row_starts), (starts[-1], batch.n_rows))

    present = ~np.isnan(batch.values) if len(deviations.presence.incomplete) else np.ones((1, 1))
    n_rows = has_level.shared(deviations.presence)
    if batch.weights is None:
        squared_weights = n_rows
    else:
        squared_weights = has_level.shared(deviations.presence, batch.weights**2)

    return _Totals(
        squares=has_level.sums(batch, terms, terms).T,
        level_sums=members @ terms.T,
        level_weights=members @ (present * root_weights).T,
        n_rows=n_rows,
        squared_weights=squared_weights,
    )


class CorrelationRatio(Measure):
    """η between categorical columns, on a tile's left, and numeric columns, on its right."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table = table
        self.n_columns = table.n_columns
        self.fewest_rows = settings.fewest_rows(table.n_rows)

    def block(self, tile: Tile) -> Floats:
        """Return η as [left, right], with NaN where a pair shares too few rows."""
        explained = explained_by_levels(self.table, tile.left, tile.right)
        has_enough_rows = explained.n_rows >= self.fewest_rows
        return np.where(has_enough_rows, np.sqrt(explained.eta_squared), np.nan)
