"""`FsResult`, the result of every filter, and `Details`, the part that each filter supplies."""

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
from fsel._base.labels import label_key, label_positions
from fsel._base.messages import counted, listing, printable
from fsel._base.numerics import Floats, Ints
from fsel._base.version import __version__
from fsel._results.display import as_html, ranked_scores, short_name
from fsel._results.report import Verdict, in_words, report_table, roles_in_words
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

# Builds a model matrix from a table and the positions of the selected columns in that table.
Coder: TypeAlias = Callable[[Container, Ints], pd.DataFrame]


class Findings(NamedTuple):
    """What `compare` found, from which a filter infers why two of its results differ."""

    differing_values: set[str]  # the parts, such as "scores", that differ beyond the tolerance
    undefined_in_one: list[tuple[Hashable, ...]]  # columns or pairs that are NaN in one result only
    unshared_abs_r: Floats  # |r| of the pairs that only one result lists
    # The drop's number, from 1, and the column that each result drops there.
    first_differing_drop: tuple[int, Hashable, Hashable] | None
    tolerance: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Details(ABC):
    """The base class of a filter's own account of a selection.

    A subclass says how its results are displayed, reported, plotted, compared and saved, so that
    neither `FsResult` nor `compare` has to ask which filter it is dealing with.
    """

    pairs: pd.DataFrame  # columns of labels, followed by one column of numbers
    dropped: list[Any]
    redundant: list[Any]
    reasons: pd.DataFrame  # a row for each dropped column
    n_features: int  # the number of columns examined, which are called the features
    n_rows: int | None  # the number of rows used, if it is known
    columns: list[Any]  # the names of all of the input's columns, examined or not
    n_incomplete: int = 0  # the number of rows left out because of missing values
    _facts: dict[str, Any] = field(default_factory=dict)  # for the report: a value per feature
    _software: str = f"fsel {__version__}"

    # The filter's name in saved files, which must therefore never change.
    filter_name: ClassVar[str]
    # The fields that the subclass saves in addition to those above.
    saved_fields: ClassVar[tuple[str, ...]]
    # The name of the last column of `pairs`. In `reasons`, it is in lower case.
    pair_value: ClassVar[str] = "Value"
    # The heading of the scores in `summary`.
    scores_are: ClassVar[str] = "scores"

    def __repr__(self) -> str:
        names = [item.name for item in fields(self) if not item.name.startswith("_")]
        for name, member in vars(type(self)).items():
            if isinstance(member, cached_property):
                names.append(name)
        return f"{type(self).__name__}({', '.join(names)})"

    @property
    def selects_survivors(self) -> bool:
        """Whether `selected` holds the columns to keep. If not, it holds the redundant ones."""
        return True

    @property
    def groups(self) -> pd.DataFrame:
        """The selected column closest to each dropped one, which only `fs_correlation` finds."""
        raise AttributeError(
            "`groups` belongs to results of `fs_correlation`. Here, see `details.reasons`."
        )

    def headline(self) -> list[str]:
        """Return the filter's phrases for the first line of the display."""
        return []

    def remarks(self) -> list[str]:
        """Return the filter's lines for the end of the display."""
        return []

    @abstractmethod
    def explained(self, result: "FsResult") -> Iterable[Verdict]:
        """Return the reason for each drop, for the report."""

    @abstractmethod
    def why_selected(self, result: "FsResult") -> list[str]:
        """Return a sentence on each selected column, for the report."""

    @abstractmethod
    def procedure(self, result: "FsResult") -> list[str]:
        """Return the sentences of `methods_text` that describe the filter."""

    def listed(self, result: "FsResult") -> list[str]:
        """Return the lines that `summary` prints between the call and the methods."""
        return [f"{self.scores_are} (* selected):", *ranked_scores(result.scores, result.selected)]

    def facts(self, result: "FsResult") -> pd.DataFrame:
        """Return the report's further columns, such as `kind`, with a row for each feature."""
        facts = pd.DataFrame(self._facts, result.scores.index, dtype=float)
        kinds = getattr(self, "kinds", None)
        if kinds is None:
            return facts

        is_binary = np.zeros(len(facts), bool)
        if "two_valued" in facts:
            is_binary = facts.pop("two_valued").to_numpy() > 0
        facts.insert(0, "kind", np.where(is_binary, "two-valued", kinds))
        return facts

    def shown(self, result: "FsResult") -> tuple[pd.DataFrame, str]:
        """Return the table that a notebook shows, and the expression that gives all of it."""
        return self.reasons, "details.reasons"

    def coder(self) -> Coder:
        """Return the function that builds a model matrix, if this filter has one."""
        raise ValueError(
            "`model_matrix` needs a result of `fs_vif` or `fs_screen`. Use `transform`."
        )

    @abstractmethod
    def draw(self, result: "FsResult", ax: "Axes | None") -> "Axes":
        """Draw the result on `ax`, or on a new figure, and return the axes."""

    def comparable(self, result: "FsResult") -> dict[str, Any]:
        """Return the numbers that `compare` checks, by name.

        "pairs" is a table like `pairs`. Each other part is a Series indexed by column, or a
        square DataFrame.
        """
        return {"pairs": self.pairs, "scores": result.scores}

    def tolerance(self, result: "FsResult") -> float:
        """Return how far the `comparable` numbers may differ by default."""
        # 1 / VIF and R² are shares of variance. The cut-off of 1e-10 for an exact dependency
        # leaves them uncertain by this much.
        return 1e-8

    def likely_cause(self, ours: "FsResult", theirs: "FsResult", found: Findings) -> str | None:
        """Return the likely reason why two results of one method, on the same columns, differ."""
        return "other values or rows." if "scores" in found.differing_values else "other options."

    def is_equivalent(self, ours: "FsResult", theirs: "FsResult", found: Findings) -> bool:
        """Return whether two results that differ do so only in how their ties were broken."""
        return False

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        """Return the "details" of a saved file. `matrix` asks for the correlation matrix too."""
        names = ("pairs", "reasons", *self.saved_fields)
        return {name: encode_field(getattr(self, name)) for name in names}

    @classmethod
    def read_fields(cls, read: Reader, common: dict[str, Any]) -> dict[str, Any]:
        """Return the fields that `to_saved` wrote, as arguments for the constructor.

        `common` holds the fields that all filters share, which have been read already.
        """
        pairs = read.table("pairs", "Var1", "Var2", cls.pair_value)
        return {"pairs": pairs, "kinds": read.kinds()}


@dataclass(frozen=True, eq=False, repr=False)
class FsResult(Generic[AnyDetails]):
    """The columns that a filter selected, and why.

    Every filter returns one, so there is no need to construct it. Each parameter below is also a
    read-only attribute. A result does not hold on to the data.

    Parameters
    ----------
    selected : list
        The names of the selected columns, as given and in column order, so that
        `data[result.selected]` works.
    scores : pandas.Series
        A score for each column examined, such as its largest absolute correlation (NaN if it has
        none), its VIF before any drop, or its class score.
    method : str
        The filter and its measure, such as "correlation_pearson" or "vif".
    task : str or None
        The kind of prediction that the selection is for: "classification" or None.
    model : None
        Always None. The field exists because featR's results have it.
    call : str
        The call, with the arguments that differ from their defaults.
    details : object
        The filter's own account, such as a `CorrelationDetails` or a `VifDetails`.
    options : dict, default={}
        Every argument but the data, as it took effect. This includes a seed that was drawn, and
        what a function given as `priority`, `keep` or `ignore` returned.

    Attributes
    ----------
    dropped : list
        The names of the dropped columns.
    redundant : list
        The names of the columns that take part in a redundancy, whether dropped or kept.
    pairs : pandas.DataFrame
        The pairs of columns that the filter flagged.
    reasons : pandas.DataFrame
        A row for each dropped column, which says why it was dropped.
    groups : pandas.DataFrame
        The selected column closest to each dropped one. Only `fs_correlation` gives it.

    Examples
    --------
    >>> import fsel
    >>> import pandas as pd
    >>> cars = pd.read_csv("vignettes/data/mtcars.csv", usecols=["cyl", "disp", "qsec"])
    >>> result = fsel.fs_correlation(cars, 0.9)
    >>> result.selected
    ['disp', 'qsec']
    >>> result.dropped
    ['cyl']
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
        """The names of the dropped columns; short for `details.dropped`."""
        return self.details.dropped

    @property
    def redundant(self) -> list[Any]:
        """The names of the columns in a redundancy, kept or not; short for `details.redundant`."""
        return self.details.redundant

    @property
    def pairs(self) -> pd.DataFrame:
        """The flagged pairs, as `Var1`, `Var2` and a number; short for `details.pairs`."""
        return self.details.pairs

    @property
    def reasons(self) -> pd.DataFrame:
        """A row for each dropped column, saying why it was dropped; short for `details.reasons`."""
        return self.details.reasons

    @property
    def groups(self) -> pd.DataFrame:
        """Each `dropped` column, the `kept` one most correlated with it, and their `correlation`.

        Only a result of `fs_correlation` has this table.
        """
        return self.details.groups

    def __repr__(self) -> str:
        return "FsResult " + "\n  ".join([self._headline(), *self._lines_below_headline()])

    def _repr_html_(self) -> str:
        """Return the display for a notebook."""
        table, table_name = self.details.shown(self)
        return as_html(self._headline(), self._lines_below_headline(), table, table_name)

    def _headline(self) -> str:
        """Return the first line of the display: the method and the main counts."""
        phrases = [f"{self._count_selected()} selected", *self.details.headline()]
        if self.details.n_rows is not None:
            phrases.append(self._count_rows())
        return f"{self.method}: {', '.join(phrases)}"

    def _lines_below_headline(self) -> list[str]:
        """Return the rest of the display: the lists of columns, and the filter's remarks."""
        selected_names = _first_names(self.selected)
        if self.details.selects_survivors:
            lines = [f"selected: {selected_names}", f"dropped: {_first_names(self.dropped)}"]
        else:
            lines = [f"selected (the redundant columns, as prune=False): {selected_names}"]
        return lines + self.details.remarks()

    def _count_selected(self) -> str:
        """Return a phrase such as "7 of 11 columns"."""
        return f"{len(self.selected):,} of {counted(self.details.n_features, 'column')}"

    def _count_rows(self) -> str:
        """Return a phrase such as "32 rows", or "111 of 153 rows" if some were left out."""
        n_used = 0 if self.details.n_rows is None else self.details.n_rows
        n_incomplete = self.details.n_incomplete
        all_rows = counted(n_used + n_incomplete, "row")
        return f"{n_used:,} of {all_rows}" if n_incomplete else all_rows

    def summary(self) -> None:
        """Print the result, the call, the ranked scores, and `methods_text`.

        A screen prints its drops with their reasons in place of the scores. At most 50 lines of
        either are printed.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> cars = pd.read_csv("vignettes/data/mtcars.csv", usecols=["cyl", "disp", "qsec"])
        >>> fsel.fs_correlation(cars, 0.9).summary()  # doctest: +ELLIPSIS
        FsResult correlation_pearson: 2 of 3 columns selected, 1 pair above 0.9, 32 rows
          selected: disp, qsec
          dropped: cyl
        call: fs_correlation(...)
        scores (* selected):
            cyl   0.9020
          * disp  0.9020
          * qsec  0.5912
        Using fsel ..., we examined 3 columns on 32 rows. ... This left 2 of 3 columns.
        """
        lines = [
            str(self),
            f"call: {printable(self.call)}",
            *self.details.listed(self),
            self.methods_text(),
        ]
        print("\n".join(lines))

    def methods_text(self) -> str:
        """Return a paragraph for the methods section of a paper.

        It names the statistics, counts the drops of each step, and says how missing values were
        treated.

        Returns
        -------
        str
            The paragraph, on one line.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> cars = pd.read_csv("vignettes/data/mtcars.csv")
        >>> print(fsel.fs_vif(cars, 5, ignore="mpg").methods_text())  # doctest: +ELLIPSIS
        Using fsel ..., we examined 10 columns on 32 rows. We did not examine mpg. We removed
        4 columns, so that no variance inflation factor (VIF) exceeded 5, removing the highest VIF
        first. This left 6 of 10 columns.
        """
        details = self.details
        examined = counted(details.n_features, "column")
        if details.n_rows is not None:
            examined += f" on {self._count_rows()}"
        sentences = [
            f"Using {details._software}, we examined {examined}.",
            *roles_in_words(details.columns, self.options),
            *details.procedure(self),
        ]
        if self.options.get("keep"):
            names = in_words(self.options["keep"])
            sentences.append(f"As an exception, we kept {names} regardless of these criteria.")
        if details.selects_survivors:
            sentences.append(f"This left {self._count_selected()}.")
        else:
            sentences.append(
                f"Those pairs involved {self._count_selected()}, and none was removed."
            )
        return " ".join(sentences)

    def report(self) -> pd.DataFrame:
        """Return a table that says what became of each column of the input, and why.

        Returns
        -------
        pandas.DataFrame
            A row for each column. Its `status` is "selected", "dropped" or "ignored", and its
            `reason` is a sentence. A dropped column also has the `step` that dropped it, the
            columns that it was dropped `because_of`, and the deciding `value`. Where they are
            known, the table adds each column's `kind`, its share of `missing` values, its
            `association` with the target, and its `final_vif`.

        Raises
        ------
        ValueError
            If the result was made with `prune=False`.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> cars = pd.read_csv("vignettes/data/mtcars.csv", usecols=["cyl", "disp", "qsec"])
        >>> report = fsel.fs_correlation(cars, 0.9).report()
        >>> report["status"].tolist()
        ['dropped', 'selected', 'selected']
        >>> report.loc["cyl", "reason"]
        'Its correlation with disp is 0.902, beyond the threshold of 0.9.'
        """
        details = self._of_survivors()
        drops = list(details.explained(self))
        keys = [label_key(label) for label in self.selected]
        selections = dict(zip(keys, details.why_selected(self), strict=True))
        return report_table(details.columns, selections, drops, details.facts(self), self.options)

    def _of_survivors(self) -> AnyDetails:
        """Return the details, after checking that `selected` holds the columns to keep."""
        if not self.details.selects_survivors:
            raise ValueError(
                "Under prune=False, `selected` holds the redundant columns, not the ones to keep. "
                "Call again with prune=True, or index the table yourself."
            )
        return self.details

    def transform(self, new_data: AnyTable) -> AnyTable:
        """Return the selected columns of a table, and any ignored ones that it has.

        Parameters
        ----------
        new_data : DataFrame, array or other table
            A table with all of the selected columns. It may be an array only if the filter was
            given an array, and must then be as wide as that one.

        Returns
        -------
        DataFrame, array or other table
            The same kind of table as `new_data`, with the columns in the order that they had in
            the filter's input.

        Raises
        ------
        ValueError
            If a selected column is absent, or the result was made with `prune=False`.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> cars = pd.read_csv("vignettes/data/mtcars.csv", usecols=["cyl", "disp", "qsec"])
        >>> fsel.fs_correlation(cars, 0.9).transform(cars.head(2))
            disp   qsec
        0  160.0  16.46
        1  160.0  17.02
        """
        columns = self._of_survivors().columns
        container = self._opened(new_data, "new_data")

        positions = label_positions(columns, container.labels)
        not_dropped = np.delete(positions, label_positions(self.dropped, columns))
        present = not_dropped[not_dropped >= 0]  # an ignored column may be absent
        return cast(AnyTable, container.select(present))

    def model_matrix(self, data: Any) -> pd.DataFrame:
        """Return the selected columns of a table as floats, coded as in the fit.

        This needs a result of `fs_vif` or `fs_screen`. A screen with `vif=None` does not promise
        full rank.

        Parameters
        ----------
        data : DataFrame, array or other table
            A dense table in memory, with all of the selected columns.

        Returns
        -------
        pandas.DataFrame
            The model matrix, with no intercept. A categorical column becomes an indicator
            named `column_level` for each level but its commonest one and its aliased ones. Dates
            are counted in days, or in a smaller unit if their range is short. A missing value gives
            NaN. So does a level that the fit did not see, with an `UnseenLevelWarning`.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> trial = pd.DataFrame({"age": [31, 58, 44, 27, 63, 35, 50], "site": list("abcabca")})
        >>> fsel.fs_vif(trial).model_matrix(trial.head(3))
            age  site_b  site_c
        0  31.0     0.0     0.0
        1  58.0     1.0     0.0
        2  44.0     0.0     1.0
        """
        build_matrix = self.details.coder()
        require_dense(data)
        container = self._opened(data, "data")
        return build_matrix(container, label_positions(self.selected, container.labels))

    def _opened(self, data: Any, name: str) -> Container:
        """Open the table given as the argument `name`, and check it for the selected columns."""
        container = open_container(data, name)
        if not container.is_named:
            columns = self.details.columns
            was_fitted_on_positions = columns == list(range(len(columns)))
            if not was_fitted_on_positions:
                raise TypeError(
                    f"`{name}` must have the columns {listing(self.selected)}; "
                    "got an array, which has no names. Pass a table with named columns."
                )
            if len(container.labels) != len(columns):
                raise ValueError(refusal(name, f"{len(columns):,} columns wide", data))

        absent = np.flatnonzero(label_positions(self.selected, container.labels) < 0)
        if len(absent):
            names = listing([self.selected[index] for index in absent])
            raise ValueError(f"`{name}` lacks these selected columns: {names}.")
        return container

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the filter's plot, such as a heat map of the correlations or the ranked scores.

        This needs matplotlib, which the extra `fsel[plot]` installs.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. By default, a new figure is made in a size that suits the result.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> cars = pd.read_csv("vignettes/data/mtcars.csv")
        >>> ax = fsel.fs_correlation(cars, 0.8).plot()
        >>> ax.figure.savefig("correlations.png")
        """
        require_extra("plot", "plot", "matplotlib")
        return self.details.draw(self, ax)

    def save(self, path: str | os.PathLike[str], *, matrix: bool = False) -> None:
        """Write the result to a JSON file, which `read_result` reads.

        Parameters
        ----------
        path : str or path-like
            The file to write. An existing file is replaced, but is left intact if writing fails.
        matrix : bool, default=False
            Whether to save the correlation matrix too.

        Examples
        --------
        >>> import fsel
        >>> import pandas as pd
        >>> cars = pd.read_csv("vignettes/data/mtcars.csv", usecols=["cyl", "disp", "qsec"])
        >>> fsel.fs_correlation(cars, 0.9).save("selection.json")
        >>> fsel.read_result("selection.json").selected
        ['disp', 'qsec']
        """
        write_file(path, self._saved(boolean("matrix", matrix)))

    def _saved(self, matrix: bool) -> dict[str, Any]:
        """Return the content of a saved file, apart from the format's header."""
        details = self.details
        features = self.scores.index
        return {
            "filter": details.filter_name,
            "method": encode(self.method),
            "task": encode(self.task),
            "call": encode(self.call),
            "selected": encode(self.selected),
            "scores": encode_field(self.scores),
            "dropped": encode(details.dropped),
            "redundant": encode(details.redundant),
            "columns": encode(details.columns),
            "n_rows": encode(details.n_rows),
            "n_incomplete": encode(details.n_incomplete),
            "features": encode(features.tolist()),
            "label_levels": encode(list(features.names)),
            "options": {name: encode(value) for name, value in self.options.items()},
            "facts": {name: encode_numbers(values) for name, values in details._facts.items()},
            "software": details._software,
            "details": details.to_saved(matrix),
        }


def require_dense(data: object) -> None:
    """Refuse a table whose model matrix could be far larger than the table itself."""
    is_sparse = hasattr(type(data), "tocsr")
    if is_dask(data) or is_sparse:
        raise TypeError("A model matrix is dense. Pass `data.compute()` or `data.toarray()`.")


def _first_names(labels: list[Any]) -> str:
    """Return the first ten column names and a count of the rest, or "none"."""
    names = listing(labels, short_name, most=10)
    return names if names else "none"


def selected(result: FsResult) -> list[Any]:
    """Return the selected columns of a result, as featR's `selected()` does.

    Parameters
    ----------
    result : FsResult
        The result of any filter.

    Returns
    -------
    list
        A copy of `result.selected`: the columns' names, in column order.

    Examples
    --------
    >>> import fsel
    >>> import pandas as pd
    >>> cars = pd.read_csv("vignettes/data/mtcars.csv", usecols=["cyl", "disp", "qsec"])
    >>> fsel.selected(fsel.fs_correlation(cars, 0.9))
    ['disp', 'qsec']
    """
    if not isinstance(result, FsResult):
        raise TypeError(refusal("result", "an FsResult", result))
    return list(result.selected)
