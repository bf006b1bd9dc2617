"""Maps an I/O-bound function over many items in a thread pool."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from more_itertools import chunked

T = TypeVar("T")
U = TypeVar("U")
_THREAD_COUNT = 8  # Decoding, hashing and disk I/O all release the GIL.
_BATCH_SIZE = 256  # Bounds the number of results held in memory.


def map_in_threads(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Yield the results in the order of `items`."""
    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        for batch in chunked(items, _BATCH_SIZE):
            yield from pool.map(function, batch)
