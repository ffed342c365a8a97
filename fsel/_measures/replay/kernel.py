"""`sums.accumulate` for large work: the emulation, compiled, with many sums in one vector."""

import math

import numpy as np

from fsel._base.compile import compiled_as, fused_multiply_add, kernel
from fsel._base.numerics import Floats, Ints
from fsel._measures.replay import extended
from fsel._measures.replay.extended import add, multiply

# These three are compiled as they are written.
for _function in (extended.round_to_64_bits, add, multiply):
    compiled_as(_function, _function)
# These two become one fused instruction.
compiled_as(extended.product_error, lambda a, b: fused_multiply_add(a, b, -(a * b)))
compiled_as(extended.multiply_add, lambda a, b, c: fused_multiply_add(a, b, c))

# The kernel works on this many rows of this many sums at a time, which fit in a core's cache.
ROWS = 128
SUMS = 64
# The distance between one sum's terms. A power of two would put them all in one set of the cache.
STRIDE = SUMS + 1


@kernel
def accumulate_compiled(
    values: Floats, lanes: Ints, centres: Floats, pairs: Ints, totals: Floats
) -> None:
    """Add the rows of `values` to `totals` in place, as `sums.accumulate` describes.

    `centres` and `totals` have a first axis for their high and low parts. `pairs` is empty to sum
    the deviations themselves.

    Each sum must take its rows in order. So the terms are made along the rows but added across the
    sums, and both loops vectorise.
    """
    deviations = np.empty((2, lanes.shape[1], ROWS))  # [high or low, lane, row]
    terms = np.empty((2, ROWS * STRIDE))  # [high or low, row * STRIDE + sum]

    for start in range(0, values.shape[1], ROWS):
        n_rows = min(ROWS, values.shape[1] - start)

        # Take each lane's deviations on these rows.
        for lane in range(lanes.shape[1]):
            own = values[lanes[0, lane]][start:]
            partner = values[lanes[1, lane]][start:]
            centre = centres[0, lane]
            centre_low = centres[1, lane]
            x = deviations[0, lane]
            x_low = deviations[1, lane]
            for row in range(n_rows):
                high, low = add(own[row], 0.0, -centre, -centre_low)
                is_missing = math.isnan(own[row]) | math.isnan(partner[row])
                x[row] = 0.0 if is_missing else high
                x_low[row] = 0.0 if is_missing else low

        for first_sum in range(0, totals.shape[1], SUMS):
            n_sums = min(SUMS, totals.shape[1] - first_sum)

            # Make the terms, one sum at a time.
            for k in range(n_sums):
                term = terms[0][k:]
                term_low = terms[1][k:]
                if pairs.size:
                    i = pairs[0, first_sum + k]
                    j = pairs[1, first_sum + k]
                    x = deviations[0, i]
                    x_low = deviations[1, i]
                    y = deviations[0, j]
                    y_low = deviations[1, j]
                    for row in range(n_rows):
                        high, low = multiply(x[row], x_low[row], y[row], y_low[row])
                        term[row * STRIDE] = high
                        term_low[row * STRIDE] = low
                else:
                    x = deviations[0, first_sum + k]
                    x_low = deviations[1, first_sum + k]
                    for row in range(n_rows):
                        term[row * STRIDE] = x[row]
                        term_low[row * STRIDE] = x_low[row]

            # Add them, one row at a time.
            total = totals[0][first_sum:]
            total_low = totals[1][first_sum:]
            for row in range(n_rows):
                term = terms[0][row * STRIDE :]
                term_low = terms[1][row * STRIDE :]
                for k in range(n_sums):
                    total[k], total_low[k] = add(total[k], total_low[k], term[k], term_low[k])
