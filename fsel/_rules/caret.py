"""The two forms of `caret::findCorrelation()`."""

from collections.abc import Callable

import numpy as np

from fsel._base.memory import cached_runs
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, tie_levels
from fsel._measures.replay.extended import fl, wide
from fsel._measures.replay.sums import r_means, r_sums
from fsel._pairs.near_ties import near_a_neighbour
from fsel._pairs.pairs import Pairs
from fsel._pairs.strength_sums import StrengthSums
from fsel._rules.rule import Drops, Standing

_FAST_FROM = 100  # columns, as in caret


def caret(pairs: Pairs, standing: Standing) -> Drops:
    is_narrow = standing.strengths.n_retained < _FAST_FROM
    return caret_exact(pairs, standing) if is_narrow else caret_fast(pairs, standing)


def caret_fast(pairs: Pairs, standing: Standing) -> Drops:
    """Mark one member of every flagged pair, by means that are taken once."""
    strengths = standing.strengths
    pairs = pairs[np.argsort(pairs.cells(strengths.n_columns))]
    leads = strengths.sums[pairs.second] - strengths.sums[pairs.first]
    # Means that agree to 15 digits tie in caret, and those lie within 1e-14 of each other's size.
    near = np.abs(leads) <= strengths.tolerance + 2e-14 * (strengths.sums.max() + 1)
    close = pairs[near]
    means = _means_in_r(
        strengths, np.flatnonzero(close.members(strengths.n_columns)), 1, _to_15_digits
    )
    leads[near] = means[close.second] - means[close.first]
    later_goes = leads > 0
    later, earlier = pairs[later_goes], pairs[~later_goes]
    return Drops.first_of_each(
        Pairs.joined([later, earlier]), np.concatenate([later.second, earlier.first])
    )


def _to_15_digits(rows: Floats) -> Floats:
    """Of R's `colMeans`, which divides before it rounds."""
    return np.array([float(f"{mean:.14e}") for mean in fl(r_sums(rows) / wide(rows.shape[1]))])


def caret_exact(pairs: Pairs, standing: Standing) -> Drops:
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
            lead = _lead_in_r(strengths, i, j, places)
        dropped.append(i if lead > 0 else j)
        causes.append(pair)
        strengths.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes).sorted_by(places)


def _lead_in_r(strengths: StrengthSums, i: int, j: int, places: Ints) -> float:
    """caret takes these means on its sorted matrix, column by column."""
    retained = np.flatnonzero(strengths.retained)
    order = np.argsort(places[retained])
    if (rows := strengths.rows_in_r(retained[order].tolist(), np.nan)) is None:
        return 0
    rows, names = rows[:, order], retained[order]
    return float(r_means(rows[names == i])[0] - r_means(rows[names != j].T.reshape(1, -1))[0])


def _places_by_mean(pairs: Pairs, strengths: StrengthSums) -> Ints:
    """The place of each column, the largest mean first and ties in column order."""
    flagged = np.flatnonzero(pairs.members(strengths.n_columns))
    flagged = flagged[np.argsort(strengths.sums[flagged])]
    near = flagged[near_a_neighbour(strengths.sums[flagged], strengths.tolerance)]
    order, means = np.argsort(-strengths.sums), _means_in_r(strengths, near, np.nan, r_means)
    levels = tie_levels(strengths.sums[order], strengths.tolerance)
    return np.argsort(order[np.lexsort((order, -means[order], levels))]).astype(np.int64)


def _means_in_r(
    strengths: StrengthSums, columns: Ints, diagonal: float, mean: Callable[[Floats], Floats]
) -> Floats:
    """Of these columns, by column; 0 for the others, and for all if near-ties are ties."""
    means = np.zeros(strengths.n_columns)
    for run in cached_runs(len(columns), strengths.n_columns):
        if (rows := strengths.rows_in_r(columns[run].tolist(), diagonal)) is not None:
            means[columns[run]] = mean(rows)
    return means
