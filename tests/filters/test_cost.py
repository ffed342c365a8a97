"""What the screen's drops cost."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fsel
from fsel import fs_screen

from ..helpers import grouped


def with_a_difference(n_rows):
    """Return a table whose target lies in the small difference between `a` and `b`."""
    a, small, c, noise = np.random.default_rng(0).normal(size=(4, n_rows))
    return pd.DataFrame(
        {"a": a, "b": a + 0.1 * small, "c": c, "y": small - a / 5 + (c + noise) / 3}
    )


def root_gcv(predictors, targets, weights):
    design = np.c_[np.ones(len(predictors)), predictors] * np.sqrt(weights)[:, None]
    targets = np.c_[targets] * np.sqrt(weights)[:, None]
    residuals = targets - design @ np.linalg.lstsq(design, targets, rcond=None)[0]
    n_rows = weights.sum() ** 2 / (weights @ weights)
    return np.sqrt((residuals**2).sum()) / (n_rows - np.linalg.matrix_rank(design))


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_ratio_is_that_of_two_regressions(classes, weighted):
    data = with_a_difference(300)
    data.loc[:20, "c"] = np.nan
    if classes:
        data["y"] = pd.qcut(data["y"], 3, list("pqr")).astype(str)
    weights = np.random.default_rng(1).exponential(size=300) if weighted else np.ones(300)
    with pytest.warns(fsel.InformationLossWarning, match=r"times .* with '[ab]'.*`keep`"):
        result = fs_screen(data, target="y", weights=weights if weighted else None)
    assert result.details.add_back == result.dropped

    targets = pd.get_dummies(data["y"], dtype=float) if classes else data["y"]
    filled = data.drop(columns="y").fillna(0).assign(lacks=data["c"].isna() * 1.0)
    before = root_gcv(filled.drop(columns=result.dropped), targets, weights)
    assert result.details.error_ratio == pytest.approx(before / root_gcv(filled, targets, weights))


@pytest.mark.usefixtures("unwarned")
def test_it_is_printed_and_saved_and_alike_in_every_container(tmp_path):
    data = with_a_difference(25_000)
    result = fs_screen(data, target="y")
    ratio = result.details.error_ratio
    assert f"{ratio:.3f} times that with {result.dropped[0]}" in repr(result)
    result.save(tmp_path / "screen.json")
    saved = fsel.read_result(tmp_path / "screen.json").details
    assert (saved.error_ratio, saved.add_back) == (ratio, result.details.add_back)

    for table in (pl.from_pandas(data), dd.from_pandas(data, 3), data * 1e200):
        assert fs_screen(table, target="y").details.error_ratio == pytest.approx(ratio)
    assert fs_screen(sparse.csr_array(data), target=3).details.error_ratio == pytest.approx(ratio)


@pytest.mark.parametrize("seed", range(10))
def test_harmless_drops_raise_no_alarm(seed):
    data = grouped(200, 40, seed=seed, missing=0.02 * (seed % 2))
    noise = np.random.default_rng(seed + 100).normal(size=200)
    result = fs_screen(data, target=data["v0"] + noise, correlation=0.7)
    assert result.dropped
    assert 1 <= result.details.error_ratio < 1.1


def test_being_missing_may_be_the_signal():
    data = with_a_difference(300).drop(columns="b")
    data = data.assign(asked=data["a"].where(data["y"] > 1) ** 2, id=data["y"].rank())
    with pytest.warns(fsel.InformationLossWarning):
        assert fs_screen(data, target="y").details.add_back == ["asked"]


def test_where_there_is_no_ratio(mtcars):
    old = fsel.read_result(Path(__file__).parents[1] / "results" / "saved" / "0.3.0_screen.json")
    for result in (fs_screen(mtcars), fs_screen(mtcars[:14], target="mpg"), old):
        assert np.isnan(result.details.error_ratio)
        assert result.details.add_back == []
        assert "error" not in repr(result)
    assert fs_screen(mtcars, target="mpg").details.error_ratio == 1


def test_a_copy_of_the_target_is_questioned(mtcars):
    assert "copy" not in repr(fs_screen(mtcars, target="mpg"))
    result = fs_screen(mtcars.assign(kpl=mtcars["mpg"] * 0.425), target="mpg")
    assert repr(result).splitlines()[-1].endswith("exceeds 0.999 with kpl")
    assert result.details.error_ratio == 1
