"""Sums and means as R takes them: term by term, in order, in extended precision."""

import numpy as np

from fsel._base.memory import cached_chunks
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Compilation
from fsel._measures.replay import extended
from fsel._measures.replay.extended import Wide, add_in_order, fl, wide

_COMPILATION = Compilation()


def repays_compiling(n_terms: float, n_steps: float) -> bool:
    """For so many terms, in sums of which the longest has `n_steps`. The bits are the same."""
    seconds = 1e-8 * n_terms if extended.IS_NATIVE else 4e-8 * n_terms + 1e-5 * n_steps
    return _COMPILATION.repays(seconds)


@np.errstate(all="ignore")
def accumulate(
    values: Floats, lanes: Ints, centres: Wide, pairs: Ints | None, totals: Wide, compiled: bool
) -> Wide:
    """Add, row by row, each lane's deviation from its centre; or the products of pairs of them.

    `values` is [column, row]. `lanes` is [2, lane]: a column, and a partner, perhaps itself, which
    must have a value too. `pairs` is [2, product], and numbers the lanes. `totals` has an item for
    each lane or product, or is None at the start. A gap adds 0, which changes no sum.
    """
    summed = lanes if pairs is None else pairs
    totals = wide(np.zeros(summed.shape[1])) if totals is None else totals
    if compiled:
        from fsel._measures.replay.kernel import accumulate_compiled  # loads numba

        centres, sums = (np.array([fl(x), fl(x - wide(fl(x)))]) for x in (centres, totals))
        pairs = np.empty((2, 0), np.int64) if pairs is None else pairs
        accumulate_compiled(np.array(values, order="C"), lanes, centres, pairs, sums)
        return wide(sums[0]) + wide(sums[1])
    for rows in cached_chunks(values.shape[1], summed.size):
        own = values[lanes[0], rows]
        terms = wide(own) - centres[:, None]
        terms[np.isnan(own) | np.isnan(values[lanes[1], rows])] = wide(0)
        totals = add_in_order(totals, terms if pairs is None else terms[pairs[0]] * terms[pairs[1]])
    return totals


def r_sums(values: Floats, centres: Wide = None) -> Wide:
    """R's `sum` of each row of an array, before it is stored; less a centre for each term."""
    lanes = np.tile(np.arange(len(values)), (2, 1))
    compiled = repays_compiling(values.size, values.shape[1])
    centres = wide(np.zeros(len(values))) if centres is None else centres
    return accumulate(values, lanes, centres, None, None, compiled)


def r_means(values: Floats) -> Floats:
    """R's `mean(..., na.rm = TRUE)` of each row of an array, which corrects a first mean."""
    counts = wide(np.count_nonzero(~np.isnan(values), axis=1))
    rough = r_sums(values) / counts
    return fl(rough + r_sums(values, rough) / counts)
