"""Running tasks in this thread, in several, or on the joblib backend that the user configured.

Outcomes come from generators. Loop over them without naming them: an exception then closes them at
once, which stops the work, whereas a traceback would keep a named one running.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_SHORTEST_FOR_THREADS = 0.005  # seconds; starting threads only delays shorter work
_SECONDS_TO_LOAD_NUMBA = 0.7  # with a kernel from its cache
_MOST_BLAS_TASKS = 8  # each holds a batch of rows in memory; with more threads, leave it to BLAS

_limiting_blas = Lock()


@dataclass(frozen=True)
class Workers:
    count: int = 1
    remote: bool = False  # the user chose a joblib backend other than threads

    @classmethod
    def requested(cls, parallel: bool, n_cores: int) -> "Workers":
        if not parallel:
            return cls()
        import joblib

        backend = _joblib_backend()
        remote = type(backend) is not joblib.parallel.ThreadingBackend
        return cls(min(n_cores, backend.effective_n_jobs(-1)), remote)

    def local(self) -> "Workers":
        """For work that is not worth sending the data for."""
        return Workers() if self.remote else self

    def map(
        self,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        seconds: float,
        uses_blas: bool = False,
    ) -> Iterable[Outcome]:
        """The outcomes in the order of the tasks. `seconds` guesses their time on one core."""
        if self.count > 1 and len(tasks) > 1:
            if self.remote:
                return self._through_joblib(function, shared, tasks)
            # If BLAS has as many threads, it spreads the products as far, and with less overhead.
            left_to_blas = uses_blas and (blas_threads() or self.count) >= self.count
            if seconds >= _SHORTEST_FOR_THREADS and not left_to_blas:
                return _in_threads(partial(function, shared), tasks, self.count)
        return (function(shared, task) for task in tasks)

    def _through_joblib(
        self, function: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        import joblib

        backend = _joblib_backend()
        if hasattr(backend, "client"):
            shared = _lodged_with_dask(backend.client, shared)
        has_idle_workers = self.count < backend.effective_n_jobs(-1)
        run = joblib.Parallel(
            n_jobs=self.count,
            batch_size=1,
            # A cluster runs all that it is handed, whatever n_jobs says.
            pre_dispatch=self.count if has_idle_workers else 3 * self.count,
            return_as="generator" if backend.supports_return_generator else "list",
        )
        yield from run(joblib.delayed(function)(shared, task) for task in tasks)


class Compilation:
    """When to compile work that NumPy can also do: once NumPy would have spent as long on it.

    A process then never takes over twice as long as with the better choice, and small calls do not
    wait for numba. The seconds are estimated from counts, not read from a clock.
    """

    seconds = 0.0

    def repays(self, seconds: float) -> bool:
        self.seconds += seconds
        return self.seconds > _SECONDS_TO_LOAD_NUMBA


def _joblib_backend() -> Any:
    import joblib

    return joblib.parallel.get_active_backend(prefer="threads")[0]


def _lodged_with_dask(client: Any, shared: object) -> Any:
    """Send data as a task, which the scheduler can run again. Scattered data dies with a worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_unchanged, shared, key=f"fsel-data-{uuid4().hex}")


def _unchanged(value: Shared) -> Shared:
    return value


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """0 for a BLAS that can be neither asked nor limited, such as Apple's Accelerate."""
    return min((library["num_threads"] for library in _blas().info()), default=0)


def on_blas_threads(
    function: Callable[[Task], Outcome], tasks: Sequence[Task]
) -> Iterator[Outcome]:
    """Give each of the threads that BLAS would use a task of its own; outcomes come in order.

    That also spreads the steps between the products, and products too narrow for BLAS to split.
    """
    threads = blas_threads()
    worthwhile = 1 < threads <= min(len(tasks), _MOST_BLAS_TASKS)
    return _in_threads(function, tasks, threads) if worthwhile else map(function, tasks)


@contextmanager
def blas_held_to(n_threads: int) -> Iterator[Callable[[], object] | None]:
    """While other threads work, with which BLAS's would compete. It yields a way to do so again."""
    with ExitStack() as stack:
        limit = None
        # Most builds have one limit, and two callers restoring each other's would leave it set.
        if _limiting_blas.acquire(blocking=False):
            stack.callback(_limiting_blas.release)
            limit = partial(_blas().limit, limits=max(n_threads, 1))
            stack.enter_context(limit())
        yield limit


def _in_threads(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], n_threads: int
) -> Iterator[Outcome]:
    with blas_held_to(1) as limit, ExitStack() as stack:
        # OpenMP builds have a limit for each thread, so each sets its own too.
        pool = ThreadPoolExecutor(n_threads, initializer=limit)
        stack.callback(pool.shutdown, cancel_futures=True)
        running: deque[Future[Outcome]] = deque()
        for task in tasks:
            running.append(pool.submit(copy_context().run, function, task))
            if len(running) > 2 * n_threads:  # or outcomes could pile up
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
