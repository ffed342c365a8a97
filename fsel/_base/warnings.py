"""The kinds of statistical trouble, each of which can be silenced alone."""

import sys
import warnings
from contextlib import suppress


class FselWarning(UserWarning):
    """The base class of fsel's warnings."""


class UndefinedCorrelationWarning(FselWarning):
    """Some correlations could not be computed, so those pairs were not flagged."""


class NothingToCompareWarning(FselWarning):
    """Point-biserial found no continuous column, or no two-valued one."""


class RowLossWarning(FselWarning):
    """Casewise deletion lost more than half of the rows."""


class DiffersFromRWarning(FselWarning):
    """R's result is wrong here, or hangs on rounding that takes long to repeat; see `as_in_r`."""


class FewSharedRowsWarning(DiffersFromRWarning):
    """Pairs above the threshold were not flagged, since they share very few rows."""


class EmptyCellWarning(DiffersFromRWarning):
    """A 2×2 table had an empty cell, which was corrected for its polychoric correlation."""


class RepairedMatrixWarning(FselWarning):
    """The polychoric matrix was replaced by the nearest positive-definite one."""


class SearchLimitWarning(FselWarning):
    """A search stopped at its limit and returned the best that it had found."""


class WideDesignWarning(FselWarning):
    """`VifSelector` got as many columns as rows, and preferred the earlier ones."""


class SingleClassWarning(FselWarning):
    """A group of `by` holds one class only, so nothing was masked in it."""


# A selector in a pipeline is called through the last two.
_NOT_THE_CALLER = ("fsel", "sklearn", "joblib")


def warn(message: str, kind: type[FselWarning]) -> None:
    """Warn at the line of the user's code that led here."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _NOT_THE_CALLER:
        frame, level = frame.f_back, level + 1
    with suppress(ValueError):  # stderr is closed
        warnings.warn(message, kind, stacklevel=level)
