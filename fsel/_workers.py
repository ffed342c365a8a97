"""Running tasks in this thread, or through joblib."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# joblib looks for finished tasks every 10 ms, so threads only delay work that is shorter than this.
_SHORTEST_FOR_THREADS = 0.03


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
        return self._sharing_blas(outcomes) if uses_blas and not self.configured else outcomes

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

    def _sharing_blas(self, outcomes: Iterator[Any]) -> Iterator[Any]:
        """Divide BLAS's own threads among the workers, which would otherwise compete for cores."""
        from threadpoolctl import ThreadpoolController

        blas = ThreadpoolController().select(user_api="blas")
        threads = max((library["num_threads"] for library in blas.info()), default=1)
        with blas.limit(limits=max(1, threads // self.count)):
            yield from outcomes
