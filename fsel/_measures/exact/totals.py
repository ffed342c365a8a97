"""Sums with no rounding at all."""

from fractions import Fraction

import numpy as np

from fsel._base.types import Floats


def exact_total(strengths: Floats) -> Fraction:
    """The sum of numbers from 0 to 1; several times faster than math.fsum."""
    total, scale, rest = 0, 0, strengths
    step = 53 - len(strengths).bit_length()  # whole numbers of so many bits add up exactly
    while np.count_nonzero(rest):
        rest = rest * 2.0**step
        whole = np.rint(rest)
        rest -= whole
        total, scale = (total << step) + int(np.add.reduce(whole)), scale + step
    return Fraction(total, 1 << scale)
