"""Bivariate normal probabilities at the corners of a grid, by the method of Genz (2004).

The orthant probability P(X > h, Y > k) is a *base* plus an *excess*. The base is its value at ρ = 0
or, under a strong correlation, at ρ = ±1; it needs only the margins. The excess is an integral. It
is the same for all four orthants at a corner apart from its sign, so each corner is integrated once
for all the cells that meet there.
"""

import math
from decimal import Context, Decimal, localcontext

import numpy as np

from fsel._base.compile import helper
from fsel._base.numerics import Floats

STRONG_CORRELATION = 0.925  # from this |ρ| on, Genz integrates from ρ = ±1
MOST_NODES = 20  # Genz's rules reach 1e-15 with 6, 12 and 20 nodes up to |ρ| = 0.3, 0.75 and 1


def _legendre(n: int, x: Decimal) -> tuple[Decimal, Decimal]:
    """Return the Legendre polynomial of degree n at x, and its derivative."""
    previous, value = Decimal(1), x
    for k in range(2, n + 1):
        previous, value = value, ((2 * k - 1) * x * value - (k - 1) * previous) / k
    return value, n * (x * value - previous) / (x * x - 1)


def _gauss_legendre(n: int) -> list[tuple[float, float]]:
    """Return the node and weight of each point of the n-point rule on [0, 1], correctly rounded.

    The last bits of NumPy's nodes vary between its versions, so Newton's method refines them.
    """
    numpy_nodes, _ = np.polynomial.legendre.leggauss(n)
    rule = []
    with localcontext(Context(prec=40)):
        for start in numpy_nodes.tolist():
            x = Decimal(start)
            for _step in range(2):
                value, slope = _legendre(n, x)
                x -= value / slope
            node = (x + 1) / 2
            weight = 1 / ((1 - x * x) * slope * slope)
            rule.append((float(node), float(weight)))
    return rule


# The rules with 6, 12 and 20 points, end to end.
NODES, WEIGHTS = np.vstack([_gauss_legendre(n) for n in (6, 12, MOST_NODES)]).T.copy()

# The Taylor coefficients of exp, highest power first. On |x| ≤ log(2) / 2 the first term left out,
# x¹⁴ / 14!, is under ε / 50.
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
# log 2 in two parts. The head is short, so that its multiples are exact. The tail is the rest, to
# more digits than math.log can give.
_LOG_2_HEAD = round(math.log(2) * 2**32) / 2**32
_LOG_2_TAIL = -4.2009150726810846e-11
# Adding this rounds a number to a whole n, and leaves n + 1023 in the low bits of the sum. Those
# are the exponent bits of 2ⁿ.
_ROUNDING_SHIFT = 1.5 * 2.0**52 + 1023


@helper
def _exp(x: float) -> float:
    """Return exp(x), as 2ⁿ exp(r) with x = n log 2 + r; or 0 where it would underflow.

    Unlike the C library's exp, this one is vectorised in a loop, and is the same on every machine.
    """
    shifted = x * (1 / math.log(2)) + _ROUNDING_SHIFT
    n = shifted - _ROUNDING_SHIFT
    remainder = (x - n * _LOG_2_HEAD) - n * _LOG_2_TAIL
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * remainder + coefficient
    power_of_two = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return float(series * power_of_two) if x > -708.0 else 0.0


@helper
def excess_over_independence(h: Floats, k: Floats, rho: float, excess: Floats) -> None:
    """Fill `excess`, which must be zeros, with each orthant's probability less that at ρ = 0.

    The arrays are [corner]. The excess is

        1/2π ∫ exp((hk sin θ − (h² + k²) / 2) / cos²θ) dθ,    from 0 to asin ρ.
    """
    if abs(rho) < 0.3:
        first_node, n_nodes = 0, 6
    elif abs(rho) < 0.75:
        first_node, n_nodes = 6, 12
    else:
        first_node, n_nodes = 18, MOST_NODES

    angle = math.asin(rho)
    for node in range(first_node, first_node + n_nodes):
        sine = math.sin(angle * NODES[node])
        secant_squared = 1 / (1 - sine * sine)
        weight = WEIGHTS[node] * angle / (2 * math.pi)
        for corner in range(len(excess)):
            x, y = h[corner], k[corner]
            excess[corner] += weight * _exp((sine * x * y - (x * x + y * y) / 2) * secant_squared)


@helper
def excess_over_perfect_correlation(h: Floats, k: Floats, rho: float, excess: Floats) -> None:
    """Fill `excess`, which must be zeros, with each orthant's probability less that at ρ = ±1.

    The arrays are [corner]. For a positive ρ, with a = √(1 − ρ²) and b = |h − k|, the excess is

        −1/2π ∫ exp(−b² / 2x²) f(x) dx,    from 0 to a,
        f(x) = exp(−hk / (1 + √(1 − x²))) / √(1 − x²).

    For a negative ρ, both k and the result change sign. The Taylor series of f begins

        exp(−hk / 2) (1 + c x² (1 + d x²)),    with c = (4 − hk) / 8 and d = (12 − hk) / 16.

    That part is integrated exactly, and the rest by quadrature. Genz skips terms that are tiny, but
    R's search depends on them, so none is skipped here.
    """
    sign = 1.0 if rho > 0 else -1.0
    a2 = (1 - rho) * (1 + rho)
    a = math.sqrt(a2)

    # f less the start of its series, by quadrature.
    for node in range(len(NODES) - MOST_NODES, len(NODES)):
        x2 = a2 * (NODES[node] * NODES[node])
        root = math.sqrt(1 - x2)
        b2_factor = 0.5 / x2
        hk_factor = 1 / (1 + root)
        inverse_root = 1 / root
        for corner in range(len(excess)):
            b = h[corner] - sign * k[corner]
            hk = sign * h[corner] * k[corner]
            exponent = -b * b * b2_factor
            series = _exp(exponent - hk / 2) * (1 + (4 - hk) / 8 * x2 * (1 + (12 - hk) / 16 * x2))
            integrand = _exp(exponent - hk * hk_factor) * inverse_root
            excess[corner] += a * WEIGHTS[node] * (integrand - series)

    # The start of the series. Integration by parts leaves a term at x = a and a normal tail.
    for corner in range(len(excess)):
        b = abs(h[corner] - sign * k[corner])
        hk = sign * h[corner] * k[corner]
        b2 = b * b
        c = (4 - hk) / 8
        d = (12 - hk) / 16
        shared_factor = c * (1 - d * b2 / 5) / 3
        polynomial_at_a = 1 - shared_factor * (b2 - a2) + c * d * a2 * a2 / 5
        exact = a * math.exp(-(b2 / a2 + hk) / 2) * polynomial_at_a
        tail = math.sqrt(math.pi / 2) * math.erfc(b / a / math.sqrt(2))  # √(2π) Φ(−b / a)
        exact -= math.exp(-hk / 2) * tail * b * (1 - shared_factor * b2)
        excess[corner] = -sign * (excess[corner] + exact) / (2 * math.pi)
