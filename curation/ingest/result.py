"""The result of an import or its preview, and the messages that describe it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from typing import NamedTuple

from curation.formats.readers.entry import Entry
from curation.formats.readers.locations import describe_location, prefix_location
from curation.messages.catalog import Template
from curation.messages.formatting import Translatable
from curation.messages.message import Message, join_sentences
from curation.rules.formatting import truncate_list

_MAX_LISTED_NAMES = 30
_NONE = Message("import.none", "none")


class RowStatus(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    KEPT = "kept"
    SKIPPED = "skipped"


class LabelField(StrEnum):
    SPEAKER = "speaker"
    EMOTION = "emotion"
    ROLE = "role"
    TEXT = "text"


_STATUS_NAMES = {
    RowStatus.ADDED: Message("import.status_added", "added"),
    RowStatus.CHANGED: Message("import.status_changed", "changed"),
    RowStatus.KEPT: Message("import.status_kept", "kept"),
    RowStatus.SKIPPED: Message("import.status_skipped", "skipped"),
}
_FIELD_NAMES = {
    LabelField.SPEAKER: Message("import.field_speaker", "speaker"),
    LabelField.EMOTION: Message("import.field_emotion", "emotion"),
    LabelField.ROLE: Message("import.field_role", "role"),
    LabelField.TEXT: Message("import.field_text", "text"),
}


def describe_status(status: RowStatus) -> Message:
    return _STATUS_NAMES[status]


class RowResult(NamedTuple):
    entry: Entry
    status: RowStatus
    reason: Message | None = None  # Only for a skipped row.


@dataclass(slots=True)
class RowMessage:
    """`message` prefixed with the location of `entry`. Built on demand, since a million rows may each have one."""

    entry: Entry
    message: Message

    @property
    def code(self) -> str:
        return self._build_message().code

    @property
    def template(self) -> Template | None:
        return self._build_message().template

    @property
    def parameters(self) -> Mapping[str, object]:
        return self._build_message().parameters

    def __str__(self) -> str:
        return str(self._build_message())

    def _build_message(self) -> Message:
        return prefix_location(self.entry.location, self.message)


class TextChange(NamedTuple):
    entry: Entry
    line_id: int
    old_text: str
    new_text: str
    is_approved: bool

    def describe_change(self) -> Message:
        message = Message(
            "import.text_change",
            '{location}: line {line_id} changes from "{old_text}" to "{new_text}".',
            location=self.entry.location,
            line_id=self.line_id,
            old_text=self.old_text,
            new_text=self.new_text,
        )
        if not self.is_approved:
            return message
        note = Message("import.approval_condition", "Its approval stays only if the take says the new text.")
        return join_sentences([message, note])


class LabelDifference(NamedTuple):
    """A value in the source that differs from the ledger's."""

    field: LabelField
    stored: str
    requested: str
    is_applied: bool = False

    def describe_difference(self, entries: Sequence[Entry]) -> Message:
        parameters = {"field": _FIELD_NAMES[self.field], "row_count": len(entries), "location": entries[0].location}
        if self.is_applied:
            return Message(
                "import.label_changed",
                'The {field} changes from "{stored}" to "{requested}". Rows: {row_count}, such as {location}.',
                stored=self.stored,
                requested=self.requested,
                **parameters,
            )
        return Message(
            "import.label_kept",
            'Already imported: the stored {field} "{stored}" is kept instead of "{requested}". '
            "Rows: {row_count}, such as {location}.",
            stored=self.stored or _NONE,
            requested=self.requested or _NONE,
            **parameters,
        )


@dataclass(frozen=True)
class Fingerprint:
    """Digests that detect whether an import differs from its preview. None matches any digest."""

    source: str | None  # Of the parsed rows and their audio.
    changes: str  # Of the changes to stored lines.
    outcome: str | None  # Of every row's status and labels.

    def is_matched_by(self, actual: "Fingerprint") -> bool:
        return all(expected in (None, digest) for expected, digest in zip(astuple(self), astuple(actual), strict=True))


@dataclass
class ImportResult:
    rows: list[RowResult] = field(default_factory=list)
    line_counts: Counter[RowStatus] = field(default_factory=Counter)
    take_counts: Counter[RowStatus] = field(default_factory=Counter)
    emotions_by_label: dict[str, str] = field(default_factory=dict)  # From the source's label to the stored emotion.
    remembered_labels: list[str] = field(default_factory=list)  # Those that an earlier import's mapping renamed.
    row_counts_by_label: Counter[str] = field(default_factory=Counter)
    text_changes: list[TextChange] = field(default_factory=list)
    label_differences: dict[LabelDifference, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    used_columns: dict[str, str] = field(default_factory=dict)
    ignored_columns: list[str] = field(default_factory=list)
    warnings: list[Translatable] = field(default_factory=list)
    fingerprint: Fingerprint | None = None  # Set for a preview, and for an import that was compared with one.

    def skip_row(self, entry: Entry, reason: Message) -> None:
        self.rows.append(RowResult(entry, RowStatus.SKIPPED, reason))

    def add_row_warning(self, entry: Entry, warning: Message) -> None:
        self.warnings.append(RowMessage(entry, warning))

    @property
    def skipped(self) -> list[Translatable]:
        """The location and the reason of each skipped row."""
        return [RowMessage(entry, reason) for entry, _, reason in self.rows if reason]

    def describe_counts(self) -> Message:
        lines, takes = self.line_counts, self.take_counts
        sentences = [
            Message(
                "import.line_counts",
                "Lines: {added} added, {changed} changed, {kept} kept.",
                added=lines[RowStatus.ADDED],
                changed=lines[RowStatus.CHANGED],
                kept=lines[RowStatus.KEPT],
            )
        ]
        if takes.total():
            sentences.append(
                Message(
                    "import.take_counts",
                    "Takes: {added} added, {kept} kept.",
                    added=takes[RowStatus.ADDED],
                    kept=takes[RowStatus.KEPT],
                )
            )
        if skipped_count := sum(1 for _, _, reason in self.rows if reason):
            sentences.append(Message("import.skipped_count", "Rows skipped: {count}.", count=skipped_count))
        return join_sentences(sentences)

    def describe_changes(self) -> Iterator[Message]:
        """Yield each difference between the source and a stored line."""
        yield from (difference.describe_difference(entries) for difference, entries in self.label_differences.items())
        yield from (change.describe_change() for change in self.text_changes)

    def describe_interpretation(self) -> Iterator[Message]:
        """Yield the remembered mappings that applied, and the ignored columns."""
        for label in self.remembered_labels:
            yield Message(
                "import.remembered_mapping",
                'Remembered mapping: "{label}" becomes "{emotion}".',
                label=label or _NONE,
                emotion=self.emotions_by_label[label] or _NONE,
            )
        if self.ignored_columns:
            headings = truncate_list(self.ignored_columns, _MAX_LISTED_NAMES)
            yield Message("import.ignored_columns", "Ignored columns: {headings}.", headings=headings)

    def describe_details(self) -> Iterator[Message]:
        """Yield the rows of each status, and the speakers, emotions and columns that were read."""
        entries_by_status = defaultdict(list)
        for entry, status, _ in self.rows:
            entries_by_status[status].append(entry)
        if added_entries := entries_by_status[RowStatus.ADDED]:
            yield Message("import.added_rows", "Added: {rows}", rows=_describe_row_ranges(added_entries))
        if changed_entries := entries_by_status[RowStatus.CHANGED]:
            yield Message("import.changed_rows", "Changed: {rows}", rows=_describe_row_ranges(changed_entries))
        if kept_entries := entries_by_status[RowStatus.KEPT]:
            yield Message("import.kept_rows", "Kept: {rows}", rows=_describe_row_ranges(kept_entries))
        entries = [entry for entry, _, reason in self.rows if not reason]
        speaker_counts = Counter(entry.speaker for entry in entries)
        yield Message("import.speakers", "Speakers: {names}", names=_describe_name_counts(speaker_counts))
        emotion_counts = Counter(entry.emotion for entry in entries)
        yield Message("import.emotions", "Emotions: {names}", names=_describe_name_counts(emotion_counts))
        if assignments := [f"{heading}={field_name}" for heading, field_name in self.used_columns.items()]:
            yield Message("import.columns", "Columns: {columns}", columns=truncate_list(assignments, _MAX_LISTED_NAMES))
        yield from self.describe_interpretation()
        if draft_count := sum(not entry.text for entry in added_entries):
            yield Message(
                "import.draft_count",
                "Clips with no text: {count}. Whisper's transcript becomes a draft, for a person to confirm.",
                count=draft_count,
            )


def _describe_name_counts(counts: Mapping[str, int]) -> Message:
    items = [
        Message("import.name_count", "{name} ({count})", name=name or _NONE, count=count)
        for name, count in counts.items()
    ]
    return truncate_list(items, _MAX_LISTED_NAMES)


def _describe_row_ranges(entries: Sequence[Entry]) -> Message:
    """List each source with its ranges of consecutive rows."""
    ranges_by_table: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    for entry in entries:
        ranges = ranges_by_table[entry.source, entry.sheet]
        if entry.row is not None and ranges and ranges[-1][1] == entry.row - 1:
            ranges[-1][1] = entry.row
        elif entry.row is not None:
            ranges.append([entry.row, entry.row])
    items: list[str | Message] = []
    for (source, sheet), ranges in ranges_by_table.items():
        if ranges:
            rows = truncate_list([str(first) if first == last else f"{first}–{last}" for first, last in ranges])
            table = describe_location(source, sheet=sheet)
            items.append(Message("import.row_ranges", "{source}, rows {rows}", source=table, rows=rows))
        else:
            items.append(source)
    return truncate_list(items)
