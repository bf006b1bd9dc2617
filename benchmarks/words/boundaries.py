"""Compares the product's word times with a reference."""

import re
from collections.abc import Iterator, Sequence

from benchmarks.words.outcomes import Outcome
from benchmarks.words.tokens import WordTime


def list_boundary_errors(outcome: Outcome, reference: Sequence[WordTime]) -> Iterator[float]:
    """Yield the signed error in seconds of each start and end at a character offset that the reference also has."""
    starts = {word["start_offset"]: word["start"] for word in reference}
    ends = {word["end_offset"]: word["end"] for word in reference}
    offset = 0
    for word in outcome.take.get("words") or ():
        text = re.sub(r"^\W+|\W+$", "", word["text"])
        start_offset = outcome.recording.text.index(text, offset)
        offset = start_offset + len(text)
        if start_offset in starts:
            yield word["start"] - starts[start_offset]
        if offset in ends:
            yield word["end"] - ends[offset]
