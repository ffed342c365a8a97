"""ρ for one contingency table (Olsson 1979): its likelihood, R's search, and the true maximum."""

import math
from typing import Any, NamedTuple

import numpy as np

from fsel._base.compile import helper, section
from fsel._base.numerics import Floats, Ints
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, STRONG, corner_excess
from fsel._measures.polychoric.conditional import rare_cell

# A cell's sum is good to about 1e-15, so above this it keeps six digits however it is summed.
_MAY_CANCEL = 1e-9
LIMIT = 0.9999  # polycor's
MOST_STEPS = 100  # as in R's `optim`; more than Newton and bisection need together
# Where the likelihood flattens like exp(−1 / (1 − ρ)), Newton gains one e-folding a step, and may
# need 700. So bisection takes over, and closes the bracket in log₂(2 / 1e-15) = 51 more.
_NEWTON_STEPS = 20
_STEP = 1e-3  # of the numerical gradient, as in R's `optim`
_TOLERANCE = 2.0**-26  # √ε, the `reltol` of R's `optim`
_WORST_SHORTFALL = 0.01  # of log-likelihood; R's is under 0.001 or over 4 on the recorded tables


class ContingencyTable(NamedTuple):
    """Two items crossed, with a workspace. The grid's edges are lines 0 and `n_levels`."""

    tally: Floats  # [row code, column code], with code 0 for the gaps
    counts: Floats  # [row level, column level], unused levels left out
    margins: Floats  # [item, level]
    below: Floats  # [item, line]: the share of rows below that line
    above: Floats
    cuts: Floats  # [item, line], infinite on the edges
    grid: Floats  # [line, line]: the excess at each corner, and 0 on the edges
    probabilities: Floats  # of each cell, at the ρ of the last `loss`
    first_derivatives: Floats  # of `grid`, in ρ
    second_derivatives: Floats
    h: Floats  # [inner corner]: its cut points, row by row
    k: Floats
    excess: Floats
    terms: Floats  # two for each node and inner corner
    used: Ints  # [item, level]: its code
    n_levels: Ints  # [item]

    @classmethod
    def empty(cls, most_levels: int) -> "ContingencyTable":
        lines, corners = most_levels + 2, np.empty((3 + 2 * MOST_NODES, most_levels**2))
        whole = np.zeros((3, lines), np.int64)
        floats = [*np.zeros((10, lines, lines)), *corners[:3], corners[3:].reshape(-1)]
        return cls._make([*floats, whole[:2], whole[2]])


@helper
def _within_cell(grid: Floats, i: int, j: int) -> Any:
    """From the upper orthants at a cell's four corners."""
    return grid[i, j] - grid[i + 1, j] - grid[i, j + 1] + grid[i + 1, j + 1]


@helper
def loss(table: ContingencyTable, rho: float) -> float:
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
def log_likelihood(table: ContingencyTable, rho: float) -> tuple[float, float, float]:
    """Its true value and two derivatives. Call `loss` at this ρ first, for the probabilities.

    An orthant's derivative in ρ is the density at its corner.
    """
    n_rows, n_columns, rest = table.n_levels[0], table.n_levels[1], (1 - rho) * (1 + rho)
    cuts = table.cuts
    for i in range(1, n_rows + 1):
        for j in range(1, n_columns + 1):
            density = d2 = 0.0
            if i < n_rows and j < n_columns:
                h, k = cuts[0, i], cuts[1, j]
                distance = (h * h + k * k - 2 * rho * h * k) / rest
                density = math.exp(-distance / 2) / (2 * math.pi * math.sqrt(rest))
                d2 = density * (rho + h * k - rho * distance) / rest
            table.first_derivatives[i, j], table.second_derivatives[i, j] = density, d2
    value = score = curvature = 0.0
    for i in range(n_rows):
        for j in range(n_columns):
            count, probability = table.counts[i, j], table.probabilities[i, j]
            if not count:
                continue
            if probability > _MAY_CANCEL:
                log = math.log(probability)
                d1 = _within_cell(table.first_derivatives, i, j) / probability
                d2 = _within_cell(table.second_derivatives, i, j) / probability - d1 * d1
            else:
                left, right = cuts[0, i], cuts[0, i + 1]
                log, d1, d2 = rare_cell(rho, left, right, cuts[1, j], cuts[1, j + 1])
            value, score = value + count * log, score + count * d1
            curvature += count * d2
    return value, score, curvature


@helper
def _from_orthants(below: Floats, above: Floats, grid: Floats, i: int, j: int, nearest: int) -> Any:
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


@helper
def newton_step(rho: float, score: float, curvature: float, low: float, high: float, n: int) -> Any:
    """The next ρ, the new bracket, and whether that ρ is final. Start with the bracket (−1, 1).

    `score` and `curvature` are the log-likelihood's derivatives. `n` counts the steps so far.
    """
    if score == 0 and curvature >= 0:  # flat to the last digit, yet rising all the way out
        score = rho
    low, high = (rho, high) if score > 0 else (low, rho)
    step = -score / curvature if curvature < 0 and n < _NEWTON_STEPS else math.copysign(2.0, score)
    following = rho + step
    if abs(step) < 1e-7 * (1 - rho * rho):  # the error that is left is about this squared
        return min(max(following, -LIMIT), LIMIT), low, high, True
    if not low < following < high:
        following = (low + high) / 2
    following = min(max(following, -LIMIT), LIMIT)
    return following, low, high, following == rho or high - low < 1e-15


@section
def _search_as_in_r(table: ContingencyTable) -> float:
    """Where Nash's (1990) variable-metric method stops; NaN if it meets a non-finite gradient."""
    # Long first steps land beyond the limits again and again.
    at_limit = (loss(table, -LIMIT), loss(table, LIMIT))
    x = previous_x = gradient = 0.0
    best = value = loss(table, x)
    inverse_curvature = 1.0
    n_gradients = since_reset = 0
    progress = True
    while True:
        if progress:
            previous_gradient = gradient
            rise = loss(table, x + _STEP) - loss(table, x - _STEP)
            gradient = rise / (2 * _STEP)
            if not math.isfinite(gradient):
                return np.nan
            n_gradients += 1
            since_reset += 1
            moved, turned = x - previous_x, gradient - previous_gradient
            if moved * turned > 0 and since_reset <= 2:
                inverse_curvature = moved / turned
            else:
                inverse_curvature, since_reset = 1.0, 0
        elif since_reset:
            inverse_curvature, since_reset = 1.0, 0
        else:
            return x
        direction = -inverse_curvature * gradient
        slope = direction * gradient
        if slope >= 0 or n_gradients >= 100:
            return x

        previous_x, length = x, 1.0
        while True:
            x = previous_x + length * direction
            progress = 10 + x != 10 + previous_x
            if not progress:
                break
            value = at_limit[int(x > 0)] if abs(x) >= LIMIT else loss(table, x)
            if value <= best + 1e-4 * length * slope:
                break
            length *= 0.2
        negligible = abs(value - best) <= _TOLERANCE * (abs(best) + _TOLERANCE)
        if progress or negligible:
            best = value
        progress = progress and not negligible


@section
def _maximum_likelihood(table: ContingencyTable) -> tuple[float, float]:
    """The best ρ, and the log-likelihood one negligible step before it."""
    rho, low, high = 0.0, -1.0, 1.0
    for n_steps in range(MOST_STEPS):
        loss(table, rho)
        value, score, curvature = log_likelihood(table, rho)
        rho, low, high, is_final = newton_step(rho, score, curvature, low, high, n_steps)
        if is_final:
            break
    return rho, value


@section
def _estimate_as_in_r(table: ContingencyTable) -> float:
    """R's estimate, at which the table's probabilities are left."""
    end = _search_as_in_r(table)
    # `hetcor` asks for a Hessian from these three, and gives NA without it.
    for offset in (-2 * _STEP, 2 * _STEP, 0.0):
        if math.isnan(end) or not math.isfinite(loss(table, end + offset)):
            return np.nan
    return math.copysign(LIMIT, end) if abs(end) > 1 else end


@section
def estimate(table: ContingencyTable, as_in_r: bool, is_weighted: bool) -> tuple[float, bool]:
    """The estimate, and whether that is another than R's because R's search failed."""
    rho, reached = np.nan if is_weighted else _estimate_as_in_r(table), -np.inf
    if as_in_r and not is_weighted:
        return rho, False
    if not math.isnan(rho):
        reached, score, curvature = log_likelihood(table, min(max(rho, -LIMIT), LIMIT))
        # R is nearly always plainly near the maximum: a parabola leaves score² / 2|curvature| to
        # gain. Near the limits the likelihood is no parabola.
        is_near = score * score < -2 * curvature * _WORST_SHORTFALL / 100
        if is_near and abs(rho) < LIMIT - 2 * _STEP:
            return rho, False
    best, highest = _maximum_likelihood(table)
    return (best, not is_weighted) if reached < highest - _WORST_SHORTFALL else (rho, False)
