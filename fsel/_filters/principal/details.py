"""`PrincipalDetails`: what `fs_principal` found, and how to report, plot and read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import counted
from fsel._measures.methods import METHODS, statistic_in_words
from fsel._results.plotting import KEPT, name_ticks, new_axes, room_for_names
from fsel._results.report import Verdict, deletion_in_words
from fsel._results.result import Details, FsResult
from fsel._results.saving import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PrincipalDetails(Details):
    """What `fs_principal` found.

    Attributes
    ----------
    path : pandas.DataFrame
        A row for each step: the `column` that entered, and the mean R² `explained` so far.
    reasons : pandas.DataFrame
        A row for each `dropped` column, with its `r_squared` on the selected columns. That is NaN
        for a constant column.
    dropped : list
        The columns that were not selected, in column order.
    pairs : pandas.DataFrame
        Always empty, since no pair of columns decides a drop.
    redundant : list
        Always empty, like `pairs`.
    kinds : pandas.Series
        How each column was read: "number", "ordered" or "nominal".
    n_features : int
        The number of columns examined.
    n_rows : int or None
        The number of rows used, or None for a precomputed matrix.
    columns : list
        The names of all of the table's columns, including the ignored ones.
    n_incomplete : int
        The number of rows that were left out because they have missing values.
    """

    path: pd.DataFrame
    kinds: "pd.Series[str]"

    filter_name: ClassVar[str] = "principal"
    saved_fields = ("path", "kinds")
    scores_are = "R² on the selected columns"

    def headline(self) -> list[str]:
        """Return the share of variance explained, for the first line of the display."""
        return [f"{self.path['explained'].iloc[-1]:.1%} of the variance explained"]

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        """Yield each drop, with its reason as a sentence."""
        for dropped, r_squared in self.reasons.itertuples(index=False):
            if r_squared >= 0:
                reason = f"The selected columns explain {r_squared:.1%} of its variance."
            else:  # NaN
                reason = "It is constant."
            yield Verdict(dropped, "principal", [], r_squared, reason)

    def why_selected(self, result: FsResult) -> list[str]:
        """Return a sentence on each selected column."""
        steps = label_positions(result.selected, self.path["column"].tolist())
        explained = self.path["explained"].to_numpy()
        return [
            f"It entered at step {step + 1}, after which {explained[step]:.1%} was explained."
            for step in steps.tolist()
        ]

    def procedure(self, result: FsResult) -> list[str]:
        """Return the sentences of `methods_text` that describe the filter."""
        statistic = statistic_in_words(result.options["method"], set(self.kinds))
        sentences = [f"We measured each pair of columns by {statistic}."]

        na_rm = result.options["na_rm"]
        if na_rm in ("complete", "pairwise"):
            sentences.append(deletion_in_words(na_rm, self.n_incomplete))
        elif na_rm == "em" and result.scores.count() >= (self.n_rows or 0):
            sentences.append("Any missing values were replaced by their column's mean.")
        elif na_rm == "em":
            sentences.append("Any missing values were allowed for by the EM algorithm.")
        elif self.n_rows is not None:
            sentences.append("No values were missing in the columns that varied.")
        if na_rm == "pairwise" or not METHODS[result.options["method"]].is_semi_definite:
            sentences.append("The matrix was made positive semi-definite if need be.")

        sentences.append(
            f"We chose {counted(len(self.path), 'principal variable')} (McCabe 1984) by forward "
            "selection, each time adding the column that explained the most of what remained. "
            f"They explained {self.path['explained'].iloc[-1]:.1%} of the standardised variance."
        )
        return sentences

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """Plot the share of variance explained as the columns enter."""
        if ax is None:
            ax = new_axes(7.5, 4.5)
        n_steps = len(self.path)
        steps = np.arange(1, n_steps + 1)
        ax.plot(steps, self.path["explained"], "o-", color=KEPT, markersize=3, clip_on=False)

        if n_steps <= room_for_names(ax):
            names = self.path["column"].tolist()
            is_dropped = np.zeros(n_steps, bool)
            name_ticks(ax.xaxis, steps, names, is_dropped, n_steps, rotation=90)
        ax.set(xlabel="order of entry", ylabel="share of variance explained", ylim=(0, 1))
        ax.set_title(f"principal variables: {n_steps:,} of {self.n_features:,} kept")
        return ax

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Return the fields that `to_saved` wrote, as arguments for the constructor."""
        path = read.table("path", "column", "explained")
        reasons = read.table("reasons", "dropped", "r_squared")
        return super().read_fields(read, common) | {"path": path, "reasons": reasons}
