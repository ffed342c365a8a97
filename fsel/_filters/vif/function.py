"""`fs_vif`: inputs → rows → design → search → result."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fsel._base.arguments import among, number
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
from fsel._base.numerics import Floats, Mask
from fsel._filters.inputs import Inputs, Roles, read_inputs
from fsel._filters.outputs import build_result, facts_of, shared_details
from fsel._filters.parameters import Parameters, describe_call
from fsel._filters.vif.design import Design, Terms
from fsel._filters.vif.details import VifDetails
from fsel._filters.vif.model import model_of
from fsel._filters.vif.relations import constant_relation
from fsel._filters.vif.search import UNEXPLAINED, Drop, Search
from fsel._filters.vif.wide import WideSearch
from fsel._measures.measure import Settings
from fsel._measures.method import require_plain_values
from fsel._measures.methods import METHODS
from fsel._results.result import FsResult
from fsel._rules.preference import Preference, target_preference
from fsel._tables.rows import complete_rows, refuse_lost_variation, rows_with_target
from fsel._tables.statistics import is_identifier, profile, varies_beyond_rounding
from fsel._tables.table import Table

VIF_METHOD = METHODS["mixed"]  # reads the columns, and ranks them by the target

VifMissingPolicy: TypeAlias = Literal["em", "complete"]

_FOR_MISSING = (
    'Pass na_rm="em" to use all the rows, impute the missing values, or leave those columns out '
    "with `ignore`."
)


def vif_threshold(name: str, value: object) -> float:
    """Check for a variance inflation factor, which may be infinite."""
    return number(name, value, "a VIF: a number from 1", lambda x: x >= 1)


@dataclass(frozen=True, kw_only=True)
class VifParameters(Parameters):
    """As in `fs_vif`."""

    threshold: Annotated[float, vif_threshold]
    na_rm: Annotated[VifMissingPolicy, among(VifMissingPolicy)]
    # In a pipeline, a wide design without a preference gets a warning, and not an error.
    allows_wide: bool = False


def fs_vif(
    data: Any,
    threshold: float = 10,
    *,
    na_rm: VifMissingPolicy = "complete",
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
    an intercept, the result's `model_matrix` then has full rank.

    Parameters
    ----------
    data : DataFrame, dict or array
        Any table that `fs_correlation` takes, read as under method="mixed". One column is enough.
        A categorical column is kept or dropped whole, and its score is GVIF^(1/df) [1]_.
    threshold : float, default=10
        From 1. No selected column outside `keep` has a higher VIF. With infinity, only constant
        columns and exact dependencies are dropped.
    na_rm : {"complete", "em"}, default="complete"
        Under "complete", the final VIFs are those on the rows that are complete in the selected
        columns. Under "em", all rows are used: the VIFs are those of the maximum-likelihood
        correlations, and the model matrix has full rank once it is imputed.
    priority : list, mapping, Series or callable, optional
        An order of preference, as in `fs_correlation`. The least preferred column over the
        threshold is then dropped, or a still less preferred one that inflates it. A design with
        as many columns as rows needs `priority` or `target`.
    target : column name or array-like of shape (n_rows,), optional
        An outcome. The order of preference is then that of the association with it. Rows that lack
        it are left out.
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
    parameters = VifParameters(threshold=threshold, na_rm=na_rm, verbose=verbose)
    with verbosity(parameters.verbose):
        return select_by_vif(read_inputs(data, roles, VIF_METHOD, call), parameters)


def select_by_vif(inputs: Inputs, parameters: VifParameters) -> FsResult[VifDetails]:
    """Drop terms until no VIF is too high."""
    return vif_result(inputs, parameters, search_by_vif(inputs, parameters))


class Outcome(NamedTuple):
    """What the search found."""

    search: Search  # the last, on the final rows
    first_scores: Floats
    drops: dict[int, Drop]
    by_target: Preference | None
    missing_treatment: str  # as in `VifDetails`


def search_by_vif(inputs: Inputs, parameters: VifParameters) -> Outcome:
    """Search, and search again among the selected columns for as long as the drops free rows."""
    whole = rows_with_target(require_plain_values("`fs_vif`", inputs.table))
    table = whole if parameters.na_rm == "em" else complete_rows(whole, _FOR_MISSING)
    everything = np.ones(table.n_columns, bool)
    terms = _checked_terms(whole, table, everything)

    by_target = inputs.by_target
    if by_target is None or table.n_rows < inputs.table.n_rows:
        by_target = rank_by_target(table)
    preference = inputs.priority if by_target is None else by_target
    if preference is None and terms.sizes.sum() >= table.n_rows:
        _object_to_wide_design(whole, table, terms, only_warn=parameters.allows_wide)
        preference = Preference.none(table.n_columns)
    order = None if preference is None else preference.order()

    narrate(f"Correlating {counted(terms.sizes.sum(), 'column')} of the design.")
    design = Design(table, terms)
    missing_treatment = _missing_treatment(whole, design)
    search: Search
    if order is not None and terms.sizes.sum() >= table.n_rows:
        search = WideSearch(design, parameters.threshold, inputs.keep, order)
        first_scores = search.first_scores
    else:
        search = Search(design, parameters.threshold, inputs.keep, order, everything)
        first_scores = search.scores()
    search.run()
    constants = np.flatnonzero(terms.sizes == 0).tolist()
    drops = {term: _constant(table, term) for term in constants} | search.drops

    while table.n_rows < whole.n_rows and search.retained.any():
        selected = search.retained
        freed = whole.complete_rows(np.flatnonzero(selected))
        if freed.n_rows == table.n_rows:
            break
        table = freed
        design = Design(table, _checked_terms(whole, table, selected))
        search = Search(design, parameters.threshold, inputs.keep, order, selected)
        search.run()
        drops |= search.drops
    return Outcome(search, first_scores, drops, by_target, missing_treatment)


def _missing_treatment(whole: Table, design: Design) -> str:
    """Return what the design does about the missing values of the `whole` table."""
    if design.table.n_rows < whole.n_rows:
        return "complete"
    if not design.has_missing:
        return "none"
    return "em" if design.is_estimated else "mean"


def rank_by_target(table: Table) -> Preference | None:
    """Return each column's association with the table's target, if it has one."""
    return target_preference(table, VIF_METHOD, Settings(pairwise=True))


def _constant(table: Table, term: int) -> Drop:
    return UNEXPLAINED._replace(relation=constant_relation(table, term))


def _rows_in_words(whole: Table, table: Table) -> str:
    """Return the number of rows in `table`, which are called complete if `whole` has more."""
    return counted(table.n_rows, "complete row" if table.n_rows < whole.n_rows else "row")


def _checked_terms(whole: Table, table: Table, among: Mask) -> Terms:
    """Return the terms on the rows of `table`, unless no model can be fitted to them there."""
    has_lost_rows = table.n_rows < whole.n_rows
    rows = _rows_in_words(whole, table)
    cure = f" {_FOR_MISSING}" if has_lost_rows else ""
    if table.n_rows < 2:
        raise ValueError(f"A VIF needs more than one sample; `data` has {rows}.{cure}")

    is_infinite = among & profile(table).infinite
    if is_infinite.any():
        raise ValueError(
            f"`data` has infinite values in {listing(table.labels[is_infinite])}, with which no "
            "model can be fitted. Set them to NaN, or list the columns in `ignore`."
        )

    terms = Terms.of(table, among)
    is_id = is_identifier(terms.sizes + 1, table.n_rows)
    if is_id.any():
        raise ValueError(
            f"`data` has ID-like {listing(table.labels[is_id])}, with more levels than half of the "
            f"{rows}. Such a column inflates every score by chance. Leave it out with `ignore`, "
            f"or merge its rare levels.{cure}"
        )

    is_constant = among & (terms.sizes == 0)
    if has_lost_rows and is_constant.any():
        lost = np.flatnonzero(is_constant & varies_beyond_rounding(whole))
        refuse_lost_variation(whole, table, lost, _FOR_MISSING)
    return terms


def _object_to_wide_design(whole: Table, table: Table, terms: Terms, only_warn: bool) -> None:
    rows = _rows_in_words(whole, table)
    problem = (
        f"The design has {counted(terms.sizes.sum(), 'column')}, counting each level, and "
        f"only {rows}, so its shape alone makes columns dependent."
    )
    if table.n_rows < whole.n_rows:
        problem += ' With na_rm="em", all rows would count.'
    if not only_warn:
        raise ValueError(
            f"{problem} Say which columns to prefer with `priority` or `target`, or prune with "
            "`fs_correlation` first."
        )
    warn(
        f'{problem} The earlier columns were preferred; set `priority` or rule="target" to choose.',
        WideDesignWarning,
    )


def vif_result(inputs: Inputs, parameters: VifParameters, outcome: Outcome) -> FsResult[VifDetails]:
    """Return the result of a search."""
    table = outcome.search.design.table
    details = VifDetails(
        **shared_details(inputs, table, _reasons(inputs, outcome.drops), VifDetails.pair_value),
        **model_of(inputs, outcome.search),
        n_rows=table.n_rows,
        n_incomplete=inputs.table.n_rows - table.n_rows,
        threshold=parameters.threshold,
        _missing_treatment=outcome.missing_treatment,
        _facts=facts_of(table, outcome.by_target),
    )
    narrate_drops(details.dropped)
    if outcome.search.has_preference and inputs.priority is None and outcome.by_target is None:
        inputs = replace(inputs, priority=Preference.none(table.n_columns))  # as it took effect
    scores = outcome.first_scores
    return build_result(fs_vif, inputs, parameters, details, method="vif", scores=scores)


def _reasons(inputs: Inputs, drops: dict[int, Drop]) -> pd.DataFrame:
    """Return a row for each dropped term, unless one of them is in `keep`."""
    among_keep = [drop.relation for term, drop in drops.items() if term in inputs.keep]
    if among_keep:
        raise ValueError(
            f"No model with an intercept can have all of `keep`, since {listing(among_keep, str)}. "
            "Take such a column out of `keep`."
        )

    labels = inputs.table.labels
    names = labels.tolist()
    rows = [
        (names[term], drop.score, [names[other] for other in drop.because_of], drop.relation)
        for term, drop in drops.items()
    ]
    reasons = pd.DataFrame(rows, columns=["dropped", "vif", "because_of", "relation"])
    inflated = np.array([drop.inflates for drop in drops.values()], np.intp)
    reasons.insert(2, "inflates", label_column(labels, inflated))
    return reasons
