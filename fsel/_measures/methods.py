"""The table of methods."""

from functools import partial
from typing import Literal, TypeAlias

from fsel._measures.matrices import symmetric_matrix
from fsel._measures.measure import Measure, Settings
from fsel._measures.method import (
    MakeMeasure,
    Method,
    are_numeric,
    have_an_order,
    on_whole_columns,
    require_columns,
    require_plain_values,
)
from fsel._measures.mixed.correlation_ratio import CorrelationRatio
from fsel._measures.mixed.measure import Mixed
from fsel._measures.pearson.measure import (
    Pearson,
    PointBiserial,
    classify_binary,
    read_binary_and_continuous,
)
from fsel._measures.polychoric.method import item_matrix, items_with_target, read_items
from fsel._measures.rank.spearman import Spearman
from fsel._tables.columns import Kind
from fsel._tables.statistics import count_values
from fsel._tables.table import MemoryTable, Table

# For editors and type checkers.
MethodName: TypeAlias = Literal[
    "pearson", "spearman", "kendall", "pointbiserial", "polychoric", "mixed", "precomputed"
]


def _numbers(name: str, table: Table) -> Table:
    return require_columns(table, are_numeric(table), f'method="{name}" needs numeric columns')


def _ordered_columns(name: str, table: Table) -> Table:
    need = f'method="{name}" needs numeric, ordered or two-valued columns'
    return require_columns(table, have_an_order(table), need, orders=True)


def _pearson_with_target(table: Table, settings: Settings) -> Measure:
    """Classes, ordered or not, get the correlation ratio; with two of them that is |r|."""
    target = table.types[-1]
    has_classes = target.levels is not None and (
        target.kind is Kind.NOMINAL or count_values(table, table.columns[-1:]).has_more[0]
    )
    return CorrelationRatio(table, settings) if has_classes else Pearson(table, settings)


def _ranks_with_target(measure: MakeMeasure, table: Table, settings: Settings) -> Measure:
    """Classes without an order get the correlation ratio."""
    return (CorrelationRatio if table.types[-1].kind is Kind.NOMINAL else measure)(table, settings)


def _by_ranks(name: str, measure: MakeMeasure, instead_for_weights: str | None = None) -> Method:
    return Method(
        name,
        partial(_ordered_columns, name),
        measure,
        partial(_ranks_with_target, measure),
        instead_for_weights=instead_for_weights,
        ranks_target=True,
        ranks_infinity=True,
    )


def _kendall(table: MemoryTable, settings: Settings) -> Measure:
    from fsel._measures.rank.kendall import Kendall  # loads numba

    return Kendall(table, settings)


def _mixed(table: Table, settings: Settings) -> Measure:
    has_labels = table.of_kind(Kind.NOMINAL).any()
    return (on_whole_columns(Mixed) if has_labels else Pearson)(table, settings)


_METHODS = (
    Method("pearson", partial(_numbers, "pearson"), Pearson, _pearson_with_target),
    _by_ranks("spearman", on_whole_columns(Spearman)),
    _by_ranks("kendall", on_whole_columns(_kendall), 'Use method="spearman".'),
    Method(
        "pointbiserial",
        read_binary_and_continuous,
        PointBiserial,
        _pearson_with_target,
        classify_binary,
        uncompared_groups=lambda table: table.of_kind(Kind.ORDERED).astype(int),
        on_uncompared="Point-biserial compares a continuous column with a two-valued one, so "
        'columns of the same kind were not compared; method="pearson" compares them all.',
    ),
    Method(
        "polychoric",
        read_items,
        on_whole_columns(item_matrix),
        partial(_ranks_with_target, on_whole_columns(items_with_target)),
        needs_complete_rows=True,
        orders_numbers=True,
        ranks_target=True,
        tolerance=1e-6,
        own_reason="under as_in_r=True a search that fails in R",
    ),
    Method(
        "mixed",
        partial(require_plain_values, 'method="mixed"'),
        _mixed,
        _mixed,
        own_reason="a level of its own in every row",
    ),
    Method(
        "precomputed", partial(_numbers, "precomputed"), on_whole_columns(symmetric_matrix), None
    ),
)
METHODS = {method.name: method for method in _METHODS}
