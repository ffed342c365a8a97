"""ρ for contingency tables (Olsson 1979): the true likelihood, its maximum, and when R misses it.

The functions take a ρ for each pair, and skip the pairs where that is NaN.
"""

import math
from collections.abc import Callable

import numpy as np

from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.polychoric.as_in_r import LIMIT, STEP, fill_probabilities
from fsel._measures.polychoric.conditional import exp, rare_cells
from fsel._measures.polychoric.contingency import Cells, Items

FAILED, EMPTY_CELL = 1, 2  # what a pair's notes may hold

# A cell's sum is good to about 1e-15, so above this it keeps six digits.
_MAY_CANCEL = 1e-9
# Where the likelihood flattens like exp(−1 / (1 − ρ)), Newton gains one e-folding a step, and may
# need 700. So bisection takes over, and closes the bracket in log₂(2 / 1e-15) = 51 more.
_NEWTON_STEPS = 20
_WORST_SHORTFALL = 0.01  # of log-likelihood; R's is under 0.001 or over 4 on the recorded tables


def log_likelihood(cells: Cells, rho: Floats) -> Floats:
    """Its true value and two derivatives. An orthant's derivative is the density at its corner."""
    fill_probabilities(cells, rho, False)
    chosen = np.flatnonzero(~np.isnan(rho)[cells.pair] & (cells.counts > 0))
    pair, probabilities = cells.pair[chosen], cells.probabilities[chosen]
    h, k, r = cells.h, cells.k, rho.repeat(np.diff(cells.starts[1]))
    rest = (1 - r) * (1 + r)
    distance = (h * h + k * k - 2 * r * h * k) / rest
    density = exp(-distance / 2) / (2 * math.pi * np.sqrt(rest))
    inner = np.pad([density, density * (r + h * k - r * distance) / rest], ((0, 0), (0, 1)))
    at = inner.take(cells.corners.take(chosen, axis=2), axis=1)
    d1, d2 = (
        (at[:, 0, 0] - at[:, 1, 0] - at[:, 0, 1] + at[:, 1, 1])
        * cells.signs[chosen]
        / probabilities
    )
    terms = np.array([np.log(probabilities), d1, d2 - d1 * d1])
    if (is_rare := probabilities <= _MAY_CANCEL).any():
        x, y = (np.sort(side[chosen[is_rare], :, 0]).T for side in (cells.rows, cells.columns))
        terms[:, is_rare] = rare_cells(rho[pair[is_rare]], *x, *y)
    sums = [np.bincount(pair, term, len(rho)) for term in terms * cells.counts[chosen]]
    return np.where(np.isnan(rho), np.nan, sums)


def maximum(derivatives: Callable[[Floats], Floats], rho: Floats) -> Floats:
    """By Newton's method within a bracket, from each ρ that is not NaN."""
    going, low, high = ~np.isnan(rho), -np.ones(len(rho)), np.ones(len(rho))
    n_steps = 0
    while going.any():
        score, curvature = derivatives(np.where(going, rho, np.nan))
        # Flat to the last digit, yet rising all the way out.
        score = np.where((score == 0) & (curvature >= 0), rho, score)
        low, high = np.where(score > 0, [rho, high], [low, rho])
        is_newton = (curvature < 0) & (n_steps < _NEWTON_STEPS)
        step = np.where(is_newton, -score / curvature, np.copysign(2, score))
        is_close = np.abs(step) < 1e-7 * (1 - rho * rho)  # the error left is about this squared
        is_inside = is_close | (low < rho + step) & (rho + step < high)
        following = np.where(is_inside, rho + step, (low + high) / 2).clip(-LIMIT, LIMIT)
        is_final = is_close | (following == rho) | (high - low < 1e-15)
        rho, going = np.where(going, following, rho), going & ~is_final
        n_steps += 1
    return rho


def estimate(items: Items, pairs: Ints, as_in_r: bool) -> Floats:
    """[2, pair]: the estimate, and its notes."""
    cells = Cells.of(items, pairs)
    corrected = independent = failed = np.zeros(pairs.shape[1], bool)
    if not as_in_r:
        corrected, independent = cells.fill_empty()
    wanted = (np.diff(cells.starts[0]) > 0) & ~independent
    rho = np.where(wanted, 0, np.nan)
    if items.weights is not None:
        rho = maximum(lambda rho: log_likelihood(cells, rho)[1:], rho)
    else:
        fill_probabilities(cells, rho, True)
        if not as_in_r:
            rho, failed = _mended(cells, rho, wanted)
    return np.array([np.where(independent, 0, rho), FAILED * failed + EMPTY_CELL * corrected])


def _mended(cells: Cells, rho: Floats, wanted: Mask) -> tuple[Floats, Mask]:
    """R's estimates, with the maximum where its search failed; and where that is."""
    reached, score, curvature = log_likelihood(cells, rho.clip(-LIMIT, LIMIT))
    # R is nearly always plainly near the maximum: a parabola leaves score² / 2|curvature| to gain.
    # Near the limits the likelihood is no parabola.
    is_near = score * score < -2 * curvature * _WORST_SHORTFALL / 100
    doubted = wanted & ~(is_near & (np.abs(rho) < LIMIT - 2 * STEP))
    if not doubted.any():
        return rho, doubted
    best = maximum(lambda rho: log_likelihood(cells, rho)[1:], np.where(doubted, 0, np.nan))
    failed = doubted & ~(reached >= log_likelihood(cells, best)[0] - _WORST_SHORTFALL)
    return np.where(failed, best, rho), failed
