"""What fsel tells its user: warnings, messages, the progress bar, and the phrases they share."""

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

# Characters that control a terminal, or that change the direction of the text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# The packages whose frames a warning skips. A pipeline calls a selector through the last two.
_NOT_THE_CALLER = ("fsel", "sklearn", "joblib")

_logger = logging.getLogger("fsel")

_verbose = ContextVar("verbose", default=False)


class FselWarning(UserWarning):
    """The base class of fsel's warnings.

    Pass it to `warnings.simplefilter` to silence them all, or to turn them all into errors.
    """


class UndefinedCorrelationWarning(FselWarning):
    """Some correlations could not be computed, so those pairs were not flagged.

    The message names the causes, such as missing values, infinite values or a constant column.
    For missing values, pass ``na_rm=True``. Otherwise correct or remove the columns that it names.
    """


class NothingToCompareWarning(FselWarning):
    """The point-biserial method found no pair of columns to compare.

    It compares continuous columns with two-valued ones, and the data lack one of the two kinds.
    Use ``method="pearson"``, which compares every pair.
    """


class RowLossWarning(FselWarning):
    """More than half of the rows were left out, because they have missing values.

    It is raised where only complete rows are used, and names the columns with the most missing
    values. Remove or impute those columns. In `fs_correlation`, ``na_rm="pairwise"`` uses all the
    rows that each pair shares instead.
    """


class DiffersFromRWarning(FselWarning):
    """The result may differ from that of featR in R.

    It is raised where R's result is wrong, or where it depends on rounding errors that would take
    long to reproduce. Nothing needs to be done, unless the result must match R's: then pass
    ``as_in_r=True``. It is also raised, even then, where noise in R's polychoric search decides.
    """


class FewSharedRowsWarning(DiffersFromRWarning):
    """Pairs above the threshold were not flagged, because they share very few rows.

    It is raised under pairwise deletion for pairs that share fewer than 10 rows, and under half of
    all rows. So few rows often give a high correlation by chance. Look at the pairs that it names,
    or pass ``as_in_r=True`` to flag them as R does.
    """


class EmptyCellWarning(DiffersFromRWarning):
    """A 2×2 table had an empty cell, which was corrected for its polychoric correlation.

    The cell may be empty by chance, and R's search can stop anywhere on such a table, so up to half
    a row is put in that cell. Treat those correlations as rough, or pass ``as_in_r=True`` for R's.
    """


class RepairedMatrixWarning(FselWarning):
    """A correlation matrix was not positive definite, so a nearby one that is was used.

    That can happen when each pair is estimated by itself, as with pairwise deletion or polychoric
    correlations. The message gives the largest change. A small one is harmless; if it is large,
    look at the pair that it names, or use complete rows only.
    """


class SearchLimitWarning(FselWarning):
    """A search stopped at its limit, and returned the best selection that it had found.

    Under ``rule="max_kept"``, it may be possible to keep more columns; a higher `threshold` gives
    smaller groups to search. In `fs_bin_redundancy`, redundant features may remain; raise
    `max_combinations`.
    """


class WideDesignWarning(FselWarning):
    """`VifSelector` got at least as many columns as complete rows, and preferred the earlier ones.

    The shape of such a table alone makes columns linearly dependent, so their order decides which
    are kept. Set `priority` or ``rule="target"`` to choose.
    """


class UnseenLevelWarning(FselWarning):
    """`model_matrix` met a level of a categorical column that the fit did not see.

    The rows with that level have NaN in the column's indicators. Merge the level with one that the
    fit saw, or leave those rows out.
    """


class InformationLossWarning(FselWarning):
    """The screen's drops make a linear model of the target more than a tenth worse.

    The signal may lie in the small differences between correlated columns. Add the columns in
    `details.add_back` to the model, or use one that copes with them all, such as ridge regression.
    """


class SingleClassWarning(FselWarning):
    """A group of `by` in `fs_bin_redundancy` holds only one class of the target.

    No feature can be masked in such a group, so every feature is selected. Merge the group with
    another, or leave its rows out.
    """


def warn(message: str, kind: type[FselWarning]) -> None:
    """Issue a warning that points at the line of the user's code that led here."""
    frame = sys._getframe()
    stacklevel = 1
    while frame.f_back is not None:
        package = frame.f_globals.get("__name__", "").split(".")[0]
        if package not in _NOT_THE_CALLER:
            break
        frame = frame.f_back
        stacklevel += 1

    with suppress(ValueError):  # raised if stderr is closed
        warnings.warn(message, kind, stacklevel=stacklevel)


@contextmanager
def verbosity(verbose: bool) -> Iterator[None]:
    """Turn `narrate` and `progress` on or off within this context."""
    token = _verbose.set(verbose)
    try:
        yield
    finally:
        _verbose.reset(token)


def say(message: str) -> None:
    """Send a message to the logger "fsel", or to stderr if no logging is set up."""
    if not _messages_are_enabled():
        return
    if _logger.hasHandlers():
        _logger.info(message)
    elif _has_stderr():
        with suppress(OSError):  # raised if the reader has closed the pipe
            print(message, file=sys.stderr)


def _messages_are_enabled() -> bool:
    """Return whether messages at the level INFO should be shown.

    If the application has set up logging, its settings decide. Otherwise the root logger's default
    level is ignored, since it would hide every message.
    """
    if _logger.hasHandlers():
        return _logger.isEnabledFor(logging.INFO)
    return _logger.level <= logging.INFO and _logger.manager.disable < logging.INFO


def _has_stderr() -> bool:
    """Return whether stderr exists and is open."""
    return sys.stderr is not None and not getattr(sys.stderr, "closed", False)


def narrate(message: str) -> None:
    """Send a message, but only under verbose=True."""
    if _verbose.get():
        say(message)


def narrate_drops(dropped: list[Any]) -> None:
    """Name the dropped columns, under verbose=True."""
    narrate(f"Dropping {counted(len(dropped), 'column')}: {listing(dropped, most=20)}.")


def shows_progress() -> bool:
    """Return whether progress bars are on."""
    return _verbose.get() and _messages_are_enabled() and _has_stderr()


def progress(steps: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Return `steps`, which under verbose=True show a progress bar once they have taken a second.

    `what` is the bar's title, and `total` the number of steps if they have no length.
    """
    if not shows_progress():
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=what, total=total, delay=1, leave=False)


def printable(value: object) -> str:
    """Return `value` as one line of text, with its control characters escaped."""
    text = " ".join(str(value).splitlines())
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def show(value: object, width: int = 60) -> str:
    """Return a column's label or an argument as the user would type it, cut to one short line.

    A function is shown by its name, and an array or a table by its type and shape.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if callable(value) and hasattr(value, "__qualname__"):
        return str(value.__qualname__).split("<locals>.")[-1]
    if is_dask(value):  # its shape would take a pass over the data
        return f"<Dask {type(value).__name__}>"

    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple) and shape:
        dimensions = " × ".join(str(length) for length in shape)
        return f"<{type(value).__name__} {dimensions}>"

    text = printable(repr(value))
    if len(text) <= width:
        return text
    return text[: width - 3] + "..."


def listing(items: Any, describe: Callable[[Any], str] = show, most: int = 5) -> str:
    """Return the first few items and the number of the others, as in "'a', 'b' and 3 more"."""
    text = ", ".join(describe(item) for item in islice(items, most))
    if len(items) <= most:
        return text
    return f"{text} and {len(items) - most:,} more"


def pair_listing(labels: Any, first: Any, second: Any) -> str:
    """Return the first few pairs of columns by name. Pair k is at `first[k]` and `second[k]`."""

    def describe(pair: int) -> str:
        return f"({show(labels[first[pair]])}, {show(labels[second[pair]])})"

    return listing(range(len(first)), describe)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "2,000 rows"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def counted_or_no(count: int, noun: str) -> str:
    """Return what `counted` does, but "no rows" in place of "0 rows"."""
    return counted(count, noun) if count else f"no {noun}s"
