"""Threads, processes and a Dask cluster."""

import threading
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from fsel import fs_correlation
from fsel._base import workers as _workers
from fsel._base.workers import Workers
from fsel._measures.tiles import Tile

from ..helpers import METHODS, MOMENT_AND_RANK, decisions, grouped
from ..r_reference.generated import contested_table

pytestmark = pytest.mark.usefixtures("unwarned")
two_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@two_cores
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("output_format", ["matrix", "none"])
def test_threads_change_nothing(method, output_format, small_tiles, monkeypatch):
    data = grouped(60, 30, method, missing=0.03)
    arguments = {"method": method, "na_rm": "pairwise", "output_format": output_format}
    expected = fs_correlation(data, 0.5, **arguments)
    threads, shape = set(), Tile.shape.fget
    monkeypatch.setattr(_workers, "_SHORTEST_FOR_THREADS", 0)
    monkeypatch.setattr(
        Tile, "shape", property(lambda t: threads.add(threading.get_ident()) or shape(t))
    )
    with threadpool_limits(1):  # or products are left to BLAS's own threads
        result = fs_correlation(data, 0.5, parallel=True, n_cores=1000, **arguments)
    assert threads - {threading.get_ident()}
    assert decisions(result) == decisions(expected)
    assert result.scores.equals(expected.scores)
    assert result.pairs.equals(expected.pairs)


def test_a_long_table_leaves_blas_its_threads():
    with threadpool_limits(2):
        fs_correlation(grouped(200_000, 10), 0.5)
        assert set(blas_threads()) == {2}


def test_n_cores_is_capped_by_the_machine():
    assert Workers.requested(True, 1000).count == joblib.cpu_count()
    assert Workers.requested(False, 1000).count == 1


@pytest.mark.slow
@two_cores
def test_processes():
    data = grouped(50, 12)
    with joblib.parallel_config(backend="loky"):
        result = fs_correlation(data, 0.4, "kendall", parallel=True)
    assert result.pairs.equals(fs_correlation(data, 0.4, "kendall").pairs)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_cluster(method, client, monkeypatch):
    data = grouped(400, 60, method, missing=0.02)
    arguments = {"threshold": 0.5, "method": method, "na_rm": "pairwise"}
    expected = fs_correlation(data, **arguments)
    sent, lodge = [], _workers._lodged_with_dask
    monkeypatch.setattr(_workers, "_lodged_with_dask", lambda *a: sent.append(1) or lodge(*a))
    monkeypatch.setattr(client, "scatter", lambda *_, **__: pytest.fail("could be lost"))
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        result = fs_correlation(data, parallel=True, **arguments)
    assert len({task["worker"] for task in stream.data}) == 2
    assert len(sent) == 1
    assert decisions(result) == decisions(expected)
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-12)


@pytest.mark.slow
def test_cluster_without_a_matrix(client, small_tiles):
    data = grouped(40, 30)
    with joblib.parallel_config(backend="dask"):
        result = fs_correlation(data, 0.4, "kendall", output_format="none", parallel=True)
    assert decisions(result) == decisions(fs_correlation(data, 0.4, "kendall"))


@pytest.mark.slow
def test_the_cluster_caps_n_cores(client, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert Workers.requested(True, 64).count == 1
    with joblib.parallel_config(backend="dask"):
        assert Workers.requested(True, 64).count == 2


@pytest.mark.slow
@two_cores
@pytest.mark.parametrize("method", MOMENT_AND_RANK)
@given(seed=st.integers(0, 10**6), missing=st.booleans())
def test_threads_decide_the_last_bit_alike(method, seed, missing, small_tiles, monkeypatch):
    table = pd.concat([contested_table(np.random.default_rng(seed), 40, missing)] * 2, axis=1)
    table.columns = range(table.shape[1])
    expected, dispatched = fs_correlation(table, 0.5, method, na_rm=missing), []
    with monkeypatch.context() as patch, threadpool_limits(1):
        patch.setattr(_workers, "_SHORTEST_FOR_THREADS", 0)
        in_threads = _workers._in_threads
        patch.setattr(_workers, "_in_threads", lambda *a: dispatched.append(1) or in_threads(*a))
        result = fs_correlation(table, 0.5, method, na_rm=missing, parallel=True)
    assert dispatched
    assert decisions(result) == decisions(expected)


def test_each_thread_limits_blas_itself(monkeypatch):
    """Under OpenMP, a limit holds only for the thread that sets it."""
    limited, blas = set(), _workers._blas()
    spy = SimpleNamespace(
        info=blas.info, limit=lambda **k: limited.add(threading.get_ident()) or blas.limit(**k)
    )
    monkeypatch.setattr(_workers, "_blas", lambda: spy)
    with threadpool_limits(2):
        worked = set(_workers.on_blas_threads(lambda _: threading.get_ident(), range(20)))
    assert threading.get_ident() not in worked
    assert worked <= limited


def test_a_blas_that_cannot_be_limited_keeps_its_products(monkeypatch, small_tiles):
    monkeypatch.setattr(_workers, "_blas", lambda: SimpleNamespace(info=list))
    monkeypatch.setattr(_workers, "_SHORTEST_FOR_THREADS", 0)
    monkeypatch.setattr(_workers, "_in_threads", lambda *_: pytest.fail("threads compete"))
    assert fs_correlation(grouped(200_000, 20), 0.5, parallel=True).dropped
