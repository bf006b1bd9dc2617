"""Recognises this project's exported clips by name, since resampling or trimming has changed their samples."""

from collections import defaultdict
from collections.abc import Sequence

from curation.ingest.plan import Row
from curation.ingest.result import ImportResult
from curation.messages.message import Message
from curation.rules.clip_names import DIGEST_PREFIX_LENGTH, ClipName, parse_clip_name
from db import imports
from db.ledger import Session


def drop_exported_clips(session: Session, rows: Sequence[Row], result: ImportResult) -> list[Row]:
    """Return the other rows. Importing an exported clip would duplicate its take, and bypass the take's rejection."""
    rows_by_name = defaultdict(list)
    for row in rows:
        if row.entry.file and (name := parse_clip_name(row.entry.file.stem)):
            rows_by_name[name].append(row)
    dropped_rows = set()
    for take in imports.iterate_take_digests(session, {name.line_id for name in rows_by_name}):
        for row in rows_by_name.pop(ClipName(take.line_id, take.file_digest[:DIGEST_PREFIX_LENGTH]), ()):
            if row.clip and row.clip.sample_digest != take.sample_digest:  # `take_matching` handles equal samples.
                reason = Message(
                    "import.exported_clip",
                    "The file is this project's export of take {take_id}. If you have edited it, rename it.",
                    take_id=take.id,
                )
                result.skip_row(row.entry, reason)
                dropped_rows.add(row)
    return [row for row in rows if row not in dropped_rows]
