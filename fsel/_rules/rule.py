"""The rule seam: a rule sees flagged pairs and sums of |r|, never the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Ints, Mask, first_of_each
from fsel._pairs.absolute_sums import AbsoluteSums
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations
from fsel._rules.preference import Preference


class Drops(NamedTuple):
    columns: Ints  # in drop order
    causes: Pairs  # for each, the flagged pair that it went for

    @classmethod
    def of(
        cls, columns: Sequence[int] | Ints, pairs: Pairs, causes: Sequence[int] | Ints
    ) -> "Drops":
        return cls(np.array(columns, np.intp), pairs[np.array(causes, np.intp)])

    @classmethod
    def none(cls, pairs: Pairs) -> "Drops":
        return cls(np.empty(0, np.intp), pairs[:0])

    @classmethod
    def first_of_each(cls, causes: Pairs, columns: Ints) -> "Drops":
        """From a list in which a column may be marked many times."""
        firsts = first_of_each(columns, int(columns.max(initial=0)) + 1)
        return cls(columns[firsts].astype(np.intp), causes[firsts])

    @property
    def partners(self) -> Ints:
        return self.causes.first + self.causes.second - self.columns

    def survivors(self, n_columns: int) -> Mask:
        retained = np.ones(n_columns, bool)
        retained[self.columns] = False
        return retained

    def then(self, later: "Drops") -> "Drops":
        columns = np.concatenate([self.columns, later.columns])
        return Drops(columns, Pairs.joined([self.causes, later.causes]))

    def sorted_by(self, places: Ints) -> "Drops":
        """In the order of the dropped columns' places."""
        order = np.argsort(places[self.columns])
        return Drops(self.columns[order], self.causes[order])


@dataclass
class RuleContext:
    """What a rule may go by."""

    order: Ints  # all columns, the most wanted first
    _sums: Callable[[], AbsoluteSums]

    @cached_property
    def sums(self) -> AbsoluteSums:
        return self._sums()


@dataclass(frozen=True)
class Rule:
    decide: Callable[[Pairs, RuleContext], Drops]
    argument: str | None = None  # the argument of `fs_correlation` that gives the order
    by_means: bool = False  # so it may meet near-ties of its own

    def apply(
        self,
        correlations: Correlations,
        ties: Ties,
        flagged: Pairs,
        threshold: float,
        keep: Ints,
        preference: Preference,
    ) -> Drops:
        """Settle `keep`, then the one-sided pairs, and decide the rest."""
        measure, drops = correlations.measure, Drops.none(flagged)
        is_kept = np.zeros(measure.n_columns, bool)
        is_kept[keep], threshold = True, threshold + measure.tolerance
        if measure.sizes is not None:
            lopsided, small, large = _one_sided(flagged, measure.sizes, threshold)
            is_wanted = is_kept[small] | (preference.outranks(small, large) & ~is_kept[large])
            flagged = flagged[~(lopsided & is_wanted)]  # both stay
        if len(keep):
            drops = Drops.first_of_each(*flagged.across(is_kept))
            flagged = flagged.within(drops.survivors(measure.n_columns) & ~is_kept)
        if measure.sizes is not None:
            drops = drops.then(_smaller_members(flagged, measure.sizes, threshold))
            flagged = flagged.within(drops.survivors(measure.n_columns))
        sums = partial(AbsoluteSums, correlations, ties, drops.survivors(measure.n_columns))
        context = RuleContext(preference.order(), sums)
        return drops.then(self.decide(flagged, context)) if len(flagged) else drops


def _one_sided(flagged: Pairs, sizes: Ints, threshold: float) -> tuple[Mask, Ints, Ints]:
    """A column with many levels can explain one with few that does not explain it in turn.

    Whether that is so for each pair; and its smaller member, and its larger.
    """
    small = np.where(sizes[flagged.first] < sizes[flagged.second], flagged.first, flagged.second)
    large = flagged.first + flagged.second - small
    backwards = np.abs(flagged.values) * np.sqrt(sizes[small] / sizes[large])
    return (backwards <= threshold) & (sizes[small] < sizes[large]), small, large


def _smaller_members(flagged: Pairs, sizes: Ints, threshold: float) -> Drops:
    lopsided, small, large = _one_sided(flagged, sizes, threshold)
    dropped: dict[int, int] = {}
    for pair in np.flatnonzero(lopsided).tolist():
        if dropped.keys().isdisjoint((small[pair], large[pair])):
            dropped[small[pair]] = pair
    return Drops.of(list(dropped), flagged, list(dropped.values()))
