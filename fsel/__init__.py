"""Find and prune correlated columns, with the same answer as R's `featR::fs_correlation()`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from fsel._base import extras as _extras
from fsel._base.messages import DiffersFromRWarning as DiffersFromRWarning
from fsel._base.messages import EmptyCellWarning as EmptyCellWarning
from fsel._base.messages import FewSharedRowsWarning as FewSharedRowsWarning
from fsel._base.messages import FselWarning as FselWarning
from fsel._base.messages import InformationLossWarning as InformationLossWarning
from fsel._base.messages import NothingToCompareWarning as NothingToCompareWarning
from fsel._base.messages import RepairedMatrixWarning as RepairedMatrixWarning
from fsel._base.messages import RowLossWarning as RowLossWarning
from fsel._base.messages import SearchLimitWarning as SearchLimitWarning
from fsel._base.messages import SingleClassWarning as SingleClassWarning
from fsel._base.messages import UndefinedCorrelationWarning as UndefinedCorrelationWarning
from fsel._base.messages import UnseenLevelWarning as UnseenLevelWarning
from fsel._base.messages import WideDesignWarning as WideDesignWarning
from fsel._base.version import __version__ as __version__
from fsel._filters.bins.details import BinRedundancyDetails as BinRedundancyDetails
from fsel._filters.bins.function import fs_bin_redundancy as fs_bin_redundancy
from fsel._filters.correlation.details import CorrelationDetails as CorrelationDetails
from fsel._filters.correlation.function import fs_correlation as fs_correlation
from fsel._filters.correlation.path import threshold_path as threshold_path
from fsel._filters.filters import FILTERS as _FILTERS
from fsel._filters.principal.details import PrincipalDetails as PrincipalDetails
from fsel._filters.principal.function import fs_principal as fs_principal
from fsel._filters.screen.details import ScreenDetails as ScreenDetails
from fsel._filters.screen.function import fs_screen as fs_screen
from fsel._filters.vif.details import VifDetails as VifDetails
from fsel._filters.vif.function import fs_vif as fs_vif
from fsel._interop.compare import Comparison as Comparison
from fsel._interop.compare import compare as compare
from fsel._interop.r_files import read_r_result as read_r_result
from fsel._interop.saved import read_result as read_result
from fsel._results.result import FsResult as FsResult
from fsel._results.result import selected as selected

if TYPE_CHECKING:
    from fsel._interop.selectors import BinRedundancySelector as BinRedundancySelector
    from fsel._interop.selectors import CorrelationSelector as CorrelationSelector
    from fsel._interop.selectors import PrincipalSelector as PrincipalSelector
    from fsel._interop.selectors import ScreenSelector as ScreenSelector
    from fsel._interop.selectors import VifSelector as VifSelector

else:  # or a type checker would accept any misspelt name
    _SELECTORS = sorted(entry.selector for entry in _FILTERS.values())
    __all__ = [
        name for name, item in vars().items() if getattr(item, "__module__", "").startswith("fsel.")
    ]
    # `from fsel import *` and help(fsel) must work without the extra.
    if find_spec("sklearn"):
        __all__ += _SELECTORS

    def __getattr__(name: str) -> Any:
        """Load a selector on first use, since scikit-learn is slow to load."""
        if name not in _SELECTORS:
            raise AttributeError(f"module 'fsel' has no attribute {name!r}")
        _extras.require_extra(name, "sklearn", "sklearn", "scikit-learn")
        return getattr(import_module("fsel._interop.selectors"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
