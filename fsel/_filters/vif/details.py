"""`VifDetails`."""

from dataclasses import dataclass
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import places
from fsel._results.details import Details
from fsel._results.json_values import (
    decode_label_lists,
    decode_labels,
    decode_list,
    decode_numbers,
    decode_table,
    encode_numbers,
    encode_table,
)
from fsel._results.result import FsResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class VifDetails(Details):
    """What `fs_vif` found.

    Attributes
    ----------
    final_vif
        The scores of the selected columns, among themselves.
    reasons
        A row per drop: `dropped`, its `vif` when it went, `because_of` (the columns that explain
        it most), and for a constant or an exact dependency the `relation`.
    pairs
        The same drops, a row for each column `Var1` that explains `Var2`, with the latter's `VIF`.
    dropped, redundant
        The columns dropped, in drop order; those in `pairs`, in column order.
    kinds
        How each column was read: "number", "ordered" or "nominal".
    n_features, n_rows, columns, threshold
        The columns examined, the complete rows, all of the table's labels, and the argument.
    """

    final_vif: "pd.Series[float]"
    kinds: "pd.Series[str]"
    threshold: float

    filter_name: ClassVar[str] = "vif"

    def headline(self) -> list[str]:
        if self.final_vif.empty:
            return []
        return [f"largest VIF {self.final_vif.max():.3g} (threshold {self.threshold:g})"]

    def remarks(self) -> list[str]:
        count = int(np.isinf(self.reasons["vif"].to_numpy(float)).sum())
        found = "1 exact dependency" if count == 1 else f"{count:,} exact dependencies"
        return [f"{found}; see `details.reasons`"] if count else []

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        from fsel._filters.vif.plot import before_and_after

        return before_and_after(result, ax)

    def comparable(self, result: FsResult) -> dict[str, Any]:
        """1 / VIF, the share of variance left unexplained, whose error does not grow with it."""
        pairs = self.pairs.assign(VIF=1 / self.pairs["VIF"])
        return {"pairs": pairs, "scores": 1 / result.scores, "final_vif": 1 / self.final_vif}

    def tolerance(self, result: FsResult) -> float:
        return 1e-8

    def to_saved(self, features: pd.Index, matrix: bool) -> dict[str, Any]:
        return {
            "threshold": encode_numbers([self.threshold])[0],
            "kinds": self.kinds.tolist(),
            "final_vif": encode_numbers(self.final_vif),
            "pairs": encode_table(self.pairs, numbers="VIF"),
            "reasons": encode_table(self.reasons, numbers="vif"),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any], features: pd.Index, **common: Any) -> "VifDetails":
        selected = features[places(features, common["dropped"]) < 0]
        pairs, reasons = saved["pairs"], saved["reasons"]
        return cls(
            pairs=decode_table(
                Var1=decode_labels(pairs["Var1"], features),
                Var2=decode_labels(pairs["Var2"], features),
                VIF=decode_numbers(pairs["VIF"]),
            ),
            reasons=decode_table(
                dropped=decode_labels(reasons["dropped"], features),
                vif=decode_numbers(reasons["vif"]),
                because_of=decode_label_lists(reasons["because_of"], features),
                relation=decode_list(reasons["relation"], str, NoneType),
            ),
            final_vif=pd.Series(decode_numbers(saved["final_vif"]), selected, name="vif"),
            kinds=pd.Series(decode_list(saved["kinds"], str), features, name="kind"),
            threshold=float(saved["threshold"]),
            **common,
        )
