"""`BinRedundancyDetails`: what `fs_bin_redundancy` found, and how to report, plot and save it."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import counted, counted_or_no
from fsel._base.numerics import SAME_SCORE, Mask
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
    dropped : list
        The masked features, in the order in which they were masked. Under `by`, only those that
        every group masks.
    redundant : list
        The features that were masked by others, and those that masked them, in column order.
    reasons : pandas.DataFrame
        A row for each mask: the `dropped` feature, the `reason`, the partners that it was masked
        `because_of`, and the `shares` by class. Under `by`, it holds the masks of every group, and
        starts with the column `group`.
    pairs : pandas.DataFrame
        The masks that rest on a single partner: the partner `Var1`, the masked feature `Var2`, and
        the lowest `Share` of any class.
    bins : dict
        For each feature, a list that describes its bins in words. They are made from all rows.
    n_evaluated : int
        The number of combinations that were tested.
    n_skipped : int
        The number of combinations that were passed over because a member was already masked.
    masks : pandas.DataFrame or None
        Under `by`, True where a group (row) masks a feature (column). Otherwise None.
    n_features : int
        The number of columns examined.
    n_rows : int
        The number of rows used.
    n_incomplete : int
        Always 0, since missing values have a bin of their own.
    columns : list
        The names of all of the table's columns, including the ignored ones.
    """

    bins: dict[Hashable, list[str]]
    n_evaluated: int
    n_skipped: int
    masks: pd.DataFrame | None

    filter_name: ClassVar[str] = "bin_redundancy"
    saved_fields = ("n_evaluated", "n_skipped")

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        """Yield each mask of a dropped feature, with its reason as a sentence."""
        # Under `by`, a feature that only some groups mask has reasons, but is not dropped.
        is_dropped = label_positions(self.reasons["dropped"], self.dropped) >= 0
        reasons = self.reasons.loc[is_dropped, ["dropped", "reason", "because_of", "shares"]]
        for dropped, reason, because_of, shares in reasons.itertuples(index=False):
            if because_of:
                reason = f"its bins repeat what those of {in_words(because_of)} say of the classes"
            share = min(shares.values()) if shares else np.nan
            yield Verdict(dropped, self.filter_name, because_of, share, f"It was masked: {reason}.")

    def why_selected(self, result: FsResult) -> list[str]:
        """Return a sentence on each selected feature."""
        where = "" if self.masks is None else " in every group"
        reason = f"It was not found to repeat stronger features{where}."
        return [reason] * len(result.selected)

    def procedure(self, result: FsResult) -> list[str]:
        """Return the sentences of `methods_text` that describe the filter."""
        options = result.options
        is_pilz = options["test"] == "pilz"
        constant = "nearly constant" if is_pilz else "constant"
        test = ", by the test of the pilz classifier" if is_pilz else ""
        sentences = [
            f"We cut each column into at most {options['n_bins']} bins, with a further bin for any "
            "missing values, and ranked the columns by how well their bins separated the classes.",
            f"We removed {counted_or_no(len(self.dropped), 'column')} as {constant}, or as "
            f"the weakest of up to {options['max_order']} whose bins were redundant in over "
            f"{100 * options['min_share']:g}% of the rows of each class{test}.",
        ]
        if options["max_features"] is not None:
            sentences.append(f"Only the {options['max_features']:,} strongest columns were paired.")
        if options["max_combinations"] is not None:
            limit = counted(options["max_combinations"], "combination")
            sentences.append(f"We tested at most {limit} of each size.")
        if self.masks is not None:
            sentences.append(
                f"We did so in {counted(len(self.masks), 'group')} of rows, and removed a column "
                "only if every group did."
            )
        return sentences

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """Plot the class scores, from the highest to the lowest."""
        ax, order, is_masked = ranked_rows(result, ax)
        scores = result.scores.to_numpy()[order]
        is_small = len(order) <= 60
        size = 40 if is_small else 12
        linewidth = 1 if is_small else 0.4

        def mark(name: str, chosen: Mask, colour: str, marker: str) -> None:
            rows = np.flatnonzero(chosen)
            ax.hlines(rows, 0, scores[chosen], colour, linewidth=linewidth)
            ax.scatter(scores[chosen], rows, size, colour, marker=marker, label=name)

        mark("kept", ~is_masked, KEPT, "o")
        mark("masked", is_masked, DROPPED, "X")
        ax.set_xlabel("class score")
        ax.set_title(f"bin redundancy: {is_masked.sum():,} of {len(order):,} masked")
        ax.legend(loc="lower right")
        return ax

    def tolerance(self, result: FsResult) -> float:
        """Return the largest difference that `compare` takes for rounding."""
        return SAME_SCORE

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        """Return the fields in the form that a saved file holds."""
        return super().to_saved(matrix) | {
            "bins": list(self.bins.values()),
            "by": None if self.masks is None else encode(self.masks.index.tolist()),
            "masks": None if self.masks is None else self.masks.to_numpy().tolist(),
        }

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Return the fields that `to_saved` wrote, as arguments for the constructor."""
        saved = read.saved
        pair_columns = ["Var1", "Var2", "Share"]
        reason_columns = ["dropped", "reason", "because_of"]

        masks = None
        group_reader = {}
        if saved["masks"] is not None:
            groups = pd.Index(decode_list(saved["by"]), name="group")
            masks = pd.DataFrame(np.array(saved["masks"], bool), groups, read.features)
            # Under `by`, both tables start with the column `group`.
            pair_columns.insert(0, "group")
            reason_columns.insert(0, "group")
            group_reader["group"] = _decode_groups

        bins = decode_list(saved["bins"], list)
        return {
            "pairs": read.table("pairs", *pair_columns, **group_reader),
            "reasons": read.table(
                "reasons", *reason_columns, shares=_decode_shares, **group_reader
            ),
            "bins": dict(zip(read.features.tolist(), bins, strict=True)),
            "masks": masks,
            "n_evaluated": int(saved["n_evaluated"]),
            "n_skipped": int(saved["n_skipped"]),
        }


def _decode_groups(saved: object) -> list[Hashable]:
    """Return the saved column `group`."""
    return decode_list(saved, Hashable)


def _decode_shares(saved: object) -> list[dict[Hashable, float]]:
    """Return the saved column `shares`: for each mask, the share of each class."""
    return [
        {class_: float(share) for class_, share in by_class.items()}
        for by_class in decode_list(saved)
    ]
