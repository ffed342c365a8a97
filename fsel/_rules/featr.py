"""featR's rule: from the strongest pair down, drop the member with the larger mean |r|."""

import numpy as np

from fsel._base.messages import progress
from fsel._measures.replay.extended import fl
from fsel._measures.replay.sums import r_sums
from fsel._pairs.pairs import Pairs
from fsel._rules.drops import Drops
from fsel._rules.rule import Rule, Standing


def _decide(pairs: Pairs, standing: Standing) -> Drops:
    strengths, dropped, causes = standing.strengths, [], []
    for pair, first, second, first_sum, second_sum in progress(strengths.walk(pairs), "Pruning"):
        lead = first_sum - second_sum
        if abs(lead) <= strengths.tolerance:
            rows = strengths.rows_in_r([first, second], diagonal=0)
            # R rounds the sum, and then the quotient.
            means = np.zeros(2) if rows is None else fl(r_sums(rows)) / (strengths.n_retained - 1)
            lead = means[0] - means[1]
        dropped.append(first if lead > 0 else second)
        causes.append(pair)
        strengths.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes)


FEATR = Rule("featr", _decide, by_means=True)
