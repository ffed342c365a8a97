"""Tables too wide for a matrix or too long for memory, and a cluster."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np

from fsel import fs_correlation

from .report import MIB, best_time, peak_bytes
from .workloads import clustered


def wide(report):
    table = clustered(500, 50_000)
    strips = np.array_split(np.ascontiguousarray(table.to_numpy().T), 25)

    def bare_product():
        for left, right in itertools.combinations_with_replacement(strips, 2):
            left @ right.T

    select = partial(fs_correlation, table, 0.8, output_format="none")
    seconds, product = best_time(select)[0], best_time(bare_product)[0]
    name = "Pearson 500 × 50,000, no matrix"
    report.row(name, seconds, "the bare product", product, 0.5, peak_bytes(select), 1536 * MIB)


def long(report):
    with tempfile.TemporaryDirectory() as folder:
        path, part = Path(folder, "long.npy"), clustered(1_000_000, 30).to_numpy()
        array = np.lib.format.open_memmap(path, "w+", np.float64, (20 * len(part), 30))
        array.reshape(20, *part.shape)[:] = part
        for name, arguments in (("", {}), (", 5% gaps", {"na_rm": True})):
            if arguments:
                gaps = np.random.default_rng(1).random(part.shape) < 0.05
                array.reshape(20, *part.shape)[:] = np.where(gaps, np.nan, part)
            array.flush()
            select = partial(fs_correlation, np.load(path, mmap_mode="r"), 0.8, **arguments)
            name = f"Pearson{name}, memory-mapped 20,000,000 × 30"
            report.row(name, best_time(select)[0], peak=peak_bytes(select), limit=300 * MIB)


def cluster(report):
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        return report.absent.add("dask")
    select = partial(fs_correlation, clustered(2000, 600), 0.8, "kendall", parallel=True)
    threads, expected = best_time(select, 4)
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local), joblib.parallel_config(backend="dask"):
        seconds, result = best_time(select, 6)
    assert result.dropped == expected.dropped
    report.row("Kendall 2,000 × 600 on Dask", seconds, "two threads", threads, 1 / 1.3)
