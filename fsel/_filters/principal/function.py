"""`fs_principal`."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import Options, number, one_of, refusal
from fsel._base.labels import label_column, label_list
from fsel._base.memory import require_memory
from fsel._base.messages import counted, listing, narrate, narrate_drops, verbosity
from fsel._base.numerics import SAME_SCORE, Floats, highest_first
from fsel._filters.correlation.function import fs_correlation
from fsel._filters.correlation.options import MissingPolicy, checked
from fsel._filters.correlation.selection import rows_in_use
from fsel._filters.inputs import Inputs, facts_of, read_inputs
from fsel._filters.principal.details import PrincipalDetails
from fsel._filters.principal.search import entries
from fsel._measures.matrices import repaired
from fsel._measures.measure import Settings
from fsel._measures.method import Method, require_plain_values
from fsel._measures.methods import METHODS
from fsel._results.result import FsResult
from fsel._tables.columns import Kind
from fsel._tables.rows import names_with_missing
from fsel._tables.statistics import count_values
from fsel._tables.table import Table

PrincipalMethod: TypeAlias = Literal["pearson", "spearman", "polychoric", "precomputed"]


def fs_principal(
    data: Any,
    n_keep: float,
    method: PrincipalMethod = "pearson",
    *,
    na_rm: bool | MissingPolicy = False,
    keep: Any = (),
    ignore: Any = (),
    weights: Any = None,
    verbose: bool = False,
) -> FsResult[PrincipalDetails]:
    """Keep the few columns that explain the others best: principal variables [1]_, chosen greedily.

    Parameters
    ----------
    data
        Any table that `fs_correlation` takes under this method.
    n_keep
        How many columns to keep, counting `keep`; or, between 0 and 1, the share of the variance
        to explain. The search also stops when nothing is left to explain.
    method, na_rm, keep, ignore, weights, verbose
        As for `fs_correlation`. `keep` enters first.

    Returns
    -------
    FsResult
        `scores` are each column's R² on the selected ones; `details.path` has the order of entry.

    Warns
    -----
    RepairedMatrixWarning
        The matrix was indefinite, as a pairwise or polychoric one may be, and was repaired.

    References
    ----------
    .. [1] McCabe (1984), Technometrics 26, 137-144.

    Examples
    --------
    >>> data = {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1, 0, 0, 1]}
    >>> fs_principal(data, 2).selected
    ['a', 'c']
    """
    given = Options.of(fs_principal, **locals())
    rule = "a count from 1, or a share between 0 and 1"
    n_keep = number("n_keep", n_keep, rule, lambda x: 0 < x < 1 or (x >= 1 and x % 1 == 0))
    chosen = METHODS[one_of("method", method, get_args(PrincipalMethod))]
    options = checked(Options.of(fs_correlation, data=data, **given.recorded(threshold=1)))
    with verbosity(options.verbose):
        inputs = read_inputs(options, chosen, fewest_columns=1)
        _check_columns(inputs, n_keep)
        table, n_drawn = rows_in_use(inputs, chosen.read_columns(inputs.table), options, chosen)
        varies = (count_values(table, table.columns).n_values > 1) | (not chosen.has_rows)
        if not (varies.any() and varies[inputs.keep].all()):
            raise ValueError(
                f"Constant columns explain nothing: {listing(table.labels[~varies])}. There must "
                "be more than one sample, and a column that varies. All of `keep` must vary."
            )
        varying, labels = np.flatnonzero(varies), table.labels
        pairwise = options.na_rm == "pairwise" and bool(names_with_missing(table))
        matrix = _correlations(table.take_columns(varying), chosen, pairwise)
        path = {}
        for column, left in entries(matrix, varying.searchsorted(inputs.keep)):
            path[column] = explained = 1 - left.mean()
            is_enough = explained >= n_keep - SAME_SCORE if n_keep < 1 else len(path) == n_keep
            if is_enough and len(path) >= len(inputs.keep):
                break
        entered, scores = varying[list(path)], np.full(len(labels), np.nan)
        scores[varying], dropped = 1 - left, np.delete(table.columns, entered)
        narrate_drops(label_list(labels, dropped))

    reasons = pd.DataFrame({"dropped": label_column(labels, dropped), "r_squared": scores[dropped]})
    steps = {"column": label_column(labels, entered), "explained": list(path.values())}
    own = {
        "n_rows": table.n_rows if chosen.has_rows else None,
        "n_incomplete": n_drawn - table.n_rows,
        "path": pd.DataFrame(steps),
        "_facts": facts_of(table, None, chosen.orders_numbers),
    }
    recorded = {name: inputs.recorded.get(name, value) for name, value in given.recorded().items()}
    inputs, name = replace(inputs, recorded=recorded, call=given.call), f"principal_{method}"
    return inputs.result(PrincipalDetails, name, table, scores, reasons=reasons, **own)


def _check_columns(inputs: Inputs, n_keep: float) -> None:
    table, fewest = require_plain_values("`fs_principal`", inputs.table), len(inputs.keep)
    if (is_label := table.of_kind(Kind.NOMINAL)).any():
        raise TypeError(
            "`fs_principal` cannot use the categorical columns "
            f"{listing(table.labels[is_label])}. "
            "Encode them with `pd.get_dummies`, or leave them out with `ignore=[...]`."
        )
    if n_keep >= 1 and not fewest <= n_keep <= table.n_columns:
        rule = f"from {max(fewest, 1):,} to {table.n_columns:,}, counting `keep`"
        raise ValueError(refusal("n_keep", rule, int(n_keep)))
    require_memory(24 * table.n_columns**2, "`fs_principal`", "Prune with `fs_correlation` first.")


def _correlations(table: Table, method: Method, pairwise: bool) -> Floats:
    """Defined, and positive semi-definite: otherwise an R² can be any number."""
    narrate(f"Computing {method.name} correlations of {counted(table.n_columns, 'column')}.")
    matrix = method.measure(table, Settings(pairwise)).whole_matrix()
    if np.isnan(matrix.sum()):
        n_undefined = np.isnan(matrix).sum(axis=0)
        worst = highest_first(n_undefined)[: np.count_nonzero(2 * n_undefined > n_undefined.max())]
        raise ValueError(
            f"Some correlations are undefined, mostly those of {listing(table.labels[worst])}. "
            "For missing values, pass na_rm=True or impute them. Otherwise, `ignore` those columns."
        )
    slack = SAME_SCORE * len(matrix)  # each cell of a row may be off by so much
    return repaired(matrix, table.labels, slack) if pairwise or not method.has_rows else matrix
