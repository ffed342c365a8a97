"""Find and prune correlated columns, with the same answer as R's `featR::fs_correlation()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsel._base import extras as _extras
from fsel._base.warnings import (
    EmptyCellWarning,
    FewSharedRowsWarning,
    FselWarning,
    NothingToCompareWarning,
    RepairedMatrixWarning,
    RowLossWarning,
    SearchLimitWarning,
    SingleClassWarning,
    UndefinedCorrelationWarning,
)
from fsel._filters.correlation.function import fs_correlation
from fsel._results.result import BinRedundancyDetails, CorrelationDetails, FsResult, selected

if TYPE_CHECKING:
    from fsel._filters.bins.function import fs_bin_redundancy
    from fsel._interop.compare import Comparison, compare
    from fsel._interop.r_results import read_r_result
    from fsel._interop.selectors import BinRedundancySelector, CorrelationSelector

__version__ = "0.1.0"

__all__ = [
    "BinRedundancyDetails",
    "BinRedundancySelector",
    "Comparison",
    "CorrelationDetails",
    "CorrelationSelector",
    "EmptyCellWarning",
    "FewSharedRowsWarning",
    "FsResult",
    "FselWarning",
    "NothingToCompareWarning",
    "RepairedMatrixWarning",
    "RowLossWarning",
    "SearchLimitWarning",
    "SingleClassWarning",
    "UndefinedCorrelationWarning",
    "compare",
    "fs_bin_redundancy",
    "fs_correlation",
    "read_r_result",
    "selected",
]

# These load on first use, so that a script pays only for what it calls.
_HOMES = {
    "BinRedundancySelector": "_interop.selectors",
    "CorrelationSelector": "_interop.selectors",
    "Comparison": "_interop.compare",
    "compare": "_interop.compare",
    "fs_bin_redundancy": "_filters.bins.function",
    "read_r_result": "_interop.r_results",
}

# `from fsel import *` and help(fsel) must work without the extra.
if not _extras.is_installed("sklearn"):
    __all__ = [name for name in __all__ if _HOMES.get(name) != "_interop.selectors"]

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'fsel' has no attribute {name!r}")
        if _HOMES[name] == "_interop.selectors":
            _extras.require_extra("sklearn", name)
        return getattr(import_module(f"fsel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
