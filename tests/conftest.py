import itertools
import logging
import warnings

import pytest
from hypothesis import HealthCheck, settings

import fsel
from fsel._base.workers import Compilation
from fsel._measures import measure
from fsel._measures.replay import extended
from fsel._pairs import scan as _scan

from .helpers import local_cluster
from .r_reference import bridge
from .r_reference.recordings import load_table

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--run-slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--require-r", action="store_true", help="fail, not skip, without a live R")


def pytest_configure(config):
    if config.getoption("--require-r") and bridge.load()[0] is None:
        raise pytest.UsageError(f"--require-r: the live layer {bridge.load()[1]}")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--run-slow"):
        return
    is_slow = [bool(item.get_closest_marker("slow")) for item in items]
    config.hook.pytest_deselected(items=list(itertools.compress(items, is_slow)))
    items[:] = [item for item, slow in zip(items, is_slow, strict=True) if not slow]


def pytest_report_header(config):
    if not config.getoption("--run-slow"):
        return "slow tests, such as the live comparison with R: left out without --run-slow"
    available, description = bridge.load()
    return f"live R reference: {description if available else 'SKIPPED, as it ' + description}"


@pytest.fixture
def mtcars():
    return load_table("mtcars")


@pytest.fixture
def unwarned():
    """For tests of degenerate data that are not about its warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fsel.FselWarning)
        yield


@pytest.fixture
def small_tiles(monkeypatch):
    """Makes small tables take the paths of wide ones: many tiles, and no matrix unasked."""
    monkeypatch.setattr(_scan, "ALWAYS_STORED", 0)
    narrowed = property(
        lambda self: self._schedule._replace(tile_width=7),
        lambda self, value: setattr(self, "_schedule", value),
    )
    monkeypatch.setattr(measure.Measure, "schedule", narrowed, raising=False)


@pytest.fixture
def plain_logging(monkeypatch):
    """As in a script that has not set up logging. pytest gives the root logger handlers."""
    logger = logging.getLogger("fsel")
    monkeypatch.setattr(logger, "hasHandlers", lambda: False)


@pytest.fixture(scope="module")
def client():
    with local_cluster() as client:
        yield client


@pytest.fixture(params=["native", "emulated", "compiled"])
def arithmetic(request, monkeypatch):
    """Each of the three ways to carry out R's operations."""
    if request.param == "native" and not extended.IS_NATIVE:
        pytest.skip("numpy.longdouble is not R's type here")
    monkeypatch.setattr(extended, "IS_NATIVE", request.param == "native")
    monkeypatch.setattr(Compilation, "repays", lambda *_: request.param == "compiled")
