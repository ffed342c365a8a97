"""ρ for one contingency table: R's search, and the true optimum where that fails."""

import math

import numpy as np

from fsel._base.compile import section
from fsel._measures.polychoric.likelihood import (
    LIMIT,
    MOST_STEPS,
    Crossing,
    log_likelihood,
    loss,
    newton_step,
)

_STEP = 1e-3  # of the numerical gradient
_TOLERANCE = 2.0**-26
_WORST_SHORTFALL = 0.01


@section
def _search_as_in_r(table: Crossing) -> float:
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
def _maximum_likelihood(table: Crossing) -> tuple[float, float]:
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
def _estimate_as_in_r(table: Crossing) -> float:
    """R's estimate, at which the table's probabilities are left."""
    end = _search_as_in_r(table)
    # `hetcor` asks for a Hessian from these three, and gives NA without it.
    for offset in (-2 * _STEP, 2 * _STEP, 0.0):
        if math.isnan(end) or not math.isfinite(loss(table, end + offset)):
            return np.nan
    return math.copysign(LIMIT, end) if abs(end) > 1 else end


@section
def estimate(table: Crossing, as_in_r: bool, is_weighted: bool) -> tuple[float, bool]:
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
