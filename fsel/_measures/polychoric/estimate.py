"""ρ for one contingency table: R's search, and the true optimum where that fails."""

import math
from typing import Any

import numpy as np

from fsel._base.compile import helper, section
from fsel._measures.polychoric.likelihood import Crossing, derivatives, loss
from fsel._measures.polychoric.newton import LIMIT, MOST_STEPS, newton_step

# The two ways to call `loss`. Given literals, numba would compile it once for each.
_AS_IN_R: Any = np.bool_(True)
_EXACT: Any = np.bool_(False)

_STEP = 1e-3  # of the numerical gradient
_TOLERANCE = 2.0**-26
_WORST_SHORTFALL = 0.01


@helper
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
def _estimate_as_in_r(table: Crossing) -> tuple[float, bool]:
    """R's estimate, and whether it is plainly near the maximum, as it nearly always is."""
    end = _search_as_in_r(table)
    if math.isnan(end):
        return end, False
    before, after = loss(table, end - 2 * _STEP, _AS_IN_R), loss(table, end + 2 * _STEP, _AS_IN_R)
    bend = before + after - 2 * loss(table, end, _AS_IN_R)
    if not math.isfinite(bend):  # `hetcor` asks for this Hessian, and gives NA without it
        return np.nan, False
    if abs(end) >= LIMIT - 2 * _STEP:
        return math.copysign(LIMIT, end) if abs(end) > 1 else end, False
    left_to_gain = (after - before) ** 2 / (8 * bend)  # by the parabola through the three
    return end, bend > 0 and left_to_gain < _WORST_SHORTFALL / 100


@section
def estimate(table: Crossing, as_in_r: bool, is_weighted: bool) -> tuple[float, bool]:
    """The estimate, and whether that is another than R's because R's search failed."""
    rho = np.nan
    if not is_weighted:
        rho, is_near_maximum = _estimate_as_in_r(table)
        if as_in_r or is_near_maximum:
            return rho, False
    best = _maximum_likelihood(table)
    if math.isnan(rho) or loss(table, rho, _EXACT) > loss(table, best, _EXACT) + _WORST_SHORTFALL:
        return best, not is_weighted
    return rho, False
