"""Why two results of `fs_correlation` differ, and whether it matters. `compare` asks both."""

from collections.abc import Hashable

import numpy as np

from fsel._base.labels import label_list, label_positions
from fsel._base.messages import listing
from fsel._base.numerics import Ints
from fsel._results.result import Findings, FsResult

_LAST_BIT_TIE = (
    "a tie in the last bit, as copies, complements and unit conversions make. Either choice is "
    "sound, and R's depends on the processor: fsel follows x86, and Apple silicon rounds otherwise."
)
_NOISY_TIE = (
    "a tie that noise in R's polychoric search decides, as beside a reversed item. Either choice "
    "is sound, and R's depends on the processor and its C library."
)
_CONSTANT_IN_DOUBLES = (
    "just one result has correlations for {}, and they are rounding noise. R gives a constant "
    "column such noise on processors like Apple silicon. Leave the column out."
)
_DEPARTS_FROM_R = (
    "fsel departs from R, whose result is wrong, on {}. Pass as_in_r=True for R's result."
)
_SMALLEST_TIE_WIDTH = 1e-14  # rounding alone can make this difference, whatever the tolerance


def is_equivalent(ours: FsResult, theirs: FsResult, found: Findings) -> bool:
    """Return whether two results differ only in the order of ties and in which twins they keep.

    Twins are columns that are exactly redundant, with a correlation of ±1.
    """
    if found.differing_values or found.undefined_in_one or len(found.unshared_abs_r):
        return False
    if ours.details.pruned != theirs.details.pruned:
        return False

    labels = ours.scores.index
    first_twins = _first_twins(ours, max(found.tolerance, _SMALLEST_TIE_WIDTH))
    our_selection = first_twins[label_positions(ours.selected, labels)]
    their_selection = first_twins[label_positions(theirs.selected, labels)]
    return np.array_equal(np.sort(our_selection), np.sort(their_selection))


def _first_twins(result: FsResult, tie_width: float) -> Ints:
    """Return the position of each column's first twin, which may be the column itself."""
    labels = result.scores.index
    pairs = result.pairs
    twins = pairs[pairs["Correlation"].abs() >= 1 - tie_width]
    earlier = label_positions(twins["Var1"].tolist(), labels)
    later = label_positions(twins["Var2"].tolist(), labels)
    first_twins = np.arange(len(labels))
    np.minimum.at(first_twins, later, earlier)
    return first_twins


def likely_cause(ours: FsResult, theirs: FsResult, found: Findings) -> str:
    """Return the likely reason why two results of one method, on the same columns, differ."""
    # A departure from R can explain a difference only if just one of the results makes it.
    departures = set(ours.details.departures) ^ set(theirs.details.departures)
    if found.differing_values or found.undefined_in_one:
        return _cause_in_values(ours, theirs, found, departures)
    if ours.details.pruned != theirs.details.pruned:
        return "one of the two was called with prune=False."
    return _cause_in_decisions(ours, theirs, found, departures)


def _cause_of_ties(result: FsResult, departures: set[str]) -> str:
    """Return the reason why two results broke a tie differently."""
    if result.method.endswith("polychoric"):
        return _NOISY_TIE
    if "ties" in departures:
        return _LAST_BIT_TIE + " Pass as_in_r=True for R's."
    return _LAST_BIT_TIE


def _seemingly_constant(ours: FsResult, theirs: FsResult, tolerance: float) -> list[Hashable]:
    """Return the columns that have no correlation in one result, and only noise in the other.

    If a constant's mean is rounded, all of its deviations are equal. Its correlation is then 0 with
    a column that varies, and ±1 with another such constant.
    """
    our_scores = ours.scores.to_numpy()
    their_scores = theirs.scores.to_numpy()
    in_one_only = np.isnan(our_scores) != np.isnan(their_scores)
    largest_abs_r = np.fmax(our_scores, their_scores)
    # That 0 is a rounding error times the ratio of the other column's mean to its standard
    # deviation. The root allows for any usual ratio, and is still far below a chance correlation.
    is_noise = np.minimum(largest_abs_r, 1 - largest_abs_r) <= np.sqrt(tolerance)
    return label_list(ours.scores.index, in_one_only & is_noise)


def _cause_in_values(
    ours: FsResult, theirs: FsResult, found: Findings, departures: set[str]
) -> str:
    """Return the likely reason why two results have different correlations."""
    if "values" in departures:
        return _DEPARTS_FROM_R.format("polychoric pairs with an empty cell or a search that fails")
    if found.undefined_in_one:
        where = listing(found.undefined_in_one, lambda names: f"({listing(names)})")
        constant = _seemingly_constant(ours, theirs, found.tolerance)
        if constant:
            return _CONSTANT_IN_DOUBLES.format(listing(constant))
        return f"undefined in just one result: {where}. Check `na_rm` and `min_overlap`."
    return (
        "other values or rows. Check the data's digits, `na_rm`, `weights`, `sample_frac` "
        "and `seed`."
    )


def _cause_in_decisions(
    ours: FsResult, theirs: FsResult, found: Findings, departures: set[str]
) -> str:
    """Return the likely reason why equal correlations led to other flagged pairs or drops."""
    tie_width = max(found.tolerance, _SMALLEST_TIE_WIDTH)
    tie_cause = _cause_of_ties(ours, departures)

    # Some pairs are flagged in one result only.
    if len(found.unshared_abs_r):
        thresholds = {ours.details.threshold, theirs.details.threshold} - {None}
        if len(thresholds) < 2 and "pairs" in departures:
            return _DEPARTS_FROM_R.format("pairs that share very few rows")
        if len(thresholds) == 1 and found.unshared_abs_r.max() - min(thresholds) <= tie_width:
            return tie_cause
        return "other thresholds."

    # If the drops are the same too, only the order of the pairs differs.
    if found.first_differing_drop is None or is_equivalent(ours, theirs, found):
        return tie_cause

    drop_number, our_column, their_column = found.first_differing_drop
    both_drop = our_column is not None and their_column is not None
    if both_drop and _is_tie(ours, theirs, drop_number - 1, tie_width):
        return tie_cause
    return "other rules, or other values of `keep`, `priority` or `target`."


def _is_tie(ours: FsResult, theirs: FsResult, step: int, tie_width: float) -> bool:
    """Return whether the columns that two results drop at `step`, from 0, were all but tied."""
    our_drop = ours.details.reasons.iloc[step]
    their_drop = theirs.details.reasons.iloc[step]
    abs_r = abs(our_drop["correlation"])
    if abs(abs_r - abs(their_drop["correlation"])) > tie_width:
        return False

    our_pair = (our_drop["dropped"], our_drop["because_of"])
    their_pair_reversed = (their_drop["because_of"], their_drop["dropped"])
    if our_pair != their_pair_reversed:
        return True  # two equally strong pairs, taken in another order

    # They drop different members of one pair. That is a tie if both members have the same sum of
    # |r| with the other remaining columns. Without a matrix, this is known only of copies.
    matrix = ours.details.square_matrix()
    if matrix is None:
        return bool(abs_r >= 1 - tie_width)
    labels = ours.scores.index.tolist()
    members = label_positions([our_drop["dropped"], their_drop["dropped"]], labels)
    dropped_before = label_positions(ours.dropped[:step], labels)
    remaining = np.delete(np.arange(len(labels)), [*members, *dropped_before])
    our_sum, their_sum = np.nansum(np.abs(matrix[np.ix_(members, remaining)]), axis=1)
    return bool(abs(our_sum - their_sum) <= tie_width * len(labels))
