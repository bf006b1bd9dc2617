"""Caches the replies to recent steps, so that a step that the page resends after a timeout runs once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping

from curation.errors import TakeroomError

Reply = Mapping[str, object]  # JSON that may also contain messages and audio paths. `static/api.d.ts` has the schemas.

_MAX_CACHED_REPLIES = 10_000


class StepInProgressError(TakeroomError):
    """An earlier request with this step id has not finished."""


class ReplyCache:
    def __init__(self) -> None:
        self._replies: OrderedDict[Hashable, Reply] = OrderedDict()
        self._running_keys: set[Hashable] = set()
        self._lock = threading.Lock()

    def run_once(self, key: Hashable, run_step: Callable[[], Reply]) -> Reply:
        """A step that raises is not cached. A concurrent duplicate raises, since waiting would block a thread."""
        with self._lock:
            if key in self._replies:
                return self._replies[key]
            if key in self._running_keys:
                raise StepInProgressError("room.step_in_progress", "The server is still working on this step.")
            self._running_keys.add(key)
        try:
            reply = run_step()
            with self._lock:
                self._replies[key] = reply
                if len(self._replies) > _MAX_CACHED_REPLIES:
                    self._replies.popitem(last=False)
            return reply
        finally:
            with self._lock:
                self._running_keys.remove(key)
