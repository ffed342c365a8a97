"""`CorrelationDetails`, the account that `fs_correlation` gives, and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_column, label_list, label_positions
from fsel._base.messages import counted, listing, printable
from fsel._base.numerics import SAME_SCORE, Floats, Ints
from fsel._measures.methods import METHODS
from fsel._pairs.groups import Groups
from fsel._pairs.pairs import Pairs
from fsel._results.report import Verdict
from fsel._results.result import Details, Findings, FsResult
from fsel._results.saving import Reader, decode_list, decode_numbers, encode_numbers
from fsel._rules.rule import Drops

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LAST_BIT_TIE = (
    "a tie in the last bit, as copies and unit conversions make. Either choice is sound."
)
_DEPARTS_FROM_R = (
    "fsel departs from R, whose result is wrong, on {}. Pass as_in_r=True for R's result."
)
_SMALLEST_TIE_WIDTH = 1e-14  # rounding alone can make this difference, whatever the tolerance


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
        noun = "association" if result.method.endswith("mixed") else "correlation"
        limit = "the threshold"
        if self.threshold is not None:
            limit += f" of {self.threshold:g}"
        for dropped, partner, value, *_ in self.reasons.itertuples(index=False):
            reason = f"Its {noun} with {printable(partner)} is {value:.3f}, beyond {limit}."
            yield Verdict(dropped, "correlation", [partner], value, reason)

    def procedure(self, result: FsResult) -> str:
        """Return the words that follow "we removed" in a sentence for a methods section."""
        # A result from R has no options, so its method is known only by its name.
        options = {"method": _method_name(result)} | result.options
        settings = []
        for option, word in (("method", "method"), ("rule", "rule"), ("na_rm", "rows")):
            if options.get(option):
                settings.append(f"{word}: {options[option]}")
        limit = "the threshold" if self.threshold is None else f"{self.threshold:g}"
        return f"columns correlated with another beyond {limit} ({', '.join(settings)})"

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
        return SAME_SCORE if method is None else method.tolerance

    def likely_cause(self, ours: FsResult, theirs: FsResult, found: Findings) -> str:
        """Return the likely reason why two results of one method, on the same columns, differ."""
        # A departure from R can explain a difference only if just one of the results makes it.
        departures = set(ours.details.departures) ^ set(theirs.details.departures)
        if found.differing_values or found.undefined_in_one:
            return _cause_in_values(found, departures)
        if ours.details.pruned != theirs.details.pruned:
            return "one of the two was called with prune=False."
        return _cause_in_decisions(ours, theirs, found, departures)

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


def _method_name(result: FsResult) -> str:
    """Return the name of the result's measure, such as "pearson"."""
    return result.method.removeprefix("correlation_")


def _cause_in_values(found: Findings, departures: set[str]) -> str:
    """Return the likely reason why two results have different correlations."""
    if "values" in departures:
        return _DEPARTS_FROM_R.format("polychoric pairs with an empty cell or a search that fails")
    if found.undefined_in_one:
        where = listing(found.undefined_in_one, lambda names: f"({listing(names)})")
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
    tie_cause = _LAST_BIT_TIE
    if "ties" in departures:
        tie_cause += " Pass as_in_r=True for R's."

    # Some pairs are flagged in one result only.
    if len(found.unshared_abs_r):
        thresholds = {ours.details.threshold, theirs.details.threshold} - {None}
        if len(thresholds) < 2 and "pairs" in departures:
            return _DEPARTS_FROM_R.format("pairs that share very few rows")
        if len(thresholds) == 1 and found.unshared_abs_r.max() - min(thresholds) <= tie_width:
            return tie_cause
        return "other thresholds."

    # The pairs and the drops are the same, so only the order of the pairs differs.
    if found.first_differing_drop is None:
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
