"""`fs_bin_redundancy`: bins → class scores → ranked search → result."""

from typing import Any

from fsel._base.arguments import describe_call
from fsel._base.messages import counted, narrate, verbosity
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.bins.inputs import Options, Test, read_inputs
from fsel._filters.bins.result import bin_result
from fsel._filters.bins.search import filter_rows, refuse_endless_search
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
    data
        A table of numeric, ordered, categorical or text columns, with or without gaps.
    target
        A column's name, or a class label for each row.
    min_share
        The share of every class's rows whose bin must be told right. It must be exceeded.
    n_bins
        The most bins per feature, apart from one for missing values.
    max_order
        The most features in a combination, the masked one included.
    test
        "shared", or "pilz" for the two-class test of the pilz classifier, which masks far more.
    max_features
        Pairs are formed among this many of the strongest features. Larger combinations ignore it.
    max_combinations
        The most combinations to evaluate of each order.
    by
        A column's name, or a group label for each row. Each group is filtered afresh, and a
        feature is selected if any group keeps it.
    verbose
        Report the steps on stderr, with a progress bar for long ones.

    Returns
    -------
    FsResult
        With the class scores as `scores`, and a `BinRedundancyDetails`.

    Warns
    -----
    SearchLimitWarning
        `max_combinations` left some combinations untested.
    SingleClassWarning
        A group of `by` holds one class.

    References
    ----------
    The pair-correlation filter of the pilz classifier, version 0.43.1.

    Examples
    --------
    >>> x = [-1, 0, 1, 1, 1, 0, -1, -1] * 5
    >>> data = {"x": x, "squared": [value**2 for value in x]}
    >>> fs_bin_redundancy(data, [value > 0 for value in x]).selected
    ['x']
    """
    given = Options(
        target, min_share, n_bins, max_order, test, max_features, max_combinations, by, verbose
    )
    options = given.checked()
    inputs = read_inputs(data, options)
    table, classes = inputs.table, inputs.classes
    refuse_endless_search(table.n_columns, options)

    with verbosity(options.verbose):
        narrate(f"Binning {counted(table.n_columns, 'feature')}.")
        whole = filter_rows(table, classes, options, search=inputs.groups is None)
        parts = [
            filter_rows(table.take_rows(rows), classes[rows], options, search=True)
            for rows in (inputs.groups or {}).values()
        ]
        result = bin_result(
            inputs, whole, parts, options, describe_call("fs_bin_redundancy", data, given)
        )
        evaluated = counted(result.details.n_evaluated, "combination")
        narrate(f"Evaluated {evaluated} and masked {counted(len(result.dropped), 'feature')}.")
    return result
