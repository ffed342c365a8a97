"""What a fresh process loads, and how compiled code is cached."""

import os
import shutil
import subprocess
import sys

import pytest

import fsel

TABLE = "table = {'a': [1, 2, 3, 4, 4], 'b': [1, 3, 2, 4, 4], 'c': [3, 1, 2, 2, None]}"
KENDALL = (
    f"import fsel; {TABLE}; print(fsel.fs_correlation(table, 0.7, 'kendall', na_rm=True).dropped)"
)


def start(code, cwd=None, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(
        command, cwd=cwd, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def output(process):
    text = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return text.strip()


def test_pearson_loads_nothing_heavy():
    heavy = {"numba", "scipy.stats", "sklearn", "matplotlib", "joblib", "narwhals", "tqdm"}
    code = f"import sys, fsel; {TABLE}; fsel.fs_correlation(table, 0.7, na_rm=True)"
    assert output(start(f"{code}; print(set(sys.modules) & {heavy})")) == "set()"


@pytest.mark.slow
@pytest.mark.parametrize("is_native", ["extended.IS_NATIVE", "False"])
def test_a_dummy_pair_does_not_wait_for_the_compiler(is_native):
    code = (
        "import sys, fsel, numpy as np; from fsel._measures.replay import extended\n"
        f"extended.IS_NATIVE = {is_native}\n"
        "table = np.random.default_rng(0).random((10_000, 100))\n"
        "table[:, 0] = table[:, 0] > 0.3; table[:, 1] = 1 - table[:, 0]\n"
        "print(len(fsel.fs_correlation(table, 0.9).dropped), 'numba' in sys.modules)"
    )
    assert output(start(code)) == "1 False"


@pytest.mark.slow
def test_processes_may_start_cold_together(tmp_path):
    together = [start(KENDALL, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(4)]
    assert [output(process) for process in together] == ["['b']"] * 4
    log = output(start(KENDALL, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1"))
    assert "data loaded" in log
    assert "data saved" not in log


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_made_anew(suffix, tmp_path):
    output(start(KENDALL, NUMBA_CACHE_DIR=str(tmp_path)))
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:100])
    assert output(start(KENDALL, NUMBA_CACHE_DIR=str(tmp_path))) == "['b']"
    assert file.stat().st_size > 100


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_FSIZE")
def test_works_on_a_full_disk(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
    assert output(start(no_room + KENDALL, NUMBA_CACHE_DIR=str(tmp_path))) == "['b']"


@pytest.mark.slow
def test_works_where_nothing_is_writable():
    # numba tries each cache folder by making a temporary file in it.
    refuse = "import os, tempfile; tempfile.TemporaryFile = lambda **_: os.mkdir(''); "
    assert output(start(refuse + KENDALL)) == "['b']"


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_upgrade_of_a_helpers_file_is_not_hidden_by_the_cache(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(fsel.__path__[0], tmp_path / "fsel", ignore=ignored)
    code = (
        "import fsel; items = {'a': [1, 1, 2, 2, 1, 2] * 2, 'b': [1, 1, 2, 2, 2, 1] * 2}; "
        "print(fsel.fs_correlation(items, 0, 'polychoric', as_in_r=True).scores['a'].round(3))"
    )
    before = output(start(code, tmp_path))
    helper = package / "_measures" / "polychoric" / "bivariate_normal.py"
    source = helper.read_text("utf-8")
    helper.write_text(source.replace("math.asin(rho)", "2 * math.asin(rho)"), "utf-8")
    # The tetrachoric correlation is sin(30°), and with the angle doubled sin(15°).
    assert (before, output(start(code, tmp_path))) == ("0.5", "0.259")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("set_up", "heard"),
    [
        ("", "No pair"),
        ("logging.basicConfig(stream=sys.stdout)", ""),
        ("logging.basicConfig(stream=sys.stdout, level='INFO')", "INFO:fsel:No pair"),
        ("logging.getLogger('fsel').addHandler(logging.NullHandler())", ""),
        ("logging.disable()", ""),
        ("sys.stderr = None", ""),
        ("sys.stderr = io.StringIO(); sys.stderr.close()", ""),
    ],
)
def test_an_applications_logging_governs_the_messages(set_up, heard):
    code = f"import io, logging, sys, fsel; sys.stderr = sys.stdout; {set_up or 'pass'}; {TABLE}"
    said = output(start(f"{code}; del table['c']; fsel.fs_correlation(table, 1)"))
    assert said.partition(" of columns")[0] == heard
    assert said.count("No pair") == bool(heard)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_the_memory_check_sees_the_address_space_limit():
    code = (
        "import resource, fsel, numpy, psutil; used = psutil.Process().memory_info().vms\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 10**9, resource.RLIM_INFINITY))\n"
        "try: fsel.fs_correlation(numpy.ones((3, 15_000)), 0.9)\n"
        "except MemoryError as error: print(error)"
    )
    assert "would take 1.8 GB of memory, and 1.0 GB is available" in output(start(code))


@pytest.mark.slow
def test_polychoric_says_when_it_compiles(tmp_path):
    code = (
        "import fsel, logging, sys; logging.basicConfig(level='INFO', stream=sys.stdout); "
        "fsel.fs_correlation({'a': [1, 2, 3] * 9, 'b': [1, 2, 2] * 9}, 1, 'polychoric')"
    )
    first, later = (output(start(code, NUMBA_CACHE_DIR=str(tmp_path))) for _ in range(2))
    assert "Compiling the polychoric" in first
    assert "Compiling" not in later
