"""The two forms of `caret::findCorrelation()`. caret rounds each mean once."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from fsel._base.messages import progress
from fsel._base.types import Floats, Ints
from fsel._pairs.contested import Pairs, near_a_neighbour
from fsel._pairs.strength_sums import Means
from fsel._rules.drops import Drops

_FAST_FROM = 100  # columns


def caret(pairs: Pairs, means: Means) -> Drops:
    return (caret_exact if means.n_retained < _FAST_FROM else caret_fast)(pairs, means)


def caret_fast(pairs: Pairs, means: Means) -> Drops:
    """Mark one member of every flagged pair, by means that are taken once."""
    count = means.n_retained
    ties = means.tolerance + 2e-14 * (means.sums.max() + 1)  # caret keeps 15 digits of a mean
    close = pairs[np.abs(means.sums[pairs.first] - means.sums[pairs.second]) <= ties]
    averages = (means.sums + 1) / count
    contested = np.flatnonzero(close.members(means.n_columns))
    averages[contested] = _exactly(
        means, contested, lambda s: float(f"{float((s + 1) / count):.14e}")
    )

    pairs = pairs[np.argsort(pairs.second.astype(np.int64) * means.n_columns + pairs.first)]
    later_goes = averages[pairs.second] > averages[pairs.first]
    later, earlier = pairs[later_goes], pairs[~later_goes]
    return Drops.first_of_each(
        np.concatenate([later.second, earlier.first]), Pairs.joined([later, earlier])
    )


def caret_exact(pairs: Pairs, means: Means) -> Drops:
    """Go through the columns from the largest mean down, taking the means afresh at each pair."""
    places = _places_by_mean(pairs, means)
    one, other = places[pairs.first], places[pairs.second]
    pairs = pairs[np.argsort(np.minimum(one, other) * means.n_columns + np.maximum(one, other))]

    dropped, causes = [], []
    for pair, i, j, sum_i, sum_j in progress(means.walk(pairs), "Pruning"):
        if places[j] < places[i]:
            i, j, sum_i, sum_j = j, i, sum_j, sum_i
        # caret compares i's mean with that of all cells outside row j, not with j's own.
        others = means.n_retained - 1
        lead = sum_i - (means.total - sum_j) / others
        if abs(lead) <= means.tolerance * (2 + 3 * means.n_columns / others):
            total = means.exact_total()
            exact_i, exact_j = means.exact_sums(i, j)
            lead = float(exact_i / others) - float((total - exact_j) / others**2)
        dropped.append(i if lead > 0 else j)
        causes.append(pair)
        means.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes).sorted_by(places)


def _places_by_mean(pairs: Pairs, means: Means) -> Ints:
    """The place of each flagged column, the largest mean first and ties in column order."""
    others = means.n_retained - 1
    flagged = np.flatnonzero(pairs.members(means.n_columns))
    ascending = flagged[np.argsort(means.sums[flagged])]
    contested = ascending[near_a_neighbour(means.sums[ascending], means.tolerance)]
    averages = means.sums / others
    averages[contested] = _exactly(means, contested, lambda total: float(total / others))
    return np.argsort(np.argsort(-averages, kind="stable"))


def _exactly(means: Means, columns: Ints, mean_of: Callable[[Fraction], float]) -> Floats:
    means.expect(columns)
    return np.array([mean_of(means.exact_sums(column)[0]) for column in columns.tolist()])
