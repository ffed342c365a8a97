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

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsel._base.ranking import tie_levels
from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Measure
from fsel._pairs.pairs import Pairs, first_of_each

_MOST_TWIN_TRIALS = 3  # for each column; a twin that is missed only costs time


class Twins(NamedTuple):
    originals: Ints  # for each column, the earliest of its twins
    signs: Floats  # of its correlation with that one


def find_twins(candidates: Pairs, measure: Measure) -> Twins:
    originals, signs = np.arange(measure.n_columns), np.ones(measure.n_columns)
    pairs = candidates[np.abs(candidates.values) >= 1 - measure.error]
    for _ in range(_MOST_TWIN_TRIALS if measure.error else 0):
        if not len(pairs := pairs.within(originals == np.arange(measure.n_columns))):
            break
        earliest = np.full(measure.n_columns, measure.n_columns, pairs.first.dtype)
        np.minimum.at(earliest, pairs.second, pairs.first)
        is_tried = pairs.first == earliest[pairs.second]
        tried, pairs = pairs[is_tried], pairs[~is_tried]
        found = tried[measure.are_twins(tried.first, tried.second, np.sign(tried.values))]
        originals[found.second], signs[found.second] = found.first, np.sign(found.values)
        while (originals[originals] != originals).any():
            originals, signs = originals[originals], signs * signs[originals]
    return Twins(originals, signs)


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
    candidates: Pairs, measure: Measure, twins: Twins, thresholds: Sequence[float]
) -> Pairs:
    """The pairs in featR's order, strongest first, with the contested ones made exact."""
    pairs, limits = candidates[np.argsort(-np.abs(candidates.values))], [*thresholds, 1]
    np.clip(pairs.values, -1, 1, out=pairs.values)
    doubtful = _in_doubt(np.abs(pairs.values), measure.error + measure.tie, limits)
    if not doubtful.any():
        return pairs
    tied = pairs[doubtful]
    if measure.error:
        tied, levels = _made_exact(tied, measure, twins, limits)
    else:
        levels = tie_levels(np.abs(tied.values), measure.tie)
    # They move by less than their distance from any other pair, so they keep their slots.
    tied = tied[_by_level_then_cell(levels, tied.cells(measure.n_columns))]
    pairs.first[doubtful], pairs.second[doubtful] = tied.first, tied.second
    pairs.values[doubtful] = tied.values
    return pairs


def _by_level_then_cell(levels: Ints, cells: Ints) -> Ints:
    span = int(cells.max()) + 1
    if (int(levels.max()) + 1) * span < 2**63:  # one key sorts several times faster than two
        return np.argsort(levels.astype(np.int64) * span + cells)
    return np.lexsort((cells, levels))


def _made_exact(
    tied: Pairs, measure: Measure, twins: Twins, limits: Sequence[float]
) -> tuple[Pairs, Ints]:
    """The pairs with values that are right in every comparison, and a level for each strength."""
    one, other = twins.originals[tied.first], twins.originals[tied.second]
    as_originals = Pairs(np.minimum(one, other), np.maximum(one, other), tied.values)
    sets, distinct = pd.factorize(as_originals.cells(measure.n_columns))
    signs = twins.signs[tied.first] * twins.signs[tied.second]
    firsts = first_of_each(sets, len(distinct))
    leaders, values = as_originals[firsts], (tied.values * signs)[firsts]

    contested = _in_doubt(np.abs(values), measure.error, limits)
    values[contested] = measure.exact_cells(leaders.first[contested], leaders.second[contested])
    levels = np.unique(-np.abs(values), return_inverse=True)[1]
    return Pairs(tied.first, tied.second, values[sets] * signs + 0.0), levels[sets]
