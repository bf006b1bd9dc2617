"""The order of the takes that can be picked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from curation.rules.flags.registry import Severity
from curation.rules.preference.features import FeatureValues, Weights, compute_contributions
from curation.rules.preference.fitting import Choice

_MAX_ALTERNATIVES = 16  # A line may have hundreds of takes, and a reviewer compares few.


@dataclass(frozen=True)
class Candidate:
    """A take that passes the gate, and is neither rejected nor stale."""

    take_id: int
    severity: Severity  # The highest among its flags.
    expression: float | None  # None without a baseline, as is `cosine`.
    cosine: float | None
    digest: str = ""  # Breaks ties independently of the order of import.
    feature_values: FeatureValues = field(default_factory=dict)


def rank_takes(candidates: Iterable[Candidate], is_neutral: bool, weights: Weights | None = None) -> list[Candidate]:
    """Sort by ascending flag severity, then by descending expression, or by descending cosine if `is_neutral`.

    The `weights` of a learned preference then reorder the takes of `_filter_reorderable`. Any other keeps its rank.
    The match ratio is not a sort key: ASR is most accurate on flat speech, so it would favour flat takes.
    """

    def get_sort_key(take: Candidate) -> tuple[Severity, float, str, int]:
        return take.severity, -((take.cosine if is_neutral else take.expression) or 0), take.digest, take.take_id

    ranked_takes = sorted(candidates, key=get_sort_key)
    if weights and (best_takes := _filter_reorderable(ranked_takes)):
        scores = compute_contributions([take.feature_values for take in best_takes], weights).sum(1)
        ranked_takes[: len(scores)] = [best_takes[index] for index in (-scores).argsort(kind="stable")]
    return ranked_takes


def build_choice(takes_in_default_order: Sequence[Candidate], approved_take_id: int) -> Choice | None:
    """Return None if the approval shows no preference: its take is not reorderable, or no other take is."""
    takes = [
        take
        for index, take in enumerate(_filter_reorderable(takes_in_default_order))
        if index < _MAX_ALTERNATIVES or take.take_id == approved_take_id
    ]
    take_ids = [take.take_id for take in takes]
    if approved_take_id not in take_ids or len(takes) == 1:
        return None
    return Choice([take.feature_values for take in takes], take_ids.index(approved_take_id))


def _filter_reorderable(ranked_takes: Sequence[Candidate]) -> list[Candidate]:
    """Return the unflagged takes or, if there are none, those whose only flag is their speaker's shared fault."""
    return [take for take in ranked_takes if take.severity == ranked_takes[0].severity <= Severity.SHARED]
