"""`FsResult.model_matrix`."""

import itertools
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsel
from fsel import ScreenSelector, VifSelector, fs_screen, fs_vif

from ..helpers import grouped, peak_bytes, with_categorical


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
        "sold_days": (houses["sold"] - houses["sold"].min()).dt.days,
        "state": 2 * (houses["state"] == "good"),
        "paved_yes": houses["paved"] == "yes",
        "garage_detached": houses["garage"] == "detached",
        "garage_none": houses["garage"] == "none",
        "finish_fine": houses["finish"] == "fine",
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
    expected = {"sold_days": 3, "garage_detached": 2, "garage_none": 2}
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
    expected = expected.rename(columns={"garage": f"garage_{coded_as_one}"})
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


@pytest.mark.parametrize(
    ("step", "unit"), [("9D", "days"), ("10min", "hours"), ("1s", "minutes"), ("1ms", "seconds")]
)
@pytest.mark.parametrize("start", [pd.Timestamp("2020"), pd.Timedelta(0)])
def test_times_have_the_largest_unit_that_their_range_reaches(start, step, unit):
    elapsed = pd.Series(np.arange(120)) * pd.Timedelta(step)
    data = {"t": start + elapsed}
    matrix = fs_vif(data).model_matrix(data)
    assert matrix[f"t_{unit}"].tolist() == pytest.approx(elapsed / pd.Timedelta(**{unit: 1}))


def test_a_date_does_not_drown_the_other_columns(houses):
    houses["sold"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(120) * 77 % 1000, "D")
    matrix = fs_screen(houses).model_matrix(houses)
    y = houses["paved"] == "yes"
    assert LinearRegression().fit(matrix, y).score(matrix, y) == pytest.approx(1)


@pytest.mark.parametrize("vif", [10, None])
def test_two_of_four_categories_are_0_and_1(vif):
    data = pd.DataFrame({"arm": pd.Categorical(list("ADDA"), list("ABCD"))})
    assert fs_screen(data, vif=vif).model_matrix(data).to_dict("list") == {"arm_D": [0, 1, 1, 0]}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas])
def test_times_of_another_kind_are_refused(houses, make):
    naive = houses[["sold"]]
    zoned = naive.assign(sold=naive["sold"].dt.tz_localize("Asia/Tokyo"))
    durations = naive - naive.min()
    for fitted, given in itertools.permutations([naive, zoned, durations], 2):
        with pytest.raises(TypeError, match=r"'sold' held .* in the fit; got .*(zone|durations)"):
            fs_vif(make(fitted)).model_matrix(make(given))

    elsewhere = zoned.assign(sold=zoned["sold"].dt.tz_convert("Europe/Oslo"))
    result = fs_vif(zoned)
    np.testing.assert_array_equal(result.model_matrix(make(elsewhere)), result.model_matrix(zoned))


def test_names_are_distinct_text_that_models_accept():
    rows = np.arange(60)
    data = pd.DataFrame(
        {
            "g": np.array([0, 0, 1, "1", "a", "<[0, 5]"], object)[rows % 6],
            "g_a": np.sin(rows),
            7: np.cos(rows),
            "g_1": rows % 5,
        }
    )
    names = list(fs_screen(data, target="g_1").model_matrix(data))
    assert names == ["g_1_2", "g_1_3", "g_lt(0_ 5)", "g_a_2", "g_a", "7"]


def test_the_names_work_in_a_formula(houses):
    matrix = fs_screen(houses, target="area").model_matrix(houses)
    fit = smf.ols(f"area ~ {' + '.join(matrix)}", matrix.join(houses["area"])).fit()
    assert fit.params.index.tolist() == ["Intercept", *matrix]


def test_every_screen_has_a_model_matrix(houses, tmp_path):
    data = houses.assign(same="x", empty=pd.Categorical([None] * 120), far=np.inf)
    keep = ["same", "empty", "far"]
    for result, width in [
        (fs_screen(data, correlation=None, vif=None, keep=keep), 12),
        (fs_screen(data[["same", "empty"]]), 0),
    ]:
        result.save(tmp_path / "screen.json")
        matrix = fsel.read_result(tmp_path / "screen.json").model_matrix(data)
        assert matrix.shape == (120, width)
        assert_frame_equal(matrix, result.model_matrix(data))


def test_the_matrix_is_held_once():
    data = with_categorical(grouped(50_000, 12))
    result = fs_screen(data)
    matrix, peak = peak_bytes(lambda: result.model_matrix(data))
    assert peak < 1.3 * 8 * matrix.size


@pytest.mark.parametrize("selector", [ScreenSelector, VifSelector])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_encode_gives_the_model_matrix(houses, selector, output):
    step = selector(encode=True, ignore="area").set_output(transform=output)
    transformed = step.fit_transform(houses)
    expected = step.result_.model_matrix(houses)
    np.testing.assert_array_equal(np.asarray(transformed), expected)
    assert step.get_feature_names_out().tolist() == list(expected)
    assert output == "default" or list(transformed.columns) == list(expected)
    assert output != "pandas" or transformed.index.equals(houses.index)


def test_encode_names_the_columns_of_an_array(houses):
    step = ScreenSelector(encode=True).fit(houses[["area", "paved"]].to_numpy())
    assert step.get_feature_names_out().tolist() == ["x0", "x1_yes"]
    assert step.get_feature_names_out(["a", "b"]).tolist() == ["a", "b_yes"]
    with pytest.raises(TypeError, match="`encode`"):
        ScreenSelector(encode="yes").fit(houses)


@pytest.mark.filterwarnings("ignore::fsel.UnseenLevelWarning")
def test_a_raw_table_goes_through_a_pipeline(houses, tmp_path):
    y = houses["area"] > 100
    raw = houses.assign(id=np.arange(120)).mask(np.random.default_rng(0).random((120, 8)) < 0.02)
    rest = [SimpleImputer(), StandardScaler(), LogisticRegression()]
    assert cross_val_score(make_pipeline(ScreenSelector(encode=True), *rest), raw, y).min() > 0.8

    fs_screen(raw).save(tmp_path / "screen.json")
    saved = ScreenSelector.from_result(tmp_path / "screen.json", encode=True)
    assert cross_val_score(make_pipeline(saved, *rest), raw.iloc[:, ::-1], y).min() > 0.8
