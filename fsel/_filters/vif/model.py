"""`ModelDetails`: the account of a final design, which `fs_vif` and `fs_screen` both give."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from fsel._base.labels import label_list, label_positions
from fsel._base.messages import counted, listing
from fsel._base.numerics import Mask
from fsel._filters.inputs import Inputs
from fsel._filters.vif.coding import Coding, codings_of, storable
from fsel._filters.vif.design import Terms
from fsel._filters.vif.model_matrix import model_matrix
from fsel._filters.vif.search import Search
from fsel._results.display import short_name
from fsel._results.result import Coder, Details, FsResult
from fsel._results.saving import Reader, decode_list, decode_numbers, encode
from fsel._tables.table import Table

_ALIASED_COLUMNS = ["column", "level", "relation"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelDetails(Details):
    """The fields are described in the subclasses."""

    final_vif: "pd.Series[float]"
    aliased: pd.DataFrame
    n_complete: int | None
    _constant_if_complete: list[Any]  # selected columns that lose a level or all variation there
    _codings: list[Coding] | None  # one per selected column; None in some older files

    def remarks(self) -> list[str]:
        """Return lines on the aliased levels, and on what a model on the complete rows gets."""
        remarks = []
        if len(self.aliased):
            remarks.append(f"{counted(len(self.aliased), 'aliased level')}; see `details.aliased`")
        if self.n_complete is not None and self.n_complete != self.n_rows:
            remarks.append(f"{counted(self.n_complete, 'complete row')} in the selected columns")
        if self._constant_if_complete:
            names = listing(self._constant_if_complete, short_name)
            remarks.append(f"constant or short of a level on those rows: {names}; impute to fit")
        return remarks

    def why_selected(self, result: FsResult) -> list[str]:
        """Return a sentence on each selected column."""
        return [f"Its VIF among the selected columns is {vif:,.2f}." for vif in self.final_vif]

    def facts(self, result: FsResult) -> pd.DataFrame:
        """Return the report's further columns, with `final_vif` as NaN for a dropped column."""
        positions = label_positions(result.scores.index, self.final_vif.index)
        final_vif = np.append(self.final_vif, np.nan)[positions]  # position -1 reads the NaN
        return super().facts(result).assign(final_vif=final_vif)

    def model_fields(self) -> "ModelFields":
        """Return the fields of this class, for another account of the same design."""
        return ModelFields(
            final_vif=self.final_vif,
            aliased=self.aliased,
            n_complete=self.n_complete,
            _constant_if_complete=self._constant_if_complete,
            _codings=self._codings,
        )

    def codings(self) -> list[Coding]:
        """Return the coding of each selected column."""
        if self._codings is None:
            raise ValueError(
                f"This file from {self._software} lacks the columns' levels. "
                f"Run `fs_{self.filter_name}` again."
            )
        return self._codings

    def coder(self) -> Coder:
        """Return the function that builds the model matrix of a table."""
        return partial(model_matrix, self.codings())

    def to_saved(self, matrix: bool) -> dict[str, Any]:
        """Return the fields in the form that a saved file holds."""
        codings = None
        if self._codings is not None:
            codings = [coding.to_saved() for coding in self._codings]
        return super().to_saved(matrix) | {
            "codings": codings,
            "constant_if_complete": encode(self._constant_if_complete),
        }

    @classmethod
    def read_model(cls, read: Reader, dropped: list[Any], has_vifs: bool) -> "ModelFields":
        """Return the fields that `to_saved` wrote, as arguments for the constructor."""
        saved = read.saved
        selected = read.features[label_positions(read.features, dropped) < 0]
        aliased = read.table("aliased", *_ALIASED_COLUMNS, level=decode_list)

        codings = None
        if saved["codings"] is not None:
            aliased_columns = label_positions(aliased["column"].tolist(), selected)
            n_aliased = np.bincount(aliased_columns, minlength=len(selected)).tolist()
            # The strict `zip` checks that there is one coding for each selected column.
            per_column = zip(saved["codings"], n_aliased, strict=True)
            codings = [Coding.from_saved(coding, count) for coding, count in per_column]

        with_vif = selected if has_vifs else selected[:0]
        return ModelFields(
            final_vif=pd.Series(decode_numbers(saved["final_vif"]), with_vif, name="vif"),
            aliased=aliased,
            n_complete=None if saved["n_complete"] is None else int(saved["n_complete"]),
            _constant_if_complete=decode_list(saved["constant_if_complete"]),
            _codings=codings,
        )


class ModelFields(TypedDict):
    """The fields that `ModelDetails` adds."""

    final_vif: "pd.Series[float]"
    aliased: pd.DataFrame
    n_complete: int | None
    _constant_if_complete: list[Any]
    _codings: list[Coding] | None


def model_of(inputs: Inputs, search: Search) -> ModelFields:
    """Return the account of the terms that a search has retained."""
    design = search.design
    table = design.table
    retained = np.flatnonzero(search.retained)
    aliased = search.relations.aliased(search.basis.nulls, retained)
    names = table.labels.tolist()
    aliased_levels = [
        (names[term], storable(table.types[term].levels[code]), relation)
        for term, code, relation in aliased
    ]

    complete = table
    if design.has_missing and len(retained):
        complete = table.complete_rows(retained)
    return ModelFields(
        final_vif=pd.Series(search.scores()[retained], table.labels[retained], name="vif"),
        aliased=pd.DataFrame(aliased_levels, columns=_ALIASED_COLUMNS),
        n_complete=complete.n_rows,
        _constant_if_complete=_constant_on(complete, search),
        _codings=codings_of(table, design.terms, retained, aliased, _left_out(inputs)),
    )


def _constant_on(complete: Table, search: Search) -> list[Any]:
    """Return the retained columns that lose a level, or all variation, on the complete rows."""
    design = search.design
    if complete.n_rows in (0, design.table.n_rows):
        return []
    sizes = Terms.of(complete, search.retained).sizes
    return label_list(complete.labels, search.retained & (sizes < design.sizes))


def model_without_vifs(inputs: Inputs, selected: Mask) -> ModelFields:
    """Return the account of a selection that had no VIF step, and so has no promise of rank."""
    table = inputs.table
    codings = []
    if selected.any():
        terms = Terms.of(table, selected)
        codings = codings_of(table, terms, np.flatnonzero(selected), [], _left_out(inputs))
    return ModelFields(
        final_vif=pd.Series([], table.labels[:0], float, name="vif"),
        aliased=pd.DataFrame([], columns=_ALIASED_COLUMNS),
        n_complete=None,
        _constant_if_complete=[],
        _codings=codings,
    )


def _left_out(inputs: Inputs) -> list[Any]:
    """Return the names of the target and the like, which users join to the model matrix."""
    return label_list(inputs.container.labels, inputs.left_out)
