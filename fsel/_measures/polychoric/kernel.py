"""Polychoric and polyserial correlations, pair by pair.

Polyserial is as in Olsson, Drasgow and Dorans (1982), with the margins' cut points.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fsel._base.compile import helper, kernel, section
from fsel._base.numerics import Codes, Floats, Ints
from fsel._measures.polychoric.bivariate_normal import normal_quantile
from fsel._measures.polychoric.conditional import PEAK, between
from fsel._measures.polychoric.likelihood import MOST_STEPS, ContingencyTable, estimate, newton_step

FAILED, EMPTY_CELL = 1, 2  # what a pair's notes may hold

_FEWEST_EXPECTED = 5  # rows; an empty cell that should have fewer may be empty by chance


@helper
def _fill_empty_cell(counts: Floats) -> tuple[bool, bool]:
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
def _cut_points(margins: Floats, below: Floats, above: Floats, cuts: Floats) -> None:
    """For each line between and around the levels: the shares below and above, and its quantile."""
    n_levels = len(margins)
    below[0] = above[n_levels] = 0
    for level in range(n_levels):
        below[level + 1] = below[level] + margins[level]
        above[n_levels - 1 - level] = above[n_levels - level] + margins[n_levels - 1 - level]
    total = below[n_levels]
    for line in range(n_levels + 1):
        cuts[line] = np.inf if below[line] else -np.inf
        if below[line] and above[line]:
            cuts[line] = normal_quantile(below[line] / total, above[line] / total)
        below[line], above[line] = below[line] / total, above[line] / total


@section
def _cross(table: ContingencyTable, n_rows: int, n_columns: int) -> None:
    """Set up the table from its tally."""
    tally, used, cuts = table.tally, table.used, table.cuts
    for item in range(2):
        margins, n_used = table.margins[item], 0
        for code in range(1, (n_columns if item else n_rows) + 1):
            margins[n_used], used[item, n_used] = 0, code
            for other in range(1, (n_rows if item else n_columns) + 1):
                margins[n_used] += tally[other, code] if item else tally[code, other]
            n_used += margins[n_used] > 0
        table.n_levels[item] = n_used
        _cut_points(margins[:n_used], table.below[item], table.above[item], cuts[item])
    corner = 0
    for i in range(table.n_levels[0]):
        for j in range(table.n_levels[1]):
            table.counts[i, j], table.grid[i + 1, j + 1] = tally[used[0, i], used[1, j]], 0
            if i and j:
                table.h[corner], table.k[corner] = cuts[0, i], cuts[1, j]
                corner += 1


@helper
def _tally(x: Codes, y: Codes, n_rows: int, n_columns: int, weights: Floats, tally: Floats) -> int:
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
            n_shared, total = n_shared + 1, total + weights[row]
            squares += weights[row] ** 2
    for i in range(n_rows + 1):
        for j in range(n_columns + 1):
            tally[i, j] *= total / squares
    return n_shared


class Items(NamedTuple):
    """What both kernels read. They leave undefined pairs as they are."""

    codes: Codes  # [item, row], as in `Levels`
    n_levels: Ints  # [item]
    weights: Floats  # [row], or empty
    fewest_rows: int
    as_in_r: bool


@partial(kernel, announced="polychoric")
def fit_pairs(
    items: Items, first: Ints, second: Ints, table: ContingencyTable, out: Floats
) -> None:
    """Fill out[:, pair] with the estimate and the pair's notes."""
    codes, n_codes, weights, fewest_rows, as_in_r = items
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        if _tally(codes[x], codes[y], n_codes[x], n_codes[y], weights, table.tally) < fewest_rows:
            continue
        _cross(table, n_codes[x], n_codes[y])
        if min(table.n_levels[0], table.n_levels[1]) < 2:
            continue
        rho, corrected, independent, failed = 0.0, False, False, False
        if table.n_levels[0] == table.n_levels[1] == 2 and not as_in_r:
            corrected, independent = _fill_empty_cell(table.counts)
        if not independent:
            rho, failed = estimate(table, as_in_r, len(weights) > 0)
        out[0, pair], out[1, pair] = rho, FAILED * failed + EMPTY_CELL * corrected


@helper
def _standardise(z: Floats, weights: Floats, n_rows: int) -> bool:
    """With the divisor n − 1, where n is Kish's; False if z is constant or has an infinity."""
    heaviest, largest, total, squared_weights, mean, squares = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(n_rows):
        heaviest = row if weights[row] > weights[heaviest] else heaviest
    origin = z[heaviest]  # a light row may lie so far out as to round the others together
    for row in range(n_rows):
        z[row] = z[row] / 2 - origin / 2
        largest = max(largest, abs(z[row]))
        total, squared_weights = total + weights[row], squared_weights + weights[row] ** 2
    for row in range(n_rows):
        z[row] /= largest
        mean += weights[row] * z[row] / total
    for row in range(n_rows):
        squares += weights[row] * (z[row] - mean) ** 2
    deviation = math.sqrt(squares / (total - squared_weights / total))
    for row in range(n_rows):
        z[row] = (z[row] - mean) / deviation
    return deviation > 0


@kernel
def fit_polyserial(items: Items, measures: Floats, first: Ints, second: Ints, out: Floats) -> None:
    """Fill out[pair] with the estimate for an item and a row of `measures`, which is [column, row].

    The log-likelihood is Σ w log(Φ(b) − Φ(a)), with (τ − ρz) / √(1 − ρ²) at a row's two cut points.
    """
    work, levels = np.empty((6, measures.shape[1] + 1)), np.empty(measures.shape[1], np.int64)
    z, weights, cuts = work[0], work[1], work[2]
    for pair in range(len(first)):
        item, measure, n_rows = items.codes[first[pair]], measures[second[pair]], 0
        margins = work[3][: items.n_levels[first[pair]]]
        for level in range(len(margins)):
            margins[level] = 0
        for row in range(len(item)):
            if item[row] and not math.isnan(measure[row]):
                z[n_rows], levels[n_rows] = measure[row], item[row]
                weights[n_rows] = items.weights[row] if len(items.weights) else 1.0
                margins[item[row] - 1] += weights[n_rows]
                n_rows += 1
        _cut_points(margins, work[4], work[5], cuts)
        heights = covariance = total = 0.0
        for line in range(len(margins)):
            heights += PEAK * math.exp(-(cuts[line] ** 2) / 2)
        if n_rows < items.fewest_rows or heights == 0 or not _standardise(z, weights, n_rows):
            continue

        # The closed form is only a start: it can lie beyond ±1.
        for row in range(n_rows):
            covariance = covariance + weights[row] * z[row] * levels[row]
            total = total + weights[row]
        rho, low, high = min(max(covariance / total / heights, -0.95), 0.95), -1.0, 1.0
        for n_steps in range(MOST_STEPS):
            stretch, score, curvature = 1 / math.sqrt(1 - rho * rho), 0.0, 0.0
            for row in range(n_rows):
                near, far = cuts[levels[row] - 1], cuts[levels[row]]
                _, _, d1, d2 = between(rho, stretch, z[row], near, far)
                score, curvature = score + weights[row] * d1, curvature + weights[row] * d2
            rho, low, high, is_final = newton_step(rho, score, curvature, low, high, n_steps)
            if is_final:
                break
        out[pair] = rho
