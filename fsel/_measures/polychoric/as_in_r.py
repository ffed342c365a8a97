"""R's loss for a contingency table, with its rounding, and the point where R's search on it stops.

Both are compiled, since a search evaluates the loss dozens of times, one after another.
"""

import math
from functools import partial

import numpy as np

from fsel._base.compile import helper, kernel, section
from fsel._base.numerics import Floats
from fsel._measures.polychoric.bivariate_normal import (
    STRONG_CORRELATION,
    excess_over_independence,
    excess_over_perfect_correlation,
)
from fsel._measures.polychoric.cells import Cells
from fsel._measures.polychoric.contingency import SHARE_ABOVE, SHARE_BELOW

LARGEST_RHO = 0.9999  # as in polycor

# The settings of the BFGS method in R's `optim`.
GRADIENT_STEP = 1e-3  # of the central difference
_RELATIVE_TOLERANCE = 2.0**-26  # √ε
_SUFFICIENT_DECREASE = 1e-4  # the share of the predicted fall that a step must achieve
_STEP_REDUCTION = 0.2
_MOST_GRADIENTS = 100


@helper
def _loss(cells: Cells, pair: int, rho: float) -> float:
    """Return −Σ count · log(probability) for one pair's table, and store the probabilities.

    As in R, the loss is infinite if the probability of any cell, even an empty one, is 0 or less.
    """
    rho = min(max(rho, -LARGEST_RHO), LARGEST_RHO)
    is_strong = abs(rho) >= STRONG_CORRELATION

    start, stop = cells.corner_starts[pair], cells.corner_starts[pair + 1]
    excess = cells.excess[start:stop]
    for corner in range(len(excess)):
        excess[corner] = 0.0
    h = cells.h[start:stop]
    k = cells.k[start:stop]
    if is_strong:
        excess_over_perfect_correlation(h, k, rho, excess)
    else:
        excess_over_independence(h, k, rho, excess)

    loss = 0.0
    for cell in range(cells.cell_starts[pair], cells.cell_starts[pair + 1]):
        sign = cells.signs[cell]
        probability = 0.0
        for j in range(2):
            y_below = cells.column_sides[cell, j, SHARE_BELOW]
            y_above = cells.column_sides[cell, j, SHARE_ABOVE]
            for i in range(2):
                x_above = cells.row_sides[cell, i, SHARE_ABOVE]
                if not is_strong:
                    base = x_above * y_above  # the orthant's probability at ρ = 0
                elif rho * sign > 0:
                    base = min(x_above, y_above)  # at ρ = 1
                else:
                    base = max(0.0, x_above - y_below)  # at ρ = −1
                orthant = base + sign * cells.excess[cells.corners[i, j, cell]]
                probability += orthant if i == j else -orthant

        cells.probabilities[cell] = probability
        if probability <= 0:
            loss = np.inf
        elif cells.counts[cell]:
            loss -= cells.counts[cell] * math.log(max(probability, 1e-320))
    return loss


@section
def _search(cells: Cells, pair: int) -> float:
    """Return the ρ at which R's search stops, or NaN if it meets a gradient that is not finite.

    The search is Nash's (1990) variable-metric method, in one dimension and starting from 0.
    """
    # Long first steps land beyond the limits again and again, and the loss is constant there.
    loss_at_lower_limit = _loss(cells, pair, -LARGEST_RHO)
    loss_at_upper_limit = _loss(cells, pair, LARGEST_RHO)

    rho = previous_rho = 0.0
    best_loss = loss = _loss(cells, pair, rho)
    gradient = 0.0
    inverse_curvature = 1.0
    n_gradients = n_since_reset = 0
    made_progress = True
    while True:
        # After progress, take a new gradient and update the curvature. Otherwise try once more
        # with the curvature reset, unless it has only just been reset.
        if made_progress:
            previous_gradient = gradient
            rise = _loss(cells, pair, rho + GRADIENT_STEP) - _loss(cells, pair, rho - GRADIENT_STEP)
            gradient = rise / (2 * GRADIENT_STEP)
            if not math.isfinite(gradient):
                return np.nan
            n_gradients += 1
            n_since_reset += 1
            rho_change = rho - previous_rho
            gradient_change = gradient - previous_gradient
            if rho_change * gradient_change > 0 and n_since_reset <= 2:
                inverse_curvature = rho_change / gradient_change
            else:
                inverse_curvature = 1.0
                n_since_reset = 0
        elif n_since_reset > 0:
            inverse_curvature = 1.0
            n_since_reset = 0
        else:
            return rho

        direction = -inverse_curvature * gradient
        slope = direction * gradient
        if slope >= 0 or n_gradients >= _MOST_GRADIENTS:
            return rho

        # Shorten the step until the loss falls by enough, or the step is lost in rounding.
        previous_rho = rho
        step_length = 1.0
        while True:
            rho = previous_rho + step_length * direction
            made_progress = 10 + rho != 10 + previous_rho
            if not made_progress:
                break
            if abs(rho) < LARGEST_RHO:
                loss = _loss(cells, pair, rho)
            else:
                loss = loss_at_upper_limit if rho > 0 else loss_at_lower_limit
            if loss <= best_loss + _SUFFICIENT_DECREASE * step_length * slope:
                break
            step_length *= _STEP_REDUCTION

        # A negligible change in the loss is accepted, but does not count as progress.
        if abs(loss - best_loss) <= _RELATIVE_TOLERANCE * (abs(best_loss) + _RELATIVE_TOLERANCE):
            best_loss = loss
            made_progress = False
        elif made_progress:
            best_loss = loss


@partial(kernel, announced="polychoric")
def _evaluate_or_search(cells: Cells, rho: Floats, search: bool) -> None:
    """Do the work of `search_as_in_r` if `search` is true, and else that of `fill_probabilities`.

    They share a kernel because two kernels would compile the loss twice.
    """
    for pair in range(len(rho)):
        if math.isnan(rho[pair]):
            continue
        if not search:
            _loss(cells, pair, rho[pair])
            continue

        estimate = _search(cells, pair)
        # `hetcor` takes a Hessian from the loss at these three points, and gives NA without one.
        for offset in (-2 * GRADIENT_STEP, 2 * GRADIENT_STEP, 0.0):
            if math.isnan(estimate) or _loss(cells, pair, estimate + offset) == np.inf:
                estimate = np.nan
        rho[pair] = math.copysign(LARGEST_RHO, estimate) if abs(estimate) > 1 else estimate


def fill_probabilities(cells: Cells, rho: Floats) -> None:
    """Fill `cells.probabilities` at each pair's ρ, skipping the pairs where that is NaN."""
    _evaluate_or_search(cells, rho, False)


def search_as_in_r(cells: Cells, rho: Floats) -> None:
    """Overwrite each ρ that is not NaN with R's estimate, which is NaN where R gives NA."""
    _evaluate_or_search(cells, rho, True)
