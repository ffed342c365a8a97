"""The ranked search, which masks a combination's weakest member as soon as it passes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsel._base.arguments import Options
from fsel._base.messages import progress
from fsel._base.numerics import Ints, Mask, highest_first
from fsel._filters.bins.features import Features, bin_features
from fsel._tables.table import MemoryTable

_MOST_COMBINATIONS = 10**9  # about an hour's work
_NEARLY_CONSTANT = 0.9  # pilz's own limit, whatever `min_share` is


class Masking(NamedTuple):
    feature: int
    reason: str
    partners: list[int]
    shares: dict[int, float]  # by class


@dataclass
class Outcome:
    features: Features | None  # None if the rows hold one class only
    maskings: list[Masking] = field(default_factory=list)
    n_evaluated: int = 0
    n_skipped: int = 0
    n_untested: int = 0


def refuse_endless_search(n_features: int, options: Options) -> None:
    size = sum(
        math.comb(min(n_features, _pool_limit(order, options) or n_features), order)
        for order in _orders(n_features, options)
    )
    if options.max_combinations is None and size > _MOST_COMBINATIONS:
        written = f"{size:,}" if size < 10**21 else f"over 10^{int(math.log10(size))}"
        raise ValueError(
            f"With {n_features:,} features and max_order={options.max_order}, the search has "
            f"{written} combinations. Lower `max_order`, or set a budget with `max_combinations`."
        )


def _orders(n_features: int, options: Options) -> range:
    return range(2, min(options.max_order, n_features) + 1)


def _pool_limit(order: int, options: Options) -> int | None:
    return options.max_features if order == 2 else None


def filter_rows(table: MemoryTable, classes: Ints, options: Options, search: bool) -> Outcome:
    """Bin and score the features on these rows, and, if asked, find the masks."""
    present, classes = np.unique(classes, return_inverse=True)
    if len(present) < 2:
        return Outcome(None)
    features = bin_features(table, classes, options.n_bins)
    if not search:
        return Outcome(features)
    return _Search(features, present.tolist(), options).run()


class _Search:
    def __init__(self, features: Features, classes: list[int], options: Options) -> None:
        self.features, self.classes, self.options = features, classes, options
        self.outcome = Outcome(features)
        self.masked: Mask = features.one_bin_share == 1
        reason = "constant"
        if options.test == "pilz":
            self.masked, reason = features.one_bin_share > _NEARLY_CONSTANT, "nearly constant"
        for feature in np.flatnonzero(self.masked).tolist():
            self.outcome.maskings.append(Masking(feature, reason, [], {}))

    def run(self) -> Outcome:
        ranked = highest_first(self.features.scores)
        for order in _orders(len(ranked), self.options):
            self._search(ranked[~self.masked[ranked]][: _pool_limit(order, self.options)], order)
        return self.outcome

    def _search(self, pool: Ints, order: int) -> None:
        outcome, budget = self.outcome, self.options.max_combinations or math.inf
        left = math.comb(len(pool), order) + outcome.n_evaluated + outcome.n_skipped
        starts = self._starts([], pool, order - 1)
        n_starts = math.comb(max(len(pool) - 1, 0), order - 1)
        for stronger, rest in progress(starts, f"Combinations of {order}", min(n_starts, 10**18)):
            open_ = np.flatnonzero(~self.masked[rest])
            n_tested = int(min(len(open_), budget))
            self._test(stronger, rest[open_[:n_tested]])
            budget -= n_tested
            outcome.n_evaluated += n_tested
            if n_tested < len(open_):
                outcome.n_skipped += int(open_[n_tested]) - n_tested
                outcome.n_untested += left - outcome.n_evaluated - outcome.n_skipped
                return
            outcome.n_skipped += len(rest) - n_tested

    def _starts(self, chosen: list[int], rest: Ints, more: int) -> Iterator[tuple[list[int], Ints]]:
        """Each combination but for its weakest member, with the features that could be that."""
        if not more:
            yield chosen, rest
            return
        for place, feature in enumerate(rest[:-more].tolist()):
            if self.masked[feature]:
                self.outcome.n_skipped += math.comb(len(rest) - place - 1, more)
            else:
                yield from self._starts([*chosen, feature], rest[place + 1 :], more - 1)

    def _test(self, stronger: list[int], weakest: Ints) -> None:
        from fsel._filters.bins.kernel import try_combinations  # loads numba

        features, options = self.features, self.options
        shares = np.zeros((len(weakest), len(self.classes)))
        members = np.array(stronger, np.int64), weakest.astype(np.int64)
        try_combinations(features.bins, options.min_share, options.test == "pilz", *members, shares)
        for passed in np.flatnonzero(shares[:, 0]):
            feature = int(weakest[passed])
            by_class = dict(zip(self.classes, shares[passed].tolist(), strict=True))
            self.masked[feature] = True
            self.outcome.maskings.append(Masking(feature, "redundant", stronger, by_class))
