"""The ranked search, which masks a combination's weakest member as soon as it passes the test."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsel._base.messages import progress
from fsel._base.numerics import Ints, Mask, highest_first
from fsel._filters.bins.classes import Factor
from fsel._filters.bins.features import Features, bin_features
from fsel._filters.bins.parameters import BinParameters
from fsel._tables.table import MemoryTable

_MOST_COMBINATIONS = 10**9  # about an hour's work
_NEARLY_CONSTANT = 0.9  # pilz's own limit, whatever `min_share` is


class Masking(NamedTuple):
    """A feature that is masked, and why."""

    feature: int
    reason: str
    partners: list[int]
    shares: dict[Hashable, float]  # of each class's rows, whose bin the partners tell right


@dataclass
class Outcome:
    """What one search found, and how many combinations it went through."""

    maskings: list[Masking] = field(default_factory=list)
    n_evaluated: int = 0
    n_skipped: int = 0  # since a member was masked
    n_untested: int = 0  # since the budget had run out
    has_one_class: bool = False


def refuse_endless_search(n_features: int, parameters: BinParameters) -> None:
    """Refuse a search that has no budget, and would take over an hour."""
    size = sum(
        math.comb(_pool_size(n_features, order, parameters), order)
        for order in _orders(n_features, parameters)
    )
    if parameters.max_combinations is None and size > _MOST_COMBINATIONS:
        written = f"{size:,}" if size < 10**21 else f"over 10^{int(math.log10(size))}"
        raise ValueError(
            f"With {n_features:,} features and max_order={parameters.max_order}, the search has "
            f"{written} combinations. Lower `max_order`, or set a budget with `max_combinations`."
        )


def _orders(n_features: int, parameters: BinParameters) -> range:
    return range(2, min(parameters.max_order, n_features) + 1)


def _pool_size(n_features: int, order: int, parameters: BinParameters) -> int:
    """Return how many of the strongest features the combinations of this order are formed from."""
    if order == 2 and parameters.max_features is not None:
        return min(n_features, parameters.max_features)
    return n_features


def search_group(table: MemoryTable, classes: Factor, parameters: BinParameters) -> Outcome:
    """Bin the features afresh on a group's rows, which may lack some classes, and search."""
    present, codes = np.unique(classes.codes, return_inverse=True)
    if len(present) < 2:
        return Outcome(has_one_class=True)
    features = bin_features(table, codes, parameters.n_bins)
    return search(features, [classes.levels[code] for code in present], parameters)


def search(features: Features, classes: list[Hashable], parameters: BinParameters) -> Outcome:
    """Mask the constant features, and then the redundant ones, by combinations of rising order."""
    return _Search(features, classes, parameters).run()


class _Search:
    def __init__(
        self, features: Features, classes: list[Hashable], parameters: BinParameters
    ) -> None:
        self.features = features
        self.classes = classes
        self.parameters = parameters
        self.outcome = Outcome()
        self.masked: Mask = np.zeros(len(features.scores), bool)

    def run(self) -> Outcome:
        self._mask_constants()
        ranked = highest_first(self.features.scores)
        for order in _orders(len(ranked), self.parameters):
            unmasked = ranked[~self.masked[ranked]]
            pool = unmasked[: _pool_size(len(unmasked), order, self.parameters)]
            self._search_order(pool, order)
        return self.outcome

    def _mask(self, masking: Masking) -> None:
        self.masked[masking.feature] = True
        self.outcome.maskings.append(masking)

    def _mask_constants(self) -> None:
        if self.parameters.test == "pilz":
            is_constant = self.features.one_bin_share > _NEARLY_CONSTANT
            reason = "nearly constant"
        else:
            is_constant = self.features.one_bin_share == 1
            reason = "constant"
        for feature in np.flatnonzero(is_constant).tolist():
            self._mask(Masking(feature, reason, [], {}))

    def _search_order(self, pool: Ints, order: int) -> None:
        """Test the combinations of so many features from the pool, while the budget lasts."""
        outcome = self.outcome
        budget = self.parameters.max_combinations or math.inf
        n_at_the_end = outcome.n_evaluated + outcome.n_skipped + math.comb(len(pool), order)
        starts = self._starts([], pool, order - 1)
        n_starts = math.comb(max(len(pool) - 1, 0), order - 1)
        for stronger, weaker in progress(starts, f"Combinations of {order}", min(n_starts, 10**18)):
            unmasked = np.flatnonzero(~self.masked[weaker])
            n_tested = int(min(len(unmasked), budget))
            self._test(stronger, weaker[unmasked[:n_tested]])
            budget -= n_tested
            outcome.n_evaluated += n_tested
            if n_tested < len(unmasked):
                outcome.n_skipped += int(unmasked[n_tested]) - n_tested
                outcome.n_untested += n_at_the_end - outcome.n_evaluated - outcome.n_skipped
                return
            outcome.n_skipped += len(weaker) - n_tested

    def _starts(
        self, chosen: list[int], weaker: Ints, n_more: int
    ) -> Iterator[tuple[list[int], Ints]]:
        """Yield each combination but for its weakest member, with the candidates for that.

        The combinations begin with the `chosen` features, and take `n_more` of the `weaker` ones.
        """
        if not n_more:
            yield chosen, weaker
            return
        for position, feature in enumerate(weaker[:-n_more].tolist()):
            later = weaker[position + 1 :]
            if self.masked[feature]:
                self.outcome.n_skipped += math.comb(len(later), n_more)
            else:
                yield from self._starts([*chosen, feature], later, n_more - 1)

    def _test(self, stronger: list[int], candidates: Ints) -> None:
        """Mask each candidate that passes the test together with the stronger features."""
        from fsel._filters.bins.kernel import try_combinations  # loads numba

        shares = np.zeros((len(candidates), len(self.classes)))
        try_combinations(
            self.features.bins,
            self.parameters.min_share,
            self.parameters.test == "pilz",
            np.array(stronger, np.int64),
            candidates.astype(np.int64),
            shares,
        )
        for passed in np.flatnonzero(shares[:, 0]):
            by_class = dict(zip(self.classes, shares[passed].tolist(), strict=True))
            self._mask(Masking(int(candidates[passed]), "redundant", stronger, by_class))
