"""Selects the text of a stored line when the source has new texts for its takes."""

from collections.abc import Callable, Sequence

from curation.ingest.plan import Row
from curation.ingest.script_ids import is_similar
from db.enums import TakeDecision
from db.imports import StoredLine


def get_requested_text(row: Row) -> str:
    """Return the text for the take of `row`: `row.text` if it is new, otherwise the text of the take's line."""
    assert row.take
    line = row.take.line
    return row.text if row.has_new_label_text and row.text != line.imported_text else line.text


def choose_line_text(line: StoredLine, rows: Sequence[Row], count_imported_takes: Callable[[], int]) -> str:
    """If the takes of `line` no longer share one text, prefer the text of those that cannot change lines."""
    takes = [(row.take, get_requested_text(row)) for row in rows if row.take and not row.is_copy]
    texts = [text for _, text in takes]
    if set(texts) <= {line.text}:
        return line.text
    referenced_takes = [(take, text) for take, text in takes if take.is_referenced and not take.is_rejected]
    if referenced_takes:
        return min(
            referenced_takes, key=lambda pair: (pair[0].decision != TakeDecision.APPROVED, pair[1] != line.text)
        )[1]
    if line.text in texts:
        return line.text
    has_unlisted_takes = count_imported_takes() > sum(not take.is_reclaimed for take, _ in takes)
    return line.text if has_unlisted_takes and not (line.draft or is_similar(line.text, texts[0])) else texts[0]


def can_move_take(row: Row) -> bool:
    """Decisions are replayed line by line, so a take with decisions cannot change lines."""
    assert row.take
    return bool(row.text) and not (row.is_copy or row.take.is_referenced) and row.labels == row.take.line.labels
