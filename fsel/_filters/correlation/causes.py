"""Why two results of `fs_correlation` probably differ."""

import numpy as np

from fsel._base.labels import places
from fsel._base.messages import listing
from fsel._results.comparable import Findings
from fsel._results.result import FsResult

_IN_LAST_BIT = "a tie in the last bit, as copies and unit conversions make. Either choice is sound."
_THE_SWITCH = "fsel departs from R, whose result is wrong, on {}. Pass as_in_r=True for R's result."


def likely_cause(ours: FsResult, theirs: FsResult, found: Findings) -> str:
    departures = set(ours.details.departures) ^ set(theirs.details.departures)
    if "values" in departures and (found.differing_values or found.lone_gaps):
        return _THE_SWITCH.format("polychoric pairs with an empty cell or a search that fails")
    if found.lone_gaps:
        where = listing(found.lone_gaps, lambda place: f"({listing(place)})")
        return f"undefined in just one result: {where}. Check `na_rm` and `min_overlap`."
    if found.differing_values:
        return (
            "other values or rows. Check the data's digits, `na_rm`, `weights`, `sample_frac` and "
            "`seed`."
        )
    if ours.details.pruned != theirs.details.pruned:
        return "one of the two was called with prune=False."

    in_last_bit = _IN_LAST_BIT + " Pass as_in_r=True for R's." * ("ties" in departures)
    tie = max(found.tolerance, 1e-14)
    if len(found.lone_strengths):
        thresholds = {ours.details.threshold, theirs.details.threshold} - {None}
        if len(thresholds) < 2 and "pairs" in departures:
            return _THE_SWITCH.format("pairs that share very few rows")
        on_threshold = len(thresholds) == 1 and found.lone_strengths.max() - min(thresholds) <= tie
        return in_last_bit if on_threshold else "other thresholds."
    if found.parting is None:
        return in_last_bit
    if None not in found.parting and _is_tie(ours, theirs, found.parting[0] - 1, tie):
        return in_last_bit
    return "other rules, or other values of `keep`, `priority` or `target`."


def _is_tie(ours: FsResult, theirs: FsResult, step: int, tie: float) -> bool:
    """Whether the two columns that were dropped at this step could hardly be told apart."""
    one, other = ours.details.reasons.iloc[step], theirs.details.reasons.iloc[step]
    if abs(abs(one["correlation"]) - abs(other["correlation"])) > tie:
        return False
    if (one["dropped"], one["because_of"]) != (other["because_of"], other["dropped"]):
        return True  # two equally strong pairs, taken in another order
    if (matrix := ours.details.square_matrix()) is None:
        return bool(abs(one["correlation"]) >= 1 - tie)
    labels = ours.scores.index.tolist()
    members = places([one["dropped"], other["dropped"]], labels)
    rest = np.delete(np.arange(len(labels)), [*members, *places(ours.dropped[:step], labels)])
    sums = np.nansum(np.abs(matrix[np.ix_(members, rest)]), axis=1)
    return bool(abs(sums[0] - sums[1]) <= tie * len(labels))
