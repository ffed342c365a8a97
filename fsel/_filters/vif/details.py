"""`VifDetails`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fsel._base.labels import label_positions
from fsel._base.messages import counted
from fsel._filters.vif.coding import Coding, model_matrix
from fsel._results.plotting import DROPPED, FAINT, KEPT, ranked_rows
from fsel._results.report import Verdict, in_words
from fsel._results.result import Coder, Details, FsResult
from fsel._results.saving import Reader, decode_list, decode_numbers, encode

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VifDetails(Details):
    """What `fs_vif` found.

    Attributes
    ----------
    final_vif
        The scores of the selected columns, among themselves.
    reasons
        A row per drop: `dropped`, its `vif` when it went, `because_of` (the columns that explain
        it most), and for a constant or an exact dependency the `relation`. With a preference, it
        says what taking the column back would do; `vif` may then be that of the one it `inflates`.
    aliased
        The `column`, `level` and `relation` of each level that others explain, and which
        `model_matrix` therefore leaves out.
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
    aliased: pd.DataFrame
    _codings: list[Coding] | None  # of the selected columns; older files have none

    filter_name: ClassVar[str] = "vif"
    saved_fields = ("threshold", "kinds", "final_vif", "aliased")
    pair_value = "VIF"
    scores_are = "VIFs before any drop"

    def headline(self) -> list[str]:
        if self.final_vif.empty:
            return []
        return [f"largest VIF {self.final_vif.max():.3g} (threshold {self.threshold:g})"]

    def remarks(self) -> list[str]:
        count = int(np.isinf(self.reasons["vif"].to_numpy(float)).sum())
        found = "1 exact dependency" if count == 1 else f"{count:,} exact dependencies"
        aliased = f"{counted(len(self.aliased), 'aliased level')}; see `details.aliased`"
        remarks = {f"{found}; see `details.reasons`": count, aliased: len(self.aliased)}
        return [remark for remark, how_many in remarks.items() if how_many]

    def explained(self, result: FsResult) -> Iterator[Verdict]:
        for dropped, vif, inflates, because_of, relation in self.reasons.itertuples(index=False):
            score = f"{vif:,.2f}, above the threshold of {self.threshold:g}"
            causes = in_words(because_of)
            reason = f"Its VIF is {score}, mostly because of {causes}."
            if isinstance(relation, str):
                what = "follows exactly from other columns" if because_of else "is constant"
                reason = f"It {what}: {relation}."
            elif pd.notna(inflates):
                reason = f"It would raise the VIF of {causes} to {score}."
            yield Verdict(dropped, "vif", because_of, vif, reason)

    def procedure(self, result: FsResult) -> str:
        order = [name for name in ("priority", "target") if result.options.get(name) is not None]
        return (
            f"columns that caused a variance inflation factor above {self.threshold:g} (on "
            f"{counted(self.n_rows or 0, 'complete row')}{''.join(f', by {x}' for x in order)})"
        )

    def facts(self, result: FsResult) -> pd.DataFrame:
        final = np.append(self.final_vif, np.nan)[
            label_positions(result.scores.index, result.selected)
        ]
        return super().facts(result).assign(final_vif=final)

    def coder(self) -> Coder:
        if self._codings is None:
            raise ValueError("A file from fsel 0.2 lacks the columns' levels. Run `fs_vif` again.")
        return partial(model_matrix, self.final_vif.index.tolist(), self._codings)

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        codings = self._codings and [encode(list(coding)) for coding in self._codings]
        return super().to_saved(matrix) | {"codings": codings}

    def draw(self, result: FsResult, ax: "Axes | None") -> "Axes":
        """Each column's VIF before and after the drops."""
        ax, order, dropped = ranked_rows(result, ax)
        before, rows = result.scores.to_numpy()[order], np.arange(len(order))
        after = self.facts(result)["final_vif"].to_numpy()[order]
        finite = [value for value in (*before, self.threshold) if np.isfinite(value)]
        edge, is_exact = 3 * max(finite, default=1), np.isinf(before)
        before, size = np.minimum(before, edge), 36 if len(rows) <= 60 else 14
        ax.hlines(rows[~dropped], after[~dropped], before[~dropped], KEPT, linewidth=0.8)
        for values, chosen, name, style in (
            (before, ~dropped & ~is_exact, "before", {"facecolor": "white", "edgecolor": KEPT}),
            (after, ~dropped, "after", {"color": KEPT}),
            (before, dropped & ~is_exact, "dropped", {"color": DROPPED, "marker": "X"}),
            (before, is_exact, "infinite", {"color": FAINT, "marker": ">"}),
        ):
            if chosen.any():
                ax.scatter(values[chosen], rows[chosen], size, label=name, zorder=3, **style)  # type: ignore[arg-type]
        if np.isfinite(self.threshold):
            ax.axvline(self.threshold, color="black", linestyle="--", label="threshold")
        ax.set_xlim(0.9, edge * 1.3)
        ax.set_xscale("log")
        ax.set_xlabel("VIF")
        ax.set_title(f"VIF: {dropped.sum():,} of {len(rows):,} dropped")
        ax.legend(loc="lower right")
        return ax

    def comparable(self, result: FsResult) -> dict[str, Any]:
        """1 / VIF, the share of variance left unexplained, whose error does not grow with it."""
        pairs = self.pairs.assign(VIF=1 / self.pairs["VIF"])
        return {"pairs": pairs, "scores": 1 / result.scores, "final_vif": 1 / self.final_vif}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        selected = read.features[label_positions(read.features, common["dropped"]) < 0]
        # Files from 0.2 have none of these three.
        read.saved["reasons"].setdefault("inflates", [None] * len(common["dropped"]))
        read.saved.setdefault("aliased", {"column": [], "level": [], "relation": []})
        if (codings := read.saved.get("codings")) is not None:
            codings = [Coding(*decode_list(x)) for x, _ in zip(codings, selected, strict=True)]
        reasons = "dropped", "vif", "inflates", "because_of", "relation"
        return super().read_fields(read, common) | {
            "reasons": read.table("reasons", *reasons, inflates=partial(read.labels, or_none=True)),
            "aliased": read.table("aliased", "column", "level", "relation", level=decode_list),
            "_codings": codings,
            "final_vif": pd.Series(decode_numbers(read.saved["final_vif"]), selected, name="vif"),
            "threshold": float(read.saved["threshold"]),
        }
