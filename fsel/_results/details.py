"""The details seam: what `FsResult`, its display, `compare` and the saved file ask of a filter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Self

    from fsel._results.comparable import Findings
    from fsel._results.result import FsResult


@dataclass(frozen=True, eq=False, repr=False)
class Details(ABC):
    pairs: pd.DataFrame  # labels, and last a number
    dropped: list[Any]
    redundant: list[Any]
    reasons: pd.DataFrame
    n_features: int
    n_rows: int | None
    columns: list[Any]
    n_incomplete: int = field(default=0, kw_only=True)  # rows that were left out for their gaps

    filter_name: ClassVar[str]  # in saved files, so it never changes

    def __repr__(self) -> str:
        derived = [k for k, v in vars(type(self)).items() if isinstance(v, cached_property)]
        names = [item.name for item in fields(self) if not item.name.startswith("_")]
        return f"{type(self).__name__}({', '.join(names + derived)})"

    @property
    def selects_survivors(self) -> bool:
        """If not, `selected` holds the redundant columns."""
        return True

    @property
    def groups(self) -> pd.DataFrame:
        raise AttributeError(
            "`groups` belongs to results of `fs_correlation`. Here, see `details.reasons`."
        )

    def headline(self) -> list[str]:
        """Phrases for the first line of the display."""
        return []

    def remarks(self) -> list[str]:
        """Lines for its end."""
        return []

    @abstractmethod
    def draw(self, result: "FsResult", ax: "Axes | None") -> "Axes": ...

    def comparable(self, result: "FsResult") -> dict[str, Any]:
        """Numbers by name: a Series by column, a square matrix, or "pairs"."""
        return {"pairs": self.pairs, "scores": result.scores}

    def tolerance(self, result: "FsResult") -> float:
        return 1e-12

    def likely_cause(self, ours: "FsResult", theirs: "FsResult", found: "Findings") -> str | None:
        """Why two results of one method, on the same columns, differ."""
        return "other values or rows." if "scores" in found.differing_values else "other options."

    @abstractmethod
    def to_saved(self, features: pd.Index, matrix: bool) -> dict[str, Any]:
        """As JSON's types, all but `dropped`, `redundant`, `n_rows` and the labels."""

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: dict[str, Any], features: pd.Index, **common: Any) -> "Self": ...
