"""Finds the takes that already have an import's audio, regardless of their container, path or labels."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

from curation.ingest.plan import Row, StoredTake
from db import imports
from db.enums import LineRole, TakeDecision
from db.imports import MatchingTake, StoredLine
from db.ledger import Session

# From the most specific to the least, so that each of several identical files is matched with its earlier take.
_SIGNATURES: Sequence[tuple[Callable[[Row], Hashable], Callable[[StoredTake], Hashable]]] = (
    (
        lambda row: (row.labels, row.text or None, row.entry.audio, row.entry.id or None),
        lambda take: (take.line.labels, take.label_text, take.source, _get_listed_id(take.line)),
    ),
    (lambda row: (row.labels, row.text or None), lambda take: (take.line.labels, take.label_text)),
    (lambda row: row.text, lambda take: take.label_text or take.line.text),
    (lambda row: row.entry.audio, lambda take: take.source),
    (lambda row: row.labels, lambda take: take.line.labels),
    (lambda row: None, lambda take: None),
)


def find_takes(session: Session, rows: Sequence[Row]) -> list[MatchingTake]:
    """Return the ledger's takes with the audio of any row, oldest first."""
    digests = {digest for row in rows if row.clip for digest in (row.clip.digest, row.clip.sample_digest) if digest}
    return imports.list_takes_by_audio(session, digests)


def match_takes(rows: Sequence[Row], matching_takes: Sequence[MatchingTake], lines: Mapping[int, StoredLine]) -> None:
    """Set `take` on each row whose audio is in the ledger. A take belongs to one row; further rows are copies."""
    audio_keys = {row.clip.digest: row.clip.sample_digest for row in rows if row.clip}
    takes_by_audio, rows_by_audio = defaultdict(list), defaultdict(list)
    for match in matching_takes:
        origin = match.file_digest, match.source, match.label_text
        take = StoredTake(
            match.id, lines[match.line_id], *origin, match.decision, match.is_reclaimed, match.is_referenced
        )
        # A take that was reclaimed under ledger format 0003 has only its file digest.
        takes_by_audio[audio_keys.get(match.file_digest) or match.audio_key].append(take)
    for row in rows:
        if row.clip and row.clip.sample_digest and row.clip.sample_digest in takes_by_audio:
            rows_by_audio[row.clip.sample_digest, row.entry.role].append(row)
    for (audio_key, role), audio_rows in rows_by_audio.items():
        takes = takes_by_audio[audio_key]
        takes_in_role = [take for take in takes if take.line.role == role]
        if takes_in_role or not _allows_second_role(takes, role):
            for row in _pair_rows_with_takes(audio_rows, takes_in_role):
                row.take, row.is_copy = (takes_in_role or takes)[0], True


def _allows_second_role(takes: Collection[StoredTake], role: LineRole) -> bool:
    """A corpus clip may also be an anchor, and an imported, approved anchor may be in the corpus."""
    if any(take.is_rejected for take in takes):
        return False
    return role == LineRole.ANCHOR or any(take.source and take.decision == TakeDecision.APPROVED for take in takes)


def _pair_rows_with_takes(rows: Sequence[Row], takes: Sequence[StoredTake]) -> Sequence[Row]:
    """Return the rows that remain without a take."""
    for get_row_signature, get_take_signature in _SIGNATURES:
        if not (rows and takes):
            break
        queues: dict[Hashable, deque[StoredTake]] = defaultdict(deque)
        for take in takes:
            queues[get_take_signature(take)].append(take)
        for row in rows:
            if queue := queues.get(get_row_signature(row)):
                row.take = queue.popleft()
        rows, takes = [row for row in rows if row.take is None], [take for queue in queues.values() for take in queue]
    return rows


def _get_listed_id(line: StoredLine) -> str | None:
    return line.script_id if line.key.startswith("id:") else None
