"""Find and prune correlated columns, with the same answer as R's `featR::fs_correlation()`."""

from typing import TYPE_CHECKING, Any

from fsel import _extras
from fsel._bins import fs_bin_redundancy
from fsel._compare import Comparison, compare
from fsel._correlation import fs_correlation
from fsel._r_results import read_r_result
from fsel._result import BinRedundancyDetails, CorrelationDetails, FsResult, selected
from fsel._warnings import (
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

if TYPE_CHECKING:
    from fsel._selectors import BinRedundancySelector, CorrelationSelector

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

_SELECTORS = ("BinRedundancySelector", "CorrelationSelector")

# `from fsel import *` and help(fsel) must work without the extra.
if not _extras.is_installed("sklearn"):
    __all__ = [name for name in __all__ if name not in _SELECTORS]


def __getattr__(name: str) -> Any:
    """scikit-learn is optional and slow to import, so the selectors load on first use."""
    if name not in _SELECTORS:
        raise AttributeError(f"module 'fsel' has no attribute {name!r}")
    _extras.require_extra("sklearn", name)
    from fsel import _selectors

    return getattr(_selectors, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
