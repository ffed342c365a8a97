"""The two filters as scikit-learn selectors."""

import inspect
from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fsel._base.messages import silence
from fsel._base.types import Mask
from fsel._filters.bins.function import fs_bin_redundancy
from fsel._filters.bins.inputs import Test
from fsel._filters.correlation.function import correlate_and_prune, fs_correlation
from fsel._filters.correlation.options import GapPolicy, Method, Rule
from fsel._results.result import FsResult
from fsel._tables.containers import open_container

WIDEST_STORED = 5000  # columns; above this, `result_` holds no matrix


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    result_: FsResult

    @abstractmethod
    def _select(self, X: Any, y: Any) -> FsResult: ...

    def fit(self, X: Any, y: Any = None) -> Any:
        """Choose the columns, and keep the full account in `result_`."""
        # scikit-learn's conversion to one array would lose the order of levels, and masks.
        is_frame = hasattr(X, "columns")
        checked = validate_data(
            self, X, dtype=None, ensure_all_finite=False, skip_check_array=is_frame
        )
        if not self.__sklearn_tags__().target_tags.required:
            y = None
        elif y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        elif getattr(y, "ndim", 2) != 1 and not isinstance(y, list):
            y = y.squeeze(axis=1) if hasattr(y, "iloc") else column_or_1d(y)
        with silence():
            self.result_ = self._select(X if isinstance(X, np.ndarray) else checked, y)
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "result_")
        dropped = set(self.result_.dropped)
        return np.array([label not in dropped for label in self.result_.details.columns])

    def transform(self, X: Any) -> Any:
        """The chosen columns of X. Nothing is computed again."""
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if type(X).__module__.split(".")[0] != (output or get_config()["transform_output"]):
            return super().transform(X)
        support = self.get_support(indices=True)
        validate_data(self, X, reset=False, skip_check_array=True)
        return open_container(X, "X").select(support)  # keeps each column's own type

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class CorrelationSelector(_Selector):
    """Prune correlated columns in a pipeline. The parameters are those of `fs_correlation`.

    Under rule="target", `y` is the target. Ignored columns pass through. After `fit`, `result_` is
    the `FsResult`; above 5,000 columns it has no matrix.
    """

    def __init__(
        self,
        threshold: float = 0.9,
        *,
        method: Method = "pearson",
        rule: Rule | None = None,
        priority: Any = None,
        keep: Any = (),
        ignore: Any = (),
        na_rm: bool | GapPolicy = False,
        min_overlap: int = 2,
        sample_frac: float = 1.0,
        seed: int | None = None,
        parallel: bool = False,
        n_cores: int = 2,
    ) -> None:
        self.threshold = threshold
        self.method = method
        self.rule = rule
        self.priority = priority
        self.keep = keep
        self.ignore = ignore
        self.na_rm = na_rm
        self.min_overlap = min_overlap
        self.sample_frac = sample_frac
        self.seed = seed
        self.parallel = parallel
        self.n_cores = n_cores

    def _select(self, X: Any, y: Any) -> FsResult:
        output_format = "none" if self.n_features_in_ > WIDEST_STORED else "matrix"
        call = inspect.signature(fs_correlation).bind(
            X, target=y, output_format=output_format, **self.get_params(deep=False)
        )
        call.apply_defaults()
        return correlate_and_prune(call.arguments, fewest_columns=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = isinstance(self.rule, str) and self.rule == "target"
        return tags


class BinRedundancySelector(_Selector):
    """Mask redundant features in a pipeline. The parameters are those of `fs_bin_redundancy`.

    `y` holds the classes. `by` names a column of X, which passes through. After `fit`, `result_` is
    the `FsResult`.
    """

    def __init__(
        self,
        min_share: float = 0.9,
        *,
        n_bins: int = 3,
        max_order: int = 2,
        test: Test = "shared",
        max_features: int | None = None,
        max_combinations: int | None = None,
        by: Any = None,
    ) -> None:
        self.min_share = min_share
        self.n_bins = n_bins
        self.max_order = max_order
        self.test = test
        self.max_features = max_features
        self.max_combinations = max_combinations
        self.by = by

    def _select(self, X: Any, y: Any) -> FsResult:
        return fs_bin_redundancy(X, y, **self.get_params(deep=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
