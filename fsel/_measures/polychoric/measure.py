"""Polychoric, polyserial and Pearson correlations together, as `polycor::hetcor()` has them."""

from functools import partial
from typing import NamedTuple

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
from fsel._base.numerics import SAME_SCORE, Floats, Ints, first_of_each
from fsel._measures.levels import Levels, require_room_for_codes
from fsel._measures.matrices import Searched, nearest_correlation, repaired
from fsel._measures.measure import Measure, Schedule, Settings, Stored
from fsel._measures.pearson.measure import Pearson
from fsel._measures.polychoric.as_in_r import LARGEST_RHO
from fsel._measures.polychoric.contingency import Items
from fsel._measures.polychoric.likelihood import polychoric
from fsel._measures.polychoric.polyserial import polyserial
from fsel._measures.tiles import Tile, block_of_cells, block_of_two_kinds
from fsel._tables.columns import Kind
from fsel._tables.table import MemoryTable

# R's search turns the last bits of the loss into differences of up to 5e-8, as measured between
# contingency tables and their mirror images. Two values may be off in opposite directions.
_NEAR_TIE = 1e-7


class Departures(NamedTuple):
    """The pairs whose estimates depart from R's, as lists of [2, pair] arrays of columns."""

    search_failed: list[Ints]
    empty_cell_corrected: list[Ints]


class Polychoric(Measure):
    """The estimates pair by pair, before any repair of the matrix.

    They are polychoric between two items, polyserial between an item and a continuous column, and
    Pearson's between two continuous columns.
    """

    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        n_rows = table.n_rows
        self.n_columns = table.n_columns
        self.as_in_r = settings.as_in_r
        self.is_item = table.of_kind(Kind.ORDERED)
        continuous = np.flatnonzero(~self.is_item)
        self.tolerance = _NEAR_TIE

        require_room_for_codes(table, 16)
        levels = Levels.of(table.take_columns(np.flatnonzero(self.is_item)))
        self.items = Items(
            codes=levels.codes,
            n_levels=levels.n_levels.clip(1),
            weights=table.weights,
            fewest_rows=settings.fewest_rows(n_rows),
        )

        workers = settings.workers
        mean_levels = levels.n_levels.sum() / self.n_columns
        seconds_per_cell = 1e-9 * n_rows + 2e-6 * mean_levels**2
        if len(continuous):
            self.continuous = np.array(table.read(continuous), order="C")
            self.pearson = Pearson(table.take_columns(continuous), settings)
            workers = table.usable(workers)
            seconds_per_cell += 5e-8 * n_rows
        self.schedule = Schedule.of_a_kernel(workers, self.n_columns, seconds_per_cell)

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations."""
        values, _ = self.block_with_departures(tile)
        return values

    @np.errstate(all="ignore")
    def block_with_departures(self, tile: Tile) -> tuple[Floats, Departures]:
        """Return the tile's correlations, and the pairs in it that depart from R."""
        departures = Departures([], [])
        values = block_of_two_kinds(
            tile,
            self.is_item,
            partial(block_of_cells, partial(self._polychoric, departures)),
            partial(block_of_cells, self._polyserial),
            self._pearson,
        )
        return values, departures

    def originals(self) -> Ints:
        """Return, for each column, the first column that has the same codes or values."""
        contents = np.empty(self.n_columns, object)
        contents[self.is_item] = [codes.tobytes() for codes in self.items.codes]
        if not self.is_item.all():
            contents[~self.is_item] = [values.tobytes() for values in self.continuous]
        classes, distinct = pd.factorize(contents)
        return first_of_each(classes, len(distinct))[classes]

    def _polychoric(self, departures: Departures, first: Ints, second: Ints) -> Floats:
        """Return the correlations of these pairs of items, and add to `departures`."""
        pairs = np.array([first, second])
        columns = np.flatnonzero(self.is_item)[pairs]
        largest_table = self.items.n_levels[pairs].prod(axis=0).max()

        rho = np.empty(len(first))
        for chunk in cached_chunks(len(first), largest_table):
            estimates = polychoric(self.items, pairs[:, chunk], self.as_in_r)
            rho[chunk] = estimates.rho
            in_chunk = columns[:, chunk]
            departures.search_failed.append(in_chunk[:, estimates.search_failed])
            departures.empty_cell_corrected.append(in_chunk[:, estimates.empty_cell_corrected])
        return rho

    def _polyserial(self, items: Ints, continuous: Ints) -> Floats:
        """Return the correlations of these pairs of an item and a continuous column."""
        n_rows = self.continuous.shape[1]
        rho = np.empty(len(items))
        # Chunks of half the usual size, since the estimate holds many arrays as large as a chunk.
        for chunk in cached_chunks(len(items), 2 * n_rows):
            rho[chunk] = polyserial(self.items, items[chunk], self.continuous[continuous[chunk]])
        return rho

    def _pearson(self, tile: Tile) -> Floats:
        """Return a tile of correlations between continuous columns."""
        return self.pearson.block(tile).clip(-1, 1)


def polychoric_matrix(table: MemoryTable, settings: Settings) -> Stored:
    """Return the matrix of all the estimates, made positive definite where R would do so."""
    require_memory(
        7 * 8 * table.n_columns**2,
        f"The polychoric matrix of {table.n_columns:,} columns and its repair",
        'Polychoric needs its whole matrix: use method="spearman" with output_format="none".',
    )
    measure = Polychoric(table, settings)
    matrix = np.empty((table.n_columns, table.n_columns))
    departures = Departures([], [])
    for tile, (values, in_tile) in measure.map_upper_half(Polychoric.block_with_departures):
        tile.place(values, matrix)
        departures.search_failed.extend(in_tile.search_failed)
        departures.empty_cell_corrected.extend(in_tile.empty_cell_corrected)
    np.fill_diagonal(matrix, 1)

    failed = _flat_positions(departures.search_failed, table.n_columns)
    corrected = _flat_positions(departures.empty_cell_corrected, table.n_columns)
    _warn_of_departures(table.labels, failed, corrected)
    estimates = matrix
    if settings.repairs_as_r and not np.isnan(matrix).any() and len(failed) == 0:
        matrix = repaired(matrix, table.labels, SAME_SCORE, nearest_correlation)

    departs_from_r = len(failed) + len(corrected) > 0
    if table.is_weighted:  # R has no such estimates, and so no noise
        return Stored(matrix, measure.tolerance, departs_from_r)
    # The repair's eigenvectors give even copies noise of their own.
    originals = measure.originals() if matrix is estimates else table.columns
    return Searched(matrix, measure.tolerance, departs_from_r, originals, LARGEST_RHO)


def _flat_positions(parts: list[Ints], n_columns: int) -> Ints:
    """Return the positions in the flattened matrix of the pairs in all the parts, in order."""
    no_pairs = np.empty((2, 0), np.intp)
    first, second = np.hstack([no_pairs, *parts])
    return np.unique(first * n_columns + second)


def _warn_of_departures(labels: pd.Index, failed: Ints, corrected: Ints) -> None:
    """Warn of the pairs at these flat positions. A pair of both kinds counts as corrected."""

    def described(positions: Ints) -> str:
        first, second = np.divmod(positions, len(labels))
        return f"{counted(len(positions), 'pair')}: {pair_listing(labels, first, second)}"

    if len(corrected):
        warn(
            f"The 2×2 table has an empty cell, which may be chance, for {described(corrected)}. "
            "R's polychoric search stops anywhere on such a table, so fsel put up to half a row in "
            "that cell. Pass as_in_r=True for R's result.",
            EmptyCellWarning,
        )
    only_failed = np.setdiff1d(failed, corrected)
    if len(only_failed):
        warn(
            "R's polychoric search gives NA, or sticks far from the best fit, for "
            f"{described(only_failed)}. fsel used the maximum-likelihood value. "
            "Pass as_in_r=True for R's result.",
            DiffersFromRWarning,
        )
