"""The colours, figure sizes and axes of column names that the filters' plots share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel._base.labels import label_positions
from fsel._base.numerics import Ints, Mask
from fsel._results.display import short_name
from fsel._results.result import FsResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from numpy.typing import ArrayLike

KEPT = "#2166ac"  # blue
DROPPED = "#e08214"  # orange
FAINT = "#6b6b6b"  # grey

MOST_NAMED = 150  # the names that the largest figure holds in the smallest text
_SMALLEST_TEXT = 5  # points
_LARGEST_TEXT = 10
_POINTS_PER_INCH = 72


def new_axes(width: float, height: float) -> "Axes":
    """Return the axes of a new figure of this size in inches."""
    import matplotlib.pyplot as plt

    _, ax = plt.subplots(figsize=(width, height), layout="compressed")
    return ax


def length_for(n_names: int) -> float:
    """Return the length in inches of a figure's side that shows `n_names` column names."""
    return float(np.clip(3.5 + 0.12 * min(n_names, MOST_NAMED), 4.5, 15))


def room_for_names(ax: "Axes") -> int:
    """Return how many column names the vertical axis can show."""
    return min(MOST_NAMED, int(_height_in_points(ax) / _SMALLEST_TEXT))


def _height_in_points(ax: "Axes") -> float:
    """Return the height of the axes in the unit of font sizes."""
    return _POINTS_PER_INCH * ax.bbox.height / ax.figure.dpi


def name_ticks(
    axis: "Axis",
    ticks: "ArrayLike",
    labels: Sequence[Any],
    dropped: Mask,
    n_slots: int,
    **style: Any,
) -> None:
    """Write column names at the ticks of an axis, the dropped ones in grey italics.

    `labels` and `dropped` have an item for each tick. `n_slots` is the number of names that
    would fill the axis, which decides the font size.
    """
    fitting_size = 0.8 * _height_in_points(axis.axes) / max(n_slots, 1)
    size = np.clip(fitting_size, _SMALLEST_TEXT, _LARGEST_TEXT)
    names = [short_name(label, 24) for label in labels]
    axis.set_ticks(ticks, names, parse_math=False, size=size, **style)
    for text, is_dropped in zip(axis.get_ticklabels(), dropped, strict=True):
        if is_dropped:
            text.set(color=FAINT, style="italic")


def ranked_rows(result: FsResult, ax: "Axes | None") -> tuple["Axes", Ints, Mask]:
    """Set up a chart with a row for each column, the highest score at the top.

    Returns the axes, the position in `result.scores` of each row's column, and whether each
    row's column was dropped.
    """
    order = np.argsort(-result.scores.to_numpy(), kind="stable")
    labels = result.scores.index[order]
    dropped = label_positions(labels, result.dropped) >= 0
    n_rows = len(order)

    if ax is None:
        ax = new_axes(7.5, length_for(n_rows))
    if n_rows <= room_for_names(ax):
        name_ticks(ax.yaxis, np.arange(n_rows), labels.tolist(), dropped, n_rows)
    else:
        ax.set_ylabel("rank")
    ax.set_ylim(n_rows - 0.3, -0.7)  # reversed, so that the first row is at the top
    return ax, order, dropped
