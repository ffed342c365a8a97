"""`sums.accumulate` for large work: the emulation, compiled, with many sums in one vector."""

import math

import numpy as np

from fsel._base.compile import compiled_as, fused_multiply_add, kernel
from fsel._base.numerics import Floats, Ints
from fsel._measures.replay import extended
from fsel._measures.replay.extended import add, multiply

for _function in (extended.round_to_64_bits, add, multiply):
    compiled_as(_function, _function)
compiled_as(extended.product_error, lambda a, b: fused_multiply_add(a, b, -(a * b)))
compiled_as(extended.multiply_add, lambda a, b, c: fused_multiply_add(a, b, c))

# So many rows of so many sums are worked on at a time, which stays in a core's cache.
ROWS, SUMS = 128, 64
STRIDE = SUMS + 1  # a power of two would put a sum's terms in one set of the cache


@kernel
def accumulate_compiled(
    values: Floats, lanes: Ints, centres: Floats, pairs: Ints, totals: Floats
) -> None:
    """In place. A wide array has a first axis for high and low, and `pairs` may be empty.

    Terms are made along the rows and added across the sums, so that both loops vectorise.
    """
    deviations, terms = np.empty((2, lanes.shape[1], ROWS)), np.empty((2, ROWS * STRIDE))
    for start in range(0, values.shape[1], ROWS):
        n_rows = min(ROWS, values.shape[1] - start)
        for lane in range(lanes.shape[1]):
            own, partner = values[lanes[0, lane]][start:], values[lanes[1, lane]][start:]
            x, x_low = deviations[0, lane], deviations[1, lane]
            centre, centre_low = centres[0, lane], centres[1, lane]
            for row in range(n_rows):
                high, low = add(own[row], 0.0, -centre, -centre_low)
                is_gap = math.isnan(own[row]) | math.isnan(partner[row])
                x[row], x_low[row] = 0.0 if is_gap else high, 0.0 if is_gap else low
        for first in range(0, totals.shape[1], SUMS):
            n_sums = min(SUMS, totals.shape[1] - first)
            for k in range(n_sums):
                term, term_low = terms[0][k:], terms[1][k:]
                if pairs.size:
                    i, j = pairs[0, first + k], pairs[1, first + k]
                    x, x_low = deviations[0, i], deviations[1, i]
                    y, y_low = deviations[0, j], deviations[1, j]
                    for row in range(n_rows):
                        product = multiply(x[row], x_low[row], y[row], y_low[row])
                        term[row * STRIDE], term_low[row * STRIDE] = product
                else:
                    x, x_low = deviations[0, first + k], deviations[1, first + k]
                    for row in range(n_rows):
                        term[row * STRIDE], term_low[row * STRIDE] = x[row], x_low[row]
            total, total_low = totals[0][first:], totals[1][first:]
            for row in range(n_rows):
                term, term_low = terms[0][row * STRIDE :], terms[1][row * STRIDE :]
                for k in range(n_sums):
                    total[k], total_low[k] = add(total[k], total_low[k], term[k], term_low[k])
