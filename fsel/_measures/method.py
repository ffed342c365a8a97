"""The method seam: all that the rest of fsel knows of a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fsel._base.types import Ints
from fsel._measures.measure import Measure, Settings
from fsel._tables.table import Table

MakeMeasure: TypeAlias = Callable[[Table, Settings], Measure]


def _as_it_is(table: Table) -> Table:
    return table


def _each_on_its_own(table: Table) -> Ints:
    return np.arange(table.n_columns)


@dataclass(frozen=True)
class Method:
    name: str
    # Refuses the columns that it cannot use, and settles the kinds of the others.
    read_columns: Callable[[Table], Table]
    measure: MakeMeasure
    # For a table whose last column is the target. None if the method has no rows.
    measure_with_target: MakeMeasure | None
    # Settles what depends on the rows in use.
    read_rows: Callable[[Table], Table] = _as_it_is

    needs_complete_rows: bool = False  # na_rm=True means "complete", and False refuses gaps
    instead_for_weights: str | None = None  # what to use, if it has no weighted form
    ranks_target: bool = False  # so the target may be infinite
    tolerance: float = 1e-12  # how far from R's its values may lie

    # Why a cell may be undefined.
    ranks_infinity: bool = False
    uncompared_groups: Callable[[Table], Ints] = _each_on_its_own  # no cells within a group
    on_uncompared: str = ""
    own_reason: str = ""

    @property
    def has_rows(self) -> bool:
        return self.measure_with_target is not None
