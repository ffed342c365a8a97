"""The maximum-likelihood correlations of a table with missing values, by the EM algorithm.

The model is a multivariate normal (Dempster, Laird and Rubin 1977), for the standard scores z. With
the mean μ and the precision matrix P, a row that lacks the columns J expects there

    ẑ_J = μ_J − P_JJ⁻¹ P_Jo (z_o − μ_o),  with the covariance P_JJ⁻¹.

If z has 0 in J, that is ẑ_J = −P_JJ⁻¹ (P (z − μ))_J. So one matrix product serves all the rows.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsel._base.memory import chunks
from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.standardisation import Standardisation
from fsel._tables.batch import BatchReader
from fsel._tables.statistics import profile
from fsel._tables.table import Table, add_each

_MOST_ROUNDS = 30
_SETTLED = 0.01  # the relative change of every VIF in the last round
# Exact dependencies make the covariance singular, and EM nears them only by a factor in each round.
# The ridge keeps P within what doubles can invert. A VIF is followed up to a tenth of the most that
# the ridge allows, and the eigenvalue that it then leaves is a tenth of the cut-off.
_RIDGE = 1e-8
_LARGEST_VIF = 1e7
SMALLEST_EIGENVALUE = 1e-6

_MOST_CELLS = 2**17  # of the matrices P_JJ that are worked on together, which then stay in a cache


class Estimate(NamedTuple):
    """The correlations, with the means and standard deviations that go with them."""

    correlations: Floats
    standardisation: Standardisation


def em_estimate(table: Table) -> Estimate:
    """Return the estimate for a table whose columns all vary, and are finite.

    A table with as many columns as rows has none, and gets the correlations of its mean-filled
    columns.
    """
    standardisation = Standardisation.of(table)
    of_batch = partial(_observed_sums, standardisation, table.columns)
    weight, sums, products = table.sum_batches(of_batch, table.n_columns, add_each)
    mean, covariance = _moments(weight, sums, products)
    if table.n_columns >= table.n_rows:
        return _as_estimate(standardisation, mean, covariance)

    np.fill_diagonal(covariance, 1)
    incomplete = np.flatnonzero(profile(table).count < table.n_rows)
    previous_vifs = np.zeros(table.n_columns)
    for _ in progress(range(_MOST_ROUNDS), "EM rounds"):
        precision = np.asarray(np.linalg.inv(covariance + _RIDGE * np.eye(table.n_columns)), float)
        vifs = np.minimum(precision.diagonal(), _LARGEST_VIF)
        if (np.abs(vifs - previous_vifs) < _SETTLED * previous_vifs).all():
            break
        previous_vifs = vifs

        expectation = _Expectation(standardisation, incomplete, mean, precision)
        # Each batch inverts its own patterns, so a large design needs long batches.
        filled_sums, with_observed, with_filled = table.sum_batches(
            expectation.sums_of_batch, table.n_columns, add_each, shortest=2 * table.n_columns
        )
        expected_sums = sums.copy()
        expected_sums[incomplete] += filled_sums
        expected_products = products.copy()
        expected_products[incomplete] += with_observed
        expected_products[:, incomplete] += with_observed.T
        expected_products[np.ix_(incomplete, incomplete)] += (with_filled + with_filled.T) / 2
        mean, covariance = _moments(weight, expected_sums, expected_products)

    correlations, standardisation = _as_estimate(standardisation, mean, covariance)
    return Estimate(_with_exact_dependencies(correlations), standardisation)


def _observed_sums(
    standardisation: Standardisation, columns: Ints, read: BatchReader
) -> list[Floats]:
    """Return Σw, Σwz and Σwzzᵀ over one batch of rows, with 0 for a missing score."""
    batch = read(columns)
    weights = np.ones(batch.n_rows) if batch.weights is None else batch.weights
    scores = standardisation.mean_filled_scores(batch.values)
    sums = scores @ weights
    scores *= np.sqrt(weights)
    return [weights.sum(), sums, scores @ scores.T]


def _moments(weight: Floats, sums: Floats, products: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the covariance, given Σw, Σwz and Σwzzᵀ."""
    mean = sums / weight
    return mean, products / weight - np.outer(mean, mean)


def _as_estimate(standardisation: Standardisation, mean: Floats, covariance: Floats) -> Estimate:
    """Return the estimate in which the standard scores have these moments."""
    sds = np.sqrt(covariance.diagonal())
    return Estimate(covariance / np.outer(sds, sds), standardisation.revised(mean, sds))


class _Expectation:
    """The E step. `incomplete` lists the columns that have missing values."""

    def __init__(
        self, standardisation: Standardisation, incomplete: Ints, mean: Floats, precision: Floats
    ) -> None:
        self.standardisation = standardisation
        self.columns = np.arange(len(mean))
        self.incomplete = incomplete
        self.precision_rows = precision[incomplete]
        self.precision_block = self.precision_rows[:, incomplete]
        self.offsets = self.precision_rows @ mean  # P μ

    def sums_of_batch(self, read: BatchReader) -> list[Floats]:
        """Return what the missing values add to the sums: Σwẑ, Σwẑzᵀ, and Σw(ẑẑᵀ + P_JJ⁻¹).

        Each has a row for each incomplete column.
        """
        batch = read(self.columns)
        is_missing = np.isnan(batch.values)[self.incomplete]
        used = np.flatnonzero(is_missing.any(axis=0))
        weights = np.ones(len(used)) if batch.weights is None else batch.weights[used]
        scores = self.standardisation.mean_filled_scores(batch.values.take(used, axis=1))
        gradients = scores.T @ self.precision_rows.T - self.offsets  # [row, incomplete column]

        n_incomplete = len(self.incomplete)
        filled = np.zeros(gradients.shape)
        covariance_sums = np.zeros(n_incomplete**2)
        for rows, patterns, pattern_of_row in _groups_of_patterns(is_missing.T[used]):
            cells = patterns[:, :, None] * n_incomplete + patterns[:, None, :]
            covariances = np.linalg.inv(self.precision_block.take(cells))
            own = (rows[:, None], patterns[pattern_of_row])
            filled[own] = -_each_times(covariances, pattern_of_row, gradients[own])

            covariances *= np.bincount(pattern_of_row, weights[rows])[:, None, None]
            np.add.at(covariance_sums, cells.ravel(), covariances.ravel())

        weighted = filled.T * weights
        with_filled = weighted @ filled + covariance_sums.reshape(n_incomplete, n_incomplete)
        return [weighted.sum(axis=1), weighted @ scores.T, with_filled]


class _Group(NamedTuple):
    """Rows that each lack k columns. A pattern is such a set of columns."""

    rows: Ints
    patterns: Ints  # [pattern, k]
    pattern_of_row: Ints


def _groups_of_patterns(is_missing: Mask) -> Iterator[_Group]:
    """Yield the rows in groups whose patterns can be solved together, given [row, column]."""
    counts = is_missing.sum(axis=1)
    for count in np.unique(counts).tolist():
        rows = np.flatnonzero(counts == count)
        lacking = np.flatnonzero(is_missing[rows]).reshape(-1, count) % is_missing.shape[1]
        order = np.lexsort(lacking.T)
        rows = rows[order]
        lacking = lacking[order]

        is_new = np.append(True, (lacking[1:] != lacking[:-1]).any(axis=1))
        patterns = lacking[is_new]
        pattern_of_row = np.cumsum(is_new) - 1
        for chunk in chunks(len(patterns), _MOST_CELLS // count**2):
            own = slice(*pattern_of_row.searchsorted([chunk.start, chunk.stop]))
            yield _Group(rows[own], patterns[chunk], pattern_of_row[own] - chunk.start)


def _each_times(matrices: NDArray[Any], which: Ints, vectors: Floats) -> Floats:
    """Return matrices[which[i]] @ vectors[i] for each i."""
    if len(matrices) == 1:
        return np.asarray(vectors @ matrices[0].T)
    products = np.empty(vectors.shape)
    for chunk in chunks(len(vectors), _MOST_CELLS // matrices[0].size):
        products[chunk] = np.einsum("rij,rj->ri", matrices[which[chunk]], vectors[chunk])
    return products


def _with_exact_dependencies(correlations: Floats) -> Floats:
    """Return the correlations with their tiny eigenvalues set to 0, which EM only approaches."""
    try:  # far faster than the eigenvalues, and usually enough
        np.linalg.cholesky(correlations - SMALLEST_EIGENVALUE * np.eye(len(correlations)))
        return correlations
    except np.linalg.LinAlgError:
        eigenvalues, axes = np.linalg.eigh(correlations)

    is_tiny = eigenvalues < SMALLEST_EIGENVALUE
    singular = correlations - (axes[:, is_tiny] * eigenvalues[is_tiny]) @ axes[:, is_tiny].T
    sds = np.sqrt(singular.diagonal())
    return np.asarray(singular / np.outer(sds, sds))
