"""The ordered scan: a column goes only because of one that comes before it and was kept."""

import numpy as np

from fsel._pairs.pairs import Pairs
from fsel._rules.drops import Drops
from fsel._rules.rule import Rule, Standing


def _in_order(pairs: Pairs, standing: Standing) -> Drops:
    order = standing.order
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


PRIORITY = Rule("priority", _in_order, argument="priority")
TARGET = Rule("target", _in_order, argument="target")
