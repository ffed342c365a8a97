"""R's loss for a contingency table, noise included, and where R's search on it stops.

It is compiled, since a search asks for the loss dozens of times, each after the last.
"""

import math
from functools import partial

import numpy as np

from fsel._base.compile import helper, kernel, section
from fsel._base.numerics import Floats
from fsel._measures.polychoric.bivariate_normal import STRONG, from_identity, from_independence
from fsel._measures.polychoric.contingency import Cells

LIMIT = 0.9999  # polycor's
STEP = 1e-3  # of the numerical gradient, as in R's `optim`
_TOLERANCE = 2.0**-26  # √ε, the `reltol` of R's `optim`


@helper
def _loss(cells: Cells, pair: int, rho: float) -> float:
    """A cell is summed from upper orthants. If that leaves nothing, even of an empty one: ∞."""
    rho = min(max(rho, -LIMIT), LIMIT)
    start, stop = cells.starts[1, pair], cells.starts[1, pair + 1]
    h, k, excess = cells.h[start:stop], cells.k[start:stop], cells.excess[start:stop]
    for corner in range(len(excess)):
        excess[corner] = 0.0
    nearest = 0.0 if abs(rho) < STRONG else rho
    if nearest:
        from_identity(h, k, rho, excess)
    else:
        from_independence(h, k, rho, excess)
    total = 0.0
    for c in range(cells.starts[0, pair], cells.starts[0, pair + 1]):
        probability, sign = 0.0, cells.signs[c]
        for j in range(2):
            within, beyond = cells.columns[c, j, 1], cells.columns[c, j, 2]
            for i in range(2):
                share = cells.rows[c, i, 2]
                base = share * beyond
                if nearest:
                    base = min(share, beyond) if nearest * sign > 0 else max(0.0, share - within)
                orthant = base + sign * cells.excess[cells.corners[i, j, c]]
                probability += orthant if i == j else -orthant
        cells.probabilities[c] = probability
        if probability <= 0:
            total = np.inf
        elif cells.counts[c]:
            total -= cells.counts[c] * math.log(max(probability, 1e-320))
    return total


@section
def _search(cells: Cells, pair: int) -> float:
    """Where Nash's (1990) variable-metric method stops; NaN if it meets a non-finite gradient."""
    # Long first steps land beyond the limits again and again.
    lower, upper = _loss(cells, pair, -LIMIT), _loss(cells, pair, LIMIT)
    x = previous_x = gradient = 0.0
    best = value = _loss(cells, pair, x)
    inverse_curvature = 1.0
    n_gradients = since_reset = 0
    progress = True
    while True:
        if progress:
            previous_gradient = gradient
            rise = _loss(cells, pair, x + STEP) - _loss(cells, pair, x - STEP)
            gradient = rise / (2 * STEP)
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
            value = _loss(cells, pair, x) if abs(x) < LIMIT else upper if x > 0 else lower
            if value <= best + 1e-4 * length * slope:
                break
            length *= 0.2
        negligible = abs(value - best) <= _TOLERANCE * (abs(best) + _TOLERANCE)
        if progress or negligible:
            best = value
        progress = progress and not negligible


@partial(kernel, announced="polychoric")
def fill_probabilities(cells: Cells, rho: Floats, searches: bool) -> None:
    """At each pair's ρ, unless that is NaN. If it `searches`, ρ becomes R's estimate.

    A kernel for each of the two would compile the loss twice.
    """
    for pair in range(len(rho)):
        if math.isnan(rho[pair]):
            continue
        if not searches:
            _loss(cells, pair, rho[pair])
            continue
        end = _search(cells, pair)
        # `hetcor` asks for a Hessian from these three, and gives NA without it.
        for offset in (-2 * STEP, 2 * STEP, 0.0):
            if math.isnan(end) or _loss(cells, pair, end + offset) == np.inf:
                end = np.nan
        rho[pair] = math.copysign(LIMIT, end) if abs(end) > 1 else end
