"""Checking one result against another."""

import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.arguments import number, refusal
from fsel._base.labels import label_key, label_positions
from fsel._base.memory import as_slice, cached_chunks
from fsel._base.messages import listing, show
from fsel._base.numerics import Floats, Ints
from fsel._interop.r_files import read_r_result
from fsel._interop.saved import read_result
from fsel._results.result import Findings, FsResult
from fsel._results.saving import as_path

_MOST_GAPS = 1000  # that are named or counted

Place = tuple[Hashable, ...]


class Difference(NamedTuple):
    largest: float  # −1 if there was nothing to compare
    largest_at: Place
    undefined_in_one: list[Place]  # the first places where just one of the two is undefined


@dataclass(frozen=True, repr=False)
class Comparison:
    """True if two results agree. It prints as a short report.

    Attributes
    ----------
    differences
        The parts that differ: "method", "columns", "selected", "dropped", "pairs", "scores",
        "matrix" and "final_vif".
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

    Parameters
    ----------
    result, other
        Results, or the paths of files that `FsResult.save` or R's `saveRDS` wrote.
    tolerance
        How far numbers may differ: by default 1e-12, 1e-6 for polychoric, and 1e-8 in 1 / VIF.

    Returns
    -------
    Comparison
        True if they agree. The matrix's format and diagonal do not count, and if either result
        has no matrix, the rest is compared.
    """
    ours, theirs = _loaded("result", result), _loaded("other", other)
    tolerance = ours.details.tolerance(ours) if tolerance is None else tolerance
    tolerance = number("tolerance", tolerance, "a number from 0", lambda x: x >= 0)

    our_numbers, their_numbers = ours.details.comparable(ours), theirs.details.comparable(theirs)
    same_pairs, in_pairs, lone_abs_r = _compare_pairs(our_numbers["pairs"], their_numbers["pairs"])
    parts = {
        name: in_pairs if name == "pairs" else _compared(numbers, their_numbers[name])
        for name, numbers in our_numbers.items()
        if name in their_numbers
    }
    unequal = {
        "method": ours.method != theirs.method,
        "columns": _differ(ours.scores.index.tolist(), theirs.scores.index.tolist()),
        "selected": _differ(ours.selected, theirs.selected),
        "dropped": _differ(ours.dropped, theirs.dropped),
        "pairs": not same_pairs,
    } | {
        name: True
        for name, part in parts.items()
        if part.largest > tolerance or part.undefined_in_one
    }
    differences = tuple(name for name, differs in unequal.items() if differs)
    largest, largest_at, _ = max(parts.values(), key=lambda part: part.largest)
    drops = enumerate(zip_longest(ours.dropped, theirs.dropped), 1)
    parting = next(((step, a, b) for step, (a, b) in drops if label_key(a) != label_key(b)), None)

    cause = None
    if unequal["method"]:
        cause = f"other methods, {ours.method} and {theirs.method}."
    elif unequal["columns"]:
        cause = _cause_in_names(ours.scores.index.tolist(), theirs.scores.index.tolist())
    elif differences:
        gaps = next((part.undefined_in_one for part in parts.values() if part.undefined_in_one), [])
        differing = {name for name in parts if parts[name].largest > tolerance}
        findings = Findings(differing, gaps, lone_abs_r, parting, tolerance)
        cause = ours.details.likely_cause(ours, theirs, findings)
    compared = "matrix" in parts
    return Comparison(differences, tolerance, compared, max(largest, 0), largest_at, parting, cause)


def _differ(ours: list[Hashable], theirs: list[Hashable]) -> bool:
    return list(map(label_key, ours)) != list(map(label_key, theirs))


def _compared(ours: Any, theirs: Any) -> Difference:
    return (_compare_columns if isinstance(ours, pd.Series) else _compare_matrices)(ours, theirs)


def _loaded(name: str, value: object) -> FsResult:
    if isinstance(value, FsResult):
        return value
    if not isinstance(value, str | os.PathLike):
        raise TypeError(refusal(name, "an FsResult or the path of a saved one", value))
    path = as_path(value, "a path")
    with path.open("rb") as file:
        is_json = path.suffix.lower() == ".json" or file.read(1) == b"{"
    return read_result(path) if is_json else read_r_result(path)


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


def _difference(ours: Floats, theirs: Floats, place: Callable[[int], Place]) -> Difference:
    ours, theirs = ours.reshape(-1), theirs.reshape(-1)
    gaps: list[int] = []
    largest, at = -1.0, 0
    for chunk in cached_chunks(len(ours), 1):
        distances = np.abs(ours[chunk] - theirs[chunk])
        if np.isnan(distances[worst := int(distances.argmax())]):
            lone = np.flatnonzero(np.isnan(ours[chunk]) != np.isnan(theirs[chunk]))
            gaps += (lone[: _MOST_GAPS - len(gaps)] + chunk.start).tolist()
            worst = int(np.fmax(distances, 0, out=distances).argmax())
        if distances[worst] > largest:
            largest, at = float(distances[worst]), chunk.start + worst
    return Difference(largest, place(at) if len(ours) else (), list(map(place, gaps)))


def _shared(ours: pd.Index, theirs: pd.Index) -> tuple[list[Hashable], Ints, Ints]:
    there = label_positions(ours, theirs)
    return ours[there >= 0].tolist(), np.flatnonzero(there >= 0), there[there >= 0]


def _compare_columns(ours: "pd.Series[Any]", theirs: "pd.Series[Any]") -> Difference:
    labels, here, there = _shared(ours.index, theirs.index)
    return _difference(ours.to_numpy()[here], theirs.to_numpy()[there], lambda k: (labels[k],))


def _compare_matrices(ours: pd.DataFrame, theirs: pd.DataFrame) -> Difference:
    """The diagonal does not count."""

    def cells(matrix: pd.DataFrame, chosen: Ints) -> Floats:
        values = np.array(matrix.to_numpy()[as_slice(chosen)][:, as_slice(chosen)], order="C")
        np.fill_diagonal(values, 0)
        return values

    def place(cell: int) -> Place:
        return tuple(labels[column] for column in sorted(divmod(cell, len(labels))))

    labels, here, there = _shared(ours.columns, theirs.columns)
    found = _difference(cells(ours, here), cells(theirs, there), place)
    return found._replace(undefined_in_one=list(dict.fromkeys(found.undefined_in_one)))


def _compare_pairs(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[bool, Difference, Floats]:
    """Whether they list the same pairs in one order, the values of those in both, and the rest."""
    our_values, their_values = (np.asarray(pairs.iloc[:, -1], float) for pairs in (ours, theirs))
    names = [name for name in ours.columns[:-1] if name in theirs]
    here = there = np.arange(len(ours))
    same = all(ours[name].equals(theirs[name]) for name in names)
    if not same:
        our_keys, their_keys = _keys(ours[names], theirs[names])
        same = np.array_equal(our_keys, their_keys)
        there = pd.Index(their_keys).get_indexer(our_keys)
        here, there = here[there >= 0], there[there >= 0]

    def place(row: int) -> Place:
        return tuple(ours[name].iloc[here[row] : here[row] + 1].tolist()[0] for name in names)

    lone = np.concatenate([np.delete(our_values, here), np.delete(their_values, there)])
    return same, _difference(our_values[here], their_values[there], place), np.abs(lone)


def _keys(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[Any]:
    """A number for each row of either table, the same for the same labels."""
    keys = [np.zeros(len(table), np.int64) for table in (ours, theirs)]
    for name in ours:
        numbers: dict[Hashable, int] = {}
        coded = []
        for table in (ours, theirs):
            codes, labels = pd.factorize(table[name])
            known = [
                numbers.setdefault(label_key(label), len(numbers)) for label in labels.tolist()
            ]
            coded.append(np.array(known, np.int64)[codes])
        keys = [row * len(numbers) + codes for row, codes in zip(keys, coded, strict=True)]
    return keys
