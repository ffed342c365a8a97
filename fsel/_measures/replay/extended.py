"""Extended precision: `numpy.longdouble` where that is R's type, and an emulation elsewhere.

The emulation holds a number as high + low, two doubles (Dekker 1971). It carries out an operation
to about 104 bits, and rounds that to 64. Its functions take arrays, or, in `kernel.py`, scalars.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fsel._base.numerics import Floats

IS_NATIVE = np.finfo(np.longdouble).nmant == 63  # not on Windows, nor on ARM

Doubles: TypeAlias = Any  # an array, or one double
Wide: TypeAlias = Any  # an `Extended`, or an array of long doubles

_EXPONENT_BITS = 0x7FF << 52


def veltkamp_split(a: Doubles) -> tuple[Doubles, Doubles]:
    """Two halves of 26 bits each, whose products are exact."""
    spread = a * (2.0**27 + 1)
    top = spread - (spread - a)
    return top, a - top


def product_error(a: Doubles, b: Doubles) -> Doubles:
    """What rounding takes from a * b, exactly."""
    (a_top, a_rest), (b_top, b_rest) = veltkamp_split(a), veltkamp_split(b)
    return ((a_top * b_top - a * b) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest


def multiply_add(a: Doubles, b: Doubles, c: Doubles) -> Doubles:
    """Where it does not matter whether the product is rounded."""
    return a * b + c


def round_to_64_bits(large: Doubles, small: Doubles) -> tuple[Doubles, Doubles]:
    """large + small, with ties to even."""
    high = large + small
    low = small - (high - large)  # fast_two_sum
    # The power of two at or below the number. If `low` points inwards, `high` may be the next one.
    inner = np.float64(high).view(np.int64) - (high * low < 0)
    power = np.int64(inner & _EXPONENT_BITS).view(np.float64)
    # The last place of 1.5 * 2**-11 * power is power / 2**63, so adding it pushes out the rest.
    return high, multiply_add(-1.5 * 2.0**-11, power, multiply_add(1.5 * 2.0**-11, power, low))


def add(a: Doubles, a_low: Doubles, b: Doubles, b_low: Doubles) -> tuple[Doubles, Doubles]:
    total = a + b
    b_taken = total - a
    error = (a - (total - b_taken)) + (b - b_taken)  # two_sum
    return round_to_64_bits(total, error + (a_low + b_low))


def multiply(a: Doubles, a_low: Doubles, b: Doubles, b_low: Doubles) -> tuple[Doubles, Doubles]:
    small = multiply_add(a, b_low, multiply_add(a_low, b, product_error(a, b)))
    return round_to_64_bits(a * b, small)


@dataclass
class Extended:
    """As much of an array of long doubles as the replay uses."""

    high: Doubles
    low: Doubles

    def __getitem__(self, places: Any) -> "Extended":
        return Extended(self.high[places], self.low[places])

    def __setitem__(self, places: Any, other: "Extended") -> None:
        self.high[places], self.low[places] = other.high, other.low

    def __add__(self, other: "Extended") -> "Extended":
        return Extended(*add(self.high, self.low, other.high, other.low))

    def __sub__(self, other: "Extended") -> "Extended":
        return self + Extended(-other.high, -other.low)

    def __mul__(self, other: "Extended") -> "Extended":
        # (1 + α)(1 + β) lies αβ from a tie, which may be too little to show. So magnify it.
        alpha, beta = (veltkamp_split(x.high)[1] + x.low for x in (self, other))
        size = np.abs(self.high * other.high)
        nudge = np.sign(alpha * beta) * (np.abs(alpha * beta) < size * 2.0**-103) * 2.0**-103
        low = other.low + nudge * np.sign(self.high) * np.abs(other.high)
        return Extended(*multiply(self.high, self.low, other.high, low))

    def _less_product(self, a: Doubles, b: Doubles) -> Doubles:
        return (self.high - a * b) - product_error(a, b) + self.low

    def __truediv__(self, other: "Extended") -> "Extended":
        quotient = self.high / other.high
        rest = self._less_product(quotient, other.high) - quotient * other.low
        return Extended(*round_to_64_bits(quotient, rest / other.high))

    def sqrt(self) -> "Extended":
        """`numpy.sqrt` calls this."""
        root = np.sqrt(self.high)
        step = self._less_product(root, root) / (2 * root)
        # No root is a tie, but √(1 + δ) lies δ²/8 below one, which is less than the step resolves.
        return Extended(*round_to_64_bits(root, step - root * 2.0**-103))

    def astype(self, _: type[float]) -> Doubles:
        return self.high + self.low


def wide(values: ArrayLike) -> Wide:
    if IS_NATIVE:
        return np.array(values, np.longdouble)
    return Extended(np.array(values, np.float64), np.zeros(np.shape(values)))


def fl(number: Wide) -> Floats:
    """Rounded to a double, as when R stores it."""
    doubles: Floats = number.astype(float)
    return doubles


def add_in_order(totals: Wide, terms: Wide) -> Wide:
    """totals[k] + terms[k, 0] + terms[k, 1] + ..., rounded at each step. It overwrites `terms`."""
    if isinstance(terms, Extended):
        for step in range(terms.high.shape[1]):
            totals = totals + terms[:, step]
        return totals
    terms[:, 0] += totals
    return terms.cumsum(axis=1, out=terms)[:, -1].copy()
