"""Polychoric and polyserial estimates are the likelihood's maximum, also with lone far answers.

The reference integrates in logarithms with SciPy, and takes no derivatives.
"""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import fsel

LIMIT = 0.9999
LONE = np.array(
    [[137, 10, 0, 0], [18, 317, 17, 0], [0, 15, 329, 9], [0, 0, 16, 132], [1, 0, 0, 0]], float
)

# The tanh-sinh rule on [0, 1], whose nodes crowd at both ends.
_T = np.arange(-100, 101) / 32
NODES = special.expit(np.pi * np.sinh(_T))
LOG_WEIGHTS = np.log(np.pi / 32 * np.cosh(_T) * NODES * NODES[::-1])


def cut_points(margins):
    below = np.r_[0, np.cumsum(margins)] / margins.sum()
    above = np.r_[np.cumsum(margins[::-1])[::-1], 0] / margins.sum()
    return np.where(below < above, 1, -1) * special.ndtri(np.minimum(below, above))


def log_given(rho, x, near, far):
    """log P(near < Y < far | x); where the cuts all but coincide, the log of the density."""
    spread = np.sqrt(1 - rho * rho)
    a, b = (near - rho * x) / spread, (far - rho * x) / spread
    high, low = special.log_ndtr(np.minimum(b, -a)), special.log_ndtr(np.minimum(a, -b))
    with np.errstate(all="ignore"):
        wide = high + np.log1p(-np.exp(low - high))
    return np.where(far - near < 1e-9, -a * a / 2 - np.log(spread), wide)


def log_cells(rho, left, right, near, far):
    """Up to constants. The integral is split wherever the integrand may peak or drop."""
    left, right = np.maximum(left, -45), np.minimum(np.maximum(right, left + 1e-10), 45)
    splits = [left, right, 0 * left, near * rho, far * rho, near / rho, far / rho]
    ends = np.sort(np.clip(splits, left, right), axis=0)
    widths = np.diff(ends, axis=0)
    x = ends[:-1] + widths * NODES[:, None, None]
    with np.errstate(divide="ignore"):
        terms = LOG_WEIGHTS[:, None, None] + np.log(widths) - x * x / 2
    return special.logsumexp(terms + log_given(rho, x, near, far), axis=(0, 1))


def polychoric_likelihood(counts):
    h, k = cut_points(counts.sum(1)), cut_points(counts.sum(0))
    i, j = np.nonzero(counts)
    return lambda rho: counts[i, j] @ log_cells(rho, h[i], h[i + 1], k[j], k[j + 1])


def polyserial_likelihood(item, x, weights):
    cuts = cut_points(np.bincount(item, weights))
    z = (x - np.average(x, weights=weights)) / np.sqrt(np.cov(x, aweights=weights))
    return lambda rho: weights @ log_given(rho, z, cuts[item], cuts[item + 1])


def maximum(likelihood):
    grid = np.tanh(np.linspace(-1, 1, 24) * np.arctanh(LIMIT))
    best = int(np.argmax([likelihood(rho) for rho in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return optimize.minimize_scalar(
        lambda rho: -likelihood(rho), bounds=bounds, method="bounded", options={"xatol": 1e-10}
    ).x


def fitted(a, b, weights=None):
    """The estimate, and whether it was said to differ from R's."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = pd.DataFrame({"a": a, "b": b})
        result = fsel.fs_correlation(data, 0.5, method="polychoric", weights=weights)
    differs = any(w.category is fsel.DiffersFromRWarning for w in caught)
    return np.asarray(result.details.corr_matrix)[0, 1], differs


def fitted_counts(counts, weighted):
    i, j = np.nonzero(counts)
    if weighted:
        return fitted(i, j, counts[i, j])
    return fitted(*np.repeat([i, j], counts[i, j].astype(int), axis=1))


def orientations(counts):
    for table in (counts, counts.T):
        yield from [(table, 1), (table[::-1], -1), (table[:, ::-1], -1), (table[::-1, ::-1], 1)]


def lone_table(seed, weight):
    """Close items, and a far answer: in a corner, or in a level of its own, outer or inner."""
    rng = np.random.default_rng(seed)
    rho, shape = rng.uniform(0.85, 0.995), rng.integers(3, 7, 2)
    latent = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], rng.choice([300, 1000, 5000]))
    edges = [np.r_[-9, np.linspace(-1.1, 1.1, n - 1) + rng.uniform(-0.2, 0.2), 9] for n in shape]
    counts = np.histogram2d(*latent.T, edges)[0]
    if seed % 3:
        counts = np.insert(counts, shape[0] + 1 - seed % 3, 0, axis=0)
    counts[-2 if seed % 3 == 2 else -1, 0] += weight
    return counts


def lone_rows(seed, weight):
    """An item cut from a measure, and a first row far out: in a common level or in its own."""
    rng = np.random.default_rng(seed)
    rho, n_rows = rng.uniform(0.85, 0.999), rng.choice([300, 3000])
    x, latent = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n_rows).T
    item = 2 * np.digitize(latent, np.linspace(-1, 1, rng.integers(1, 5)))
    item[0] = (0, -1, 1)[seed % 3]
    x[0] = rng.choice([4, 15, 100, 0.3 * np.sqrt(n_rows / weight)])
    return np.unique(item, return_inverse=True)[1], x, np.r_[weight, np.ones(n_rows - 1)]


def test_a_lone_answer_in_the_far_corner():
    assert fitted_counts(LONE, weighted=False) == (pytest.approx(0.950072, abs=1e-6), True)
    for counts, sign in orientations(LONE):
        assert sign * fitted_counts(counts, weighted=True)[0] == pytest.approx(0.950072, abs=1e-6)


@pytest.mark.parametrize("counts", [LONE, *(lone_table(seed, 1) for seed in range(9))])
def test_r_is_followed_only_near_the_maximum(counts):
    likelihood = polychoric_likelihood(counts)
    best = maximum(likelihood)
    for table, sign in orientations(counts):
        rho, differs = fitted_counts(table, weighted=False)
        assert likelihood(sign * rho) > likelihood(best) - 0.01
        assert not differs or sign * rho == pytest.approx(best, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("weight", [1, 1e-3, 1e-14, 1e-100, 1e-320])
@pytest.mark.parametrize("seed", range(3))
def test_weighted_polychoric(seed, weight):
    counts = lone_table(seed, weight)
    best = maximum(polychoric_likelihood(counts))
    for table, sign in orientations(counts):
        assert sign * fitted_counts(table, weighted=True)[0] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("weight", [1e-14, 1e-40, 1e-250])
def test_a_level_of_tiny_weight_may_hold_all_the_information(weight):
    """To first order in the weight, the common level's part of the likelihood is a constant."""
    common, rare = np.array([30.0, 40, 30]), weight * np.array([1.0, 3, 9])
    counts = np.array([common, rare])
    cuts, k = cut_points(counts.sum(1)), cut_points(common)
    left, right = np.full(3, cuts[1]), np.full(3, np.inf)
    best = maximum(lambda rho: rare / weight @ log_cells(rho, left, right, k[:-1], k[1:]))
    for table, sign in orientations(counts):
        assert sign * fitted_counts(table, weighted=True)[0] == pytest.approx(best, abs=1e-6)


def test_weights_that_split_an_item_in_half():
    """The shares on both sides of the cut may then round to over a half."""
    for seed in range(40):
        half = np.random.default_rng(seed).uniform(1, 2, (3, 2)) * [3, 1]
        counts = np.vstack([half, half[::-1, ::-1]])
        assert 0 < fitted_counts(counts, weighted=True)[0] < 1


def test_a_table_without_discord_reaches_the_limit():
    for table, sign in orientations(np.array([[50.0, 30, 0], [0, 5, 0], [0, 20, 9]])):
        assert fitted_counts(table, weighted=True)[0] == sign * LIMIT


@pytest.mark.parametrize("weight", [1, 1e-3, 1e-14, 1e-40, 1e-200])
@pytest.mark.parametrize("seed", range(9))
def test_polyserial(seed, weight):
    item, x, weights = lone_rows(seed, weight)
    best = maximum(polyserial_likelihood(item, x, weights))
    for codes, item_sign in [(item, 1), (item.max() - item, -1)]:
        for sign in (1, -1):
            rho, _ = fitted(codes, sign * x, None if weight == 1 else weights)
            assert item_sign * sign * rho == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("weight", [1e-14, 1e-40, 1e-200])
def test_polyserial_with_a_vast_outlier_in_the_first_row(weight):
    item, x, weights = lone_rows(0, weight)
    x[0] = 5 / np.sqrt(weight)
    best = maximum(polyserial_likelihood(item, x, weights))
    assert fitted(item, x, weights)[0] == pytest.approx(best, abs=1e-6)


@pytest.mark.filterwarnings("ignore::fsel.FselWarning")
@pytest.mark.parametrize("weighted", [False, True])
def test_a_pair_does_not_feel_the_pairs_beside_it(weighted):
    """Tables of many shapes share one list of cells, some with unused levels and some with none."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(200, 1)) + rng.normal(size=(200, 8)) * rng.uniform(0.1, 1, 8)
    sizes = 2, 7, 3, 2, 10, 5, 1, 4
    data = pd.DataFrame({k: pd.qcut(latent[:, k], n, labels=range(n)) for k, n in enumerate(sizes)})
    data[1], data[7] = data[1].where(data[4] > 3), data[7].where(data[7] < 0)
    weights = rng.uniform(0.1, 3, 200) if weighted else None

    def matrix(columns):
        options = {"method": "polychoric", "na_rm": "pairwise", "weights": weights}
        return fsel.fs_correlation(data[columns], 0.5, **options).details.corr_matrix

    together = matrix(data.columns)
    assert together.count().tolist() == [6] * 6 + [1] * 2
    for first, second in combinations(data, 2):
        alone = matrix([first, second]).loc[first, second]
        tolerance = 1e-12 * weighted
        assert together.loc[first, second] == pytest.approx(alone, 0, tolerance, nan_ok=True)
