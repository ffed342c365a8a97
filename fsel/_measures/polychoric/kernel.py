"""Polychoric correlations of pairs of items: R's search, and the true optimum where that fails."""

import math
from typing import Any

import numpy as np

from fsel._base.compile import helper, kernel, section
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, normal_quantile
from fsel._measures.polychoric.likelihood import LIMIT, Crossing, loss

FAILED, EMPTY_CELL = 1, 2  # what a pair's notes may hold

# The two ways to call `loss`. Given literals, numba would compile it once for each.
_AS_IN_R: Any = np.bool_(True)
_TRULY: Any = np.bool_(False)

_STEP = 1e-3  # of the numerical gradient
_TOLERANCE = 2.0**-26
_WORST_SHORTFALL = 0.01
_GRID_STEPS = 8  # on either side of zero
_GOLDEN = (3 - math.sqrt(5)) / 2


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


@section
def _minimum(table: Crossing) -> tuple[float, float]:
    """The best ρ and its loss: a coarse grid in atanh ρ, then golden sections."""
    spacing = math.atanh(LIMIT) / _GRID_STEPS
    x, best = 0.0, np.inf
    for point in range(-_GRID_STEPS, _GRID_STEPS + 1):
        value = loss(table, math.tanh(point * spacing), _TRULY)
        if value < best:
            x, best = point * spacing, value
    low, high = x - spacing, x + spacing
    for _ in range(45):
        trial = x + _GOLDEN * (high - x if high - x > x - low else low - x)
        value = loss(table, math.tanh(trial), _TRULY)
        if value < best:
            x, trial, best = trial, x, value
        low, high = (low, trial) if trial > x else (trial, high)
    # A loss that is flat to the last digits still falls all the way to the limit.
    limit = math.copysign(LIMIT, x)
    return limit if loss(table, limit, _TRULY) <= best * (1 + 1e-14) else math.tanh(x), best


@section
def _fit(table: Crossing) -> tuple[float, bool]:
    """The estimate, and whether R's search failed."""
    rho, value = _search_as_in_r(table), np.inf
    if abs(rho) > 1:
        rho = math.copysign(LIMIT, rho)
    if not math.isnan(rho):
        value = loss(table, rho, _TRULY)
        if abs(rho) < LIMIT - _STEP:
            # Nearly always, a parabola shows at once that there is little left to gain.
            before, after = loss(table, rho - _STEP, _TRULY), loss(table, rho + _STEP, _TRULY)
            if (after - before) ** 2 < 8 * (after + before - 2 * value) * _WORST_SHORTFALL / 100:
                return rho, False
    best_rho, best = _minimum(table)
    return (best_rho, True) if value > best + _WORST_SHORTFALL else (rho, False)


@helper
def _cross(table: Crossing, tally: Any, n_rows: int, n_columns: int, used: Any, cuts: Any) -> Any:
    """Set up the table from a tally whose row and column 0 are the gaps; return its total."""
    n_levels, below = table.n_levels, table.below
    total = 0
    for item in range(2):
        n_own, n_other = (n_columns, n_rows) if item else (n_rows, n_columns)
        n_used = total = 0
        for level in range(1, n_own + 1):
            before = total
            for other in range(1, n_other + 1):
                total += tally[other, level] if item else tally[level, other]
            if total > before:
                used[item, n_used], below[item, n_used + 1] = level, total
                n_used += 1
        n_levels[item], below[item, 0] = n_used, 0
        for line in range(n_used + 1):
            table.above[item, line] = (total - below[item, line]) / total
            below[item, line] /= total
            if 0 < line < n_used:
                cuts[item, line] = normal_quantile(below[item, line], table.above[item, line])
    corner = 0
    for i in range(n_levels[0]):
        for j in range(n_levels[1]):
            table.counts[i, j] = tally[used[0, i], used[1, j]]
            table.grid[i + 1, j + 1] = 0
            if i and j:
                table.h[corner], table.k[corner] = cuts[0, i], cuts[1, j]
                corner += 1
    return total


def workspace(most_levels: int) -> tuple[Any, ...]:
    """The arrays that `fit_pairs` works in. NumPy makes them, which spares compile time."""
    lines, corners = most_levels + 2, most_levels**2
    integers = np.zeros((4, lines, lines), np.int64)
    reals = np.zeros((4, lines, lines))
    return integers, reals, np.empty((3, corners)), np.empty(2 * MOST_NODES * corners)


@kernel(
    "uint16[,]", "int64[]", "int64[]", "int64[]", "int64", "out float64[]", "out uint8[]",
    "out int64[,,]", "out float64[,,]", "out float64[,]", "out float64[]",
)  # fmt: skip
def fit_pairs(
    codes: Any,
    n_codes: Any,
    first: Any,
    second: Any,
    fewest_rows: int,
    estimates: Any,
    notes: Any,
    integers: Any,
    reals: Any,
    corners: Any,
    terms: Any,
) -> None:
    """Codes count from 1, with 0 for a gap. Undefined pairs are left as they are."""
    tally, used, counts = integers[0], integers[1], integers[2]
    n_levels = integers[3, 0]
    table = Crossing(
        counts, n_levels, reals[0], reals[1], corners[0], corners[1], terms, corners[2], reals[2]
    )
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        for i in range(n_codes[x] + 1):
            for j in range(n_codes[y] + 1):
                tally[i, j] = 0
        for row in range(codes.shape[1]):
            tally[codes[x, row], codes[y, row]] += 1
        n_shared = _cross(table, tally, n_codes[x], n_codes[y], used, reals[3])
        if n_shared >= fewest_rows and min(n_levels[0], n_levels[1]) > 1:
            estimates[pair], failed = _fit(table)
            fewest = min(counts[0, 0], counts[0, 1], counts[1, 0], counts[1, 1])
            empty_cell = n_levels[0] == n_levels[1] == 2 and fewest == 0
            notes[pair] = FAILED * failed + EMPTY_CELL * empty_cell
