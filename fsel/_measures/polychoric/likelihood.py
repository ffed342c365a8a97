"""The polychoric estimate (Olsson 1979): the true likelihood, its maximum, and where R misses it.

The functions take an array with a ρ for each pair, and skip the pairs where that is NaN.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.polychoric.as_in_r import (
    GRADIENT_STEP,
    LARGEST_RHO,
    fill_probabilities,
    search_as_in_r,
)
from fsel._measures.polychoric.cells import Cells
from fsel._measures.polychoric.contingency import CUT_POINT, Items
from fsel._measures.polychoric.rare_cells import libm_exp, rare_cell_terms

# A sum of orthants is good to about 1e-15, so a probability above this keeps six digits.
_RARE_PROBABILITY = 1e-9
# Where the likelihood flattens like exp(−1 / (1 − ρ)), Newton's method gains one e-folding a step,
# and may need 700 steps. So bisection takes over, and closes the bracket in log₂(2 / 1e-15) = 51.
_MOST_NEWTON_STEPS = 20
# R's search has failed if its log-likelihood is further than this below the maximum. On the
# recorded tables its shortfall is either under 0.001 or over 4.
_LARGEST_SHORTFALL = 0.01


class Estimates(NamedTuple):
    """The polychoric correlations of some pairs, and where they depart from R. All are [pair]."""

    rho: Floats
    search_failed: Mask  # R's search failed, so ρ is the maximum of the likelihood
    empty_cell_corrected: Mask  # see `Cells.correct_empty_cells`


class _LogLikelihood(NamedTuple):
    """Each pair's log-likelihood, and its first and second derivatives in ρ."""

    value: Floats
    score: Floats
    curvature: Floats


def polychoric(items: Items, pairs: Ints, as_in_r: bool) -> Estimates:
    """Return the polychoric correlations of `pairs`, which is [2, pair]; NaN where undefined."""
    cells = Cells.of(items, pairs)
    is_corrected = is_independent = has_failed = np.zeros(pairs.shape[1], bool)
    if not as_in_r:
        is_corrected, is_independent = cells.correct_empty_cells()

    is_defined = np.diff(cells.cell_starts) > 0
    is_wanted = is_defined & ~is_independent
    if items.weights is not None:  # R has no weights, so there is no search to follow
        rho = _maximum_likelihood(cells, is_wanted)
    else:
        rho = np.where(is_wanted, 0, np.nan)
        search_as_in_r(cells, rho)
        if not as_in_r:
            rho, has_failed = _replace_failures(cells, rho, is_wanted)
    return Estimates(np.where(is_independent, 0, rho), has_failed, is_corrected)


def maximise(derivatives: Callable[[Floats], tuple[Floats, Floats]], rho: Floats) -> Floats:
    """Return the ρ that maximises each pair's log-likelihood, starting from `rho`.

    `derivatives` returns the score and the curvature at each ρ; it is given NaN for the pairs that
    are finished. The method is Newton's, with bisection wherever a step would leave the bracket.
    """
    is_active = ~np.isnan(rho)
    low, high = -np.ones(len(rho)), np.ones(len(rho))
    n_steps = 0
    while is_active.any():
        score, curvature = derivatives(np.where(is_active, rho, np.nan))
        # A likelihood that is flat to the last digit is still rising, away from ρ = 0.
        is_flat = (score == 0) & (curvature >= 0)
        score = np.where(is_flat, rho, score)
        is_rising = score > 0
        low = np.where(is_rising, rho, low)
        high = np.where(is_rising, high, rho)

        # A step of ±2 always leaves the bracket, and so asks for bisection.
        uses_newton = (curvature < 0) & (n_steps < _MOST_NEWTON_STEPS)
        step = np.where(uses_newton, -score / curvature, np.copysign(2, score))
        # The error that is left after a Newton step is about the square of that step.
        has_converged = np.abs(step) < 1e-7 * (1 - rho * rho)
        proposal = rho + step
        is_in_bracket = (low < proposal) & (proposal < high)
        next_rho = np.where(has_converged | is_in_bracket, proposal, (low + high) / 2)
        next_rho = next_rho.clip(-LARGEST_RHO, LARGEST_RHO)

        is_finished = has_converged | (next_rho == rho) | (high - low < 1e-15)
        rho = np.where(is_active, next_rho, rho)
        is_active &= ~is_finished
        n_steps += 1
    return rho


def _maximum_likelihood(cells: Cells, is_wanted: Mask) -> Floats:
    """Return the maximum-likelihood ρ of the wanted pairs, and NaN for the others."""

    def derivatives(rho: Floats) -> tuple[Floats, Floats]:
        at_rho = _log_likelihood(cells, rho)
        return at_rho.score, at_rho.curvature

    return maximise(derivatives, np.where(is_wanted, 0, np.nan))


def _replace_failures(cells: Cells, rho: Floats, is_wanted: Mask) -> tuple[Floats, Mask]:
    """Return R's estimates with the maximum in place of each failure, and which pairs failed."""
    reached = _log_likelihood(cells, rho.clip(-LARGEST_RHO, LARGEST_RHO))

    # Nearly always, R is so plainly near the maximum that there is no need to find it: a parabola
    # leaves score² / 2|curvature| to gain. Near the limits, the likelihood is no parabola.
    has_little_to_gain = reached.score**2 < -2 * reached.curvature * _LARGEST_SHORTFALL / 100
    is_clear_of_limits = np.abs(rho) < LARGEST_RHO - 2 * GRADIENT_STEP
    is_in_doubt = is_wanted & ~(has_little_to_gain & is_clear_of_limits)
    if not is_in_doubt.any():
        return rho, is_in_doubt

    best_rho = _maximum_likelihood(cells, is_in_doubt)
    best = _log_likelihood(cells, best_rho)
    is_good_enough = reached.value >= best.value - _LARGEST_SHORTFALL  # false where R gives NA
    has_failed = is_in_doubt & ~is_good_enough
    return np.where(has_failed, best_rho, rho), has_failed


def _log_likelihood(cells: Cells, rho: Floats) -> _LogLikelihood:
    """Return Σ count · log(probability) and its derivatives, accurate even for rare cells."""
    fill_probabilities(cells, rho)
    chosen = np.flatnonzero(~np.isnan(rho)[cells.pair] & (cells.counts > 0))
    pair = cells.pair[chosen]
    probabilities = cells.probabilities[chosen]

    # [derivative, row side, column side, cell], and from that P' / P and P'' / P for each cell.
    at_corner = _orthant_derivatives(cells, rho).take(cells.corners.take(chosen, axis=2), axis=1)
    first, second = (
        (at_corner[:, 0, 0] - at_corner[:, 1, 0] - at_corner[:, 0, 1] + at_corner[:, 1, 1])
        * cells.signs[chosen]
        / probabilities
    )
    terms = np.array([np.log(probabilities), first, second - first * first])

    is_rare = probabilities <= _RARE_PROBABILITY
    if is_rare.any():
        rare = chosen[is_rare]
        # Sorting undoes the mirroring.
        x_limits = np.sort(cells.row_sides[rare, :, CUT_POINT]).T
        y_limits = np.sort(cells.column_sides[rare, :, CUT_POINT]).T
        terms[:, is_rare] = rare_cell_terms(rho[pair[is_rare]], x_limits, y_limits)

    terms *= cells.counts[chosen]
    sums = [np.bincount(pair, term, minlength=len(rho)) for term in terms]
    value, score, curvature = np.where(np.isnan(rho), np.nan, sums)
    return _LogLikelihood(value, score, curvature)


def _orthant_derivatives(cells: Cells, pair_rho: Floats) -> Floats:
    """Return [2, inner corner + 1]: the two derivatives in ρ of each orthant's probability.

    The first is the bivariate normal density at the corner. The last column is 0, for the edges.
    """
    h, k = cells.h, cells.k
    rho = pair_rho.repeat(np.diff(cells.corner_starts))
    determinant = (1 - rho) * (1 + rho)
    squared_distance = (h * h + k * k - 2 * rho * h * k) / determinant  # Mahalanobis's
    density = libm_exp(-squared_distance / 2) / (2 * math.pi * np.sqrt(determinant))
    density_slope = density * (rho + h * k - rho * squared_distance) / determinant
    return np.pad([density, density_slope], ((0, 0), (0, 1)))
