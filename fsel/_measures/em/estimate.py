"""The maximum-likelihood correlations of a table with missing values, by the EM algorithm.

The model is a multivariate normal (Dempster, Laird and Rubin 1977), for the standard scores z.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fsel._base.messages import progress
from fsel._base.numerics import Floats, Ints, has_eigenvalues_above
from fsel._measures.em.expectation import Expectation, repays_compiling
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


class Estimate(NamedTuple):
    """The correlations, with the means and standard deviations that go with them."""

    correlations: Floats
    standardisation: Standardisation


def mean_filled_estimate(table: Table) -> Estimate:
    """Return the correlations of the mean-filled columns, which must all vary and be finite."""
    standardisation, weight, sums, products = _observed(table)
    return _as_estimate(standardisation, *_moments(weight, sums, products))


def em_estimate(table: Table) -> Estimate:
    """Return the estimate for a table whose columns all vary, and are finite.

    It exists only if the table has more rows than columns.
    """
    standardisation, weight, sums, products = _observed(table)
    mean, covariance = _moments(weight, sums, products)
    np.fill_diagonal(covariance, 1)
    n_incomplete = min(table.n_rows, int((table.n_rows - profile(table).count).sum()))  # at most
    previous_vifs = np.zeros(table.n_columns)
    for _ in progress(range(_MOST_ROUNDS), "EM rounds"):
        precision = np.asarray(np.linalg.inv(covariance + _RIDGE * np.eye(table.n_columns)), float)
        vifs = np.minimum(precision.diagonal(), _LARGEST_VIF)
        if (np.abs(vifs - previous_vifs) < _SETTLED * previous_vifs).all():
            break
        previous_vifs = vifs

        compiled = repays_compiling(n_incomplete)
        expectation = Expectation(standardisation, precision, precision @ mean, compiled)
        # Each batch inverts its own patterns, so a large design needs long batches.
        sums, products = table.sum_batches(
            expectation.sums_of_batch, table.n_columns, add_each, shortest=2 * table.n_columns
        )
        mean, covariance = _moments(weight, sums, (products + products.T) / 2)

    correlations, standardisation = _as_estimate(standardisation, mean, covariance)
    return Estimate(_with_exact_dependencies(correlations), standardisation)


def _observed(table: Table) -> tuple[Standardisation, Floats, Floats, Floats]:
    """Return the standardisation, and the `_observed_sums` of all rows."""
    standardisation = Standardisation.of(table)
    of_batch = partial(_observed_sums, standardisation, table.columns)
    weight, sums, products = table.sum_batches(of_batch, table.n_columns, add_each)
    return standardisation, weight, sums, products


def _observed_sums(
    standardisation: Standardisation, columns: Ints, read: BatchReader
) -> list[Floats]:
    """Return Σw, Σwz and Σwzzᵀ over one batch of rows, with 0 for a missing score."""
    batch = read(columns)
    weights = np.ones(batch.n_rows) if batch.weights is None else batch.weights
    scores = standardisation.mean_filled_scores(batch.values)
    sums = scores @ weights
    if batch.weights is not None:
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


def _with_exact_dependencies(correlations: Floats) -> Floats:
    """Return the correlations with their tiny eigenvalues set to 0, which EM only approaches."""
    if has_eigenvalues_above(correlations, SMALLEST_EIGENVALUE):
        return correlations

    eigenvalues, axes = np.linalg.eigh(correlations)
    is_tiny = eigenvalues < SMALLEST_EIGENVALUE
    singular = correlations - (axes[:, is_tiny] * eigenvalues[is_tiny]) @ axes[:, is_tiny].T
    sds = np.sqrt(singular.diagonal())
    return np.asarray(singular / np.outer(sds, sds))
