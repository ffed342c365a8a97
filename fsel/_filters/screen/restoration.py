"""The screen's last step, which sees that no column was dropped in vain.

A column that the correlation step drops may lose its partner to the VIF step. So each dropped
column is restored, in order of preference, if both steps would let it stand beside the selection.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel._base.memory import chunks
from fsel._base.numerics import Ints, Mask
from fsel._filters.inputs import Inputs
from fsel._filters.vif.design import Design, Terms
from fsel._filters.vif.function import VifParameters
from fsel._filters.vif.search import Search
from fsel._pairs.pairs import Pairs
from fsel._tables.statistics import profile

_MOST_CANDIDATES = 256  # in one design, which stays small even if thousands were dropped


class Model(NamedTuple):
    """A search whose retained terms are the selected columns."""

    search: Search
    columns: Ints  # the screen's column for each of its terms, in ascending order

    def holds(self, columns: Ints) -> bool:
        """Return whether the design has all of these columns, retained or not."""
        return bool(np.isin(columns, self.columns[self.search.design.sizes > 0]).all())

    def try_adding(self, column: int) -> bool:
        """Add a column if no VIF then becomes too high, and return whether it did."""
        return self.search.try_adding(int(self.columns.searchsorted(column)))


class Restoration:
    """The selection while columns are restored to it.

    `conflicts` are the pairs that the correlation step keeps apart. `model` and `parameters` are
    those of the VIF step, or None without one.
    """

    def __init__(
        self,
        inputs: Inputs,
        selected: Mask,
        conflicts: Pairs,
        model: Model | None,
        parameters: VifParameters | None,
    ) -> None:
        self.inputs = inputs
        self.selected = selected.copy()
        self.conflicts = conflicts
        self.model = model
        self.parameters = parameters
        self.restored: list[int] = []

    def run(self, dropped: Ints) -> None:
        """Restore those of the `dropped` columns that fit. The most preferred come first."""
        _, in_conflict = self.conflicts.across(self.selected)
        is_candidate = np.isin(self.inputs.table.columns, dropped)
        is_candidate[in_conflict] = False
        self.conflicts = self.conflicts.within(is_candidate)
        candidates = dropped[is_candidate[dropped]]

        # On complete rows, each candidate may need a design on rows of its own.
        for chunk in chunks(len(candidates), 1 if self._loses_rows else _MOST_CANDIDATES):
            self._try(candidates[chunk], is_candidate)

    @cached_property
    def _loses_rows(self) -> bool:
        """Whether the VIF step leaves out rows that have missing values."""
        if self.parameters is None or self.parameters.na_rm == "em":
            return False
        table = self.inputs.table
        return bool((profile(table).count < table.n_rows).any())

    def _try(self, candidates: Ints, is_candidate: Mask) -> None:
        """Restore those of these columns that fit, and strike their partners off `is_candidate`."""
        model = self.model
        if model is not None and not model.holds(candidates):
            model = self._model_with(candidates)
            if model is None:
                return

        for column in candidates.tolist():
            if not is_candidate[column]:
                continue
            if model is None or (model.holds(np.array([column])) and model.try_adding(column)):
                self.model = model
                self.selected[column] = True
                self.restored.append(column)
                _, partners = self.conflicts.across(self.inputs.table.columns == column)
                is_candidate[partners] = False

    def _model_with(self, candidates: Ints) -> Model | None:
        """Return the selection in a design that has these columns too.

        Return None if they leave so few complete rows that a selected column no longer varies.
        """
        assert self.parameters is not None
        columns = np.union1d(np.flatnonzero(self.selected), candidates)
        inputs = self.inputs.restricted_to(columns)
        table = inputs.table
        if self._loses_rows:
            table = table.complete_rows(table.columns)
            if table.n_rows < 2:
                return None

        terms = Terms.of(table, among=~profile(table).infinite)
        start = self.selected[columns]
        if not terms.sizes[start].all():
            return None
        assert self.model is not None
        design = Design(table, terms, self.model.search.design.fills_means)
        search = Search(design, self.parameters.threshold, inputs.keep, None, start)
        return Model(search, columns)
