"""The stored schemas of `decisions.before` and `decisions.after`, by action. Decisions are immutable, so keys stay."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, NotRequired, Protocol, TypeAlias, TypedDict, cast

from db.tables import Decision, Speaker

KeyPath = tuple[str, ...]  # The location of a value in `takeroom.toml`, such as ("gate", "ratio").
TomlValue: TypeAlias = "str | float | bool | Sequence[TomlValue] | Mapping[str, TomlValue]"
SettingsChanges = Mapping[KeyPath, "TomlValue | None"]  # None removes the key.
StoredValues = dict[str, object]


class HasLineText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def marked_text(self) -> str | None: ...
    @property
    def reading(self) -> str | None: ...
    @property
    def draft(self) -> bool: ...
    @property
    def imported_text(self) -> str | None: ...


class LineText(NamedTuple):
    """The values that an EDIT decision replaced."""

    text: str
    marked_text: str | None
    reading: str | None
    draft: bool
    imported_text: str | None
    label_texts: Sequence[tuple[int, str | None]]  # The take ids and label texts that an import replaced.


class SpeakerVoice(NamedTuple):
    """The values that a SPEAKER decision changes."""

    engine: str | None
    voice: str | None
    reference_digest: str | None
    reference_text: str | None


class SpeakerChange(NamedTuple):
    speaker_id: int
    before: SpeakerVoice
    after: SpeakerVoice


class _StoredLineText(TypedDict):
    text: str
    marked_text: str | None
    reading: str | None
    draft: bool
    imported_text: str | None
    label_texts: NotRequired[Sequence[tuple[int, str | None]]]


class _StoredSpeakerVoice(TypedDict):
    id: NotRequired[int]  # Only in `before`.
    engine: str | None
    voice: str | None
    reference_digest: str | None
    reference_text: str | None


class _StoredNeutralMark(TypedDict):
    named_neutral: bool


class _StoredSpeakerFault(TypedDict):
    speaker_id: int
    flag: str


class _StoredSettings(TypedDict):
    settings: Sequence[tuple[Sequence[str], "TomlValue | None"]]


def encode_line_text(line: HasLineText, label_texts: Iterable[tuple[int, str | None]] = ()) -> StoredValues:
    stored: _StoredLineText = {
        "text": line.text,
        "marked_text": line.marked_text,
        "reading": line.reading,
        "draft": line.draft,
        "imported_text": line.imported_text,
    }
    if label_text_list := list(label_texts):
        stored["label_texts"] = label_text_list
    return dict(stored)


def decode_line_text(decision: Decision) -> LineText:
    stored = cast(_StoredLineText, decision.before)
    return LineText(
        text=stored["text"],
        marked_text=stored["marked_text"],
        reading=stored["reading"],
        draft=stored["draft"],
        imported_text=stored["imported_text"],
        label_texts=stored.get("label_texts", ()),
    )


def get_speaker_voice(speaker: Speaker) -> SpeakerVoice:
    return SpeakerVoice(speaker.engine, speaker.voice, speaker.reference_digest, speaker.reference_text)


def encode_speaker_change(change: SpeakerChange) -> tuple[StoredValues, StoredValues]:
    """Return `before` and `after`."""
    return {**_encode_speaker_voice(change.before), "id": change.speaker_id}, dict(_encode_speaker_voice(change.after))


def decode_speaker_change(decision: Decision) -> SpeakerChange:
    before, after = cast(_StoredSpeakerVoice, decision.before), cast(_StoredSpeakerVoice, decision.after)
    return SpeakerChange(before["id"], _decode_speaker_voice(before), _decode_speaker_voice(after))


def encode_neutral_mark(is_neutral: bool) -> StoredValues:
    return dict(_StoredNeutralMark(named_neutral=is_neutral))


def decode_neutral_mark(decision: Decision) -> bool:
    """Return the value that a NEUTRAL decision replaced."""
    return cast(_StoredNeutralMark, decision.before)["named_neutral"]


def encode_speaker_fault(speaker_id: int, flag_name: str) -> StoredValues:
    """Return `after` of an ACCEPT_FAULT or WITHDRAW_ACCEPTANCE decision."""
    return dict(_StoredSpeakerFault(speaker_id=speaker_id, flag=flag_name))


def decode_speaker_fault(decision: Decision) -> tuple[int, str]:
    stored = cast(_StoredSpeakerFault, decision.after)
    return stored["speaker_id"], stored["flag"]


def encode_settings_changes(changes: SettingsChanges) -> StoredValues:
    return dict(_StoredSettings(settings=list(changes.items())))


def decode_settings_changes(stored: Mapping[str, object] | None) -> SettingsChanges:
    """`stored` is `before` or `after` of a SETTINGS decision."""
    return {tuple(path): value for path, value in cast(_StoredSettings, stored)["settings"]}


def _encode_speaker_voice(values: SpeakerVoice) -> _StoredSpeakerVoice:
    return {
        "engine": values.engine,
        "voice": values.voice,
        "reference_digest": values.reference_digest,
        "reference_text": values.reference_text,
    }


def _decode_speaker_voice(stored: _StoredSpeakerVoice) -> SpeakerVoice:
    return SpeakerVoice(
        engine=stored["engine"],
        voice=stored["voice"],
        reference_digest=stored["reference_digest"],
        reference_text=stored["reference_text"],
    )
