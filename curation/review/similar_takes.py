"""Finds the unheard takes that are most like a rejected one."""

from typing import TypedDict, cast

import numpy as np

from curation.project.lookup import find_line
from curation.project.project import Project
from curation.rules.take_similarity import compute_similarities
from db import spot_checks
from models.measure.result import decode_vectors

_MAX_CANDIDATES = 4_000  # Their measurements are slow to read.
_MAX_RESULTS = 8


class SimilarTake(TypedDict):
    take: int
    line: int
    text: str


def list_similar_takes(project: Project, take_id: int) -> list[SimilarTake]:
    """List takes that are approved unheard, most similar first; none if `take_id` has no measurement."""
    measured_with = project.settings.measured_with
    with project.ledger.read() as session:
        if (target := spot_checks.get_measured_take(session, take_id, measured_with)) is None:
            return []
        line = find_line(session, target.line_id)
        candidates = spot_checks.list_measured_unheard_takes(session, line, measured_with, _MAX_CANDIDATES)
    takes = [target, *(take for take in candidates if take.id != take_id)]
    vectors = [cast(dict[str, np.ndarray], decode_vectors(take.vectors)) for take in takes]
    similarities = compute_similarities([take.features for take in takes], vectors)
    indices = 1 + np.argsort(-similarities[1:], kind="stable")[:_MAX_RESULTS]
    return [{"take": takes[index].id, "line": takes[index].line_id, "text": takes[index].text} for index in indices]
