"""Compares an import with its preview. Only data is digested, never a message, so the language is irrelevant."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain

from curation.errors import TakeroomError
from curation.formats.readers.entry import Entry
from curation.ingest.plan import Row
from curation.ingest.result import Fingerprint, ImportResult, RowStatus


class OutdatedPreviewError(TakeroomError):
    """`preview` is the result that the import would have now."""

    def __init__(self, preview: ImportResult) -> None:
        super().__init__(
            "import.outdated_preview", "The result would differ from the preview. Check this new preview, then import."
        )
        self.preview = preview


def digest_entries(entries: Iterable[Entry]) -> str:
    """Call it before options such as the default speaker are applied to `entries`."""
    # The speaker of a clip in a directory already depends on those options, and `source` contains it.
    return _digest_values(
        (
            entry.source,
            entry.sheet,
            entry.text,
            entry.id,
            entry.emotion,
            str(entry.role),
            entry.reading,
            entry.row and entry.speaker,
        )
        for entry in entries
    )


def compute_fingerprint(entries_digest: str, rows: Sequence[Row], result: ImportResult) -> Fingerprint:
    audio_digests = (row.clip.sample_digest for row in rows if row.clip)
    text_changes = ((entry.source, entry.sheet, entry.row, *change) for entry, *change in result.text_changes)
    label_changes = (difference for difference in result.label_differences if difference.is_applied)
    return Fingerprint(
        source=_digest_values([entries_digest, *audio_digests]),
        changes=_digest_values(chain(text_changes, label_changes)),
        outcome=_digest_values((str(status), entry.speaker, entry.emotion) for entry, status, _ in result.rows),
    )


def check_preview(expected: Fingerprint, result: ImportResult) -> None:
    """An import that has no effect, as after a second click, needs no new preview."""
    assert result.fingerprint
    has_effect = not {row.status for row in result.rows}.isdisjoint((RowStatus.ADDED, RowStatus.CHANGED))
    if has_effect and not expected.is_matched_by(result.fingerprint):
        raise OutdatedPreviewError(result)


def _digest_values(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(repr(value).encode())
    return digest.hexdigest()


# For an import without a preview, which may add lines and takes but change none.
ONLY_ADDITIONS = Fingerprint(source=None, changes=_digest_values([]), outcome=None)
