"""Polychoric correlation, as `polycor::hetcor()` estimates it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.memory import require_memory
from fsel._base.messages import counted, listing, show
from fsel._base.types import Floats, Ints
from fsel._base.warnings import EmptyCellWarning, RepairedMatrixWarning, warn
from fsel._base.workers import Workers
from fsel._measures.cells import block_of_cells, cell_list
from fsel._measures.measure import Gaps, Measure
from fsel._measures.polychoric.kernel import EMPTY_CELL, FAILED, fit_pairs, workspace
from fsel._measures.polychoric.nearest_correlation import nearest_correlation
from fsel._measures.stored import Stored
from fsel._measures.tiles import Tile, kernel_width, map_tiles
from fsel._tables.table import Table


class Polychoric(Measure):
    """The estimates pair by pair, before any repair."""

    def __init__(self, table: Table, gaps: Gaps) -> None:
        self.n_columns, self.fewest_rows = table.n_columns, gaps.fewest_rows(table.n_rows)
        self.codes = np.empty((self.n_columns, table.n_rows), np.uint16)
        self.n_codes = np.empty(self.n_columns, np.int64)
        for column in range(self.n_columns):
            codes, levels = pd.factorize(table.read_one(column), sort=True)
            self.codes[column], self.n_codes[column] = codes + 1, len(levels)
        self.seconds_per_cell = 1e-9 * table.n_rows + 2e-6 * float(self.n_codes.mean()) ** 2
        self.tile_width = kernel_width(self.seconds_per_cell, self.n_columns)

    def fit(self, first: Ints, second: Ints) -> tuple[Floats, NDArray[np.uint8]]:
        estimates, notes = np.full(len(first), np.nan), np.zeros(len(first), np.uint8)
        pairs = first.astype(np.int64), second.astype(np.int64)
        room = workspace(int(self.n_codes.max()))
        fit_pairs(self.codes, self.n_codes, *pairs, self.fewest_rows, estimates, notes, *room)
        return estimates, notes

    def block(self, left: Ints, right: Ints) -> Floats:
        return block_of_cells(lambda first, second: self.fit(first, second)[0], left, right)


def _fit_tile(measure: Polychoric, tile: Tile) -> tuple[Any, ...]:
    left, right = tile.columns()
    rows, columns = cell_list(left, right)
    return left[rows], right[columns], *measure.fit(left[rows], right[columns])


def polychoric_matrix(table: Table, gaps: Gaps, workers: Workers) -> Stored:
    """All the estimates, made positive definite where R would do so."""
    n_columns, labels = table.n_columns, table.labels
    require_memory(
        7 * 8 * n_columns**2,
        f"The polychoric matrix of {n_columns:,} columns and its repair",
        'Polychoric needs its whole matrix: use method="spearman" with output_format="none".',
    )
    matrix, notes = np.eye(n_columns), np.zeros((n_columns, n_columns), np.uint8)
    for _, (first, second, estimates, noted) in map_tiles(
        _fit_tile, Polychoric(table, gaps), workers
    ):
        matrix[first, second] = matrix[second, first] = estimates
        notes[first, second] = noted

    if (sparse := np.argwhere(notes & EMPTY_CELL)).size:
        pairs = listing(sparse, lambda pair: f"({show(labels[pair[0]])}, {show(labels[pair[1]])})")
        warn(
            f"The 2×2 table has an empty cell for {counted(len(sparse), 'pair')}: {pairs}. "
            "The data hardly determine such a polychoric correlation; check it before you drop.",
            EmptyCellWarning,
        )
    sound = not (np.isnan(matrix).any() or (notes & FAILED).any())
    if sound and np.linalg.eigvalsh(matrix)[0] < 0:
        repaired = nearest_correlation(matrix)
        change = np.abs(repaired - matrix)
        i, j = divmod(int(change.argmax()), n_columns)
        warn(
            "The polychoric correlations did not form a positive-definite matrix, so, as in R, the "
            f"nearest one is used. The largest change is {change.max():.2g}, "
            f"between {show(labels[i])} and {show(labels[j])}.",
            RepairedMatrixWarning,
        )
        matrix = repaired
    return Stored(matrix)
