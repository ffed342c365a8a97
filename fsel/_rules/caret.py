"""The two forms of `caret::findCorrelation()`."""

from collections.abc import Callable

import numpy as np

from fsel._base.memory import cached_chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, tie_levels
from fsel._measures.replay.extended import fl, wide
from fsel._measures.replay.sums import r_means, r_sums
from fsel._pairs.absolute_sums import AbsoluteSums
from fsel._pairs.near_ties import near_a_neighbour
from fsel._pairs.pairs import Pairs
from fsel._rules.rule import Drops, RuleContext

_FAST_FROM = 100  # columns, as in caret


def caret(pairs: Pairs, context: RuleContext) -> Drops:
    is_narrow = context.sums.n_retained < _FAST_FROM
    return caret_exact(pairs, context) if is_narrow else caret_fast(pairs, context)


def caret_fast(pairs: Pairs, context: RuleContext) -> Drops:
    """Mark one member of every flagged pair, by means that are taken once."""
    sums = context.sums
    pairs = pairs[np.argsort(pairs.cells(sums.n_columns))]
    leads = sums.by_column[pairs.second] - sums.by_column[pairs.first]
    # Means that agree to 15 digits tie in caret, and those lie within 1e-14 of each other's size.
    near = np.abs(leads) <= sums.tolerance + 2e-14 * (sums.by_column.max() + 1)
    close = pairs[near]
    means = _means_in_r(sums, np.flatnonzero(close.members(sums.n_columns)), 1, _to_15_digits)
    leads[near] = means[close.second] - means[close.first]
    later_goes = leads > 0
    later, earlier = pairs[later_goes], pairs[~later_goes]
    return Drops.first_of_each(
        Pairs.joined([later, earlier]), np.concatenate([later.second, earlier.first])
    )


def _to_15_digits(rows: Floats) -> Floats:
    """Of R's `colMeans`, which divides before it rounds."""
    return np.array([float(f"{mean:.14e}") for mean in fl(r_sums(rows) / wide(rows.shape[1]))])


def caret_exact(pairs: Pairs, context: RuleContext) -> Drops:
    """Go through the columns from the largest mean down, taking the means afresh at each pair."""
    sums = context.sums
    places = _places_by_mean(pairs, sums)
    one, other = places[pairs.first], places[pairs.second]
    pairs = pairs[np.argsort(np.minimum(one, other) * sums.n_columns + np.maximum(one, other))]

    dropped, causes = [], []
    for pair, i, j, sum_i, sum_j in progress(sums.walk(pairs), "Pruning"):
        if places[j] < places[i]:
            i, j, sum_i, sum_j = j, i, sum_j, sum_i
        # caret compares i's mean with that of all cells outside row j, not with j's own.
        others = sums.n_retained - 1
        lead = sum_i - (sums.total - sum_j) / others
        if abs(lead) <= sums.tolerance * (2 + 3 * sums.n_columns / others):
            lead = _lead_in_r(sums, i, j, places)
        dropped.append(i if lead > 0 else j)
        causes.append(pair)
        sums.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes).sorted_by(places)


def _lead_in_r(sums: AbsoluteSums, i: int, j: int, places: Ints) -> float:
    """caret takes these means on its sorted matrix, column by column."""
    retained = np.flatnonzero(sums.retained)
    order = np.argsort(places[retained])
    if (rows := sums.rows_in_r(retained[order].tolist(), np.nan)) is None:
        return 0
    rows, names = rows[:, order], retained[order]
    return float(r_means(rows[names == i])[0] - r_means(rows[names != j].T.reshape(1, -1))[0])


def _places_by_mean(pairs: Pairs, sums: AbsoluteSums) -> Ints:
    """The place of each column, the largest mean first and ties in column order."""
    flagged = np.flatnonzero(pairs.members(sums.n_columns))
    flagged = flagged[np.argsort(sums.by_column[flagged])]
    near = flagged[near_a_neighbour(sums.by_column[flagged], sums.tolerance)]
    order, means = np.argsort(-sums.by_column), _means_in_r(sums, near, np.nan, r_means)
    levels = tie_levels(sums.by_column[order], sums.tolerance)
    return np.argsort(order[np.lexsort((order, -means[order], levels))]).astype(np.int64)


def _means_in_r(
    sums: AbsoluteSums, columns: Ints, diagonal: float, mean: Callable[[Floats], Floats]
) -> Floats:
    """Of these columns, by column; 0 for the others, and for all if near-ties are ties."""
    means = np.zeros(sums.n_columns)
    for chunk in cached_chunks(len(columns), sums.n_columns):
        if (rows := sums.rows_in_r(columns[chunk].tolist(), diagonal)) is not None:
            means[columns[chunk]] = mean(rows)
    return means
