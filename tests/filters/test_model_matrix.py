"""`FsResult.model_matrix`."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import fsel
from fsel import fs_vif


@pytest.fixture
def houses():
    """A column of each kind. `garage` and `finish` share the level "none"."""
    rng = np.random.default_rng(0)
    rows = np.arange(120)
    return pd.DataFrame(
        {
            "area": rng.normal(100, 20, 120),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(120), "D"),
            "state": pd.Categorical(
                rng.choice(["poor", "good"], 120), ["poor", "fair", "good"], True
            ),
            "paved": rng.choice(["yes", "no"], 120),
            "garage": np.where(rows < 20, "none", np.where(rows % 3, "attached", "detached")),
            "finish": np.where(rows < 20, "none", np.where(rows % 4, "rough", "fine")),
            "serial": 2**60 + rng.permutation(120),
        },
        index=rows + 1000,
    )


def test_each_kind_of_column(houses):
    matrix = fs_vif(houses).model_matrix(houses)
    expected = {
        "area": houses["area"],
        "sold": (houses["sold"] - houses["sold"].min()).dt.total_seconds(),
        "state": 2 * (houses["state"] == "good"),
        "paved": houses["paved"] == "yes",
        "garage[detached]": houses["garage"] == "detached",
        "garage[none]": houses["garage"] == "none",
        "finish[fine]": houses["finish"] == "fine",
        "serial": houses["serial"] - 2**60,
    }
    assert_frame_equal(matrix, pd.DataFrame(expected).astype(float))


def test_new_rows_from_a_saved_result(houses, tmp_path):
    houses["owner"] = [uuid.UUID(int=k % 7) for k in range(120)]
    result = fs_vif(houses)
    result.save(tmp_path / "vif.json")
    saved = fsel.read_result(tmp_path / "vif.json")
    assert_frame_equal(saved.details.aliased, result.details.aliased)

    expected = result.model_matrix(houses)[50:52]
    new = houses[50:52].iloc[:, ::-1].astype({"state": str, "owner": str})
    assert_frame_equal(saved.model_matrix(new), expected)
    assert_frame_equal(saved.model_matrix(pl.from_pandas(new)), expected.reset_index(drop=True))


def test_missing_values_and_unseen_levels(houses):
    new = houses[:3].assign(garage=["none", None, "carport"], sold=None)
    with pytest.warns(fsel.UnseenLevelWarning, match="'carport' in 'garage'"):
        n_missing = fs_vif(houses).model_matrix(new).isna().sum()
    expected = {"sold": 3, "garage[detached]": 2, "garage[none]": 2}
    assert n_missing[n_missing > 0].to_dict() == expected


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize(
    ("absent", "coded_as_one"), [("attached", "none"), ("detached", "none"), ("none", "detached")]
)
def test_two_levels_left_by_zero_weights_are_coded_as_0_and_1(houses, dtype, absent, coded_as_one):
    data = houses[["area", "garage"]].astype({"garage": dtype})
    has_weight = data["garage"] != absent
    result = fs_vif(data, weights=has_weight.to_numpy(float))

    rows = data[has_weight]
    expected = rows.assign(garage=rows["garage"] == coded_as_one).astype(float)
    assert_frame_equal(result.model_matrix(rows), expected)


def test_a_kept_binary_column_that_a_categorical_column_explains(houses):
    houses["has_garage"] = houses["garage"] != "none"
    result = fs_vif(houses, keep="has_garage")
    assert result.details.aliased["column"].tolist() == ["garage", "finish"]
    assert "has_garage" in result.model_matrix(houses)


def test_refusals(houses):
    result = fs_vif(houses)
    with pytest.raises(TypeError, match="'area' held numbers"):
        result.model_matrix(houses.assign(area="large"))
    with pytest.raises(ValueError, match="lacks these selected columns: 'area'"):
        result.model_matrix(houses.drop(columns="area"))
    with pytest.raises(TypeError, match="toarray"):
        result.model_matrix(sparse.csr_array(np.eye(7)))
    with pytest.raises(ValueError, match="`fs_vif`"):
        fsel.fs_correlation(houses, 0.9, "mixed").model_matrix(houses)


def test_an_older_file_reports_but_has_no_coding():
    saved = fsel.read_result(Path(__file__).parents[1] / "results" / "saved" / "format1_vif.json")
    assert saved.report()["status"].eq("dropped").sum() == len(saved.dropped)
    with pytest.raises(ValueError, match="Run `fs_vif` again"):
        saved.model_matrix({})
