"""`BinRedundancyDetails`."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.numerics import SAME_SCORE
from fsel._results.plotting import DROPPED, KEPT, ranked_rows
from fsel._results.report import Verdict, in_words
from fsel._results.result import Details, FsResult
from fsel._results.saving import Reader, decode_list, encode

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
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
    saved_fields = ("n_evaluated", "n_skipped")

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        masks = self.reasons[label_positions(self.reasons["dropped"], self.dropped) >= 0]
        for dropped, reason, because_of, shares in masks.iloc[:, -4:].itertuples(index=False):
            if because_of:
                reason = f"its bins repeat what those of {in_words(because_of)} say of the classes"
            share = min((shares or {}).values(), default=np.nan)
            yield Verdict(dropped, self.filter_name, because_of, share, f"It was masked: {reason}.")

    def procedure(self, result: FsResult) -> str:
        share = result.options["min_share"]
        return f"features whose bins were redundant in a share of {share:g} of each class"

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """The ranked class scores."""
        ax, order, masked = ranked_rows(result, ax)
        scores, is_small = result.scores.to_numpy()[order], len(order) <= 60
        for chosen, colour, marker, name in (
            (~masked, KEPT, "o", "kept"),
            (masked, DROPPED, "X", "masked"),
        ):
            rows, size = np.flatnonzero(chosen), 40 if is_small else 12
            ax.hlines(rows, 0, scores[chosen], colour, linewidth=1 if is_small else 0.4)
            ax.scatter(scores[chosen], rows, size, colour, marker=marker, label=name)
        ax.set(
            xlabel="class score", title=f"bin redundancy: {masked.sum():,} of {len(order):,} masked"
        )
        ax.legend(loc="lower right")
        return ax

    def tolerance(self, result: FsResult) -> float:
        return SAME_SCORE

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        return super().to_saved(matrix) | {
            "bins": list(self.bins.values()),
            "by": None if self.masks is None else encode(self.masks.index.tolist()),
            "masks": None if self.masks is None else self.masks.to_numpy().tolist(),
        }

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        def shares(saved: object) -> list[dict[Hashable, float]]:
            return [{k: float(v) for k, v in by_class.items()} for by_class in decode_list(saved)]

        saved, masks, group = read.saved, None, {}
        if saved["masks"] is not None:
            groups = pd.Index(decode_list(saved["by"]), name="group")
            masks = pd.DataFrame(np.array(saved["masks"], bool), groups, read.features)
            group["group"] = lambda labels: decode_list(labels, Hashable)
        by, bins = list(group), decode_list(saved["bins"], list)
        reasons = *by, "dropped", "reason", "because_of"
        return {
            "pairs": read.table("pairs", *by, "Var1", "Var2", "Share", **group),
            "reasons": read.table("reasons", *reasons, shares=shares, **group),
            "bins": dict(zip(read.features.tolist(), bins, strict=True)),
            "masks": masks,
        } | {name: int(saved[name]) for name in cls.saved_fields}
