"""The bivariate normal probabilities of a grid of cells, by the method of Genz (2004).

The probability above and beyond a corner (h, k) is a base plus an excess. The base is its value at
the nearest of ρ = −1, 0 and 1, which takes only the margins. The excess is an integral, the same
for all four orthants but for its sign, so each corner is integrated once for all its cells.
"""

import math
from decimal import Context, Decimal, localcontext

import numpy as np

from fsel._base.compile import helper
from fsel._base.numerics import Floats

STRONG = 0.925  # from here on, Genz integrates from ρ = ±1
MOST_NODES = 20  # Genz's rules reach 1e-15 with 6, 12 and 20 nodes up to |ρ| = 0.3, 0.75 and 1


def _gauss_legendre(n: int) -> list[tuple[float, float]]:
    """Nodes and weights on [0, 1], correctly rounded. NumPy's last bits vary between versions."""
    rule = []
    with localcontext(Context(prec=40)):
        for x in map(Decimal, np.polynomial.legendre.leggauss(n)[0].tolist()):
            for _ in range(2):  # Newton's method on the Legendre polynomial
                before, value = Decimal(1), x
                for k in range(2, n + 1):
                    before, value = value, ((2 * k - 1) * x * value - (k - 1) * before) / k
                slope = n * (x * value - before) / (x * x - 1)
                x -= value / slope
            rule.append((float((x + 1) / 2), float(1 / ((1 - x * x) * slope * slope))))
    return rule


# The rules with 6, 12 and 20 points, end to end.
NODES, WEIGHTS = np.vstack([_gauss_legendre(n) for n in (6, 12, MOST_NODES)]).T.copy()

# On |x| ≤ log(2) / 2, the first term left out, x¹⁴ / 14!, is under ε / 50.
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LOG_2_HEAD = round(math.log(2) * 2**32) / 2**32  # so its multiples are exact
_LOG_2_TAIL = -4.2009150726810846e-11  # log 2 less its head, beyond what math.log can give
_TO_WHOLE = 1.5 * 2.0**52 + 1023  # adding it leaves a whole number, as an exponent, in the low bits


@helper
def _exp(x: float) -> float:
    """Unlike the C library's, this one is vectorised in a loop, and the same everywhere."""
    shifted = x * (1 / math.log(2)) + _TO_WHOLE
    whole = shifted - _TO_WHOLE
    rest = (x - whole * _LOG_2_HEAD) - whole * _LOG_2_TAIL
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return float(series * power) if x > -708.0 else 0.0


@helper
def from_independence(h: Floats, k: Floats, rho: float, excess: Floats) -> None:
    """Add 1/2π ∫ exp(−(h² + k² − 2hk sin θ) / 2cos²θ) dθ, from 0 to asin ρ."""
    first, n_nodes = (0, 6) if abs(rho) < 0.3 else (6, 12) if abs(rho) < 0.75 else (18, MOST_NODES)
    angle = math.asin(rho)
    for node in range(first, first + n_nodes):
        sine, weight = math.sin(angle * NODES[node]), WEIGHTS[node] * angle / (2 * math.pi)
        scale = 1 / (1 - sine * sine)
        for c in range(len(excess)):
            x, y = h[c], k[c]
            excess[c] += weight * _exp((sine * x * y - (x * x + y * y) / 2) * scale)


@helper
def from_identity(h: Floats, k: Floats, rho: float, excess: Floats) -> None:
    """−1/2π ∫ exp(−(h − k)² / 2x²) f(x) dx, from 0 to √(1 − ρ²); mirrored in k for negative ρ.

    Here f(x) = exp(−hk / (1 + √(1 − x²))) / √(1 − x²). The start of its Taylor series is integrated
    exactly and the rest by quadrature. No term is skipped for being tiny: R's search feels them.
    """
    sign, a2 = 1.0 if rho > 0 else -1.0, (1 - rho) * (1 + rho)
    a = math.sqrt(a2)
    for node in range(len(NODES) - MOST_NODES, len(NODES)):
        x2 = a2 * (NODES[node] * NODES[node])
        steepness, bend, stretch = 0.5 / x2, 1 / (1 + math.sqrt(1 - x2)), 1 / math.sqrt(1 - x2)
        for c in range(len(excess)):
            b, hk = h[c] - sign * k[c], sign * h[c] * k[c]
            distance = -b * b * steepness
            series = _exp(distance - hk / 2) * (1 + (4 - hk) / 8 * x2 * (1 + (12 - hk) / 16 * x2))
            excess[c] += a * WEIGHTS[node] * (_exp(distance - hk * bend) * stretch - series)
    for c in range(len(excess)):
        b, hk = abs(h[c] - sign * k[c]), sign * h[c] * k[c]
        b2, second, fourth = b * b, (4 - hk) / 8, (12 - hk) / 16
        damping = second * (1 - fourth * b2 / 5) / 3
        at_end = 1 - damping * (b2 - a2) + second * fourth * a2 * a2 / 5
        exact = a * math.exp(-(b2 / a2 + hk) / 2) * at_end
        tail = math.sqrt(math.pi / 2) * math.erfc(b / a / math.sqrt(2))
        exact -= math.exp(-hk / 2) * tail * b * (1 - damping * b2)
        excess[c] = -sign * (excess[c] + exact) / (2 * math.pi)
