"""Validates entries, resolves their speakers and emotions, and converts them to rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from curation.formats.readers.entry import Entry
from curation.ingest.mappings import EmotionMappings
from curation.ingest.plan import Row
from curation.ingest.result import ImportResult
from curation.ingest.script_ids import IdConflict
from curation.messages.message import Message
from curation.rules import languages, script_checks
from curation.rules.emotions import NEUTRAL, NO_EMOTION, get_comparison_key
from curation.rules.sanitizing import FIELD_SUBJECTS, sanitize_text

DEFAULT_SPEAKER = "default"
_NO_WORDS_REASON = Message("import.no_words", "The row has no words to speak.")


@dataclass(frozen=True)
class ImportOptions:
    speaker: str = ""  # For rows without a speaker. Empty for DEFAULT_SPEAKER.
    emotion: str = ""  # For rows without an emotion.
    emotion_mapping: Mapping[str, str] = field(default_factory=dict)  # From a label in the source to an emotion.
    directory_levels: tuple[str, ...] = ()  # Values of `DirectoryLevel`, outermost first. Empty to infer them.
    group_by_text: bool = False  # Files with one text are takes of one line.
    encoding: str = ""  # See `ReadOptions`.
    columns: Mapping[str, str] = field(default_factory=dict)  # See `ReadOptions`.
    id_conflict: IdConflict = IdConflict.AUTO


def validate_entries(
    entries: Iterable[Entry],
    options: ImportOptions,
    language: str,
    stored_speakers: Iterable[str],
    stored_emotions: Iterable[str],
    mappings: EmotionMappings,
    result: ImportResult,
) -> Iterator[Row]:
    """Yield a row for each valid entry, and add the others to `result`. A name is given its stored spelling."""
    speakers_by_key = {get_comparison_key(name): name for name in stored_speakers}
    emotions_by_key = {get_comparison_key(name): name for name in stored_emotions}
    default_speaker = sanitize_text(options.speaker, FIELD_SUBJECTS["speaker"]) or DEFAULT_SPEAKER
    default_emotion = sanitize_text(options.emotion, FIELD_SUBJECTS["emotion"])

    @cache
    def resolve_speaker(name: str) -> str:
        return speakers_by_key.setdefault(get_comparison_key(name), name)

    @cache
    def resolve_emotion(label: str) -> tuple[str, tuple[str, ...]]:
        name, former_names, is_remembered = mappings.resolve_label(label)
        result.emotions_by_label[label] = emotions_by_key.setdefault(get_comparison_key(name), name)
        if is_remembered:
            result.remembered_labels.append(label)
        former_keys = (get_comparison_key(former_name or NEUTRAL) for former_name in former_names)
        return result.emotions_by_label[label], tuple(filter(None, map(emotions_by_key.get, former_keys)))

    @cache
    def check_language(row_language: str) -> Message | None:
        if languages.parse_manifest_language(row_language) in (None, language):
            return None
        return Message(
            "import.other_language",
            'The row is in "{row_language}", and the project is in "{language}".',
            row_language=row_language,
            language=language,
        )

    for entry in entries:
        text = script_checks.remove_emoji(entry.text)
        if not any(map(str.isalnum, text)) and (text or not entry.audio):
            result.skip_row(entry, _NO_WORDS_REASON)
            continue
        if entry.language and (reason := check_language(entry.language)):
            result.skip_row(entry, reason)
            continue
        if text != entry.text:
            warning = Message("import.emoji_removed", 'Emoji are removed from the text, which is "{text}".', text=text)
            result.add_row_warning(entry, warning)
        if not entry.audio:
            for warning in script_checks.check_script_text(text, _read_first_japanese_word):
                result.add_row_warning(entry, warning)
        entry.speaker = resolve_speaker(entry.speaker or default_speaker)
        label = entry.emotion or default_emotion
        result.row_counts_by_label[label] += 1
        emotion, former_emotions = resolve_emotion(label)
        entry.emotion = emotion or (NO_EMOTION if entry.audio else NEUTRAL)
        entry.is_separate_line = (entry.is_separate_line and not options.group_by_text) or not (text or entry.id)
        yield Row(entry, text, former_emotions)
    label_keys = set(map(get_comparison_key, result.emotions_by_label))
    if unused_labels := [label for label in options.emotion_mapping if get_comparison_key(label) not in label_keys]:
        result.warnings.append(
            Message(
                "import.unused_mapping",
                "No row has the emotion {labels}, so its mapping was not applied.",
                labels=unused_labels,
            )
        )


def _read_first_japanese_word(text: str) -> tuple[str, str]:
    from models.text.japanese import parse_first_word  # Slow to import, and only needed for a stutter.

    return parse_first_word(text)
