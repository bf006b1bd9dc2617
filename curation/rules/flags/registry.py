"""Every flag, with its severity, label and description. The rules, the page and the manual all read `FLAGS`."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from curation.messages.message import Message
from curation.rules.features import Span


class FlagName(StrEnum):
    CLIPPED = "clipped"
    CUT_OFF = "cut_off"
    ELONGATED = "elongated"
    EXTRA_SOUND = "extra_sound"
    CLICK = "click"
    CUT_START = "cut_start"
    DROPOUT = "dropout"
    HUM = "hum"
    MUSIC = "music"
    MUFFLED = "muffled"
    ARTEFACT = "artefact"
    LONG_PAUSE = "long_pause"
    NOISY = "noisy"
    ROUGH = "rough"
    ROOM = "room"
    OTHER_VOICE = "other_voice"
    VOICE_DRIFT = "voice_drift"
    WRONG_WORDS = "wrong_words"
    GARBLED = "garbled"
    SILENT = "silent"
    FLAT = "flat"
    PACE = "pace"
    OFF_EMOTION = "off_emotion"
    SHARED_FAULT = "shared_fault"
    DUPLICATE = "duplicate"
    STALE = "stale"


class Severity(IntEnum):
    """Takes rank by ascending severity. Only a take with `NONE` may be approved unheard."""

    NONE = 0
    SHARED = 1  # Below the warnings, which must still order the takes if all of them have it.
    WARNING = 2
    WRONG_WORDS = 3
    DAMAGE = 4  # Also excludes the take from the baseline.


@dataclass(frozen=True)
class FlagDefinition:
    severity: Severity
    label: Message
    description: Message


@dataclass(frozen=True)
class Flag:
    """A fault found in one take."""

    name: FlagName
    message: Message
    value: float | None = None
    span: Span | None = None
    shared_names: tuple[FlagName, ...] = ()  # The faults that a `shared_fault` stands for.


FLAGS: dict[FlagName, FlagDefinition] = {
    FlagName.CLIPPED: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.clipped_label", "clipped"),
        Message("flag.clipped_description", "The waveform's peaks are clipped, so the speech distorts."),
    ),
    FlagName.CUT_OFF: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.cut_off_label", "cut off"),
        Message("flag.cut_off_description", "The audio ends while the voice is still sounding."),
    ),
    FlagName.ELONGATED: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.elongated_label", "elongated"),
        Message("flag.elongated_description", "A word or the last sound is held longer than the script asks for."),
    ),
    FlagName.EXTRA_SOUND: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.extra_sound_label", "extra sound"),
        Message("flag.extra_sound_description", "The take has a word or another sound that is not in the script."),
    ),
    FlagName.CLICK: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.click_label", "click"),
        Message("flag.click_description", "A pop or click comes before the speech, or alone in a pause."),
    ),
    FlagName.CUT_START: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.cut_start_label", "cut start"),
        Message("flag.cut_start_description", "The audio begins inside a syllable."),
    ),
    FlagName.DROPOUT: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.dropout_label", "drop-out"),
        Message("flag.dropout_description", "The sound breaks off for a moment inside a word."),
    ),
    FlagName.HUM: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.hum_label", "hum"),
        Message("flag.hum_description", "A hum, buzz or steady tone lies under the speech."),
    ),
    FlagName.MUSIC: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.music_label", "music"),
        Message("flag.music_description", "Music plays behind the voice."),
    ),
    FlagName.MUFFLED: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.muffled_label", "muffled"),
        Message("flag.muffled_description", "The voice lacks high frequencies."),
    ),
    FlagName.ARTEFACT: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.artefact_label", "artefact"),
        Message("flag.artefact_description", "The sound is unnatural in a way that no other flag names."),
    ),
    FlagName.LONG_PAUSE: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.long_pause_label", "long pause"),
        Message("flag.long_pause_description", "The voice pauses for longer than the script allows."),
    ),
    FlagName.NOISY: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.noisy_label", "noisy"),
        Message("flag.noisy_description", "The take has more background noise than the speaker's other takes."),
    ),
    FlagName.ROUGH: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.rough_label", "rough"),
        Message("flag.rough_description", "The voice is hoarser than in the speaker's other takes."),
    ),
    FlagName.ROOM: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.room_label", "room"),
        Message("flag.room_description", "The take has more reverberation than the speaker's other takes."),
    ),
    FlagName.OTHER_VOICE: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.other_voice_label", "other voice"),
        Message("flag.other_voice_description", "The voice differs from that of the speaker's other takes."),
    ),
    FlagName.VOICE_DRIFT: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.voice_drift_label", "voice drift"),
        Message("flag.voice_drift_description", "The two halves of the take differ in voice."),
    ),
    FlagName.WRONG_WORDS: FlagDefinition(
        Severity.WRONG_WORDS,
        Message("flag.wrong_words_label", "wrong words"),
        Message(
            "flag.wrong_words_description", "The audio has another word than the script, lacks one, or repeats one."
        ),
    ),
    FlagName.GARBLED: FlagDefinition(
        Severity.DAMAGE,
        Message("flag.garbled_label", "garbled"),
        Message(
            "flag.garbled_description",
            "The speech is so unclear that Whisper wrote its words only because they fit the sentence.",
        ),
    ),
    FlagName.SILENT: FlagDefinition(
        Severity.WARNING,
        Message("flag.silent_label", "silent"),
        Message("flag.silent_description", "Nothing is audible, so the take fails the gate."),
    ),
    FlagName.FLAT: FlagDefinition(
        Severity.WARNING,
        Message("flag.flat_label", "flat"),
        Message("flag.flat_description", "A take of an emotional line sounds close to the speaker's neutral."),
    ),
    FlagName.PACE: FlagDefinition(
        Severity.WARNING,
        Message("flag.pace_label", "pace"),
        Message("flag.pace_description", "The take is much faster or slower than the speaker's comparable takes."),
    ),
    FlagName.OFF_EMOTION: FlagDefinition(
        Severity.WARNING,
        Message("flag.off_emotion_label", "off emotion"),
        Message("flag.off_emotion_description", "The take sounds like another emotion than that of its line."),
    ),
    FlagName.SHARED_FAULT: FlagDefinition(
        Severity.SHARED,
        Message("flag.shared_fault_label", "shared fault"),
        Message("flag.shared_fault_description", "The take has a fault that most of the speaker's takes have."),
    ),
    FlagName.DUPLICATE: FlagDefinition(
        Severity.WARNING,
        Message("flag.duplicate_label", "duplicate"),
        Message("flag.duplicate_description", "Another take has the same audio."),
    ),
    FlagName.STALE: FlagDefinition(
        Severity.WARNING,
        Message("flag.stale_label", "stale"),
        Message(
            "flag.stale_description",
            "The text, anchor or voice that the take was made for has changed, so it is not ranked.",
        ),
    ),
}
DAMAGE_FLAGS = frozenset(name for name, definition in FLAGS.items() if definition.severity is Severity.DAMAGE)


def is_damaged(flag_names: Iterable[str]) -> bool:
    return not DAMAGE_FLAGS.isdisjoint(flag_names)


def has_wrong_words(flag_names: Iterable[str]) -> bool:
    return any(FLAGS[FlagName(name)].severity is Severity.WRONG_WORDS for name in flag_names)


def get_severity(flag_names: Iterable[str]) -> Severity:
    """Return the highest severity among `flag_names`."""
    return max((FLAGS[FlagName(name)].severity for name in flag_names), default=Severity.NONE)
