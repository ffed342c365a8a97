"""fsel's whole selection beside other tools, most of which compute only the matrix."""

from functools import partial

import numpy as np

from fsel import fs_correlation

from .peers import BOUNDS, PEERS, Absent
from .report import MIB, in_turns, peak_bytes, shape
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
    with_missing,
)

CORRCOEF = "numpy.corrcoef"


def _cases():
    """(row name, table, arguments, peers, goal). A row whose name has "ties" is not published.

    The goal is the least speed-up over the fastest peer; or, where a bare matrix product is the
    fastest, over a named one. Dense Pearson and point-biserial are near the cost of their product,
    so their goals are floors, a tenth below the measured ratios. Calls of milliseconds have none.
    """
    missing, spearman, kendall = {"na_rm": True}, {"method": "spearman"}, {"method": "kendall"}
    parallel, polychoric = {"parallel": True}, {"method": "polychoric"}
    biserial, no_matrix = {"method": "pointbiserial"} | parallel, {"output_format": "none"}
    dense, incomplete = ["WGCNA::cor", CORRCOEF], ["WGCNA::cor", "napypi", "pandas"]
    yield "Pearson", clustered(32, 11), {}, [CORRCOEF, "feature-engine"], None
    yield "Pearson", clustered(2000, 2000), {}, dense, (CORRCOEF, 0.83)
    yield "Pearson, ties", clustered(1500, 3000, 7).round(1), {}, [CORRCOEF], 0.83
    yield "Pearson", clustered(500_000, 50), {}, dense, 2
    yield "Pearson, ties", clustered(300_000, 80, 7).round(1) + 50, {}, [CORRCOEF], 2
    yield "Pearson, dummy pairs", dummy_pairs(2000, 2000), {}, dense, None
    table = with_conversions(clustered(2000, 2000))
    yield "Pearson, a tenth unit conversions", table, {}, dense, None
    yield "Pearson, 5% missing values", with_missing(clustered(2000, 1000)), missing, incomplete, 2
    yield (
        "Pearson, 5% missing values, ties",
        with_missing(clustered(3000, 700, 7).round(1)),
        missing,
        ["napypi"],
        2,
    )
    for label, workload in (("two cohorts", two_cohorts), ("staggered series", staggered_series)):
        yield f"Pearson, {label}", workload(2000, 500), missing, incomplete, 2
    table, peers = genotypes(2000, 5000), [CORRCOEF, "plink2"]
    yield "Pearson, genotypes, no matrix", table, no_matrix | parallel, peers, 2
    table, peers = sparse_flags(100_000, 5000), ["X.T @ X", "qlcMatrix::corSparse"]
    yield "Pearson, sparse binary columns, no matrix", table, no_matrix, peers, 2

    yield "point-biserial, parallel", half_binary(5000, 400), biserial, [CORRCOEF], 0.7
    yield "point-biserial, parallel", half_binary(50_000, 1000), biserial, [CORRCOEF], 1.55
    yield "Spearman", clustered(2000, 1000), spearman, ["scipy"], 2
    yield "Spearman, ties", clustered(3000, 700, 7).round(1), spearman, ["scipy"], 2
    table = with_missing(clustered(1000, 300))
    yield "Spearman, 5% missing values", table, spearman | missing, ["napypi", "pandas"], 2
    yield (
        "Spearman, 5% missing values, parallel",
        table,
        spearman | missing | parallel,
        ["napypi"],
        2,
    )
    yield "Kendall", clustered(1000, 300), kendall, ["pcaPP::cor.fk"], 2
    yield "Kendall, ties", clustered(1500, 220, 7).round(1), kendall, ["pcaPP::cor.fk"], 2
    yield "Kendall", clustered(20_000, 40), kendall, ["pcaPP::cor.fk", "pandas"], 2
    yield "polychoric", likert(2000, 40), polychoric, ["lavaan::lavCor", "ordinalcorr"], 2
    table = items_and_measures(2000, 40)
    yield "polychoric, half continuous", table, polychoric, ["lavaan::lavCor"], 2
    peers = ["a numpy.bincount loop", "dython", "napypi"]
    yield "mixed, parallel", mixed_kinds(10_000, 60), {"method": "mixed"} | parallel, peers, 2
    yield "mixed, parallel", mixed_kinds(200_000, 60), {"method": "mixed"} | parallel, peers[:1], 2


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
    for label, table, arguments, peers, goal in _cases():
        method, name = arguments.get("method", "pearson"), f"{label}, {shape(table)}"
        select = partial(fs_correlation, table, 0.8, **arguments)
        select()  # may compile
        peak, times = peak_bytes(select), {}
        for peer in peers:
            try:
                seconds, (theirs, matrix) = in_turns(select, partial(PEERS[peer], table, method))
            except Absent:
                report.absent.add(peer)
                continue
            times[peer] = seconds, theirs
            if matrix is not None:
                ours = select(output_format="matrix").details.corr_matrix.to_numpy()
                check_agreement(ours, matrix, method, table.notna().to_numpy(float))
        fastest = min(times.keys() - BOUNDS, key=lambda peer: times[peer][1], default=None)
        rival, goal = goal if isinstance(goal, tuple) else (fastest, goal)
        for peer, (seconds, theirs) in times.items():
            goals = (goal, peak, _memory_limit(table)) if peer == rival else ()
            report.row(name, seconds, peer, theirs, *goals)
        if fastest and "ties" not in label:
            report.publish(name, times[fastest][0], peak, fastest, times[fastest][1])
