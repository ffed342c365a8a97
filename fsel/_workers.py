"""Running tasks in this thread, or through joblib."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# joblib looks for finished tasks every 10 ms, so threads only delay work that is shorter than this.
_SHORTEST_FOR_THREADS = 0.03
_MOST_BLAS_TASKS = 4  # each holds a block of rows in memory

_dividing_blas = Lock()


@dataclass(frozen=True)
class Workers:
    count: int = 1
    configured: bool = False  # the user chose a joblib backend other than threads
    spare: bool = False  # that backend has more workers than may be used

    @classmethod
    def requested(cls, parallel: bool, n_cores: int) -> "Workers":
        if not parallel:
            return cls()
        import joblib

        backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        available = backend.effective_n_jobs(-1)
        configured = type(backend) is not joblib.parallel.ThreadingBackend
        return cls(min(n_cores, available), configured, configured and n_cores < available)

    def at_home(self) -> "Workers":
        """For work that is not worth sending the data for."""
        return Workers() if self.configured else self

    def map(
        self,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        seconds: float,
        uses_blas: bool = False,
    ) -> Iterable[Outcome]:
        """The outcomes in the order of the tasks. `seconds` is a guess at their time on one core."""
        brief = seconds < _SHORTEST_FOR_THREADS and not self.configured
        if self.count == 1 or len(tasks) == 1 or brief:
            return (function(shared, task) for task in tasks)
        outcomes = self._dispatch(function, shared, tasks)
        local_blas = uses_blas and not self.configured
        return _with_blas_divided(outcomes, self.count) if local_blas else outcomes

    def _dispatch(
        self, function: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        import joblib

        backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        run = joblib.Parallel(
            n_jobs=self.count,
            prefer="threads",
            batch_size=1,
            # A cluster runs all that it is handed, whatever n_jobs says.
            pre_dispatch=self.count if self.spare else 3 * self.count,
            return_as="generator" if backend.supports_return_generator else "list",
        )
        yield from run(joblib.delayed(function)(shared, task) for task in tasks)


def _with_blas_divided(outcomes: Iterator[Outcome], n_workers: int) -> Iterator[Outcome]:
    with _blas_divided(n_workers):
        yield from outcomes


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _blas_divided(n_workers: int) -> Iterator[int]:
    """Share BLAS's threads among workers, which would otherwise compete; yield how many it had."""
    # The limit is global, and two callers restoring each other's would leave it in place.
    if not _dividing_blas.acquire(blocking=False):
        yield 1
        return
    try:
        threads = min((library["num_threads"] for library in _blas().info()), default=1)
        with _blas().limit(limits=max(1, threads // n_workers)):
            yield threads
    finally:
        _dividing_blas.release()


def on_blas_threads(
    function: Callable[[Task], Outcome], tasks: Sequence[Task]
) -> Iterator[Outcome]:
    """Give each of the threads that BLAS would use a task of its own; outcomes come in order.

    BLAS itself gains little from threads on the narrow products of a long table.
    """
    with _blas_divided(_MOST_BLAS_TASKS) as threads:
        pool = ThreadPoolExecutor(min(threads, _MOST_BLAS_TASKS))
        try:
            yield from pool.map(function, tasks) if threads > 1 else map(function, tasks)
        finally:
            pool.shutdown(cancel_futures=True)
