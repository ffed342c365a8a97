"""The result of a selection."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from fsel._base.arguments import flag, refusal
from fsel._base.extras import require_extra
from fsel._base.labels import places
from fsel._base.messages import listing
from fsel._results import display
from fsel._results.details import Details
from fsel._tables.opening import open_container

if TYPE_CHECKING:
    import typing_extensions
    from matplotlib.axes import Axes

    # With a default, users can write a bare `FsResult` in their annotations.
    AnyDetails = typing_extensions.TypeVar("AnyDetails", bound=Details, default=Any)
else:
    AnyDetails = TypeVar("AnyDetails")

AnyTable = TypeVar("AnyTable")


@dataclass(frozen=True, eq=False, repr=False)
class FsResult(Generic[AnyDetails]):
    """The columns selected, and why. It does not hold on to the data.

    Attributes
    ----------
    selected
        Labels as given, in column order, so that `data[result.selected]` works.
    scores
        Each column's largest absolute correlation (NaN if it has none), VIF, or class score.
    method, task, model
        Such as "correlation_pearson" or "vif"; "classification" or None; always None.
    call
        The call, with the arguments that differ from their defaults.
    details
        A `CorrelationDetails`, `VifDetails` or `BinRedundancyDetails`.
    options
        Every argument but the data, as it took effect: a seed that was drawn, and what a function
        given as `priority`, `keep` or `ignore` returned.
    """

    selected: list[Any]
    scores: "pd.Series[float]"
    method: str
    task: str | None
    model: None
    call: str
    details: AnyDetails
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def dropped(self) -> list[Any]:
        return self.details.dropped

    @property
    def redundant(self) -> list[Any]:
        return self.details.redundant

    @property
    def pairs(self) -> pd.DataFrame:
        return self.details.pairs

    @property
    def groups(self) -> pd.DataFrame:
        """For each `dropped` column, the `kept` one most correlated with it, and `correlation`."""
        return self.details.groups

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def summary(self) -> None:
        """Print the result, the call, and the ranked scores with the selected columns marked."""
        print(display.as_summary(self))

    def transform(self, new_data: AnyTable) -> AnyTable:
        """The selected columns of a table, and the ignored ones that it has, in a like table."""
        if not self.details.selects_survivors:
            raise ValueError(
                "Under prune=False, `selected` holds the redundant columns, not the ones to keep. "
                "Call again with prune=True, or index the table yourself."
            )
        container = open_container(new_data, "new_data")
        labels, columns = container.labels.tolist(), self.details.columns
        if not container.is_named:
            if columns != list(range(len(columns))):
                raise TypeError(
                    f"`new_data` must have the columns {listing(self.selected)}; "
                    "got an array, which has no names. Pass a table with named columns."
                )
            if len(labels) != len(columns):
                raise ValueError(refusal("new_data", f"{len(columns):,} columns wide", new_data))
        if len(missing := np.flatnonzero(places(self.selected, labels) < 0)):
            names = listing([self.selected[at] for at in missing])
            raise ValueError(f"`new_data` lacks these selected columns: {names}.")
        wanted = np.delete(places(columns, labels), places(self.dropped, columns))
        return cast(AnyTable, container.select(wanted[wanted >= 0]))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a heat map of the correlations, or the ranked scores; return the axes."""
        require_extra("plot", "plot")
        return self.details.draw(self, ax)

    def save(self, path: str | os.PathLike[str], *, matrix: bool = False) -> None:
        """Write the result as JSON, for `read_result`; the matrix only if asked.

        If writing fails, a file that was there before stays whole.
        """
        from fsel._results.saving import save

        save(self, path, flag("matrix", matrix))


def selected(result: FsResult) -> list[Any]:
    """The selected columns of a result, as featR's `selected()` gives them."""
    if not isinstance(result, FsResult):
        raise TypeError(refusal("result", "an FsResult", result))
    return list(result.selected)
