"""Pearson's r from counts of bits."""

import numpy as np

from fsel._base.compile import count_bits, kernel
from fsel._base.numerics import Floats, Words


@kernel
def moments(planes: Words, n_rows: int, out: Floats) -> None:
    """Fill out[:, column] with Σx, Σx² and 1 / √(nΣx² − (Σx)²). Planes are [word, bit, column]."""
    for column in range(planes.shape[2]):
        total = squares = 0
        for word in range(len(planes)):
            ones, twos = planes[word, 0, column], planes[word, 1, column]
            total += count_bits(ones) + 2 * count_bits(twos)
            squares += count_bits(ones) + 4 * count_bits(twos) + 4 * count_bits(ones & twos)
        spread = n_rows * squares - total * total
        out[0, column], out[1, column] = total, squares
        out[2, column] = spread**-0.5 if spread else np.nan


@kernel
def correlate_planes(
    left: Words, right: Words, n_rows: int, has_threes: bool, x: Floats, y: Floats, values: Floats
) -> None:
    """Fill values[left, right] from the sides' planes and their `moments`, `x` and `y`.

    Σ(x − y)² takes fewer counts than Σxy: its terms are 1, 4, or 1 + 8 between 0 and 3. The inner
    loops run along the columns, as vectors.
    """
    distances = np.empty(right.shape[2], np.int64)
    for i in range(left.shape[2]):
        for j in range(len(distances)):
            distances[j] = 0
        for word in range(len(left)):
            x_ones, x_twos = left[word, 0, i], left[word, 1, i]
            y_ones, y_twos = right[word, 0], right[word, 1]
            for j in range(len(distances)):
                odd, across = x_ones ^ y_ones[j], x_twos ^ y_twos[j]
                far = count_bits(odd & across & ~(x_ones ^ x_twos)) if has_threes else 0
                distances[j] += count_bits(odd) + 4 * count_bits(across & ~odd) + 8 * far
        (x_total, x_squares, x_scale), row = x[:, i], values[i]
        y_totals, y_squares, y_scales = y[0], y[1], y[2]
        for j in range(len(distances)):
            product = (x_squares + y_squares[j] - distances[j]) / 2
            row[j] = (n_rows * product - x_total * y_totals[j]) * (x_scale * y_scales[j])
