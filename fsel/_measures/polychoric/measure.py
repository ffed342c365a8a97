"""Polychoric, polyserial and Pearson correlations together, as `polycor::hetcor()` has them."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.memory import require_memory
from fsel._base.messages import (
    DiffersFromRWarning,
    EmptyCellWarning,
    RepairedMatrixWarning,
    counted,
    pair_listing,
    show,
    warn,
)
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Floats, Ints
from fsel._measures.cells import block_of_cells, block_of_two_kinds, places_within_kind
from fsel._measures.measure import Measure, Settings, Stored, Tile
from fsel._measures.pearson.measure import Pearson
from fsel._measures.polychoric.kernel import EMPTY_CELL, FAILED, fit_pairs, workspace
from fsel._measures.polychoric.nearest_correlation import nearest_correlation
from fsel._measures.tiles import kernel_width, map_upper_half
from fsel._tables.columns import Kind
from fsel._tables.table import Table


class Polychoric(Measure):
    """The estimates pair by pair, before any repair."""

    def __init__(self, table: Table, settings: Settings) -> None:
        table = table.in_memory()
        self.n_columns, self.fewest_rows = table.n_columns, settings.fewest_rows(table.n_rows)
        self.as_in_r, self.is_item = settings.as_in_r, table.of_kind(Kind.ORDERED)
        self.weights = np.empty(0) if table.weights is None else table.weights
        items, continuous = np.flatnonzero(self.is_item), np.flatnonzero(~self.is_item)
        self.places = places_within_kind(self.is_item)
        self.tolerance = SAME_SCORE if table.is_weighted or len(continuous) else 0
        require_memory(
            table.n_rows * (2 * len(items) + 16 * len(continuous)),
            f"The codes of {table.n_rows:,} × {table.n_columns:,} values",
            "Lower `sample_frac`.",
        )

        self.codes = np.empty((len(items), table.n_rows), np.uint16)
        self.n_codes = np.empty(len(items), np.int64)
        for place, item in enumerate(items.tolist()):
            codes, levels = pd.factorize(table.read_one(item), sort=True)
            self.codes[place], self.n_codes[place] = codes + 1, len(levels)
        self.seconds_per_cell = 1e-9 * table.n_rows
        self.seconds_per_cell += 2e-6 * (self.n_codes.sum() / self.n_columns) ** 2
        if len(continuous):
            self.continuous = np.ascontiguousarray(table.read(continuous))
            self.pearson = Pearson(table.take_columns(continuous), settings)
            self.can_travel = table.can_travel
            self.seconds_per_cell += 5e-8 * table.n_rows
        self.tile_width = kernel_width(self.seconds_per_cell, self.n_columns)

    def block(self, tile: Tile) -> Floats:
        return self.noted_block(tile)[0]

    def noted_block(self, tile: Tile) -> tuple[Floats, Any]:
        """The estimates; and the pairs that depart from R, each with its note."""
        departures = np.empty((3, 0), np.int64)

        def between_items(first: Ints, second: Ints) -> Floats:
            nonlocal departures
            estimates, notes = np.full(len(first), np.nan), np.zeros(len(first), np.uint8)
            fit_pairs(
                self.codes, self.n_codes, self.weights, *self._placed(first, second),
                self.fewest_rows, self.as_in_r, estimates, notes, *workspace(self.n_codes.max()),
            )  # fmt: skip
            departures = np.array([first, second, notes])[:, notes > 0]
            return estimates

        values = block_of_two_kinds(
            tile,
            self.is_item,
            lambda part: block_of_cells(between_items, part),
            lambda part: block_of_cells(self._polyserial, part),
            lambda part: self.pearson.block(part.through(self.places)).clip(-1, 1),
        )
        return values, departures

    def _placed(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        return self.places[first].astype(np.int64), self.places[second].astype(np.int64)

    def _polyserial(self, items: Ints, others: Ints) -> Floats:
        from fsel._measures.polychoric.polyserial_kernel import fit_polyserial  # compiles

        estimates, pairs = np.full(len(items), np.nan), self._placed(items, others)
        fit_polyserial(
            self.codes, self.n_codes, self.continuous, self.weights, *pairs, self.fewest_rows,
            estimates,
        )  # fmt: skip
        return estimates


def polychoric_matrix(table: Table, settings: Settings) -> Stored:
    """All the estimates, made positive definite where R would do so."""
    require_memory(
        7 * 8 * table.n_columns**2,
        f"The polychoric matrix of {table.n_columns:,} columns and its repair",
        'Polychoric needs its whole matrix: use method="spearman" with output_format="none".',
    )
    measure, departures = Polychoric(table, settings), []
    matrix = np.empty((table.n_columns, table.n_columns))
    for tile, (values, noted) in map_upper_half(Polychoric.noted_block, measure, settings.workers):
        matrix[np.ix_(tile.left, tile.right)] = values
        matrix[np.ix_(tile.right, tile.left)] = values.T
        departures.append(noted)
    np.fill_diagonal(matrix, 1)

    first, second, notes = np.unique(np.hstack(departures), axis=1)
    _warn_of_departures(table.labels, first, second, notes)
    if not np.isnan(matrix).any() and not (notes & FAILED).any():
        matrix = _positive_definite(matrix, table.labels)
    stored = Stored(matrix, measure.tolerance)
    stored.departs_from_r = bool(len(notes))
    return stored


def _warn_of_departures(labels: pd.Index, first: Ints, second: Ints, notes: Ints) -> None:
    def pairs(noted: Any) -> str:
        return (
            f"{counted(noted.sum(), 'pair')}: {pair_listing(labels, first[noted], second[noted])}"
        )

    if (corrected := (notes & EMPTY_CELL) > 0).any():
        warn(
            f"The 2×2 table has an empty cell, which may be chance, for {pairs(corrected)}. R's "
            "polychoric search stops anywhere on such a table, so fsel put up to half a row in "
            "that cell. Pass as_in_r=True for R's result.",
            EmptyCellWarning,
        )
    if (failed := notes == FAILED).any():
        warn(
            f"R's polychoric search gives NA, or sticks far from the best fit, for "
            f"{pairs(failed)}. fsel used the maximum-likelihood value. "
            "Pass as_in_r=True for R's result.",
            DiffersFromRWarning,
        )


def _positive_definite(matrix: Floats, labels: pd.Index) -> Floats:
    # Copies of a continuous column leave an eigenvalue of 0, to which rounding gives either sign.
    if np.linalg.eigvalsh(matrix)[0] >= -SAME_SCORE:
        return matrix
    repaired = nearest_correlation(matrix)
    change = np.abs(repaired - matrix)
    i, j = divmod(int(change.argmax()), len(matrix))
    warn(
        "The polychoric correlations did not form a positive-definite matrix, so, as in R, the "
        f"nearest one is used. The largest change is {change.max():.2g}, "
        f"between {show(labels[i])} and {show(labels[j])}.",
        RepairedMatrixWarning,
    )
    return repaired
