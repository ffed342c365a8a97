"""The rule seam: a rule sees flagged pairs and sums of strengths, never the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel._base.types import Ints
from fsel._base.workers import Workers
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations
from fsel._pairs.strength_sums import StrengthSums
from fsel._rules.drops import Drops


@dataclass
class Standing:
    """What a rule may go by."""

    order: Ints  # all columns, the most wanted first
    _correlations: Correlations
    _ties: Ties
    _gone: Ints
    _workers: Workers

    @cached_property
    def strengths(self) -> StrengthSums:
        strengths = StrengthSums(self._correlations, self._ties, self._workers)
        strengths.drop_at_once(self._gone)
        return strengths


@dataclass(frozen=True)
class Rule:
    name: str
    decide: Callable[[Pairs, Standing], Drops]
    argument: str | None = None  # the argument of `fs_correlation` that gives the order
    by_means: bool = False

    def apply(
        self,
        correlations: Correlations,
        ties: Ties,
        flagged: Pairs,
        threshold: float,
        keep: Ints,
        order: Ints,
        workers: Workers,
    ) -> Drops:
        """Settle `keep`, then the one-sided pairs, and decide the rest."""
        measure, drops = correlations.measure, Drops.none(flagged)
        is_open = np.ones(measure.n_columns, bool)
        if len(keep):
            is_open[keep] = False
            drops = Drops.first_of_each(*flagged.across(~is_open))
            is_open[drops.columns] = False
            flagged = flagged.within(is_open)
        if measure.sizes is not None:
            drops = drops.then(_one_sided(flagged, measure.sizes, threshold + measure.tolerance))
            is_open[drops.columns] = False
            flagged = flagged.within(is_open)
        if not len(flagged):
            return drops
        return drops.then(
            self.decide(flagged, Standing(order, correlations, ties, drops.columns, workers))
        )


def _one_sided(flagged: Pairs, sizes: Ints, threshold: float) -> Drops:
    """A column with many levels can explain one with few that does not explain it in turn."""
    one, other = sizes[flagged.first], sizes[flagged.second]
    backwards = np.abs(flagged.values) * np.sqrt(np.minimum(one, other) / np.maximum(one, other))
    dropped: dict[int, int] = {}
    for pair in np.flatnonzero((backwards <= threshold) & (one != other)).tolist():
        members = int(flagged.first[pair]), int(flagged.second[pair])
        if dropped.keys().isdisjoint(members):
            dropped[min(members, key=sizes.item)] = pair
    return Drops.of(list(dropped), flagged, list(dropped.values()))
