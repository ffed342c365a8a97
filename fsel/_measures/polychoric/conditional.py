"""Probabilities of Y given X = x, and their integral over a cell, right however small they are.

Given x, a cut point τ of Y lies t = (τ − ρx) / √(1 − ρ²) standard deviations out. A probability is
held as area · exp(−exponent), which cannot underflow, with the two derivatives in ρ of its log.
"""

import math
from typing import Any

import numpy as np

from fsel._base.compile import helper, section
from fsel._measures.polychoric.bivariate_normal import MOST_NODES, NODES, WEIGHTS, upper_tail

PEAK = 1 / math.sqrt(2 * math.pi)

# A tail underflows at t = 37.5. From 30 on, six terms of Laplace's continued fraction give the
# hazard φ(t) / Φ(−t) to a relative 7! / t¹⁴ = 1e-17.
_FAR = 30.0
# Tiny weights can make a level's cut points coincide. Widening it to δ scales its probability, and
# moves the log's derivatives by O(δ) where rounding moves them by O(ε / δ): so δ is near √ε.
_THINNEST = 1e-7


@helper
def _beyond(rho: float, stretch: float, x: float, cut: float) -> Any:
    """Area, exponent and derivatives for Y > `cut`. `stretch` is 1 / √(1 − ρ²)."""
    t, t1 = (cut - rho * x) * stretch, (rho * cut - x) * stretch * stretch * stretch
    t2 = (cut * stretch + 3 * rho * t1) * stretch * stretch
    if t > _FAR:
        excess = 1 / (t + 2 / (t + 3 / (t + 4 / (t + 5 / (t + 6 / t)))))  # of the hazard over t
        hazard, area, exponent = t + excess, PEAK / (t + excess), t * t / 2
    else:
        area, exponent = upper_tail(t), 0.0
        hazard = PEAK * math.exp(-t * t / 2) / area
        excess = hazard - t
    return area, exponent, -hazard * t1, -hazard * (excess * t1 * t1 + t2)


@helper
def between(rho: float, stretch: float, x: float, near: float, far: float) -> Any:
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


@section
def rare_cell(rho: float, left: float, right: float, near: float, far: float) -> Any:
    """log P(`left` < X < `right`, `near` < Y < `far`), and its two derivatives in ρ.

    This is ∫ φ(x) P(near < Y < far | x) dx, in which nothing cancels. But for a slowly varying
    factor the integrand is exp(−g), where g = (x² + t²) / 2 is convex and t is the distance of Y's
    interval from its mean. Panels are laid from g's minimum outwards, until exp(−g) has fallen by
    e⁻⁴⁰ < ε. Each spans at most 10 e-foldings or 5 deviations of Y: 20 nodes take either to ε.
    """
    stretch, right = 1 / math.sqrt((1 - rho) * (1 + rho)), max(right, left + _THINNEST)
    mode = min(max(rho * min(max(0.0, near), far), left), right)
    least = mass = first = second = 0.0
    for edge in (left, right):
        start = mode
        while True:
            t = (rho * start - min(max(rho * start, near), far)) * stretch
            g = (start * start + t * t) / 2
            least = g if start == mode else least
            if start == edge or not g < least + 40:
                break
            width = 10 / (abs(start + rho * t * stretch) + 2 * stretch)
            stop = min(max(edge, start - width), start + width)
            for node in range(len(NODES) - MOST_NODES, len(NODES)):
                x = start + (stop - start) * NODES[node]
                area, exponent, d1, d2 = between(rho, stretch, x, near, far)
                area *= abs(stop - start) * WEIGHTS[node] * math.exp(least - exponent - x * x / 2)
                mass, first = mass + area, first + area * d1
                second += area * (d2 + d1 * d1)
            start = stop
    d1 = first / mass
    return math.log(PEAK * mass) - least, d1, second / mass - d1 * d1
