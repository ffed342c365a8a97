"""The scikit-learn selectors."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

import fsel
from fsel import BinRedundancySelector, CorrelationSelector, VifSelector
from fsel._interop import selectors as _selectors

from ..helpers import grouped, with_categorical
from ..r_reference.generated import contested_table

SELECTORS = [CorrelationSelector(), VifSelector(), BinRedundancySelector()]


@pytest.mark.usefixtures("unwarned")
@estimator_checks.parametrize_with_checks(
    [
        *SELECTORS,
        CorrelationSelector(0.5, rule="target"),
        VifSelector(rule="target"),
        fsel.ScreenSelector(),
        fsel.PrincipalSelector(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.usefixtures("unwarned")
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("selector", SELECTORS, ids=str)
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
    monkeypatch.setattr(_selectors, "select_by_correlation", None)
    assert np.array_equal(selector.transform(mtcars[:3]), mtcars[expected.selected][:3])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_keeps_missing_values_levels_and_ignored_columns(library):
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


def test_wide_tables_store_no_matrix_unless_asked():
    for n_columns, asked, stored in ((300, None, True), (301, None, False), (301, "matrix", True)):
        result = CorrelationSelector(output_format=asked).fit(grouped(20, n_columns)).result_
        assert (result.details.corr_matrix is not None) == stored
    assert len(pickle.dumps(CorrelationSelector().fit(grouped(200, 2000)))) < 10**6


def test_bin_selector_passes_its_groups_through():
    x = np.arange(120) % 3
    data = pd.DataFrame({"site": np.arange(120) // 60, "x": x, "word": np.array(list("cab"))[x]})
    selector = BinRedundancySelector(by="site").set_output(transform="pandas")
    assert list(selector.fit_transform(data, x > 0)) == ["site", "x"]


@pytest.mark.parametrize(
    "selector",
    [
        CorrelationSelector(0.5, rule="target"),
        VifSelector(2, rule="target"),
        BinRedundancySelector(0.6),
    ],
    ids=str,
)
def test_y_is_paired_by_position(selector):
    X = grouped(200, 8).sample(frac=1, random_state=0)
    y = (X["v7"] > 0).reset_index(drop=True)
    expected = sklearn.clone(selector).fit(X, y.to_numpy()).result_
    for given in (y, y.astype("category"), y.to_frame(), y.set_axis(range(500, 700))):
        assert fsel.compare(sklearn.clone(selector).fit(X, given).result_, expected)
    assert "v7" in expected.selected
    assert cross_val_score(make_pipeline(selector, LinearRegression()), X, y * 1.0).min() > 0.4


def test_a_copy_with_a_missing_value_is_dropped(mtcars):
    data = mtcars[["wt", "qsec"]].assign(copy=mtcars["wt"].mask(mtcars.index == 3))
    assert len(CorrelationSelector().fit(data).result_.dropped) == 1
    with pytest.warns(fsel.UndefinedCorrelationWarning):
        assert CorrelationSelector(na_rm=False).fit(data).result_.dropped == []
    assert CorrelationSelector(method="precomputed").fit(data.corr()).get_support().sum() == 2


@pytest.mark.usefixtures("unwarned")
def test_a_table_without_missing_values_is_rounded_as_by_the_function():
    routes_differ = 0
    for seed in range(40):
        table = contested_table(np.random.default_rng(seed), 50, missing=False)
        expected = fsel.fs_correlation(table, 0.9).dropped
        assert CorrelationSelector().fit(table).result_.dropped == expected
        routes_differ += fsel.fs_correlation(table, 0.9, na_rm=True).dropped != expected
    assert routes_differ


def test_as_in_r():
    data = pd.DataFrame({"a": [1, 2] + [None] * 98, "b": np.arange(100)})
    with pytest.warns(fsel.FewSharedRowsWarning):
        assert CorrelationSelector().fit(data).get_support().all()
    assert CorrelationSelector(as_in_r=True).fit(data).result_.dropped == ["b"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame])
def test_an_ignored_date_passes_through(convert):
    days = np.arange("2020-01-01", "2020-01-05", dtype="datetime64[D]").astype("datetime64[us]")
    data = convert({"day": days, "a": [1.0, 2, 3, 5], "b": [2.0, 4, 6, 10]})
    values = CorrelationSelector(ignore="day").fit_transform(data)
    assert values.tolist() == [
        [pd.Timestamp(d), a] for d, a in zip(days, [1, 2, 3, 5], strict=True)
    ]


def test_a_mask_survives():
    values = np.ma.masked_equal(np.c_[[1, 2, 3, 99, 5], [2, 4, 6, 8, 10], [1, 0, 0, 1, 0]], 99)
    assert CorrelationSelector(keep=0).fit_transform(values).tolist() == values[:, [0, 2]].tolist()


@pytest.mark.parametrize("labels", [[7, 8, 9], [("a", 1), ("a", 2), ("b", 1)]])
def test_labels_in_another_order(labels):
    data = pd.DataFrame([[1, 2, 1], [2, 4, 0], [3, 6, 0], [5, 10, 1]], columns=pd.Index(labels))
    selector = CorrelationSelector().fit(data)
    assert (
        selector.transform(data.iloc[:, ::-1]).tolist() == data.iloc[:, [0, 2]].to_numpy().tolist()
    )
    with pytest.raises(ValueError, match="lacks these columns"):
        selector.transform(data.set_axis([1, 2, 3], axis=1))


def test_set_output_survives_cloning():
    data = with_categorical(grouped(60, 6)).astype({"v0": "category"})
    selector = sklearn.clone(CorrelationSelector(method="mixed").set_output(transform="pandas"))
    assert selector.fit_transform(data).dtypes["v0"] == "category"


@pytest.mark.parametrize(
    ("selector", "function"),
    [(CorrelationSelector(0.5), fsel.fs_correlation), (VifSelector(2), fsel.fs_vif)],
    ids=["correlation", "vif"],
)
def test_sample_weight_is_routed_and_paired_by_position(selector, function):
    X = grouped(90, 8).sample(frac=1, random_state=0)
    weights = pd.Series(np.arange(90) % 7 * 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = LinearRegression().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(sklearn.clone(selector).set_fit_request(sample_weight=True), model)
        pipeline.fit(X, X["v0"], sample_weight=weights)
    assert fsel.compare(
        pipeline[0].result_, function(X, selector.threshold, weights=weights.to_numpy())
    )
    assert not fsel.compare(pipeline[0].result_, function(X, selector.threshold))


@pytest.mark.parametrize("selector", [CorrelationSelector(), VifSelector()], ids=str)
def test_after_a_one_hot_encoder(selector):
    rows = np.arange(600)
    data = pd.DataFrame({"town": rows % 40, "sex": rows // 7 % 2}).astype(str)
    encoded = make_column_transformer((OneHotEncoder(), ["town", "sex"])).fit_transform(data)
    pruned = selector.fit_transform(encoded)
    assert sparse.issparse(pruned)
    assert pruned.shape[1] < 42
    assert np.array_equal(
        pruned.toarray(), sklearn.clone(selector).fit_transform(encoded.toarray())
    )


def test_vif_selector_on_a_wide_table():
    with pytest.warns(fsel.WideDesignWarning, match="earlier columns"):
        selector = VifSelector().fit(grouped(10, 30))
    assert selector.result_.selected == fsel.fs_vif(grouped(10, 30), priority=[]).selected


def test_a_pandas_table_with_text_and_missing_values_comes_out_as_polars():
    columns = {"size": [1.5, None, 2.0, 7.0], "count": [4, 1, 3, 3], "site": ["a", "b", None, "a"]}
    selector = CorrelationSelector(1, ignore=["site"]).set_output(transform="polars")
    assert selector.fit_transform(pd.DataFrame(columns)).equals(pl.DataFrame(columns))


@pytest.mark.usefixtures("unwarned")
@pytest.mark.parametrize(
    "selector", [CorrelationSelector(0.7, rule="target"), VifSelector(4, rule="target")], ids=str
)
def test_the_numbers_of_classes_mean_nothing(selector):
    X, y = load_digits(return_X_y=True)
    expected = sklearn.clone(selector).fit(X, y.astype(str)).result_.dropped
    renumbered = np.random.default_rng(0).permutation(10)[y]
    for given in (y, renumbered.tolist(), pd.Series(renumbered, dtype="Int8"), pl.Series(y)):
        assert sklearn.clone(selector).fit(X, given).result_.dropped == expected
    assert sklearn.clone(selector).fit(X, y * 1.0).result_.dropped != expected


@pytest.mark.parametrize("is_frame", [True, False])
def test_dask_keeps_its_names_and_its_classes(is_frame):
    X = grouped(200, 8)
    y = pd.qcut(X["v7"], 5, labels=False).map(dict(enumerate([2, 0, 4, 1, 3]))).rename("y")
    expected = CorrelationSelector(0.4, rule="target").fit(X, y)
    both = dd.from_pandas(X.join(y), 2)
    lazy = (both[list(X)], both["y"])
    lazy = lazy if is_frame else (da.from_array(part.to_numpy(), 100) for part in (X, y))
    selector = CorrelationSelector(0.4, rule="target").fit(*lazy)
    assert selector.get_support().tolist() == expected.get_support().tolist()
    if is_frame:
        assert list(selector.get_feature_names_out()) == expected.result_.selected


class Subclass(pd.DataFrame):
    pass


@pytest.mark.parametrize("convert", [Subclass, pl.DataFrame, pa.table])
def test_numbers_beside_a_label_stay_numbers(convert):
    columns = {"size": [1.5, 0, 2, 7], "count": [4, 1, 3, 3], "site": ["a", "b", "c", "a"]}
    selector = CorrelationSelector(1, ignore=["site"]).set_output(transform="pandas")
    assert selector.fit_transform(convert(columns)).equals(pd.DataFrame(columns))
