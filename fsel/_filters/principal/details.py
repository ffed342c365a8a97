"""`PrincipalDetails`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._results.plotting import KEPT, name_ticks, new_axes, room_for_names
from fsel._results.report import Verdict
from fsel._results.result import Details, FsResult
from fsel._results.saving import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PrincipalDetails(Details):
    """What `fs_principal` found. No pair decides, so `pairs` and `redundant` are empty.

    Attributes
    ----------
    path
        A row per step: the `column` that entered, and the mean R² `explained` so far.
    reasons
        Each `dropped` column, with its `r_squared` on the selected ones; NaN for a constant.
    dropped, kinds, n_features, n_rows, columns
        As in `CorrelationDetails`.
    """

    path: pd.DataFrame
    kinds: "pd.Series[str]"

    filter_name: ClassVar[str] = "principal"
    saved_fields = ("path", "kinds")
    scores_are = "R² on the selected columns"

    def headline(self) -> list[str]:
        return [f"{self.path['explained'].iloc[-1]:.1%} of the variance explained"]

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        for dropped, share in self.reasons.itertuples(index=False):
            reason = f"The selected columns explain {share:.1%} of its variance."
            reason = reason if share >= 0 else "It is constant."
            yield Verdict(dropped, "principal", [], share, reason)

    def procedure(self, result: FsResult) -> str:
        return f"all but the principal variables ({result.options['method']}; {self.headline()[0]})"

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """The share explained as the columns enter."""
        ax, steps = ax or new_axes(7.5, 4.5), np.arange(len(self.path)) + 1
        ax.plot(steps, self.path["explained"], "o-", color=KEPT, markersize=3, clip_on=False)
        if len(steps) <= room_for_names(ax):
            names = self.path["column"].tolist()
            name_ticks(ax.xaxis, steps, names, np.zeros(len(steps), bool), len(steps), rotation=90)
        ax.set(xlabel="order of entry", ylabel="share of variance explained", ylim=(0, 1))
        ax.set_title(f"principal variables: {len(steps):,} of {self.n_features:,} kept")
        return ax

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        path = read.table("path", "column", "explained")
        reasons = read.table("reasons", "dropped", "r_squared")
        return super().read_fields(read, common) | {"path": path, "reasons": reasons}
