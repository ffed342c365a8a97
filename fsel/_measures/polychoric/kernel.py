"""Polychoric correlations of pairs of items: R's search, and the true optimum where that fails."""

import math
from typing import Any

import numpy as np

from fsel._base.compile import helper, kernel, section
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, normal_quantile
from fsel._measures.polychoric.likelihood import Crossing, derivatives, loss
from fsel._measures.polychoric.newton import LIMIT, MOST_STEPS, newton_step

FAILED, EMPTY_CELL = 1, 2  # what a pair's notes may hold

# The two ways to call `loss`. Given literals, numba would compile it once for each.
_AS_IN_R: Any = np.bool_(True)
_EXACT: Any = np.bool_(False)

_STEP = 1e-3  # of the numerical gradient
_TOLERANCE = 2.0**-26
_WORST_SHORTFALL = 0.01
_FEWEST_EXPECTED = 5  # rows; an empty cell that should have fewer may be empty by chance


@section
def _search_as_in_r(table: Crossing) -> float:
    """Where Nash's (1990) variable-metric method stops; NaN if it meets a non-finite gradient."""
    # Long first steps land beyond the limits again and again.
    at_limit = (loss(table, -LIMIT, _AS_IN_R), loss(table, LIMIT, _AS_IN_R))
    x = previous_x = gradient = 0.0
    best = value = loss(table, x, _AS_IN_R)
    inverse_curvature = 1.0
    n_gradients = since_reset = 0
    progress = True
    while True:
        if progress:
            previous_gradient = gradient
            rise = loss(table, x + _STEP, _AS_IN_R) - loss(table, x - _STEP, _AS_IN_R)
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
            value = at_limit[int(x > 0)] if abs(x) >= LIMIT else loss(table, x, _AS_IN_R)
            if value <= best + 1e-4 * length * slope:
                break
            length *= 0.2
        negligible = abs(value - best) <= _TOLERANCE * (abs(best) + _TOLERANCE)
        if progress or negligible:
            best = value
        progress = progress and not negligible


@helper
def _maximum_likelihood(table: Crossing) -> float:
    rho, low, high = 0.0, -1.0, 1.0
    for _ in range(MOST_STEPS):
        loss(table, rho, _EXACT)
        score, curvature = derivatives(table, rho)
        rho, low, high, is_final = newton_step(rho, score, curvature, low, high)
        if is_final:
            break
    # A loss that is flat to the last digits still falls all the way to the limit.
    limit = math.copysign(LIMIT, rho)
    is_flat = loss(table, limit, _EXACT) <= loss(table, rho, _EXACT) * (1 + 1e-14)
    return limit if is_flat else rho


@section
def _fit(table: Crossing, as_in_r: bool) -> tuple[float, bool]:
    """The estimate, and whether that is another than R's because R's search failed."""
    rho = end = _search_as_in_r(table)
    if not math.isnan(end):
        before, after = (
            loss(table, end - 2 * _STEP, _AS_IN_R),
            loss(table, end + 2 * _STEP, _AS_IN_R),
        )
        bend = before + after - 2 * loss(table, end, _AS_IN_R)
        if not math.isfinite(bend):  # `hetcor` asks for this Hessian, and gives NA without it
            rho = np.nan
        elif abs(end) > 1:
            rho = math.copysign(LIMIT, end)
        elif (
            abs(end) < LIMIT - 2 * _STEP and (after - before) ** 2 < 0.08 * bend * _WORST_SHORTFALL
        ):
            return rho, False  # nearly always: the parabola promises a hundredth of that at most
    if as_in_r:
        return rho, False
    best = _maximum_likelihood(table)
    if math.isnan(rho) or loss(table, rho, _EXACT) > loss(table, best, _EXACT) + _WORST_SHORTFALL:
        return best, True
    return rho, False


@section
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
def _cross(table: Crossing, tally: Any, n_rows: int, n_columns: int, used: Any, cuts: Any) -> None:
    """Set up the table from a tally whose row and column 0 are the gaps."""
    n_levels, below, above = table.n_levels, table.below, table.above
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


@section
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


@kernel(
    "uint16[,]", "int64[]", "float64[]", "int64[]", "int64[]", "int64", "boolean", "out float64[]",
    "out uint8[]", "out int64[,]", "out float64[,,]", "out float64[,]", "out float64[]",
)  # fmt: skip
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
    tally, cuts, counts, used, n_levels = grids[0], grids[1], grids[2], integers[:2], integers[2]
    table = Crossing(
        counts=counts, n_levels=n_levels, below=grids[3], above=grids[4], h=corners[0],
        k=corners[1], terms=terms, excess=corners[2], grid=grids[5], probabilities=grids[6],
        slopes=grids[7], bends=grids[8],
    )  # fmt: skip
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        if _tally(codes[x], codes[y], n_codes[x], n_codes[y], weights, tally) < fewest_rows:
            continue
        _cross(table, tally, n_codes[x], n_codes[y], used, cuts)
        if min(n_levels[0], n_levels[1]) < 2:
            continue
        corrected = independent = failed = False
        if n_levels[0] == n_levels[1] == 2 and not as_in_r:
            corrected, independent = _fill_empty_cell(counts)
        if independent:
            estimates[pair] = 0
        elif len(weights):
            estimates[pair] = _maximum_likelihood(table)
        else:
            estimates[pair], failed = _fit(table, as_in_r)
        notes[pair] = FAILED * failed + EMPTY_CELL * corrected
