"""SciPy's sparse arrays give the results of their dense form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import fsel
from fsel import fs_correlation, fs_vif

from ..helpers import METHODS, RULES, decisions, grouped, peak_bytes

pytestmark = pytest.mark.usefixtures("unwarned")


def thin_table(seed=0, missing=False, n_rows=900):
    """Counts, flags, amounts and their conversions, with one full column."""
    rng = np.random.default_rng(seed)
    latent = grouped(n_rows, 60, seed=seed).to_numpy()
    values = np.where(latent > np.quantile(latent, 0.98, axis=0), latent, 0)
    values[:, :20], values[:, 20:30] = values[:, :20] > 0, np.ceil(values[:, 20:30])
    values = np.c_[
        values, -values[:, :3], 0.3 * values[:, 28:36], np.zeros(n_rows), 2000 + latent[:, 0]
    ]
    if missing:
        values[(rng.random(values.shape) < 0.003) & (rng.random(values.shape[1]) < 0.5)] = np.nan
    return values


@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
@given(
    seed=st.integers(0, 10**6),
    na_rm=st.sampled_from([False, "pairwise", "complete"]),
    rule=st.sampled_from(RULES),
    weighted=st.booleans(),
    sample_frac=st.sampled_from([1, 0.8]),
)
def test_decisions_equal_the_dense_tables(method, seed, na_rm, rule, weighted, sample_frac):
    values, rows = thin_table(seed, missing=seed % 2), np.arange(900)
    arguments = {"na_rm": na_rm, "rule": rule, "sample_frac": sample_frac, "seed": 1, "ignore": 4}
    arguments["target"] = (
        (rows % 5, (rows % 3).astype(str))[seed % 4 > 1] if rule == "target" else None
    )
    arguments["weights"] = rows % 4 if weighted else None
    one, other = (
        fs_correlation(t, 0.3, method, **arguments) for t in (sparse.csr_array(values), values)
    )
    assert fsel.compare(one, other)
    assert one.details.reasons["shared_rows"].equals(other.details.reasons["shared_rows"])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_a_rather_full_table(method):
    values = grouped(80, 8, method, missing=0.03).round().to_numpy()
    one, other = (
        fs_correlation(t, 0.4, method, na_rm=True) for t in (sparse.csc_array(values), values)
    )
    assert fsel.compare(one, other)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("format_", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_formats(format_, family):
    values = thin_table(n_rows=200)
    table = getattr(sparse, f"{format_}_{family}")(values)
    for select in (lambda t: fs_correlation(t, 0.5), fs_vif):
        result = select(table)
        assert fsel.compare(result, select(values))
        assert type(result.transform(table)) is type(table)
        assert np.array_equal(result.transform(table).toarray(), values[:, result.selected])


def test_duplicates_and_stored_zeros_are_left_as_they_are():
    parts = np.array([1, 2, 0, 5, 1, 4], np.int8), [1, 1, 0, 0, 2, 1], [0, 3, 4, 6, 6]
    table = sparse.csr_array(parts, (4, 3))
    for given_table in (table, table.T):
        assert fsel.compare(
            fs_correlation(given_table, 0.3), fs_correlation(given_table.toarray(), 0.3)
        )
    assert table.data.tolist() == [1, 2, 0, 5, 1, 4]


@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
def test_the_table_is_never_made_dense(method):
    rng = np.random.default_rng(0)
    cells = rng.integers(300_000, size=60_000), rng.integers(300, size=60_000)
    table = sparse.csc_array((rng.random(60_000), cells), (300_000, 300))
    table = sparse.hstack([table, table[:, :50] > 0, 3 * table[:, :9]])
    result, peak = peak_bytes(lambda: fs_correlation(table, 0.8, method))
    assert len(result.dropped) >= 50
    assert peak < 8 * 300_000 * 359 / 20
    assert decisions(result) == decisions(fs_correlation(table.tocsc(), 0.8, method))
