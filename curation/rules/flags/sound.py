"""Checks for the faults of the sound that exact measurements and the fault detector find."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from curation.messages.message import Message
from curation.rules.features import AcousticFeatures, Finding
from curation.rules.flags.registry import Flag, FlagName
from curation.rules.speaker_stats import SpeakerStats


class Limits(NamedTuple):
    """The threshold is `margin` plus `slope` times the score of the speaker's better takes, from `low` to `high`."""

    low: float
    high: float
    margin: float
    slope: float = 1.0

    def compute_threshold(self, reference: float | None) -> float:
        if reference is None:
            return (self.low + self.high) / 2
        return min(self.high, max(self.low, self.slope * reference + self.margin))


class _Check(NamedTuple):
    flag_name: FlagName
    describe: Callable[[Finding, AcousticFeatures], Message]


# By the keys of `AcousticFeatures.get_fault_scores`.
SOUND_LIMITS = {
    "click": Limits(-8, -8, 10),
    "start": Limits(-19, -14, 12),
    "tone": Limits(-29, -28.5, 8),
    "gap": Limits(41, 41, 10),
    "dropout": Limits(2, 2, 4),
    "music": Limits(-1, 1, 4.5),
    "muffling": Limits(-2, 1, 3.5),
    "garble": Limits(-2.5, 0, 3),
    "artefact": Limits(1.5, 6, 9, 1.5),  # The scores of a voice that the detector doubts also vary more.
}


def _describe_dropout(finding: Finding, _: AcousticFeatures) -> Message:
    return Message("flag.dropout", "The sound drops out at {seconds:.1f} s.", seconds=finding.start)


_CHECKS = {
    "click": _Check(
        FlagName.CLICK,
        lambda finding, _: Message("flag.click", "It has a click at {seconds:.1f} s.", seconds=finding.start),
    ),
    "start": _Check(FlagName.CUT_START, lambda *_: Message("flag.cut_start", "It begins inside a syllable.")),
    "tone": _Check(
        FlagName.HUM,
        lambda finding, features: Message(
            "flag.hum",
            "It has a steady tone of {hz:.0f} Hz, {decibels:.0f} dB under the speech.",
            hz=features.tone_hz,
            decibels=-finding.value,
        ),
    ),
    "gap": _Check(FlagName.DROPOUT, _describe_dropout),
    "dropout": _Check(FlagName.DROPOUT, _describe_dropout),
    "music": _Check(FlagName.MUSIC, lambda *_: Message("flag.music", "Music seems to play behind the voice.")),
    "muffling": _Check(
        FlagName.MUFFLED, lambda *_: Message("flag.muffled", "It is muffled: the high frequencies are missing.")
    ),
    "garble": _Check(
        FlagName.GARBLED,
        lambda *_: Message("flag.garbled_sound", "The speech is garbled or slurred, as by an extreme engine setting."),
    ),
    "artefact": _Check(
        FlagName.ARTEFACT,
        lambda finding, _: Message(
            "flag.artefact",
            "It sounds unnatural from {start:.1f} s to {end:.1f} s.",
            start=finding.start,
            end=finding.end,
        ),
    ),
}
SOUND_FLAG_NAMES = {key: check.flag_name for key, check in _CHECKS.items()}
_SPECIFIC_FLAG_NAMES = {*SOUND_FLAG_NAMES.values(), FlagName.NOISY, FlagName.ROOM, FlagName.ROUGH, FlagName.CLIPPED} - {
    FlagName.ARTEFACT
}


def detect_sound_faults(features: AcousticFeatures, stats: SpeakerStats) -> Iterator[Flag]:
    if features.sound is None:
        return
    for key, finding in features.sound._asdict().items():
        limits = SOUND_LIMITS.get(key)
        if limits and finding.value > limits.compute_threshold(stats.get_fault_reference(key)):
            yield Flag(_CHECKS[key].flag_name, _CHECKS[key].describe(finding, features), finding.value, finding[1:])


def remove_explained_artefact(flags: Sequence[Flag]) -> list[Flag]:
    """The general detector also finds the faults that have a flag of their own."""
    is_explained = any(flag.name in _SPECIFIC_FLAG_NAMES for flag in flags)
    return [flag for flag in flags if not (is_explained and flag.name is FlagName.ARTEFACT)]
