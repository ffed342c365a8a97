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


def _require_numbers(name: str, table: Table) -> Table:
    return require_columns(table, are_numeric(table), f'method="{name}" needs numeric columns')


def _require_an_order(name: str, table: Table) -> Table:
    need = f'method="{name}" needs numeric, ordered or two-valued columns'
    return require_columns(table, have_an_order(table), need, orders=True)


def _pearson_with_target(table: Table, settings: Settings) -> Measure:
    """Use the correlation ratio for over two classes, ordered or not. With two, it equals |r|."""
    target = table.types[-1]
    if target.levels is None:
        return Pearson(table, settings)
    if target.kind is Kind.NOMINAL or count_values(table, table.columns[-1:]).has_more[0]:
        return CorrelationRatio(table, settings)
    return Pearson(table, settings)


def _unless_target_is_nominal(measure: MakeMeasure, table: Table, settings: Settings) -> Measure:
    """Use this measure; but the correlation ratio for classes that have no order."""
    if table.types[-1].kind is Kind.NOMINAL:
        return CorrelationRatio(table, settings)
    return measure(table, settings)


_spearman = on_whole_columns(Spearman)


@on_whole_columns
def _kendall(table: MemoryTable, settings: Settings) -> Measure:
    from fsel._measures.rank.kendall import Kendall  # loads numba

    return Kendall(table, settings)


def _mixed(table: Table, settings: Settings) -> Measure:
    if table.of_kind(Kind.NOMINAL).any():
        return on_whole_columns(Mixed)(table, settings)
    return Pearson(table, settings)


_METHODS = (
    Method(
        name="pearson",
        in_words="Pearson's correlation",
        read_columns=partial(_require_numbers, "pearson"),
        measure=Pearson,
        measure_with_target=_pearson_with_target,
        takes_weights=True,
        is_semi_definite=True,
        has_em_estimate=True,
    ),
    Method(
        name="spearman",
        in_words="Spearman's rank correlation",
        read_columns=partial(_require_an_order, "spearman"),
        measure=_spearman,
        measure_with_target=partial(_unless_target_is_nominal, _spearman),
        takes_weights=True,
        is_semi_definite=True,
        ranks_target=True,
        ranks_infinity=True,
    ),
    Method(
        name="kendall",
        in_words="Kendall's tau-b",
        read_columns=partial(_require_an_order, "kendall"),
        measure=_kendall,
        measure_with_target=partial(_unless_target_is_nominal, _kendall),
        instead_for_weights='Use method="spearman".',
        ranks_target=True,
        ranks_infinity=True,
    ),
    Method(
        name="pointbiserial",
        in_words="the point-biserial correlation, if one was continuous and the other two-valued",
        read_columns=read_binary_and_continuous,
        read_rows=classify_binary,
        measure=PointBiserial,
        measure_with_target=_pearson_with_target,
        takes_weights=True,
        uncompared_groups=lambda table: table.of_kind(Kind.ORDERED).astype(int),
        on_uncompared=(
            "Point-biserial compares a continuous column with a two-valued one, so columns of the "
            'same kind were not compared; method="pearson" compares them all.'
        ),
    ),
    Method(
        name="polychoric",
        in_words="the two-step polychoric correlation",
        words_for_kind=(
            Kind.NUMBER,
            ", or the polyserial if one column was continuous, or Pearson's if both were",
        ),
        read_columns=read_items,
        measure=on_whole_columns(item_matrix),
        measure_with_target=partial(_unless_target_is_nominal, on_whole_columns(items_with_target)),
        takes_weights=True,
        needs_complete_rows=True,
        orders_numbers=True,
        ranks_target=True,
        tolerance=1e-6,
        own_reason="under as_in_r=True a search that fails in R",
    ),
    Method(
        name="mixed",
        in_words="Pearson's correlation",
        words_for_kind=(
            Kind.NOMINAL,
            " if both were numeric or ordered, by Cramér's V with Bergsma's (2013) correction if "
            "both were nominal, and otherwise by the root of the adjusted R² (Kelley's ε)",
        ),
        read_columns=partial(require_plain_values, 'method="mixed"'),
        measure=_mixed,
        measure_with_target=_mixed,
        takes_weights=True,
        own_reason="a level of its own in every row",
    ),
    Method(
        name="precomputed",
        in_words="a correlation that had been computed beforehand",
        read_columns=partial(_require_numbers, "precomputed"),
        measure=on_whole_columns(symmetric_matrix),
        measure_with_target=None,
    ),
)
METHODS = {method.name: method for method in _METHODS}


def statistic_in_words(name: str, kinds: set[str]) -> str:
    """Return a method's statistic by its name, for a table with columns of these kinds."""
    if name not in METHODS:
        return Method.in_words
    method = METHODS[name]
    if method.words_for_kind is None:
        return method.in_words
    kind, further_words = method.words_for_kind
    return method.in_words + further_words if kind.value in kinds else method.in_words
