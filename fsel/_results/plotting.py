"""What the filters' pictures share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel._base.labels import label_positions
from fsel._base.numerics import Ints, Mask
from fsel._results.display import short_name
from fsel._results.result import FsResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEPT, DROPPED, FAINT = "#2166ac", "#e08214", "#6b6b6b"
MOST_NAMED = 150  # what the largest figure holds in the smallest text
_SMALLEST_TEXT = 5  # points


def new_axes(width: float, height: float) -> "Axes":
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="compressed")[1]


def length_for(n_names: int) -> float:
    """In inches, for an axis with so many names."""
    return float(np.clip(3.5 + 0.12 * min(n_names, MOST_NAMED), 4.5, 15))


def room_for_names(ax: "Axes") -> int:
    """How many names the vertical axis can show."""
    return min(MOST_NAMED, int(_height_in_points(ax) / _SMALLEST_TEXT))


def _height_in_points(ax: "Axes") -> float:
    return 72 * ax.bbox.height / ax.figure.dpi


def name_ticks(
    axis: Any, ticks: Any, labels: Sequence[Any], dropped: Mask, n_slots: int, **style: Any
) -> None:
    """`n_slots` is how many names would fill the axis."""
    size = np.clip(0.8 * _height_in_points(axis.axes) / max(n_slots, 1), _SMALLEST_TEXT, 10)
    names = [short_name(label, 24) for label in labels]
    axis.set_ticks(ticks, names, parse_math=False, size=size, **style)
    for text, is_dropped in zip(axis.get_ticklabels(), dropped, strict=True):
        if is_dropped:
            text.set(color=FAINT, style="italic")


def ranked_rows(result: FsResult, ax: "Axes | None") -> tuple["Axes", Ints, Mask]:
    """A chart with a named row for each column, by falling score; their order; and the dropped."""
    order, labels = np.argsort(-result.scores.to_numpy(), kind="stable"), result.scores.index
    ax = ax or new_axes(7.5, length_for(len(order)))
    dropped = label_positions(labels[order], result.dropped) >= 0
    if len(order) <= room_for_names(ax):
        name_ticks(ax.yaxis, np.arange(len(order)), labels[order].tolist(), dropped, len(order))
    else:
        ax.set_ylabel("rank")
    ax.set_ylim(len(order) - 0.3, -0.7)
    return ax, order, dropped
