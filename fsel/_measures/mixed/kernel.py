"""φ² = χ² / n for pairs of labels, in memory that grows with the rows and not with the crossing."""

import numpy as np

from fsel._base.compile import helper, kernel
from fsel._base.numerics import Floats, Ints
from fsel._measures.levels import Levels


@helper
def _take_cell(
    cells: Floats, level: int, row_weight: float, margins: Floats, shares: Floats
) -> None:
    """Add one cell of the contingency table to its column's sums, and clear it. All are [code]."""
    margins[level] += cells[level]
    shares[level] += cells[level] * cells[level] / row_weight
    cells[level] = 0


@kernel
def cross_pairs(levels: Levels, weights: Floats, first: Ints, second: Ints, out: Floats) -> None:
    """Fill out[:, pair] with φ², the levels of either, the shared rows, and Kish's number of them.

    φ² = Σ n_ij² / (n_i n_j) − 1, taken one level i of the first column at a time. `weights` is
    [row], or empty.
    """
    most = levels.codes.shape[1] + 1
    cells, margins, shares = np.zeros(most), np.zeros(most), np.zeros(most)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        y = levels.codes[j]
        rows = levels.order[i]
        ends = levels.ends[levels.starts[i] : levels.starts[i + 1]]
        y_levels = levels.starts[j + 1] - levels.starts[j] - 1
        x_used = n_shared = 0
        total = squared_weights = 0.0
        for level in range(len(ends) - 1):
            start, stop = np.uint64(ends[level]), np.uint64(ends[level + 1])
            count, row_weight = 0, 0.0
            if len(weights):
                for k in range(start, stop):
                    weight = weights[rows[k]] * (y[rows[k]] > 0)
                    cells[y[rows[k]]] += weight
                    count, row_weight = count + (weight > 0), row_weight + weight
                    squared_weights += weight * weight
            else:
                for k in range(start, stop):
                    cells[y[rows[k]]] += 1
                count = int(stop - start) - int(cells[0])
                row_weight, squared_weights = float(count), squared_weights + count
            cells[0] = 0
            if not count:
                continue
            x_used, n_shared, total = x_used + 1, n_shared + count, total + row_weight
            if y_levels <= count:
                for other in range(1, y_levels + 1):
                    _take_cell(cells, other, row_weight, margins, shares)
            else:
                for k in range(start, stop):
                    _take_cell(cells, int(y[rows[k]]), row_weight, margins, shares)
        phi_squared, y_used = -1.0, 0
        for other in range(1, y_levels + 1):
            if margins[other] > 0:
                phi_squared, y_used = phi_squared + shares[other] / margins[other], y_used + 1
            margins[other] = shares[other] = 0
        out[0, pair], out[1, pair], out[2, pair] = phi_squared, x_used, y_used
        out[3, pair], out[4, pair] = n_shared, total * total / squared_weights
