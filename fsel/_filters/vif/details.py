"""`VifDetails`: what `fs_vif` found, and how to report, plot and save it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.arguments import one_of
from fsel._base.labels import label_positions
from fsel._base.messages import counted, counted_or_no
from fsel._base.numerics import Floats, Mask
from fsel._filters.vif.model import ModelDetails
from fsel._results.plotting import DROPPED, FAINT, KEPT, ranked_rows
from fsel._results.report import Verdict, in_words, preference_in_words
from fsel._results.result import FsResult
from fsel._results.saving import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What was done about missing values, with a sentence for a methods section.
MISSING_TREATMENTS = {
    "none": "",
    "complete": "The VIFs were computed on complete cases, with {rows} in the end.",
    "em": (
        "As values were missing, the VIFs came from maximum-likelihood correlations, estimated "
        "from {rows} by the EM algorithm under a multivariate normal model."
    ),
    "mean": "For the VIFs, missing values were replaced by their column's mean.",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VifDetails(ModelDetails):
    """What `fs_vif` found.

    Attributes
    ----------
    final_vif : pandas.Series
        The scores of the selected columns, computed among themselves.
    reasons : pandas.DataFrame
        A row for each drop. `dropped` is the column, `vif` its score when it was dropped, and
        `because_of` lists the columns that explain it most. For a constant column or an exact
        dependency, `relation` gives the equation.

        With `priority` or `target`, a row says what taking the column back would do. If it would
        push another column over the threshold, `inflates` names that column and `vif` is that
        column's score.
    aliased : pandas.DataFrame
        A row for each level that other columns explain exactly, and which `model_matrix` therefore
        leaves out: `column`, `level` and `relation`.
    pairs : pandas.DataFrame
        The same drops as in `reasons`, with a row for each column `Var1` that explains a dropped
        column `Var2`, and the drop's `VIF`.
    dropped : list
        The dropped columns, in the order in which they were dropped.
    redundant : list
        The columns that appear in `pairs`, in column order.
    threshold : float
        The argument `threshold`.
    kinds : pandas.Series
        How each column was read: "number", "ordered" or "nominal".
    n_features : int
        The number of columns examined.
    n_rows : int
        The number of rows on which `final_vif` was computed.
    n_complete : int or None
        The number of those that are complete in the selected columns. None in an older file.
    columns : list
        The names of all of the table's columns, including the ignored ones.
    n_incomplete : int
        The number of rows that were left out because they have missing values.
    """

    kinds: "pd.Series[str]"
    threshold: float
    _missing_treatment: str  # a key of `MISSING_TREATMENTS`

    filter_name: ClassVar[str] = "vif"
    saved_fields = ("threshold", "kinds", "final_vif", "aliased", "n_complete")
    pair_value = "VIF"
    scores_are = "VIFs before any drop"

    def headline(self) -> list[str]:
        """Return the largest remaining VIF, for the first line of the display."""
        if self.final_vif.empty:
            return []
        return [f"largest VIF {self.final_vif.max():.3g} (threshold {self.threshold:g})"]

    def remarks(self) -> list[str]:
        """Return lines that count the exact dependencies and the aliased levels."""
        remarks = []
        n_exact = int(np.isinf(self.reasons["vif"].to_numpy(float)).sum())
        if n_exact:
            noun = "dependency" if n_exact == 1 else "dependencies"
            remarks.append(f"{n_exact:,} exact {noun}; see `details.reasons`")
        return remarks + super().remarks()

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        """Yield each drop, with its reason as a sentence."""
        for dropped, vif, inflates, because_of, relation in self.reasons.itertuples(index=False):
            score = f"{vif:,.2f}, above the threshold of {self.threshold:g}"
            if isinstance(relation, str) and because_of:
                reason = f"It follows exactly from other columns: {relation}."
            elif isinstance(relation, str):
                reason = f"It is constant: {relation}."
            elif pd.notna(inflates) and np.isinf(vif):
                reason = f"With it, {in_words(because_of)} would follow exactly from other columns."
            elif pd.notna(inflates):
                reason = f"It would raise the VIF of {in_words(because_of)} to {score}."
            else:
                reason = f"Its VIF is {score}, mostly because of {in_words(because_of)}."
            yield Verdict(dropped, "vif", because_of, vif, reason)

    def procedure(self, result: FsResult) -> list[str]:
        """Return the sentences of `methods_text` that describe the filter."""
        removed = f"We removed {counted_or_no(len(self.dropped), 'column')}"
        if np.isinf(self.threshold):
            aim = "no column was constant or an exact linear combination of the others"
        else:
            aim = f"no variance inflation factor (VIF) exceeded {self.threshold:g}"
        preference = preference_in_words(result.options)
        how = "removing the highest VIF first" if preference is None else f"preferring {preference}"
        sentences = [
            f"{removed}, so that {aim}, {how}." if self.dropped else f"{removed}, as {aim}."
        ]

        if (self.kinds == "nominal").any():
            sentences.append(
                "A nominal column was judged as a whole, by its generalised VIF to the power "
                "1/df (Fox and Monette 1992)."
            )
        if self.n_incomplete and self._missing_treatment != "complete":
            sentences.append(
                f"We left out {counted(self.n_incomplete, 'row')} without the outcome."
            )
        if self._missing_treatment != "none":
            rows = counted(self.n_rows or 0, "row")
            sentences.append(MISSING_TREATMENTS[self._missing_treatment].format(rows=rows))
        return sentences

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """Plot each column's VIF before and after the drops."""
        ax, order, is_dropped = ranked_rows(result, ax)
        is_kept = ~is_dropped
        rows = np.arange(len(order))
        before = np.asarray(result.scores, np.float64)[order]
        after = self.facts(result)["final_vif"].to_numpy()[order]

        inflaters = self.reasons["dropped"][self.reasons["inflates"].notna()].tolist()
        inflates = (label_positions(result.scores.index, inflaters) >= 0)[order]

        # Infinite scores are drawn at the right edge, well beyond all finite ones.
        finite = [value for value in (*before, self.threshold) if np.isfinite(value)]
        edge = 3 * max(finite, default=1)
        is_infinite = np.isinf(before)
        before = np.minimum(before, edge)

        size = 36 if len(rows) <= 60 else 14

        def mark(name: str, values: Floats, chosen: Mask, **style: Any) -> None:
            if chosen.any():
                ax.scatter(values[chosen], rows[chosen], size, label=name, zorder=3, **style)

        ax.hlines(rows[is_kept], after[is_kept], before[is_kept], KEPT, linewidth=0.8)
        mark("before", before, is_kept & ~is_infinite, facecolor="white", edgecolor=KEPT)
        mark("after", after, is_kept, color=KEPT)
        mark("dropped", before, is_dropped & ~is_infinite & ~inflates, color=DROPPED, marker="X")
        mark(
            "dropped for inflating another",
            before,
            ~is_infinite & inflates,
            color=DROPPED,
            marker="D",
        )
        mark("infinite", before, is_infinite, color=FAINT, marker=">")
        if np.isfinite(self.threshold):
            ax.axvline(self.threshold, color="black", linestyle="--", label="threshold")

        ax.set_xlim(0.9, edge * 1.3)
        ax.set_xscale("log")
        ax.set_xlabel("VIF")
        ax.set_title(f"VIF: {is_dropped.sum():,} of {len(rows):,} dropped")
        ax.legend(loc="lower right")
        return ax

    def comparable(self, result: FsResult) -> dict[str, Any]:
        """Return the numbers that `compare` checks, each as 1 / VIF.

        That is the share of variance left unexplained, whose error does not grow with the VIF.
        """
        pairs = self.pairs.assign(VIF=1 / self.pairs["VIF"])
        return {"pairs": pairs, "scores": 1 / result.scores, "final_vif": 1 / self.final_vif}

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        """Return the fields in the form that a saved file holds."""
        return super().to_saved(matrix) | {"missing_treatment": self._missing_treatment}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Return the fields that `to_saved` wrote, as arguments for the constructor."""
        saved = read.saved
        reason_columns = ("dropped", "vif", "inflates", "because_of", "relation")
        labels_or_none = partial(read.labels, or_none=True)
        return super().read_fields(read, common) | {
            **cls.read_model(read, common["dropped"], has_vifs=True),
            "reasons": read.table("reasons", *reason_columns, inflates=labels_or_none),
            "_missing_treatment": one_of(
                "missing_treatment", saved["missing_treatment"], tuple(MISSING_TREATMENTS)
            ),
            "threshold": float(saved["threshold"]),
        }
