"""Selects the takes that may be exported now, and fingerprints them so that a later change can be detected."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from curation.errors import TakeroomError
from curation.export.format_registry import ANCHORS_FORMAT_NAME
from curation.project.lookup import find_speaker
from curation.project.project import Project
from curation.rules.review_priority import ReviewReason
from curation.scoring import verdicts
from db import exports
from db.enums import LineRole
from db.exports import ApprovedTake
from db.lines import list_line_ids_with_review_reason


@dataclass(frozen=True)
class Selection:
    takes: dict[str, ApprovedTake]  # By fingerprint, which changes with a take's audio, text or labels.
    speaker_name: str | None
    lapsed_line_ids: Sequence[int]
    draft_count: int


def select_takes(project: Project, format_name: str, speaker_name: str | None) -> Selection:
    project.require_current_ledger()
    verdicts.update_outdated_verdicts(project)
    settings, anchors_only = project.settings, format_name == ANCHORS_FORMAT_NAME
    role = LineRole.ANCHOR if anchors_only else LineRole.CORPUS
    with project.ledger.read() as session:
        speaker = find_speaker(session, speaker_name) if speaker_name else None
        speaker_id = speaker.id if speaker else None
        takes = exports.list_approved_takes(session, anchors_only, speaker_id, settings.measured_with)
        _check_distinct_audio(takes)
        return Selection(
            takes={_compute_fingerprint(take, settings.language): take for take in takes if not take.is_draft},
            speaker_name=speaker.name if speaker else None,
            lapsed_line_ids=list_line_ids_with_review_reason(session, ReviewReason.LAPSED_APPROVAL, role, speaker_id),
            draft_count=sum(take.is_draft for take in takes),
        )


def _check_distinct_audio(takes: Sequence[ApprovedTake]) -> None:
    """Only anchors can fail this check: approval already prevents corpus lines from sharing audio."""
    takes_by_digest: dict[str, ApprovedTake] = {}
    for take in takes:
        if (first_take := takes_by_digest.setdefault(take.sample_digest or take.digest, take)) is not take:
            raise TakeroomError(
                "export.duplicate_audio",
                "Take {first_id} ({first_emotion}) and take {second_id} ({second_emotion}) are the same audio. "
                "Choose another take for one of them.",
                first_id=first_take.id,
                first_emotion=first_take.emotion,
                second_id=take.id,
                second_emotion=take.emotion,
            )


def _compute_fingerprint(take: ApprovedTake, language: str) -> str:
    fields = [take.id, take.line_id, take.digest, take.text, take.reading, take.speaker, take.emotion, language]
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:16]
