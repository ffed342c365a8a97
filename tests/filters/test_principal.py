"""fs_principal."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse

import fsel
from fsel import fs_principal

from ..helpers import grouped, peak_bytes


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        (
            {},
            {"cyl": 0.55778, "gear": 0.761805, "wt": 0.830042, "qsec": 0.868155, "drat": 0.898265},
        ),
        ({"keep": "wt"}, {"wt": 0.494204, "qsec": 0.740629, "gear": 0.845098, "drat": 0.881301}),
        (
            {"method": "spearman"},
            {"cyl": 0.601566, "gear": 0.785855, "wt": 0.840315, "qsec": 0.880057},
        ),
    ],
)
def test_mtcars(mtcars, arguments, path):
    result = fs_principal(mtcars, len(path), **arguments)
    assert result.details.path.round(6).to_numpy().tolist() == list(map(list, path.items()))
    assert result.selected == [name for name in mtcars if name in path]


def r_squared(values, columns):
    basis = np.linalg.qr(values[:, columns])[0]
    return ((basis.T @ values) ** 2).sum(axis=0)


@given(seed=st.integers(0, 10**6), noise=st.sampled_from([0, 1e-3, 1]))
def test_each_step_is_the_best_by_regression(seed, noise):
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(40, 8)) @ rng.normal(size=(8, 12)) + noise * rng.normal(size=(40, 12))
    values = (data - data.mean(axis=0)) / data.std(axis=0) / np.sqrt(40)
    result = fs_principal(data, 10)
    entered = result.details.path["column"].tolist()
    assert len(entered) == (10 if noise else 8)
    for step, explained in enumerate(result.details.path["explained"]):
        rivals = ([*entered[:step], k] for k in range(12) if k not in entered[:step])
        assert explained == pytest.approx(
            max(r_squared(values, c).mean() for c in rivals), abs=1e-9
        )
    assert_allclose(result.scores, r_squared(values, entered), atol=1e-9)


def test_a_share_copies_and_constants(mtcars):
    assert fs_principal(mtcars, 0.8).selected == ["cyl", "wt", "gear"]
    data = mtcars[["wt", "hp"]].assign(flat=1, kg=mtcars["wt"] * 454)
    result = fs_principal(data, 4)
    assert result.selected == ["wt", "hp"]
    assert result.report()["reason"].tolist()[2:] == [
        "It is constant.", "The selected columns explain 100.0% of its variance."
    ]  # fmt: skip
    assert fs_principal(data, 0.1, keep=["kg", "wt"]).details.path["column"].tolist() == [
        "kg",
        "wt",
    ]


def test_other_tables_weights_and_files(mtcars, tmp_path):
    result = fs_principal(mtcars, 4)
    assert fsel.compare(result, fs_principal(dd.from_pandas(mtcars, 3), 4))
    assert not fsel.compare(result, fs_principal(mtcars, 5))
    assert_allclose(fs_principal(sparse.csr_array(mtcars), 4).scores, result.scores)
    assert_allclose(fs_principal(mtcars.corr(), 4, "precomputed").scores, result.scores)
    weights = np.arange(32) % 3
    repeated = fs_principal(mtcars.loc[mtcars.index.repeat(weights)], 4)
    assert fsel.compare(fs_principal(mtcars, 4, weights=weights), repeated)
    result.save(tmp_path / "principal.json")
    saved = fsel.read_result(tmp_path / "principal.json")
    assert_frame_equal(saved.details.path, result.details.path)
    assert_frame_equal(saved.report(), result.report())
    assert saved.plot().get_xticklabels()[0].get_text() == "cyl"
    for selector in (fsel.PrincipalSelector(4), fsel.PrincipalSelector.from_result(saved)):
        assert selector.fit(mtcars).get_feature_names_out().tolist() == result.selected


def test_an_indefinite_matrix_is_repaired():
    data = grouped(40, 30, missing=0.2)
    with pytest.warns(fsel.RepairedMatrixWarning):
        result = fs_principal(data, 20, na_rm="pairwise")
    assert result.details.path["explained"].between(0, 1).all()
    assert result.details.path["explained"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("added", "arguments", "message"),
    [
        ({}, {"n_keep": 12}, "from 1 to 11"),
        ({}, {"n_keep": 1, "keep": ["wt", "hp"]}, "from 2 to 11"),
        ({}, {"n_keep": 2.5}, "a count from 1, or a share"),
        ({}, {"n_keep": 2, "method": "mixed"}, "`method`"),
        ({"make": list("abcd") * 8}, {"n_keep": 2}, "categorical columns 'make'.*get_dummies"),
        (
            {"x": pd.Series([1.0, 2, 4])},
            {"n_keep": 2},
            "those of 'x'. For missing values, pass na_rm=True",
        ),
        ({"x": 1}, {"n_keep": 2, "keep": "x"}, "explain nothing: 'x'"),
    ],
)
def test_errors(mtcars, added, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fs_principal(mtcars.reset_index(drop=True).assign(**added), **arguments)


def test_memory_stays_within_three_matrices():
    data = grouped(1500, 1200)
    assert peak_bytes(lambda: fs_principal(data, 100))[1] < data.size * 8 + 3 * 8 * 1200**2


def test_an_indefinite_precomputed_matrix_is_repaired():
    matrix = np.array([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]])
    with pytest.warns(fsel.RepairedMatrixWarning):
        result = fs_principal(matrix, 1, "precomputed")
    # By symmetry, the repair shrinks all three to ±0.5, where the matrix becomes singular.
    assert sorted(result.scores) == pytest.approx([0.25, 0.25, 1], abs=1e-5)


def test_one_is_a_column_and_one_point_zero_is_everything(mtcars):
    assert len(fs_principal(mtcars, 1).selected) == 1
    assert fs_principal(mtcars.assign(kg=mtcars["wt"] * 454), 1.0).dropped == ["kg"]
    assert len(fs_principal(mtcars, 3.0).selected) == 3


@pytest.mark.parametrize("n_rows", [20, 40])
def test_missing_values_need_no_repair_under_pearson(n_rows):
    data = grouped(n_rows, 30, missing=0.2)
    result = fs_principal(data, 10, na_rm=True)
    assert result.options["na_rm"] == "em"
    assert result.scores.between(0, 1).all()
    with pytest.raises(ValueError, match="no EM estimate"):
        fs_principal(data, 10, "spearman", na_rm="em")


def test_a_column_that_varies_only_on_incomplete_rows(mtcars):
    data = mtcars.assign(wt=mtcars["wt"].where(mtcars["am"] == 0))
    with pytest.raises(ValueError, match=r"nothing varies in 'am'.*lack 'wt'"):
        fs_principal(data, 3, na_rm="complete")
