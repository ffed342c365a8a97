"""The probability that Y lies in an interval given X = x, accurate however small it is.

X and Y are standard normal with correlation ρ. Given x, a cut point τ of Y lies

    t = (τ − ρx) / √(1 − ρ²)

standard deviations above Y's mean. A probability P is held as four terms:

    area, exponent   P = area · exp(−exponent), a form that cannot underflow
    d1, d2           the first and second derivatives of log P in ρ
"""

import math
from typing import TypeAlias

import numpy as np

from fsel._base.compile import helper, kernel
from fsel._base.numerics import Floats

DENSITY_AT_ZERO = 1 / math.sqrt(2 * math.pi)  # φ(0)

# Tiny weights can make a level's two cut points coincide. Widening the level to δ only scales its
# probability. It moves the derivatives of the log by O(δ), while rounding moves them by O(ε / δ),
# so the best δ is near √ε.
NARROWEST_LEVEL = 1e-7

# The tail Φ(−t) underflows at t = 37.5. From 30 on, six terms of Laplace's continued fraction give
# the hazard φ(t) / Φ(−t) with a relative error of 7! / t¹⁴ = 1e-17.
_FAR_TAIL = 30.0

_Terms: TypeAlias = tuple[float, float, float, float]  # area, exponent, d1, d2


@helper
def _upper_tail(rho: float, inverse_sd: float, x: float, cut: float) -> _Terms:
    """Return the terms of P(Y > cut | x) = Φ(−t). `inverse_sd` is 1 / √(1 − ρ²).

    With the hazard λ = φ(t) / Φ(−t), whose derivative in t is λ (λ − t),

        d1 = −λ t'    and    d2 = −λ ((λ − t) t'² + t'').
    """
    t = (cut - rho * x) * inverse_sd
    dt = (rho * cut - x) * inverse_sd * inverse_sd * inverse_sd
    d2t = (cut * inverse_sd + 3 * rho * dt) * inverse_sd * inverse_sd

    if t > _FAR_TAIL:
        hazard_less_t = 1 / (t + 2 / (t + 3 / (t + 4 / (t + 5 / (t + 6 / t)))))
        hazard = t + hazard_less_t
        area = DENSITY_AT_ZERO / hazard
        exponent = t * t / 2
    else:
        area = math.erfc(t * 0.5**0.5) / 2
        exponent = 0.0
        hazard = DENSITY_AT_ZERO * math.exp(-t * t / 2) / area
        hazard_less_t = hazard - t

    d1 = -hazard * dt
    d2 = -hazard * (hazard_less_t * dt * dt + d2t)
    return area, exponent, d1, d2


@helper
def _interval(rho: float, inverse_sd: float, x: float, lower: float, upper: float) -> _Terms:
    """Return the terms of P(lower < Y < upper | x). One of the two limits may be infinite.

    This is the tail beyond `lower` times 1 − r, where r is the ratio of the tail beyond `upper` to
    it. With the odds o = r / (1 − r), and Δ for the first tail's term less the second's,
    log(1 − r) adds o Δd1 to d1, and o Δd2 − o (1 + o) (Δd1)² to d2.
    """
    if lower + upper < 2 * rho * x:
        # The interval is centred below Y's mean. Mirror it into the upper tail, where nothing
        # cancels.
        lower, upper = -upper, -lower
        x = -x

    area, exponent, d1, d2 = _upper_tail(rho, inverse_sd, x, lower)
    if upper == np.inf:
        return area, exponent, d1, d2

    upper = max(upper, lower + NARROWEST_LEVEL)
    upper_area, upper_exponent, upper_d1, upper_d2 = _upper_tail(rho, inverse_sd, x, upper)
    ratio = upper_area / area * math.exp(exponent - upper_exponent)
    # A huge x rounds both limits to the same t, and the ratio to 1. But the hazard exceeds t, so
    # the true ratio is below 1 / (1 + t Δt).
    t_times_width = max(lower - rho * x, 0.0) * (upper - lower) * inverse_sd * inverse_sd
    ratio = min(ratio, 1 / (1 + t_times_width))

    odds = ratio / (1 - ratio)
    d1_difference = d1 - upper_d1
    d1 += odds * d1_difference
    d2 += odds * (d2 - upper_d2) - odds * d1_difference * (1 + odds) * d1_difference
    return area * (1 - ratio), exponent, d1, d2


@kernel
def fill_interval_terms(rho: Floats, x: Floats, limits: Floats, out: Floats) -> None:
    """Fill `out` with the terms of P(lower < Y < upper | x), for many intervals.

    `rho` is [i], `x` is [i, j], and `limits` is [2, i, j], with the lower limit first. `out` is
    [4, i, j]: area, exponent, d1 and d2. It is left as it is wherever ρ or x is NaN.
    """
    for i in range(len(rho)):
        inverse_sd = 1 / math.sqrt((1 - rho[i]) * (1 + rho[i]))
        for j in range(x.shape[1]):
            if not math.isnan(rho[i] + x[i, j]):
                area, exponent, d1, d2 = _interval(
                    rho[i], inverse_sd, x[i, j], limits[0, i, j], limits[1, i, j]
                )
                out[0, i, j] = area
                out[1, i, j] = exponent
                out[2, i, j] = d1
                out[3, i, j] = d2
