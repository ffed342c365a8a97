"""The probability of a cell that is too rare to be found as a sum of orthants, which would cancel.

The probability of the cell left < X < right, lower < Y < upper is

    P = ∫ φ(x) P(lower < Y < upper | x) dx,    from left to right,

in which every term is positive. Apart from a slowly varying factor the integrand is exp(−g), with

    g(x) = (x² + t²) / 2,

where t is the distance from Y's conditional mean ρx to its interval, in standard deviations. Since
g is convex, the integrand has one peak. It is integrated in panels, from that peak outwards.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fsel._base.numerics import Floats, Ints
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, NODES, WEIGHTS
from fsel._measures.polychoric.conditional import (
    DENSITY_AT_ZERO,
    NARROWEST_LEVEL,
    fill_interval_terms,
)

_NEGLIGIBLE_RISE = 40  # of g over its minimum: e⁻⁴⁰ < ε


class _Panels(NamedTuple):
    """The intervals of x over which some cells are integrated."""

    cell: Ints  # [panel]
    start: Floats  # [panel]: the end that is nearer to the peak
    width: Floats  # [panel]: negative to the left of the peak
    least_g: Floats  # [cell]: g at the peak


def libm_exp(x: Floats) -> Floats:
    """Return exp(x), as the C library computes it.

    The last bit of NumPy's exp depends on the processor, and could decide a tie.
    """
    return np.asarray(special.inv_boxcox(x, 0.0))


def rare_cell_terms(rho: Floats, x_limits: Floats, y_limits: Floats) -> Floats:
    """Return [3, cell]: log P, and its first and second derivatives in ρ.

    `rho` is [cell]. The limits are [2, cell], with the lower one first.
    """
    panels = _lay_panels(rho, x_limits, y_limits)
    cell = panels.cell
    width = panels.width[:, None]
    x = panels.start[:, None] + width * NODES[-MOST_NODES:]  # [panel, node]

    limits = np.ascontiguousarray(y_limits[:, cell, None]).repeat(MOST_NODES, axis=2)
    terms = np.zeros((4, *x.shape))
    fill_interval_terms(rho[cell], x, limits, terms)
    mass, exponent, d1, d2 = terms

    # Each node's part of P. The factor φ(0) exp(−least g) is left out, so that nothing underflows.
    least_g = panels.least_g[cell, None]
    mass *= np.abs(width) * WEIGHTS[-MOST_NODES:] * libm_exp(least_g - exponent - x * x / 2)

    def sum_by_cell(values: Floats) -> Floats:
        """Add up [panel, node] values, taking the nodes in order."""
        return np.asarray(np.bincount(cell, sum(values.T)), float)

    # A conditional probability p has p' = p d1 and p'' = p (d2 + d1²).
    total = sum_by_cell(mass)
    first = sum_by_cell(mass * d1) / total  # P' / P
    second = sum_by_cell(mass * (d2 + d1 * d1)) / total  # P'' / P
    log_probability = np.log(DENSITY_AT_ZERO * total) - panels.least_g
    return np.array([log_probability, first, second - first * first])


def _lay_panels(rho: Floats, x_limits: Floats, y_limits: Floats) -> _Panels:
    """Return panels that run from each cell's peak to its edges, or until the rest is negligible.

    A panel's width is 10 / (|g'| + 2 / sd), where sd is the conditional standard deviation of Y. So
    it spans at most 10 e-foldings or 5 of those deviations, and 20 nodes integrate either to ε.
    """
    left, right = x_limits
    lower, upper = y_limits
    right = np.maximum(right, left + NARROWEST_LEVEL)
    inverse_sd = 1 / np.sqrt((1 - rho) * (1 + rho))

    y_nearest_zero = np.clip(0, lower, upper)
    peak = np.clip(rho * y_nearest_zero, left, right)

    # Walk from the peak towards both edges at once. These arrays are [direction, cell].
    edges = np.array([left, right])
    x = np.array([peak, peak])
    least_g = np.full(len(rho), np.inf)
    visited = []
    while True:
        visited.append(x)
        t = (rho * x - np.clip(rho * x, lower, upper)) * inverse_sd
        g = (x * x + t * t) / 2
        least_g = np.minimum(least_g, g[0])
        slope = x + rho * t * inverse_sd
        e_foldings = np.where(g < least_g + _NEGLIGIBLE_RISE, 10, 0)
        longest_step = e_foldings / (np.abs(slope) + 2 * inverse_sd)
        next_x = np.clip(edges, x - longest_step, x + longest_step)
        if not (np.abs(next_x - x) > 0).any():
            break
        x = next_x

    # A walk that has ended stands still while the others go on, and so adds no more panels.
    ends = np.array(visited)  # [step, direction, cell]
    widths = np.diff(ends, axis=0)
    step, direction, cell = np.nonzero(widths)
    return _Panels(cell, ends[step, direction, cell], widths[step, direction, cell], least_g)
