"""Running tasks in this thread, or through joblib.

Outcomes come from generators. Loop over them without naming them: an exception then closes them at
once, which stops the work, whereas a traceback would keep a named one running.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# joblib looks for finished tasks every 10 ms, so threads only delay work that is shorter than this.
_SHORTEST_FOR_THREADS = 0.03
_MOST_BLAS_TASKS = 8  # each holds a block of rows in memory; with more threads, leave it to BLAS

_limiting_blas = Lock()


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
        """The outcomes in the order of the tasks. `seconds` guesses their time on one core."""
        brief = seconds < _SHORTEST_FOR_THREADS and not self.configured
        local_blas = uses_blas and not self.configured
        # If BLAS has as many threads, it spreads the products as far, and with less overhead.
        rivals = _blas_threads() if local_blas and self.count > 1 and not brief else 1
        if self.count <= rivals or len(tasks) == 1 or brief:
            return (function(shared, task) for task in tasks)
        outcomes = self._dispatch(function, shared, tasks)
        return _with_serial_blas(outcomes) if local_blas else outcomes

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


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> int:
    return min((library["num_threads"] for library in _blas().info()), default=1)


def _with_serial_blas(outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    """Hold BLAS to one thread meanwhile, or its threads would compete with the tasks' own."""
    # The limit is global, and two callers restoring each other's would leave it in place.
    if not _limiting_blas.acquire(blocking=False):
        yield from outcomes
        return
    try:
        with _blas().limit(limits=1):
            yield from outcomes
    finally:
        _limiting_blas.release()


def on_blas_threads(
    function: Callable[[Task], Outcome], tasks: Sequence[Task]
) -> Iterator[Outcome]:
    """Give each of the threads that BLAS would use a task of its own; outcomes come in order.

    That also spreads the steps between the products, and products too narrow for BLAS to split.
    """
    threads = _blas_threads()

    def outcomes() -> Iterator[Outcome]:
        with ThreadPoolExecutor(threads) as pool:
            # A few tasks at a time, so that outcomes cannot pile up and Ctrl-C finds few to finish.
            running: deque[Future[Outcome]] = deque()
            for task in tasks:
                running.append(pool.submit(function, task))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    worthwhile = 1 < threads <= min(len(tasks), _MOST_BLAS_TASKS)
    return _with_serial_blas(outcomes()) if worthwhile else map(function, tasks)
