"""Tables too wide for a matrix or too long to copy."""

import _thread
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fsel import fs_correlation
from fsel._base import memory as _memory
from fsel._measures.measure import Measure
from fsel._measures.rank.kendall import Kendall
from fsel._pairs import near_ties

from ..helpers import METHODS, RULES, decisions, grouped, peak_bytes

pytestmark = pytest.mark.usefixtures("unwarned")


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("missing", [False, True])
def test_no_matrix_gives_the_dense_decisions(method, rule, missing, request, monkeypatch):
    data = grouped(40, 24, method)
    if missing:
        data.iloc[:, ::3] = grouped(40, 24, method, missing=0.1).iloc[:, ::3]
    twins = data.iloc[:, :8] * (1 if method == "polychoric" else 1.8) + 32
    data = data.join(twins.add_prefix("f")).assign(flat=1)
    arguments = {"threshold": 0.45, "method": method, "rule": rule, "keep": "v9"}
    arguments |= {
        "na_rm": missing and "pairwise",
        "target": range(40) if rule == "target" else None,
    }
    dense = fs_correlation(data, **arguments)

    request.getfixturevalue("small_tiles")
    monkeypatch.setattr(near_ties, "_MOST_CELLS_HELD", 6 * data.shape[1])
    monkeypatch.setattr(near_ties, "_CELLS_AT_ONCE", 3 * data.shape[1])
    tiled = fs_correlation(data, output_format="none", **arguments)
    assert tiled.details.corr_matrix is None
    assert decisions(tiled) == decisions(dense)
    assert_allclose(tiled.scores, dense.scores, rtol=0, atol=1e-12)
    assert_allclose(tiled.pairs["Correlation"], dense.pairs["Correlation"], rtol=0, atol=1e-12)
    stored = fs_correlation(data, **arguments).details.corr_matrix
    assert_allclose(stored, dense.details.corr_matrix, rtol=0, atol=1e-12)
    assert stored.equals(stored.T)


def test_no_matrix_is_held():
    data = grouped(30, 6000)
    result, peak = peak_bytes(lambda: fs_correlation(data, 0.85, output_format="none"))
    assert peak < 8 * 6000**2 / 5
    assert decisions(result) == decisions(fs_correlation(data, 0.85))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pearson", "pointbiserial"])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_a_mapped_array_is_read_in_blocks(method, missing, tmp_path):
    part = grouped(2000, 8, method, missing=missing).to_numpy() * 3 + 7
    part[:, 7] = part[:, 1]
    np.save(tmp_path / "long.npy", np.tile(part, (1000, 1)))
    mapped = np.load(tmp_path / "long.npy", mmap_mode="r")
    result, peak = peak_bytes(lambda: fs_correlation(mapped, 0.5, method, na_rm=True))
    expected = fs_correlation(part, 0.5, method, na_rm=True)
    assert peak < mapped.nbytes * 0.75
    assert result.dropped == expected.dropped
    assert_allclose(result.details.corr_matrix, expected.details.corr_matrix, rtol=0, atol=1e-12)


def test_work_that_cannot_fit_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**9)
    monkeypatch.setattr(Measure, "map_upper_half", lambda *_: pytest.fail("work started"))
    data = np.random.default_rng(0).random((5, 50_000))
    with pytest.raises(MemoryError, match=r'50,000 columns.*20\.0 GB.*output_format="none"'):
        fs_correlation(data, 0.9)
    with pytest.raises(MemoryError, match=r"About [\d,]+ pairs.* GB.*Raise `threshold`"):
        fs_correlation(data, 0.1, output_format="none")
    with pytest.raises(MemoryError, match="Polychoric needs its whole matrix"):
        fs_correlation(data[:, :10_000] > 0.5, 0.9, "polychoric", output_format="none")


@pytest.fixture
def ctrl_c():
    """A shell starts background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("parallel", [False, True])
def test_ctrl_c_stops_the_work(parallel, ctrl_c, monkeypatch):
    started, block, first = [], Kendall.block, threading.Lock()

    def interrupting(self, tile):
        started.append(1)
        if first.acquire(blocking=False):
            _thread.interrupt_main()
        return block(self, tile)

    monkeypatch.setattr(Kendall, "block", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fs_correlation(grouped(2000, 3000), 0.9, "kendall", parallel=parallel)
    assert len(started) < 50  # of about a thousand tiles


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/pod/app", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/not/visible",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_memory_check_sees_a_containers_limit(line, folder, files, tmp_path, monkeypatch):
    (tmp_path / "pod" / "app").mkdir(parents=True)
    (tmp_path / "pod" / "app" / "memory.max").write_text("max\n")
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / files[0]).write_text("900000000\n")
    (tmp_path / folder / files[1]).write_text("600000000\n")
    (tmp_path / folder / "memory.stat").write_text(f"anon 5\n{files[2]} 200000000\n")
    (tmp_path / "own").write_text(f"7:cpu:/\n{line}\n")
    monkeypatch.setattr(_memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(_memory, "_ALL_GROUPS", tmp_path)
    with pytest.raises(MemoryError, match=r"0\.8 GB of memory, and 0\.5 GB is available"):
        fs_correlation(np.ones((3, 10_000)), 0.9)
