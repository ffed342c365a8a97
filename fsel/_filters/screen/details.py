"""`ScreenDetails`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import listing
from fsel._results.display import short_name
from fsel._results.plotting import DROPPED, KEPT, new_axes
from fsel._results.report import Verdict, in_words
from fsel._results.result import Coder, Details, FsResult
from fsel._results.saving import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = ("missing", "constant", "identifier", "correlation", "vif")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScreenDetails(Details):
    """What `fs_screen` found.

    Attributes
    ----------
    steps
        The results of `fs_correlation` and `fs_vif`, by the names of the steps that ran.
    reasons
        A row per drop: `dropped`, `step`, `because_of`, `value` and `reason`.
    pairs
        A row for each column `Var1` that `Var2` went for, with the deciding `Value`.
    dropped, redundant, kinds, n_features, n_rows, columns
        As in `CorrelationDetails`.
    """

    steps: dict[str, FsResult]
    kinds: "pd.Series[str]"

    filter_name: ClassVar[str] = "screen"
    saved_fields = ("kinds",)
    scores_are = "shares missing"

    def remarks(self) -> list[str]:
        counts = self.reasons["step"].value_counts(sort=False)
        by_step = ", ".join(f"{step}: {n:,}" for step, n in counts.items())
        return [f"{by_step}; see `report()`"] if by_step else []

    def explained(self, result: FsResult) -> Iterable[Verdict]:
        return map(Verdict._make, self.reasons.itertuples(index=False))

    def procedure(self, result: FsResult) -> str:
        limit, nearly = result.options["max_missing"], result.options["near_constant"]
        parts = [] if limit is None else [f"columns with over {100 * limit:g}% missing"]
        parts += ["constant" + " or nearly constant" * nearly + " columns", "identifiers"]
        return in_words(parts + [step.details.procedure(step) for step in self.steps.values()])

    def facts(self, result: FsResult) -> pd.DataFrame:
        facts = super().facts(result)
        for step in self.steps.values():
            at = label_positions(facts.index, step.scores.index)
            for name, values in step.details.facts(step).items():
                facts[name] = facts.get(name, np.append(values, np.nan)[at])
        return facts

    def shown(self, result: FsResult) -> tuple[pd.DataFrame, str]:
        report = result.report().sort_values("status", kind="stable")  # the dropped come first
        report.insert(0, "column", report.index.to_flat_index())
        return report, "report()"

    def coder(self) -> Coder:
        step: FsResult[Details] | None = self.steps.get("vif")
        return step.details.coder() if step else super().coder()

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """The columns that each step left, and those that it removed."""
        ax, left, reasons = ax or new_axes(8, 4.5), self.n_features, self.reasons
        is_off = {name.removeprefix("max_") for name, x in result.options.items() if x is None}
        steps = [step for step in _STEPS if step not in is_off]
        for row, step in enumerate(steps):
            gone = reasons["dropped"][reasons["step"] == step].tolist()
            left -= len(gone)
            bars = ax.barh(row, [left, len(gone)], 0.4, [0, left], color=[KEPT, DROPPED])
            names = f"{len(gone):,} dropped" + f": {listing(gone, short_name, 3)}" * bool(gone)
            ax.text(0, row - 0.25, f" {names}", size="small", parse_math=False, clip_on=True)
        ax.set_yticks(range(len(steps)), steps)
        ax.set(ylim=(len(steps) - 0.2, -0.6), xlabel="columns")
        ax.set_title(f"screen: {len(self.dropped):,} of {self.n_features:,} dropped")
        ax.legend(bars, ["left", "dropped"], loc="lower center", ncols=2, frameon=False)
        return ax

    def comparable(self, result: FsResult) -> dict[str, Any]:
        """A VIF goes by its inverse, whose error does not grow with it."""
        values = self.pairs["Value"].astype(float)
        pairs = self.pairs.assign(Value=values.where(values <= 1, 1 / values))
        return {"pairs": pairs, "scores": result.scores}

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        steps = {name: step._saved(matrix) for name, step in self.steps.items()}
        return super().to_saved(matrix) | {"steps": steps}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        steps = {name: read.result(step) for name, step in read.saved["steps"].items()}
        reasons = read.table("reasons", *Verdict._fields)
        return super().read_fields(read, common) | {"reasons": reasons, "steps": steps}
