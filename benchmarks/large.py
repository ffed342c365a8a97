"""Tables too wide for a matrix or too long for memory, and a cluster."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
from distributed import Client, LocalCluster

from fsel import fs_correlation

from .against_peers import check_agreement
from .report import MIB, best_time, in_turns, peak_bytes, shape
from .workloads import clustered, with_copies, with_missing


def wide(report):
    table = clustered(500, 50_000)
    strips = np.array_split(np.ascontiguousarray(table.to_numpy().T), 25)

    def bare_product():
        for left, right in itertools.combinations_with_replacement(strips, 2):
            left @ right.T

    select = partial(fs_correlation, table, 0.8, output_format="none")
    seconds, (product, _) = in_turns(select, partial(best_time, bare_product))
    name, peak = "Pearson, no matrix, 500 × 50,000", peak_bytes(select)
    report.row(name, seconds, "the bare product", product, 0.5, peak, 1536 * MIB)
    report.publish(name, seconds, peak, "the bare product", product)


def long(report):
    with tempfile.TemporaryDirectory() as folder:
        path, part = Path(folder, "long.npy"), clustered(1_000_000, 30).to_numpy()
        array = np.lib.format.open_memmap(path, "w+", np.float64, (20 * len(part), 30))
        array.reshape(20, *part.shape)[:] = part
        for name, arguments in (("", {}), (", 5% missing values", {"na_rm": True})):
            if arguments:
                missing = np.random.default_rng(1).random(part.shape) < 0.05
                array.reshape(20, *part.shape)[:] = np.where(missing, np.nan, part)
            array.flush()
            select = partial(fs_correlation, np.load(path, mmap_mode="r"), 0.8, **arguments)
            name = f"Pearson{name}, memory-mapped, 20,000,000 × 30"
            seconds, peak = best_time(select)[0], peak_bytes(select)
            report.row(name, seconds, peak=peak, limit=300 * MIB)
            report.publish(name, seconds, peak)


def parquet(report):
    hard = with_copies(with_missing(clustered(300_000, 40)), 3)
    hard["converted"] = hard["v0"] * 2.54
    for label, table, goal in (
        ("", clustered(500_000, 50), 10),
        (", missing values and copies", hard, 4),
    ):
        with tempfile.TemporaryDirectory() as folder:
            dd.from_pandas(table, 8).to_parquet(folder)
            lazy = dd.read_parquet(folder)
            select = partial(fs_correlation, lazy, 0.8, na_rm=True)
            seconds, (theirs, matrix) = in_turns(select, partial(best_time, lazy.corr().compute))
            peak, result = peak_bytes(select), select()
        check_agreement(result.details.corr_matrix.to_numpy(), matrix.to_numpy(), "pearson")
        name = f"Pearson{label}, Dask on Parquet, {shape(table)}"
        report.row(name, seconds, "Dask's corr()", theirs, goal)
        report.publish(name, seconds, peak, "Dask's corr()", theirs)


def _local_cluster(**options):
    options |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    return LocalCluster(n_workers=2, **options)


def beyond_memory(report):
    noise = da.random.default_rng(0).random((30_000_000, 10), chunks=(250_000, 10))
    select = partial(fs_correlation, da.concatenate([noise, 2 * noise + noise[:, ::-1]], 1), 0.8)
    with _local_cluster(memory_limit="500MiB") as local, Client(local):
        seconds, peak = best_time(select)[0], peak_bytes(select)
    name = "Pearson, 4.8 GB on two workers of 500 MiB, 30,000,000 × 20"
    report.row(name, seconds, peak=peak, limit=300 * MIB)


def cluster(report):
    select = partial(fs_correlation, clustered(2000, 600), 0.8, "kendall", parallel=True)
    threads, expected = best_time(select, 4)
    with _local_cluster() as local, Client(local), joblib.parallel_config(backend="dask"):
        seconds, result = best_time(select, 6)
    assert result.dropped == expected.dropped
    report.row("Kendall 2,000 × 600 on Dask", seconds, "two threads", threads, 1 / 1.3)
