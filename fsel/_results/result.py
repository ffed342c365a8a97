"""The result of a selection, and the details seam: what it asks of a filter."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd

from fsel._base.arguments import boolean, refusal
from fsel._base.extras import is_dask, require_extra
from fsel._base.labels import label_positions
from fsel._base.messages import counted, listing, printable
from fsel._base.numerics import Floats, Ints
from fsel._base.version import __version__
from fsel._results.display import as_html, ranked_scores, short_name
from fsel._results.report import Verdict, report_table
from fsel._results.saving import Reader, encode, encode_field, encode_numbers, write_file
from fsel._tables.containers import Container
from fsel._tables.opening import open_container

if TYPE_CHECKING:
    import typing_extensions
    from matplotlib.axes import Axes

    # With a default, users can write a bare `FsResult` in their annotations.
    AnyDetails = typing_extensions.TypeVar("AnyDetails", bound="Details", default=Any)
else:
    AnyDetails = TypeVar("AnyDetails")

AnyTable = TypeVar("AnyTable")
Coder: TypeAlias = Callable[[Container, Ints], pd.DataFrame]  # given where the selected ones are


class Findings(NamedTuple):
    """How two results differ."""

    differing_values: set[str]  # the names of the parts
    undefined_in_one: list[tuple[Hashable, ...]]
    lone_abs_r: Floats  # of the pairs that only one result has
    parting: tuple[int, Hashable, Hashable] | None  # the first drop that differs, from 1
    tolerance: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Details(ABC):
    pairs: pd.DataFrame  # labels, and last a number
    dropped: list[Any]
    redundant: list[Any]
    reasons: pd.DataFrame
    n_features: int
    n_rows: int | None
    columns: list[Any]
    n_incomplete: int = 0  # rows that were left out for their gaps
    _facts: dict[str, Any] = field(default_factory=dict)  # for the report: a value per feature
    _software: str = f"fsel {__version__}"

    filter_name: ClassVar[str]  # in saved files, so it never changes
    saved_fields: ClassVar[tuple[str, ...]]  # beside `pairs`, `reasons` and the other fields above
    pair_value: ClassVar[str] = "Value"  # the last column of `pairs`; in `reasons`, in lower case
    scores_are: ClassVar[str] = "scores"

    def __repr__(self) -> str:
        derived = [k for k, v in vars(type(self)).items() if isinstance(v, cached_property)]
        names = [item.name for item in fields(self) if not item.name.startswith("_")]
        return f"{type(self).__name__}({', '.join(names + derived)})"

    @property
    def selects_survivors(self) -> bool:
        """If not, `selected` holds the redundant columns."""
        return True

    @property
    def groups(self) -> pd.DataFrame:
        raise AttributeError(
            "`groups` belongs to results of `fs_correlation`. Here, see `details.reasons`."
        )

    def headline(self) -> list[str]:
        """Phrases for the first line of the display."""
        return []

    def remarks(self) -> list[str]:
        """Lines for its end."""
        return []

    @abstractmethod
    def explained(self, result: "FsResult") -> Iterable[Verdict]: ...

    @abstractmethod
    def procedure(self, result: "FsResult") -> str:
        """For a methods section: what follows "we removed"."""

    def facts(self, result: "FsResult") -> pd.DataFrame:
        """What else the report says of each feature."""
        facts = pd.DataFrame(self._facts, result.scores.index, dtype=float)
        if (kinds := getattr(self, "kinds", None)) is not None:
            is_binary = facts.pop("two_valued").to_numpy() > 0 if "two_valued" in facts else False
            facts.insert(0, "kind", np.where(is_binary, "two-valued", kinds))
        return facts

    def shown(self, result: "FsResult") -> tuple[pd.DataFrame, str]:
        """The table for a notebook, and where to find all of it."""
        return self.reasons, "details.reasons"

    def coder(self) -> Coder:
        raise ValueError(
            "`model_matrix` needs `fs_vif`, or `fs_screen` with its VIF step. Use `transform`."
        )

    @abstractmethod
    def draw(self, result: "FsResult", ax: "Axes | None") -> "Axes": ...

    def comparable(self, result: "FsResult") -> dict[str, Any]:
        """Numbers by name: a Series by column, a square matrix, or "pairs"."""
        return {"pairs": self.pairs, "scores": result.scores}

    def tolerance(self, result: "FsResult") -> float:
        """1 / VIF and R² are shares of variance, which a cut-off of 1e-10 leaves this uncertain."""
        return 1e-8

    def likely_cause(self, ours: "FsResult", theirs: "FsResult", found: "Findings") -> str | None:
        """Why two results of one method, on the same columns, differ."""
        return "other values or rows." if "scores" in found.differing_values else "other options."

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        names = ("pairs", "reasons", *self.saved_fields)
        return {name: encode_field(getattr(self, name)) for name in names}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Undo `to_saved`. The `common` fields, which are read already, may help."""
        pairs = read.table("pairs", "Var1", "Var2", cls.pair_value)
        return {"pairs": pairs, "kinds": read.kinds()}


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
        The filter's own account, such as a `CorrelationDetails`.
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
    def reasons(self) -> pd.DataFrame:
        return self.details.reasons

    @property
    def groups(self) -> pd.DataFrame:
        """For each `dropped` column, the `kept` one most correlated with it, and `correlation`."""
        return self.details.groups

    def _rows_used(self) -> str:
        n_rows, n_incomplete = self.details.n_rows or 0, self.details.n_incomplete
        return f"{n_rows:,} of " * bool(n_incomplete) + counted(n_rows + n_incomplete, "row")

    def _described(self) -> list[str]:
        """The headline, and the lines below it."""
        details = self.details
        parts = [f"{len(self.selected):,} of {counted(details.n_features, 'column')} selected"]
        parts += details.headline()
        parts += [self._rows_used()] if details.n_rows is not None else []
        lists = {"selected": self.selected, "dropped": self.dropped}
        if not details.selects_survivors:
            lists = {"selected (the redundant columns, as prune=False)": self.selected}
        lines = [
            f"{k}: {listing(labels, short_name, most=10) or 'none'}" for k, labels in lists.items()
        ]
        return [f"{self.method}: {', '.join(parts)}", *lines, *details.remarks()]

    def __repr__(self) -> str:
        return "FsResult " + "\n  ".join(self._described())

    def _repr_html_(self) -> str:
        headline, *lines = self._described()
        return as_html(headline, lines, *self.details.shown(self))

    def summary(self) -> None:
        """Print the result, the call, the ranked scores, and a sentence for a methods section."""
        details, scores = self.details, ranked_scores(self.scores, self.selected)
        heading = f"{details.scores_are} (* selected):"
        print(self, f"call: {printable(self.call)}", heading, *scores, sep="\n")
        rows = f" on {self._rows_used()}" * (details.n_rows is not None)
        rows += ", with weights" * (self.options.get("weights") is not None)
        done = "removed" if details.selects_survivors else "flagged"
        print(
            f"Using {details._software}{rows}, we {done} {details.procedure(self)}. This selected "
            f"{len(self.selected):,} of {counted(details.n_features, 'column')}."
        )

    def report(self) -> pd.DataFrame:
        """A row for each column of the input: its `status`, and the `reason` as a sentence.

        A drop has its `step`, the columns that it went `because_of`, and the deciding `value`.
        Where known, it also has the `kind`, the share `missing`, the `association` with the
        target, and the `final_vif`.
        """
        details = self._of_survivors()
        drops = list(details.explained(self))
        return report_table(details.columns, drops, details.facts(self), self.options)

    def _of_survivors(self) -> AnyDetails:
        if not self.details.selects_survivors:
            raise ValueError(
                "Under prune=False, `selected` holds the redundant columns, not the ones to keep. "
                "Call again with prune=True, or index the table yourself."
            )
        return self.details

    def transform(self, new_data: AnyTable) -> AnyTable:
        """The selected columns of a table, and the ignored ones that it has, in a like table."""
        columns, container = self._of_survivors().columns, self._opened(new_data, "new_data")
        wanted = np.delete(
            label_positions(columns, container.labels), label_positions(self.dropped, columns)
        )
        return cast(AnyTable, container.select(wanted[wanted >= 0]))

    def model_matrix(self, data: Any) -> pd.DataFrame:
        """The selected columns of a table as floats, coded as in the fit, with no intercept.

        A label becomes an indicator for each level but its commonest and its aliased ones. A gap
        gives NaN, and so does a level that the fit did not see, with a warning.
        """
        code = self.details.coder()
        if is_dask(data) or hasattr(type(data), "tocsr"):
            raise TypeError("A model matrix is dense. Pass `data.compute()` or `data.toarray()`.")
        container = self._opened(data, "data")
        return code(container, label_positions(self.selected, container.labels))

    def _opened(self, data: Any, name: str) -> Container:
        """A table that has the selected columns."""
        container, columns = open_container(data, name), self.details.columns
        if not container.is_named:
            if columns != list(range(len(columns))):
                raise TypeError(
                    f"`{name}` must have the columns {listing(self.selected)}; "
                    "got an array, which has no names. Pass a table with named columns."
                )
            if len(container.labels) != len(columns):
                raise ValueError(refusal(name, f"{len(columns):,} columns wide", data))
        if len(missing := np.flatnonzero(label_positions(self.selected, container.labels) < 0)):
            names = listing([self.selected[at] for at in missing])
            raise ValueError(f"`{name}` lacks these selected columns: {names}.")
        return container

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a heat map of the correlations, or the ranked scores; return the axes."""
        require_extra("plot", "plot", "matplotlib")
        return self.details.draw(self, ax)

    def save(self, path: str | os.PathLike[str], *, matrix: bool = False) -> None:
        """Write the result as JSON, for `read_result`; the matrix only if asked.

        If writing fails, a file that was there before stays whole.
        """
        write_file(path, self._saved(boolean("matrix", matrix)))

    def _saved(self, matrix: bool) -> dict[str, Any]:
        details, features = self.details, self.scores.index
        saved = {k: getattr(self, k) for k in ("method", "task", "call", "selected", "scores")}
        for name in ("dropped", "redundant", "columns", "n_rows", "n_incomplete"):
            saved[name] = getattr(details, name)
        saved |= {"features": features.tolist(), "label_levels": list(features.names)}
        content = {"filter": details.filter_name} | {k: encode_field(v) for k, v in saved.items()}
        options = {name: encode(value) for name, value in self.options.items()}
        facts = {name: encode_numbers(values) for name, values in details._facts.items()}
        content |= {"options": options, "facts": facts, "software": details._software}
        return content | {"details": details.to_saved(matrix)}


def selected(result: FsResult) -> list[Any]:
    """The selected columns of a result, as featR's `selected()` gives them."""
    if not isinstance(result, FsResult):
        raise TypeError(refusal("result", "an FsResult", result))
    return list(result.selected)
