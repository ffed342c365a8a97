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
_PASSES = 3  # over the cells of a mean: one to arrange them, and the two of R's `mean`


def caret(pairs: Pairs, context: RuleContext) -> Drops:
    """Apply caret's default: the exact form to a narrow table, and the fast form to a wide one."""
    if context.sums.n_retained < _FAST_FROM:
        return caret_exact(pairs, context)
    return caret_fast(pairs, context)


def caret_fast(pairs: Pairs, context: RuleContext) -> Drops:
    """Drop the member with the larger mean |r| from every flagged pair, taking the means once.

    On a tie, the earlier column is dropped. A column is dropped even if its partner is too.
    """
    sums = context.sums
    pairs = pairs[np.argsort(pairs.cells(sums.n_columns))]
    differences = sums.by_column[pairs.second] - sums.by_column[pairs.first]

    # caret ties means that agree to 15 digits, and so differ by at most 1e-14 of their size. Twice
    # that is allowed here. Its means include the diagonal, which adds 1 to each sum.
    tolerance = sums.tolerance + 2e-14 * (sums.by_column.max() + 1)
    is_near_tie = np.abs(differences) <= tolerance
    tied = pairs[is_near_tie]
    tied_columns = np.flatnonzero(tied.members(sums.n_columns))
    means = _means_in_r(sums, tied_columns, diagonal=1, row_means=_means_to_15_digits)
    differences[is_near_tie] = means[tied.second] - means[tied.first]

    # caret lists the dropped second members before the dropped first members.
    drops_second = differences > 0
    losing_second = pairs[drops_second]
    losing_first = pairs[~drops_second]
    causes = Pairs.joined([losing_second, losing_first])
    dropped = np.concatenate([losing_second.second, losing_first.first])
    return Drops.first_of_each(causes, dropped)


def _means_to_15_digits(rows: Floats) -> Floats:
    """Return each row's mean as R's `colMeans` computes it, to 15 significant digits."""
    means = fl(r_sums(rows) / wide(rows.shape[1]))  # R divides before it rounds to a double
    return np.array([float(f"{mean:.14e}") for mean in means])


def caret_exact(pairs: Pairs, context: RuleContext) -> Drops:
    """Go through the columns from the largest mean |r| down, taking new means at each pair.

    In a pair (i, j), i is the column that is ranked first. It is dropped if its mean is larger
    than the mean of all cells outside row j, and otherwise j is dropped. That second mean is not
    j's own: a known slip in caret, which is kept so that the results agree.
    """
    sums = context.sums
    ranks = _ranks_by_mean(pairs, sums)
    pairs = _sorted_by_ranks(pairs, ranks)

    dropped = []
    causes = []
    for pair, i, j, sum_i, sum_j in progress(sums.walk(pairs), "Pruning"):
        if ranks[j] < ranks[i]:
            i, j = j, i
            sum_i, sum_j = sum_j, sum_i

        # With m other columns, the two means are sum_i / m and (total − sum_j) / m².
        # Their difference is multiplied by m here.
        n_others = sums.n_retained - 1
        difference = sum_i - (sums.total - sum_j) / n_others
        # Let t be the tolerance, which bounds the error of any sum. `total` starts as p sums and
        # loses up to p more, each twice, so it is off by 3pt. `sum_i` and `sum_j` add up to 2t.
        if abs(difference) <= sums.tolerance * (2 + 3 * sums.n_columns / n_others):
            difference = _difference_in_r(sums, i, j, ranks)

        loser = i if difference > 0 else j
        sums.drop(loser)
        dropped.append(loser)
        causes.append(pair)
    return Drops.of(dropped, pairs, causes).sorted_by(ranks)


def _ranks_by_mean(pairs: Pairs, sums: AbsoluteSums) -> Ints:
    """Return each column's rank, with 0 for the largest mean |r| and ties in column order."""
    # Only the order among the members of flagged pairs is settled with R's means.
    members = np.flatnonzero(pairs.members(sums.n_columns))
    members = members[np.argsort(sums.by_column[members])]
    near_tied = members[near_a_neighbour(sums.by_column[members], sums.tolerance)]
    means = _means_in_r(sums, near_tied, diagonal=np.nan, row_means=r_means)

    # Within each group of near-tied sums, sort by R's mean and then by position.
    order = np.argsort(-sums.by_column)
    tie_groups = tie_levels(sums.by_column[order], sums.tolerance)
    order = order[np.lexsort((order, -means[order], tie_groups))]
    return np.argsort(order).astype(np.int64)


def _sorted_by_ranks(pairs: Pairs, ranks: Ints) -> Pairs:
    """Return the pairs sorted by the lower rank of their two members, then by the higher."""
    first_ranks = ranks[pairs.first]
    second_ranks = ranks[pairs.second]
    order = np.argsort(
        np.minimum(first_ranks, second_ranks) * len(ranks) + np.maximum(first_ranks, second_ranks)
    )
    return pairs[order]


def _difference_in_r(sums: AbsoluteSums, i: int, j: int, ranks: Ints) -> float:
    """Return the mean of row i less that of the cells outside row j, as in R; 0 for a tie."""
    # The order of the additions matters: caret sorts its matrix by rank, and R adds up a matrix
    # column by column.
    retained = np.flatnonzero(sums.retained)
    order = np.argsort(ranks[retained])
    columns = retained[order]
    matrix = sums.rows_in_r(columns.tolist(), diagonal=np.nan, n_passes=_PASSES)
    if matrix is None:
        return 0.0
    matrix = matrix[:, order]

    mean_of_i = r_means(matrix[columns == i])[0]
    mean_outside_j = r_means(matrix[columns != j].T.reshape(1, -1))[0]
    return float(mean_of_i - mean_outside_j)


def _means_in_r(
    sums: AbsoluteSums, columns: Ints, diagonal: float, row_means: Callable[[Floats], Floats]
) -> Floats:
    """Return R's mean |r| for `columns`, in an array that has an entry for every column.

    The other entries are 0, and so are all of them if near-ties are treated as ties.
    """
    means = np.zeros(sums.n_columns)
    for chunk in cached_chunks(len(columns), sums.n_columns):
        rows = sums.rows_in_r(columns[chunk].tolist(), diagonal, _PASSES)
        if rows is not None:
            means[columns[chunk]] = row_means(rows)
    return means
