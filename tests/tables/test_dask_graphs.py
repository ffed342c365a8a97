"""Whatever graph makes a Dask table, it gives what the computed table gives, or is refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fsel
from fsel import fs_correlation, fs_vif
from fsel._tables.opening import open_container

from ..helpers import local_cluster

pytestmark = pytest.mark.usefixtures("unwarned")

FEATURES = list("abcd")
BY_TASKS = {"dataframe.shuffle.method": "tasks"}


def numbers(seed=0, n_rows=120):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 5)) + rng.normal(size=(n_rows, 1))
    data = pd.DataFrame(values, columns=[*FEATURES, "y"])
    return data.assign(w=np.exp(data["a"]), key=rng.integers(0, 30, n_rows))


def of_parts(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)


def assert_alike(one, other):
    assert fsel.compare(one, other)
    assert one.details.n_rows == other.details.n_rows
    np.testing.assert_allclose(one.details.corr_matrix, other.details.corr_matrix, atol=1e-12)


def merged(table, **options):
    keys = dd.from_pandas(pd.DataFrame({"key": np.arange(28)}), 3)
    return table.merge(keys, on="key", **options)


STEPS = {
    "merge": merged,
    "shuffle": lambda table: table.shuffle("key"),
    "set_index": lambda table: table.assign(at=table["b"]).set_index("at"),
    "tied_index": lambda table: table.assign(at=table["key"]).set_index("at"),
    "sort": lambda table: table.sort_values("key"),
    "filter": lambda table: table[table["c"] > -1],
    "repartition": lambda table: table.repartition(npartitions=3),
    "derive": lambda table: table.assign(w=table["w"] + table["d"].abs()),
}


def stored(data, source, folder):
    if source == "pandas":
        return dd.from_pandas(data, 4)
    if source == "parquet":
        dd.from_pandas(data, 6).to_parquet(folder, write_index=False)
        return dd.read_parquet(folder)
    for file in range(3):
        data.iloc[file::3][np.roll(data.columns, file)].to_csv(folder / f"{file}.csv", index=False)
    return dd.read_csv(str(folder / "*.csv"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_random_graph_gives_what_its_computed_table_gives(seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = stored(numbers(seed), ["pandas", "parquet", "csv"][seed % 3], tmp_path)
    for step in rng.permutation([list(STEPS)[seed % 8], *rng.choice(list(STEPS), seed % 2)]):
        table = STEPS[step](table)
    method, by_name = rng.choice(["pearson", "spearman"]), rng.random() < 0.25

    def select(t):
        if by_name:
            return fs_correlation(t, 0.4, str(method), target="y", weights="w", ignore="key")
        features = t[FEATURES] if seed % 4 else t.drop(columns=["y", "w", "key"])
        return fs_correlation(features, 0.4, str(method), target=t["y"], weights=t["w"] * 2)

    assert_alike(select(table), select(table.compute()))


@pytest.mark.parametrize("step", ["merge", "shuffle", "tied_index"])
def test_a_seed_samples_the_same_rows_at_each_call(step):
    table = STEPS[step](dd.from_pandas(numbers(), 6))
    with dask.config.set(BY_TASKS):
        whole = pd.concat(dask.compute(*table.to_delayed()))
    expected = fs_correlation(whole, 0.4, sample_frac=0.5, seed=1)
    for _ in range(3):
        assert_alike(fs_correlation(table, 0.4, sample_frac=0.5, seed=1), expected)


@pytest.mark.slow
def test_a_cluster_pairs_the_rows_too():
    table = merged(dd.from_pandas(numbers(), 4))
    with local_cluster():
        one, other = (fs_vif(t[FEATURES], 1.5, weights=t["w"]) for t in (table, table.compute()))
    assert fsel.compare(one, other)


def test_x_and_y_share_the_divisions_that_dask_estimates():
    table = STEPS["set_index"](dd.from_pandas(numbers(n_rows=20_000), 5))
    one, other = (
        fsel.CorrelationSelector(0.4, rule="target").fit(t[FEATURES], t["y"], sample_weight=t["w"])
        for t in (table, table.compute())
    )
    assert_alike(one.result_, other.result_)


def test_x_and_y_from_parquet(tmp_path):
    data = numbers()
    table = stored(data, "parquet", tmp_path)
    expected = fs_correlation(data[FEATURES], 0.4, target=data["y"])
    for y in (table["y"], dd.read_parquet(tmp_path, columns=["y"])["y"]):
        assert_alike(fs_correlation(table[FEATURES], 0.4, target=y), expected)


def test_rows_that_move_between_passes_are_refused():
    calls = iter(range(1000))  # Dask pickles it, as Python 3.14 cannot an `itertools.count`
    table = dd.from_pandas(numbers(), 2)
    table = table.map_partitions(lambda t: t.sample(frac=1, random_state=next(calls)))
    with pytest.raises(ValueError, match=r"another order.*persist"):
        fs_correlation(table, 0.4)
    table = table.persist()
    assert_alike(fs_correlation(table, 0.4), fs_correlation(table.compute(), 0.4))


@pytest.mark.parametrize(
    "step", [merged, lambda t: merged(t, broadcast=True), STEPS["shuffle"], STEPS["tied_index"]]
)
def test_a_vector_from_outside_a_shuffled_graph_is_refused(step):
    table = step(dd.from_pandas(numbers(), 4))
    weights, array = table["w"].compute(), table["w"].to_dask_array()
    pairs = [(table, weights), (table, weights.to_numpy()), (table, array)]
    for data, vector in [*pairs, (table.to_dask_array(), array)]:
        with pytest.raises(ValueError, match=r"no set order.*`weights`.*column"):
            fs_correlation(data, 0.4, weights=vector)
    table = table.persist()
    one, other = (
        fs_correlation(t, 0.4, weights=table["w"].compute()) for t in (table, table.compute())
    )
    assert_alike(one, other)


def test_a_series_is_paired_by_label():
    data = numbers().sample(frac=1, random_state=0)
    table, weights = dd.from_pandas(data[FEATURES], 3), data["w"]
    expected = fs_correlation(data[FEATURES], 0.4, weights=weights)
    for vector in (weights, dd.from_pandas(weights, 3)):
        assert_alike(fs_correlation(table, 0.4, weights=vector), expected)
    assert_alike(*(fs_correlation(t, 0.4, target=t.index) for t in (table, table.compute())))
    with pytest.raises(ValueError, match="index of `weights`"):
        fs_correlation(table, 0.4, weights=weights.rename(lambda label: label + 1))
    for vector in (dd.from_pandas(weights, 3, sort=False), dd.from_pandas(weights, 2)):
        with pytest.raises(ValueError, match="partitions of `data`"):
            fs_correlation(table, 0.4, weights=vector)


HUGE, DAYS = 2**60, pd.date_range("2020", periods=6)
COLUMNS = {
    "whole categories": [
        pd.Categorical([30, 40]),
        pd.Categorical([10, 30]),
        pd.Categorical([20, 10]),
    ],
    "text categories": [pd.Categorical(["yes", "yes"]), pd.Categorical(["no", "yes"])],
    "ordered": [
        pd.Categorical(v, categories=["lo", "mid", "hi"], ordered=True) for v in (["hi"], ["lo"])
    ],
    "three categories in other orders": [pd.Categorical([*"abc"], list(x)) for x in ("abc", "cab")],
    "text in other orders": [["c", None, "a"], ["b", "a", "c"], ["a", "b"]],
    "numbers, then text": [[1, 2, 3], ["a", "b"], [2.0, 7.5]],
    "text, then numbers": [["a", "b"], [1, 2, 3]],
    "small, then huge": [[1, 2, 3], [HUGE, HUGE + 1], [4]],
    "huge, then fractions": [[HUGE + 1, HUGE + 2], [0.5]],
    "booleans, then numbers": [[True, False], [2.5, 3.5]],
    "missing, then booleans": [[None, None], [True, False]],
    "missing, then text": [[np.nan], ["b", None, "a"]],
    "nothing, then text": [np.empty(0), ["b", "c", "a"]],
    "times": [DAYS[3:], DAYS[:3].insert(1, pd.NaT)],
}


@pytest.mark.parametrize("parts", COLUMNS.values(), ids=COLUMNS)
def test_a_column_is_read_as_the_computed_one(parts):
    table = of_parts([pd.DataFrame({"x": part}) for part in parts])
    one, other = (open_container(t).table(np.arange(1)) for t in (table, table.compute()))
    (type_,), (expected,) = one.types, other.types
    assert type_._replace(levels=None) == expected._replace(levels=None)
    np.testing.assert_array_equal(type_.levels, expected.levels)
    np.testing.assert_array_equal(one.gathered().read_one(0), other.read_one(0))


def test_categories_that_dask_finds_by_partition():
    data = numbers().sort_values("a", ignore_index=True)
    data = data.assign(zip=90 - data.index // 25, flag=np.where(data.index < 50, "yes", "no"))
    table = dd.from_pandas(data, 4).astype({"zip": "category", "flag": "category"})
    for method, ignore in (("mixed", []), ("pointbiserial", "zip")):
        one, other = (
            fs_correlation(t, 0.4, method, ignore=ignore) for t in (table, table.compute())
        )
        assert_alike(one, other)
        assert one.details.kinds.equals(other.details.kinds)


def test_times_and_huge_numbers_may_have_many_values():
    data = numbers(n_rows=24_000)
    data = data.assign(a=HUGE + data.index, b=pd.to_datetime(data["b"], unit="D"))
    one, other = (fs_correlation(t, 0.4, "mixed") for t in (dd.from_pandas(data, 2), data))
    assert_alike(one, other)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            [pd.Categorical(["a"], ordered=True), pd.Categorical(["b"], ordered=True)],
            "CategoricalDtype",
        ),
        ([pd.Categorical([1]), ["b"]], "CategoricalDtype"),
        ([np.arange(10_001), ["?"]], "differ in kind"),
        ([HUGE + np.arange(10_001), [1, 2]], "differ in kind"),
    ],
)
def test_partitions_that_cannot_be_read_alike_are_refused(parts, message):
    table = of_parts([pd.DataFrame({"x": part, "z": 1.0}) for part in parts])
    with pytest.raises(TypeError, match=message) as error:
        fs_correlation(table, 0.4, "mixed")
    assert "'x'" in str(error.value)


def test_partitions_with_other_columns_are_refused():
    with pytest.raises(ValueError, match="some lack 'b'"):
        fs_correlation(of_parts([numbers(), numbers().drop(columns="b")]), 0.4)


@pytest.mark.parametrize("width", [2, 4])
def test_sparse_chunks_are_refused(width):
    array = da.from_array(numbers()[FEATURES].to_numpy(), (40, width)).map_blocks(sparse.csr_matrix)
    with pytest.raises(TypeError, match=r"sparse.*map_blocks"):
        fs_correlation(array, 0.4)
