"""Sums and means as R takes them: term by term, in order, in extended precision.

A *lane* is a column restricted to the rows in which a partner column has a value too. A column that
is its own partner keeps all of its values.
"""

import numpy as np

from fsel._base.memory import cached_chunks
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Compilation
from fsel._measures.replay import extended
from fsel._measures.replay.extended import (
    Wide,
    add_in_order,
    fl,
    from_high_and_low,
    high_and_low,
    wide,
)

_COMPILATION = Compilation()


def repays_compiling(n_terms: float, n_steps: float) -> bool:
    """Return whether the compiled kernel is worth loading. It gives the same bits as NumPy.

    The work has `n_terms` terms in all, and its longest sum has `n_steps`.
    """
    seconds_in_numpy = 1e-8 * n_terms if extended.IS_NATIVE else 4e-8 * n_terms + 1e-5 * n_steps
    return _COMPILATION.repays(seconds_in_numpy)


@np.errstate(all="ignore")
def accumulate(
    values: Floats,
    lanes: Ints,
    centres: Wide,
    pairs: Ints | None,
    totals: Wide | None,
    compiled: bool,
) -> Wide:
    """Return `totals` plus, row by row, the lanes' deviations or the products of pairs of them.

    Parameters
    ----------
    values
        [column, row]. A row that a lane lacks adds 0, which changes no sum.
    lanes
        [2, lane]: each lane's column and its partner.
    centres
        [lane]: what the deviations are taken from.
    pairs
        [2, product]: the two lanes of each product. None sums the deviations themselves.
    totals
        The sums so far, one for each lane or product. None starts from 0.
    compiled
        Whether to use the compiled kernel.
    """
    n_sums = lanes.shape[1] if pairs is None else pairs.shape[1]
    if totals is None:
        totals = wide(np.zeros(n_sums))

    if compiled:
        from fsel._measures.replay.kernel import accumulate_compiled  # loads numba

        if pairs is None:
            pairs = np.empty((2, 0), np.int64)
        sums = high_and_low(totals)
        values = np.ascontiguousarray(values).view()
        values.flags.writeable = False  # as a table's are, so that one compiled version serves all
        accumulate_compiled(values, lanes, high_and_low(centres), pairs, sums)
        return from_high_and_low(sums)

    columns, partners = lanes
    # A long double takes the room of two doubles.
    for rows in cached_chunks(values.shape[1], 2 * n_sums):
        own = values[columns, rows]
        deviations = wide(own) - centres[:, None]
        deviations[np.isnan(own) | np.isnan(values[partners, rows])] = wide(0)
        if pairs is None:
            totals = add_in_order(totals, deviations)
        else:
            totals = add_in_order(totals, deviations[pairs[0]] * deviations[pairs[1]])
    return totals


def r_sums(values: Floats, centres: Wide | None = None) -> Wide:
    """Return R's `sum(x - centre, na.rm = TRUE)` for each row x, not yet rounded to a double.

    The differences are taken in extended precision too. By default the centres are 0.
    """
    if centres is None:
        centres = wide(np.zeros(len(values)))
    lanes = np.tile(np.arange(len(values)), (2, 1))  # each is its own partner
    compiled = repays_compiling(values.size, values.shape[1])
    return accumulate(values, lanes, centres, pairs=None, totals=None, compiled=compiled)


def r_means(values: Floats) -> Floats:
    """Return R's `mean(x, na.rm = TRUE)` for each row x: t + Σ(x − t) / n, where t = Σx / n."""
    counts = wide(np.count_nonzero(~np.isnan(values), axis=1))
    rough = r_sums(values) / counts
    return fl(rough + r_sums(values, rough) / counts)
