"""Each column's VIF before and after the drops."""

import numpy as np
from matplotlib.axes import Axes

from fsel._base.labels import places
from fsel._results.plotting import (
    DROPPED,
    FAINT,
    KEPT,
    are_dropped,
    length_for,
    name_rows,
    new_axes,
)
from fsel._results.result import FsResult


def before_and_after(result: FsResult, ax: Axes | None) -> Axes:
    ranked = result.scores.sort_values(ascending=False, kind="stable")
    labels, before, threshold = ranked.index.tolist(), ranked.to_numpy(), result.details.threshold
    after = np.append(result.details.final_vif, np.nan)[places(labels, result.selected)]
    dropped, rows = are_dropped(result.dropped, labels), np.arange(len(labels))
    ax = ax or new_axes(7.5, length_for(len(labels)))

    finite = [value for value in (*before, threshold) if np.isfinite(value)]
    edge, is_exact = 3 * max(finite, default=1), np.isinf(before)
    before, size = np.minimum(before, edge), 36 if len(labels) <= 60 else 14
    ax.hlines(rows[~dropped], after[~dropped], before[~dropped], KEPT, linewidth=0.8)
    for values, chosen, name, style in (
        (before, ~dropped & ~is_exact, "before", {"facecolor": "white", "edgecolor": KEPT}),
        (after, ~dropped, "after", {"color": KEPT}),
        (before, dropped & ~is_exact, "dropped", {"color": DROPPED, "marker": "X"}),
        (before, is_exact, "infinite", {"color": FAINT, "marker": ">"}),
    ):
        if chosen.any():
            ax.scatter(values[chosen], rows[chosen], size, label=name, zorder=3, **style)  # type: ignore[arg-type]
    if np.isfinite(threshold):
        ax.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
    ax.set_xlim(0.9, edge * 1.3)
    ax.set_xscale("log")
    name_rows(ax, labels, dropped)
    ax.set_xlabel("VIF")
    ax.set_title(f"VIF: {dropped.sum():,} of {len(labels):,} dropped")
    ax.legend(loc="lower right")
    return ax
