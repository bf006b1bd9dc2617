"""A sentence is either an anchor or in the corpus. Stored lines take precedence, then the source's anchor rows."""

from collections.abc import Collection, Sequence

from curation.ingest.plan import Row
from curation.ingest.result import ImportResult, RowStatus
from curation.messages.message import Message
from curation.rules.gate import normalise_reading
from db.enums import LineRole
from db.imports import StoredLine


class AnchorSentences:
    def __init__(self, lines: Collection[StoredLine], rows: Sequence[Row]) -> None:
        anchor_role = LineRole.ANCHOR
        anchor_rows = [row for row in rows if row.entry.role == anchor_role]
        self._roles: dict[tuple[str, str], LineRole] = {}  # By speaker and normalised reading.
        if anchor_rows or any(line.role == anchor_role for line in lines):
            sentences: list[StoredLine | Row] = [*lines, *anchor_rows]
            for sentence in sentences:
                speaker, _, role = sentence.labels
                self._roles.setdefault((speaker, normalise_reading(sentence.text)), role)

    def filter_rows(self, rows: list[Row], result: ImportResult) -> list[Row]:
        """Skip the script rows of one line if their sentence has the other role, and return the remaining rows."""
        first_row = rows[0]
        if not (self._roles and first_row.text):
            return rows
        speaker, _, requested_role = first_row.labels
        if (role := self._roles.get((speaker, normalise_reading(first_row.text)), requested_role)) == requested_role:
            return rows
        conflict = _describe_conflict(first_row.text, role)
        for row in rows:
            if row.entry.audio:  # A row with audio is imported despite the conflict.
                result.add_row_warning(row.entry, conflict)
            else:
                row.status = RowStatus.SKIPPED
                result.skip_row(row.entry, conflict)
        return [row for row in rows if row.entry.audio]


def _describe_conflict(text: str, existing_role: LineRole) -> Message:
    if existing_role == LineRole.ANCHOR:
        return Message(
            "import.text_is_anchor",
            '"{text}" is also an anchor sentence, and anchor sentences are excluded from the corpus.',
            text=text,
        )
    return Message(
        "import.text_is_in_corpus",
        '"{text}" is also a corpus line, and anchor sentences are excluded from the corpus.',
        text=text,
    )
