"""Find and prune correlated columns, with the same answer as R's `featR::fs_correlation()`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from fsel._base import extras as _extras
from fsel._base.messages import (
    DiffersFromRWarning,
    EmptyCellWarning,
    FewSharedRowsWarning,
    FselWarning,
    NothingToCompareWarning,
    RepairedMatrixWarning,
    RowLossWarning,
    SearchLimitWarning,
    SingleClassWarning,
    UndefinedCorrelationWarning,
    UnseenLevelWarning,
    WideDesignWarning,
)
from fsel._base.version import __version__ as __version__
from fsel._filters.bins.details import BinRedundancyDetails
from fsel._filters.bins.function import fs_bin_redundancy
from fsel._filters.correlation.details import CorrelationDetails
from fsel._filters.correlation.function import fs_correlation, threshold_path
from fsel._filters.principal.details import PrincipalDetails
from fsel._filters.principal.function import fs_principal
from fsel._filters.screen.details import ScreenDetails
from fsel._filters.screen.function import fs_screen
from fsel._filters.vif.details import VifDetails
from fsel._filters.vif.function import fs_vif
from fsel._interop.compare import Comparison, compare
from fsel._interop.r_files import read_r_result
from fsel._interop.saved import read_result
from fsel._results.result import FsResult, selected

if TYPE_CHECKING:
    from fsel._interop.selectors import (
        BinRedundancySelector,
        CorrelationSelector,
        PrincipalSelector,
        ScreenSelector,
        VifSelector,
    )

__all__ = [
    "BinRedundancyDetails",
    "BinRedundancySelector",
    "Comparison",
    "CorrelationDetails",
    "CorrelationSelector",
    "DiffersFromRWarning",
    "EmptyCellWarning",
    "FewSharedRowsWarning",
    "FsResult",
    "FselWarning",
    "NothingToCompareWarning",
    "PrincipalDetails",
    "PrincipalSelector",
    "RepairedMatrixWarning",
    "RowLossWarning",
    "ScreenDetails",
    "ScreenSelector",
    "SearchLimitWarning",
    "SingleClassWarning",
    "UndefinedCorrelationWarning",
    "UnseenLevelWarning",
    "VifDetails",
    "VifSelector",
    "WideDesignWarning",
    "compare",
    "fs_bin_redundancy",
    "fs_correlation",
    "fs_principal",
    "fs_screen",
    "fs_vif",
    "read_r_result",
    "read_result",
    "selected",
    "threshold_path",
]

# `from fsel import *` and help(fsel) must work without the extra.
_SELECTORS = [name for name in __all__ if name.endswith("Selector")]
if find_spec("sklearn") is None:
    __all__ = [name for name in __all__ if name not in _SELECTORS]

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        """scikit-learn is slow to load, so the selectors do so on first use."""
        if name not in _SELECTORS:
            raise AttributeError(f"module 'fsel' has no attribute {name!r}")
        _extras.require_extra(name, "sklearn", "sklearn", "scikit-learn")
        return getattr(import_module("fsel._interop.selectors"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
