"""Polychoric correlations of pairs of items: each pair is crossed, corrected and fitted."""

from typing import Any

import numpy as np

from fsel._base.compile import helper, kernel
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, normal_quantile
from fsel._measures.polychoric.estimate import estimate
from fsel._measures.polychoric.likelihood import Crossing

FAILED, EMPTY_CELL = 1, 2  # what a pair's notes may hold

_FEWEST_EXPECTED = 5  # rows; an empty cell that should have fewer may be empty by chance


@helper
def _fill_empty_cell(counts: Any) -> tuple[bool, bool]:
    """Put up to half a row in a 2×2 table's one empty cell, keeping the margins.

    Return whether that was done, and whether it made the items independent.
    """
    n_empty, row, column, total = 0, 0, 0, 0.0
    for i in range(2):
        for j in range(2):
            total += counts[i, j]
            if counts[i, j] == 0:
                n_empty, row, column = n_empty + 1, i, j
    expected = counts[row, 1 - column] * counts[1 - row, column] / total
    if n_empty != 1 or expected >= _FEWEST_EXPECTED:
        return False, False
    for i in range(2):
        for j in range(2):
            counts[i, j] += min(0.5, expected) * (1 if (i == row) == (j == column) else -1)
    return True, expected <= 0.5


@helper
def _cross(table: Crossing, tally: Any, n_rows: int, n_columns: int, used: Any) -> None:
    """Set up the table from a tally whose row and column 0 are the gaps."""
    n_levels, below, above, cuts = table.n_levels, table.below, table.above, table.cuts
    for item in range(2):
        n_own, n_other = (n_columns, n_rows) if item else (n_rows, n_columns)
        n_used, total = 0, 0.0
        for level in range(1, n_own + 1):
            margin = 0.0
            for other in range(1, n_other + 1):
                margin += tally[other, level] if item else tally[level, other]
            if margin > 0:
                total += margin
                used[item, n_used], above[item, n_used], below[item, n_used + 1] = (
                    level,
                    margin,
                    total,
                )
                n_used += 1
        n_levels[item], below[item, 0], above[item, n_used] = n_used, 0, 0
        cuts[item, 0], cuts[item, n_used] = -np.inf, np.inf
        for line in range(n_used - 1, -1, -1):
            above[item, line] += above[item, line + 1]
        for line in range(n_used + 1):
            above[item, line] /= total
            below[item, line] /= total
            if 0 < line < n_used:
                cuts[item, line] = normal_quantile(below[item, line], above[item, line])
    corner = 0
    for i in range(n_levels[0]):
        for j in range(n_levels[1]):
            table.counts[i, j] = tally[used[0, i], used[1, j]]
            table.grid[i + 1, j + 1] = 0
            if i and j:
                table.h[corner], table.k[corner] = cuts[0, i], cuts[1, j]
                corner += 1


@helper
def _tally(x: Any, y: Any, n_rows: int, n_columns: int, weights: Any, tally: Any) -> int:
    """Weights are scaled to add up to Kish's sample size. Return the rows shared."""
    for i in range(n_rows + 1):
        for j in range(n_columns + 1):
            tally[i, j] = 0
    n_shared, total, squares = 0, 0.0, 0.0
    if not len(weights):
        for row in range(len(x)):
            tally[x[row], y[row]] += 1
            n_shared += (x[row] > 0) & (y[row] > 0)
        return n_shared
    for row in range(len(x)):
        if x[row] and y[row]:
            tally[x[row], y[row]] += weights[row]
            n_shared, total, squares = (
                n_shared + 1,
                total + weights[row],
                squares + weights[row] ** 2,
            )
    for i in range(n_rows + 1):
        for j in range(n_columns + 1):
            tally[i, j] *= total / squares
    return n_shared


def workspace(most_levels: Any) -> tuple[Any, ...]:
    """The arrays that `fit_pairs` works in. NumPy makes them, which spares compile time."""
    lines, corners = most_levels + 2, most_levels**2
    integers, grids = np.zeros((3, lines), np.int64), np.zeros((9, lines, lines))
    return integers, grids, np.empty((3, corners)), np.empty(2 * MOST_NODES * corners)


@kernel
def fit_pairs(
    codes: Any,
    n_codes: Any,
    weights: Any,
    first: Any,
    second: Any,
    fewest_rows: int,
    as_in_r: bool,
    estimates: Any,
    notes: Any,
    integers: Any,
    grids: Any,
    corners: Any,
    terms: Any,
) -> None:
    """Codes count from 1, with 0 for a gap; `weights` may be empty. Undefined pairs are left."""
    tally, counts, used, n_levels = grids[0], grids[2], integers[:2], integers[2]
    table = Crossing(
        counts=counts, n_levels=n_levels, below=grids[3], above=grids[4], h=corners[0],
        k=corners[1], terms=terms, excess=corners[2], grid=grids[5], probabilities=grids[6],
        slopes=grids[7], bends=grids[8], cuts=grids[1],
    )  # fmt: skip
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        if _tally(codes[x], codes[y], n_codes[x], n_codes[y], weights, tally) < fewest_rows:
            continue
        _cross(table, tally, n_codes[x], n_codes[y], used)
        if min(n_levels[0], n_levels[1]) < 2:
            continue
        corrected = independent = failed = False
        if n_levels[0] == n_levels[1] == 2 and not as_in_r:
            corrected, independent = _fill_empty_cell(counts)
        if independent:
            estimates[pair] = 0
        else:
            estimates[pair], failed = estimate(table, as_in_r, len(weights) > 0)
        notes[pair] = FAILED * failed + EMPTY_CELL * corrected
