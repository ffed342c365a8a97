"""fsel's whole selection beside other tools, most of which compute only the matrix."""

from functools import partial

import numpy as np

from fsel import fs_correlation

from .peers import BOUNDS, PEERS, Absent
from .report import MIB, best_time, peak_bytes, shape
from .workloads import (
    clustered,
    dummy_pairs,
    genotypes,
    half_binary,
    items_and_measures,
    likert,
    mixed_kinds,
    sparse_flags,
    staggered_series,
    two_cohorts,
    with_conversions,
    with_gaps,
)


def _cases():
    """(label, table, arguments, {peer: least speed-up}). A label with "ties" is not published."""
    gaps, spearman, kendall = {"na_rm": True}, {"method": "spearman"}, {"method": "kendall"}
    biserial, polychoric = {"method": "pointbiserial"}, {"method": "polychoric"}
    parallel, no_matrix = {"parallel": True}, {"output_format": "none"}
    wgcna, corrcoef = {"WGCNA::cor": None}, {"numpy.corrcoef": None}
    yield "Pearson", clustered(32, 11), {}, corrcoef | {"feature-engine": 0.5}
    yield "Pearson", clustered(2000, 2000), {}, wgcna | {"numpy.corrcoef": 1}
    yield "Pearson, ties", clustered(1500, 3000, 7).round(1), {}, {"numpy.corrcoef": 1}
    yield "Pearson", clustered(500_000, 50), {}, wgcna | {"numpy.corrcoef": 2}
    yield "Pearson, ties", clustered(300_000, 80, 7).round(1) + 50, {}, {"numpy.corrcoef": 2}
    yield "Pearson, dummy pairs", dummy_pairs(2000, 2000), {}, wgcna | corrcoef
    yield "Pearson, dummy pairs", dummy_pairs(200_000, 50), {}, wgcna | corrcoef
    table = with_conversions(clustered(2000, 2000))
    yield "Pearson, a tenth unit conversions", table, {}, wgcna | corrcoef
    with_gaps_too = wgcna | {"napypi": None}
    yield "Pearson, 5% gaps", with_gaps(clustered(2000, 1000)), gaps, with_gaps_too | {"pandas": 20}
    table = with_gaps(clustered(3000, 700, 7).round(1))
    yield "Pearson, 5% gaps, ties", table, gaps, {"pandas": 20}
    for label, workload in (("two cohorts", two_cohorts), ("staggered series", staggered_series)):
        yield f"Pearson, {label}", workload(2000, 500), gaps, with_gaps_too | {"pandas": 1}
    table, goals = genotypes(2000, 5000), {"numpy.corrcoef": 2, "plink2": 1}
    yield "Pearson, genotypes, no matrix", table, no_matrix | parallel, goals
    yield "Pearson, 0/1 flags, no matrix", (table > 0).astype(np.int8), no_matrix | parallel, goals
    goals = {"X.T @ X": 1 / 3, "qlcMatrix::corSparse": None}
    yield "Pearson, sparse flags, no matrix", sparse_flags(100_000, 5000), no_matrix, goals

    yield "point-biserial", half_binary(5000, 400), biserial, {"numpy.corrcoef": 0.5}
    yield (
        "point-biserial, ties",
        half_binary(12_000, 250, 7).round(1),
        biserial,
        {"numpy.corrcoef": 0.5},
    )
    yield "Spearman", clustered(2000, 1000), spearman, {"scipy": 3}
    yield "Spearman, ties", clustered(3000, 700, 7).round(1), spearman, {"scipy": 3}
    table, goals = with_gaps(clustered(1000, 300)), {"pandas": 40, "napypi": None}
    yield "Spearman, 5% gaps", table, spearman | gaps, goals
    yield "Spearman, 5% gaps, parallel", table, spearman | gaps | parallel, {"napypi": 2}
    table = with_gaps(clustered(1500, 220, 7).round(1))
    yield "Spearman, 5% gaps, ties", table, spearman | gaps, {"pandas": 40}
    for label, table in (("", clustered(1000, 300)), (", ties", clustered(1500, 220, 7).round(1))):
        yield f"Kendall{label}", table, kendall, {"pcaPP::cor.fk": 6}
        yield (
            f"Kendall{label}, parallel",
            table,
            kendall | parallel,
            {"pcaPP::cor.fk": 10, "pandas": 18},
        )
    yield "Kendall", clustered(20_000, 40), kendall, {"pcaPP::cor.fk": 5, "pandas": None}
    yield "polychoric", likert(2000, 40), polychoric, {"lavaan::lavCor": 10, "ordinalcorr": 15}
    yield (
        "polychoric, half continuous",
        items_and_measures(2000, 40),
        polychoric,
        {"lavaan::lavCor": 10},
    )
    goals = {"a numpy.bincount loop": 2, "dython": 200, "napypi": None}
    yield "mixed, parallel", mixed_kinds(10_000, 60), {"method": "mixed"} | parallel, goals


def check_agreement(ours, theirs, method, present=None):
    compared = ~np.eye(len(ours), dtype=bool)
    if method == "pointbiserial":  # the peer also pairs columns of one kind, which alternate
        compared = np.add.outer(*[np.arange(len(ours))] * 2) % 2 == 1
    if present is not None:  # on a handful of shared rows, some peers give noise
        compared &= present.T @ present >= 10
    assert compared.any()
    # The polychoric peers reach the optimum, which R's search, and so fsel, stops just short of.
    tolerance = 2e-3 if method == "polychoric" else 1e-10
    np.testing.assert_allclose(ours[compared], theirs[compared], 0, tolerance, equal_nan=False)


def _memory_limit(table):
    if not hasattr(table, "columns"):
        return 300 * MIB
    # The data once more and two matrices; small tables are allowed room to work in.
    return max(8 * (table.size + 2 * table.shape[1] ** 2), 2**24)


def run(report):
    for label, table, arguments, goals in _cases():
        method, name = arguments.get("method", "pearson"), f"{label}, {shape(table)}"
        select = partial(fs_correlation, table, 0.8, **arguments)
        select()  # may compile
        seconds, peak, times = best_time(select)[0], peak_bytes(select), {}
        for peer, goal in goals.items():
            try:
                times[peer], matrix = PEERS[peer](table, method)
            except Absent:
                report.absent.add(peer)
                continue
            if matrix is not None:
                ours = select(output_format="matrix").details.corr_matrix.to_numpy()
                check_agreement(ours, matrix, method, table.notna().to_numpy(float))
            memory = (peak, _memory_limit(table)) if len(times) == 1 else ()
            report.row(name, seconds, peer, times[peer], goal, *memory)
        fastest = min(times.keys() - BOUNDS, key=times.get, default="")
        if "ties" not in label:
            report.publish(name, seconds, peak, fastest, times.get(fastest))
