"""The two rules that take one look at each pair: featR's, and the ordered scan."""

import numpy as np

from fsel._base.messages import progress
from fsel._measures.replay.extended import fl
from fsel._measures.replay.sums import r_sums
from fsel._pairs.pairs import Pairs
from fsel._rules.rule import Drops, RuleContext


def by_larger_mean(pairs: Pairs, context: RuleContext) -> Drops:
    """featR's rule: from the strongest pair down, drop the member with the larger mean |r|."""
    sums, dropped, causes = context.sums, [], []
    for pair, first, second, first_sum, second_sum in progress(sums.walk(pairs), "Pruning"):
        lead = first_sum - second_sum
        if abs(lead) <= sums.tolerance:
            rows = sums.rows_in_r([first, second], diagonal=0)
            # R rounds the sum, and then the quotient.
            means = np.zeros(2) if rows is None else fl(r_sums(rows)) / (sums.n_retained - 1)
            lead = means[0] - means[1]
        dropped.append(first if lead > 0 else second)
        causes.append(pair)
        sums.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes)


def in_order(pairs: Pairs, context: RuleContext) -> Drops:
    """A column goes only because of one that comes before it and was kept."""
    order = context.order
    places = np.argsort(order)
    one, other = places[pairs.first], places[pairs.second]
    stronger, weaker = np.minimum(one, other), np.maximum(one, other)
    grouped = np.argsort(stronger)
    leaders, starts = np.unique(stronger[grouped], return_index=True)

    cause = np.full(len(order), -1)  # by place; -1 while the column is kept
    stops = [*starts[1:].tolist(), len(pairs)]
    for leader, start, stop in zip(leaders.tolist(), starts.tolist(), stops, strict=False):
        if cause[leader] < 0:
            own = grouped[start:stop]
            own = own[cause[weaker[own]] < 0]
            cause[weaker[own]] = own
    gone = cause >= 0
    return Drops.of(order[gone], pairs, cause[gone])
