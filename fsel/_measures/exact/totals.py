"""Sums with no rounding at all."""

from fractions import Fraction

import numpy as np

from fsel._base.types import Floats


def exact_total(strengths: Floats) -> Fraction:
    """The sum of numbers from 0 to 1; several times faster than math.fsum."""
    total, scale, rest = 0, 0, strengths
    while rest.any():
        rest = rest * 2.0**30
        whole = np.rint(rest)
        rest -= whole
        total, scale = (total << 30) + int(whole.sum()), scale + 30
    return Fraction(total, 1 << scale)
