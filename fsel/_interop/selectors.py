"""The filters as scikit-learn selectors."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from fsel._base.arguments import boolean, one_of, refuse_unused
from fsel._filters.bins.classes import read_bin_inputs
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.bins.function import fs_bin_redundancy, select_by_bins
from fsel._filters.bins.parameters import BinParameters, Test
from fsel._filters.correlation.details import CorrelationDetails
from fsel._filters.correlation.function import fs_correlation, select_by_correlation
from fsel._filters.correlation.parameters import (
    CorrelationParameters,
    OutputFormat,
    format_for_width,
    named_rule,
)
from fsel._filters.inputs import Roles, read_inputs
from fsel._filters.parameters import MissingPolicy, chosen_method
from fsel._filters.principal.details import PrincipalDetails
from fsel._filters.principal.function import (
    PrincipalMethod,
    PrincipalMissingPolicy,
    PrincipalParameters,
    fs_principal,
    select_principal,
)
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.screen.function import fs_screen, select_by_screen
from fsel._filters.screen.parameters import ScreenParameters
from fsel._filters.vif.details import VifDetails
from fsel._filters.vif.function import (
    VIF_METHOD,
    VifMissingPolicy,
    VifParameters,
    fs_vif,
    select_by_vif,
)
from fsel._interop.encoding import EncodingSelector
from fsel._interop.selector_base import Selector
from fsel._measures.function import PairFunction
from fsel._measures.methods import MethodName
from fsel._results.result import FsResult
from fsel._rules.rules import RuleName

if TYPE_CHECKING:
    from typing_extensions import Self

OrderRule: TypeAlias = Literal["priority", "target"]


class CorrelationSelector(Selector):
    """Prune correlated columns in a pipeline.

    Parameters
    ----------
    threshold : float, default=0.9
        A pair is flagged if its absolute correlation is strictly greater.
    method : str or callable, default="pearson"
        The correlation.
    rule : str, optional
        Which member of a flagged pair is dropped. Under "target", `y` is the target.
    priority : list, mapping, Series or callable, optional
        An order of preference among the columns.
    keep : column name, list or callable, default=()
        Columns that are never dropped.
    ignore : column name, list or callable, default=()
        Columns that are not examined. They pass through `transform`.
    na_rm : bool or {"pairwise", "complete"}, optional
        How missing values are treated. By default, if there are any, each pair uses its shared
        rows.
    min_overlap : int, default=2
        The correlation of a pair that shares fewer rows is undefined.
    sample_frac : float, default=1.0
        The share of the rows to use.
    seed : int, optional
        The seed of that sample.
    parallel : bool, default=False
        Spread the work over joblib workers.
    n_cores : int, default=2
        The number of those workers.
    output_format : {"matrix", "data.frame", "none"}, optional
        The form of the matrix in `result_`. By default it is kept for up to 300 columns.
    as_in_r : bool, default=False
        Give R's result even where it is wrong, or where repeating R's rounding takes long.

    Attributes
    ----------
    result_ : FsResult
        The full account of the fit. Its `details` is a `CorrelationDetails`.
    n_features_in_ : int
        The number of columns in the fit.
    feature_names_in_ : ndarray of str
        Their names, if all were text.

    See Also
    --------
    fs_correlation : The same filter as a function, with more on each parameter.

    Examples
    --------
    >>> import fsel, pandas as pd
    >>> X = pd.DataFrame({"a": [1, 2, 3, 5], "b": [2, 4, 6, 10], "c": [1, 0, 0, 1]})
    >>> fsel.CorrelationSelector(0.9).fit(X).get_feature_names_out().tolist()
    ['a', 'c']
    """

    result_: FsResult[CorrelationDetails]

    def __init__(
        self,
        threshold: float = 0.9,
        *,
        method: MethodName | PairFunction = "pearson",
        rule: RuleName | None = None,
        priority: Any = None,
        keep: Any = (),
        ignore: Any = (),
        na_rm: bool | MissingPolicy | None = None,
        min_overlap: int = 2,
        sample_frac: float = 1.0,
        seed: int | None = None,
        parallel: bool = False,
        n_cores: int = 2,
        output_format: OutputFormat | None = None,
        as_in_r: bool = False,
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
        self.output_format = output_format
        self.as_in_r = as_in_r

    def _select(self, X: Any, target: Any, weights: Any) -> FsResult[CorrelationDetails]:
        roles = Roles(
            priority=self.priority,
            target=target,
            keep=self.keep,
            ignore=self.ignore,
            weights=weights,
        )
        na_rm = False if self.na_rm is None else self.na_rm
        form = self.output_format
        if form is None:
            form = format_for_width(self.n_features_in_)
        parameters = CorrelationParameters(
            threshold=self.threshold,
            method=self.method,
            rule=named_rule(self.rule, roles),
            na_rm=na_rm,
            pairwise_if_missing=self.na_rm is None,
            min_overlap=self.min_overlap,
            sample_frac=self.sample_frac,
            seed=self.seed,
            parallel=self.parallel,
            n_cores=self.n_cores,
            output_format=form,
            as_in_r=self.as_in_r,
        )
        call = self._call(fs_correlation, data=X, **vars(roles), na_rm=na_rm, output_format=form)
        inputs = read_inputs(X, roles, parameters.chosen_method, call)
        return select_by_correlation(inputs, parameters)


class VifSelector(EncodingSelector):
    """Remove multicollinearity in a pipeline.

    Given as many columns as rows and no order of preference, it warns, and prefers the earlier
    columns.

    Parameters
    ----------
    threshold : float, default=10
        No selected column outside `keep` has a higher variance inflation factor.
    na_rm : {"em", "complete"}, default="em"
        Whether the VIFs are estimated from all rows, or computed on the complete ones.
    rule : {"priority", "target"}, optional
        Under "target", the columns most associated with `y` are preferred. Under "priority", those
        first in `priority` are, and then the earlier ones.
    priority : list, mapping, Series or callable, optional
        An order of preference among the columns.
    keep : column name, list or callable, default=()
        Columns that are never dropped.
    ignore : column name, list or callable, default=()
        Columns that are not examined. They pass through `transform`, unless `encode` is True.
    encode : bool, default=False
        Whether `transform` gives the model matrix of the selected columns, which holds only
        numbers, in place of the columns as they are.

    Attributes
    ----------
    result_ : FsResult
        The full account of the fit. Its `details` is a `VifDetails`.
    n_features_in_ : int
        The number of columns in the fit.
    feature_names_in_ : ndarray of str
        Their names, if all were text.

    See Also
    --------
    fs_vif : The same filter as a function, with more on each parameter.

    Examples
    --------
    >>> import fsel, pandas as pd
    >>> X = pd.DataFrame({"a": [1, 2, 3, 5], "b": [2, 4, 6, 10], "c": [1, 0, 0, 1]})
    >>> fsel.VifSelector().fit(X).get_feature_names_out().tolist()
    ['a', 'c']
    """

    result_: FsResult[VifDetails]

    def __init__(
        self,
        threshold: float = 10,
        *,
        na_rm: VifMissingPolicy = "em",
        rule: OrderRule | None = None,
        priority: Any = None,
        keep: Any = (),
        ignore: Any = (),
        encode: bool = False,
    ) -> None:
        self.threshold = threshold
        self.na_rm = na_rm
        self.rule = rule
        self.priority = priority
        self.keep = keep
        self.ignore = ignore
        self.encode = encode

    def _select(self, X: Any, target: Any, weights: Any) -> FsResult[VifDetails]:
        boolean("encode", self.encode)
        roles = _roles_under_rule(self, target, weights)
        parameters = VifParameters(threshold=self.threshold, na_rm=self.na_rm, allows_wide=True)
        call = self._call(fs_vif, data=X, **vars(roles))
        return select_by_vif(read_inputs(X, roles, VIF_METHOD, call), parameters)


class ScreenSelector(EncodingSelector):
    """Screen a raw table in a pipeline.

    Given as many columns as rows and no order of preference, it warns, and prefers the earlier
    columns.

    Parameters
    ----------
    max_missing : float or None, default=0.5
        A column with a larger share of missing values is dropped.
    near_constant : bool, default=False
        Also drop the columns that R's `caret::nearZeroVar` names.
    correlation : float or None, default=0.9
        The threshold of the correlation step.
    vif : float or None, default=10
        The threshold of the VIF step.
    method : str or callable, default="mixed"
        The method of the correlation step.
    na_rm : {"em", "complete"}, default="em"
        Whether the VIFs are estimated from all rows, or computed on the complete ones.
    rule : {"priority", "target"}, optional
        Under "target", the columns most associated with `y` are preferred. Under "priority", those
        first in `priority` are, and then the earlier ones.
    priority : list, mapping, Series or callable, optional
        An order of preference among the columns.
    keep : column name, list or callable, default=()
        Columns that are never dropped.
    ignore : column name, list or callable, default=()
        Columns that are not examined. They pass through `transform`, unless `encode` is True.
    encode : bool, default=False
        Whether `transform` gives the model matrix of the selected columns, which holds only
        numbers, in place of the columns as they are.

    Attributes
    ----------
    result_ : FsResult
        The full account of the fit. Its `details` is a `ScreenDetails`.
    n_features_in_ : int
        The number of columns in the fit.
    feature_names_in_ : ndarray of str
        Their names, if all were text.

    See Also
    --------
    fs_screen : The same filter as a function, with more on each parameter.

    Examples
    --------
    >>> import fsel, pandas as pd
    >>> X = pd.DataFrame({"a": [1, 2, 3, 5], "b": [2, 4, 6, 10], "c": [1, 0, 0, 1]})
    >>> fsel.ScreenSelector().fit(X).get_feature_names_out().tolist()
    ['a', 'c']
    """

    result_: FsResult[ScreenDetails]

    def __init__(
        self,
        *,
        max_missing: float | None = 0.5,
        near_constant: bool = False,
        correlation: float | None = 0.9,
        vif: float | None = 10,
        method: MethodName | PairFunction = "mixed",
        na_rm: VifMissingPolicy = "em",
        rule: OrderRule | None = None,
        priority: Any = None,
        keep: Any = (),
        ignore: Any = (),
        encode: bool = False,
    ) -> None:
        self.max_missing = max_missing
        self.near_constant = near_constant
        self.correlation = correlation
        self.vif = vif
        self.method = method
        self.na_rm = na_rm
        self.rule = rule
        self.priority = priority
        self.keep = keep
        self.ignore = ignore
        self.encode = encode

    def _select(self, X: Any, target: Any, weights: Any) -> FsResult[ScreenDetails]:
        boolean("encode", self.encode)
        roles = _roles_under_rule(self, target, weights)
        parameters = ScreenParameters(
            max_missing=self.max_missing,
            near_constant=self.near_constant,
            correlation=self.correlation,
            vif=self.vif,
            method=self.method,
            na_rm=self.na_rm,
            allows_wide=True,
        )
        call = self._call(fs_screen, data=X, **vars(roles))
        inputs = read_inputs(X, roles, parameters.chosen_method, call, checks_text=False)
        return select_by_screen(inputs, parameters)


def _roles_under_rule(selector: VifSelector | ScreenSelector, target: Any, weights: Any) -> Roles:
    """Translate a selector's `rule` for a filter that has only `priority` and `target`."""
    rule = None if selector.rule is None else one_of("rule", selector.rule, get_args(OrderRule))
    priority = selector.priority
    if rule == "target":
        refuse_unused('The rule is "target"', priority=priority is not None)
    if rule == "priority" and priority is None:
        priority = []  # which leaves the columns in their own order
    return Roles(
        priority=priority,
        target=target,
        keep=selector.keep,
        ignore=selector.ignore,
        weights=weights,
    )


class PrincipalSelector(Selector):
    """Keep the few columns that explain the others best, in a pipeline.

    Parameters
    ----------
    n_keep : int or float, default=0.9
        How many columns to keep, or the share of the variance to explain.
    method : {"pearson", "spearman", "polychoric", "precomputed"}, default="pearson"
        The correlation.
    na_rm : bool or {"em", "pairwise", "complete"}, default=True
        How missing values are treated. As in the other selectors, they are allowed by default.
    keep : column name, list or callable, default=()
        Columns that are never dropped.
    ignore : column name, list or callable, default=()
        Columns that are not examined. They pass through `transform`.

    Attributes
    ----------
    result_ : FsResult
        The full account of the fit. Its `details` is a `PrincipalDetails`.
    n_features_in_ : int
        The number of columns in the fit.
    feature_names_in_ : ndarray of str
        Their names, if all were text.

    See Also
    --------
    fs_principal : The same filter as a function, with more on each parameter.

    Examples
    --------
    >>> import fsel, pandas as pd
    >>> X = pd.DataFrame({"a": [1, 2, 3, 5], "b": [2, 4, 6, 10], "c": [1, 0, 0, 1]})
    >>> fsel.PrincipalSelector(2).fit(X).get_feature_names_out().tolist()
    ['a', 'c']
    """

    result_: FsResult[PrincipalDetails]

    def __init__(
        self,
        n_keep: float = 0.9,
        *,
        method: PrincipalMethod = "pearson",
        na_rm: bool | PrincipalMissingPolicy = True,
        keep: Any = (),
        ignore: Any = (),
    ) -> None:
        self.n_keep = n_keep
        self.method = method
        self.na_rm = na_rm
        self.keep = keep
        self.ignore = ignore

    def _select(self, X: Any, target: Any, weights: Any) -> FsResult[PrincipalDetails]:
        roles = Roles(keep=self.keep, ignore=self.ignore, weights=weights)
        na_rm = self.na_rm if chosen_method(self.method).has_rows else False
        parameters = PrincipalParameters(n_keep=self.n_keep, method=self.method, na_rm=na_rm)
        call = self._call(fs_principal, data=X, **vars(roles), na_rm=na_rm)
        return select_principal(read_inputs(X, roles, parameters.chosen_method, call), parameters)


class BinRedundancySelector(Selector):
    """Mask features whose bins are redundant, in a pipeline.

    It takes no `sample_weight`.

    Parameters
    ----------
    min_share : float, default=0.9
        The share of every class's rows whose bin must be told right.
    n_bins : int, default=3
        The most bins per feature, apart from one for missing values.
    max_order : int, default=2
        The most features in a combination, the masked one included.
    test : {"shared", "pilz"}, default="shared"
        The test of a combination.
    max_features : int, optional
        Pairs are formed among this many of the strongest features.
    max_combinations : int, optional
        The most combinations to evaluate of each order.
    by : column name, optional
        A column of X whose groups are each filtered afresh. It passes through `transform`.

    Attributes
    ----------
    result_ : FsResult
        The full account of the fit. Its `details` is a `BinRedundancyDetails`.
    n_features_in_ : int
        The number of columns in the fit.
    feature_names_in_ : ndarray of str
        Their names, if all were text.

    See Also
    --------
    fs_bin_redundancy : The same filter as a function, with more on each parameter.

    Examples
    --------
    >>> import fsel, pandas as pd
    >>> X = pd.DataFrame({"x": [-1, 0, 1, 1, 1, 0, -1, -1] * 5}).eval("squared = x ** 2")
    >>> fsel.BinRedundancySelector().fit(X, X["x"] > 0).get_feature_names_out().tolist()
    ['x']
    """

    result_: FsResult[BinRedundancyDetails]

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

    def fit(self, X: Any, y: Any = None) -> "Self":  # type: ignore[override]
        """Choose the columns, and keep the full account in `result_`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            A table in memory.
        y : array-like of shape (n_samples,)
            The classes, paired with X by position.

        Returns
        -------
        estimator
            This selector.

        Examples
        --------
        >>> import fsel
        >>> fsel.BinRedundancySelector().fit([[0, 5], [1, 7]] * 5, [0, 1] * 5).result_.dropped
        [1]
        """
        return super().fit(X, y)

    def _needs_target(self) -> bool:
        return True

    def _select(self, X: Any, target: Any, weights: Any) -> FsResult[BinRedundancyDetails]:
        roles = Roles(target=target, by=self.by)
        parameters = BinParameters(
            min_share=self.min_share,
            n_bins=self.n_bins,
            max_order=self.max_order,
            test=self.test,
            max_features=self.max_features,
            max_combinations=self.max_combinations,
        )
        call = self._call(fs_bin_redundancy, data=X, **vars(roles))
        return select_by_bins(read_bin_inputs(X, roles, call), parameters)
