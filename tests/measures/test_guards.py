"""Each numerical guard, with a table that goes wrong without it."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fsel import fs_correlation, fs_vif
from fsel._measures.pearson.measure import Pearson
from fsel._measures.tiles import Tile

from ..filters.test_vif import drops_by_qr, orthonormal, scores_by_qr
from ..helpers import decisions, grouped, matrix_of, measure_of
from ..r_reference.generated import contested_table

pytestmark = pytest.mark.usefixtures("unwarned")


def exact_correlation(x, y):
    x, y = (np.array(list(map(Fraction, values))) for values in (x, y))
    x, y = x - x.mean(), y - y.mean()
    return (1 if x @ y > 0 else -1) * np.sqrt(float((x @ y) ** 2 / ((x @ x) * (y @ y))))


def test_the_tolerance_covers_sums_that_cancel_as_far_as_is_allowed():
    """Three shared rows, 3.8 deviations from each column's centre, cancel 1 + 3.8² = 15-fold."""
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((3, 600))
    shared = (shared - shared.mean(axis=0)) / shared.std(axis=0) + 3.8
    data = np.full((7, 600), np.nan)
    data[:3], data[3:5, :300], data[5:, 300:] = shared, -50, -50
    measure = measure_of("pearson", data, True)
    first, second = np.divmod(np.arange(300**2), 300)
    fast = measure.block(Tile(np.arange(300), np.arange(300, 600))).reshape(-1)
    worst = np.abs(fast - measure.replay(first, second + 300)).max()
    assert measure.tolerance / 2 / 32 < worst < measure.tolerance / 2


@pytest.mark.parametrize("rule", ["featr", "caret_exact", "caret_fast"])
def test_any_error_within_the_bound_decides_nothing(rule, monkeypatch):
    tables = [contested_table(np.random.default_rng(seed), 200, False) for seed in range(20)]
    expected = [decisions(fs_correlation(table, 0.5, rule=rule)) for table in tables]
    block = Pearson.block

    def skewed(self, tile):
        """Weaker for the later columns, by up to what the bound allows."""
        error = np.add.outer(tile.left, tile.right) / (2 * self.n_columns) * 0.49 * self.tolerance
        return block(self, tile) * (1 - error)

    monkeypatch.setattr(Pearson, "block", skewed)
    assert [decisions(fs_correlation(table, 0.5, rule=rule)) for table in tables] == expected


def test_caret_takes_means_that_agree_to_15_digits_as_equal():
    matrix = np.array([[1, 0.95, 0.3], [0.95, 1, 0.3 + 6e-16], [0.3, 0.3 + 6e-16, 1]])
    assert fs_correlation(matrix, 0.9, "precomputed", rule="caret_fast").dropped == [0]
    matrix[1, 2] = matrix[2, 1] = 0.3 + 6e-15
    assert fs_correlation(matrix, 0.9, "precomputed", rule="caret_fast").dropped == [1]


@pytest.mark.parametrize(("offset", "scale"), [(1e13, 1), (0, 1e-160), (0, 1e160)])
def test_unit_vectors_leave_extreme_columns_to_the_sums(offset, scale):
    x, y = (grouped(50, 2).to_numpy().T + offset) * scale
    assert matrix_of(np.c_[x, y]).iloc[0, 1] == pytest.approx(exact_correlation(x, y), abs=1e-15)


def test_weighted_copies_tie_on_a_long_table():
    data = grouped(100_000, 4).assign(w=np.random.default_rng(0).lognormal(size=100_000))
    data["near"] = data["v0"] + 3e-9 * data["v1"]
    assert fs_correlation(data, 0.99, weights="w").dropped == ["near"]
    assert fs_correlation(data.iloc[:, ::-1], 0.99, weights="w").dropped == ["v0"]


def spectra(seed, noise):
    """Smooth curves at 40 wavelengths, whose VIFs run to many millions."""
    rng = np.random.default_rng(seed)
    peaks = np.exp(-(((np.arange(40) - np.linspace(0, 39, 12)[:, None]) / 6) ** 2))
    return pd.DataFrame(
        rng.standard_normal((150, 12)) @ peaks + noise * rng.standard_normal((150, 40))
    )


@pytest.mark.parametrize("seed", range(3))
def test_vif_on_nearly_dependent_columns(seed):
    data = spectra(seed, 3e-5)
    result = fs_vif(data, 3)
    drops, final = drops_by_qr(data, 3, in_order=False)
    before = scores_by_qr({name: orthonormal(data[name]) for name in data}, list(data))
    assert_allclose(result.scores, before, rtol=2e-4)
    assert result.dropped == [name for name, _ in drops]
    assert_allclose(result.details.reasons["vif"][-5:], [vif for _, vif in drops[-5:]], rtol=1e-9)
    assert_allclose(result.details.final_vif, final, rtol=1e-9)
