"""Pearson's r between numbers, and a bias-corrected Cramér's V wherever a label takes part."""

from typing import Any

import numpy as np

from fsel._base.memory import require_memory
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Floats, Ints
from fsel._measures.cells import block_of_cells, block_of_two_kinds, places_within_kind
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.mixed.correlation_ratio import explained_by_levels
from fsel._measures.pearson.measure import Pearson
from fsel._measures.tiles import kernel_width
from fsel._tables.columns import Kind
from fsel._tables.table import Table

_MOST_LEVELS_TOGETHER = 500  # a label with more would slow down the others that are summed with it


@np.errstate(all="ignore")
def corrected_association(phi_squared: Any, x_size: Any, y_size: Any, n_rows: Any) -> Floats:
    """√(max(0, φ² − ab/m) / (a − a²/m)), with the sizes a ≤ b and m = n − 1 (Bergsma 2013)."""
    a, b, m = np.minimum(x_size, y_size), np.maximum(x_size, y_size), n_rows - 1
    excess, most = phi_squared - a * b / m, a - a * a / m
    # The root would turn what rounding leaves of a zero into 1e-8.
    excess, most = (np.where(term < SAME_SCORE * a, 0, term) for term in (excess, most))
    return np.where((most > 0) & (m > 0), np.sqrt(np.minimum(excess / most, 1)), np.nan)


class Mixed(Measure):
    tolerance = SAME_SCORE

    def __init__(self, table: Table, settings: Settings) -> None:
        self.table = table = table.in_memory()
        self.n_columns, self.fewest_rows = table.n_columns, settings.fewest_rows(table.n_rows)
        self.seconds_per_cell = 1e-9 * table.n_rows + 1e-7
        self.tile_width = 2 * kernel_width(self.seconds_per_cell, self.n_columns)
        self.can_travel, self.workers = table.can_travel, settings.workers.local()
        self.nominal = table.of_kind(Kind.NOMINAL)
        labels, numbers = np.flatnonzero(self.nominal), np.flatnonzero(~self.nominal)
        self.places = places_within_kind(self.nominal)
        if len(numbers):
            self.pearson = Pearson(table.take_columns(numbers), settings)

        require_memory(
            8 * table.n_rows * len(labels),
            f"The codes of {table.n_rows:,} × {len(labels):,} labels",
            "Lower `sample_frac`.",
        )
        self.codes, self.order = np.empty((2, len(labels), table.n_rows), np.uint32)
        self.n_codes = np.array([len(table.types[label].levels) for label in labels], np.int64)
        self.sizes = np.ones(self.n_columns, np.int64)
        for place, label in enumerate(labels.tolist()):
            narrow = np.min_scalar_type(self.n_codes[place])  # which NumPy sorts in linear time
            values = table.read_one(label) + 1
            codes = (np.fmax(values, 0) if np.isnan(values.max()) else values).astype(narrow)
            self.codes[place], self.order[place] = codes, np.argsort(codes, kind="stable")
            self.sizes[label] = np.count_nonzero(np.bincount(codes)[1:]) - 1

    def block(self, tile: Tile) -> Floats:
        return block_of_two_kinds(
            tile,
            self.nominal,
            lambda part: block_of_cells(self._between_labels, part.through(self.places)),
            self._labels_with_numbers,
            lambda part: self.pearson.block(part.through(self.places)),
            self.workers if len(tile.left) == self.n_columns else None,  # idle beside a single tile
            self.seconds_per_cell * self.n_columns**2,
        )

    def _between_labels(self, first: Ints, second: Ints) -> Floats:
        if not len(first):
            return np.empty(0)
        from fsel._measures.mixed.crossing_kernel import cross_pairs  # loads numba

        found, weights = np.empty((5, len(first))), self.table.weights
        weights = np.empty(0) if weights is None else weights
        cross_pairs(self.codes, self.order, self.n_codes, weights, first, second, found)
        phi_squared, x_levels, y_levels, n_rows, effective_rows = found
        values = corrected_association(phi_squared, x_levels - 1, y_levels - 1, effective_rows)
        return np.where(n_rows >= self.fewest_rows, values, np.nan)

    def _labels_with_numbers(self, tile: Tile) -> Floats:
        values = np.empty(tile.shape)
        alone = self.n_codes[self.places[tile.left]] > _MOST_LEVELS_TOGETHER
        for rows in filter(len, [np.flatnonzero(~alone), *np.flatnonzero(alone)[:, None]]):
            found = explained_by_levels(self.table, tile.left[rows], tile.right)
            corrected = corrected_association(
                found.share, 1, found.n_levels - 1, found.effective_rows
            )
            values[rows] = np.where(found.n_rows >= self.fewest_rows, corrected, np.nan)
        return values
