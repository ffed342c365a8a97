"""The ranked class scores."""

import numpy as np
from matplotlib.axes import Axes

from fsel._results.plotting import DROPPED, KEPT, are_dropped, length_for, name_rows, new_axes
from fsel._results.result import FsResult


def ranked_scores(result: FsResult, ax: Axes | None) -> Axes:
    ranked = result.scores.sort_values(ascending=False, kind="stable")
    labels, scores = ranked.index.tolist(), ranked.to_numpy()
    masked, is_small = are_dropped(result.dropped, labels), len(labels) <= 60
    ax = ax or new_axes(7, length_for(len(labels)))
    for chosen, colour, marker, name in (
        (~masked, KEPT, "o", "kept"),
        (masked, DROPPED, "X", "masked"),
    ):
        places = np.flatnonzero(chosen)
        ax.hlines(places, 0, scores[chosen], colour, linewidth=1 if is_small else 0.4)
        ax.scatter(
            scores[chosen], places, 40 if is_small else 12, colour, marker=marker, label=name
        )
    name_rows(ax, labels, masked)
    ax.set_xlabel("class score")
    ax.set_title(f"bin redundancy: {masked.sum():,} of {len(labels):,} masked")
    ax.legend(loc="lower right")
    return ax
