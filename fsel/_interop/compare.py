"""Checking one result against another."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from fsel._base.arguments import number, refusal
from fsel._base.messages import listing, show
from fsel._filters.correlation.causes import cause_in_decisions, cause_in_inputs
from fsel._interop.r_results import read_r_result
from fsel._results.comparable import pair_values, shared_numbers
from fsel._results.result import FsResult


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

    our_pairs, their_pairs = pair_values(ours), pair_values(theirs)
    numbers = shared_numbers(ours, theirs, our_pairs, their_pairs)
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
        if (distances > tolerance).any() or part.lone_gaps:
            unequal[name] = True
        if distances.size and distances.max() > largest:
            cell = np.unravel_index(distances.argmax(), distances.shape)
            largest, largest_at = float(distances[cell]), part.place(*cell)

    drops = enumerate(zip_longest(ours.dropped, theirs.dropped), 1)
    parting = next(((step, a, b) for step, (a, b) in drops if a != b), None)
    differences = tuple(name for name, differs in unequal.items() if differs)
    cause = None
    if differences:
        cause = cause_in_inputs(ours, theirs, numbers, largest > tolerance)
        tie = max(tolerance, 1e-14)
        cause = cause or cause_in_decisions(ours, theirs, our_pairs, their_pairs, parting, tie)
    compared = "matrix" in numbers
    return Comparison(differences, tolerance, compared, max(largest, 0), largest_at, parting, cause)


def _loaded(name: str, value: object) -> FsResult:
    if isinstance(value, str | os.PathLike):
        return read_r_result(value)
    if not isinstance(value, FsResult):
        raise TypeError(refusal(name, "an FsResult or the path of an .rds file", value))
    return value
