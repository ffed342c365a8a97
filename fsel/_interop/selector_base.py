"""What the selectors share: scikit-learn's conventions for fitting, names and output."""

import os
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from fsel._base.extras import is_dask
from fsel._base.labels import label_positions
from fsel._base.messages import listing
from fsel._base.numerics import Ints, Mask
from fsel._filters.filters import FILTERS
from fsel._filters.parameters import describe_call
from fsel._interop.saved import read_result
from fsel._results.result import FsResult
from fsel._tables.columns import as_series
from fsel._tables.containers import Container
from fsel._tables.opening import open_container
from fsel._tables.statistics import MOST_CLASSES

if TYPE_CHECKING:
    from typing_extensions import Self


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A filter as a transformer. A subclass stores its parameters, and supplies `_select`."""

    result_: FsResult
    _output: str | None = None  # what `set_output` asked for
    _is_fixed = False  # made by `from_result`

    def _select(self, X: Any, target: Any, weights: Any) -> FsResult:
        """Run the filter. `target` and `weights` are paired with X by position, or are None."""
        raise NotImplementedError

    def _needs_target(self) -> bool:
        rule = getattr(self, "rule", None)
        return isinstance(rule, str) and rule == "target"

    def _call(self, function: Callable[..., object], **arguments: object) -> str:
        """Describe the call of `function` that a fit with these further arguments amounts to."""
        return describe_call(function, self.get_params(deep=False) | arguments)

    @classmethod
    def from_result(cls, result: FsResult | str | os.PathLike[str]) -> "Self":
        """Make a fitted selector that picks a result's `selected` columns by name, and no others.

        Fitting or cloning this selector keeps the selection.

        Parameters
        ----------
        result : FsResult or path
            A result of this selector's filter, or the file that its `save` wrote.

        Returns
        -------
        estimator
            A selector of this class, ready for `transform`.

        Examples
        --------
        >>> import fsel, pandas as pd
        >>> data = pd.DataFrame({"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1, 0, 0, 1]})
        >>> selector = fsel.CorrelationSelector.from_result(fsel.fs_correlation(data, 0.9))
        >>> selector.transform(data[["c", "a"]]).tolist()
        [[1, 1], [2, 0], [3, 0], [4, 1]]
        """
        if not isinstance(result, FsResult):
            result = read_result(result)
        its_selector = FILTERS[result._of_survivors().filter_name].selector
        if its_selector not in [base.__name__ for base in cls.__mro__]:
            raise TypeError(f"This result is for a {its_selector}; use that.")

        names = cls._get_param_names()
        selector = cls(**{name: value for name, value in result.options.items() if name in names})
        selector.result_ = result
        selector.n_features_in_ = len(result.details.columns)
        selector._is_fixed = True
        return selector

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "Self":
        """Choose the columns, and keep the full account in `result_`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Any table that the filter's function takes.
        y : array-like of shape (n_samples,), optional
            The target, if the selector uses one. It is paired with X by position. Integers with
            3 to 20 different values are classes.
        sample_weight : array-like of shape (n_samples,), optional
            A weight for each row, paired by position.

        Returns
        -------
        estimator
            This selector.

        Examples
        --------
        >>> import fsel
        >>> fsel.CorrelationSelector().fit([[1, 2], [2, 4], [4, 8]]).result_.dropped
        [1]
        """
        if self._is_fixed:
            return self
        X = self._validated(X, reset=True)
        self._had_labels = hasattr(X, "columns")
        weights = None if sample_weight is None else _row_weights(sample_weight, X)
        target = self._read_target(y) if self._needs_target() else None
        self.result_ = self._select(X, target, weights)
        return self

    def _validated(self, X: Any, reset: bool) -> Any:
        """Let scikit-learn record or check the width and names of X, and return X to be read."""
        # Its conversion to one array would lose the order of levels, and masks.
        is_table = hasattr(X, "columns") or is_dask(X)
        named = X
        if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
            # It finds no names in a Dask frame, nor in one of polars 2.
            named = pd.DataFrame(columns=getattr(X, "column_names", X.columns))
        checked = validate_data(
            self,
            named,
            reset=reset,
            skip_check_array=is_table,
            accept_sparse=True,
            dtype=None,
            ensure_all_finite=False,
        )
        return X if is_table or isinstance(X, np.ndarray) else checked

    def _read_target(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        is_vector = getattr(y, "ndim", None) == 1 or isinstance(y, list)
        if not is_vector:
            y = y.squeeze(axis=1) if hasattr(y, "iloc") else column_or_1d(y)
        return _with_classes(_by_position(y))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the columns of X, if it had none.

        Returns
        -------
        ndarray of str
            The names, in order.

        Examples
        --------
        >>> import fsel
        >>> fsel.CorrelationSelector().fit([[1, 2], [2, 4], [4, 8]]).get_feature_names_out()
        array(['x0'], dtype=object)
        """
        if not self._is_fixed:
            return np.asarray(super().get_feature_names_out(input_features))
        selected = self.result_.selected
        return np.fromiter((f"x{x}" if isinstance(x, int) else str(x) for x in selected), object)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "result_")
        columns = self.result_.details.columns
        if self._is_fixed:
            return label_positions(columns, self.result_.selected) >= 0
        return label_positions(columns, self.result_.dropped) < 0  # ignored columns pass through

    def transform(self, X: Any) -> Any:
        """Return the chosen columns of X. Nothing is computed again.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            A table with the columns of the fit.

        Returns
        -------
        array or DataFrame
            An array, or the kind of table that `set_output` asks for. Sparse and Dask input
            keeps its kind.

        Examples
        --------
        >>> import fsel
        >>> fsel.CorrelationSelector().fit([[1, 2], [2, 4], [4, 8]]).transform([[5, 6]])
        array([[5]])
        """
        check_is_fitted(self, "result_")
        if not self._is_fixed:
            X = self._validated(X, reset=False)
        return self._transformed(X)

    def _passed_columns(self) -> list[Any]:
        """Return the names of the columns that are passed on, as the fit had them."""
        if self._is_fixed:
            return self.result_.selected
        columns = self.result_.details.columns
        return [columns[position] for position in self.get_support(indices=True)]

    def _located(self, X: Any) -> tuple[Container, Ints]:
        """Open X, and return it with the positions of the columns that are passed on."""
        if self._is_fixed:
            container = self.result_._opened(X, "X")
            return container, label_positions(self.result_.selected, container.labels)

        container = open_container(X, "X")
        support = self.get_support(indices=True)
        if container.is_named and self._had_labels:
            support = self._positions_of_fitted_columns(container)[support]
        return container, support

    def _transformed(self, X: Any) -> Any:
        """Return what `transform` does, for an X that scikit-learn has checked."""
        container, support = self._located(X)
        output = self._output or get_config()["transform_output"]
        libraries = {kind.__module__.partition(".")[0] for kind in type(X).__mro__}
        if is_dask(X) or not container.is_named or output in libraries:
            return container.select(support)  # keeps each column's own type
        return _converted(container, support, output)

    def _positions_of_fitted_columns(self, container: Container) -> Ints:
        """Find the columns by name, since scikit-learn checks the order of text names only."""
        columns = self.result_.details.columns
        found = label_positions(columns, container.labels)
        absent = [columns[index] for index in np.flatnonzero(found < 0)]
        if absent:
            raise ValueError(f"X lacks these columns from `fit`: {listing(absent)}.")
        return found

    def set_output(self, *, transform: str | None = None) -> "Self":
        """Set the container that `transform` returns, as for any scikit-learn transformer.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            The container. None changes nothing.

        Returns
        -------
        estimator
            This selector.

        Examples
        --------
        >>> import fsel
        >>> selector = fsel.CorrelationSelector().set_output(transform="pandas")
        >>> selector.fit_transform([[1, 2], [2, 4], [4, 8]]).columns.tolist()
        ['x0']
        """
        if transform is not None:
            self._output = transform
        super().set_output(transform=transform)
        return self

    def __sklearn_clone__(self) -> Any:
        clone = deepcopy(self) if self._is_fixed else super().__sklearn_clone__()
        return clone.set_output(transform=self._output)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.target_tags.required = self._needs_target()
        return tags


def _converted(container: Container, columns: Ints, output: str) -> Any:
    """Return these columns in a form from which scikit-learn makes the `output` without loss."""
    if not len(columns):
        return np.empty((container.n_rows, 0))
    if output == "pandas":
        return pd.DataFrame(dict(enumerate(container.columns(columns))))
    if all(column.dtype.kind in "biuf" for column in container.columns(columns)):
        return check_array(container.select(columns), dtype=None, ensure_all_finite=False)
    if output == "polars":
        return _polars_frame(container.columns(columns))
    return np.column_stack([column.to_numpy(object) for column in container.columns(columns)])


def _polars_frame(columns: "Iterable[pd.Series[Any]]") -> Any:
    """Build the frame from lists: in an array of objects, polars finds no numbers and no nulls."""
    import polars as pl

    lists = {}
    for position, column in enumerate(columns):
        lists[str(position)] = column.astype(object).where(column.notna(), None).tolist()
    return pl.DataFrame(lists, strict=False)


def _by_position(vector: Any) -> Any:
    """Strip a Series of its index, by which the filters would align it."""
    if isinstance(vector, pd.Series):
        return vector.to_numpy() if isinstance(vector.dtype, np.dtype) else vector.array
    return vector


def _with_classes(y: Any) -> Any:
    """Make a few whole numbers into classes without an order, as elsewhere in scikit-learn."""
    values: Any = y if is_dask(y) else as_series(y)
    if values.dtype.kind not in "iu":
        return y
    n_values = pd.Series(y.compute() if is_dask(y) else values).nunique()
    if not 3 <= n_values <= MOST_CLASSES:
        return y
    # A Dask array has no categories, but can hold the numbers as text.
    dtype = "category" if hasattr(values, "to_frame") else "U20"
    return _by_position(values.astype(dtype))


def _row_weights(sample_weight: Any, X: Any) -> Any:
    """Return a weight for each row. As in scikit-learn, one number stands for all."""
    if is_dask(sample_weight):
        return sample_weight
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim > 1:
        raise ValueError(f"`sample_weight` must be one-dimensional; got the shape {weights.shape}.")
    return weights if weights.ndim else np.full(open_container(X).n_rows, weights)
