"""Centred columns of length 1, whose products are their correlations."""

import numpy as np

from fsel._base.memory import as_slice, cached_runs
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Tile
from fsel._tables.batch import row_sums
from fsel._tables.profile import safe_exponents
from fsel._tables.table import MemoryTable


class UnitVectors:
    """A column with a gap, a constant one and one with an infinity become NaN."""

    @np.errstate(all="ignore")
    def __init__(self, table: MemoryTable, layout: Ints) -> None:
        """`layout` is the order in which to store the columns: those used together, together."""
        self.vectors, self.slots = np.empty((table.n_columns, table.n_rows)), np.argsort(layout)
        self.gappy = np.zeros(table.n_columns, bool)
        weights = None if table.weights is None else table.weights / table.weights.mean()
        for strip in cached_runs(table.n_columns, table.n_rows):
            values, units = table.read(layout[strip]), self.vectors[strip]
            if len(awkward := np.flatnonzero(~_standardise(values, weights, units))):
                gappy = np.isnan(values[awkward]).any(axis=1)
                self.gappy[layout[strip][awkward[gappy]]] = True
                units[awkward[~gappy]] = _standardised_with_care(values[awkward[~gappy]], weights)

    def block(self, tile: Tile) -> Floats:
        return column_products(self.vectors, tile.through(self.slots))


@np.errstate(all="ignore")
def column_products(vectors: Floats, tile: Tile) -> Floats:
    left = vectors[as_slice(tile.left)]
    # Given the same array twice, NumPy computes half of the product and mirrors it.
    return left @ (left if tile.symmetric else vectors[as_slice(tile.right)]).T


def _means(values: Floats, weights: Floats | None) -> Floats:
    totals = row_sums(values) if weights is None else np.einsum("ij,j->i", values, weights)
    means: Floats = totals[:, None] / values.shape[1]
    return means


def _standardise(values: Floats, weights: Floats | None, units: Floats) -> Mask:
    """Centre and scale into `units`; return where this plain way is accurate."""
    means = _means(values, weights)
    np.subtract(values, means, out=units)
    if weights is not None:
        units *= np.sqrt(weights)
    lengths = np.sqrt(row_sums(units, units))
    units *= (1 / lengths)[:, None]
    accurate: Mask = (lengths > 1e-100) & (lengths < 1e100) & (np.abs(means[:, 0]) < 64 * lengths)
    return accurate


def _standardised_with_care(values: Floats, weights: Floats | None) -> Floats:
    """For extreme scales and offsets."""
    low, high = values.min(axis=1), values.max(axis=1)
    values = np.ldexp(values, safe_exponents(low, high)[:, None])
    # From the heaviest row, a value that all heavy rows share deviates by exactly 0.
    units: Floats = values - values[:, [0 if weights is None else int(weights.argmax())]]
    units -= _means(units, weights)
    _standardise(units, weights, units)
    units[low == high] = np.nan
    return units
