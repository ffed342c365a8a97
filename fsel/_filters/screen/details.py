"""`ScreenDetails`: what `fs_screen` found, and how to report, plot and save it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_list, label_positions
from fsel._base.messages import listing
from fsel._filters.screen.procedure import describe_screen
from fsel._filters.vif.model import ModelDetails
from fsel._results.display import reason_lines, short_name
from fsel._results.plotting import DROPPED, KEPT, new_axes
from fsel._results.report import Verdict
from fsel._results.result import FsResult
from fsel._results.saving import Reader, decode_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = ("missing", "constant", "identifier", "correlation", "vif")
_COPY = 0.999  # no honest predictor is so strongly associated with an outcome


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScreenDetails(ModelDetails):
    """What `fs_screen` found.

    Attributes
    ----------
    steps : dict of str to FsResult
        The results of `fs_correlation` and `fs_vif`, under "correlation" and "vif". A step that
        did not run has no entry.
    restored : list
        The columns that one of those steps dropped, and that fit the final selection after all.
    error_ratio : float
        The estimated error of a linear model on the selected columns, over that with `add_back`
        too. It is NaN without a target, or with too few rows to tell.
    add_back : list
        The dropped columns that would improve that model, in order.
    final_vif : pandas.Series
        The VIFs of the selected columns. It is empty without a VIF step.
    aliased : pandas.DataFrame
        The levels that `model_matrix` leaves out, as in `VifDetails`.
    reasons : pandas.DataFrame
        A row for each drop: the `dropped` column, the `step` that dropped it, the columns that it
        was dropped `because_of`, the deciding `value`, and the `reason` as a sentence.
    pairs : pandas.DataFrame
        A row for each column `Var1` because of which a column `Var2` was dropped, with the
        deciding `Value`.
    dropped : list
        The dropped columns, in the order in which they were dropped.
    redundant : list
        The columns that appear in `pairs`, in column order.
    kinds : pandas.Series
        How each column was read: "number", "ordered" or "nominal".
    n_features : int
        The number of columns examined.
    n_rows : int
        The number of rows used.
    n_incomplete : int
        The number of rows that were left out because they lack the target.
    n_complete : int or None
        The number of rows used that are complete in the selected columns, if it is known.
    columns : list
        The names of all of the table's columns, including the ignored ones.
    """

    steps: dict[str, FsResult]
    restored: list[Any]
    error_ratio: float
    add_back: list[Any]
    kinds: "pd.Series[str]"

    filter_name: ClassVar[str] = "screen"
    saved_fields = (
        "kinds",
        "restored",
        "final_vif",
        "aliased",
        "n_complete",
        "error_ratio",
        "add_back",
    )

    def remarks(self) -> list[str]:
        """Return a line that counts the drops of each step, and those on the model matrix."""
        counts = self.reasons["step"].value_counts(sort=False)
        remarks = []
        if not counts.empty:
            by_step = ", ".join(f"{step}: {count:,}" for step, count in counts.items())
            remarks.append(f"{by_step}; see `report()`")
        return remarks + super().remarks() + self._remarks_on_the_target()

    def _remarks_on_the_target(self) -> list[str]:
        """Return a line on the cost of the drops, and one on columns that may leak the target."""
        remarks = []
        if self.add_back:
            names = listing(self.add_back, short_name)
            remarks.append(f"linear model's error: {self.error_ratio:.3f} times that with {names}")
        elif self.dropped and self.error_ratio == 1:
            remarks.append("linear model's error: no dropped column would lower it")

        if "association" in self._facts:
            features = self.kinds.index
            is_selected = label_positions(features, self.dropped) < 0
            suspects = label_list(features, is_selected & (self._facts["association"] > _COPY))
            if suspects:
                names = listing(suspects, short_name)
                remarks.append(
                    f"a copy of the target? Its association exceeds {_COPY} with {names}"
                )
        return remarks

    def listed(self, result: FsResult) -> list[str]:
        """Return the drops with their reasons, for `summary`."""
        reasons = zip(self.dropped, self.reasons["reason"], strict=True)
        return reason_lines(list(reasons))

    def why_selected(self, result: FsResult) -> list[str]:
        """Return a sentence on each selected column."""
        if "vif" in self.steps:
            reasons = super().why_selected(result)
        else:
            reasons = ["It passed every check."] * len(result.selected)
        for position in label_positions(self.restored, result.selected).tolist():
            reasons[position] += " A step dropped it, but it fits the final selection."
        return reasons

    def explained(self, result: FsResult) -> Iterable[Verdict]:
        """Return each drop, with its reason as a sentence."""
        return (Verdict(*row) for row in self.reasons.itertuples(index=False))

    def procedure(self, result: FsResult) -> list[str]:
        """Return the sentences of `methods_text` that describe the steps."""
        return describe_screen(result)

    def facts(self, result: FsResult) -> pd.DataFrame:
        """Return the report's further columns: the screen's own, then those that its steps add."""
        facts = super().facts(result)
        final_vif = facts.pop("final_vif")
        for step in self.steps.values():
            # A column that did not reach this step has position -1, which reads the NaN.
            positions = label_positions(facts.index, step.scores.index)
            for name, values in step.details.facts(step).items():
                if name not in facts:
                    facts[name] = np.append(values, np.nan)[positions]
        if "vif" in self.steps:
            facts["final_vif"] = final_vif
        return facts

    def shown(self, result: FsResult) -> tuple[pd.DataFrame, str]:
        """Return the table for a notebook, and the call that gives all of it."""
        report = result.report().sort_values("status", kind="stable")  # dropped columns come first
        report.insert(0, "column", report.index.to_flat_index())
        return report, "report()"

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """Plot a bar for each step, with the columns that it left and those that it dropped."""
        if ax is None:
            ax = new_axes(8, 4.5)
        # None turns a step off. Its option has the step's name, except for `max_missing`.
        turned_off = {
            name.removeprefix("max_") for name, value in result.options.items() if value is None
        }
        steps = [step for step in _STEPS if step not in turned_off]

        n_left = self.n_features
        for row, step in enumerate(steps):
            dropped = self.reasons["dropped"][self.reasons["step"] == step].tolist()
            n_left -= len(dropped)
            widths = [n_left, len(dropped)]
            bars = ax.barh(row, widths, height=0.4, left=[0, n_left], color=[KEPT, DROPPED])
            caption = f" {len(dropped):,} dropped"
            if dropped:
                caption += f": {listing(dropped, short_name, 3)}"
            ax.text(0, row - 0.25, caption, size="small", parse_math=False, clip_on=True)

        ax.set_yticks(range(len(steps)), steps)
        ax.set(ylim=(len(steps) - 0.2, -0.6), xlabel="columns")
        ax.set_title(f"screen: {len(self.dropped):,} of {self.n_features:,} dropped")
        ax.legend(bars, ["left", "dropped"], loc="lower center", ncols=2, frameon=False)
        return ax

    def comparable(self, result: FsResult) -> dict[str, Any]:
        """Return the numbers that `compare` checks.

        A value above 1 is a VIF. It is compared as 1 / VIF, whose error does not grow with it.
        """
        values = self.pairs["Value"].astype(float)
        pairs = self.pairs.assign(Value=values.where(values <= 1, 1 / values))
        return {"pairs": pairs, "scores": result.scores}

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        """Return the fields in the form that a saved file holds."""
        steps = {name: step._saved(matrix) for name, step in self.steps.items()}
        return super().to_saved(matrix) | {"steps": steps}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Return the fields that `to_saved` wrote, as arguments for the constructor."""
        steps = {name: read.result(step) for name, step in read.saved["steps"].items()}
        reasons = read.table("reasons", *Verdict._fields)
        return super().read_fields(read, common) | {
            **cls.read_model(read, common["dropped"], has_vifs="vif" in steps),
            "reasons": reasons,
            "steps": steps,
            "restored": label_list(read.features, read.positions(read.saved["restored"])),
            "add_back": label_list(read.features, read.positions(read.saved["add_back"])),
            "error_ratio": float(decode_numbers([read.saved["error_ratio"]])[0]),
        }
