"""featR's rule: from the strongest pair down, drop the member with the larger mean |r|."""

from fsel._base.messages import progress
from fsel._pairs.contested import Pairs
from fsel._pairs.strength_sums import Means
from fsel._rules.drops import Drops


def featr(pairs: Pairs, means: Means) -> Drops:
    dropped, causes = [], []
    for pair, first, second, first_sum, second_sum in progress(means.walk(pairs), "Pruning"):
        lead = first_sum - second_sum
        if abs(lead) <= means.tolerance:
            # R rounds the sum, and then the quotient.
            a, b = (float(s) / (means.n_retained - 1) for s in means.exact_sums(first, second))
            lead = a - b
        dropped.append(first if lead > 0 else second)
        causes.append(pair)
        means.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes)
