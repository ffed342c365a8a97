"""The inverse of a correlation matrix, built up term by term, and the scores that it gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsel._base.types import Floats, Ints
from fsel._filters.vif.design import Design

# A share of variance. A hundredth of it would lie within the rounding noise of the matrix.
EXACT = 1e-10
_ILL_CONDITIONED = 100  # a VIF


@dataclass(frozen=True)
class Inflation:
    """The blocks on the diagonal of the inverse matrix, which is all that the scores need."""

    design: Design
    diagonal: Floats
    blocks: dict[int, Floats]  # of the terms with several columns

    @classmethod
    def empty(cls, design: Design) -> "Inflation":
        blocks = {term: np.zeros(whitener.shape) for term, whitener in design.whiteners.items()}
        return cls(design, np.zeros(len(design.matrix)), blocks)

    def changed_by(self, rows: Floats, sign: int) -> "Inflation":
        """When sign · rowsᵀ rows is added to the inverse."""
        parts = {term: rows[:, self.design.span(term)] for term in self.blocks}
        blocks = {term: self.blocks[term] + sign * part.T @ part for term, part in parts.items()}
        return Inflation(
            self.design, self.diagonal + sign * np.einsum("ij,ij->j", rows, rows), blocks
        )

    def scores(self) -> Floats:
        """GVIF^(1/size) (Fox and Monette 1992), for the terms that are in the inverse."""
        scores = self.design.by_term(self.diagonal)
        for term, block in self.blocks.items():
            scores[term] = np.exp(np.linalg.slogdet(block)[1] / len(block))
        return scores

    def contributions(self, residuals: Floats) -> Floats:
        """How much more of these residuals' variance would be unexplained without each term."""
        squares = np.einsum("ij,ij->j", residuals, residuals)
        found = self.design.by_term(squares / np.where(self.diagonal > 0, self.diagonal, np.inf))
        for term, block in self.blocks.items():
            if found[term]:
                own = residuals[:, self.design.span(term)]
                found[term] = np.trace(own @ np.linalg.pinv(block, 1e-13, hermitian=True) @ own.T)
        return found


class Residuals(NamedTuple):
    """What a basis leaves of some columns, as uncorrelated combinations of the design's columns."""

    variances: Floats  # ascending
    combinations: Floats  # [residual, column]

    @property
    def is_dependent(self) -> bool:
        return bool(self.variances[0] <= EXACT)

    def standardised(self) -> Floats:
        """The residuals that are more than noise, with variance 1."""
        real = self.variances > EXACT
        rows: Floats = self.combinations[real] / np.sqrt(self.variances[real])[:, None]
        return rows


class Basis:
    """Orthonormal combinations of the admitted columns, so that the inverse is rowsᵀ rows."""

    def __init__(self, design: Design, room: Floats) -> None:
        """`room` is a matrix to work in."""
        self.design, self.inflation, self._room, self.rows = (
            design,
            Inflation.empty(design),
            room,
            room[:0],
        )

    def residuals(self, terms: Ints | list[int]) -> Residuals:
        columns = self.design.columns(terms)
        combinations = -(self.design.matrix[columns] @ self.rows.T) @ self.rows
        combinations[np.arange(len(columns)), columns] += 1
        correlations = combinations @ self.design.matrix
        # After near-dependencies the rows are not quite orthogonal, and a second round mends that.
        if self.inflation.diagonal.max() > _ILL_CONDITIONED:
            combinations -= (correlations @ self.rows.T) @ self.rows
        variances, axes = np.linalg.eigh(correlations @ combinations.T)
        return Residuals(variances, axes.T @ combinations)

    def admit(self, rows: Floats) -> None:
        start = len(self.rows)
        self.rows = self._room[: start + len(rows)]
        self.rows[start:] = rows
        self.inflation = self.inflation.changed_by(rows, 1)
