"""Extended precision: `numpy.longdouble` where that is R's type, and an emulation elsewhere.

The emulation holds a number as high + low, two doubles (Dekker 1971). It carries out an operation
to about 104 bits, and rounds that to 64. Its functions take arrays, or, in `kernel.py`, scalars.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fsel._base.numerics import Floats, Ints, Mask

IS_NATIVE = np.finfo(np.longdouble).nmant == 63  # not on Windows, nor on ARM

# Each of these is one of two types, never mixed in an operation. A union cannot say that.
Doubles: TypeAlias = Any  # an array of doubles, or one double
Wide: TypeAlias = Any  # an `Extended`, or an array of long doubles

_Index: TypeAlias = slice | Ints | Mask | tuple[slice | int | None, ...]

_EXPONENT_BITS = 0x7FF << 52
_ROUNDING_SHIFT = 1.5 * 2.0**-11  # its last bit is worth 2**-63
_NUDGE = 2.0**-103  # about the least relative change that a pair of doubles resolves


def veltkamp_split(a: Doubles) -> tuple[Doubles, Doubles]:
    """Return two halves of 26 bits each that add up to `a`. Products of halves are exact."""
    scaled = a * (2.0**27 + 1)
    top = scaled - (scaled - a)
    return top, a - top


def product_error(a: Doubles, b: Doubles) -> Doubles:
    """Return the exact product of `a` and `b` less the rounded one, which is itself a double."""
    a_top, a_rest = veltkamp_split(a)
    b_top, b_rest = veltkamp_split(b)
    return ((a_top * b_top - a * b) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest


def multiply_add(a: Doubles, b: Doubles, c: Doubles) -> Doubles:
    """Return a * b + c. A kernel fuses the two steps, so use it only where that does not matter."""
    return a * b + c


def round_to_64_bits(large: Doubles, small: Doubles) -> tuple[Doubles, Doubles]:
    """Return large + small as (high, low), rounded to a 64-bit significand with ties to even."""
    # Dekker's fast two-sum: high + low is exactly large + small.
    high = large + small
    low = small - (high - large)

    # Find the power of two at or below the number's magnitude. If `low` points towards zero, `high`
    # may itself be the next power, so take the exponent of the double before it.
    bits = np.float64(high).view(np.int64) - (high * low < 0)
    power = np.int64(bits & _EXPONENT_BITS).view(np.float64)

    # The last bit of `_ROUNDING_SHIFT * power` is worth power / 2**63, like that of the result.
    # So adding it to `low`, and taking it away again, rounds off the bits below.
    shifted = multiply_add(_ROUNDING_SHIFT, power, low)
    return high, multiply_add(-_ROUNDING_SHIFT, power, shifted)


def add(a: Doubles, a_low: Doubles, b: Doubles, b_low: Doubles) -> tuple[Doubles, Doubles]:
    """Return (a + a_low) + (b + b_low) as (high, low), rounded to 64 bits."""
    # Knuth's two-sum: total + error is exactly a + b.
    total = a + b
    b_taken = total - a
    error = (a - (total - b_taken)) + (b - b_taken)
    return round_to_64_bits(total, error + (a_low + b_low))


def multiply(a: Doubles, a_low: Doubles, b: Doubles, b_low: Doubles) -> tuple[Doubles, Doubles]:
    """Return (a + a_low) * (b + b_low) as (high, low), rounded to 64 bits.

    The term a_low * b_low is too small to show, and is left out.
    """
    small = product_error(a, b)
    small = multiply_add(a_low, b, small)
    small = multiply_add(a, b_low, small)
    return round_to_64_bits(a * b, small)


@dataclass
class Extended:
    """An emulated array of long doubles, high + low, with the operations that the replay uses."""

    high: Doubles
    low: Doubles

    def __getitem__(self, index: _Index) -> "Extended":
        return Extended(self.high[index], self.low[index])

    def __setitem__(self, index: _Index, other: "Extended") -> None:
        self.high[index] = other.high
        self.low[index] = other.low

    def __add__(self, other: "Extended") -> "Extended":
        high, low = add(self.high, self.low, other.high, other.low)
        return Extended(high, low)

    def __sub__(self, other: "Extended") -> "Extended":
        return self + Extended(-other.high, -other.low)

    def __mul__(self, other: "Extended") -> "Extended":
        # (1 + α)(1 + β) may lie only αβ from a tie, which can be too little to show. Where it is,
        # move the product in the direction of αβ by an amount that does show.
        alpha = self._beyond_top_half()
        beta = other._beyond_top_half()
        is_hidden = np.abs(alpha * beta) < np.abs(self.high * other.high) * _NUDGE
        nudge = np.sign(alpha * beta) * is_hidden * _NUDGE
        nudged_low = other.low + nudge * np.sign(self.high) * np.abs(other.high)

        high, low = multiply(self.high, self.low, other.high, nudged_low)
        return Extended(high, low)

    def __truediv__(self, other: "Extended") -> "Extended":
        quotient = self.high / other.high
        remainder = self._less_product(quotient, other.high) - quotient * other.low
        high, low = round_to_64_bits(quotient, remainder / other.high)
        return Extended(high, low)

    def sqrt(self) -> "Extended":
        """Return the square root, by one Newton step from a double's. `numpy.sqrt` calls this."""
        root = np.sqrt(self.high)
        step = self._less_product(root, root) / (2 * root)
        # No root is a tie, but √(1 + δ) lies δ²/8 below one, which is less than the step resolves.
        high, low = round_to_64_bits(root, step - root * _NUDGE)
        return Extended(high, low)

    def astype(self, _: type[float]) -> Doubles:
        """Return the nearest doubles, as an array's `astype(float)` does."""
        return self.high + self.low

    def _beyond_top_half(self) -> Doubles:
        """Return the number less its leading 26 bits."""
        _, rest = veltkamp_split(self.high)
        return rest + self.low

    def _less_product(self, a: Doubles, b: Doubles) -> Doubles:
        """Return the number less the exact product a * b, which must be close to it."""
        return (self.high - a * b) - product_error(a, b) + self.low


def wide(values: ArrayLike) -> Wide:
    """Return a copy of these doubles in extended precision."""
    if IS_NATIVE:
        return np.array(values, np.longdouble)
    return Extended(np.array(values, np.float64), np.zeros(np.shape(values)))


def fl(number: Wide) -> Floats:
    """Return the number rounded to a double, as when R stores it."""
    doubles: Floats = number.astype(float)
    return doubles


def high_and_low(numbers: Wide) -> Floats:
    """Return [2, number]: two doubles that add up to each number exactly."""
    if isinstance(numbers, Extended):
        return np.array([numbers.high, numbers.low])
    high = fl(numbers)
    return np.array([high, fl(numbers - high)])


def from_high_and_low(parts: Floats) -> Wide:
    """Return the numbers that `high_and_low` took apart."""
    high, low = parts
    return wide(high) + low if IS_NATIVE else Extended(high, low)


def add_in_order(totals: Wide, terms: Wide) -> Wide:
    """Return totals[k] + terms[k, 0] + terms[k, 1] + ... for each k, rounded at each step.

    May overwrite `terms`.
    """
    if isinstance(terms, Extended):
        for step in range(terms.high.shape[1]):
            totals = totals + terms[:, step]
        return totals
    # `sum` would add in pairs, but `cumsum` has to go from left to right.
    terms[:, 0] += totals
    return terms.cumsum(axis=1, out=terms)[:, -1].copy()
