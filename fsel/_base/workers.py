"""Running tasks in this thread, in several threads, or on the joblib backend that the user chose.

The outcomes of the tasks come from generators. Loop over such a generator without assigning it to a
variable. An exception then closes it at once, which stops the work. A traceback would keep the
variable alive, and the work running.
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

# In seconds. Starting threads would only delay shorter work.
_SHORTEST_FOR_THREADS = 0.005
# The time to import numba and load a kernel from its cache.
_SECONDS_TO_LOAD_NUMBA = 0.7
# Each running task holds a batch of rows in memory, so more threads than this are left to BLAS.
_MOST_BLAS_TASKS = 8

_limiting_blas = Lock()


@dataclass(frozen=True)
class Workers:
    """How many workers run the tasks, and whether the data must be sent to them."""

    count: int = 1
    remote: bool = False  # the user chose a joblib backend other than threads

    @classmethod
    def requested(cls, parallel: bool, n_cores: int) -> "Workers":
        """Return the workers that these arguments and the active joblib backend ask for."""
        if not parallel:
            return cls()
        import joblib

        backend = _joblib_backend()
        remote = type(backend) is not joblib.parallel.ThreadingBackend
        return cls(min(n_cores, backend.effective_n_jobs(-1)), remote)

    def local(self) -> "Workers":
        """Return workers in this process, for work that does not repay sending the data."""
        return Workers() if self.remote else self

    def map(
        self,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        seconds: float,
        uses_blas: bool = False,
    ) -> Iterable[Outcome]:
        """Yield `function(shared, task)` for each task, in the order of the tasks.

        `seconds` estimates the time of all the tasks on one core. `uses_blas` says that most of it
        is spent in matrix products.
        """
        if self.count > 1 and len(tasks) > 1:
            if self.remote:
                return self._through_joblib(function, shared, tasks)
            left_to_blas = uses_blas and self._blas_has_as_many_threads()
            if seconds >= _SHORTEST_FOR_THREADS and not left_to_blas:
                return _in_threads(partial(function, shared), tasks, self.count)
        return (function(shared, task) for task in tasks)

    def _blas_has_as_many_threads(self) -> bool:
        """Return whether BLAS spreads a product as widely as these workers, with less overhead.

        A BLAS that cannot be asked is assumed to do so. It could not be limited either, so its
        threads would compete with the workers.
        """
        n_threads = blas_threads()
        return n_threads == 0 or n_threads >= self.count

    def _through_joblib(
        self, function: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        """Yield the outcomes in order, from the active joblib backend."""
        import joblib

        backend = _joblib_backend()
        if hasattr(backend, "client"):
            shared = _lodged_with_dask(backend.client, shared)

        # A cluster runs every task that it is handed, whatever n_jobs says. So if it has more
        # workers than were asked for, no tasks are queued ahead.
        has_idle_workers = self.count < backend.effective_n_jobs(-1)
        run = joblib.Parallel(
            n_jobs=self.count,
            batch_size=1,
            pre_dispatch=self.count if has_idle_workers else 3 * self.count,
            return_as="generator" if backend.supports_return_generator else "list",
        )
        yield from run(joblib.delayed(function)(shared, task) for task in tasks)


class Compilation:
    """Decides when to switch from NumPy to a compiled kernel that does the same work.

    The switch comes once NumPy's total time would exceed the time to load numba. A process then
    never takes over twice as long as with the better choice, and small calls do not wait for
    numba. The seconds are estimated from counts, not read from a clock.
    """

    seconds = 0.0

    def repays(self, seconds: float) -> bool:
        """Add work that would take NumPy `seconds`, and return whether to use the kernel."""
        self.seconds += seconds
        return self.seconds > _SECONDS_TO_LOAD_NUMBA


def _joblib_backend() -> Any:
    """Return the joblib backend that the user configured, or else the one with threads."""
    import joblib

    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    return backend


def _lodged_with_dask(client: Any, shared: object) -> Any:
    """Send `shared` to a Dask cluster once, and return a future that stands for it.

    It is sent as a task, which the scheduler can run again. Data from `client.scatter` would be
    lost if its worker died.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_identity, shared, key=f"fsel-data-{uuid4().hex}")


def _identity(value: Shared) -> Shared:
    """Return `value` unchanged."""
    return value


@cache
def _blas() -> Any:
    """Return threadpoolctl's controller of the loaded BLAS libraries."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """Return the number of threads that BLAS uses.

    It is 0 for a BLAS that can be neither asked nor limited, such as Apple's Accelerate.
    """
    return min((library["num_threads"] for library in _blas().info()), default=0)


def on_blas_threads(
    function: Callable[[Task], Outcome], tasks: Sequence[Task]
) -> Iterator[Outcome]:
    """Yield `function(task)` for each task in order, on as many threads as BLAS would use.

    Unlike BLAS's own threads, these also share the steps between the matrix products, and products
    that are too narrow for BLAS to split.
    """
    n_threads = blas_threads()
    if 1 < n_threads <= min(len(tasks), _MOST_BLAS_TASKS):
        return _in_threads(function, tasks, n_threads)
    return map(function, tasks)


@contextmanager
def blas_held_to(n_threads: int) -> Iterator[Callable[[], object] | None]:
    """Limit BLAS to `n_threads` within this context, so that it does not compete with others.

    The context's value is a function that sets the same limit from another thread. It is None if
    another caller is limiting BLAS already, and then nothing is changed.
    """
    with ExitStack() as stack:
        set_limit = None
        # Most builds have one limit for the whole process. If two callers each restored the value
        # that the other had set, the limit would stay on for good.
        if _limiting_blas.acquire(blocking=False):
            stack.callback(_limiting_blas.release)
            set_limit = partial(_blas().limit, limits=max(n_threads, 1))
            stack.enter_context(set_limit())
        yield set_limit


def _in_threads(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], n_threads: int
) -> Iterator[Outcome]:
    """Yield `function(task)` for each task in order, from a pool of threads."""
    with blas_held_to(1) as set_limit, ExitStack() as stack:
        # OpenMP builds of BLAS have a limit for each thread, so each thread sets its own too.
        pool = ThreadPoolExecutor(n_threads, initializer=set_limit)
        stack.callback(pool.shutdown, cancel_futures=True)

        running: deque[Future[Outcome]] = deque()
        for task in tasks:
            running.append(pool.submit(copy_context().run, function, task))
            # Submit only a few tasks ahead, or their outcomes could pile up in memory.
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
