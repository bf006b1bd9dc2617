"""Checks for the flags that need a listener. Such a take ranks below unflagged takes and above damaged ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from curation.messages.message import Message
from curation.rules.features import MeasuredTake
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.speaker_stats import SpeakerStats, compute_sibling_median

# The pace of a long line varies less, so its limit is lower.
_SYLLABLE_COUNTS, _MAX_PACE_FACTORS = (5, 12), (1.75, 1.45)


def detect_warnings(take: MeasuredTake, stats: SpeakerStats, sibling_takes: Sequence[MeasuredTake]) -> list[Flag]:
    return [*_detect_pace(take, stats, sibling_takes)]


def build_duplicate_flag(other_take_id: int) -> Flag:
    message = Message("flag.duplicate", "It is the very same audio as take {take_id}.", take_id=other_take_id)
    return Flag(FlagName.DUPLICATE, message, other_take_id)


def _detect_pace(take: MeasuredTake, stats: SpeakerStats, sibling_takes: Sequence[MeasuredTake]) -> Iterator[Flag]:
    emotion_stats = stats.get_emotion_stats(take, 3)
    group = emotion_stats or stats.overall
    sibling_pace = compute_sibling_median(sibling_takes, lambda sibling: sibling.pace)
    if not (median_pace := sibling_pace or (group and group.medians.pace)):
        return
    factor = take.pace / median_pace
    syllable_count = take.pace * take.features.speaking_seconds if sibling_pace or emotion_stats else 0
    max_factor = np.interp(syllable_count, _SYLLABLE_COUNTS, _MAX_PACE_FACTORS)
    if factor >= max_factor:
        message = Message("flag.too_fast", "It is much faster than this speaker's comparable takes.")
        yield Flag(FlagName.PACE, message, factor)
    elif factor <= 1 / max_factor:
        message = Message("flag.too_slow", "It is much slower than this speaker's comparable takes.")
        yield Flag(FlagName.PACE, message, factor)
