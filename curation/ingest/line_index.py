"""The stored lines of an import's speakers, by id, text and key."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from curation.ingest.plan import LinePlan
from db.imports import Labels, StoredLine


class LineIndex:
    def __init__(self, lines: Mapping[int, StoredLine], plans: Mapping[int, LinePlan]) -> None:
        """A line that is in `plans` is indexed by the text and the key of its plan."""
        self._by_id: dict[Labels, dict[str | None, tuple[StoredLine, ...]]] = defaultdict(dict)
        self._by_text: dict[Labels, dict[str, StoredLine]] = defaultdict(dict)
        self._clip_keys: set[tuple[Labels, str]] = set()
        self._copy_counts: dict[tuple[Labels, str], int] = defaultdict(int)
        for line in lines.values():
            line_state = plans.get(line.id, line)
            if line.key.startswith("id:"):
                by_id = self._by_id[line.labels]
                by_id[line.script_id] = (*by_id.get(line.script_id, ()), line)
            elif line.key.startswith("clip:"):
                self._clip_keys.add((line.labels, line.key))
            else:
                # A corrected line matches both its imported text and its corrected text.
                by_text = self._by_text[line.labels]
                by_text.setdefault(line_state.text, line)
                if line.imported_text and line_state.text == line.text:
                    by_text.setdefault(line.imported_text, line)
                key_text = line_state.key.removeprefix("text:")
                by_text[line_state.text if key_text == line_state.text else key_text] = (
                    line  # Avoids a duplicate string.
                )

    def list_lines_by_id(self, labels: Labels, script_id: str) -> Sequence[StoredLine]:
        return self._by_id[labels].get(script_id, ())

    def find_line_by_text(self, labels: Labels, text: str) -> StoredLine | None:
        return self._by_text[labels].get(text)

    def allocate_clip_key(self, labels: Labels, digest: str) -> str:
        """A file that is a separate line is keyed by its audio, since two directories may each have a 001.wav."""
        while True:
            self._copy_counts[labels, digest] += 1
            key = f"clip:{digest[:20]}:{self._copy_counts[labels, digest]}"
            if (labels, key) not in self._clip_keys:
                return key
