"""Background tasks, such as requests to a remote engine, that run while the worker measures."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Generic, TypeVar

T = TypeVar("T")


class BackgroundTasks(Generic[T]):
    """Uses daemon threads, since an executor would delay Ctrl+C until a slow server had responded."""

    def __init__(self) -> None:
        self._contexts: dict[Future[BaseException | None], T] = {}

    @property
    def running_count(self) -> int:
        return len(self._contexts)

    def list_contexts(self) -> list[T]:
        return list(self._contexts.values())

    def submit_task(self, context: T, task: Callable[[], object]) -> None:
        def run_task() -> None:
            try:
                task()
            except BaseException as error:
                future.set_result(error)
            else:
                future.set_result(None)

        future: Future[BaseException | None] = Future()
        self._contexts[future] = context
        threading.Thread(target=run_task, daemon=True).start()

    def pop_completed_tasks(self) -> list[tuple[T, BaseException | None]]:
        """Return the context of each completed task, with its exception or None."""
        return [(self._contexts.pop(future), future.result()) for future in list(self._contexts) if future.done()]

    def wait_for_any_task(self, timeout_seconds: float) -> None:
        wait(self._contexts, timeout_seconds, FIRST_COMPLETED)
