"""The negative log-likelihood of ρ for one contingency table (Olsson 1979)."""

import math
from typing import Any, NamedTuple

import numpy as np

from fsel._base.compile import helper
from fsel._measures.polychoric.bivariate_normal import STRONG, corner_excess
from fsel._measures.polychoric.conditional import rare_cell
from fsel._measures.polychoric.newton import LIMIT

# A cell's sum is good to about 1e-15, so above this it keeps six digits however it is summed.
_MAY_CANCEL = 1e-9


class Crossing(NamedTuple):
    """Two items crossed, with room to work. The grid's edges are lines 0 and `n_levels`."""

    counts: Any  # [row level, column level], unused levels left out
    n_levels: Any  # [item]
    below: Any  # [item, line]: the share of rows below that line
    above: Any
    cuts: Any  # [item, line], infinite on the edges
    h: Any  # the cut points of each inner corner, row by row
    k: Any
    terms: Any
    excess: Any  # at each inner corner
    grid: Any  # the same at [line, line], and 0 on the edges
    probabilities: Any  # of each cell, at the ρ of the last `loss`
    slopes: Any  # the first and second derivative in ρ of `grid`
    bends: Any


@helper
def _within_cell(grid: Any, i: int, j: int) -> Any:
    return grid[i, j] - grid[i + 1, j] - grid[i, j + 1] + grid[i + 1, j + 1]


@helper
def loss(table: Crossing, rho: float) -> float:
    """R's loss: noise in a rare cell, and infinite if even an empty one's sum leaves nothing."""
    rho = min(max(rho, -LIMIT), LIMIT)
    counts, below, grid, excess = table.counts, table.below, table.grid, table.excess
    n_rows, n_columns = table.n_levels[0], table.n_levels[1]
    corner_excess(table.h, table.k, (n_rows - 1) * (n_columns - 1), rho, table.terms, excess)
    for i in range(1, n_rows):
        for j in range(1, n_columns):
            grid[i, j] = excess[(i - 1) * (n_columns - 1) + j - 1]
    nearest = 0 if abs(rho) < STRONG else 1 if rho > 0 else -1

    total = 0.0
    for i in range(n_rows):
        low, high = below[0, i], below[0, i + 1]
        for j in range(n_columns):
            start, stop = below[1, j], below[1, j + 1]
            if nearest < 0:
                start, stop = table.above[1, j + 1], table.above[1, j]
            if nearest == 0:
                base = (high - low) * (stop - start)
            else:
                base = max(0.0, min(high, stop) - max(low, start))
            probability = table.probabilities[i, j] = base + _within_cell(grid, i, j)
            if probability < _MAY_CANCEL:
                probability = _from_orthants(below, table.above, grid, i, j, nearest)
            if probability <= 0:
                total = np.inf
            elif counts[i, j]:
                total -= counts[i, j] * math.log(max(probability, 1e-320))
    return total


@helper
def log_likelihood(table: Crossing, rho: float) -> tuple[float, float, float]:
    """Its true value and two derivatives. Call `loss` at this ρ first, for the probabilities.

    An orthant's derivative in ρ is the density at its corner.
    """
    n_rows, n_columns, rest = table.n_levels[0], table.n_levels[1], (1 - rho) * (1 + rho)
    cuts = table.cuts
    for i in range(1, n_rows + 1):
        for j in range(1, n_columns + 1):
            density = bend = 0.0
            if i < n_rows and j < n_columns:
                h, k = cuts[0, i], cuts[1, j]
                distance = (h * h + k * k - 2 * rho * h * k) / rest
                density = math.exp(-distance / 2) / (2 * math.pi * math.sqrt(rest))
                bend = density * (rho + h * k - rho * distance) / rest
            table.slopes[i, j], table.bends[i, j] = density, bend
    value = score = curvature = 0.0
    for i in range(n_rows):
        for j in range(n_columns):
            count, probability = table.counts[i, j], table.probabilities[i, j]
            if not count:
                continue
            if probability > _MAY_CANCEL:
                log, slope = math.log(probability), _within_cell(table.slopes, i, j) / probability
                bend = _within_cell(table.bends, i, j) / probability - slope * slope
            else:
                left, right = cuts[0, i], cuts[0, i + 1]
                log, slope, bend = rare_cell(rho, left, right, cuts[1, j], cuts[1, j + 1])
            value, score = value + count * log, score + count * slope
            curvature += count * bend
    return value, score, curvature


@helper
def _from_orthants(below: Any, above: Any, grid: Any, i: int, j: int, nearest: int) -> Any:
    """A cell as R sums it: from upper orthants, an item's first level being mirrored to the top."""
    row_sign, column_sign = 1 if i else -1, 1 if j else -1
    direction = nearest * row_sign * column_sign
    probability = 0.0
    for far_column in range(2):
        column = j + far_column if j else 1 - far_column
        beyond, within = above[1, column], below[1, column]
        if j == 0:
            beyond, within = within, beyond
        for far_row in range(2):
            row = i + far_row if i else 1 - far_row
            share = above[0, row] if i else below[0, row]
            if direction == 0:
                base = share * beyond
            else:
                base = min(share, beyond) if direction > 0 else max(0.0, share - within)
            orthant = base + row_sign * column_sign * grid[row, column]
            probability += orthant if far_row == far_column else -orthant
    return probability
