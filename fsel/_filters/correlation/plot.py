"""Pictures of a result."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial.distance import squareform

from fsel._base.types import Floats, Ints, Mask
from fsel._results.display import short_name
from fsel._results.result import FsResult, square_matrix

_MOST_NAMED = 60
_MOST_WRITTEN = 15
_MOST_PIXELS = 500
_UNDEFINED = "#8c8c8c"
_KEPT, _DROPPED = "#2166ac", "#e08214"


def draw(result: FsResult, ax: Axes | None) -> Axes:
    if ax is None:
        side = float(np.clip(4 + 0.3 * len(result.scores), 5.5, 10))
        size = (side + 1, side) if result.task is None else (7, side - 2)
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    (_heat_map if result.task is None else _ranked_scores)(result, ax)
    return ax


def _heat_map(result: FsResult, ax: Axes) -> None:
    matrix, title = square_matrix(result), result.method.removeprefix("correlation_")
    if matrix is not None:
        order = _clustered(matrix)
        image = matrix[np.ix_(order, order)]
        np.fill_diagonal(image, 1)
    else:
        order, image = _flagged_pairs_alone(result)
        title += ", flagged pairs only"
    labels = result.scores.index[order].tolist()
    dropped, size = _is_dropped(result, labels), len(labels)
    ax.set_title(f"{title}: {len(result.dropped):,} of {len(result.scores):,} dropped", pad=16)
    if not size:
        ax.text(0.5, 0.5, "No pair is flagged", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return

    colours = plt.get_cmap("RdBu_r").with_extremes(bad=_UNDEFINED)
    edges = (-0.5, size - 0.5, size - 0.5, -0.5)
    shown = ax.imshow(image, colours, vmin=-1, vmax=1, extent=edges, interpolation="nearest")
    ax.figure.colorbar(shown, ax=ax, shrink=0.8, label="correlation")
    if size <= _MOST_WRITTEN:
        _write_values(ax, image, blank_zeros=matrix is None)
    _name_ticks(ax.yaxis, labels, dropped)
    _name_ticks(ax.xaxis, labels, dropped, rotation=90)
    if size > _MOST_NAMED:
        ax.set_xlabel(f"{size:,} columns, correlated ones side by side")

    keys: list[Any] = []
    if dropped.any():
        marks: dict[str, Any] = {"marker": "v" if size <= _MOST_NAMED else "|", "color": "black"}
        where = np.flatnonzero(dropped), np.full(dropped.sum(), 1.015)
        marks.update(linestyle="", markeredgewidth=0.6, clip_on=False, label="dropped")
        keys += ax.plot(*where, transform=ax.get_xaxis_transform(), scalex=False, **marks)
    if np.isnan(image).any():
        keys.append(Patch(color=_UNDEFINED, label="undefined"))
    if keys:
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 0), "frameon": False}
        ax.legend(handles=keys, fontsize="small", handlelength=1, borderaxespad=0.2, **place)


def _clustered(matrix: Floats) -> Ints:
    if len(matrix) < 3:
        return np.arange(len(matrix))
    distances = 1 - np.fmax(np.abs(squareform(matrix, checks=False)), 0)
    tree = linkage(distances.clip(0), "average", optimal_ordering=len(matrix) <= _MOST_NAMED)
    return np.asarray(leaves_list(tree))


def _flagged_pairs_alone(result: FsResult) -> tuple[Ints, Floats]:
    """The columns in flagged pairs, and an image in which each pixel shows its strongest pair."""
    labels, pairs = result.scores.index.to_flat_index(), result.pairs[::-1]
    if pairs.empty:
        return np.empty(0, np.intp), np.empty((0, 0))
    first, second = (labels.get_indexer(pd.Index(pairs[name])) for name in ("Var1", "Var2"))
    links = sparse.csr_matrix((np.ones(len(pairs)), (first, second)), (len(labels), len(labels)))
    order = reverse_cuthill_mckee(links)
    order = order[np.isin(order, np.concatenate([first, second]))]
    size = min(len(order), _MOST_PIXELS)
    pixel = np.zeros(len(labels), np.intp)
    pixel[order] = np.arange(len(order)) * size // len(order)
    image = np.eye(size)
    image[pixel[first], pixel[second]] = image[pixel[second], pixel[first]] = pairs["Correlation"]
    return order, image


def _write_values(ax: Axes, image: Floats, blank_zeros: bool) -> None:
    cell_points = 72 * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi / len(image)
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(11, cell_points / 3.4)}
    for (row, column), value in np.ndenumerate(image):
        if row != column and not np.isnan(value) and not (blank_zeros and value == 0):
            ink = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}".replace("-", "−"), color=ink, **style)


def _is_dropped(result: FsResult, labels: list[Any]) -> Mask:
    dropped = set(result.dropped)
    return np.array([label in dropped for label in labels], bool)


def _name_ticks(axis: Any, labels: list[Any], dropped: Mask, **style: Any) -> None:
    if len(labels) > _MOST_NAMED:
        axis.set_ticks([])
        return
    size = 10 if len(labels) <= 30 else 7
    names = [short_name(label, 24) for label in labels]
    axis.set_ticks(range(len(labels)), names, parse_math=False, size=size, **style)
    for text, is_dropped in zip(axis.get_ticklabels(), dropped, strict=True):
        if is_dropped:
            text.set(color="#6b6b6b", style="italic")


def _ranked_scores(result: FsResult, ax: Axes) -> None:
    ranked = result.scores.sort_values(ascending=False, kind="stable")
    labels, scores = ranked.index.tolist(), ranked.to_numpy()
    masked, named = _is_dropped(result, labels), len(labels) <= _MOST_NAMED
    for chosen, colour, marker, name in (
        (~masked, _KEPT, "o", "kept"),
        (masked, _DROPPED, "X", "masked"),
    ):
        places = np.flatnonzero(chosen)
        ax.hlines(places, 0, scores[chosen], colour, linewidth=1 if named else 0.4)
        ax.scatter(scores[chosen], places, 40 if named else 12, colour, marker=marker, label=name)
    if named:
        _name_ticks(ax.yaxis, labels, masked)
    else:
        ax.set_ylabel("rank")
    ax.invert_yaxis()
    ax.set_xlabel("class score")
    ax.set_title(f"bin redundancy: {masked.sum():,} of {len(labels):,} masked")
    ax.legend(loc="lower right")
