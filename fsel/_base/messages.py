"""What fsel tells its user: warnings, R's messages, the progress bar, and their shared phrases."""

import logging
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fsel._base.extras import is_dask

T = TypeVar("T")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_logger = logging.getLogger("fsel")

_verbose = ContextVar("verbose", default=False)


@contextmanager
def verbosity(verbose: bool) -> Iterator[None]:
    """A context in which `narrate` and `progress` are on or off."""
    token = _verbose.set(verbose)
    try:
        yield
    finally:
        _verbose.reset(token)


def _is_heard() -> bool:
    """An application that has set up logging decides. Otherwise only fsel's own level does."""
    if _logger.hasHandlers():
        return _logger.isEnabledFor(logging.INFO)
    return _logger.level <= logging.INFO and _logger.manager.disable < logging.INFO


def say(message: str) -> None:
    if not _is_heard():
        return
    if _logger.hasHandlers():
        _logger.info(message)
    elif _has_stderr():
        with suppress(OSError):  # nobody reads it any more
            print(message, file=sys.stderr)


def _has_stderr() -> bool:
    return sys.stderr is not None and not getattr(sys.stderr, "closed", False)


def narrate(message: str) -> None:
    if _verbose.get():
        say(message)


def shows_progress() -> bool:
    return _verbose.get() and _is_heard() and _has_stderr()


def progress(steps: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Under verbose=True, show a bar once the steps have taken a second."""
    if not shows_progress():
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=what, total=total, delay=1, leave=False)


def printable(value: object) -> str:
    """As one line of text, with escapes for what would steer a terminal or turn the line round."""
    text = " ".join(str(value).splitlines())
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(value: object, width: int = 60) -> str:
    """A label or an argument as the user would type it, cut to one short line."""
    if isinstance(value, np.generic):
        value = value.item()
    if callable(value) and hasattr(value, "__qualname__"):
        return str(value.__qualname__).rpartition("<locals>.")[2]
    if is_dask(value):  # its length would take a pass over the data
        return f"<Dask {type(value).__name__}>"
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple) and shape:
        return f"<{type(value).__name__} {' × '.join(map(str, shape))}>"
    text = printable(repr(value))
    return text if len(text) <= width else text[: width - 3] + "..."


def listing(items: Any, describe: Callable[[Any], str] = show, most: int = 5) -> str:
    """The first few items, and how many more there are."""
    text = ", ".join(describe(item) for item in islice(items, most))
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pair_listing(labels: Any, first: Any, second: Any) -> str:
    """The first few pairs of columns, from their positions."""
    return listing(
        range(len(first)), lambda k: f"({show(labels[first[k]])}, {show(labels[second[k]])})"
    )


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
    """An indefinite matrix was replaced by the nearest positive-definite one."""


class SearchLimitWarning(FselWarning):
    """A search stopped at its limit and returned the best that it had found."""


class WideDesignWarning(FselWarning):
    """`VifSelector` got as many columns as rows, and preferred the earlier ones."""


class UnseenLevelWarning(FselWarning):
    """`model_matrix` met a level that the fit did not see, and gave NaN."""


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


def narrate_drops(dropped: list[Any]) -> None:
    narrate(f"Dropping {counted(len(dropped), 'column')}: {listing(dropped, most=20)}.")
