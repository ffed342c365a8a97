"""How strongly each column is associated with the target."""

from dataclasses import replace

import numpy as np

from fsel._base.memory import runs
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import Ints
from fsel._measures.measure import Settings, Tile
from fsel._measures.method import Method
from fsel._rules.preference import Preference
from fsel._tables.columns import Kind, Storage
from fsel._tables.levels import (
    MEMORISED,
    count_values,
    is_id_like,
    level_sizes,
    refuse_numbers_as_text,
)
from fsel._tables.profile import profile
from fsel._tables.table import Table

_STRIP_VALUES = 2**22


def check_target(target: Table, method: Method) -> None:
    refuse_numbers_as_text("target", target.labels, target.types)
    (type_,), (n_values,) = target.types, count_values(target, target.columns).n_values
    if n_values < 2:
        raise ValueError(
            "`target` must have at least two different values; got "
            f"{'one class only' if n_values else 'none'}. Check that it is the right column."
        )
    if type_.storage is Storage.OTHER and n_values > 2:
        raise TypeError(f"`target` must hold numbers or class labels; got {type_}.")
    if type_.kind is Kind.NOMINAL and is_id_like(sizes := level_sizes(target, 0)):
        raise ValueError(
            f"`target` has {np.count_nonzero(sizes):,} different labels, too many for classes: "
            f"{MEMORISED}. If they are numbers, convert them with `pd.to_numeric`; otherwise merge "
            "the rare ones."
        )
    if not method.ranks_target and profile(target).infinite[0]:
        raise ValueError(
            "`target` has infinite values, with which no Pearson correlation is defined. "
            'Set them to NaN, or use method="spearman".'
        )


def target_preference(
    table: Table, columns: Ints, method: Method, settings: Settings
) -> Preference:
    """The strengths of these columns, each on the rows that it shares with the target."""
    assert method.measure_with_target is not None
    settings = replace(settings, pairwise=True, as_in_r=False)  # R has no such ranking
    strengths = np.full(table.n_columns, np.nan)
    at_once = table.is_distant or table.is_sparse
    for strip in runs(len(columns), len(columns) if at_once else _STRIP_VALUES // table.n_rows):
        both = table.beside_target(columns[strip])
        measure = method.measure_with_target(both, settings)
        strengths[columns[strip]] = np.abs(
            measure.block(Tile(both.columns[-1:], both.columns[:-1]))
        )
    return Preference(strengths, np.empty(0, np.intp), SAME_SCORE)
