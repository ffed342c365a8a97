"""`compare`, which checks one result against another."""

import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias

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

_MOST_UNDEFINED = 1000  # values that are NaN in one result only; further ones are not counted

Location: TypeAlias = tuple[Hashable, ...]  # the name of a column, or the names of a pair


class Difference(NamedTuple):
    """How one part of two results, such as their scores, differs in its numbers."""

    largest: float  # the largest absolute difference; −1 if there was nothing to compare
    largest_at: Location
    undefined_in_one: list[Location]  # the first locations where just one of the two is NaN


class PairComparison(NamedTuple):
    """How the flagged pairs of two results differ."""

    same_pairs: bool  # whether both list the same pairs in the same order
    difference: Difference  # in the values of the pairs that both list
    unshared_abs_r: Floats  # the absolute values of the pairs that only one lists


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of `compare`. It is true if the results agree, and prints as a short report.

    Attributes
    ----------
    differences : tuple of str
        The parts that differ, out of "method", "columns", "selected", "dropped", "pairs",
        "scores", "matrix" and "final_vif".
    tolerance : float
        How far numbers were allowed to differ.
    compared_matrices : bool
        Whether both results had a correlation matrix.
    largest_difference : float
        The largest absolute difference among the numbers that both results have.
    largest_at : tuple
        The column, or the pair of columns, that has the largest difference.
    first_differing_drop : tuple or None
        The number of the first drop that differs, counted from 1, and the column that each
        result drops there. None if both drop the same columns in the same order.
    likely_cause : str or None
        A sentence on why the results differ. None if they agree.
    equivalent : bool
        Whether the results agree, or differ only in the order of ties and in which of some
        exactly redundant columns is kept.
    """

    differences: tuple[str, ...]
    tolerance: float
    compared_matrices: bool
    largest_difference: float
    largest_at: tuple[Hashable, ...]
    first_differing_drop: tuple[int, Hashable, Hashable] | None
    likely_cause: str | None
    equivalent: bool

    def __bool__(self) -> bool:
        return not self.differences

    def __repr__(self) -> str:
        verdict = "agree" if self else f"differ in: {', '.join(self.differences)}"
        lines = [f"The results {verdict} (tolerance {self.tolerance:g})."]
        if self.equivalent and self.differences:
            lines.append(
                "They are equivalent: they differ only in the order of ties, or in which of some "
                "exactly redundant columns is kept."
            )
        if not self.compared_matrices:
            lines.append("The matrices were not compared, as a result has none.")
        if self.largest_at:
            where = f", at {listing(self.largest_at)}" if self.largest_difference else ""
            lines.append(f"Largest difference: {self.largest_difference:.2g}{where}.")
        if self.first_differing_drop:
            step, our_column, their_column = self.first_differing_drop
            ours = "nothing" if our_column is None else show(our_column)
            theirs = "nothing" if their_column is None else show(their_column)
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

    The matrix's format and diagonal do not count. If either result has no matrix, the rest is
    compared.

    Parameters
    ----------
    result : FsResult, str or path-like
        A result, or the path of a file that `FsResult.save` or R's `saveRDS` wrote.
    other : FsResult, str or path-like
        The result to check it against, or the path of one.
    tolerance : float, default=None
        How far numbers may differ. By default this is 1e-12 for correlations, 1e-6 for
        polychoric ones, and 1e-8 for 1 / VIF and the other filters' numbers. From 4,500 rows, it
        is 2.2e-16 times their number, which allows for an R that sums in doubles.

    Returns
    -------
    Comparison
        True if the results agree. Otherwise it says where they differ, and the likely cause.

    Examples
    --------
    >>> import fsel
    >>> import pandas as pd
    >>> cars = pd.read_csv("vignettes/data/mtcars.csv")
    >>> result = fsel.fs_correlation(cars, 0.8)
    >>> bool(fsel.compare(result, "vignettes/data/mtcars_pearson.rds"))
    True
    >>> comparison = fsel.compare(result, fsel.fs_correlation(cars, 0.9))
    >>> comparison.differences
    ('selected', 'dropped', 'pairs')
    >>> comparison.likely_cause
    'other thresholds.'
    """
    ours = _loaded("result", result)
    theirs = _loaded("other", other)
    if tolerance is None:
        # A result from R does not know its number of rows, but the other one may.
        tolerance = max(ours.details.tolerance(ours), theirs.details.tolerance(theirs))
    tolerance = number("tolerance", tolerance, "a number from 0", lambda x: x >= 0)

    our_numbers = ours.details.comparable(ours)
    their_numbers = theirs.details.comparable(theirs)
    pairs = _compare_pairs(our_numbers["pairs"], their_numbers["pairs"])
    parts = _compare_parts(our_numbers, their_numbers, pairs.difference)

    our_columns = ours.scores.index.tolist()
    their_columns = theirs.scores.index.tolist()
    differs = {
        "method": ours.method != theirs.method,
        "columns": _labels_differ(our_columns, their_columns),
        "selected": _labels_differ(ours.selected, theirs.selected),
        "dropped": _labels_differ(ours.dropped, theirs.dropped),
        "pairs": not pairs.same_pairs,
    }
    for name, part in parts.items():
        if part.largest > tolerance or part.undefined_in_one:
            differs[name] = True
    differences = tuple(name for name in differs if differs[name])
    first_differing_drop = _first_differing_drop(ours.dropped, theirs.dropped)

    cause = None
    equivalent = not differences
    if differs["method"]:
        cause = f"other methods, {ours.method} and {theirs.method}."
    elif differs["columns"]:
        cause = _cause_in_names(our_columns, their_columns)
    elif differences:
        findings = Findings(
            differing_values={name for name, part in parts.items() if part.largest > tolerance},
            undefined_in_one=_first_undefined(parts),
            unshared_abs_r=pairs.unshared_abs_r,
            first_differing_drop=first_differing_drop,
            tolerance=tolerance,
        )
        cause = ours.details.likely_cause(ours, theirs, findings)
        equivalent = ours.details.is_equivalent(ours, theirs, findings)

    worst_part = max(parts.values(), key=lambda part: part.largest)
    return Comparison(
        differences=differences,
        tolerance=tolerance,
        compared_matrices="matrix" in parts,
        largest_difference=max(worst_part.largest, 0),
        largest_at=worst_part.largest_at,
        first_differing_drop=first_differing_drop,
        likely_cause=cause,
        equivalent=equivalent,
    )


def _loaded(name: str, value: object) -> FsResult:
    """Return the argument `name` as a result, reading it from a file if it is a path."""
    if isinstance(value, FsResult):
        return value
    if not isinstance(value, str | os.PathLike):
        raise TypeError(refusal(name, "an FsResult or the path of a saved one", value))
    path = as_path(value, "a path")
    with path.open("rb") as file:
        is_json = path.suffix.lower() == ".json" or file.read(1) == b"{"
    return read_result(path) if is_json else read_r_result(path)


def _labels_differ(ours: list[Hashable], theirs: list[Hashable]) -> bool:
    """Return whether two lists of column names differ, in their items or their order."""
    return [label_key(label) for label in ours] != [label_key(label) for label in theirs]


def _first_differing_drop(
    ours: list[Hashable], theirs: list[Hashable]
) -> tuple[int, Hashable, Hashable] | None:
    """Return the number, from 1, of the first drop that differs, and each list's column there.

    The column is None for a list that has already ended.
    """
    for step, (our_column, their_column) in enumerate(zip_longest(ours, theirs), start=1):
        if label_key(our_column) != label_key(their_column):
            return step, our_column, their_column
    return None


def _first_undefined(parts: dict[str, Difference]) -> list[Location]:
    """Return where just one result is NaN, in the first part that has such locations."""
    for part in parts.values():
        if part.undefined_in_one:
            return part.undefined_in_one
    return []


def _cause_in_names(ours: list[Hashable], theirs: list[Hashable]) -> str:
    """Return a sentence on how two lists of column names differ."""
    our_set = set(ours)
    their_set = set(theirs)
    if our_set == their_set:
        return "the same columns in another order."

    only_ours = _names_absent_from(their_set, ours)
    only_theirs = _names_absent_from(our_set, theirs)
    cause = (
        f"other columns or names. Only in the first: {only_ours}; only in the other: {only_theirs}."
    )
    if _bare_names(ours) == _bare_names(theirs):
        cause += " R's read.csv() alters names unless check.names = FALSE."
    return cause


def _names_absent_from(others: set[Hashable], labels: list[Hashable]) -> str:
    """Return the first few of `labels` that are not among `others`, or "none"."""
    absent = [label for label in labels if label not in others]
    return listing(absent) if absent else "none"


def _bare_names(labels: list[Hashable]) -> list[str]:
    """Return the names without what R may alter: punctuation, and an X before a leading digit."""
    return [re.sub(r"^X(?=\d)|[\W_]", "", str(label)) for label in labels]


def _compare_parts(
    ours: dict[str, Any], theirs: dict[str, Any], in_pairs: Difference
) -> dict[str, Difference]:
    """Return the difference in each part of `Details.comparable` that both results have.

    The difference in the pairs is known already, as `in_pairs`.
    """
    parts = {}
    for name, numbers in ours.items():
        if name not in theirs:
            continue
        if name == "pairs":
            parts[name] = in_pairs
        elif isinstance(numbers, pd.Series):
            parts[name] = _compare_series(numbers, theirs[name])
        else:
            parts[name] = _compare_matrices(numbers, theirs[name])
    return parts


def _difference(ours: Floats, theirs: Floats, locate: Callable[[int], Location]) -> Difference:
    """Return how two arrays of one shape differ. `locate` names an index of the flat arrays."""
    ours = ours.reshape(-1)
    theirs = theirs.reshape(-1)

    largest = -1.0
    largest_index = 0
    undefined_in_one: list[int] = []
    for chunk in cached_chunks(len(ours), 1):
        distances = np.abs(ours[chunk] - theirs[chunk])
        worst = int(distances.argmax())
        # `argmax` stops at a NaN if there is one, so most chunks need no search for them.
        if np.isnan(distances[worst]):
            mismatched = np.flatnonzero(np.isnan(ours[chunk]) != np.isnan(theirs[chunk]))
            room = _MOST_UNDEFINED - len(undefined_in_one)
            undefined_in_one += (mismatched[:room] + chunk.start).tolist()
            np.fmax(distances, 0, out=distances)  # turns NaN into 0
            worst = int(distances.argmax())
        if distances[worst] > largest:
            largest = float(distances[worst])
            largest_index = chunk.start + worst

    largest_at = locate(largest_index) if len(ours) else ()
    return Difference(largest, largest_at, [locate(index) for index in undefined_in_one])


def _shared_labels(ours: pd.Index, theirs: pd.Index) -> tuple[list[Hashable], Ints, Ints]:
    """Return the labels that both indexes have, and their positions in `ours` and in `theirs`."""
    in_theirs = label_positions(ours, theirs)
    is_shared = in_theirs >= 0
    return ours[is_shared].tolist(), np.flatnonzero(is_shared), in_theirs[is_shared]


def _compare_series(ours: "pd.Series[Any]", theirs: "pd.Series[Any]") -> Difference:
    """Return how two Series differ in the columns that both have a number for."""
    labels, in_ours, in_theirs = _shared_labels(ours.index, theirs.index)
    our_values = ours.to_numpy()[in_ours]
    their_values = theirs.to_numpy()[in_theirs]
    return _difference(our_values, their_values, lambda index: (labels[index],))


def _compare_matrices(ours: pd.DataFrame, theirs: pd.DataFrame) -> Difference:
    """Return how two square matrices differ in their shared columns, off the diagonal."""
    labels, in_ours, in_theirs = _shared_labels(ours.columns, theirs.columns)

    def locate(cell: int) -> Location:
        row, column = divmod(cell, len(labels))
        return labels[min(row, column)], labels[max(row, column)]

    found = _difference(_off_diagonal(ours, in_ours), _off_diagonal(theirs, in_theirs), locate)
    # Each pair has a cell on either side of the diagonal, but should be listed once.
    distinct_pairs = list(dict.fromkeys(found.undefined_in_one))
    return found._replace(undefined_in_one=distinct_pairs)


def _off_diagonal(matrix: pd.DataFrame, positions: Ints) -> Floats:
    """Return a copy of these rows and columns of a square matrix, with 0 on the diagonal."""
    chosen = as_slice(positions)
    values = np.array(matrix.to_numpy()[chosen][:, chosen], order="C")
    np.fill_diagonal(values, 0)
    return values


def _compare_pairs(ours: pd.DataFrame, theirs: pd.DataFrame) -> PairComparison:
    """Compare two tables of pairs, whose last column holds numbers and the others labels."""
    our_values = np.asarray(ours.iloc[:, -1], float)
    their_values = np.asarray(theirs.iloc[:, -1], float)
    label_columns = [name for name in ours.columns[:-1] if name in theirs]

    # Match the rows. Usually the tables list the same pairs, which is quick to confirm.
    our_rows = their_rows = np.arange(len(ours))
    same_pairs = all(ours[name].equals(theirs[name]) for name in label_columns)
    if not same_pairs:
        our_keys, their_keys = _row_keys(ours[label_columns], theirs[label_columns])
        same_pairs = np.array_equal(our_keys, their_keys)  # if only the dtypes differed
        their_rows = pd.Index(their_keys).get_indexer(pd.Index(our_keys))
        our_rows = our_rows[their_rows >= 0]
        their_rows = their_rows[their_rows >= 0]

    def locate(match: int) -> Location:
        row = our_rows[match]
        # `tolist` gives Python's scalars, where indexing by the row would give NumPy's.
        return tuple(ours[name].iloc[row : row + 1].tolist()[0] for name in label_columns)

    unshared = np.concatenate(
        [np.delete(our_values, our_rows), np.delete(their_values, their_rows)]
    )
    difference = _difference(our_values[our_rows], their_values[their_rows], locate)
    return PairComparison(same_pairs, difference, np.abs(unshared))


def _row_keys(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return an integer for each row of each table, which is equal for rows of equal labels.

    Each column adds a digit to the key, in a base that is its number of distinct labels.
    """
    our_keys = np.zeros(len(ours), np.int64)
    their_keys = np.zeros(len(theirs), np.int64)
    for name in ours:
        code_of: dict[Hashable, int] = {}
        our_codes = _label_codes(ours[name], code_of)
        their_codes = _label_codes(theirs[name], code_of)
        our_keys = our_keys * len(code_of) + our_codes
        their_keys = their_keys * len(code_of) + their_codes
    return our_keys, their_keys


def _label_codes(labels: "pd.Series[Any]", code_of: dict[Hashable, int]) -> Ints:
    """Return each label's code in `code_of`, to which new labels are added with the next code."""
    positions, distinct = pd.factorize(labels)
    codes = [code_of.setdefault(label_key(label), len(code_of)) for label in distinct.tolist()]
    return np.array(codes, np.int64)[positions]
