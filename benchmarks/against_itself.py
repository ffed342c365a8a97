"""What harder data, more workers, larger sizes and the other interfaces cost."""

from functools import partial

import numpy as np

from fsel import CorrelationSelector, fs_correlation

from .report import best_times, peak_bytes
from .workloads import clustered, half_binary, likert, with_conversions, with_gaps


def _selection(table, threshold=0.8, **arguments):
    return partial(fs_correlation, table, threshold, **arguments)


def _beside(report, name, function, other_name, other, goal):
    ours, theirs = best_times(function, other)
    report.row(name, ours, other_name, theirs, goal)


def hard_data(report):
    for name, table, arguments in (
        ("2,000 × 2,000", clustered(2000, 2000), {}),
        ("5% gaps, 2,000 × 1,000", with_gaps(clustered(2000, 1000)), {"na_rm": True}),
    ):
        hard, plain = (_selection(t, **arguments) for t in (with_conversions(table), table))
        _beside(report, f"Pearson, a tenth unit conversions, {name}", hard, "none", plain, 1 / 3)

    table = clustered(1000, 300)
    gappy, full = (_selection(t, method="kendall", na_rm=True) for t in (with_gaps(table), table))
    _beside(report, "Kendall, 5% gaps, 1,000 × 300", gappy, "no gaps", full, 0.5)

    table = clustered(2000, 1000)
    few = table.assign(**with_gaps(table.iloc[:, ::100]))
    for method in ("pearson", "spearman"):
        gappy, full = (_selection(t, method=method, na_rm=True) for t in (few, table))
        name = f"{method.title()}, gaps in 10 columns, 2,000 × 1,000"
        _beside(report, name, gappy, "no gaps", full, None)


def workers(report):
    for name, table, method, goal in (
        ("Kendall", clustered(2000, 600), "kendall", 1.7),
        ("Spearman, 5% gaps", with_gaps(clustered(2000, 600)), "spearman", 1.7),
        ("polychoric", likert(2000, 200), "polychoric", 1.7),
        # "Never slower", within the 5% by which timings of one job differ.
        ("point-biserial", half_binary(5000, 400), "pointbiserial", 0.95),
        ("point-biserial", half_binary(5000, 4000), "pointbiserial", 0.95),
    ):
        two, one = (_selection(table, method=method, na_rm=True, parallel=p) for p in (True, False))
        name = f"{name}, two workers, {len(table):,} × {table.shape[1]:,}"
        _beside(report, name, two, "one", one, goal)


def growth(report):
    """Ten times the rows is ten times the work (and a logarithm); ten times the columns, 100."""
    for name, small, large, arguments, factor in (
        ("Pearson", (2000, 500), (20_000, 500), {}, 10),
        ("Pearson", (1000, 500), (1000, 5000), {}, 100),
        ("Pearson, all pairs flagged", (1000, 300), (1000, 3000), {"threshold": 0}, 140),
        ("Spearman", (2000, 300), (20_000, 300), {"method": "spearman"}, 13),
        ("Kendall", (2000, 60), (20_000, 60), {"method": "kendall"}, 13),
        ("Kendall", (500, 80), (500, 800), {"method": "kendall"}, 100),
    ):
        larger, smaller = (_selection(clustered(*shape), **arguments) for shape in (large, small))
        name, other = f"{name} {large[0]:,} × {large[1]:,}", f"{small[0]:,} × {small[1]:,}"
        times = best_times(larger, smaller)
        limit = factor * peak_bytes(smaller)
        report.row(name, times[0], other, times[1], 1 / factor, peak_bytes(larger), limit)


def interfaces(report):
    table = clustered(2000, 2000)
    target = table["v0"] + np.random.default_rng(0).standard_normal(len(table))
    default = _selection(table)
    calls = {"CorrelationSelector.fit": partial(CorrelationSelector(0.8).fit, table)}
    for rule in ("priority", "target", "caret", "caret_exact", "max_kept"):
        calls[f'rule="{rule}"'] = _selection(
            table, rule=rule, target=target if rule == "target" else None
        )
    for name, call in calls.items():
        goal = None if "max_kept" in name else 1 / 1.3
        _beside(report, f"{name}, 2,000 × 2,000", call, "the default call", default, goal)

    result = default()
    seconds, indexing = best_times(partial(result.transform, table), lambda: table[result.selected])
    goal = min(1 / 1.5, indexing / 1e-3)
    report.row("FsResult.transform, 2,000 × 2,000", seconds, "column indexing", indexing, goal)
