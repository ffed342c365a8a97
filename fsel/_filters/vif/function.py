"""`fs_vif`: table → complete rows → design → search → result."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.arguments import Options, boolean, number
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
from fsel._filters.inputs import Inputs, facts_of, read_inputs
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

_FOR_GAPS = "Impute the missing values, or leave those columns out with `ignore`."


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

    Constant columns go, then exact dependencies, and then the column with the highest variance
    inflation factor while that exceeds the threshold. With an intercept, the result's
    `model_matrix` then has full rank. Only complete rows are used.

    Parameters
    ----------
    data
        Any table that `fs_correlation` takes, read as under method="mixed". A nominal column stays
        or goes whole, and its score is GVIF^(1/df) [1]_.
    threshold
        From 1. No selected column outside `keep` has a higher VIF. With infinity, only constant
        columns and exact dependencies go.
    priority, target
        As for `fs_correlation`. The least preferred column over the threshold then goes, or a still
        less preferred one that inflates it. A table with as many columns as rows needs one of them.
    keep, ignore, weights, verbose
        As for `fs_correlation`.

    Returns
    -------
    FsResult
        `scores` are the VIFs before any drop, and `details` is a `VifDetails`.

    Warns
    -----
    RowLossWarning
        Fewer than half of the rows are complete.

    References
    ----------
    .. [1] Fox and Monette (1992), Journal of the American Statistical Association 87, 178-183.

    Examples
    --------
    >>> data = {"a": [1, 2, 3, 4, 5], "b": [2, 0, 3, 0, 1], "total": [4, 3, 7, 5, 7]}
    >>> fs_vif(data).details.reasons["relation"].tolist()
    ['total = a + b + 1']
    """
    return select_by_vif(Options.of(fs_vif, **locals()))


def a_vif(name: str, value: object) -> float:
    return number(name, value, "a VIF: a number from 1", lambda x: x >= 1)


def select_by_vif(
    given: Options, in_pipeline: bool = False, inputs: Inputs | None = None
) -> FsResult[VifDetails]:
    options = given.checked(threshold=a_vif, verbose=boolean)
    with verbosity(options.verbose):
        inputs = inputs or read_inputs(options, METHODS["mixed"], fewest_columns=1)
        table = complete_rows(require_plain_values("`fs_vif`", inputs.table), _FOR_GAPS)
        if table.n_rows < 2:
            raise ValueError("A VIF needs more than one sample; `data` has 1 complete row.")
        terms = Terms.of(table)
        if table.n_rows < inputs.table.n_rows:
            _refuse_lost_variation(inputs.table, table, np.flatnonzero(terms.sizes == 0))
        by_target = target_preference(table, METHODS["mixed"], Settings(pairwise=True))
        preference = by_target or inputs.priority
        if preference is None and terms.sizes.sum() >= table.n_rows:
            _object_to_wide_design(table, terms, only_warn=in_pipeline)
            preference = Preference.none(table.n_columns)

        narrate(f"Correlating {counted(terms.sizes.sum(), 'column')} of the design.")
        order = preference.order() if preference else None
        search = Search(Design(table, terms), options.threshold, inputs.keep, order)
        result = _result(inputs, search, facts_of(table, by_target))
        narrate_drops(result.dropped)
    return result


def _refuse_lost_variation(whole: Table, complete: Table, constants: Ints) -> None:
    """`employed` is no constant just because `hours` is missing for all who are not."""
    if not len(constants) or not len(lost := constants[profile(whole, constants).varies]):
        return
    usual = profile(complete, lost).low[:, None]

    def gaps_where_they_vary(read: BatchReader) -> Floats:
        rows = (np.abs(read(lost).values - usual) > 0).any(axis=0)
        return row_sums(np.isnan(read(whole.columns).values[:, rows]) * 1.0)

    n_gaps = whole.sum_batches(gaps_where_they_vary, whole.n_columns)
    gappy = highest_first(n_gaps)[: np.count_nonzero(n_gaps)]
    raise ValueError(
        f"On the {complete.n_rows:,} complete rows, nothing varies in "
        f"{listing(whole.labels[lost])}: the rows with other values lack "
        f"{listing(whole.labels[gappy])}. {_FOR_GAPS}"
    )


def _object_to_wide_design(table: Table, terms: Terms, only_warn: bool) -> None:
    problem = (
        f"The design has {counted(terms.sizes.sum(), 'column')}, counting each level, and "
        f"only {counted(table.n_rows, 'complete row')}, so its shape alone makes columns dependent."
    )
    if only_warn:
        warn(
            f"{problem} The earlier columns were preferred; "
            'set `priority` or rule="target" to choose.',
            WideDesignWarning,
        )
        return
    raise ValueError(
        f"{problem} Say which columns to prefer with `priority` or `target`, or prune with "
        "`fs_correlation` first."
    )


def _result(inputs: Inputs, search: Search, facts: dict[str, Any]) -> FsResult[VifDetails]:
    design, relations = search.design, Relations(search.design)
    table, retained = design.table, np.flatnonzero(search.retained)
    labels, names = table.labels, table.labels.tolist()
    written = {t: constant_relation(table, t) for t in np.flatnonzero(design.sizes == 0).tolist()}
    drops = dict.fromkeys(written, UNEXPLAINED) | search.drops
    written |= {t: relations.written(t, d) for t, d in drops.items() if d.dependencies is not None}
    if forced := [text for term, text in written.items() if not search.may_go[term]]:
        raise ValueError(
            f"No model with an intercept can have all of `keep`, since {listing(forced, str)}. "
            "Take such a column out of `keep`."
        )

    rows = [
        (names[t], d.score, [names[c] for c in d.because_of], written.get(t))
        for t, d in drops.items()
    ]
    why = pd.DataFrame(rows, columns=["dropped", "vif", "because_of", "relation"])
    inflated = np.array([drop.inflates for drop in drops.values()], np.intp)
    why.insert(2, "inflates", label_column(labels, inflated))
    aliased = relations.aliased(search.basis.nulls, retained)
    levels = [(names[t], storable(table.types[t].levels[code]), text) for t, code, text in aliased]
    final = search.inflation.scores()[retained].clip(1)
    own = {
        "n_incomplete": inputs.table.n_rows - table.n_rows,
        "final_vif": pd.Series(final, labels[retained], name="vif"),
        "aliased": pd.DataFrame(levels, columns=["column", "level", "relation"]),
        "_codings": [Coding.of(design, term, aliased) for term in retained.tolist()],
        "threshold": inputs.recorded["threshold"],
    }
    scores = search.first_scores.clip(1)
    return inputs.result(VifDetails, "vif", table, scores, reasons=why, _facts=facts, **own)
