"""Arithmetic on pairs of doubles, good to about 100 bits (Dekker 1971).

It stands in for R's 80-bit sums. numpy.longdouble cannot: it differs between platforms.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_EXPONENT_BITS = 0x7FF << 52


@dataclass(frozen=True, slots=True)
class DoubleDouble:
    """The number high + low, where low is far smaller. Every operation returns it under an ulp."""

    high: Any
    low: Any = 0.0

    @classmethod
    def sum_of(cls, a: Any, b: Any) -> "DoubleDouble":
        high = a + b
        b_taken = high - a
        return cls(high, (a - (high - b_taken)) + (b - b_taken))

    @classmethod
    def joined(cls, parts: "Sequence[DoubleDouble]") -> "DoubleDouble":
        lows = [part.low + np.zeros_like(part.high) for part in parts]
        return cls(np.concatenate([part.high for part in parts]), np.concatenate(lows))

    def __getitem__(self, places: Any) -> "DoubleDouble":
        return self.map(lambda part: part[places])

    def __add__(self, other: "DoubleDouble") -> "DoubleDouble":
        highs = DoubleDouble.sum_of(self.high, other.high)
        return _tidy(highs.high, highs.low + (self.low + other.low))

    def __sub__(self, other: "DoubleDouble") -> "DoubleDouble":
        return self + DoubleDouble(-other.high, -other.low)

    def __mul__(self, other: "DoubleDouble") -> "DoubleDouble":
        high, low = _product(self.high, other.high)
        return _tidy(high, low + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: "DoubleDouble") -> "DoubleDouble":
        quotient = self.high / other.high
        high, low = _product(quotient, other.high)
        rest = (self.high - high) - low + self.low - quotient * other.low
        return _tidy(quotient, rest / other.high)

    def map(self, function: Callable[[Any], Any]) -> "DoubleDouble":
        """Both parts rearranged alike, as by indexing."""
        return DoubleDouble(*(function(p) if np.ndim(p) else p for p in (self.high, self.low)))

    def sqrt(self) -> "DoubleDouble":
        root = np.sqrt(self.high)
        high, low = _product(root, root)
        return _tidy(root, ((self.high - high) - low + self.low) / (2 * root))

    def extended(self) -> "DoubleDouble":
        """Rounded to the 64 significant bits of R's 80-bit numbers."""
        power_of_two = (np.asarray(self.high).view(np.int64) & _EXPONENT_BITS).view(np.float64)
        # Adding this pushes the bits beyond the 64th off the end of `low`.
        ballast = power_of_two * (1.5 * 2.0**-11)
        return DoubleDouble(self.high, (self.low + ballast) - ballast)

    def rounded(self) -> Any:
        """Rounded to 64 bits and then to 53, as when R stores an 80-bit result."""
        extended = self.extended()
        return extended.high + extended.low


def _tidy(large: Any, small: Any) -> DoubleDouble:
    high = large + small
    return DoubleDouble(high, small - (high - large))


def _halves(a: Any) -> tuple[Any, Any]:
    spread = a * (2.0**27 + 1)
    top = spread - (spread - a)
    return top, a - top


def _product(a: Any, b: Any) -> tuple[Any, Any]:
    (a_top, a_rest), (b_top, b_rest) = _halves(a), _halves(b)
    high = a * b
    return high, ((a_top * b_top - high) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest
