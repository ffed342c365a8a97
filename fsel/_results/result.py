"""The result of a selection."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from fsel._base.arguments import refusal
from fsel._base.extras import require_extra
from fsel._base.messages import listing
from fsel._base.types import Floats
from fsel._results import display as _display
from fsel._tables.containers import open_container

if TYPE_CHECKING:
    import typing_extensions
    from matplotlib.axes import Axes

    # With a default, users can write a bare `FsResult` in their annotations.
    Details = typing_extensions.TypeVar("Details", bound="_Details", default=Any)
else:
    Details = TypeVar("Details")

AnyTable = TypeVar("AnyTable")


@dataclass(frozen=True, eq=False, repr=False)
class _Details:
    pairs: pd.DataFrame
    dropped: list[Any]
    redundant: list[Any]
    reasons: pd.DataFrame
    n_features: int
    n_rows: int | None
    columns: list[Any]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(vars(self))})"


@dataclass(frozen=True, eq=False, repr=False)
class CorrelationDetails(_Details):
    """What `fs_correlation` found.

    Attributes
    ----------
    corr_matrix
        Square and labelled; long under output_format="data.frame"; None under "none".
    pairs
        The flagged pairs, strongest first: `Var1`, `Var2`, `Correlation`.
    dropped, redundant
        The columns dropped, in drop order; the columns in any flagged pair, in column order.
    reasons
        A row per drop: `dropped`, `because_of`, `correlation`, `shared_rows`, `partner_kept`.
    n_features, n_rows
        The columns examined; the rows used, or None if they are not known.
    columns
        All of the table's labels, the ignored ones included.
    threshold, pruned
        The arguments `threshold` (None if not known) and `prune`.
    """

    corr_matrix: pd.DataFrame | None
    threshold: float | None
    pruned: bool


@dataclass(frozen=True, eq=False, repr=False)
class BinRedundancyDetails(_Details):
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


@dataclass(frozen=True, eq=False, repr=False)
class FsResult(Generic[Details]):
    """The columns selected, and why. It does not hold on to the data.

    Attributes
    ----------
    selected
        Labels as given, in column order, so that `data[result.selected]` works.
    scores
        Each column's largest absolute correlation, NaN if it has none; or its class score.
    method, task, model
        Such as "correlation_pearson"; "classification" or None; always None.
    call
        The call, with the arguments that differ from their defaults.
    details
        A `CorrelationDetails` or a `BinRedundancyDetails`.
    """

    selected: list[Any]
    scores: "pd.Series[float]"
    method: str
    task: str | None
    model: None
    call: str
    details: Details

    @property
    def dropped(self) -> list[Any]:
        return self.details.dropped

    @property
    def redundant(self) -> list[Any]:
        return self.details.redundant

    @property
    def pairs(self) -> pd.DataFrame:
        return self.details.pairs

    def __repr__(self) -> str:
        return _display.as_text(self)

    def _repr_html_(self) -> str:
        return _display.as_html(self)

    def summary(self) -> None:
        """Print the result, the call, and the ranked scores with the selected columns marked."""
        print(_display.as_summary(self))

    def transform(self, new_data: AnyTable) -> AnyTable:
        """The selected columns of a table, and the ignored ones that it has, in a like table."""
        if not getattr(self.details, "pruned", True):
            raise ValueError(
                "Under prune=False, `selected` holds the redundant columns, not the ones to keep. "
                "Call again with prune=True, or index the table yourself."
            )
        container = open_container(new_data, "new_data")
        labels, columns = container.labels.tolist(), self.details.columns
        if isinstance(new_data, np.ndarray) and new_data.ndim == 2:
            if columns != list(range(len(columns))):
                raise TypeError(
                    f"`new_data` must have the columns {listing(self.selected)}; "
                    "got an array, which has no names. Pass a table with named columns."
                )
            if len(labels) != len(columns):
                raise ValueError(refusal("new_data", f"{len(columns):,} columns wide", new_data))
        place = dict(zip(labels, range(len(labels)), strict=True))
        if missing := [label for label in self.selected if label not in place]:
            raise ValueError(f"`new_data` lacks these selected columns: {listing(missing)}.")
        for label in self.dropped:
            place.pop(label, None)
        wanted = [place[label] for label in columns if label in place]
        return cast(AnyTable, container.select(np.array(wanted, np.intp)))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a heat map of the correlations, or the ranked class scores; return the axes."""
        require_extra("plot", "plot")
        from fsel._filters.correlation.plot import draw

        return draw(self, ax)


def square_matrix(result: FsResult) -> Floats | None:
    """The correlations as an array, whichever format the result holds them in."""
    matrix, size = getattr(result.details, "corr_matrix", None), len(result.scores)
    if matrix is None:
        return None
    values = matrix if len(matrix) == size else matrix["Correlation"]
    return np.asarray(values, np.float64).reshape(size, size)


def selected(result: FsResult) -> list[Any]:
    """The selected columns of a result, as featR's `selected()` gives them."""
    if not isinstance(result, FsResult):
        raise TypeError(refusal("result", "an FsResult", result))
    return list(result.selected)
