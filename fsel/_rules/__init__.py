"""The rules that say which column of a flagged pair goes."""

import numpy as np

from fsel._base.types import Ints
from fsel._base.workers import Workers
from fsel._pairs.scan import Correlations
from fsel._pairs.strength_sums import Means
from fsel._rules.caret import caret, caret_exact, caret_fast
from fsel._rules.drops import Drops
from fsel._rules.featr import featr
from fsel._rules.priority import by_priority

_BY_MEANS = {"featr": featr, "caret": caret, "caret_exact": caret_exact, "caret_fast": caret_fast}


def apply_rule(
    rule: str, correlations: Correlations, keep: Ints, order: Ints | None, workers: Workers
) -> Drops:
    """Drop the partners of the columns in `keep`, and let the rule decide the pairs that remain."""
    pairs = correlations.flagged
    drops = Drops.of([], pairs, [])
    if len(keep):
        protected = np.isin(np.arange(len(correlations.sums)), keep)
        causes = pairs[protected[pairs.first] != protected[pairs.second]]
        partners = np.where(protected[causes.first], causes.second, causes.first)
        drops = Drops.first_of_each(partners, causes)
        open_ = ~protected
        open_[drops.columns] = False
        pairs = pairs[open_[pairs.first] & open_[pairs.second]]
    if not len(pairs):
        return drops
    if order is not None:
        return drops.then(by_priority(pairs, order))

    means = Means(correlations, workers)
    means.drop_at_once(drops.columns)
    if rule == "max_kept":
        from fsel._rules.max_kept import max_kept  # scipy.optimize is slow to load

        return drops.then(max_kept(pairs, means))
    return drops.then(_BY_MEANS[rule](pairs, means))
