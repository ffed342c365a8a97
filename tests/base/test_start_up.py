"""What a fresh process loads, and how compiled code is cached."""

import os
import subprocess
import sys

import pytest

TABLE = "table = {'a': [1, 2, 3, 4, 4], 'b': [1, 3, 2, 4, 4], 'c': [3, 1, 2, 2, None]}"
KENDALL = (
    f"import fsel; {TABLE}; print(fsel.fs_correlation(table, 0.7, 'kendall', na_rm=True).dropped)"
)


def start(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def output(process):
    text = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return text.strip()


def test_pearson_loads_nothing_heavy():
    heavy = {"numba", "scipy.stats", "sklearn", "matplotlib", "joblib", "narwhals", "tqdm"}
    code = f"import sys, fsel; {TABLE}; fsel.fs_correlation(table, 0.7, na_rm=True)"
    assert output(start(f"{code}; print(set(sys.modules) & {heavy})")) == "set()"


def test_processes_may_start_cold_together(tmp_path):
    together = [start(KENDALL, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(4)]
    assert [output(process) for process in together] == ["['b']"] * 4
    hits = "from fsel._measures.rank.kendall_kernel import count_pairs as k; print(len(k.stats.cache_hits))"
    assert output(start(f"{KENDALL}; {hits}", NUMBA_CACHE_DIR=str(tmp_path))).split() == [
        "['b']",
        "1",
    ]


def test_works_where_nothing_is_writable():
    # numba tries each cache folder by making a temporary file in it.
    refuse = "import os, tempfile; tempfile.TemporaryFile = lambda **_: os.mkdir(''); "
    assert output(start(refuse + KENDALL)) == "['b']"


@pytest.mark.parametrize(
    ("module", "use", "command"),
    [
        ("sklearn", "fsel.CorrelationSelector", "pip install scikit-learn"),
        (
            "matplotlib",
            "fsel.fs_correlation(table, 0.7, na_rm=True).plot()",
            "pip install matplotlib",
        ),
        ("rdata", "fsel.read_r_result('result.rds')", "pip install rdata"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, use, command):
    code = f"import sys; sys.modules['{module}'] = None; import fsel; from fsel import *; {TABLE}"
    assert command in output(
        start(f"{code}\ntry: {use}\nexcept ImportError as error: print(error)")
    )
