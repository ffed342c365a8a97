"""The filters as scikit-learn selectors."""

import os
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from fsel._base.arguments import Options, one_of, refuse_unused
from fsel._base.extras import is_dask
from fsel._base.labels import label_positions
from fsel._base.messages import listing
from fsel._base.numerics import Mask
from fsel._filters.bins.function import Test, fs_bin_redundancy
from fsel._filters.correlation.function import correlate_and_prune, fs_correlation
from fsel._filters.correlation.options import (
    IF_GAPPY,
    WIDEST_STORED,
    MissingPolicy,
    OutputFormat,
    checked,
    chosen_method,
)
from fsel._filters.inputs import read_inputs
from fsel._filters.principal.function import PrincipalMethod, fs_principal
from fsel._filters.screen.function import fs_screen, screen
from fsel._filters.vif.function import fs_vif, select_by_vif
from fsel._interop.saved import read_result
from fsel._measures.function import PairFunction
from fsel._measures.methods import MethodName
from fsel._results.result import FsResult
from fsel._rules.rules import RuleName
from fsel._tables.columns import as_series
from fsel._tables.opening import open_container
from fsel._tables.statistics import MOST_CLASSES

if TYPE_CHECKING:
    from typing_extensions import Self


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    result_: FsResult
    _output: str | None = None
    _is_fixed = False
    _select: Callable[..., FsResult]  # each selector's call of its function

    @classmethod
    def from_result(cls, result: FsResult | str | os.PathLike[str]) -> "Self":
        """A fitted selector that picks a result's `selected` columns by name, and no others.

        `result` may be the path of a saved one. Fitting or cloning keeps the selection.
        """
        result = result if isinstance(result, FsResult) else read_result(result)
        selector = type(result._of_survivors()).__name__.replace("Details", "Selector")
        if selector != cls.__name__:
            raise TypeError(f"This result is for a {selector}; use that.")
        self = cls(**{k: v for k, v in result.options.items() if k in cls._get_param_names()})
        self.result_, self._is_fixed = result, True
        self.n_features_in_ = len(result.details.columns)
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "Self":
        """Choose the columns, and keep the full account in `result_`."""
        if not self._is_fixed:
            self.result_ = self._select(self._arguments(X, y, sample_weight))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the chosen columns."""
        if not self._is_fixed:
            return super().get_feature_names_out(input_features)
        names = (f"x{x}" if isinstance(x, int) else str(x) for x in self.result_.selected)
        return np.fromiter(names, object)

    def _validated(self, X: Any, reset: bool) -> Any:
        # scikit-learn's conversion to one array would lose the order of levels, and masks.
        is_table = hasattr(X, "columns") or is_dask(X)
        # It finds no names in a Dask frame.
        named = pd.DataFrame(columns=X.columns) if is_dask(X) and hasattr(X, "columns") else X
        checked = validate_data(
            self, named, reset=reset, skip_check_array=is_table, accept_sparse=True, dtype=None,
            ensure_all_finite=False,
        )  # fmt: skip
        return X if is_table or isinstance(X, np.ndarray) else checked

    def _arguments(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, Any]:
        """The parameters and the data, by the names that the functions have for them."""
        X, arguments = self._validated(X, reset=True), self.get_params(deep=False)
        self._had_labels = hasattr(X, "columns")
        if sample_weight is not None:
            arguments["weights"] = _row_weights(sample_weight, X)
        if self.__sklearn_tags__().target_tags.required:
            if y is None:
                raise ValueError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None."
                )
            if getattr(y, "ndim", 2) != 1 and not isinstance(y, list):
                y = y.squeeze(axis=1) if hasattr(y, "iloc") else column_or_1d(y)
            arguments["target"] = _with_classes(_by_position(y))
        return {"data": X, **arguments}

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "result_")
        columns = self.result_.details.columns
        passes = label_positions(columns, self.result_.dropped) < 0
        return label_positions(columns, self.result_.selected) >= 0 if self._is_fixed else passes

    def transform(self, X: Any) -> Any:
        """The chosen columns of X. Nothing is computed again."""
        if self._is_fixed:
            container = self.result_._opened(X, "X")
            support = label_positions(self.result_.selected, container.labels)
        else:
            support, X = self.get_support(indices=True), self._validated(X, reset=False)
            if (container := open_container(X, "X")).is_named and self._had_labels:
                # scikit-learn checks the order of text labels only.
                found = label_positions(columns := self.result_.details.columns, container.labels)
                if missing := [columns[at] for at in np.flatnonzero(found < 0)]:
                    raise ValueError(f"X lacks these columns from `fit`: {listing(missing)}.")
                support = found[support]
        output = self._output or get_config()["transform_output"]
        is_wanted_kind = any(kind.__module__.split(".")[0] == output for kind in type(X).__mro__)
        if is_dask(X) or not container.is_named or is_wanted_kind:
            return container.select(support)  # keeps each column's own type
        if not len(support):
            return np.empty((container.n_rows, 0))
        if output == "pandas":
            return pd.DataFrame(dict(enumerate(container.columns(support))))
        if all(column.dtype.kind in "biuf" for column in container.columns(support)):
            return check_array(container.select(support), dtype=None, ensure_all_finite=False)
        if output == "polars":
            return _polars_frame(container.columns(support))
        return np.column_stack([column.to_numpy(object) for column in container.columns(support)])

    def set_output(self, *, transform: str | None = None) -> Any:
        """Set the container that `transform` returns, as for any scikit-learn transformer."""
        self._output = transform or self._output
        return super().set_output(transform=transform)

    def __sklearn_clone__(self) -> Any:
        clone = deepcopy(self) if self._is_fixed else super().__sklearn_clone__()
        return clone.set_output(transform=self._output) if self._output else clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        rule = getattr(self, "rule", "target" if isinstance(self, BinRedundancySelector) else None)
        tags.target_tags.required = isinstance(rule, str) and rule == "target"
        return tags


def _polars_frame(columns: "Iterable[pd.Series[Any]]") -> Any:
    """From an array of objects, polars would make no numbers and accept no gap in text."""
    import polars as pl

    values = (column.astype(object).where(column.notna(), None).tolist() for column in columns)
    return pl.DataFrame({str(place): column for place, column in enumerate(values)}, strict=False)


def _by_position(vector: Any) -> Any:
    """scikit-learn pairs rows by position, whereas the functions align a Series by its index."""
    if isinstance(vector, pd.Series):
        return vector.to_numpy() if isinstance(vector.dtype, np.dtype) else vector.array
    return vector


def _with_classes(y: Any) -> Any:
    """A few whole numbers name classes, as elsewhere in scikit-learn, and so have no order."""
    values: Any = y if is_dask(y) else as_series(y)
    if values.dtype.kind not in "iu":
        return y
    n_values = pd.Series(y.compute() if is_dask(y) else values).nunique()
    # A Dask array has no categories, but can hold the numbers as text.
    labels = "category" if hasattr(values, "to_frame") else "U20"
    return _by_position(values.astype(labels)) if 3 <= n_values <= MOST_CLASSES else y


def _row_weights(sample_weight: Any, X: Any) -> Any:
    if is_dask(sample_weight):
        return sample_weight
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim > 1:
        raise ValueError(f"`sample_weight` must be one-dimensional; got the shape {weights.shape}.")
    return weights if weights.ndim else np.full(open_container(X).n_rows, weights)


def _with_order(arguments: dict[str, Any]) -> dict[str, Any]:
    """For a function that has `priority` and `target`, but no `rule`."""
    rule, priority = arguments.pop("rule"), arguments["priority"]
    if rule and one_of("rule", rule, ("priority", "target")) == "target":
        refuse_unused('The rule is "target"', priority=priority is not None)
    return arguments | {"priority": [] if rule == "priority" and priority is None else priority}


@dataclass(eq=False, repr=False)
class CorrelationSelector(_Selector):
    """Prune correlated columns in a pipeline. The parameters are those of `fs_correlation`.

    Under rule="target", `y` is the target. Ignored columns pass through. With `na_rm=None`, each
    pair uses its shared rows if there are gaps. After `fit`, `result_` is the `FsResult`; with
    `output_format=None` it has a matrix for up to 300 columns.
    """

    threshold: float = 0.9
    _: KW_ONLY
    method: MethodName | PairFunction = "pearson"
    rule: RuleName | None = None
    priority: Any = None
    keep: Any = ()
    ignore: Any = ()
    na_rm: bool | MissingPolicy | None = None
    min_overlap: int = 2
    sample_frac: float = 1.0
    seed: int | None = None
    parallel: bool = False
    n_cores: int = 2
    output_format: OutputFormat | None = None
    as_in_r: bool = False

    def _select(self, given: dict[str, Any]) -> FsResult:
        if self.output_format is None:
            given["output_format"] = "none" if self.n_features_in_ > WIDEST_STORED else "matrix"
        options = Options.of(fs_correlation, **given | {"na_rm": self.na_rm or False})
        options = checked(options.changed(na_rm=IF_GAPPY if self.na_rm is None else self.na_rm))
        return correlate_and_prune(options, read_inputs(options, chosen_method(self.method), 1))


@dataclass(eq=False, repr=False)
class VifSelector(_Selector):
    """Remove multicollinearity in a pipeline. The parameters are those of `fs_vif`.

    Under rule="target", `y` is the target. Ignored columns pass through. Given as many columns as
    rows and no order, it warns and prefers the earlier columns. After `fit`, `result_` is the
    `FsResult`.
    """

    threshold: float = 10
    _: KW_ONLY
    rule: Literal["priority", "target"] | None = None
    priority: Any = None
    keep: Any = ()
    ignore: Any = ()

    def _select(self, given: dict[str, Any]) -> FsResult:
        return select_by_vif(Options.of(fs_vif, **_with_order(given)), in_pipeline=True)


@dataclass(eq=False, repr=False)
class ScreenSelector(_Selector):
    """Screen a raw table in a pipeline. The parameters are those of `fs_screen`.

    Under rule="target", `y` is the target. The rest is as for `VifSelector`.
    """

    _: KW_ONLY
    max_missing: float | None = 0.5
    near_constant: bool = False
    correlation: float | None = 0.9
    vif: float | None = 10
    method: MethodName | PairFunction = "mixed"
    rule: Literal["priority", "target"] | None = None
    priority: Any = None
    keep: Any = ()
    ignore: Any = ()

    def _select(self, given: dict[str, Any]) -> FsResult:
        return screen(Options.of(fs_screen, **_with_order(given)), in_pipeline=True)


@dataclass(eq=False, repr=False)
class PrincipalSelector(_Selector):
    """Keep the principal variables in a pipeline. The parameters are those of `fs_principal`.

    As in the other selectors, gaps are allowed by default, and ignored columns pass through.
    """

    n_keep: float = 0.9
    _: KW_ONLY
    method: PrincipalMethod = "pearson"
    na_rm: bool | MissingPolicy = True
    keep: Any = ()
    ignore: Any = ()

    def _select(self, given: dict[str, Any]) -> FsResult:
        given["na_rm"] = chosen_method(self.method).has_rows and self.na_rm
        return fs_principal(**given)


@dataclass(eq=False, repr=False)
class BinRedundancySelector(_Selector):
    """Mask redundant features in a pipeline. The parameters are those of `fs_bin_redundancy`.

    `y` holds the classes. `by` names a column of X, which passes through. After `fit`, `result_` is
    the `FsResult`.
    """

    min_share: float = 0.9
    _: KW_ONLY
    n_bins: int = 3
    max_order: int = 2
    test: Test = "shared"
    max_features: int | None = None
    max_combinations: int | None = None
    by: Any = None

    def fit(self, X: Any, y: Any = None) -> "Self":  # type: ignore[override]
        """Choose the columns, and keep the full account in `result_`."""
        return super().fit(X, y)

    def _select(self, given: dict[str, Any]) -> FsResult:
        return fs_bin_redundancy(**given)
