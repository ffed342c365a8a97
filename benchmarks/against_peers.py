"""fsel's whole selection beside other tools, most of which compute only the matrix."""

from functools import partial

import numpy as np

from fsel import fs_correlation

from .peers import PEERS, Absent
from .report import best_time, peak_bytes
from .workloads import clustered, half_binary, likert, with_gaps


def _cases():
    """(label, table, arguments, {peer: least speed-up}); also with ties, at other sizes."""
    gaps, spearman, kendall = {"na_rm": True}, {"method": "spearman"}, {"method": "kendall"}
    biserial, polychoric = {"method": "pointbiserial"}, {"method": "polychoric"}
    yield "Pearson", clustered(2000, 2000), {}, {"numpy.corrcoef": 1, "feature-engine": None}
    yield "Pearson, ties", clustered(1500, 3000, 7).round(1), {}, {"numpy.corrcoef": 1}
    yield "Pearson", clustered(500_000, 50), {}, {"numpy.corrcoef": 2}
    yield "Pearson, ties", clustered(300_000, 80, 7).round(1) + 50, {}, {"numpy.corrcoef": 2}
    yield "Pearson", clustered(32, 11), {}, {"feature-engine": 0.5}
    table = with_gaps(clustered(2000, 1000))
    yield "Pearson, 5% gaps", table, gaps, {"pandas": 20, "WGCNA::cor": None}
    table = with_gaps(clustered(3000, 700, 7).round(1))
    yield "Pearson, 5% gaps, ties", table, gaps, {"pandas": 20}
    yield "Spearman", clustered(2000, 1000), spearman, {"scipy": 3}
    yield "Spearman, ties", clustered(3000, 700, 7).round(1), spearman, {"scipy": 3}
    yield "Spearman, 5% gaps", with_gaps(clustered(1000, 300)), spearman | gaps, {"pandas": 40}
    table = with_gaps(clustered(1500, 220, 7).round(1))
    yield "Spearman, 5% gaps, ties", table, spearman | gaps, {"pandas": 40}
    for label, table in (("", clustered(1000, 300)), (", ties", clustered(1500, 220, 7).round(1))):
        yield f"Kendall{label}", table, kendall, {"pcaPP::cor.fk": 6}
        parallel = kendall | {"parallel": True}
        yield f"Kendall{label}, parallel", table, parallel, {"pcaPP::cor.fk": 10, "pandas": 18}
    yield "Kendall", clustered(20_000, 40), kendall, {"pcaPP::cor.fk": 5, "pandas": None}
    yield "Kendall, ties", clustered(30_000, 30, 7).round(2), kendall, {"pcaPP::cor.fk": 5}
    yield "polychoric", likert(2000, 40), polychoric, {"lavaan::lavCor": 10, "ordinalcorr": 15}
    yield "polychoric", likert(800, 60, 7), polychoric, {"lavaan::lavCor": 10}
    yield "point-biserial", half_binary(5000, 400), biserial, {"numpy.corrcoef": 0.5}
    yield "point-biserial", half_binary(12_000, 250, 7), biserial, {"numpy.corrcoef": 0.5}


def _check_agreement(ours, theirs, method):
    # The polychoric peers reach the optimum, which R's search, and so fsel, stops just short of.
    compared = ~np.isnan(ours) & ~np.eye(len(ours), dtype=bool)
    tolerance = 2e-3 if method == "polychoric" else 1e-10
    np.testing.assert_allclose(ours[compared], theirs[compared], rtol=0, atol=tolerance)


def run(report):
    for label, table, arguments, goals in _cases():
        method = arguments.get("method", "pearson")
        select = partial(fs_correlation, table, 0.8, **arguments)
        seconds, result = best_time(select)
        name, peak = f"{label} {len(table):,} × {table.shape[1]:,}", peak_bytes(select)
        # The data once more and two matrices; small tables are allowed room to work in.
        limit = max(8 * (table.size + 2 * table.shape[1] ** 2), 2**24)
        for peer, goal in goals.items():
            try:
                theirs, matrix = PEERS[peer](table, method)
            except Absent:
                report.absent.add(peer)
                continue
            if matrix is not None:
                _check_agreement(result.details.corr_matrix.to_numpy(), matrix, method)
            report.row(name, seconds, peer, theirs, goal, peak, limit)
            peak = limit = None
