"""Pearson's r from counts of bits."""

from typing import Any

import numpy as np

from fsel._base.compile import count_bits, helper, kernel
from fsel._base.numerics import Floats, Words


@helper
def _product(x_ones: int, x_twos: int, y_ones: int, y_twos: int) -> Any:
    """Σxy over the 64 rows of a word."""
    crossed = count_bits(x_ones & y_twos) + count_bits(x_twos & y_ones)
    return count_bits(x_ones & y_ones) + 2 * crossed + 4 * count_bits(x_twos & y_twos)


@kernel
def moments(planes: Words, n_rows: int, out: Floats) -> None:
    """Fill out[:, column] with Σx and 1 / √(nΣx² − (Σx)²). The planes are [word, bit, column]."""
    for column in range(planes.shape[2]):
        total = squares = 0
        for word in range(len(planes)):
            ones, twos = planes[word, 0, column], planes[word, 1, column]
            total += count_bits(ones) + 2 * count_bits(twos)
            squares += _product(ones, twos, ones, twos)
        spread = n_rows * squares - total * total
        out[0, column], out[1, column] = total, spread**-0.5 if spread else np.nan


@kernel
def correlate_planes(
    left: Words, right: Words, n_rows: int, x: Floats, y: Floats, values: Floats
) -> None:
    """Fill values[left, right] from the sides' planes and their `moments`, `x` and `y`.

    The inner loops run along the columns, as vectors.
    """
    products = np.empty(right.shape[2], np.int64)
    for i in range(left.shape[2]):
        for j in range(len(products)):
            products[j] = 0
        for word in range(len(left)):
            x_ones, x_twos = left[word, 0, i], left[word, 1, i]
            y_ones, y_twos = right[word, 0], right[word, 1]
            for j in range(len(products)):
                products[j] += _product(x_ones, x_twos, y_ones[j], y_twos[j])
        (x_total, x_scale), y_totals, y_scales, row = x[:, i], y[0], y[1], values[i]
        for j in range(len(products)):
            centred = n_rows * float(products[j]) - x_total * y_totals[j]
            row[j] = centred * (x_scale * y_scales[j])
