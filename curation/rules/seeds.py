"""Seeds for generated takes."""

import hashlib
import json
from collections.abc import Container
from itertools import count

_MAX_SEED = 2**31 - 1  # Some servers store a seed as a signed 32-bit integer.


def derive_seed(speaker: str, emotion: str, text: str, attempt: int) -> int:
    """Return a seed that is equal across projects but differs by line, since equal seeds give correlated durations.

    It is never 0, which some engines interpret as "no seed".
    """
    digest = hashlib.sha256(json.dumps([speaker, emotion, text, attempt]).encode()).digest()
    return 1 + int.from_bytes(digest[:8]) % _MAX_SEED


def get_next_seed(speaker: str, emotion: str, text: str, used_seeds: Container[str | None]) -> str:
    """Return the seed of the first attempt that is not in `used_seeds`."""
    seeds = (str(derive_seed(speaker, emotion, text, attempt)) for attempt in count(1))
    return next(seed for seed in seeds if seed not in used_seeds)
