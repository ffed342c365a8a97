"""Why two results probably differ."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from fsel._base.messages import listing
from fsel._results.comparable import Numbers
from fsel._results.result import FsResult, square_matrix


def cause_in_inputs(
    ours: FsResult, theirs: FsResult, numbers: dict[str, Numbers], values_differ: bool
) -> str | None:
    if ours.method != theirs.method:
        return f"other methods, {ours.method} and {theirs.method}."
    our_labels, their_labels = ours.scores.index.tolist(), theirs.scores.index.tolist()
    if our_labels != their_labels:
        return _cause_in_names(our_labels, their_labels)
    if gaps := next((part.lone_gaps for part in numbers.values() if part.lone_gaps), []):
        where = listing(gaps, lambda place: f"({listing(place)})")
        if ours.method == "correlation_polychoric":
            return (
                f"a polychoric pair that R left NA: {where}. R's search fails on very strong "
                "correlations, where fsel gives the maximum-likelihood value."
            )
        return f"undefined in just one result: {where}. Check `na_rm` and `min_overlap`."
    if values_differ:
        stuck = ours.method == "correlation_polychoric" and any(
            ((np.abs(part.ours) == 0.9999) != (np.abs(part.theirs) == 0.9999)).any()
            for part in numbers.values()
        )
        if stuck:
            return (
                "R's polychoric search stuck at ±0.9999, where fsel finds the maximum likelihood."
            )
        return "other values or rows. Check the data's digits, `na_rm`, `sample_frac` and `seed`."
    return None


def _cause_in_names(ours: list[Hashable], theirs: list[Hashable]) -> str:
    def bare(labels: list[Hashable]) -> list[str]:
        return [re.sub(r"^X(?=\d)|[\W_]", "", str(label)) for label in labels]

    our_set, their_set = set(ours), set(theirs)
    if our_set == their_set:
        return "the same columns in another order."
    only_ours = listing([label for label in ours if label not in their_set]) or "none"
    only_theirs = listing([label for label in theirs if label not in our_set]) or "none"
    hint = " R's read.csv() alters names unless check.names = FALSE." * (bare(ours) == bare(theirs))
    lone = f"Only in the first: {only_ours}; only in the other: {only_theirs}."
    return f"other columns or names. {lone}{hint}"


def cause_in_decisions(
    ours: FsResult,
    theirs: FsResult,
    our_pairs: dict[Any, float],
    their_pairs: dict[Any, float],
    parting: tuple[int, Hashable, Hashable] | None,
    tie: float,
) -> str | None:
    """Why results with the same numbers flagged or dropped differently."""
    if ours.task or theirs.task:
        return None
    if ours.details.pruned != theirs.details.pruned:
        return "one of the two was called with prune=False."
    thresholds = {ours.details.threshold, theirs.details.threshold} - {None}
    in_last_bit = (
        "a tie in the last bit, as copies and unit conversions make. Either choice is sound."
    )
    if lone := our_pairs.keys() ^ their_pairs.keys():
        strengths = [abs(our_pairs.get(pair) or their_pairs[pair]) for pair in lone]
        on_threshold = len(thresholds) == 1 and max(strengths) - min(thresholds) <= tie
        return in_last_bit if on_threshold else "other thresholds."
    if parting is None:
        return in_last_bit
    if None not in parting and _is_tie(ours, theirs, parting[0] - 1, tie):
        return in_last_bit
    return "other rules, or other values of `keep`, `priority` or `target`."


def _is_tie(ours: FsResult, theirs: FsResult, step: int, tie: float) -> bool:
    one, other = ours.details.reasons.iloc[step], theirs.details.reasons.iloc[step]
    if abs(abs(one["correlation"]) - abs(other["correlation"])) > tie:
        return False
    if (one["dropped"], one["because_of"]) != (other["because_of"], other["dropped"]):
        return True  # two equally strong pairs, taken in another order
    matrix = square_matrix(ours)
    if matrix is None:
        return bool(abs(one["correlation"]) >= 1 - tie)
    labels, gone = ours.scores.index.tolist(), set(ours.dropped[:step])
    members = [labels.index(one["dropped"]), labels.index(other["dropped"])]
    rest = [k for k, label in enumerate(labels) if label not in gone and k not in members]
    sums = np.nansum(np.abs(matrix[np.ix_(members, rest)]), axis=1)
    return bool(abs(sums[0] - sums[1]) <= tie * len(labels))
