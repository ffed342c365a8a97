"""What R says with message(), the progress bar, and the phrases that messages share."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class _CurrentStderr(logging.Handler):
    """Looks up sys.stderr at each message, since notebooks and redirections replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


_logger = logging.getLogger("fsel")
_logger.addHandler(_CurrentStderr())
_logger.propagate = False  # or an application's root handler would repeat each message
_logger.setLevel(_logger.level or logging.INFO)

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


def say(message: str) -> None:
    if not _silent.get():
        _logger.info(message)


def narrate(message: str) -> None:
    if _verbose.get():
        say(message)


def progress(steps: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Under verbose=True, show a bar once the steps have taken a second."""
    if not (_verbose.get() and _logger.isEnabledFor(logging.INFO)):
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=what, total=total, delay=1, leave=False)


def show(value: object, width: int = 60) -> str:
    """A label or an argument as the user would type it, cut to one short line."""
    if isinstance(value, np.generic):
        value = value.item()
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple) and shape:
        return f"<{type(value).__name__} {' × '.join(map(str, shape))}>"
    text = " ".join(repr(value).splitlines())
    return text if len(text) <= width else text[: width - 3] + "..."


def listing(items: Any, describe: Callable[[Any], str] = show, most: int = 5) -> str:
    """The first few items, and how many more there are."""
    text = ", ".join(describe(item) for item in islice(items, most))
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
