"""The results of directed retakes: what changed from the parent, and how well that fits the direction."""

from collections.abc import Mapping, Sequence

from curation.messages.message import Message, join_sentences
from curation.project.project import Project
from curation.rules.directions.comparison import RetakeComparison, compare_retake
from curation.rules.directions.descriptions import describe_axis_values
from curation.rules.directions.impressions import AxisValues, compute_impressions
from curation.scoring.stats_store import decode_features
from db import takes
from db.enums import GateResult
from db.ledger import Session
from db.tables import Measurement, Take, Verdict


def compare_retakes(line_takes: Sequence[Take], measurements: Mapping[str, Measurement]) -> dict[int, RetakeComparison]:
    """Return the comparison of each scored retake in `line_takes` by take id, best first."""
    digests, comparisons = {take.id: take.digest for take in line_takes}, {}
    for take in (take for take in line_takes if take.parent_id):
        before, after = measurements.get(str(digests.get(take.parent_id or 0))), measurements.get(str(take.digest))
        if before and after and (verdict := take.verdict):
            features = decode_features(before), decode_features(after)
            comparisons[take.id] = compare_retake(
                *features, take.requested_change or {}, verdict.gate == GateResult.PASS, verdict.flag_names
            )
    return dict(sorted(comparisons.items(), key=lambda item: item[1].sort_key))


def describe_requested_change(requested_change: AxisValues) -> Message:
    if not requested_change:
        return Message(
            "retake.unmeasurable", "The engine gets the direction as written, which Takeroom cannot measure."
        )
    return Message("retake.interpretation", "Understood as: {changes}.", changes=describe_axis_values(requested_change))


def describe_retakes(project: Project, take_ids: Sequence[int]) -> list[Message]:
    """Describe the requested change, then the retakes of one direction, best first. Empty if they were cancelled."""
    with project.ledger.read() as session:
        if not (retakes := {take.id: take for take in takes.list_takes_by_ids(session, take_ids)}):
            return []
        first_retake = next(iter(retakes.values()))
        line_takes = first_retake.line.takes
        comparisons = compare_retakes(line_takes, _get_measurements(project, session, line_takes))
        messages = [describe_requested_change(first_retake.requested_change or {})]
        for take_id, comparison in comparisons.items():
            if take_id in retakes and (verdict := retakes[take_id].verdict):
                messages.append(_describe_retake(verdict, comparison))
    return messages + [
        Message(
            "retake.parent_not_scored",
            "Take {take}: its parent is not scored, so they cannot be compared.",
            take=take_id,
        )
        for take_id in retakes
        if take_id not in comparisons
    ]


def get_take_impressions(project: Project, take_ids: Sequence[int]) -> dict[int, AxisValues]:
    with project.ledger.read() as session:
        selected_takes = takes.list_takes_by_ids(session, take_ids)
        measurements = _get_measurements(project, session, selected_takes)
        return {
            take.id: compute_impressions(decode_features(measurements[take.digest]), take.verdict.match["syllables"])
            for take in selected_takes
            if take.digest and take.digest in measurements and take.verdict and take.verdict.match
        }


def _get_measurements(project: Project, session: Session, selected_takes: Sequence[Take]) -> Mapping[str, Measurement]:
    digests = (str(take.digest) for take in selected_takes)
    return takes.get_measurements(session, digests, project.settings.measured_with)


def _describe_retake(verdict: Verdict, comparison: RetakeComparison) -> Message:
    details = [Message("retake.gate", "gate {result}", result=verdict.gate), *verdict.flag_names]
    if comparison.fit is not None:
        details.insert(0, Message("retake.fit", "fit {fit:.2f}", fit=comparison.fit))
    summary = join_sentences([comparison.describe_change(), *comparison.list_warnings()])
    return Message(
        "retake.result", "Take {take} ({details}): {summary}", take=verdict.take_id, details=details, summary=summary
    )
