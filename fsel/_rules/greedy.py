"""The two rules that take one look at each pair: featR's, and the scan in order of preference."""

import numpy as np

from fsel._base.messages import progress
from fsel._measures.replay.extended import fl
from fsel._measures.replay.sums import r_sums
from fsel._pairs.absolute_sums import AbsoluteSums
from fsel._pairs.pairs import Pairs
from fsel._rules.rule import Drops, RuleContext


def by_larger_mean(pairs: Pairs, context: RuleContext) -> Drops:
    """Apply featR's rule: from the strongest pair down, drop the member with the larger mean |r|.

    The means are over the columns that are still retained. On a tie, the later column is dropped.
    """
    sums = context.sums
    dropped = []
    causes = []
    for pair, first, second, first_sum, second_sum in progress(sums.walk(pairs), "Pruning"):
        difference = first_sum - second_sum
        if abs(difference) <= sums.tolerance:
            difference = _difference_in_r(sums, first, second)
        loser = first if difference > 0 else second
        sums.drop(loser)
        dropped.append(loser)
        causes.append(pair)
    return Drops.of(dropped, pairs, causes)


def _difference_in_r(sums: AbsoluteSums, first: int, second: int) -> float:
    """Return the first column's mean |r| less the second's, as featR rounds them; 0 for a tie."""
    rows = sums.rows_in_r([first, second], diagonal=0, n_passes=1)
    if rows is None:
        return 0.0
    # featR rounds the sum to a double, and then the quotient.
    means = fl(r_sums(rows)) / (sums.n_retained - 1)
    return float(means[0] - means[1])


def in_order(pairs: Pairs, context: RuleContext) -> Drops:
    """Go through the columns in order of preference, and let each kept one drop its partners.

    So a column is dropped only in favour of one that is preferred to it and is kept.
    """
    # Columns are identified by rank from here on, with 0 for the most preferred.
    ranks = np.argsort(context.order)
    first_ranks = ranks[pairs.first]
    second_ranks = ranks[pairs.second]
    better = np.minimum(first_ranks, second_ranks)
    worse = np.maximum(first_ranks, second_ranks)

    # Group the pairs by their better member.
    grouped = np.argsort(better)
    leaders, starts = np.unique(better[grouped], return_index=True)
    stops = [*starts[1:].tolist(), len(pairs)]

    causes = np.full(len(ranks), -1)  # the pair that dropped each column; −1 while it is kept
    for leader, start, stop in zip(leaders.tolist(), starts.tolist(), stops, strict=False):
        if causes[leader] < 0:
            own_pairs = grouped[start:stop]
            with_kept_partner = own_pairs[causes[worse[own_pairs]] < 0]
            causes[worse[with_kept_partner]] = with_kept_partner

    is_dropped = causes >= 0
    return Drops.of(context.order[is_dropped], pairs, causes[is_dropped])
