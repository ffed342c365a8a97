"""The scikit-learn selectors."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import fsel
from fsel import BinRedundancySelector, CorrelationSelector
from fsel._interop import selectors as _selectors

from .helpers import grouped


@pytest.mark.usefixtures("unwarned")
@estimator_checks.parametrize_with_checks(
    [CorrelationSelector(), CorrelationSelector(0.5, rule="target"), BinRedundancySelector()]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.usefixtures("unwarned")
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("selector", [CorrelationSelector(), BinRedundancySelector()], ids=str)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_frames(selector, check):
    getattr(estimator_checks, check)(type(selector).__name__, selector)


def test_selects_as_the_function_does_and_only_once(mtcars, monkeypatch, capsys):
    selector = pickle.loads(pickle.dumps(CorrelationSelector(0.8).fit(mtcars)))
    expected = fsel.fs_correlation(mtcars, 0.8)
    assert fsel.compare(selector.result_, expected)
    assert list(selector.get_feature_names_out()) == expected.selected
    assert list(mtcars.columns[selector.get_support()]) == expected.selected
    CorrelationSelector(1).fit(mtcars)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(_selectors, "correlate_and_prune", None)
    assert np.array_equal(selector.transform(mtcars[:3]), mtcars[expected.selected][:3])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_keeps_gaps_levels_and_ignored_columns(library):
    levels, size = ["s", "m", "l"], ["s", "m", "l", None, "s", "l"]
    columns = {"id": list("uvwxyz"), "size": size, "cm": [1, 2, 3, 9, 1, 3]}
    if library == "pandas":
        data = pd.DataFrame(columns).astype({"size": pd.CategoricalDtype(levels, ordered=True)})
    else:
        data = pl.DataFrame(columns, schema_overrides={"size": pl.Enum(levels)})
    selector = CorrelationSelector(method="spearman", na_rm=True, ignore="id")
    assert selector.set_output(transform=library).fit_transform(data).equals(data[["id", "size"]])


def test_one_column_passes_through(mtcars):
    pipeline = make_pipeline(CorrelationSelector(0.1), CorrelationSelector())
    assert pipeline.fit_transform(mtcars[["cyl", "disp"]]).shape == (32, 1)


def test_grid_search_with_the_target_rule():
    data = grouped(90, 12)
    pipeline = make_pipeline(CorrelationSelector(rule="target"), LinearRegression())
    search = GridSearchCV(pipeline, {"correlationselector__threshold": [0.01, 0.6]}, cv=3)
    search.fit(data, data["v7"] + 0.3 * data["v2"])
    assert "v7" in search.best_estimator_[0].result_.selected
    assert search.best_params_ == {"correlationselector__threshold": 0.6}


def test_very_wide_tables_store_no_matrix():
    for n_columns, stored in ((5000, True), (5001, False)):
        result = CorrelationSelector(0.95).fit(grouped(20, n_columns)).result_
        assert (result.details.corr_matrix is not None) == stored


def test_bin_selector_passes_its_groups_through():
    x = np.arange(120) % 3
    data = pd.DataFrame({"site": np.arange(120) // 60, "x": x, "word": np.array(list("cab"))[x]})
    selector = BinRedundancySelector(by="site").set_output(transform="pandas")
    assert list(selector.fit_transform(data, x > 0)) == ["site", "x"]
