"""`BinRedundancyDetails`."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._results.details import Details
from fsel._results.json_values import (
    decode_label_lists,
    decode_labels,
    decode_list,
    decode_numbers,
    decode_table,
    encode,
    encode_table,
)
from fsel._results.result import FsResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class BinRedundancyDetails(Details):
    """What `fs_bin_redundancy` found.

    Attributes
    ----------
    dropped, redundant
        The features masked, in order; those and the features that masked them, in column order.
    reasons
        A row per mask: `dropped`, `reason`, `because_of` (the partners) and `shares` (by class).
        Under `by` it also has `group`, and holds every group's masks.
    pairs
        The masks that rest on one partner: `Var1` (the partner), `Var2`, and the lowest `Share`.
    bins
        Each feature's bins in words, in order, from all rows.
    n_evaluated, n_skipped
        Combinations tested; combinations passed over because a member was masked.
    masks
        Under `by`, True where a group (row) masks a feature (column); otherwise None.
    n_features, n_rows, columns
        The features examined, the rows, and all of the table's labels.
    """

    bins: dict[Hashable, list[str]]
    n_evaluated: int
    n_skipped: int
    masks: pd.DataFrame | None

    filter_name: ClassVar[str] = "bin_redundancy"

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        from fsel._filters.bins.plot import ranked_scores

        return ranked_scores(result, ax)

    def to_saved(self, features: pd.Index, matrix: bool) -> dict[str, Any]:
        return {
            "pairs": encode_table(self.pairs, numbers="Share"),
            "reasons": encode_table(self.reasons),
            "bins": list(self.bins.values()),
            "n_evaluated": self.n_evaluated,
            "n_skipped": self.n_skipped,
            "by": None if self.masks is None else encode(self.masks.index.tolist()),
            "masks": None if self.masks is None else self.masks.to_numpy().tolist(),
        }

    @classmethod
    def from_saved(
        cls, saved: dict[str, Any], features: pd.Index, **common: Any
    ) -> "BinRedundancyDetails":
        masks, pairs, reasons = saved["masks"], saved["pairs"], saved["reasons"]
        if masks is not None:
            groups = pd.Index(decode_list(saved["by"]), name="group")
            masks = pd.DataFrame(np.array(masks, bool), groups, features)
        shares = decode_list(reasons["shares"], dict)
        decode_list([share for by_class in shares for share in by_class.values()], float)

        def grouped(table: dict[str, Any]) -> dict[str, Any]:
            return {} if masks is None else {"group": decode_list(table["group"], Hashable)}

        return cls(
            pairs=decode_table(
                **grouped(pairs),
                Var1=decode_labels(pairs["Var1"], features),
                Var2=decode_labels(pairs["Var2"], features),
                Share=decode_numbers(pairs["Share"]),
            ),
            reasons=decode_table(
                **grouped(reasons),
                dropped=decode_labels(reasons["dropped"], features),
                reason=decode_list(reasons["reason"], str),
                because_of=decode_label_lists(reasons["because_of"], features),
                shares=shares,
            ),
            bins=dict(zip(features.tolist(), decode_list(saved["bins"], list), strict=True)),
            n_evaluated=int(saved["n_evaluated"]),
            n_skipped=int(saved["n_skipped"]),
            masks=masks,
            **common,
        )
