"""featR's rule: from the strongest pair down, drop the member with the larger mean |r|."""

from fsel._base.messages import progress
from fsel._pairs.pairs import Pairs
from fsel._rules.drops import Drops
from fsel._rules.rule import Rule, Standing


def _decide(pairs: Pairs, standing: Standing) -> Drops:
    strengths, dropped, causes = standing.strengths, [], []

    def exact_mean(column: int) -> float:
        # R rounds the sum, and then the quotient.
        return float(strengths.exact_sum(column)) / (strengths.n_retained - 1)

    for pair, first, second, first_sum, second_sum in progress(strengths.walk(pairs), "Pruning"):
        lead = first_sum - second_sum
        if abs(lead) <= strengths.tolerance:
            lead = (
                0 if strengths.are_tied(first, second) else exact_mean(first) - exact_mean(second)
            )
        dropped.append(first if lead > 0 else second)
        causes.append(pair)
        strengths.drop(dropped[-1])
    return Drops.of(dropped, pairs, causes)


FEATR = Rule("featr", _decide, by_means=True)
