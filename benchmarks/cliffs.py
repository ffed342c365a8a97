"""A search for cliffs: every public call on a grid of small tables, each at three sizes."""

import contextlib
import io
import itertools
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fsel

from .report import shape
from .workloads import clustered, with_copies, with_missing

# The largest size of each shape, all under 50 MB, and the side that is doubled to reach it.
SHAPES = {"long": (200_000, 30, 0), "wide": (1000, 2000, 1), "few rows": (20, 5000, 1)}
LONGEST = 5  # seconds; a call that takes longer is not tried on a larger table
SHORTEST = 0.5  # seconds; the growth of a shorter call is mostly noise


def codes(table):
    return table.clip(-1, 1).round() + 1


def copies(table):
    return with_copies(table, table.shape[1] // 2)


def many_levels(table):
    n_levels = int(np.clip(len(table) // 20, 4, 200))
    cut = {name: pd.qcut(table[name], n_levels, False) for name in table.columns[::10]}
    return table.assign(**cut).astype(dict.fromkeys(cut, "category"))


KINDS = {"numbers": pd.DataFrame, "codes": codes, "copies": copies, "many levels": many_levels}


def _functions(table, has_missing, target):
    """Return the calls on a table by name, with a target or without one."""
    correlate = partial(fsel.fs_correlation, table, 0.9, na_rm=has_missing, target=target)
    rule = None if target is None else "target"
    calls = {
        "fs_correlation": correlate,
        "fs_correlation, mixed": partial(correlate, "mixed"),
        "fs_vif": partial(fsel.fs_vif, table, target=target),
        "fs_screen": partial(fsel.fs_screen, table, target=target),
    }
    if target is not None:
        selectors = [
            fsel.CorrelationSelector(rule=rule),
            fsel.BinRedundancySelector(),
            fsel.ScreenSelector(rule=rule, encode=True),
        ]
        calls["fs_bin_redundancy"] = partial(fsel.fs_bin_redundancy, table, target)
    else:
        selectors = [fsel.VifSelector(), fsel.PrincipalSelector()]
        for method in ("spearman", "kendall", "pointbiserial", "polychoric"):
            calls[f"fs_correlation, {method}"] = partial(correlate, method)
        for other in ("caret", "max_kept"):
            calls[f"fs_correlation, {other}"] = partial(correlate, rule=other)
        calls["threshold_path"] = partial(fsel.threshold_path, table, na_rm=has_missing)
        calls["fs_principal"] = partial(fsel.fs_principal, table, 10, na_rm=has_missing)
    for selector in selectors:
        calls[type(selector).__name__] = partial(selector.fit_transform, table, target)
    return calls


def _methods(result, table, path):
    """Return the calls on a result by name."""

    def summary():
        with contextlib.redirect_stdout(io.StringIO()):
            result.summary()

    def plot():
        result.plot().figure.savefig(io.BytesIO())
        plt.close("all")

    return {
        "summary": summary,
        "_repr_html_": result._repr_html_,
        "report": result.report,
        "transform": partial(result.transform, table),
        "model_matrix": partial(result.model_matrix, table),
        "plot": plot,
        "save": partial(result.save, path),
        "read_result": partial(fsel.read_result, path),
        "compare": partial(fsel.compare, result, result),
    }


class Timing(NamedTuple):
    seconds: float
    call: str
    size: str
    growth: float  # of the time since the size before, over that of the correlation matrix's work


def _timings(shape_name, kind, has_missing, has_target, path):
    """Yield the timing of each call on one sort of table, at the largest size that it reached."""
    *largest, side = SHAPES[shape_name]
    latest = {}

    def timed(name, call, table):
        before = latest.get(name)
        if before is not None and before.seconds > LONGEST:
            return None
        start = time.perf_counter()
        try:
            value = call()
        except (TypeError, ValueError):  # the call refuses such a table
            return None
        seconds = time.perf_counter() - start
        growth = np.nan if before is None else seconds / before.seconds / (2, 4)[side]
        label = f"{name}: {kind}{', missing values' * has_missing}{', target' * has_target}"
        latest[name] = Timing(seconds, label, shape(table), growth)
        return value

    for divisor in (4, 2, 1):
        size = [
            length // divisor if axis == side else length for axis, length in enumerate(largest)
        ]
        numbers = clustered(*size)
        target = numbers.iloc[:, :5].sum(axis=1) > 0 if has_target else None
        table = KINDS[kind](numbers)
        if has_missing:
            table = with_missing(table)
        for name, call in _functions(table, has_missing, target).items():
            result = timed(name, call, table)
            if result is not None and name in ("fs_correlation", "fs_screen") and not has_missing:
                for method, method_call in _methods(result, table, path).items():
                    timed(f"{name}'s {method}", method_call, table)
    yield from latest.values()


def run(report):
    plt.switch_backend("agg")
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        for sort in itertools.product(SHAPES, KINDS, (False, True), (False, True)):
            timings += _timings(*sort, Path(folder, "result.json"))

    for timing in sorted(timings, reverse=True)[:15]:
        report.row(f"slow: {timing.call}, {timing.size}", timing.seconds)
    for timing in sorted(timings, key=lambda timing: -np.nan_to_num(timing.growth)):
        if timing.seconds > SHORTEST and timing.growth > 1.5:
            name = f"grows {timing.growth:.1f} times as fast as its matrix: {timing.call}"
            report.row(f"{name}, {timing.size}", timing.seconds)
