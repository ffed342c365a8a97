"""`fs_bin_redundancy`: bins → class scores → ranked search → result."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.labels import label_list, label_positions
from fsel._base.messages import (
    SearchLimitWarning,
    SingleClassWarning,
    counted,
    listing,
    narrate,
    verbosity,
    warn,
)
from fsel._filters.bins.classes import check_classes, check_features, read_bin_inputs, read_factor
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.bins.features import BinContent, Features, bin_features
from fsel._filters.bins.parameters import BinParameters, Test
from fsel._filters.bins.search import Outcome, refuse_endless_search, search, search_group
from fsel._filters.inputs import Inputs, Roles
from fsel._filters.outputs import build_result
from fsel._filters.parameters import describe_call
from fsel._results.result import FsResult


def fs_bin_redundancy(
    data: Any,
    target: Any,
    min_share: float = 0.9,
    *,
    n_bins: int = 3,
    max_order: int = 2,
    test: Test = "shared",
    max_features: int | None = None,
    max_combinations: int | None = None,
    by: Any = None,
    verbose: bool = False,
) -> FsResult[BinRedundancyDetails]:
    """Mask features whose bin can be told from features that separate the classes better.

    This finds redundancy that a correlation misses: recoded categories, folded scales, and columns
    that several others determine. It uses all rows and no randomness.

    Parameters
    ----------
    data : DataFrame, dict or array
        A table in memory, of numbers, dates and categorical columns. Values may be missing.
    target : column name or array-like of shape (n_rows,)
        The class of every row. It is refused if it has one class, is ID-like, or has over two
        values of which one is a fraction.
    min_share : float, default=0.9
        The share of every class's rows whose bin must be told right. It must be exceeded.
    n_bins : int, default=3
        The most bins per feature, apart from one for missing values.
    max_order : int, default=2
        The most features in a combination, the masked one included.
    test : {"shared", "pilz"}, default="shared"
        The test of a combination. "pilz" is the two-class test of the pilz classifier, which
        masks far more.
    max_features : int, optional
        Pairs are formed among this many of the strongest features. Larger combinations ignore it.
    max_combinations : int, optional
        The most combinations to evaluate of each order.
    by : column name or array-like of shape (n_rows,), optional
        The group of every row. Each group is filtered afresh, and a feature is selected if any
        group keeps it.
    verbose : bool, default=False
        Report the steps on stderr, with a progress bar for long ones.

    Returns
    -------
    FsResult
        Its `scores` say how well each feature separates the classes, and its `details` is a
        `BinRedundancyDetails`.

    Warns
    -----
    SearchLimitWarning
        Some combinations were left untested because of `max_combinations`.
    SingleClassWarning
        A group of `by` holds one class.

    See Also
    --------
    BinRedundancySelector : The same filter as a step in a scikit-learn pipeline.

    References
    ----------
    The pair-correlation filter of the pilz classifier, version 0.43.1.

    Examples
    --------
    >>> from fsel import fs_bin_redundancy
    >>> x = [-1, 0, 1, 1, 1, 0, -1, -1] * 5
    >>> data = {"x": x, "squared": [value**2 for value in x]}
    >>> fs_bin_redundancy(data, [value > 0 for value in x]).selected
    ['x']
    """
    call = describe_call(fs_bin_redundancy, locals())
    roles = Roles(target=target, by=by)
    parameters = BinParameters(
        min_share=min_share,
        n_bins=n_bins,
        max_order=max_order,
        test=test,
        max_features=max_features,
        max_combinations=max_combinations,
        verbose=verbose,
    )
    with verbosity(parameters.verbose):
        return select_by_bins(read_bin_inputs(data, roles, call), parameters)


def select_by_bins(inputs: Inputs, parameters: BinParameters) -> FsResult[BinRedundancyDetails]:
    """Bin and score the features, and search for masks: in each group of `by`, or in all rows."""
    table = inputs.table.gathered()
    groups = None if inputs.roles.by is None else read_factor(inputs, "by")
    check_features(table)
    classes = read_factor(inputs, "target")
    check_classes(classes, parameters.test)
    refuse_endless_search(table.n_columns, parameters)

    narrate(f"Binning {counted(table.n_columns, 'feature')}.")
    features = bin_features(table, classes.codes, parameters.n_bins)
    outcomes: dict[Hashable, Outcome] = {}
    if groups is None:
        outcomes[None] = search(features, classes.levels, parameters)
    else:
        for group, rows in groups.rows_by_level().items():
            own_classes = classes._replace(codes=classes.codes[rows])
            outcomes[group] = search_group(table.take_rows(rows), own_classes, parameters)
    _warn_of_limits(outcomes)

    details = _details(inputs, features, outcomes)
    evaluated = counted(details.n_evaluated, "combination")
    narrate(f"Evaluated {evaluated} and masked {counted(len(details.dropped), 'feature')}.")
    return build_result(
        fs_bin_redundancy,
        inputs,
        parameters,
        details,
        method="bin_redundancy",
        scores=features.scores,
        task="classification",
    )


def _details(
    inputs: Inputs, features: Features, outcomes: dict[Hashable, Outcome]
) -> BinRedundancyDetails:
    """Return the details. `features` are from all rows, and `outcomes` from each group."""
    labels = inputs.table.labels
    names = labels.tolist()
    masks = np.zeros((len(outcomes), len(names)), bool)
    is_involved = np.zeros(len(names), bool)
    reasons = []
    pairs = []
    for mask, (group, outcome) in zip(masks, outcomes.items(), strict=True):
        for feature, reason, partners, shares in outcome.maskings:
            mask[feature] = True
            partner_names = [names[partner] for partner in partners]
            reasons.append((group, names[feature], reason, partner_names, shares))
            if partners:
                is_involved[[feature, *partners]] = True
            if len(partners) == 1:
                pairs.append((group, partner_names[0], names[feature], min(shares.values())))

    is_dropped = np.logical_and.reduce(masks)
    first_outcome = next(iter(outcomes.values()))
    masked_in_order = [masking.feature for masking in first_outcome.maskings]
    is_grouped = inputs.roles.by is not None

    def frame(rows: list[Any], *columns: str) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=["group", *columns])
        return table if is_grouped else table.drop(columns="group")

    groups = pd.Index(list(outcomes), name="group")
    return BinRedundancyDetails(
        pairs=frame(pairs, "Var1", "Var2", "Share"),
        dropped=[names[feature] for feature in masked_in_order if is_dropped[feature]],
        redundant=label_list(labels, is_involved),
        reasons=frame(reasons, "dropped", "reason", "because_of", "shares"),
        n_features=len(names),
        n_rows=inputs.table.n_rows,
        columns=inputs.container.labels.tolist(),
        bins=_bins_in_words(inputs, features),
        n_evaluated=sum(outcome.n_evaluated for outcome in outcomes.values()),
        n_skipped=sum(outcome.n_skipped for outcome in outcomes.values()),
        masks=pd.DataFrame(masks, groups, labels) if is_grouped else None,
    )


def _bins_in_words(inputs: Inputs, features: Features) -> dict[Hashable, list[str]]:
    """Describe each feature's bins by the caller's own values."""
    labels = inputs.table.labels
    originals = inputs.container.columns(label_positions(labels, inputs.container.labels))
    described = {}
    for name, contents, original in zip(labels.tolist(), features.contents, originals, strict=True):
        described[name] = [_in_words(content, original) for content in contents]
    return described


def _in_words(content: BinContent, column: "pd.Series[Any]") -> str:
    def value(row: int) -> str:
        item = column.iloc[row]
        return f"{item:.12g}" if isinstance(item, float) else str(item)

    if content.is_range:
        return " to ".join(map(value, content.rows))
    return listing(content.rows, value, most=20) or "missing"


def _warn_of_limits(outcomes: dict[Hashable, Outcome]) -> None:
    of_one_class = [group for group, outcome in outcomes.items() if outcome.has_one_class]
    if of_one_class:
        warn(
            "These groups of `by` hold one class only, so they mask nothing and every feature is "
            f"selected: {listing(of_one_class)}. Merge them with other groups, or leave their rows "
            "out.",
            SingleClassWarning,
        )
    n_untested = sum(outcome.n_untested for outcome in outcomes.values())
    if n_untested:
        warn(
            f"`max_combinations` left {counted(n_untested, 'combination')} untested, so some "
            "redundant features may remain. Raise it to test them.",
            SearchLimitWarning,
        )
