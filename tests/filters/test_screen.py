"""fs_screen, `report()` and `from_result`."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import fsel
from fsel import ScreenSelector, fs_correlation, fs_screen, fs_vif

from ..helpers import grouped, peak_bytes

pytestmark = pytest.mark.filterwarnings("ignore::fsel.InformationLossWarning")


@pytest.fixture
def raw():
    rng, rows = np.random.default_rng(0), np.arange(200)
    a, b, c, noise = rng.standard_normal((4, 200))
    return pd.DataFrame(
        {
            "id": [f"row {k}" for k in rows],
            "incomplete_a": np.where(rows % 10, a + 0.1 * noise, np.nan),
            "a": a,
            "b": b,
            "c": c,
            "total": a + b + c,
            "mostly_missing": np.where(rows % 3, np.nan, noise),
            "same": "x",
            "rare": rows < 5,
            "region": rng.choice(list("nesw"), 200),
            "y": a + b + noise,
        }
    )


def test_each_step(raw):
    untouched = raw.copy()
    report = fs_screen(raw, ignore="y").report()
    assert report["step"].dropna().to_dict() == {
        "id": "identifier", "incomplete_a": "correlation", "total": "vif",
        "mostly_missing": "missing", "same": "constant",
    }  # fmt: skip
    assert report.index.tolist() == list(raw)
    assert report.loc[["a", "y", "id"], "status"].tolist() == ["selected", "ignored", "dropped"]
    assert (
        report.loc["total", "reason"] == "It follows exactly from other columns: total = a + b + c."
    )
    assert report.loc["incomplete_a", ["because_of", "missing"]].tolist() == [["a"], 0.1]
    assert report.loc["rare", "kind"] == "two-valued"
    assert report["final_vif"].notna().tolist() == (report["status"] == "selected").tolist()
    assert raw.equals(untouched)


@pytest.mark.parametrize("order", [{"target": "y"}, {"priority": ["id", "total", "incomplete_a"]}])
def test_the_steps_are_the_filters(raw, order):
    result, unfit = fs_screen(raw, keep="c", **order), ["id", "mostly_missing", "same"]
    pruned = fs_correlation(raw, 0.9, "mixed", na_rm=True, keep="c", ignore=unfit, **order)
    final = fs_vif(raw, na_rm="em", keep="c", ignore=unfit + pruned.dropped, **order)
    assert fsel.compare(result.details.steps["correlation"], pruned)
    assert fsel.compare(result.details.steps["vif"], final)
    assert_frame_equal(result.model_matrix(raw), final.model_matrix(raw))


def test_switches_and_keep(raw):
    off = fs_screen(raw, max_missing=None, correlation=None, vif=None, keep="same")
    assert (off.dropped, off.details.steps) == (["id"], {})
    assert off.model_matrix(raw).shape == (200, 12)
    assert fs_screen(raw, near_constant=True).report().loc["rare", "value"] == 39
    assert fs_screen(raw[["id", "same"]]).report()["status"].tolist() == ["dropped"] * 2


def test_weights_count_as_repeated_rows(raw):
    weights = np.select([raw["rare"], raw["mostly_missing"].notna()], [8, 4], 1)
    data = raw.drop(columns="id").assign(mostly_missing=raw["mostly_missing"] ** 2)
    weighted = fs_screen(data, near_constant=True, weights=weights, vif=None)
    repeated = fs_screen(data.loc[data.index.repeat(weights)], near_constant=True, vif=None)
    assert weighted.dropped == repeated.dropped
    assert {"rare", "mostly_missing"} <= set(weighted.selected)


def test_other_containers(raw):
    arguments = {"near_constant": True, "target": "y"}
    for table in (pl.from_pandas(raw), dd.from_pandas(raw, 3), raw.to_dict("list")):
        assert fsel.compare(fs_screen(table, **arguments), fs_screen(raw, **arguments))
    array = raw.select_dtypes(["number", bool]).to_numpy(float)
    dense, thin = (fs_screen(x, near_constant=True) for x in (array, sparse.csr_array(array)))
    assert fsel.compare(dense, thin)


@pytest.mark.parametrize("order", [{}, {"target": "y"}])
def test_too_few_complete_rows(raw, order):
    rows = np.arange(200)
    data = raw.assign(b=raw["b"].where(rows < 104), c=raw["c"].where(rows >= 98))
    with pytest.raises(ValueError, match=r'complete rows.*.c., .b..*"em".*`max_missing`.*vif=None'):
        fs_screen(data.drop(columns="rare"), na_rm="complete", **order)
    assert {"b", "c"} & set(fs_screen(data, **order).selected)


def test_a_saved_screen(raw, tmp_path, capsys):
    result = fs_screen(raw, target="y")
    result.save(tmp_path / "screen.json")
    saved = fsel.read_result(tmp_path / "screen.json")
    assert_frame_equal(saved.report(), result.report())
    assert_frame_equal(saved.transform(raw), result.transform(raw))
    assert_frame_equal(saved.model_matrix(raw), result.model_matrix(raw))
    saved.summary()
    sentence = capsys.readouterr().out.splitlines()[-1]
    assert all(x in sentence for x in (fsel.__version__, "200 rows", "50%", "0.9", "exceeded 10"))


def test_from_result(raw, tmp_path):
    result = fs_screen(raw.drop(columns="region"), target="y")
    result.save(tmp_path / "screen.json")
    selector = ScreenSelector.from_result(tmp_path / "screen.json").set_output(transform="pandas")
    new = raw[result.selected[::-1]].fillna(0).assign(extra=1, y=raw["y"])
    assert list(selector.transform(new)) == result.selected
    model = clone(make_pipeline(selector, LinearRegression())).fit(new[:5], raw["y"][:5])
    assert model[-1].feature_names_in_.tolist() == result.selected
    with pytest.raises(ValueError, match="lacks these selected columns"):
        selector.transform(new.drop(columns=result.selected[0]))
    with pytest.raises(TypeError, match="for a ScreenSelector"):
        fsel.VifSelector.from_result(result)


def test_the_selector_is_the_function(raw):
    selector = ScreenSelector(rule="target").fit(raw.drop(columns="y"), raw["y"])
    assert selector.get_feature_names_out().tolist() == fs_screen(raw, target="y").selected


def test_every_filter_reports(mtcars):
    data = mtcars.assign(am=mtcars["am"] > 0, flat=1)
    for result in (
        fs_correlation(data, 0.8, "mixed", target="mpg", ignore="flat"),
        fs_vif(data, 5, target="mpg"),
        fsel.fs_bin_redundancy(data, "vs"),
    ):
        report = result.report()
        assert set(report.index[report["status"] == "dropped"]) == set(result.dropped)
        assert report["reason"].str.fullmatch(r"It.*\.").all()
        assert result.reasons is result.details.reasons
    report = fs_vif(data, 5, target="mpg").report()
    assert report.loc["wt", "association"] == pytest.approx(-mtcars["wt"].corr(mtcars["mpg"]))
    assert report.loc["am", "kind"] == "two-valued"


def test_views_show_names_as_text(raw):
    result = fs_screen(raw.rename(columns={"total": "<b>$x^$"}))
    assert "<b>" not in result._repr_html_()
    assert "<th>status</th>" in result._repr_html_()
    ax = result.plot()
    ax.figure.canvas.draw()
    assert " 1 dropped: <b>$x^$" in [text.get_text() for text in ax.texts]


def test_the_table_is_not_copied():
    data = grouped(200_000, 40)
    assert peak_bytes(lambda: fs_screen(data))[1] < data.memory_usage().sum() / 2


def test_a_share_of_exactly_max_missing_is_kept():
    data = grouped(40, 2).assign(half=np.where(np.arange(40) % 2, np.arange(40) % 7, np.nan))
    assert "half" in fs_screen(data, vif=None, max_missing=0.5).selected
    assert "half" in fs_screen(data, vif=None, max_missing=0.499).dropped


def test_from_result_on_a_subclass(raw):
    class Mine(ScreenSelector):
        pass

    result = fs_screen(raw, target="y")
    selector = Mine.from_result(result)
    assert type(selector) is Mine
    assert selector.get_feature_names_out().tolist() == result.selected
    with pytest.raises(TypeError, match="for a VifSelector"):
        Mine.from_result(result.details.steps["vif"])
