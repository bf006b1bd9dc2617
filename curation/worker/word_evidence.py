"""Tells the recogniser which wordings to compare, and stores the word evidence of clips that were measured before."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from curation.scoring import words
from db import takes
from db.ledger import Session
from models.recogniser.result import Comparison, Recognition, get_evidence_transcript, merge_word_evidence


class ClipScripts:
    """The texts and readings of all lines that have one of the clips. A draft is no script."""

    def __init__(self, session: Session, digests: Iterable[str], language: str) -> None:
        self._language = language
        self._scripts: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
        for row in takes.list_clip_scripts(session, digests):
            if not row.is_draft:
                self._scripts[row.digest].add((row.text, row.reading))

    def list_comparisons(self, digest: str, transcript: str) -> list[Comparison]:
        return sorted(
            {
                comparison
                for text, reading in self._scripts[digest]
                for comparison in words.list_comparisons(text, reading, transcript, self._language)
            }
        )

    def are_verified_by(self, digest: str, recognition: Recognition) -> bool:
        """Whether `recognition` completes the word check of each script of the clip, or of its draft."""
        transcript, evidence = recognition
        return all(
            words.check_words(text, reading, transcript, evidence, self._language).is_complete
            for text, reading in self._scripts[digest] or [(transcript, None)]
        )


def store_recognitions(session: Session, recognitions: Mapping[str, Recognition], measured_with: str) -> None:
    """`recognitions` are by digest. Earlier scores are kept, so that undoing an edit needs no model.

    The stored transcript never changes, although another device may transcribe otherwise: approvals depend on it.
    """
    for row in takes.list_measurement_rows(session, recognitions, measured_with):
        transcript, evidence = recognitions[row.digest]
        if row.word_evidence and get_evidence_transcript(row.word_evidence, row.transcript) == transcript:
            evidence = merge_word_evidence(row.word_evidence, evidence)
        if transcript != row.transcript:
            evidence = {**evidence, "transcript": transcript}
        takes.set_word_evidence(session, row.digest, measured_with, evidence)
