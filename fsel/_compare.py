"""Checking one result against another."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from fsel._arguments import number, refusal
from fsel._messages import listing, show
from fsel._r_results import read_r_result
from fsel._result import FsResult, square_matrix
from fsel._types import Floats


@dataclass(frozen=True, repr=False)
class Comparison:
    """True if two results agree. It prints as a short report.

    Attributes
    ----------
    differences
        The parts that differ: "method", "columns", "selected", "dropped", "pairs", "scores" and
        "matrix".
    tolerance, compared_matrices
        How far numbers might differ; and whether both results had a matrix.
    largest_difference, largest_at
        Among the numbers that both have, and the column or pair of columns where it is.
    first_differing_drop
        The drop's number from 1, and the column that each result drops there; or None.
    likely_cause
        A sentence, or None.
    """

    differences: tuple[str, ...]
    tolerance: float
    compared_matrices: bool
    largest_difference: float
    largest_at: tuple[Hashable, ...]
    first_differing_drop: tuple[int, Hashable, Hashable] | None
    likely_cause: str | None

    def __bool__(self) -> bool:
        return not self.differences

    def __repr__(self) -> str:
        verdict = "agree" if self else f"differ in: {', '.join(self.differences)}"
        lines = [f"The results {verdict} (tolerance {self.tolerance:g})."]
        if not self.compared_matrices:
            lines.append("The matrices were not compared, as a result has none.")
        if self.largest_at:
            where = f", at {listing(self.largest_at)}" if self.largest_difference else ""
            lines.append(f"Largest difference: {self.largest_difference:.2g}{where}.")
        if self.first_differing_drop:
            step, *columns = self.first_differing_drop
            ours, theirs = ("nothing" if column is None else show(column) for column in columns)
            lines.append(f"They part at drop {step}: the first drops {ours}, the other {theirs}.")
        if self.likely_cause:
            lines.append(f"Likely cause: {self.likely_cause}")
        return "\n".join(lines)


@dataclass(frozen=True)
class _Numbers:
    """One part of both results, cell beside cell."""

    ours: Floats
    theirs: Floats
    place: Any  # from an index into the arrays to the labels there

    def distances(self) -> Floats:
        return np.fmax(np.abs(self.ours - self.theirs), 0)

    def lone_gaps(self) -> list[tuple[Hashable, ...]]:
        """Where just one of the two is undefined."""
        cells = np.argwhere(np.isnan(self.ours) != np.isnan(self.theirs))
        return [self.place(*cell) for cell in cells[cells[:, 0] <= cells[:, -1]][:1000]]


def compare(
    result: FsResult | str | os.PathLike[str],
    other: FsResult | str | os.PathLike[str],
    *,
    tolerance: float | None = None,
) -> Comparison:
    """Check that two results have the same selection, drop order, pairs, scores and matrix.

    Either may be the path of a file for `read_r_result`. Numbers may differ by `tolerance`: by
    default 1e-12, and 1e-6 for polychoric. The matrix's format and diagonal do not count, and if
    either result has no matrix, the rest is compared.
    """
    ours, theirs = _loaded("result", result), _loaded("other", other)
    if tolerance is None:
        tolerance = 1e-6 if ours.method == "correlation_polychoric" else 1e-12
    tolerance = number("tolerance", tolerance, "a number from 0", lambda x: x >= 0)

    our_pairs, their_pairs = _pairs(ours), _pairs(theirs)
    numbers = _shared_numbers(ours, theirs, our_pairs, their_pairs)
    unequal = {
        "method": ours.method != theirs.method,
        "columns": ours.scores.index.tolist() != theirs.scores.index.tolist(),
        "selected": ours.selected != theirs.selected,
        "dropped": ours.dropped != theirs.dropped,
        "pairs": list(our_pairs) != list(their_pairs),
    }
    largest, largest_at = -1.0, ()
    for name, part in numbers.items():
        distances = part.distances()
        if (distances > tolerance).any() or part.lone_gaps():
            unequal[name] = True
        if distances.size and distances.max() > largest:
            cell = np.unravel_index(distances.argmax(), distances.shape)
            largest, largest_at = float(distances[cell]), part.place(*cell)

    drops = enumerate(zip_longest(ours.dropped, theirs.dropped), 1)
    parting = next(((step, a, b) for step, (a, b) in drops if a != b), None)
    differences = tuple(name for name, differs in unequal.items() if differs)
    cause = None
    if differences:
        cause = _cause_in_inputs(ours, theirs, numbers, largest > tolerance)
        cause = cause or _cause_in_decisions(ours, theirs, parting, max(tolerance, 1e-14))
    compared = "matrix" in numbers
    return Comparison(differences, tolerance, compared, max(largest, 0), largest_at, parting, cause)


def _loaded(name: str, value: object) -> FsResult:
    if isinstance(value, str | os.PathLike):
        return read_r_result(value)
    if not isinstance(value, FsResult):
        raise TypeError(refusal(name, "an FsResult or the path of an .rds file", value))
    return value


def _pairs(result: FsResult) -> dict[tuple[Hashable, ...], float]:
    *names, values = (column.tolist() for _, column in result.pairs.items())
    return dict(zip(zip(*names, strict=True), values, strict=True))


def _shared_numbers(
    ours: FsResult, theirs: FsResult, our_pairs: dict[Any, float], their_pairs: dict[Any, float]
) -> dict[str, _Numbers]:
    their_places = {label: place for place, label in enumerate(theirs.scores.index.tolist())}
    shared = {k: v for v, k in enumerate(ours.scores.index.tolist()) if k in their_places}
    labels = list(shared)
    here = np.array(list(shared.values()), np.intp)
    there = np.array([their_places[label] for label in labels], np.intp)
    numbers = {}
    our_matrix, their_matrix = square_matrix(ours), square_matrix(theirs)
    if our_matrix is not None and their_matrix is not None:
        matrices: Any = our_matrix[np.ix_(here, here)], their_matrix[np.ix_(there, there)]
        for matrix in matrices:
            np.fill_diagonal(matrix, 0)
        numbers["matrix"] = _Numbers(matrices[0], matrices[1], lambda i, j: (labels[i], labels[j]))
    pairs = [pair for pair in our_pairs if pair in their_pairs]
    values = (np.array([side[pair] for pair in pairs], float) for side in (our_pairs, their_pairs))
    numbers["pairs"] = _Numbers(next(values), next(values), pairs.__getitem__)
    scores: Any = ours.scores.to_numpy()[here], theirs.scores.to_numpy()[there]
    numbers["scores"] = _Numbers(scores[0], scores[1], lambda i: (labels[i],))
    return numbers


def _cause_in_inputs(
    ours: FsResult, theirs: FsResult, numbers: dict[str, _Numbers], values_differ: bool
) -> str | None:
    if ours.method != theirs.method:
        return f"other methods, {ours.method} and {theirs.method}."
    our_labels, their_labels = ours.scores.index.tolist(), theirs.scores.index.tolist()
    if our_labels != their_labels:
        return _cause_in_names(our_labels, their_labels)
    if gaps := next(iter(part.lone_gaps() for part in numbers.values() if part.lone_gaps()), []):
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


def _cause_in_decisions(
    ours: FsResult, theirs: FsResult, parting: tuple[int, Hashable, Hashable] | None, tie: float
) -> str | None:
    """Why results with the same numbers flagged or dropped differently."""
    if ours.task or theirs.task:
        return None
    if ours.details.pruned != theirs.details.pruned:
        return "one of the two was called with prune=False."
    thresholds = {ours.details.threshold, theirs.details.threshold} - {None}
    our_pairs, their_pairs = _pairs(ours), _pairs(theirs)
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
