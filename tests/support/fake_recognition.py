"""Word evidence for the fake measurement pipelines."""

import re
from collections.abc import Callable, Sequence

from models.recogniser.result import Comparison, WordEvidence

_TOKEN = re.compile(r"\s*(?:[\u3000-\u9fff]|[^\s\u3000-\u9fff]+)")  # One CJK character, or one word.
_DECISIVE_LOG_ODDS = 20.0


def build_word_evidence(
    transcript: str,
    speech: tuple[float, float],
    comparisons: Sequence[Comparison],
    is_misheard: Callable[[Comparison], bool] = lambda _: False,
) -> WordEvidence:
    """Spread the tokens evenly over `speech`. The audio favours the transcript, except where `is_misheard`."""
    offsets = [match.span() for match in _TOKEN.finditer(transcript)]
    step = (speech[1] - speech[0]) / max(1, len(offsets))
    times = [round(speech[0] + index * step, 3) for index in range(len(offsets) + 1)]
    return {
        "tokens": [(start, end, times[index], 0.95) for index, (start, end) in enumerate(offsets)],
        "sounds": [(*speech, 0.0)] if speech[1] > speech[0] else [],
        "comparisons": [(pair, (0.1 if is_misheard(pair) else _DECISIVE_LOG_ODDS, 0.0, 0.0)) for pair in comparisons],
        "copies": [],
        "repairs": [],
    }
