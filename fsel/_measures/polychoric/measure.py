"""Polychoric, polyserial and Pearson correlations together, as `polycor::hetcor()` has them."""

from functools import partial

import numpy as np
import pandas as pd

from fsel._base.memory import cached_chunks, require_memory
from fsel._base.messages import (
    DiffersFromRWarning,
    EmptyCellWarning,
    counted,
    pair_listing,
    warn,
)
from fsel._base.numerics import SAME_SCORE, Floats, Ints, Mask
from fsel._measures.deviations import near_tie
from fsel._measures.levels import Levels, require_room_for_codes
from fsel._measures.matrices import repaired
from fsel._measures.measure import Measure, Schedule, Settings, Stored
from fsel._measures.pearson.measure import Pearson
from fsel._measures.polychoric.contingency import Items
from fsel._measures.polychoric.likelihood import EMPTY_CELL, FAILED, estimate
from fsel._measures.polychoric.polyserial import polyserial
from fsel._measures.tiles import Tile, block_of_cells, block_of_two_kinds
from fsel._tables.columns import Kind
from fsel._tables.table import MemoryTable


class Polychoric(Measure):
    """The estimates pair by pair, before any repair."""

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.n_columns = table.n_columns
        self.is_item = table.of_kind(Kind.ORDERED)
        n_rows = table.n_rows
        items, continuous = np.flatnonzero(self.is_item), np.flatnonzero(~self.is_item)
        self.tolerance = near_tie(n_rows) if table.is_weighted or len(continuous) else 0
        require_room_for_codes(table, 16)
        levels, self.as_in_r = Levels.of(table.take_columns(items)), settings.as_in_r
        fewest_rows = settings.fewest_rows(n_rows)
        self.items = Items(levels.codes, levels.n_levels.clip(1), table.weights, fewest_rows)
        workers = settings.workers
        seconds = 1e-9 * n_rows + 2e-6 * (levels.n_levels.sum() / self.n_columns) ** 2
        if len(continuous):
            self.continuous = np.array(table.read(continuous), order="C")
            self.pearson = Pearson(table.take_columns(continuous), settings)
            workers, seconds = table.usable(workers), seconds + 5e-8 * n_rows
        self.schedule = Schedule.of_a_kernel(workers, self.n_columns, seconds)

    def block(self, tile: Tile) -> Floats:
        return self.noted_block(tile)[0]

    @np.errstate(all="ignore")
    def noted_block(self, tile: Tile) -> tuple[Floats, Ints]:
        """The estimates; and [3, pair]: the pairs that depart from R, each with its note."""
        departures = [np.empty((3, 0), np.intp)]

        def between_items(first: Ints, second: Ints) -> Floats:
            pairs = np.array([first, second])
            parts = cached_chunks(len(first), self.items.n_levels[pairs].prod(axis=0).max())
            rho, notes = np.hstack([estimate(self.items, pairs[:, p], self.as_in_r) for p in parts])
            columns = np.flatnonzero(self.is_item)[pairs]
            departures.append(np.vstack([columns, notes])[:, notes > 0].astype(np.intp))
            return np.asarray(rho)

        values = block_of_two_kinds(
            tile,
            self.is_item,
            partial(block_of_cells, between_items),
            partial(block_of_cells, self._polyserial),
            lambda part: self.pearson.block(part).clip(-1, 1),
        )
        return values, np.hstack(departures)

    def _polyserial(self, items: Ints, others: Ints) -> Floats:
        x = self.continuous
        parts = cached_chunks(len(items), 2 * x.shape[1])  # its steps hold many arrays of that size
        return np.hstack([polyserial(self.items, items[p], x[others[p]]) for p in parts])


def polychoric_matrix(table: MemoryTable, settings: Settings) -> Stored:
    """All the estimates, made positive definite where R would do so."""
    require_memory(
        7 * 8 * table.n_columns**2,
        f"The polychoric matrix of {table.n_columns:,} columns and its repair",
        'Polychoric needs its whole matrix: use method="spearman" with output_format="none".',
    )
    measure, departures = Polychoric(table, settings), []
    matrix = np.empty((table.n_columns, table.n_columns))
    for tile, (values, noted) in measure.map_upper_half(Polychoric.noted_block):
        tile.place(values, matrix)
        departures.append(noted)
    np.fill_diagonal(matrix, 1)

    first, second, notes = np.unique(np.hstack(departures), axis=1)
    _warn_of_departures(table.labels, first, second, notes)
    if not np.isnan(matrix).any() and not (notes & FAILED).any():
        matrix = repaired(matrix, table.labels, SAME_SCORE)
    return Stored(matrix, measure.tolerance, departs_from_r=bool(len(notes)))


def _warn_of_departures(labels: pd.Index, first: Ints, second: Ints, notes: Ints) -> None:
    def pairs(noted: Mask) -> str:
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
