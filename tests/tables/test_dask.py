"""Dask's tables give the results of the same rows in memory."""

import os
import threading
import time

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from distributed import get_task_stream
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fsel
from fsel import fs_correlation, fs_vif
from fsel._base import memory
from fsel._tables.opening import open_container
from fsel._tables.statistics import profile

from ..helpers import METHODS, RULES, grouped, local_cluster, peak_bytes, with_categorical
from ..r_reference.generated import contested_table

pytestmark = pytest.mark.usefixtures("unwarned")


def partitioned(data, cuts):
    parts = [data.iloc[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=data[:0])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
@settings(max_examples=30)
@example(seed=648288, cuts=[], na_rm=False, rule="featr", weighted=False)  # a sampled, recoded flag
@given(
    seed=st.integers(0, 10**6),
    cuts=st.lists(st.sampled_from([0, 1, 30, 31, 55, 80]), max_size=4).map(sorted),
    na_rm=st.sampled_from([False, "pairwise", "complete"]),
    rule=st.sampled_from(RULES),
    weighted=st.booleans(),
)
def test_any_partitioning_decides_alike(method, seed, cuts, na_rm, rule, weighted):
    data = contested_table(np.random.default_rng(seed), 80, missing=seed % 2)
    rows = np.arange(80)
    data = data.assign(w=rows % 4, y=(rows % 5, (rows // 30).astype(str))[seed % 4 > 1])
    arguments = {"na_rm": na_rm, "rule": rule, "ignore": ["w", "y"], "seed": 1}
    arguments |= {"target": "y" if rule == "target" else None, "weights": "w" if weighted else None}
    arguments["sample_frac"] = 0.9 if seed % 3 == 0 else 1
    one, other = (
        fs_correlation(t, 0.5, method, **arguments) for t in (partitioned(data, cuts), data)
    )
    assert fsel.compare(one, other)
    assert one.details.n_rows == other.details.n_rows


@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_a_sample(method):
    data = grouped(300, 9, method, missing=0.02)
    if method == "mixed":
        data = with_categorical(data).sort_values("v0", ignore_index=True)
        data["day"] = pd.date_range("2020", periods=300)
    if method != "pearson":
        data["text"] = np.where(np.arange(300) < 120, "yes", "No")
    arguments = {"na_rm": True, "sample_frac": 0.5, "seed": 3, "target": np.arange(300) % 7}
    one, other = (
        fs_correlation(t, 0.4, method, **arguments) for t in (partitioned(data, [50, 200]), data)
    )
    assert fsel.compare(one, other)
    assert one.details.kinds.equals(other.details.kinds)


def test_what_does_not_fit_says_so(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**7)
    table = da.random.default_rng(0).random((400_000, 10), chunks=(100_000, 10))
    with pytest.raises(MemoryError, match=r"whole columns.*`sample_frac`"):
        fs_correlation(table, 0.9, "spearman")
    assert fs_correlation(table, 0.9, "spearman", sample_frac=0.01).details.n_rows == 4000


def test_arrays_vectors_and_vif():
    data = grouped(200, 12, missing=0.01)
    data["v11"] = data["v0"] - 3 * data["v1"]
    values, weights = data.to_numpy(), np.arange(200) % 3
    array = da.from_array(values, chunks=(70, 5))
    for table, vector in ((array, da.from_array(weights, 70)), (array[array[:, 0] != 99], weights)):
        for select in (fs_vif, lambda t, **k: fs_correlation(t, 0.5, na_rm=True, **k)):
            result, expected = select(table, weights=vector), select(values, weights=weights)
            assert fsel.compare(result, expected)
            np.testing.assert_array_equal(
                result.transform(table).compute(), expected.transform(values)
            )
    assert fs_vif(array).details.reasons["relation"][0] == "x11 = x0 - 3·x1"
    with pytest.raises(ValueError, match="partitions of `data`"):
        fs_correlation(array, 0.5, weights=da.from_array(weights, 50))


def test_an_array_of_unknown_length_is_left_as_it_is():
    array = da.from_array(grouped(60, 4).to_numpy(), chunks=(20, 4))
    filtered = array[array[:, 0] != 99]
    assert fs_correlation(filtered, 0.5, weights=np.ones(60)).details.n_rows == 60
    assert np.isnan(filtered.shape[0])


def test_a_function_may_return_a_lazy_priority():
    data, arguments = grouped(90, 8, missing=0.1), {"na_rm": True, "priority": lambda t: t.count()}
    one, other = (fs_correlation(t, 0.4, **arguments) for t in (dd.from_pandas(data, 3), data))
    assert fsel.compare(one, other)


def test_errors():
    data = grouped(20_002, 2).assign(id=np.arange(20_002).astype(str))
    with pytest.raises(TypeError, match=r"'id'.*ignore"):
        fs_correlation(dd.from_pandas(data, 4), 0.9)
    with pytest.raises(ValueError, match="at least 1 row"):
        fs_correlation(dd.from_pandas(data[:0], 2), 0.9, ignore="id")
    with pytest.raises(ValueError, match="precomputed"):
        fs_correlation(dd.from_pandas(grouped(30, 6).corr(), 2), 0.9)
    with pytest.raises(TypeError, match=r"compute\(\)"):
        fsel.fs_bin_redundancy(dd.from_pandas(data, 4), "id")


class Passes(Callback):
    count = 0

    def _start(self, _):
        self.count += 1


@pytest.mark.parametrize("n_conversions", [3, 60])
def test_the_passes_are_few_however_many_ties_there_are(n_conversions, tmp_path):
    plain = grouped(600, 60)
    hard = plain.join((plain.iloc[:, :n_conversions] * 1.8 + 32).add_prefix("f")).assign(flat=1.0)
    hard.iloc[:200, 1::2] += 1e12
    hard.iloc[200:, ::4] = hard.iloc[5:, 8] = np.nan
    # Each count includes the look at the first partition.
    for data, most in ((plain, 3), (hard, 6)):
        dd.from_pandas(data, 3).to_parquet(tmp_path, overwrite=True)
        table = dd.read_parquet(tmp_path)
        with Passes() as passes:
            result = fs_correlation(table, 0.6, na_rm=data is hard)
            pruned = result.transform(table)
        assert 0 < passes.count <= most
        assert fsel.compare(result, fs_correlation(data, 0.6, na_rm=data is hard))
        assert isinstance(pruned, dd.DataFrame)
        assert list(pruned.columns) == result.selected


def test_the_selectors_stay_lazy():
    data = grouped(100, 8)
    for selector in (fsel.CorrelationSelector(0.5), fsel.VifSelector(2)):
        pruned = selector.fit_transform(dd.from_pandas(data, 3))
        assert pruned.compute().equals(data[selector.fit(data).result_.selected])


@pytest.mark.slow
def test_a_table_larger_than_the_workers_memory():
    with local_cluster(memory_limit="400MiB"):
        noise = da.random.default_rng(0).random((16_000_000, 10), chunks=(200_000, 10))
        table = da.concatenate([noise, noise + 0.1 * noise[:, ::-1]], axis=1)
        result, peak = peak_bytes(lambda: fs_correlation(table, 0.9))
    assert table.nbytes > 3 * 800 * 2**20
    assert (len(result.selected), result.details.n_rows) == (10, 16_000_000)
    assert peak < 100 * 2**20


def slowly(part):
    time.sleep(0.1)
    return part


@pytest.mark.slow
@pytest.mark.parametrize("path", ["joblib", "partitions"])
def test_a_lost_worker_changes_nothing(path):
    data, method = (
        (grouped(1500, 500), "kendall") if path == "joblib" else (grouped(900, 9), "pearson")
    )
    expected, killed = fs_correlation(data, 0.4, method), []
    with local_cluster() as client, get_task_stream(client) as stream:
        pids = client.run(os.getpid)

        def kill_a_worker_that_holds_data():
            for _ in range(3000):
                holders = [worker for worker, keys in client.has_what().items() if keys]
                if holders:
                    killed.append(holders[0])
                    return os.kill(pids[holders[0]], 9)
                time.sleep(0.01)

        killer = threading.Thread(target=kill_a_worker_that_holds_data)
        killer.start()
        if path == "joblib":
            with joblib.parallel_config(backend="dask"):
                result = fs_correlation(data, 0.4, method, parallel=True)
        else:
            result = fs_correlation(
                dd.from_pandas(data, 20).map_partitions(slowly, meta=data[:0]), 0.4
            )
        assert killed
        killer.join()
    assert stream.data[-1]["worker"] not in killed
    assert fsel.compare(result, expected)


@pytest.mark.parametrize(
    ("first", "second", "most"), [("abc", "abc", 3), ("ab", "bc", 6), ("abc", "c", 7)]
)
def test_categories_are_coded_alike_in_few_passes(first, second, most):
    data = grouped(60, 4)
    labels = [*np.resize(list(first), 30), *np.resize(list(second), 30)]
    data["label"] = pd.Categorical(labels, categories=list("cba"))
    with Passes() as passes:
        result = fs_vif(partitioned(data, [30]))
    assert passes.count <= most
    assert result.details.kinds["label"] == "nominal"
    np.testing.assert_allclose(result.scores, fs_vif(data).scores, rtol=1e-10)


@pytest.mark.parametrize("cuts", [[], [1], [20, 21, 45], [0, 30, 60]])
def test_the_first_pass_finds_what_later_ones_would(cuts):
    rows = np.arange(60)
    data = pd.DataFrame(
        {
            "number": np.where(rows % 7, rows, np.nan),
            "text": np.array(["z", None, "m", "a", "k"])[rows // 12],
            "two texts": np.where(rows < 25, "yes", "no"),
            "category": pd.Categorical(np.resize(["c", "a", None, "d"], 60), list("abcd")),
            "sorted category": pd.Categorical.from_codes(rows // 20 + 1, list("abcde")),
            "empty category": pd.Categorical([None] * 60, list("abc")),
        }
    )
    lazy, whole = (open_container(t).table(np.arange(6)) for t in (partitioned(data, cuts), data))
    with Passes() as passes:
        facts, sizes = profile(lazy), lazy.level_sizes(np.arange(1, 6))
    assert passes.count == 0
    np.testing.assert_equal(vars(facts), vars(profile(whole)))
    np.testing.assert_equal(sizes, whole.level_sizes(np.arange(1, 6)))


@pytest.mark.parametrize("missing", [0, 0.05])
def test_a_target_adds_at_most_two_reads_to_the_screen(missing):
    data = grouped(400, 12, missing=missing).assign(y=np.arange(400) % 7)

    def reads(**roles):
        parts = []
        lazy = dd.from_pandas(data, 4).map_partitions(lambda p: parts.append(1) or p, meta=data[:0])
        fsel.fs_screen(lazy, **roles)
        return len(parts) / 4

    assert 0 < reads(target="y") <= reads(ignore="y") + 2
