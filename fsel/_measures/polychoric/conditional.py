"""Probabilities of Y given X = x, and their integral over a cell, right however small they are.

Given x, a cut point τ of Y lies t = (τ − ρx) / √(1 − ρ²) standard deviations out. A probability is
held as area · exp(−exponent), which cannot underflow, with the two derivatives in ρ of its log.
"""

import math
from typing import Any

import numpy as np
from scipy import special

from fsel._base.compile import helper, kernel
from fsel._base.numerics import Floats
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, NODES, WEIGHTS

PEAK = 1 / math.sqrt(2 * math.pi)

# A tail underflows at t = 37.5. From 30 on, six terms of Laplace's continued fraction give the
# hazard φ(t) / Φ(−t) to a relative 7! / t¹⁴ = 1e-17.
_FAR = 30.0
# Tiny weights can make a level's cut points coincide. Widening it to δ scales its probability, and
# moves the log's derivatives by O(δ) where rounding moves them by O(ε / δ): so δ is near √ε.
_THINNEST = 1e-7


def exp(x: Floats) -> Floats:
    """The C library's. NumPy's last bit depends on the processor, and could settle a tie."""
    return np.asarray(special.inv_boxcox(x, 0.0))


@helper
def _beyond(rho: float, stretch: float, x: float, cut: float) -> Any:
    """Area, exponent and derivatives for Y > `cut`. `stretch` is 1 / √(1 − ρ²)."""
    t, t1 = (cut - rho * x) * stretch, (rho * cut - x) * stretch * stretch * stretch
    t2 = (cut * stretch + 3 * rho * t1) * stretch * stretch
    if t > _FAR:
        excess = 1 / (t + 2 / (t + 3 / (t + 4 / (t + 5 / (t + 6 / t)))))  # of the hazard over t
        hazard, area, exponent = t + excess, PEAK / (t + excess), t * t / 2
    else:
        area, exponent = math.erfc(t * 0.5**0.5) / 2, 0.0
        hazard = PEAK * math.exp(-t * t / 2) / area
        excess = hazard - t
    return area, exponent, -hazard * t1, -hazard * (excess * t1 * t1 + t2)


@helper
def _between(rho: float, stretch: float, x: float, near: float, far: float) -> Any:
    """The same for `near` < Y < `far`, of which one may be infinite."""
    if near + far < 2 * rho * x:  # mirror it into the upper tail, where nothing cancels
        near, far, x = -far, -near, -x
    area, exponent, d1, d2 = _beyond(rho, stretch, x, near)
    if far == np.inf:
        return area, exponent, d1, d2
    far = max(far, near + _THINNEST)
    far_area, far_exponent, far_d1, far_d2 = _beyond(rho, stretch, x, far)
    ratio = far_area / area * math.exp(exponent - far_exponent)
    # A vast x rounds both cuts to one t. But the hazard exceeds t, so 1 / ratio > 1 + t Δt.
    ratio = min(ratio, 1 / (1 + max(near - rho * x, 0.0) * (far - near) * stretch * stretch))
    odds, gap = ratio / (1 - ratio), d1 - far_d1
    d2 += odds * (d2 - far_d2) - odds * gap * (1 + odds) * gap
    return area * (1 - ratio), exponent, d1 + odds * gap, d2


@kernel
def fill_between(rho: Floats, x: Floats, cuts: Floats, out: Floats) -> None:
    """Fill out[:, i, j] with those four, for rho[i], x[i, j] and cuts[:, i, j]; unless at a NaN."""
    for i in range(len(rho)):
        stretch = 1 / math.sqrt((1 - rho[i]) * (1 + rho[i]))
        for j in range(x.shape[1]):
            if not math.isnan(rho[i] + x[i, j]):
                found = _between(rho[i], stretch, x[i, j], cuts[0, i, j], cuts[1, i, j])
                out[0, i, j], out[1, i, j], out[2, i, j], out[3, i, j] = found


def rare_cells(rho: Floats, left: Floats, right: Floats, near: Floats, far: Floats) -> Floats:
    """log P(`left` < X < `right`, `near` < Y < `far`), and its two derivatives in ρ.

    This is ∫ φ(x) P(near < Y < far | x) dx, in which nothing cancels. But for a slowly varying
    factor the integrand is exp(−g), where g = (x² + t²) / 2 is convex and t is the distance of Y's
    interval from its mean. Panels are laid from g's minimum outwards, until exp(−g) has fallen by
    e⁻⁴⁰ < ε. Each spans at most 10 e-foldings or 5 deviations of Y: 20 nodes take either to ε.
    """
    stretch, right = 1 / np.sqrt((1 - rho) * (1 + rho)), np.maximum(right, left + _THINNEST)
    edges, mode = np.array([left, right]), np.clip(rho * np.clip(0, near, far), left, right)
    start, least = np.array([mode, mode]), np.full(len(rho), np.inf)
    ends: list[Floats] = []
    while not ends or (np.abs(start - ends[-1]) > 0).any():
        ends.append(start)
        t = (rho * start - np.clip(rho * start, near, far)) * stretch
        g = (start * start + t * t) / 2
        least = np.minimum(least, g[0])
        width = (g < least + 40) * 10 / (np.abs(start + rho * t * stretch) + 2 * stretch)
        start = np.clip(edges, start - width, start + width)
    panels = np.nonzero(widths := np.diff(ends, axis=0))
    cell, width = panels[-1], widths[panels][:, None]
    x = np.array(ends)[panels][:, None] + width * NODES[-MOST_NODES:]
    cuts = np.array([near[cell, None], far[cell, None]]).repeat(MOST_NODES, axis=2)
    fill_between(rho[cell], x, cuts, terms := np.zeros((4, *x.shape)))
    area, exponent, d1, d2 = terms
    area *= np.abs(width) * WEIGHTS[-MOST_NODES:] * exp(least[cell, None] - exponent - x * x / 2)
    mass, first, second = (np.bincount(cell, sum((area * f).T)) for f in (1, d1, d2 + d1 * d1))
    d1 = first / mass
    return np.array([np.log(PEAK * mass) - least, d1, second / mass - d1 * d1])
