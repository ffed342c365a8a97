"""Threads, processes and a Dask cluster."""

import threading

import joblib
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from fsel import fs_correlation
from fsel._base import workers as _workers
from fsel._base.workers import Workers
from fsel._pairs import scan as _scan

from .helpers import METHODS, decisions, grouped

pytestmark = pytest.mark.usefixtures("unwarned")
two_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@two_cores
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("output_format", ["matrix", "none"])
def test_threads_change_nothing(method, output_format, small_tiles, monkeypatch):
    data = grouped(60, 30, method, gaps=0.03)
    arguments = {"method": method, "na_rm": "pairwise", "output_format": output_format}
    expected = fs_correlation(data, 0.5, **arguments)
    threads, digest = set(), _scan._digest
    monkeypatch.setattr(_workers, "_SHORTEST_FOR_THREADS", 0)
    monkeypatch.setattr(
        _scan, "_digest", lambda *a, **k: threads.add(threading.get_ident()) or digest(*a, **k)
    )
    with threadpool_limits(1):  # or products are left to BLAS's own threads
        result = fs_correlation(data, 0.5, parallel=True, n_cores=1000, **arguments)
    assert threading.get_ident() not in threads
    assert decisions(result) == decisions(expected)
    assert result.scores.equals(expected.scores)
    assert result.pairs.equals(expected.pairs)


def test_a_long_table_leaves_blas_its_threads():
    with threadpool_limits(2):
        fs_correlation(grouped(200_000, 4), 0.5)
        assert set(blas_threads()) == {2}


def test_n_cores_is_capped_by_the_machine():
    assert Workers.requested(True, 1000).count == joblib.cpu_count()
    assert Workers.requested(False, 1000).count == 1


@two_cores
def test_processes():
    data = grouped(50, 12)
    with joblib.parallel_config(backend="loky"):
        result = fs_correlation(data, 0.4, "kendall", parallel=True)
    assert result.pairs.equals(fs_correlation(data, 0.4, "kendall").pairs)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("method", METHODS)
def test_cluster(method, client, monkeypatch):
    data = grouped(400, 60, method, gaps=0.02)
    arguments = {"threshold": 0.5, "method": method, "na_rm": "pairwise"}
    expected, sent, scatter = fs_correlation(data, **arguments), [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda x, **kw: sent.append(x) or scatter(x, **kw))
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        result = fs_correlation(data, parallel=True, **arguments)
    assert len({task["worker"] for task in stream.data}) == 2
    assert len(sent) == 1
    assert decisions(result) == decisions(expected)
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-12)


def test_cluster_without_a_matrix(client, small_tiles):
    data = grouped(40, 30)
    with joblib.parallel_config(backend="dask"):
        result = fs_correlation(data, 0.4, "kendall", output_format="none", parallel=True)
    assert decisions(result) == decisions(fs_correlation(data, 0.4, "kendall"))


def test_the_cluster_caps_n_cores(client, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert Workers.requested(True, 64).count == 1
    with joblib.parallel_config(backend="dask"):
        assert Workers.requested(True, 64).count == 2
