"""What all rules have in common. A rule sees flagged pairs and sums of |r|, never the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Ints, Mask, first_of_each
from fsel._measures.measure import Measure
from fsel._pairs.absolute_sums import AbsoluteSums
from fsel._pairs.near_ties import Ties
from fsel._pairs.pairs import Pairs
from fsel._pairs.scan import Correlations
from fsel._rules.preference import Preference


class Drops(NamedTuple):
    """The dropped columns, in the order in which they were dropped, and why."""

    columns: Ints
    causes: Pairs  # for each column, the flagged pair that caused it to be dropped

    @classmethod
    def of(
        cls, columns: Sequence[int] | Ints, pairs: Pairs, causes: Sequence[int] | Ints
    ) -> "Drops":
        """Return the drops of `columns`, whose `causes` are given as indices into `pairs`."""
        return cls(np.array(columns, np.intp), pairs[np.array(causes, np.intp)])

    @classmethod
    def none(cls, pairs: Pairs) -> "Drops":
        """Return an empty list of drops, whose causes have the dtypes of `pairs`."""
        return cls(np.empty(0, np.intp), pairs[:0])

    @classmethod
    def first_of_each(cls, causes: Pairs, columns: Ints) -> "Drops":
        """Return the drops of `columns`, keeping only the first cause of a repeated column."""
        firsts = first_of_each(columns, int(columns.max(initial=0)) + 1)
        return cls(columns[firsts].astype(np.intp), causes[firsts])

    @classmethod
    def in_favour_of(cls, kept: Mask, flagged: Pairs) -> "Drops":
        """Return the drops of all other columns that are flagged with a `kept` one."""
        causes, columns = flagged.across(kept)
        return cls.first_of_each(causes, columns)

    @property
    def partners(self) -> Ints:
        """Return the column in favour of which each column was dropped."""
        return self.causes.other_members(self.columns)

    def survivors(self, n_columns: int) -> Mask:
        """Return a mask of the columns that are not dropped."""
        retained = np.ones(n_columns, bool)
        retained[self.columns] = False
        return retained

    def then(self, later: "Drops") -> "Drops":
        """Return these drops followed by the `later` ones."""
        columns = np.concatenate([self.columns, later.columns])
        return Drops(columns, Pairs.joined([self.causes, later.causes]))

    def sorted_by(self, ranks: Ints) -> "Drops":
        """Return these drops in order of `ranks`, which has an entry for every column."""
        order = np.argsort(ranks[self.columns])
        return Drops(self.columns[order], self.causes[order])


@dataclass
class RuleContext:
    """What a rule may consult besides the flagged pairs."""

    order: Ints  # all columns, the most preferred first
    _make_sums: Callable[[], AbsoluteSums]

    @cached_property
    def sums(self) -> AbsoluteSums:
        """Return the sums of |r|. They can be expensive, so they are made on first use."""
        return self._make_sums()


@dataclass(frozen=True)
class Rule:
    """A way to choose which columns of the flagged pairs to drop."""

    decide: Callable[[Pairs, RuleContext], Drops]
    in_words: str  # for a methods section, after "We removed 3 columns of those pairs,"
    argument: str | None = None  # the argument of `fs_correlation` that gives the order
    by_means: bool = False  # whether it compares means of |r|, which may be near-ties

    def apply(
        self,
        correlations: Correlations,
        ties: Ties,
        flagged: Pairs,
        threshold: float,
        keep: Ints,
        preference: Preference,
    ) -> Drops:
        """Return the drops that `keep` and the one-sided pairs force, followed by the rule's own.

        `keep` holds the positions of the columns that must not be dropped.
        """
        measure = correlations.measure
        n_columns = measure.n_columns
        cutoff = threshold + measure.tolerance
        must_keep = np.zeros(n_columns, bool)
        must_keep[keep] = True

        flagged = conflicts(flagged, measure, threshold, keep, preference)
        drops = Drops.none(flagged)
        if len(keep):
            drops = Drops.in_favour_of(must_keep, flagged)
            flagged = flagged.within(drops.survivors(n_columns) & ~must_keep)

        if measure.sizes is not None:
            drops = drops.then(_smaller_members(flagged, measure.sizes, cutoff))
            flagged = flagged.within(drops.survivors(n_columns))

        if not len(flagged):
            return drops
        make_sums = partial(AbsoluteSums, correlations, ties, drops.survivors(n_columns))
        context = RuleContext(preference.order(), make_sums)
        return drops.then(self.decide(flagged, context))


def conflicts(
    flagged: Pairs, measure: Measure, threshold: float, keep: Ints, preference: Preference
) -> Pairs:
    """Return the flagged pairs whose members may not both be selected.

    If the user prefers the smaller member of a one-sided pair, neither member is dropped for that
    pair: the smaller one cannot stand in for the larger.
    """
    if measure.sizes is None:
        return flagged
    must_keep = np.isin(np.arange(measure.n_columns), keep)
    cutoff = threshold + measure.tolerance
    is_one_sided, smaller, larger = _asymmetry(flagged, measure.sizes, cutoff)
    outranks_larger = preference.outranks(smaller, larger) & ~must_keep[larger]
    prefers_smaller = must_keep[smaller] | outranks_larger
    return flagged[~(is_one_sided & prefers_smaller)]


class _Asymmetry(NamedTuple):
    """Whether each pair is one-sided, and its members with fewer and more degrees of freedom."""

    is_one_sided: Mask
    smaller: Ints
    larger: Ints


def _asymmetry(flagged: Pairs, sizes: Ints, cutoff: float) -> _Asymmetry:
    """Find the one-sided pairs, given each column's degrees of freedom in `sizes`.

    A categorical column with many levels can explain one with few levels that does not explain it
    in turn. A pair is one-sided if it is no longer above the cutoff once its association is
    scaled by the larger member's degrees of freedom instead of the smaller's.
    """
    smaller = np.where(sizes[flagged.first] < sizes[flagged.second], flagged.first, flagged.second)
    larger = flagged.other_members(smaller)
    reverse_abs_r = np.abs(flagged.values) * np.sqrt(sizes[smaller] / sizes[larger])
    is_one_sided = (reverse_abs_r <= cutoff) & (sizes[smaller] < sizes[larger])
    return _Asymmetry(is_one_sided, smaller, larger)


def _smaller_members(flagged: Pairs, sizes: Ints, cutoff: float) -> Drops:
    """Drop the smaller member of each one-sided pair in turn, if both are still retained."""
    is_one_sided, smaller, larger = _asymmetry(flagged, sizes, cutoff)
    cause_of: dict[int, int] = {}  # from a dropped column to its pair
    for pair in np.flatnonzero(is_one_sided).tolist():
        if smaller[pair] not in cause_of and larger[pair] not in cause_of:
            cause_of[smaller[pair]] = pair
    return Drops.of(list(cause_of), flagged, list(cause_of.values()))
