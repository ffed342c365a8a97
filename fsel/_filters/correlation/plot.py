"""The heat map of a correlation result.

A group is a selected column together with the dropped columns that it stands for. The selected
column is called the group's leader. The heat map draws the columns of each group side by side.
"""

from collections.abc import Hashable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.transforms import offset_copy
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from fsel._base.labels import label_positions
from fsel._base.numerics import Floats, Ints, Mask
from fsel._pairs.groups import Groups
from fsel._pairs.scan import as_abs_r
from fsel._results.plotting import FAINT, length_for, name_ticks, new_axes, room_for_names
from fsel._results.result import FsResult

_MOST_ALL_NAMED = 80  # columns whose names stay legible on both axes
_MOST_WRITTEN = 15  # columns whose cells have room for a number
_MOST_PIXELS = 500  # fewer than the figure has, so that no flagged pair is lost
_MOST_OPTIMALLY_ORDERED = 400  # columns; the optimal order of a larger tree is slow to find

_UNDEFINED_COLOUR = "#8c8c8c"
_LUMINANCE_WEIGHTS = (0.3, 0.6, 0.1)  # of red, green and blue
_POINTS_PER_INCH = 72
_CONNECTOR_LENGTH = 0.05  # of the line from a name to its row, as a share of the axes' side


def heat_map(result: FsResult, groups: Groups, ax: Axes | None) -> Axes:
    """Draw the correlations on `ax`, or on a new figure if that is None, and return the axes.

    If the result holds no matrix, only the flagged pairs are drawn.
    """
    matrix = result.details.square_matrix()
    title = result.method.removeprefix("correlation_")
    leaders = _group_leaders(groups, len(result.scores))
    if matrix is not None:
        order = _grouped_order(_clustered_order(matrix), leaders)
        image = _matrix_image(matrix, order)
    else:
        order, image = _flagged_pairs_image(result, leaders)
        title += ", flagged pairs only"

    n_shown = len(order)
    labels = result.scores.index[order].tolist()
    is_dropped = label_positions(labels, result.dropped) >= 0
    if ax is None:
        ax = _new_axes_for(is_dropped)
    ax.set_title(f"{title}: {len(result.dropped):,} of {len(result.scores):,} dropped", pad=14)
    if n_shown == 0:
        ax.text(0.5, 0.5, "No pair is flagged", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax

    _paint(ax, image, n_shown, result.details.threshold, flagged_only=matrix is None)

    group_starts = np.flatnonzero(np.diff(leaders[order], prepend=-1))
    group_sizes = np.diff(group_starts, append=n_shown)
    if n_shown <= min(_MOST_ALL_NAMED, room_for_names(ax)):
        name_ticks(ax.yaxis, np.arange(n_shown), labels, is_dropped, n_shown)
        name_ticks(ax.xaxis, np.arange(n_shown), labels, is_dropped, n_shown, rotation=90)
    else:
        _name_selected_columns(ax, labels, is_dropped, np.repeat(group_sizes, group_sizes))

    legend_handles: list[Artist] = []
    if is_dropped.any():
        legend_handles.append(_mark_dropped_columns(ax, is_dropped))
    is_framed = group_sizes > 1
    if is_framed.any():
        frame = _frame_groups(ax, group_starts[is_framed], group_sizes[is_framed], n_shown)
        legend_handles.append(frame)
    if matrix is not None and np.isnan(matrix[np.triu_indices(n_shown, 1)]).any():
        legend_handles.append(Patch(color=_UNDEFINED_COLOUR, label="undefined"))
    if legend_handles:
        _add_legend(ax, legend_handles)
    return ax


def _group_leaders(groups: Groups, n_columns: int) -> Ints:
    """Return, for each column, the index of the selected column that stands for it.

    A selected column is its own leader. So is a dropped column that has no defined correlation
    with any selected one.
    """
    leaders = np.arange(n_columns)
    leaders[groups.dropped] = np.where(groups.kept < 0, groups.dropped, groups.kept)
    return leaders


def _clustered_order(matrix: Floats) -> Ints:
    """Return the column indices in the order of an average-linkage clustering on 1 − |r|."""
    n_columns = len(matrix)
    if n_columns < 3:
        return np.arange(n_columns)
    distances = 1 - as_abs_r(squareform(matrix, checks=False)).clip(max=1)
    tree = linkage(distances, "average", optimal_ordering=n_columns <= _MOST_OPTIMALLY_ORDERED)
    return np.asarray(leaves_list(tree))


def _grouped_order(order: Ints, leaders: Ints) -> Ints:
    """Return `order`, with the members of each group gathered at their leader's position."""
    positions = np.argsort(order)
    return np.lexsort((positions, positions[leaders]))


def _matrix_image(matrix: Floats, order: Ints) -> Floats:
    """Return the matrix in this order as a square image, ignoring its diagonal.

    The image has at most `_MOST_PIXELS` rows. If several cells must share a pixel, it shows the
    one with the largest absolute value.
    """
    n_pixels = min(len(order), _MOST_PIXELS)
    strips = np.array_split(order, n_pixels)
    strip_lengths = [len(strip) for strip in strips]
    strip_starts = np.cumsum([0, *strip_lengths[:-1]])

    image = np.empty((n_pixels, n_pixels))
    for pixel_row, rows in enumerate(strips):
        is_diagonal = rows[:, None] == order
        cells = np.where(is_diagonal, np.nan, matrix[np.ix_(rows, order)])
        # Reduce over the strip's rows, and then over each pixel's columns. Both skip NaN.
        lowest = np.fmin.reduceat(np.fmin.reduce(cells), strip_starts)
        highest = np.fmax.reduceat(np.fmax.reduce(cells), strip_starts)
        image[pixel_row] = np.where(-lowest > highest, lowest, highest)
    return image


def _flagged_pairs_image(result: FsResult, leaders: Ints) -> tuple[Ints, Floats]:
    """Return the indices of the columns to show, in order, and a square image of their pairs.

    The columns are those in flagged pairs, and their leaders. A pixel shows the strongest flagged
    pair that falls on it, and is NaN if there is none.
    """
    labels = result.scores.index.to_flat_index()
    # Weakest first, so that a stronger pair overwrites a weaker one in the same pixel.
    pairs = result.pairs[::-1]
    first = labels.get_indexer(pd.Index(pairs["Var1"]))
    second = labels.get_indexer(pd.Index(pairs["Var2"]))

    members = np.concatenate([first, second])
    order = _grouped_order(np.arange(len(labels)), leaders)
    is_shown = np.isin(order, np.concatenate([members, leaders[members]]))
    order = order[is_shown]

    n_pixels = min(len(order), _MOST_PIXELS)
    pixel_of_column = np.zeros(len(labels), np.intp)
    pixel_of_column[order] = np.arange(len(order)) * n_pixels // max(len(order), 1)

    image = np.full((n_pixels, n_pixels), np.nan)
    image[pixel_of_column[first], pixel_of_column[second]] = pairs["Correlation"]
    image[pixel_of_column[second], pixel_of_column[first]] = pairs["Correlation"]
    return order, image


def _new_axes_for(is_dropped: Mask) -> Axes:
    """Return the axes of a new figure with room for the shown columns and the colour bar."""
    n_shown = len(is_dropped)
    n_named = n_shown if n_shown <= _MOST_ALL_NAMED else int((~is_dropped).sum())
    inches_for_cells = min(n_shown / 2, 6.5)
    side = max(length_for(n_named), inches_for_cells)
    return new_axes(side + 1.3, side)


def _paint(
    ax: Axes, image: Floats, n_shown: int, threshold: float | None, flagged_only: bool
) -> None:
    """Draw the image, and a colour bar that marks the threshold.

    The scale is fixed, so that two figures can be compared. If each column has a pixel of its own,
    this overwrites the diagonal of `image` with 1.
    """
    if len(image) == n_shown:
        np.fill_diagonal(image, 1)

    has_negative = bool((image < 0).any())
    colour_map = plt.get_cmap("RdBu_r" if has_negative else "Reds")
    nan_colour = "white" if flagged_only else _UNDEFINED_COLOUR
    painted = ax.imshow(
        image,
        colour_map.with_extremes(bad=nan_colour),
        vmin=-1 if has_negative else 0,
        vmax=1,
        extent=(-0.5, n_shown - 0.5, n_shown - 0.5, -0.5),
        interpolation="nearest",
        # Resampling colours would take four times the memory that resampling values does.
        interpolation_stage="data",
    )

    colour_bar = ax.figure.colorbar(painted, ax=ax, shrink=0.6, aspect=25)
    if threshold is not None:
        marks = {threshold, -threshold} if has_negative else {threshold}
        for mark in marks:
            colour_bar.ax.axhline(mark, -0.4, 1.4, color="black", linewidth=2, clip_on=False)
        colour_bar.ax.set_title(f"line: {threshold:g}", size="small", loc="left")

    if n_shown <= _MOST_WRITTEN:
        _write_values(ax, image, painted)


def _write_values(ax: Axes, image: Floats, painted: AxesImage) -> None:
    """Write each defined correlation in its cell, in a colour that is legible there."""
    side_in_points = _POINTS_PER_INCH * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi
    cell_in_points = side_in_points / len(image)
    font_size = min(11, cell_in_points / 3.6)

    for (row, column), value in np.ndenumerate(image):
        if row == column or np.isnan(value):
            continue
        red_green_blue = painted.to_rgba(np.asarray(value))[:3]
        is_dark = np.dot(red_green_blue, _LUMINANCE_WEIGHTS) < 0.5
        colour = "white" if is_dark else "black"
        text = f"{value:.2f}".replace("-", "−")
        ax.text(column, row, text, color=colour, ha="center", va="center", size=font_size)


def _name_selected_columns(
    ax: Axes, labels: list[Hashable], is_dropped: Mask, group_sizes: Ints
) -> None:
    """Name the selected columns on the vertical axis, with a line from each name to its row.

    `labels`, `is_dropped` and `group_sizes` have an entry for each shown column. If there is no
    room for all the selected columns, those that lead the largest groups are named.
    """
    n_shown = len(labels)
    most_names = room_for_names(ax)
    selected = np.flatnonzero(~is_dropped)
    largest_group_first = np.argsort(-group_sizes[selected], kind="stable")
    rows = np.sort(selected[largest_group_first[:most_names]])

    n_slots = max(len(rows), min(most_names, 40))
    positions = _spread_out(rows, n_shown, n_slots)
    name_ticks(ax.yaxis, positions, [labels[row] for row in rows], is_dropped[rows], n_slots)

    connector_in_points = _CONNECTOR_LENGTH * _POINTS_PER_INCH * ax.bbox.height / ax.figure.dpi
    ax.tick_params(axis="y", length=0, pad=connector_in_points + 4)
    segments = [
        [(-_CONNECTOR_LENGTH, position), (0, row)]
        for position, row in zip(positions, rows, strict=True)
    ]
    connectors = LineCollection(
        segments, transform=ax.get_yaxis_transform(), color=FAINT, linewidth=0.5, clip_on=False
    )
    ax.add_collection(connectors, autolim=False)

    names_all = len(rows) == len(selected)
    named = "the selected ones" if names_all else f"the {len(rows)} largest groups"
    ax.set_xticks([])
    ax.set_xlabel(f"{n_shown:,} columns, with {named} named")


def _spread_out(rows: Ints, n_shown: int, n_slots: int) -> Floats:
    """Return a position near each of the ascending `rows`, at least one slot from the next.

    The axis runs from 0 to `n_shown` − 1, and is divided into `n_slots` slots.
    """
    # Subtract k slots from the k-th position. The names are then far enough apart exactly if what
    # remains never decreases.
    offsets = np.arange(len(rows)) * (n_shown - 1) / n_slots
    remainders = rows - offsets

    # Pushing crowded names down achieves that, and so does pushing them up. The mean of the two
    # centres each crowd on its rows.
    pushed_down = np.maximum.accumulate(remainders)
    pushed_up = np.minimum.accumulate(remainders[::-1])[::-1]
    centred = (pushed_down + pushed_up) / 2
    positions: Floats = np.clip(centred, 0, n_shown - 1 - offsets[-1]) + offsets
    return positions


def _mark_dropped_columns(ax: Axes, is_dropped: Mask) -> Line2D:
    """Draw a mark above each dropped column, and return a handle for the legend."""
    # The offset is in points, like the title's, so that the two cannot meet in a large figure.
    above_axes = offset_copy(ax.get_xaxis_transform(), ax.figure.figure, y=5, units="points")
    (marks,) = ax.plot(
        np.flatnonzero(is_dropped),
        np.ones(is_dropped.sum()),
        transform=above_axes,
        scalex=False,
        marker="v" if len(is_dropped) <= _MOST_ALL_NAMED else "|",
        color="black",
        linestyle="",
        markeredgewidth=0.6,
        clip_on=False,
        label="dropped",
    )
    return marks


def _frame_groups(ax: Axes, starts: Ints, sizes: Ints, n_shown: int) -> Patch:
    """Draw a box around each group on the diagonal, and return a handle for the legend."""
    boxes = [
        Rectangle((start - 0.5, start - 0.5), size, size)
        for start, size in zip(starts, sizes, strict=True)
    ]
    line_width = 2 if n_shown <= 2 * _MOST_WRITTEN else 1
    frames = PatchCollection(boxes, linewidth=line_width, facecolor="none", edgecolor="black")
    ax.add_collection(frames, autolim=False)
    return Patch(label="group", facecolor="none", edgecolor="black")


def _add_legend(ax: Axes, handles: list[Artist]) -> None:
    """Put the legend under the colour bar."""
    legend = ax.legend(
        handles=handles,
        loc="upper left",
        bbox_to_anchor=(1.01, 0.14),
        frameon=False,
        fontsize="small",
        handlelength=1,
        borderaxespad=0.2,
    )
    legend.set_in_layout(False)  # the colour bar has already made room for it
