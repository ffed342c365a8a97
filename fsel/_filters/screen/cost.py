"""What the drops cost: how much better a linear model would do with some columns put back.

The target is regressed on the selected columns, and dropped ones are added by forward selection.
The two models are compared by generalised cross-validation, GCV = RSS / (residual df)².
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fsel._base.labels import label_list
from fsel._base.memory import cached_chunks, fits
from fsel._base.messages import InformationLossWarning, listing, warn
from fsel._base.numerics import EXACT, Floats, Ints, Mask
from fsel._filters.vif.design import Terms
from fsel._tables.batch import row_sums
from fsel._tables.columns import Kind
from fsel._tables.statistics import is_identifier, profile, safe_exponents
from fsel._tables.table import MemoryTable, Table

HARMFUL_RATIO = 1.1
_MOST_ROWS = 20_000  # an error is then estimated to about 1 / √(2n), or half a per cent
_MOST_ADDED = 10
_FEWEST_DEGREES = 12  # of freedom, so that two remain after all the additions
# Gains within this ratio of the largest are tied, as those of two copies are. The earlier enters.
_TIE_RATIO = 1 - 1e-6


class Cost(NamedTuple):
    """The error with the selected columns, relative to that with `add_back` too."""

    error_ratio: float
    add_back: list[Any]


def cost_of_drops(table: Table, selected: Mask, dropped: Mask) -> Cost:
    """Return the cost of dropping these columns. The ratio is NaN if it cannot be estimated."""
    if table.target is None or profile(table.target).infinite[0]:
        return Cost(np.nan, [])

    n_rows = min(table.n_rows, _MOST_ROWS)
    selected_terms = _terms(table, selected)
    dropped_terms = _terms(table, dropped)
    n_selected = selected_terms.sizes.sum()
    n_vectors = n_selected + dropped_terms.sizes.sum() + table.n_columns
    if n_selected >= n_rows or not fits(32 * n_rows * n_vectors):
        return Cost(np.nan, [])
    # Each selected column may bring an indicator of being missing, and the intercept takes one.
    has_enough_rows = n_rows - 1 - n_selected - selected.sum() >= _FEWEST_DEGREES
    if has_enough_rows and not dropped.any():
        return Cost(1.0, [])

    sample = _sample(table).beside_target().gathered()
    candidates = _coded(table, sample, dropped_terms, dropped)
    regression = _Regression(
        predictors=_coded(table, sample, selected_terms, selected).values,
        candidates=candidates.values,
        targets=_coded_target(sample),
        n_rows=_effective_rows(sample),
    )
    if regression.degrees < _FEWEST_DEGREES:
        return Cost(np.nan, [])

    gcv_before = regression.gcv()
    added = candidates.columns[list(regression.forward_steps())]
    distinct = np.array(list(dict.fromkeys(added.tolist())), np.intp)
    return Cost(float(np.sqrt(gcv_before / regression.gcv())), label_list(table.labels, distinct))


def warn_of_cost(cost: Cost) -> None:
    """Warn if the drops make a linear model much worse."""
    if cost.error_ratio > HARMFUL_RATIO:
        warn(
            f"The drops make a linear model's estimated error {cost.error_ratio:.2f} times what it "
            f"would be with {listing(cost.add_back, most=_MOST_ADDED)}. Add the columns in "
            "`details.add_back` to the model, beside the selected ones. Do not use `keep` for "
            "this: it would drop their partners, and lose the difference between them again.",
            InformationLossWarning,
        )


def _sample(table: Table) -> Table:
    """Return the table, or a seeded sample of its rows if it is long."""
    if table.n_rows <= _MOST_ROWS:
        return table
    rows = np.random.default_rng(0).choice(table.n_rows, _MOST_ROWS, replace=False)
    return table.take_rows(np.sort(rows))


def _effective_rows(sample: MemoryTable) -> float:
    """Return Kish's (Σw)² / Σw², without which uneven weights would make noise look significant."""
    weights = sample.weights
    return sample.n_rows if weights is None else float(weights.sum() ** 2 / (weights @ weights))


def _terms(table: Table, among: Mask) -> Terms:
    """Return the terms, without a column that has a level for most of its few values."""
    terms = Terms.of(table, among)
    is_id = is_identifier(terms.sizes + 1, profile(table).count)
    return Terms.of(table, among & ~is_id) if is_id.any() else terms


class _Coded(NamedTuple):
    """Design columns as centred vectors of length 1."""

    values: Floats  # [design column, row]
    columns: Ints  # the table's column behind each


def _coded(table: Table, sample: MemoryTable, terms: Terms, among: Mask) -> _Coded:
    """Return these columns' design, mean-filled, with an indicator for each that lacks values."""
    summary = profile(table)
    design = terms.indicators(sample).gathered()
    incomplete = np.flatnonzero(among & (summary.n_finite > 0) & (summary.n_finite < table.n_rows))
    term_of = np.repeat(table.columns, terms.sizes)
    exponents = safe_exponents(summary.low, summary.high)[term_of]

    values = np.empty((len(term_of) + len(incomplete), sample.n_rows))
    for strip in cached_chunks(len(term_of), sample.n_rows):
        block = design.read(design.columns[strip])
        if exponents[strip].any():
            block = np.ldexp(block, exponents[strip, None])
        values[strip] = _unit_vectors(block, sample.weights)
    is_missing = ~np.isfinite(sample.read(incomplete))
    values[len(term_of) :] = _unit_vectors(is_missing.astype(np.float64), sample.weights)
    return _Coded(values, np.concatenate([term_of, incomplete]))


def _coded_target(sample: MemoryTable) -> Floats:
    """Return the target as one centred vector, or as one for each class."""
    values = sample.read(sample.columns[-1:])
    if sample.types[-1].kind is Kind.NOMINAL:
        values = (values == np.unique(values)[:, None]).astype(np.float64)
    exponent = safe_exponents(values.min(), values.max())
    return _deviations(np.ldexp(values, exponent), sample.weights)


def _deviations(values: Floats, weights: Floats | None) -> Floats:
    """Return (x − mean) √w as [column, row], with 0 for a value that is missing or infinite."""
    row_weights = np.ones(values.shape[1]) if weights is None else weights
    with np.errstate(invalid="ignore"):
        means = np.einsum("ij,j->i", values, row_weights) / row_weights.sum()
        deviations: Floats = values - means[:, None]
        if not np.isfinite(means).all():
            is_present = np.isfinite(values)
            means = np.where(is_present, values, 0) @ row_weights / (is_present @ row_weights)
            deviations = np.where(is_present, values - means[:, None], 0)
    if weights is not None:
        deviations *= np.sqrt(weights)
    return deviations


def _unit_vectors(values: Floats, weights: Floats | None) -> Floats:
    """Return the deviations scaled to length 1, or left at 0 if they vanish in the sample."""
    deviations = _deviations(values, weights)
    lengths = np.sqrt(row_sums(deviations, deviations))
    deviations *= 1 / np.where(lengths > 0, lengths, np.inf)[:, None]
    return deviations


class _Regression:
    """The regression of the targets on the predictors, to which candidates can be added.

    All three are centred, and laid out as [column, row]. The model's columns are held as an
    orthonormal basis, on which each candidate has its `loadings`.
    """

    def __init__(
        self, predictors: Floats, candidates: Floats, targets: Floats, n_rows: float
    ) -> None:
        self.candidates = candidates
        self.loadings, target_loadings = _on_a_basis(predictors, candidates, targets)
        self.degrees = n_rows - 1 - len(self.loadings)

        total = float((targets**2).sum())
        self.least_rss = max(EXACT * total, np.finfo(float).tiny)  # the rest is rounding noise
        self.rss = max(total - float((target_loadings**2).sum()), self.least_rss)
        # Of the candidates' residuals: the squared lengths, and the products with the targets.
        self.unexplained = 1 - (self.loadings**2).sum(axis=0)
        self.with_targets = candidates @ targets.T - self.loadings.T @ target_loadings

    def gcv(self) -> float:
        """Return the estimate of the squared error on new rows, but for a constant factor."""
        return self.rss / self.degrees**2

    def forward_steps(self) -> Iterator[int]:
        """Add and yield the candidate that cuts the RSS most, while it does so beyond chance."""
        if not len(self.candidates):
            return
        # The largest t² of m columns of noise is about 2 ln m, and rarely exceeds it by 4.
        least_t_squared = 2 * np.log(len(self.candidates)) + 4

        for _ in range(_MOST_ADDED):
            unexplained = np.where(self.unexplained > EXACT, self.unexplained, np.inf)
            gains = row_sums(self.with_targets, self.with_targets) / unexplained
            best = int(np.argmax(gains >= _TIE_RATIO * gains.max()))
            rss = max(self.rss - gains[best], self.least_rss)
            t_squared = (self.rss - rss) / (rss / (self.degrees - 1))
            if t_squared < least_t_squared:
                return
            self._add(best, rss)
            yield best

    def _add(self, column: int, rss: float) -> None:
        """Extend the basis by a candidate's residual."""
        length = np.sqrt(self.unexplained[column])
        products = self.candidates @ self.candidates[column]
        loadings = (products - self.loadings[:, column] @ self.loadings) / length
        self.with_targets -= np.outer(loadings, self.with_targets[column] / length)
        self.unexplained -= loadings**2
        self.unexplained[column] = 0
        self.loadings = np.vstack([self.loadings, loadings])
        self.rss = rss
        self.degrees -= 1


def _on_a_basis(predictors: Floats, candidates: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return the loadings of the candidates and the targets on the span of the predictors."""
    from scipy.linalg import lapack, solve_triangular  # slow to load

    products = np.hstack([predictors @ candidates.T, predictors @ targets.T])
    if len(predictors):
        # Cholesky's method with pivoting leaves out aliased levels and repeated indicators.
        factor, pivots, rank, _ = lapack.dpstrf(predictors @ predictors.T, tol=EXACT, lower=True)
        independent = pivots[:rank] - 1
        products = solve_triangular(factor[:rank, :rank], products[independent], lower=True)
    return products[:, : len(candidates)], products[:, len(candidates) :]
