"""`CorrelationDetails`, the account that `fs_correlation` gives, and its tables."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_column, label_key, label_list, label_positions
from fsel._base.messages import counted, printable
from fsel._base.numerics import EPSILON, SAME_SCORE, Floats, Ints
from fsel._filters.correlation.differences import is_equivalent, likely_cause
from fsel._filters.correlation.procedure import describe_pruning
from fsel._measures.methods import METHODS
from fsel._pairs.groups import Groups
from fsel._pairs.pairs import Pairs
from fsel._results.report import Verdict, in_words, preference_in_words
from fsel._results.result import Details, Findings, FsResult
from fsel._results.saving import Reader, decode_list, decode_numbers, encode_numbers
from fsel._rules.rule import Drops

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorrelationDetails(Details):
    """What `fs_correlation` found.

    Attributes
    ----------
    corr_matrix : pandas.DataFrame or None
        The correlations, as a square table with the columns' names on both axes. It is a long
        table under output_format="data.frame", and None under output_format="none".
    pairs : pandas.DataFrame
        The flagged pairs, strongest first, as `Var1`, `Var2` and `Correlation`.
    dropped : list
        The dropped columns, in drop order.
    redundant : list
        The columns in any flagged pair, in column order.
    reasons : pandas.DataFrame
        A row for each `dropped` column: the partner that it was dropped `because_of`, their
        `correlation`, their number of `shared_rows`, and `partner_kept`.
    groups : pandas.DataFrame
        A row for each `dropped` column: the `kept` column most correlated with it, and their
        `correlation`.
    kinds : pandas.Series or None
        How each column was read: "number", "ordered" or "nominal". None for a result from R.
    n_features : int
        The number of columns examined.
    n_rows : int or None
        The number of rows used, or None if it is not known.
    n_incomplete : int
        The number of rows left out because of missing values.
    columns : list
        The names of all of the table's columns, the ignored ones included.
    threshold : float or None
        The argument `threshold`, or None if it is not known.
    pruned : bool
        The argument `prune`.
    departures : tuple of str
        What `as_in_r=True` would change: some "values", the flagged "pairs", or how "ties" are
        broken.
    """

    corr_matrix: pd.DataFrame | None
    threshold: float | None
    pruned: bool
    departures: tuple[str, ...] = ()
    kinds: "pd.Series[str] | None" = None
    # `groups` is made from these on first use, since it would add half to a small call's time.
    _features: pd.Index
    _groups: Groups

    filter_name: ClassVar[str] = "correlation"
    saved_fields = ("threshold", "pruned", "kinds", "groups")

    @classmethod
    def of(
        cls, labels: pd.Index, pairs: Pairs, drops: Drops, shared_rows: Ints | Floats, **rest: Any
    ) -> "CorrelationDetails":
        """Build the details from pairs and drops that give columns by position in `labels`.

        `shared_rows` has a count for each drop, or NaN. `rest` gives the remaining fields.
        """
        is_kept = drops.survivors(len(labels))
        reasons = {
            "dropped": label_column(labels, drops.columns),
            "because_of": label_column(labels, drops.partners),
            "correlation": drops.causes.values,
            "shared_rows": shared_rows,
            "partner_kept": is_kept[drops.partners],
        }
        return cls(
            pairs=pair_table(labels, pairs),
            dropped=label_list(labels, drops.columns),
            redundant=label_list(labels, pairs.members(len(labels))),
            reasons=pd.DataFrame(reasons, copy=False),
            n_features=len(labels),
            _features=labels.copy(),
            **rest,
        )

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Each dropped column, the kept one most correlated with it, and their correlation."""
        kept, dropped, correlations, _ = self._groups
        # `lexsort` takes its main key last. Rows with no kept column (−1) go to the end, and the
        # others are grouped by their kept column, strongest first.
        order = np.lexsort((dropped, -np.abs(correlations), kept, kept < 0))
        return pd.DataFrame(
            {
                "kept": label_column(self._features, kept[order]),
                "dropped": label_column(self._features, dropped[order]),
                "correlation": correlations[order],
            }
        )

    def square_matrix(self) -> Floats | None:
        """Return the correlations as a square array, whichever format `corr_matrix` has."""
        matrix = self.corr_matrix
        if matrix is None:
            return None
        shape = (self.n_features, self.n_features)
        values = matrix if matrix.shape == shape else matrix["Correlation"]
        return np.asarray(values, np.float64).reshape(shape)

    @property
    def selects_survivors(self) -> bool:
        """Whether `selected` holds the columns to keep, as it does unless prune=False."""
        return self.pruned

    def headline(self) -> list[str]:
        """Return the number of flagged pairs, for the first line of the display."""
        criterion = "flagged" if self.threshold is None else f"above {self.threshold:g}"
        return [f"{counted(len(self.pairs), 'pair')} {criterion}"]

    def remarks(self) -> list[str]:
        """Return a line on the dropped columns whose flagged partners were all dropped too."""
        count = self._groups.n_unmatched
        if not count:
            return []
        subject = counted(count, "dropped column")
        verb = "has" if count == 1 else "have"
        return [f"{subject} {verb} no selected one above the threshold; see `groups`"]

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        """Yield the reason for each drop, for the report."""
        noun = _noun(result)
        limit = "the threshold"
        if self.threshold is not None:
            limit += f" of {self.threshold:g}"
        for dropped, partner, value, *_ in self.reasons.itertuples(index=False):
            reason = f"Its {noun} with {printable(partner)} is {value:.3f}, beyond {limit}."
            yield Verdict(dropped, "correlation", [partner], value, reason)

    def why_selected(self, result: FsResult) -> list[str]:
        """Return a sentence on each selected column."""
        stands_for: dict[Hashable, list[Any]] = {}
        for dropped, partner, *_ in self.reasons.itertuples(index=False):
            stands_for.setdefault(label_key(partner), []).append(dropped)

        noun = _noun(result)
        positions = label_positions(result.selected, self._features)
        reasons = []
        for label, score in zip(result.selected, result.scores.iloc[positions], strict=True):
            if label_key(label) in stands_for:
                reasons.append(f"It was kept in place of {in_words(stands_for[label_key(label)])}.")
            elif np.isnan(score):
                reasons.append(f"It has no defined {noun}.")
            elif self.threshold is not None and score > self.threshold:
                reasons.append(f"Its {noun} reaches {score:.3f}, but no pair called for its drop.")
            else:
                reasons.append(f"Its largest absolute {noun} is only {score:.3f}.")
        return reasons

    def procedure(self, result: FsResult) -> list[str]:
        """Return the sentences of `methods_text` that describe the filter."""
        return describe_pruning(result, preference_in_words(result.options))

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """Draw a heat map of the correlations, and return the axes."""
        from fsel._filters.correlation.plot import heat_map

        return heat_map(result, self._groups, ax)

    def comparable(self, result: FsResult) -> dict[str, Any]:
        """Return the numbers that `compare` checks: any matrix, the pairs and the scores."""
        numbers = super().comparable(result)
        values = self.square_matrix()
        if values is None:
            return numbers
        matrix = pd.DataFrame(values, self._features, self._features, copy=False)
        return {"matrix": matrix} | numbers

    def tolerance(self, result: FsResult) -> float:
        """Return how far two computations of this method's correlations may differ."""
        method = METHODS.get(_method_name(result))
        tolerance = SAME_SCORE if method is None else method.tolerance
        # An R without long doubles sums in doubles. Each of the three sums behind r is then off by
        # up to n ε / 2 of its size, and the two variances count half.
        n_rows = 0 if self.n_rows is None else self.n_rows
        return max(tolerance, n_rows * EPSILON)

    def likely_cause(self, ours: FsResult, theirs: FsResult, found: Findings) -> str:
        """Return the likely reason why two results of one method, on the same columns, differ."""
        return likely_cause(ours, theirs, found)

    def is_equivalent(self, ours: FsResult, theirs: FsResult, found: Findings) -> bool:
        """Return whether two results differ only in how their ties were broken."""
        return is_equivalent(ours, theirs, found)

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        """Return the "details" of a saved file. `matrix` asks for the correlation matrix too."""
        saved = super().to_saved(matrix)
        saved["departures"] = list(self.departures)
        saved["matrix"] = None
        if not matrix:
            return saved

        if self.corr_matrix is None:
            raise ValueError(
                'This result has no matrix to save. Select again with output_format="matrix", or '
                "leave out matrix=True."
            )
        is_square = self.corr_matrix.shape == (self.n_features, self.n_features)
        saved["matrix"] = encode_numbers(self.square_matrix())
        saved["matrix_format"] = "matrix" if is_square else "data.frame"
        return saved

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Return the fields that `to_saved` wrote, as arguments for the constructor."""
        first, second, values = read.arrays(
            "pairs", Var1=read.positions, Var2=read.positions, Correlation=decode_numbers
        )
        pairs = Pairs(first, second, values)
        kept, dropped, correlations = read.arrays(
            "groups",
            kept=partial(read.positions, or_none=True),
            dropped=read.positions,
            correlation=decode_numbers,
        )
        reasons = read.table(
            "reasons",
            dropped=read.labels,
            because_of=read.labels,
            correlation=decode_numbers,
            shared_rows=decode_numbers,
            partner_kept=lambda column: decode_list(column, bool),
        )
        if not len(reasons) == len(dropped) == len(common["dropped"]):
            raise ValueError("its tables contradict its list of dropped columns")
        if common["n_rows"] is not None:  # otherwise the counts are NaN
            reasons = reasons.astype({"shared_rows": int})

        # The file does not say how many dropped columns have no selected, flagged partner.
        is_selected = np.bincount(dropped, minlength=len(read.features)) == 0
        _, matched = pairs.across(is_selected)
        n_unmatched = len(dropped) - len(np.unique(matched))

        saved = read.saved
        return {
            "pairs": pair_table(read.features, pairs),
            "reasons": reasons,
            "corr_matrix": _read_matrix(read),
            "threshold": None if saved["threshold"] is None else float(saved["threshold"]),
            "pruned": bool(saved["pruned"]),
            "departures": tuple(decode_list(saved["departures"], str)),
            "kinds": None if saved["kinds"] is None else read.kinds(),
            "_features": read.features,
            "_groups": Groups(kept, dropped, correlations, n_unmatched),
        }


def pair_table(labels: pd.Index, pairs: Pairs) -> pd.DataFrame:
    """Return the pairs as a table of `Var1`, `Var2` and `Correlation`, with columns by name."""
    first = label_column(labels, pairs.first)
    second = label_column(labels, pairs.second)
    return pd.DataFrame({"Var1": first, "Var2": second, "Correlation": pairs.values}, copy=False)


def matrix_table(labels: pd.Index, matrix: Floats, is_long: bool) -> pd.DataFrame:
    """Return a symmetric matrix as a square table, or as a long one with a row for each cell."""
    if not is_long:
        return pd.DataFrame(matrix, labels.copy(), labels.copy(), copy=False)
    positions = np.arange(len(labels))
    first = np.tile(positions, len(labels))  # varies fastest, as in R
    second = np.repeat(positions, len(labels))
    return pair_table(labels, Pairs(first, second, matrix.reshape(-1)))


def _read_matrix(read: Reader) -> pd.DataFrame | None:
    """Return the saved correlation matrix in its original format, or None if there is none."""
    if read.saved["matrix"] is None:
        return None
    size = len(read.features)
    values = decode_numbers(read.saved["matrix"], n_dimensions=2).reshape(size, size)
    return matrix_table(read.features, values, is_long=read.saved["matrix_format"] == "data.frame")


def _noun(result: FsResult) -> str:
    """Return the word for the result's measure in a reason."""
    return "association" if result.method.endswith("mixed") else "correlation"


def _method_name(result: FsResult) -> str:
    """Return the name of the result's measure, such as "pearson"."""
    return result.method.removeprefix("correlation_")
