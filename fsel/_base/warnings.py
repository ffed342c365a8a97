"""The kinds of statistical trouble, each of which can be silenced alone."""

import sys
import warnings


class FselWarning(UserWarning):
    """The base class of fsel's warnings."""


class UndefinedCorrelationWarning(FselWarning):
    """Some correlations could not be computed, so those pairs were not flagged."""


class NothingToCompareWarning(FselWarning):
    """Point-biserial found no continuous column, or no two-valued one."""


class RowLossWarning(FselWarning):
    """Casewise deletion lost more than half of the rows."""


class FewSharedRowsWarning(FselWarning):
    """A column was dropped for a correlation that rests on very few rows."""


class EmptyCellWarning(FselWarning):
    """A 2×2 table has an empty cell, so the data hardly determine its polychoric correlation."""


class RepairedMatrixWarning(FselWarning):
    """The polychoric matrix was replaced by the nearest positive-definite one."""


class SearchLimitWarning(FselWarning):
    """A search stopped at its limit and returned the best that it had found."""


class SingleClassWarning(FselWarning):
    """A group of `by` holds one class only, so nothing was masked in it."""


# A selector in a pipeline is called through the last two.
_NOT_THE_CALLER = ("fsel", "sklearn", "joblib")


def warn(message: str, kind: type[FselWarning]) -> None:
    """Warn at the line of the user's code that led here."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _NOT_THE_CALLER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)
