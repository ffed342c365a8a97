"""`fs_vif`: inputs → complete rows → design → search → result."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from fsel._base.arguments import number
from fsel._base.labels import label_column
from fsel._base.messages import (
    WideDesignWarning,
    counted,
    listing,
    narrate,
    narrate_drops,
    verbosity,
    warn,
)
from fsel._base.numerics import Floats, Ints, highest_first
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._filters.outputs import build_result, facts_of, shared_details
from fsel._filters.parameters import Parameters, describe_call
from fsel._filters.vif.coding import Coding, storable
from fsel._filters.vif.design import Design, Terms
from fsel._filters.vif.details import VifDetails
from fsel._filters.vif.relations import Relations, constant_relation
from fsel._filters.vif.search import UNEXPLAINED, Search
from fsel._measures.measure import Settings
from fsel._measures.method import require_plain_values
from fsel._measures.methods import METHODS
from fsel._results.result import FsResult
from fsel._rules.preference import Preference, target_preference
from fsel._tables.batch import BatchReader, row_sums
from fsel._tables.rows import complete_rows
from fsel._tables.statistics import profile
from fsel._tables.table import Table

VIF_METHOD = METHODS["mixed"]  # reads the columns, and ranks them by the target

_FOR_MISSING = "Impute the missing values, or leave those columns out with `ignore`."


def vif_threshold(name: str, value: object) -> float:
    """Check for a variance inflation factor, which may be infinite."""
    return number(name, value, "a VIF: a number from 1", lambda x: x >= 1)


@dataclass(frozen=True, kw_only=True)
class VifParameters(Parameters):
    """As in `fs_vif`."""

    threshold: Annotated[float, vif_threshold]
    # In a pipeline, a wide design without a preference gets a warning, and not an error.
    allows_wide: bool = False


def fs_vif(
    data: Any,
    threshold: float = 10,
    *,
    priority: Any = None,
    target: Any = None,
    keep: Any = (),
    ignore: Any = (),
    weights: Any = None,
    verbose: bool = False,
) -> FsResult[VifDetails]:
    """Drop columns that several others explain together, so that a linear model can be fitted.

    Constant columns are dropped first, and then exact dependencies. After that, the column with
    the highest variance inflation factor (VIF) is dropped while that exceeds the threshold. With
    an intercept, the result's `model_matrix` then has full rank. Only complete rows are used.

    Parameters
    ----------
    data : DataFrame, dict or array
        Any table that `fs_correlation` takes, read as under method="mixed". One column is enough.
        A categorical column is kept or dropped whole, and its score is GVIF^(1/df) [1]_.
    threshold : float, default=10
        From 1. No selected column outside `keep` has a higher VIF. With infinity, only constant
        columns and exact dependencies are dropped.
    priority : list, mapping, Series or callable, optional
        An order of preference, as in `fs_correlation`. The least preferred column over the
        threshold is then dropped, or a still less preferred one that inflates it. A design with
        as many columns as rows needs `priority` or `target`.
    target : column name or array-like of shape (n_rows,), optional
        An outcome. The order of preference is then that of the association with it.
    keep : column name, list or callable, default=()
        Columns that are never dropped.
    ignore : column name, list or callable, default=()
        Columns that are neither examined nor selected.
    weights : column name or array-like of shape (n_rows,), optional
        A weight for each row.
    verbose : bool, default=False
        Report the steps on stderr, with a progress bar for long ones.

    Returns
    -------
    FsResult
        Its `scores` are the VIFs before any drop, and its `details` is a `VifDetails`.

    Warns
    -----
    RowLossWarning
        Fewer than half of the rows are complete.

    See Also
    --------
    VifSelector : The same filter as a step in a scikit-learn pipeline.

    References
    ----------
    .. [1] Fox and Monette (1992), Journal of the American Statistical Association 87, 178-183.

    Examples
    --------
    >>> from fsel import fs_vif
    >>> data = {"a": [1, 2, 3, 4, 5], "b": [2, 0, 3, 0, 1], "total": [4, 3, 7, 5, 7]}
    >>> fs_vif(data).details.reasons["relation"].tolist()
    ['total = a + b + 1']
    """
    call = describe_call(fs_vif, locals())
    roles = Roles(priority=priority, target=target, keep=keep, ignore=ignore, weights=weights)
    parameters = VifParameters(threshold=threshold, verbose=verbose)
    with verbosity(parameters.verbose):
        return select_by_vif(read_inputs(data, roles, VIF_METHOD, call), parameters)


def select_by_vif(inputs: Inputs, parameters: VifParameters) -> FsResult[VifDetails]:
    """Build the design on the complete rows, and drop terms until no VIF is too high."""
    table = complete_rows(require_plain_values("`fs_vif`", inputs.table), _FOR_MISSING)
    if table.n_rows < 2:
        raise ValueError("A VIF needs more than one sample; `data` has 1 complete row.")
    terms = Terms.of(table)
    has_lost_rows = table.n_rows < inputs.table.n_rows
    if has_lost_rows:
        _refuse_lost_variation(inputs.table, table, np.flatnonzero(terms.sizes == 0))

    by_target = inputs.by_target
    if by_target is None or has_lost_rows:
        by_target = rank_by_target(table)
    preference = inputs.priority if by_target is None else by_target
    if preference is None and terms.sizes.sum() >= table.n_rows:
        _object_to_wide_design(table, terms, only_warn=parameters.allows_wide)
        preference = Preference.none(table.n_columns)

    narrate(f"Correlating {counted(terms.sizes.sum(), 'column')} of the design.")
    order = None if preference is None else preference.order()
    search = Search(Design(table, terms), parameters.threshold, inputs.keep, order)
    details = _details(inputs, parameters, search, by_target)
    narrate_drops(details.dropped)
    scores = search.first_scores.clip(1)
    return build_result(fs_vif, inputs, parameters, details, method="vif", scores=scores)


def rank_by_target(table: Table) -> Preference | None:
    """Return each column's association with the table's target, if it has one."""
    return target_preference(table, VIF_METHOD, Settings(pairwise=True))


def _refuse_lost_variation(whole: Table, complete: Table, constants: Ints) -> None:
    """Refuse columns that are constant on the complete rows, but vary on the others.

    `employed` is no constant just because `hours` is missing for all who are not employed.
    """
    if not len(constants):
        return
    lost = constants[profile(whole, constants).varies]
    if not len(lost):
        return
    usual = profile(complete, lost).low[:, None]

    def missing_where_they_vary(read: BatchReader) -> Floats:
        rows = (np.abs(read(lost).values - usual) > 0).any(axis=0)
        is_missing = np.isnan(read(whole.columns).values[:, rows])
        return row_sums(is_missing.astype(np.float64))

    n_missing = whole.sum_batches(missing_where_they_vary, whole.n_columns)
    culprits = highest_first(n_missing)[: np.count_nonzero(n_missing)]
    raise ValueError(
        f"On the {complete.n_rows:,} complete rows, nothing varies in "
        f"{listing(whole.labels[lost])}: the rows with other values lack "
        f"{listing(whole.labels[culprits])}. {_FOR_MISSING}"
    )


def _object_to_wide_design(table: Table, terms: Terms, only_warn: bool) -> None:
    problem = (
        f"The design has {counted(terms.sizes.sum(), 'column')}, counting each level, and "
        f"only {counted(table.n_rows, 'complete row')}, so its shape alone makes columns dependent."
    )
    if not only_warn:
        raise ValueError(
            f"{problem} Say which columns to prefer with `priority` or `target`, or prune with "
            "`fs_correlation` first."
        )
    warn(
        f'{problem} The earlier columns were preferred; set `priority` or rule="target" to choose.',
        WideDesignWarning,
    )


def _details(
    inputs: Inputs, parameters: VifParameters, search: Search, by_target: Preference | None
) -> VifDetails:
    design = search.design
    table = design.table
    relations = Relations(design)
    reasons = _reasons(search, relations)
    retained = np.flatnonzero(search.retained)

    aliased = relations.aliased(search.basis.nulls, retained)
    names = table.labels.tolist()
    aliased_levels = [
        (names[term], storable(table.types[term].levels[code]), relation)
        for term, code, relation in aliased
    ]
    final_scores = search.inflation.scores()[retained].clip(1)
    return VifDetails(
        **shared_details(inputs, table, reasons, VifDetails.pair_value),
        n_rows=table.n_rows,
        n_incomplete=inputs.table.n_rows - table.n_rows,
        threshold=parameters.threshold,
        final_vif=pd.Series(final_scores, table.labels[retained], name="vif"),
        aliased=pd.DataFrame(aliased_levels, columns=["column", "level", "relation"]),
        _codings=[Coding.of(design, term, aliased) for term in retained.tolist()],
        _facts=facts_of(table, by_target),
    )


def _reasons(search: Search, relations: Relations) -> pd.DataFrame:
    """Return a row for each dropped term: first the constants, and then in the search's order."""
    table = search.design.table
    constants = np.flatnonzero(search.design.sizes == 0).tolist()
    drops = dict.fromkeys(constants, UNEXPLAINED) | search.drops

    equations = {term: constant_relation(table, term) for term in constants}
    for term, drop in search.drops.items():
        if drop.dependencies is not None:
            equations[term] = relations.equations(term, drop)
    among_keep = [equation for term, equation in equations.items() if not search.may_drop[term]]
    if among_keep:
        raise ValueError(
            f"No model with an intercept can have all of `keep`, since {listing(among_keep, str)}. "
            "Take such a column out of `keep`."
        )

    names = table.labels.tolist()
    rows = [
        (names[term], drop.score, [names[other] for other in drop.because_of], equations.get(term))
        for term, drop in drops.items()
    ]
    reasons = pd.DataFrame(rows, columns=["dropped", "vif", "because_of", "relation"])
    inflated = np.array([drop.inflates for drop in drops.values()], np.intp)
    reasons.insert(2, "inflates", label_column(table.labels, inflated))
    return reasons
