"""`fs_bin_redundancy`: bins → class scores → ranked search → result."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from fsel._base.arguments import Options, boolean, one_of, or_none, share, whole_number
from fsel._base.extras import is_dask
from fsel._base.labels import label_list
from fsel._base.messages import (
    SearchLimitWarning,
    SingleClassWarning,
    counted,
    listing,
    narrate,
    show,
    verbosity,
    warn,
)
from fsel._base.numerics import Ints
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.bins.features import BinContent
from fsel._filters.bins.search import Outcome, filter_rows, refuse_endless_search
from fsel._filters.inputs import described_vector
from fsel._results.result import FsResult
from fsel._tables.columns import PLAIN_VALUES, Kind, Storage, as_series, read_column
from fsel._tables.containers import Container
from fsel._tables.opening import examined_table, open_container
from fsel._tables.statistics import MEMORISED, is_id_like, level_sizes, refuse_numbers_as_text
from fsel._tables.table import MemoryTable

Test: TypeAlias = Literal["shared", "pilz"]


@dataclass(frozen=True)
class Classified:
    container: Container
    table: MemoryTable
    classes: Ints
    class_labels: list[Hashable]
    groups: dict[Hashable, Ints] | None  # the rows of each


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
    options = Options.of(fs_bin_redundancy, **locals())
    if target is None:
        raise TypeError("`target` must be a column's name or a class label for each row; got None.")
    options = options.checked(
        min_share=share,
        n_bins=partial(whole_number, low=2),
        max_order=whole_number,
        test=partial(one_of, choices=get_args(Test)),
        **dict.fromkeys(["max_features", "max_combinations"], or_none(whole_number)),
        verbose=boolean,
    )
    inputs = _read_classified(options)
    table, classes = inputs.table, inputs.classes
    refuse_endless_search(table.n_columns, options)

    with verbosity(options.verbose):
        narrate(f"Binning {counted(table.n_columns, 'feature')}.")
        whole = filter_rows(table, classes, options, search=inputs.groups is None)
        parts = [
            filter_rows(table.take_rows(rows), classes[rows], options, search=True)
            for rows in (inputs.groups or {}).values()
        ]
        result = _result(inputs, whole, parts, options)
        evaluated = counted(result.details.n_evaluated, "combination")
        narrate(f"Evaluated {evaluated} and masked {counted(len(result.dropped), 'feature')}.")
    return result


def _result(inputs: Classified, whole: Outcome, parts: list[Outcome], options: Options) -> FsResult:
    """`whole` is from all rows, and `parts` from the groups of `by`, if there are any."""
    assert whole.features is not None
    labels, names = inputs.table.labels, inputs.table.labels.tolist()
    searches = dict(zip(inputs.groups or [None], parts or [whole], strict=True))
    _warn_of_limits(searches)

    masks = np.zeros((len(searches), len(names)), bool)
    involved = np.zeros(len(names), bool)
    reasons, pairs = [], []
    for row, (group, outcome) in zip(masks, searches.items(), strict=True):
        for feature, reason, partners, shares in outcome.maskings:
            row[feature] = True
            involved[[feature, *partners]] |= bool(partners)
            by_class = {inputs.class_labels[code]: share for code, share in shares.items()}
            reasons.append((group, names[feature], reason, [names[p] for p in partners], by_class))
            if len(partners) == 1:
                pairs.append((group, names[partners[0]], names[feature], min(shares.values())))
    dropped = np.logical_and.reduce(masks)

    def frame(rows: list[Any], *columns: str) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=["group", *columns])
        return table if parts else table.drop(columns="group")

    container = inputs.container
    originals = container.columns(container.labels.get_indexer(labels))
    contents = zip(names, whole.features.contents, originals, strict=True)
    bins = {name: [_in_words(bin_, original) for bin_ in own] for name, own, original in contents}
    by_group = pd.DataFrame(masks, pd.Index(list(searches), name="group"), labels)
    details = BinRedundancyDetails(
        pairs=frame(pairs, "Var1", "Var2", "Share"),
        dropped=[names[m.feature] for m in (parts or [whole])[0].maskings if dropped[m.feature]],
        redundant=label_list(labels, involved),
        reasons=frame(reasons, "dropped", "reason", "because_of", "shares"),
        n_features=len(names),
        n_rows=inputs.table.n_rows,
        columns=container.labels.tolist(),
        bins=bins,
        n_evaluated=sum(outcome.n_evaluated for outcome in searches.values()),
        n_skipped=sum(outcome.n_skipped for outcome in searches.values()),
        masks=by_group if parts else None,
    )
    scores = pd.Series(whole.features.scores, labels.copy(), name="score")
    vectors = {k: described_vector(getattr(options, k), container.labels) for k in ("target", "by")}
    kind, recorded = ("bin_redundancy", "classification"), options.recorded(**vectors)
    return FsResult(
        label_list(labels, ~dropped), scores, *kind, None, options.call, details, recorded
    )


def _in_words(content: BinContent, column: "pd.Series[Any]") -> str:
    def value(row: int) -> str:
        item = column.iloc[row]
        return f"{item:.12g}" if isinstance(item, float) else str(item)

    if content.is_range:
        return " to ".join(map(value, content.rows))
    return listing(content.rows, value, most=20) or "missing"


def _warn_of_limits(searches: dict[Hashable, Outcome]) -> None:
    if alike := [group for group, outcome in searches.items() if outcome.features is None]:
        warn(
            f"These groups of `by` hold one class only, so they mask nothing and every feature is "
            f"selected: {listing(alike)}. Merge them with other groups, or leave their rows out.",
            SingleClassWarning,
        )
    if untested := sum(outcome.n_untested for outcome in searches.values()):
        warn(
            f"`max_combinations` left {counted(untested, 'combination')} untested, so some "
            "redundant features may remain. Raise it to test them.",
            SearchLimitWarning,
        )


def _read_classified(options: Options) -> Classified:
    if is_dask(options.data):
        raise TypeError(
            "`fs_bin_redundancy` needs `data` in memory. Load it with `data.compute()`."
        )
    container = open_container(options.data)
    target_values, left_out = container.vector("target", options.target)
    groups = None
    if options.by is not None:
        group_values, group_column = container.vector("by", options.by)
        codes, labels = _labelled("by", group_values)
        rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        groups, left_out = dict(zip(labels, rows, strict=False)), np.union1d(left_out, group_column)
    table = examined_table(container, left_out, fewest_columns=1).gathered()
    _check_features(table)
    classes, class_labels = _labelled("target", target_values)
    _check_classes(class_labels, np.bincount(classes), options.test)
    return Classified(container, table, classes, class_labels, groups)


def _check_features(table: MemoryTable) -> None:
    for label, type_ in zip(table.labels, table.types, strict=True):
        if type_.storage is Storage.OTHER:
            raise TypeError(f"`data` has {type_} in {show(label)}. {PLAIN_VALUES}")
    nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL))
    if id_like := list(compress(nominal.tolist(), map(is_id_like, level_sizes(table, nominal)))):
        raise ValueError(
            f"`data` has ID-like levels in {listing(table.labels[id_like])}: {MEMORISED}. Such a "
            "column would rank high by memorising the classes. Drop it, or merge its rare levels."
        )


def _labelled(name: str, values: "pd.Series[Any]") -> tuple[Ints, list[Hashable]]:
    refuse_numbers_as_text(name, pd.Index([name]), [read_column(values).type])
    try:
        codes, labels = pd.factorize(as_series(values), sort=True)
    except TypeError:
        raise TypeError(f"`{name}` must be categorical. {PLAIN_VALUES}") from None
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(
            f"`{name}` must have a value in every row; {missing:,} are missing. "
            "Drop those rows, or give them a level of their own."
        )
    return codes, labels.tolist()


def _check_classes(labels: list[Hashable], sizes: Ints, test: Test) -> None:
    if len(labels) < 2:
        raise ValueError(
            f"`target` must have at least two classes; got one class, {listing(labels)}."
        )
    fractions = any(isinstance(label, float) and not label.is_integer() for label in labels)
    if (fractions and len(labels) > 2) or is_id_like(sizes):
        raise ValueError(
            f"`target` must hold class labels, but it looks continuous: {len(labels):,} values, "
            f"such as {listing(labels, most=3)}. Cut it into classes with `pd.qcut`, merge "
            "rare classes, or use `fs_correlation(..., target=...)`."
        )
    if test == "pilz" and len(labels) > 2:
        raise ValueError(f'test="pilz" needs two classes; got {len(labels)}. Use test="shared".')
