"""From exact sums to the very double that R returns.

Copies and unit conversions are decided by the last bit, and R reaches that bit by one of three
routes, depending on the method and on `use=`. With the covariance c, the variances a and b, and
fl for rounding to a double, they are the three functions below.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fsel._base.types import Floats
from fsel._measures.exact.double_double import DoubleDouble

Rounding: TypeAlias = Callable[[DoubleDouble, DoubleDouble, DoubleDouble], Any]


def round_variances(c: DoubleDouble, a: DoubleDouble, b: DoubleDouble) -> Any:
    """fl(c) / (sqrt(fl(a)) * sqrt(fl(b))): a whole matrix without gaps."""
    return c.rounded() / (np.sqrt(a.rounded()) * np.sqrt(b.rounded()))


def round_deviations(c: DoubleDouble, a: DoubleDouble, b: DoubleDouble) -> Any:
    """fl(c) / (fl(√a) * fl(√b)): one pair of vectors at a time."""
    return c.rounded() / (a.extended().sqrt().rounded() * b.extended().sqrt().rounded())


def round_once(c: DoubleDouble, a: DoubleDouble, b: DoubleDouble) -> Any:
    """fl(c / √(ab)): pairwise Pearson."""
    return (c / (a.sqrt() * b.sqrt())).rounded()


def rounded_correlation(
    rounding: Rounding, c: DoubleDouble, a: DoubleDouble, b: DoubleDouble
) -> Floats:
    """The correlation; NaN where a variance is zero."""
    with np.errstate(all="ignore"):
        return np.where((a.high > 0) & (b.high > 0), np.clip(rounding(c, a, b), -1, 1), np.nan)
