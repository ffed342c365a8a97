"""The two forms of `caret::findCorrelation()`. caret rounds each mean once."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from fsel._base.messages import progress
from fsel._base.ranking import highest_first
from fsel._base.types import Floats, Ints
from fsel._pairs.contested import near_a_neighbour
from fsel._pairs.pairs import Pairs, first_of_each
from fsel._pairs.strength_sums import StrengthSums
from fsel._rules.drops import Drops
from fsel._rules.rule import Rule, Standing

_FAST_FROM = 100  # columns


def _by_size(pairs: Pairs, standing: Standing) -> Drops:
    return (_exact if standing.strengths.n_retained < _FAST_FROM else _fast)(pairs, standing)


def _fast(pairs: Pairs, standing: Standing) -> Drops:
    """Mark one member of every flagged pair, by means that are taken once."""
    strengths = standing.strengths
    count, sums = strengths.n_retained, strengths.sums
    tolerance = strengths.tolerance + 2e-14 * (sums.max() + 1)  # caret keeps 15 digits of a mean
    means = _means(
        strengths,
        pairs,
        (sums + 1) / count,
        tolerance,
        lambda s: float(f"{float((s + 1) / count):.14e}"),
    )
    pairs = pairs[np.argsort(pairs.cells(strengths.n_columns))]
    later_goes = (
        means[pairs.second] - means[pairs.first] > strengths.close_is_tied * tolerance / count
    )
    later, earlier = pairs[later_goes], pairs[~later_goes]
    return Drops.first_of_each(
        Pairs.joined([later, earlier]), np.concatenate([later.second, earlier.first])
    )


def _exact(pairs: Pairs, standing: Standing) -> Drops:
    """Go through the columns from the largest mean down, taking the means afresh at each pair."""
    strengths = standing.strengths
    places = _places_by_mean(pairs, strengths)
    one, other = places[pairs.first], places[pairs.second]
    pairs = pairs[np.argsort(np.minimum(one, other) * strengths.n_columns + np.maximum(one, other))]

    dropped, causes = [], []
    for pair, i, j, sum_i, sum_j in progress(strengths.walk(pairs), "Pruning"):
        if places[j] < places[i]:
            i, j, sum_i, sum_j = j, i, sum_j, sum_i
        # caret compares i's mean with that of all cells outside row j, not with j's own.
        others = strengths.n_retained - 1
        lead = sum_i - (strengths.total - sum_j) / others
        if abs(lead) <= strengths.tolerance * (2 + 3 * strengths.n_columns / others):
            lead = 0 if strengths.close_is_tied else _exact_lead(strengths, i, j, others)
        dropped.append(i if lead > 0 else j)
        causes.append(pair)
        strengths.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes).sorted_by(places)


def _exact_lead(strengths: StrengthSums, i: int, j: int, others: int) -> float:
    outside_row_j = strengths.exact_total() - strengths.exact_sum(j)
    return float(strengths.exact_sum(i) / others) - float(outside_row_j / others**2)


def _places_by_mean(pairs: Pairs, strengths: StrengthSums) -> Ints:
    """The place of each flagged column, the largest mean first and ties in column order."""
    others, tolerance = strengths.n_retained - 1, strengths.tolerance
    means = _means(
        strengths, pairs, strengths.sums / others, tolerance, lambda s: float(s / others)
    )
    order = highest_first(means, strengths.close_is_tied * tolerance / others)
    return np.argsort(order).astype(np.int64)


def _means(
    strengths: StrengthSums,
    pairs: Pairs,
    rough: Floats,
    tolerance: float,
    mean_of: Callable[[Fraction], float],
) -> Floats:
    """Means that put the flagged columns in their true order: one for each set of twins."""
    flagged = np.flatnonzero(pairs.members(strengths.n_columns))
    leaders = flagged[first_of_each(strengths.originals[flagged], strengths.n_columns)]
    leaders = leaders[np.argsort(strengths.sums[leaders])]
    of_originals = np.empty(strengths.n_columns)
    of_originals[strengths.originals[leaders]] = rough[leaders]
    if not strengths.close_is_tied:
        contested = leaders[near_a_neighbour(strengths.sums[leaders], tolerance)]
        if len(contested):
            strengths.expect(contested)
        for column in contested.tolist():
            of_originals[strengths.originals[column]] = mean_of(strengths.exact_sum(column))
    rough[flagged] = of_originals[strengths.originals[flagged]]
    return rough


CARET = Rule("caret", _by_size, by_means=True)
CARET_EXACT = Rule("caret_exact", _exact, by_means=True)
CARET_FAST = Rule("caret_fast", _fast, by_means=True)
