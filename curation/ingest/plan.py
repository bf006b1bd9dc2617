"""The records that an import passes from matching to writing. There may be a million of each, so they have slots."""

from dataclasses import dataclass

from curation.formats.readers.entry import Entry
from curation.ingest.result import RowStatus
from db.enums import TakeDecision
from db.imports import Labels, StoredLine, TextColumns
from db.tables import Clip


@dataclass(slots=True, eq=False)
class StoredTake:
    id: int
    line: StoredLine
    file_digest: str
    source: str | None  # None for a generated take.
    label_text: str | None
    decision: TakeDecision | None
    is_reclaimed: bool
    is_referenced: bool  # By a decision or a retake, so it cannot move to another line.

    @property
    def is_rejected(self) -> bool:
        return self.is_reclaimed or self.decision == TakeDecision.REJECTED


@dataclass(slots=True, eq=False)
class Row:
    entry: Entry
    text: str  # Without emoji.
    former_emotions: tuple[str, ...] = ()  # The results of earlier mappings of its emotion label.
    clip: Clip | None = None
    take: StoredTake | None = None  # The stored take with the same audio.
    is_copy: bool = False  # `take` belongs to another row, or has another role, so this row cannot relabel it.
    status: RowStatus | None = None

    @property
    def labels(self) -> Labels:
        return self.entry.speaker, self.entry.emotion, self.entry.role

    @property
    def has_new_label_text(self) -> bool:
        if self.take is None or self.take.source is None or self.is_copy:
            return False
        return self.text not in ("", self.take.label_text)


@dataclass(slots=True, eq=False)
class LinePlan:
    """The state of a line after the import, and the rows that belong to it."""

    stored: StoredLine | None
    labels: Labels
    key: str
    text: str
    rows: list[Row]
    is_changed: bool = False  # Whether `stored` needs an update.

    def compute_text_columns(self) -> TextColumns:
        stored, is_draft = self.stored, not self.text
        marked_text = reading = imported_text = None
        is_scripted = has_source_text = False
        for row in self.rows:
            is_scripted |= not row.entry.audio
            if row.text == self.text and not row.is_copy:
                has_source_text = not is_draft
                marked_text = marked_text or (row.entry.text if row.entry.text != row.text else None)
                reading = reading or row.entry.reading or None
        if stored and not has_source_text:  # No row has this text, so a reviewer's correction is preserved.
            marked_text, reading = stored.marked_text, stored.reading
            is_draft, imported_text = stored.draft, stored.imported_text
        elif stored and stored.text == self.text:  # A take list may omit the script's reading and emoji.
            reading = reading or stored.reading
            marked_text = marked_text or (None if is_scripted else stored.marked_text)
        is_scripted = is_scripted or bool(stored and stored.scripted)
        return TextColumns(self.text, marked_text, reading, is_scripted, is_draft, imported_text)
