"""The heat map: each selected column beside those that it stands for."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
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
_UNDEFINED = "#8c8c8c"


def heat_map(result: FsResult, groups: Groups, ax: Axes | None) -> Axes:
    matrix, title = result.details.square_matrix(), result.method.removeprefix("correlation_")
    leaders = np.arange(len(result.scores))
    leaders[groups.dropped] = np.where(groups.kept < 0, groups.dropped, groups.kept)
    if matrix is not None:
        order = _by_group(_clustered(matrix), leaders)
        image = _image(matrix, order)
    else:
        order, image = _flagged_pairs_alone(result, leaders)
        title += ", flagged pairs only"
    labels, size = result.scores.index[order].tolist(), len(order)
    dropped = label_positions(labels, result.dropped) >= 0
    if ax is None:
        n_named = size if size <= _MOST_ALL_NAMED else int((~dropped).sum())
        side = max(length_for(n_named), min(size / 2, 6.5))
        ax = new_axes(side + 1.3, side)
    ax.set_title(f"{title}: {len(result.dropped):,} of {len(result.scores):,} dropped", pad=14)
    if not size:
        ax.text(0.5, 0.5, "No pair is flagged", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax

    _paint(ax, image, size, result.details.threshold, is_partial=matrix is None)
    starts = np.flatnonzero(np.diff(leaders[order], prepend=-1))
    group_sizes = np.diff(starts, append=size)
    if size <= min(_MOST_ALL_NAMED, room_for_names(ax)):
        name_ticks(ax.yaxis, np.arange(size), labels, dropped, size)
        name_ticks(ax.xaxis, np.arange(size), labels, dropped, size, rotation=90)
    else:
        _name_survivors(ax, labels, dropped, np.repeat(group_sizes, group_sizes))
    has_gaps = matrix is not None and bool(np.isnan(matrix[np.triu_indices(size, 1)]).any())
    _mark(ax, dropped, starts[group_sizes > 1], group_sizes[group_sizes > 1], has_gaps)
    return ax


def _clustered(matrix: Floats) -> Ints:
    if len(matrix) < 3:
        return np.arange(len(matrix))
    distances = 1 - as_abs_r(squareform(matrix, checks=False)).clip(max=1)
    tree = linkage(distances, "average", optimal_ordering=len(matrix) <= 400)
    return np.asarray(leaves_list(tree))


def _image(matrix: Floats, order: Ints) -> Floats:
    """If cells must share a pixel, it shows the strongest."""
    parts = np.array_split(order, min(len(order), _MOST_PIXELS))
    image, starts = np.empty((len(parts), len(parts))), np.cumsum([0, *map(len, parts[:-1])])
    for pixels, rows in zip(image, parts, strict=True):
        cells = np.where(rows[:, None] == order, np.nan, matrix[np.ix_(rows, order)])
        low, high = (end.reduceat(end.reduce(cells), starts) for end in (np.fmin, np.fmax))
        pixels[:] = np.where(-low > high, low, high)
    return image


def _by_group(order: Ints, leaders: Ints) -> Ints:
    """The same order, but with each group together where its selected column stands."""
    slots = np.argsort(order)
    return np.lexsort((slots, slots[leaders]))


def _flagged_pairs_alone(result: FsResult, leaders: Ints) -> tuple[Ints, Floats]:
    """The columns in flagged pairs, and an image in which each pixel shows its strongest pair."""
    labels, pairs = result.scores.index.to_flat_index(), result.pairs[::-1]
    first, second = (labels.get_indexer(pd.Index(pairs[name])) for name in ("Var1", "Var2"))
    order = _by_group(np.arange(len(labels)), leaders)
    members = np.concatenate([first, second])
    order = order[np.isin(order, np.concatenate([members, leaders[members]]))]
    size = min(len(order), _MOST_PIXELS)
    pixel = np.zeros(len(labels), np.intp)
    pixel[order] = np.arange(len(order)) * size // max(len(order), 1)
    image = np.full((size, size), np.nan)
    image[pixel[first], pixel[second]] = image[pixel[second], pixel[first]] = pairs["Correlation"]
    return order, image


def _paint(ax: Axes, image: Floats, size: int, threshold: float | None, is_partial: bool) -> None:
    """The scale is fixed, so that two figures can be compared. Its bar marks the threshold."""
    if len(image) == size:
        np.fill_diagonal(image, 1)
    low, colours = (-1, "RdBu_r") if (image < 0).any() else (0, "Reds")
    palette = plt.get_cmap(colours).with_extremes(bad="white" if is_partial else _UNDEFINED)
    edges = (-0.5, size - 0.5, size - 0.5, -0.5)
    # Resampling colours would take four times the memory that resampling values does.
    pixels: Any = {"interpolation": "nearest", "interpolation_stage": "data"}
    painted = ax.imshow(image, palette, vmin=low, vmax=1, extent=edges, **pixels)
    bar = ax.figure.colorbar(painted, ax=ax, shrink=0.6, aspect=25)
    for mark in {threshold, (low or 1) * threshold} if threshold is not None else ():
        bar.ax.axhline(mark, -0.4, 1.4, color="black", linewidth=2, clip_on=False)
        bar.ax.set_title(f"line: {threshold:g}", size="small", loc="left")
    if size <= _MOST_WRITTEN:
        _write_values(ax, image, painted)


def _write_values(ax: Axes, image: Floats, painted: Any) -> None:
    cell_points = 72 * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi / len(image)
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(11, cell_points / 3.6)}
    for (row, column), value in np.ndenumerate(image):
        if row != column and not np.isnan(value):
            ink = "white" if np.dot(painted.to_rgba(value)[:3], (0.3, 0.6, 0.1)) < 0.5 else "black"
            ax.text(column, row, f"{value:.2f}".replace("-", "−"), color=ink, **style)


def _name_survivors(ax: Axes, labels: list[Any], dropped: Mask, group_sizes: Ints) -> None:
    """Names are moved apart as far as they need, and a line leads from each to its row."""
    size, room, survivors = len(labels), room_for_names(ax), np.flatnonzero(~dropped)
    rows = np.sort(survivors[np.argsort(-group_sizes[survivors], kind="stable")[:room]])
    n_slots = max(len(rows), min(room, 40))
    steps = np.arange(len(rows)) * (size - 1) / n_slots
    downwards = np.maximum.accumulate(rows - steps)
    upwards = np.minimum.accumulate((rows - steps)[::-1])[::-1]
    slots = np.clip((downwards + upwards) / 2, 0, size - 1 - steps[-1]) + steps
    name_ticks(ax.yaxis, slots, [labels[row] for row in rows], dropped[rows], n_slots)
    ax.tick_params(axis="y", length=0, pad=0.05 * 72 * ax.bbox.height / ax.figure.dpi + 4)
    lines = [[(-0.05, place), (0, row)] for place, row in zip(slots, rows, strict=True)]
    style: dict[str, Any] = {"color": FAINT, "linewidth": 0.5, "clip_on": False}
    ax.add_collection(LineCollection(lines, transform=ax.get_yaxis_transform(), **style), False)
    ax.set_xticks([])
    is_all = len(rows) == len(survivors)
    named = "the selected ones" if is_all else f"the {len(rows)} largest groups"
    ax.set_xlabel(f"{size:,} columns, with {named} named")


def _mark(ax: Axes, dropped: Mask, starts: Ints, sizes: Ints, has_gaps: bool) -> None:
    keys: list[Any] = []
    is_small = len(dropped) <= _MOST_ALL_NAMED
    if dropped.any():
        marks: dict[str, Any] = {"marker": "v" if is_small else "|", "color": "black"}
        marks.update(linestyle="", markeredgewidth=0.6, clip_on=False, label="dropped")
        # In points, like the title's distance, so that they cannot meet in a large figure.
        above = offset_copy(ax.get_xaxis_transform(), ax.figure.figure, y=5, units="points")
        where = np.flatnonzero(dropped), np.ones(dropped.sum())
        keys += ax.plot(*where, transform=above, scalex=False, **marks)
    if len(starts):
        frame: dict[str, Any] = {"facecolor": "none", "edgecolor": "black"}
        boxes = [Rectangle((at - 0.5, at - 0.5), n, n) for at, n in zip(starts, sizes, strict=True)]
        width = 2 if len(dropped) <= 2 * _MOST_WRITTEN else 1
        ax.add_collection(PatchCollection(boxes, linewidth=width, **frame), False)
        keys.append(Patch(label="group", **frame))
    if has_gaps:
        keys.append(Patch(color=_UNDEFINED, label="undefined"))
    if keys:
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1.01, 0.14), "frameon": False}
        key = ax.legend(handles=keys, fontsize="small", handlelength=1, borderaxespad=0.2, **place)
        key.set_in_layout(False)  # it stands under the colour bar, which has made room
