"""What R says with message(), the progress bar, and the phrases that messages share."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fsel._base.extras import is_dask

T = TypeVar("T")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_logger = logging.getLogger("fsel")

_verbose = ContextVar("verbose", default=False)
_silent = ContextVar("silent", default=False)


@contextmanager
def _setting(variable: ContextVar[bool], value: bool) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def verbosity(verbose: bool) -> AbstractContextManager[None]:
    """A context in which `narrate` and `progress` are on or off."""
    return _setting(_verbose, verbose)


def silence() -> AbstractContextManager[None]:
    """A context in which `say` says nothing."""
    return _setting(_silent, True)


def _is_heard() -> bool:
    """An application that has set up logging decides. Otherwise only fsel's own level does."""
    if _logger.hasHandlers():
        return _logger.isEnabledFor(logging.INFO)
    return _logger.level <= logging.INFO and _logger.manager.disable < logging.INFO


def say(message: str) -> None:
    if _silent.get() or not _is_heard():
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
