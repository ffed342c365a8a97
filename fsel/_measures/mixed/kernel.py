"""A compiled loop for φ² = χ² / n between pairs of categorical columns.

It holds one row of a contingency table at a time, so its memory grows with the number of rows in
the data, and not with the product of the numbers of levels.
"""

import numpy as np

from fsel._base.compile import helper, kernel
from fsel._base.numerics import Floats, Ints
from fsel._measures.levels import Levels


@helper
def _take_cell(
    cells: Floats, y_code: int, x_margin: float, y_margins: Floats, y_terms: Floats
) -> None:
    """Add one cell of the contingency table to the sums of its level of y, and clear the cell."""
    y_margins[y_code] += cells[y_code]
    y_terms[y_code] += cells[y_code] * cells[y_code] / x_margin
    cells[y_code] = 0


@kernel
def cross_pairs(levels: Levels, weights: Floats, first: Ints, second: Ints, out: Floats) -> None:
    """Fill `out`, which is [5, pair], with statistics of each pair's shared rows.

    They are φ², the number of levels that occur in x (the `first` column) and in y (the `second`),
    the number of rows, and Kish's effective number of rows. `weights` is [row], or empty.

    With n_ab the weight of the rows at level a of x and level b of y, and n_a and n_b its margins,
    φ² = Σ_b (Σ_a n_ab² / n_a) / n_b − 1.
    """
    # These three are indexed by the code of y, where 0 is a missing value.
    n_codes = levels.codes.shape[1] + 1
    cells = np.zeros(n_codes)  # n_ab, for the current level a
    y_margins = np.zeros(n_codes)  # n_b
    y_terms = np.zeros(n_codes)  # Σ_a n_ab² / n_a

    for pair in range(len(first)):
        i = first[pair]
        j = second[pair]
        y = levels.codes[j]
        rows = levels.order[i]  # sorted by x
        ends = levels.ends[levels.starts[i] : levels.starts[i + 1]]
        n_y_levels = levels.starts[j + 1] - levels.starts[j] - 1

        n_x_used = 0
        n_shared = 0
        total_weight = 0.0
        squared_weights = 0.0
        for x_level in range(len(ends) - 1):
            # Tabulate y over the rows at this level of x. Unsigned indices spare numba's check for
            # negative ones.
            start = np.uint64(ends[x_level])
            stop = np.uint64(ends[x_level + 1])
            count = 0
            x_margin = 0.0
            if len(weights):
                for k in range(start, stop):
                    weight = weights[rows[k]] * (y[rows[k]] > 0)  # 0 where y is missing
                    cells[y[rows[k]]] += weight
                    count += weight > 0
                    x_margin += weight
                    squared_weights += weight * weight
            else:
                for k in range(start, stop):
                    cells[y[rows[k]]] += 1
                count = int(stop - start) - int(cells[0])
                x_margin = float(count)
                squared_weights += count
            cells[0] = 0
            if not count:
                continue
            n_x_used += 1
            n_shared += count
            total_weight += x_margin

            # Visit the cells by level or by row, whichever is shorter. A cell that is visited again
            # has been cleared, and adds nothing.
            if n_y_levels <= count:
                for y_code in range(1, n_y_levels + 1):
                    _take_cell(cells, y_code, x_margin, y_margins, y_terms)
            else:
                for k in range(start, stop):
                    _take_cell(cells, int(y[rows[k]]), x_margin, y_margins, y_terms)

        phi_squared = -1.0
        n_y_used = 0
        for y_code in range(1, n_y_levels + 1):
            if y_margins[y_code] > 0:
                phi_squared += y_terms[y_code] / y_margins[y_code]
                n_y_used += 1
            y_margins[y_code] = 0
            y_terms[y_code] = 0

        out[0, pair] = phi_squared
        out[1, pair] = n_x_used
        out[2, pair] = n_y_used
        out[3, pair] = n_shared
        out[4, pair] = total_weight * total_weight / squared_weights
