"""Sums and means as R takes them: term by term, in order, in extended precision."""

from typing import NamedTuple

import numpy as np

from fsel._base.memory import cached_runs
from fsel._base.numerics import Floats, Ints
from fsel._base.workers import Compilation
from fsel._measures.replay import extended
from fsel._measures.replay.extended import Wide, add_in_order, fl, wide

_COMPILATION = Compilation()


class Lanes(NamedTuple):
    """Each lane is a column on the rows where a partner, perhaps itself, has a value too."""

    own: Ints
    partners: Ints


def repays_compiling(n_terms: float, n_steps: float) -> bool:
    """For so many terms, in sums of which the longest has `n_steps`. The bits are the same."""
    seconds = 1e-8 * n_terms if extended.IS_NATIVE else 4e-8 * n_terms + 1e-5 * n_steps
    return _COMPILATION.repays(seconds)


@np.errstate(all="ignore")
def accumulate(
    totals: Wide, values: Floats, lanes: Lanes, centres: Wide, pairs: Ints | None, compiled: bool
) -> Wide:
    """Add, row by row, each lane's deviation from its centre; or the products of pairs of them.

    `values` is [column, row], and `pairs` [2, product] numbers the lanes. `totals` has an item for
    each lane, or for each product. A gap adds 0, which changes no sum.
    """
    if compiled:
        from fsel._measures.replay import kernel  # loads numba

        centres, sums = (np.array([fl(x), fl(x - wide(fl(x)))]) for x in (centres, totals))
        kernel.accumulate(
            np.array(values, order="C"),
            np.array(lanes, np.int64),
            centres,
            np.array([[], []] if pairs is None else pairs, np.int64),
            sums,
            np.empty((2, len(lanes.own), kernel.ROWS)),
            np.empty((2, kernel.ROWS * kernel.STRIDE)),
        )
        return wide(sums[0]) + wide(sums[1])
    for rows in cached_runs(values.shape[1], len(lanes.own) * 2 if pairs is None else pairs.size):
        own = values[lanes.own, rows]
        terms = wide(own) - centres[:, None]
        terms[np.isnan(own) | np.isnan(values[lanes.partners, rows])] = wide(0)
        totals = add_in_order(totals, terms if pairs is None else terms[pairs[0]] * terms[pairs[1]])
    return totals


def r_sums(values: Floats, centres: Wide | None = None) -> Wide:
    """R's `sum` of each row of an array, before it is stored; less a centre for each term."""
    rows, zeros = np.arange(len(values)), wide(np.zeros(len(values)))
    compiled = repays_compiling(values.size, values.shape[1])
    centres = zeros if centres is None else centres
    return accumulate(zeros, values, Lanes(rows, rows), centres, None, compiled)


def r_means(values: Floats) -> Floats:
    """R's `mean(..., na.rm = TRUE)` of each row of an array, which corrects a first mean."""
    counts = wide(np.count_nonzero(~np.isnan(values), axis=1))
    rough = r_sums(values) / counts
    return fl(rough + r_sums(values, rough) / counts)
