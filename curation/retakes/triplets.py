"""A project's triplets: the pseudo ones that pass the filter, approved retakes, and imported pairs."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from curation.messages.message import Message, decode_message
from curation.project.project import Project
from curation.retakes.annotation import get_pair_drop_reason, get_similarity_band
from curation.retakes.pair_records import decode_comparison
from curation.retakes.steering import build_parent_reference
from curation.rules.directions.pairs import PairComparison, compare_pair
from curation.scoring.stats_store import decode_features
from curation.scoring.verdicts import update_outdated_verdicts
from db import pairs, takes
from db.ledger import Session
from db.tables import Pair, Take
from models.engines import Request


class TripletKind(StrEnum):
    PSEUDO = "pseudo"
    RECORDED = "recorded"


@dataclass(frozen=True)
class Triplet:
    kind: TripletKind
    before: Path
    after: Path
    direction: str
    language: str
    origin: str  # The author of the direction.
    comparison: PairComparison | None
    text: str | None = None
    voice: str | None = None
    embedding: Sequence[float] | None = None
    shift: Sequence[float] | None = None  # Known if the engine generated both readings.
    parent_request: Request | None = None  # Only for a retake.


def list_triplets(project: Project, kinds: Collection[TripletKind] = tuple(TripletKind)) -> list[Triplet]:
    update_outdated_verdicts(project)
    with project.ledger.read() as session:
        band = get_similarity_band(session, settings := project.settings) or (-1, 1)
        retained_pairs = (pair for pair in pairs.list_pairs(session) if not get_pair_drop_reason(pair, band, settings))
        triplets = [triplet for pair in retained_pairs for triplet in _build_pair_triplets(project, pair)]
        for parent, retake in pairs.list_approved_retakes(session):
            triplets.append(_build_retake_triplet(project, session, parent, retake))
    return [triplet for triplet in triplets if triplet.kind in kinds]


def summarise_triplets(project: Project) -> tuple[list[Message], list[Message]]:
    """Return the counts of pairs and triplets, and the errors of failed pairs."""
    with project.ledger.read() as session:
        all_pairs, band = pairs.list_pairs(session), get_similarity_band(session, settings := project.settings)
    summary = []
    if band and (pseudo_pairs := [pair for pair in all_pairs if pair.number is not None and pair.comparison]):
        retained = Message("retake.pair_retained", "kept")
        results = Counter(get_pair_drop_reason(pair, band, settings) or retained for pair in pseudo_pairs)
        summary.append(
            Message(
                "retake.pair_summary",
                "Pseudo pairs: {count} ({results}); similarity {low}–{high}.",
                count=len(pseudo_pairs),
                results=_describe_counts(results.most_common()),
                low=band[0],
                high=band[1],
            )
        )
    if origins := Counter(f"{triplet.kind}, {triplet.origin}" for triplet in list_triplets(project)):
        counts = _describe_counts(origins.most_common())
        summary.append(
            Message("retake.triplet_summary", "Triplets: {count} ({origins}).", count=origins.total(), origins=counts)
        )
    else:
        summary.append(Message("retake.no_triplets", "Triplets: 0."))
    return summary, [
        Message("retake.pair_failed", "Pair {pair}: {cause}", pair=pair.id, cause=decode_message(pair.error))
        for pair in all_pairs
        if pair.error and not pair.pending
    ]


def _describe_counts(counts: Sequence[tuple[Message | str, int]]) -> Message:
    (name, count), *remaining_counts = counts
    if not remaining_counts:
        return Message("retake.count", "{name}: {count}", name=name, count=count)
    return Message(
        "retake.counts", "{name}: {count}; {rest}", name=name, count=count, rest=_describe_counts(remaining_counts)
    )


def _build_pair_triplets(project: Project, pair: Pair) -> Iterator[Triplet]:
    if not (pair.comparison and pair.before and pair.after):
        return
    for direction in pair.directions or []:
        yield Triplet(
            kind=TripletKind.RECORDED if pair.number is None else TripletKind.PSEUDO,
            before=project.get_clip_path(pair.before),
            after=project.get_clip_path(pair.after),
            direction=direction["text"],
            language=direction["language"],
            origin=direction["origin"],
            comparison=decode_comparison(pair.comparison),
            text=pair.recipe["text"] if pair.recipe else None,
            voice=pair.recipe["voice"] if pair.recipe else None,
            embedding=pair.embedding,
            shift=pair.shift,
        )


def _build_retake_triplet(project: Project, session: Session, parent: Take, retake: Take) -> Triplet:
    assert parent.clip and retake.clip, "only takes with audio are directed or approved"
    digests, language, speaker = (
        (parent.clip.digest, retake.clip.digest),
        project.settings.language,
        retake.line.speaker,
    )
    measurements = takes.get_measurements(session, digests, project.settings.measured_with)
    features = [decode_features(measurements[digest]) for digest in digests if digest in measurements]
    reference = build_parent_reference(project, parent)
    shift = [after - before for before, after in zip(reference.latent or [], retake.latent or [], strict=False)]
    return Triplet(
        kind=TripletKind.RECORDED,
        before=reference.path,
        after=project.get_clip_path(retake.clip),
        direction=str(retake.direction),
        language=language,
        origin="reviewer",
        comparison=compare_pair(*features) if len(features) == len(digests) else None,
        text=retake.text,
        voice=speaker.name,
        shift=shift or None,
        parent_request=Request("", language, "", None, {}, speaker.voice, reference) if shift else None,
    )
