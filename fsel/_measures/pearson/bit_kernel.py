"""Compiled loops that compute Pearson's r from counts of bits.

A value from 0 to 3 is held as two bits, worth one and two. `planes` is [word, bit, column], and
each word holds that bit for 64 rows.
"""

import numpy as np

from fsel._base.compile import count_bits, kernel
from fsel._base.numerics import Floats, Words

# The rows of an array of moments, which is [moment, column].
TOTAL = 0  # Σx
SQUARES = 1  # Σx²
SCALE = 2  # 1 / √(nΣx² − (Σx)²), or NaN for a constant column


@kernel
def fill_moments(planes: Words, n_rows: int, moments: Floats) -> None:
    """Fill `moments` with each column's total, sum of squares and scale."""
    for column in range(planes.shape[2]):
        total = 0
        squares = 0
        for word in range(len(planes)):
            ones = planes[word, 0, column]
            twos = planes[word, 1, column]
            total += count_bits(ones) + 2 * count_bits(twos)
            # For bits a and b, (a + 2b)² = a + 4b + 4ab.
            squares += count_bits(ones) + 4 * count_bits(twos) + 4 * count_bits(ones & twos)

        spread = n_rows * squares - total * total
        moments[TOTAL, column] = total
        moments[SQUARES, column] = squares
        moments[SCALE, column] = spread**-0.5 if spread else np.nan


@kernel
def correlate_planes(
    left: Words,
    right: Words,
    n_rows: int,
    has_threes: bool,
    left_moments: Floats,
    right_moments: Floats,
    values: Floats,
) -> None:
    """Fill `values`, which is [left, right], with the correlations between two sets of planes.

    It uses Σxy = (Σx² + Σy² − Σ(x − y)²) / 2, because the squared distance takes fewer counts than
    the product. A row adds 1 to the distance if x − y is odd, 4 if it is ±2, and a further 8 if it
    is ±3. The inner loops run along the right columns, so that they vectorise.
    """
    distances = np.empty(right.shape[2], np.int64)
    for i in range(left.shape[2]):
        for j in range(len(distances)):
            distances[j] = 0

        for word in range(len(left)):
            x_ones = left[word, 0, i]
            x_twos = left[word, 1, i]
            y_ones = right[word, 0]
            y_twos = right[word, 1]
            for j in range(len(distances)):
                odd = x_ones ^ y_ones[j]
                twos_differ = x_twos ^ y_twos[j]
                # Both bits differ, and x is 0 or 3.
                three_apart = odd & twos_differ & ~(x_ones ^ x_twos)
                n_three_apart = count_bits(three_apart) if has_threes else 0
                n_two_apart = count_bits(twos_differ & ~odd)
                distances[j] += count_bits(odd) + 4 * n_two_apart + 8 * n_three_apart

        x_total = left_moments[TOTAL, i]
        x_squares = left_moments[SQUARES, i]
        x_scale = left_moments[SCALE, i]
        y_totals = right_moments[TOTAL]
        y_squares = right_moments[SQUARES]
        y_scales = right_moments[SCALE]
        row = values[i]
        for j in range(len(distances)):
            xy = (x_squares + y_squares[j] - distances[j]) / 2
            row[j] = (n_rows * xy - x_total * y_totals[j]) * (x_scale * y_scales[j])
