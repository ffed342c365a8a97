"""`fs_principal`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import among, number, one_of, refusal, refuse_unused
from fsel._base.labels import label_column
from fsel._base.memory import require_memory
from fsel._base.messages import counted, listing, narrate, narrate_drops, verbosity
from fsel._base.numerics import SAME_SCORE, Floats, Ints, highest_first
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._filters.outputs import build_result, facts_of, shared_details
from fsel._filters.parameters import Parameters, describe_call, missing_policy
from fsel._filters.principal.details import PrincipalDetails
from fsel._filters.principal.search import entries
from fsel._filters.rows import rows_in_use, rows_or_matrix
from fsel._measures.em.estimate import em_estimate, mean_filled_estimate
from fsel._measures.matrices import repaired, with_positive_eigenvalues
from fsel._measures.measure import Settings
from fsel._measures.method import Method, require_plain_values
from fsel._measures.methods import METHODS
from fsel._results.result import FsResult
from fsel._tables.columns import Kind
from fsel._tables.rows import names_with_missing, refuse_lost_variation
from fsel._tables.statistics import count_values, profile
from fsel._tables.table import Table

PrincipalMethod: TypeAlias = Literal["pearson", "spearman", "polychoric", "precomputed"]
PrincipalMissingPolicy: TypeAlias = Literal["em", "pairwise", "complete"]


def _count_or_share(name: str, value: object) -> int | float:
    """Return a count as an int, and a share as a float. So 1 is a column, and 1.0 is everything."""
    rule = "a count from 1, or a share above 0 and up to 1.0"
    checked = number(name, value, rule, lambda x: 0 < x < 1 or (x >= 1 and x % 1 == 0))
    is_share = checked <= 1 and not isinstance(value, Integral)
    return checked if is_share else int(checked)


def _missing_policy(na_rm: object, method: Method) -> Literal[False] | PrincipalMissingPolicy:
    """Check `na_rm`, and spell out what True means under this method."""
    if isinstance(na_rm, str):
        policy: PrincipalMissingPolicy = one_of(
            "na_rm", na_rm, get_args(PrincipalMissingPolicy), ", True or False"
        )
        if policy == "em" and not method.has_em_estimate:
            raise ValueError(
                f'{method.title} has no EM estimate. Pass na_rm="pairwise" or "complete".'
            )
        return policy
    usual = missing_policy(na_rm, method)
    return "em" if usual and method.has_em_estimate else usual


@dataclass(frozen=True, kw_only=True)
class PrincipalParameters(Parameters):
    """As in `fs_principal`."""

    n_keep: Annotated[float, _count_or_share]
    method: Annotated[PrincipalMethod, among(PrincipalMethod)]
    na_rm: bool | PrincipalMissingPolicy

    def __post_init__(self) -> None:
        super().__post_init__()
        method = self.chosen_method
        self._settle("na_rm", _missing_policy(self.na_rm, method))
        if not method.has_rows:
            refuse_unused(method.lacks_rows, na_rm=bool(self.na_rm))

    @property
    def chosen_method(self) -> Method:
        """The record of `method`."""
        return METHODS[self.method]


def fs_principal(
    data: Any,
    n_keep: float,
    method: PrincipalMethod = "pearson",
    *,
    na_rm: bool | PrincipalMissingPolicy = False,
    keep: Any = (),
    ignore: Any = (),
    weights: Any = None,
    verbose: bool = False,
) -> FsResult[PrincipalDetails]:
    """Keep the few columns that explain the others best.

    These are McCabe's principal variables [1]_, chosen greedily: at each step, the column that
    explains the most of the remaining variance enters.

    Parameters
    ----------
    data : DataFrame, dict or array
        Any table that `fs_correlation` takes under this method. One column is enough.
    n_keep : int or float
        How many columns to keep, counting those in `keep`. A float up to 1.0 is instead the share
        of the variance to explain. The search also stops when nothing is left to explain.
    method : {"pearson", "spearman", "polychoric", "precomputed"}, default="pearson"
        The correlation, as in `fs_correlation`.
    na_rm : bool or {"em", "pairwise", "complete"}, default=False
        As in `fs_correlation`, but an undefined correlation is an error. Under Pearson, True
        means "em": the maximum-likelihood correlations, which need no repair.
    keep : column name, list or callable, default=()
        Columns that enter first.
    ignore : column name, list or callable, default=()
        Columns that are neither examined nor selected.
    weights : column name or array-like of shape (n_rows,), optional
        A weight for each row.
    verbose : bool, default=False
        Report the steps on stderr, with a progress bar for long ones.

    Returns
    -------
    FsResult
        Its `scores` are each column's R² on the selected ones. Its `details` is a
        `PrincipalDetails`, whose `path` has the order of entry.

    Warns
    -----
    RepairedMatrixWarning
        The matrix was indefinite, as a pairwise or polychoric one may be, and was repaired.

    See Also
    --------
    PrincipalSelector : The same filter as a step in a scikit-learn pipeline.

    References
    ----------
    .. [1] McCabe (1984), Technometrics 26, 137-144.

    Examples
    --------
    >>> from fsel import fs_principal
    >>> data = {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1, 0, 0, 1]}
    >>> fs_principal(data, 2).selected
    ['a', 'c']
    """
    call = describe_call(fs_principal, locals())
    roles = Roles(keep=keep, ignore=ignore, weights=weights)
    parameters = PrincipalParameters(n_keep=n_keep, method=method, na_rm=na_rm, verbose=verbose)
    with verbosity(parameters.verbose):
        inputs = read_inputs(data, roles, parameters.chosen_method, call)
        return select_principal(inputs, parameters)


def select_principal(inputs: Inputs, parameters: PrincipalParameters) -> FsResult[PrincipalDetails]:
    """Correlate the columns that vary, and let them enter until there are enough."""
    method = parameters.chosen_method
    _check_columns(inputs, parameters.n_keep)
    all_rows = rows_or_matrix(inputs, method.read_columns(inputs.table), method)
    table = rows_in_use(all_rows, method, parameters.na_rm)
    varying = _varying_columns(all_rows, table, method, inputs.keep)

    matrix = _correlations(table.take_columns(varying), method, parameters.na_rm)
    path = _search(matrix, varying.searchsorted(inputs.keep), parameters.n_keep)

    entered = varying[path.columns]
    dropped = np.delete(table.columns, entered)
    scores = np.full(table.n_columns, np.nan)
    scores[varying] = path.r_squared
    labels = table.labels
    reasons = pd.DataFrame({"dropped": label_column(labels, dropped), "r_squared": scores[dropped]})
    details = PrincipalDetails(
        **shared_details(inputs, table, reasons, PrincipalDetails.pair_value),
        n_rows=table.n_rows if method.has_rows else None,
        n_incomplete=all_rows.n_rows - table.n_rows,
        path=pd.DataFrame({"column": label_column(labels, entered), "explained": path.explained}),
        _facts=facts_of(table, None, method.orders_numbers),
    )
    narrate_drops(details.dropped)
    name = f"principal_{method.name}"
    return build_result(fs_principal, inputs, parameters, details, method=name, scores=scores)


class _Path(NamedTuple):
    columns: list[int]  # in order of entry
    explained: list[float]  # the mean R² after each entry
    r_squared: Floats  # of every column, after the last entry


def _search(matrix: Floats, keep: Ints, n_keep: float) -> _Path:
    """Let columns enter until all of `keep` have, and the count or the share is reached."""
    columns = []
    explained = []
    for column, unexplained in entries(matrix, keep):
        columns.append(column)
        explained.append(1 - unexplained.mean())
        is_share = isinstance(n_keep, float)
        is_enough = explained[-1] >= n_keep - SAME_SCORE if is_share else len(columns) == n_keep
        if is_enough and len(columns) >= len(keep):
            break
    return _Path(columns, explained, 1 - unexplained)


def _check_columns(inputs: Inputs, n_keep: float) -> None:
    table = require_plain_values("`fs_principal`", inputs.table)
    is_nominal = table.of_kind(Kind.NOMINAL)
    if is_nominal.any():
        raise TypeError(
            "`fs_principal` cannot use the categorical columns "
            f"{listing(table.labels[is_nominal])}. Encode them with "
            f"`{table.cures.to_dummies}`, or leave them out with `ignore=[...]`."
        )
    fewest = max(len(inputs.keep), 1)
    if isinstance(n_keep, int) and not fewest <= n_keep <= table.n_columns:
        rule = f"from {fewest:,} to {table.n_columns:,}, counting `keep`"
        raise ValueError(refusal("n_keep", rule, n_keep))
    require_memory(24 * table.n_columns**2, "`fs_principal`", "Prune with `fs_correlation` first.")


def _varying_columns(all_rows: Table, table: Table, method: Method, keep: Ints) -> Ints:
    """Return the columns that are not constant, among which all of `keep` must be."""
    if not method.has_rows:
        return table.columns
    varies = count_values(table, table.columns).n_values > 1
    if table.n_rows < all_rows.n_rows and not varies.all():
        lost = np.flatnonzero(~varies & profile(all_rows).varies)
        cure = 'Pass na_rm="pairwise" (or "em" under Pearson), or list them in `ignore`.'
        refuse_lost_variation(all_rows, table, lost, cure)
    if not varies.any() or not varies[keep].all():
        raise ValueError(
            f"Constant columns explain nothing: {listing(table.labels[~varies])}. There must "
            "be more than one sample, and a column that varies. All of `keep` must vary."
        )
    return np.flatnonzero(varies)


def _correlations(table: Table, method: Method, na_rm: bool | str) -> Floats:
    """Return a matrix that is defined and positive semi-definite: else an R² can be any number."""
    narrate(f"Computing {method.name} correlations of {counted(table.n_columns, 'column')}.")
    has_missing = na_rm in ("em", "pairwise") and bool(names_with_missing(table))
    # An infinite value leaves correlations undefined, which the other way reports.
    if na_rm == "em" and has_missing and not profile(table).infinite.any():
        estimate = em_estimate if table.n_columns < table.n_rows else mean_filled_estimate
        return estimate(table).correlations

    matrix = method.measure(
        table, Settings(pairwise=has_missing, repairs_as_r=False)
    ).whole_matrix()
    if np.isnan(matrix.sum()):
        n_undefined = np.isnan(matrix).sum(axis=0)
        n_worst = np.count_nonzero(n_undefined > n_undefined.max() / 2)
        worst = highest_first(n_undefined)[:n_worst]
        raise ValueError(
            f"Some correlations are undefined, mostly those of {listing(table.labels[worst])}. "
            "For missing values, pass na_rm=True or impute them. Otherwise, `ignore` those columns."
        )
    if method.is_semi_definite and not has_missing:
        return matrix
    slack = SAME_SCORE * len(matrix)  # each cell of a row may be off by so much
    return repaired(matrix, table.labels, slack, with_positive_eigenvalues)
