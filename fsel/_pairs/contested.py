"""Rounding decides, so round as R does.

In a table with copies or unit conversions, the last bit of a correlation picks the column to drop.
Everything is first computed the fast way, within a known error. A value is contested if that error
could change a decision: it lies that close to the threshold, or to a value that it is ranked
against. Only contested values are computed again, to the last bit. Decisions are then R's, and do
not depend on the machine, the BLAS, the threads or the tiles.

Twins (copies and mirror images) have the very same correlations, so their values tie by
construction, and one of each set is computed for all. A measure that R does not have has no last
bit to match: there, values within its `tie` count as equal.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from fsel._base.ranking import tie_levels
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Measure
from fsel._pairs.pairs import Pairs, first_of_each

ExactCells: TypeAlias = Callable[[Ints, Ints], Floats]


def near_a_neighbour(ordered: Floats, tolerance: float) -> Mask:
    close = np.abs(np.diff(ordered)) <= tolerance
    near = np.zeros(len(ordered), bool)
    near[1:] = close
    near[:-1] |= close
    return near


def _in_doubt(falling: Floats, tolerance: float, limits: Sequence[float]) -> Mask:
    doubtful = near_a_neighbour(falling, 2 * tolerance)
    rising = falling[::-1]
    for limit in limits:
        start, stop = (
            rising.searchsorted(limit - tolerance),
            rising.searchsorted(limit + tolerance, "right"),
        )
        doubtful[::-1][start:stop] = True
    return doubtful


def settle_pairs(
    candidates: Pairs,
    measure: Measure,
    originals: Ints,
    thresholds: Sequence[float],
    exact_cells: ExactCells,
) -> tuple[Pairs, Pairs]:
    """The pairs in featR's order, strongest first; and the contested ones, which are made exact."""
    np.clip(candidates.values, -1, 1, out=candidates.values)
    limits = [*thresholds, 1]

    def settled(tied: Pairs) -> Pairs:
        if measure.error:
            tied, levels = _made_exact(tied, measure, originals, limits, exact_cells)
        else:
            levels = tie_levels(np.abs(tied.values), measure.tie)
        return tied[_by_level_then_cell(levels, tied.cells(measure.n_columns))]

    if np.mean(originals != np.arange(measure.n_columns)) > 0.25:
        pairs = settled(candidates)  # so many pairs tie that a first sort would not repay
        return pairs, pairs
    pairs = candidates[np.argsort(-np.abs(candidates.values))]
    doubtful = _in_doubt(np.abs(pairs.values), measure.error + measure.tie, limits)
    if not doubtful.any():
        return pairs, pairs[:0]
    # They move by less than their distance from any other pair, so they keep their slots.
    tied = settled(pairs[doubtful])
    pairs.first[doubtful], pairs.second[doubtful] = tied.first, tied.second
    pairs.values[doubtful] = tied.values
    return pairs, tied


def _by_level_then_cell(levels: Ints, cells: Ints) -> Ints:
    span = int(cells.max()) + 1
    if (int(levels.max()) + 1) * span < 2**63:  # one key sorts several times faster than two
        return np.argsort(levels.astype(np.int64) * span + cells)
    return np.lexsort((cells, levels))


def _made_exact(
    tied: Pairs, measure: Measure, originals: Ints, limits: Sequence[float], exact_cells: ExactCells
) -> tuple[Pairs, Ints]:
    """The pairs with values that are right in every comparison, and a level for each strength."""
    one, other = originals[tied.first], originals[tied.second]
    as_originals = Pairs(np.minimum(one, other), np.maximum(one, other), tied.values)
    sets, distinct = pd.factorize(as_originals.cells(measure.n_columns), size_hint=1024)
    leaders = as_originals[first_of_each(sets, len(distinct))]

    strengths = np.abs(leaders.values)
    order = np.argsort(-strengths)
    contested = order[_in_doubt(strengths[order], measure.error, limits)]
    strengths[contested] = np.abs(exact_cells(leaders.first[contested], leaders.second[contested]))
    levels = np.unique(-strengths, return_inverse=True)[1]
    values = np.copysign(strengths[sets], tied.values) + 0.0
    return Pairs(tied.first, tied.second, values), levels[sets]
