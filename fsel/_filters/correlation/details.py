"""`CorrelationDetails`, and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_column, label_list, label_positions
from fsel._base.messages import counted, listing, printable
from fsel._base.numerics import SAME_SCORE, Floats
from fsel._measures.methods import METHODS
from fsel._pairs.groups import Groups
from fsel._pairs.pairs import Pairs
from fsel._results.report import Verdict
from fsel._results.result import Details, Findings, FsResult
from fsel._results.saving import Reader, decode_list, decode_numbers, encode_numbers
from fsel._rules.rule import Drops

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_IN_LAST_BIT = "a tie in the last bit, as copies and unit conversions make. Either choice is sound."
_THE_SWITCH = "fsel departs from R, whose result is wrong, on {}. Pass as_in_r=True for R's result."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorrelationDetails(Details):
    """What `fs_correlation` found.

    Attributes
    ----------
    corr_matrix
        Square and labelled; long under output_format="data.frame"; None under "none".
    pairs
        The flagged pairs, strongest first: `Var1`, `Var2`, `Correlation`.
    dropped, redundant
        The columns dropped, in drop order; the columns in any flagged pair, in column order.
    reasons
        A row per drop: `dropped`, `because_of`, `correlation`, `shared_rows`, `partner_kept`.
    groups
        A row per dropped column: `kept`, `dropped`, `correlation`.
    kinds
        How each column was read: "number", "ordered" or "nominal". None for a result from R.
    n_features, n_rows
        The columns examined; the rows used, or None if they are not known.
    columns
        All of the table's labels, the ignored ones included.
    threshold, pruned
        The arguments `threshold` (None if not known) and `prune`.
    departures
        Where `as_in_r=True` would differ: in some "values", the flagged "pairs", or "ties".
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
        cls, labels: pd.Index, pairs: Pairs, drops: Drops, shared_rows: Any, **rest: Any
    ) -> "CorrelationDetails":
        reasons = {
            "dropped": label_column(labels, drops.columns),
            "because_of": label_column(labels, drops.partners),
            "correlation": drops.causes.values,
            "shared_rows": shared_rows,
            "partner_kept": drops.survivors(len(labels))[drops.partners],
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
        kept, dropped, correlations, _ = self._groups
        order = np.lexsort((dropped, -np.abs(correlations), kept, kept < 0))
        kept, dropped = (label_column(self._features, side[order]) for side in (kept, dropped))
        return pd.DataFrame({"kept": kept, "dropped": dropped, "correlation": correlations[order]})

    def square_matrix(self) -> Floats | None:
        """The correlations as an array, whichever format the result holds them in."""
        matrix, size = self.corr_matrix, self.n_features
        if matrix is None:
            return None
        values = matrix if matrix.shape == (size, size) else matrix["Correlation"]
        return np.asarray(values, np.float64).reshape(size, size)

    @property
    def selects_survivors(self) -> bool:
        return self.pruned

    def headline(self) -> list[str]:
        limit = "flagged" if self.threshold is None else f"above {self.threshold:g}"
        return [f"{counted(len(self.pairs), 'pair')} {limit}"]

    def remarks(self) -> list[str]:
        if not (count := self._groups.n_unmatched):
            return []
        subject = f"{counted(count, 'dropped column')} {'has' if count == 1 else 'have'}"
        return [f"{subject} no selected one above the threshold; see `groups`"]

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        noun = "association" if result.method.endswith("mixed") else "correlation"
        limit = "" if self.threshold is None else f" of {self.threshold:g}"
        for dropped, partner, value, *_ in self.reasons.itertuples(index=False):
            found = f"Its {noun} with {printable(partner)} is {value:.3f}"
            reason = f"{found}, beyond the threshold{limit}."
            yield Verdict(dropped, "correlation", [partner], value, reason)

    def procedure(self, result: FsResult) -> str:
        options = {"method": result.method.removeprefix("correlation_")} | result.options
        words = {"method": "method", "rule": "rule", "na_rm": "rows"}
        settings = [f"{word}: {options[name]}" for name, word in words.items() if options.get(name)]
        limit = "the threshold" if self.threshold is None else f"{self.threshold:g}"
        return f"columns correlated with another beyond {limit} ({', '.join(settings)})"

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        from fsel._filters.correlation.plot import heat_map

        return heat_map(result, self._groups, ax)

    def comparable(self, result: FsResult) -> dict[str, Any]:
        if (values := self.square_matrix()) is None:
            return super().comparable(result)
        matrix = pd.DataFrame(values, self._features, self._features, copy=False)
        return {"matrix": matrix, **super().comparable(result)}

    def tolerance(self, result: FsResult) -> float:
        method = METHODS.get(result.method.removeprefix("correlation_"))
        return method.tolerance if method else SAME_SCORE

    def likely_cause(self, ours: FsResult, theirs: FsResult, found: Findings) -> str:
        departures = set(ours.details.departures) ^ set(theirs.details.departures)
        if "values" in departures and (found.differing_values or found.undefined_in_one):
            return _THE_SWITCH.format("polychoric pairs with an empty cell or a search that fails")
        if found.undefined_in_one:
            where = listing(found.undefined_in_one, lambda place: f"({listing(place)})")
            return f"undefined in just one result: {where}. Check `na_rm` and `min_overlap`."
        if found.differing_values:
            return (
                "other values or rows. Check the data's digits, `na_rm`, `weights`, `sample_frac` "
                "and `seed`."
            )
        if ours.details.pruned != theirs.details.pruned:
            return "one of the two was called with prune=False."

        in_last_bit = _IN_LAST_BIT + " Pass as_in_r=True for R's." * ("ties" in departures)
        tie = max(found.tolerance, 1e-14)
        if len(found.lone_abs_r):
            thresholds = {ours.details.threshold, theirs.details.threshold} - {None}
            if len(thresholds) < 2 and "pairs" in departures:
                return _THE_SWITCH.format("pairs that share very few rows")
            on_threshold = len(thresholds) == 1 and found.lone_abs_r.max() - min(thresholds) <= tie
            return in_last_bit if on_threshold else "other thresholds."
        if found.parting is None:
            return in_last_bit
        if None not in found.parting and _is_tie(ours, theirs, found.parting[0] - 1, tie):
            return in_last_bit
        return "other rules, or other values of `keep`, `priority` or `target`."

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        saved = super().to_saved(matrix) | {"departures": list(self.departures), "matrix": None}
        if not matrix:
            return saved
        if self.corr_matrix is None:
            raise ValueError(
                'This result has no matrix to save. Select again with output_format="matrix", or '
                "leave out matrix=True."
            )
        form = "matrix" if self.corr_matrix.shape == (self.n_features,) * 2 else "data.frame"
        return saved | {"matrix": encode_numbers(self.square_matrix()), "matrix_format": form}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        saved, features, places, numbers = read.saved, read.features, read.positions, decode_numbers
        pairs = Pairs(*read.arrays("pairs", Var1=places, Var2=places, Correlation=numbers))
        kept = partial(places, or_none=True)
        groups = read.arrays("groups", kept=kept, dropped=places, correlation=numbers)
        columns = "dropped", "because_of", "correlation", "shared_rows"
        flags = {"partner_kept": lambda kept: decode_list(kept, bool)}
        reasons = read.table("reasons", *columns, because_of=read.labels, **flags)
        if not len(reasons) == len(groups[1]) == len(common["dropped"]):
            raise ValueError("its tables contradict its list of dropped columns")
        selected = np.bincount(groups[1], minlength=len(features)) == 0
        n_unmatched = len(reasons) - len(np.unique(pairs.across(selected)[1]))
        if (matrix := saved["matrix"]) is not None:
            values = numbers(matrix, 2).reshape(len(features), len(features))
            matrix = matrix_table(features, values, saved["matrix_format"] == "data.frame")
        return {
            "pairs": pair_table(features, pairs),
            "reasons": reasons
            if common["n_rows"] is None
            else reasons.astype({"shared_rows": int}),
            "corr_matrix": matrix,
            "threshold": None if saved["threshold"] is None else float(saved["threshold"]),
            "pruned": bool(saved["pruned"]),
            "departures": tuple(decode_list(saved["departures"], str)),
            "kinds": None if saved["kinds"] is None else read.kinds(),
            "_features": features,
            "_groups": Groups._make([*groups, n_unmatched]),
        }


def pair_table(labels: pd.Index, pairs: Pairs) -> pd.DataFrame:
    first, second = label_column(labels, pairs.first), label_column(labels, pairs.second)
    return pd.DataFrame({"Var1": first, "Var2": second, "Correlation": pairs.values}, copy=False)


def matrix_table(labels: pd.Index, matrix: Floats, is_long: bool) -> pd.DataFrame:
    if not is_long:
        return pd.DataFrame(matrix, labels.copy(), labels.copy(), copy=False)
    columns = np.arange(len(labels))
    first, second = np.tile(columns, len(labels)), np.repeat(columns, len(labels))
    return pair_table(labels, Pairs(first, second, matrix.reshape(-1)))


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
    members = label_positions([one["dropped"], other["dropped"]], labels)
    rest = np.delete(
        np.arange(len(labels)), [*members, *label_positions(ours.dropped[:step], labels)]
    )
    sums = np.nansum(np.abs(matrix[np.ix_(members, rest)]), axis=1)
    return bool(abs(sums[0] - sums[1]) <= tie * len(labels))
