"""Interprets a direction as a requested change, and decides whether that is certain enough to schedule retakes."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project import recipes
from curation.project.lookup import find_take
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.project.settings import Settings
from curation.rules.directions import descriptions, parser, templates
from curation.rules.directions.impressions import AxisValues
from db import takes
from db.tables import Take

# Below this cosine the encoder's nearest phrase is often unrelated. It also embeds opposites close together.
_MIN_PHRASE_COSINE, _MIN_MARGIN_OVER_OPPOSITE = 0.85, 0.1
_MAX_GUESSED_CLAUSES = 4


@dataclass(frozen=True)
class DirectionPreview:
    requested_change: AxisValues
    changes: list[Message]  # "slightly brighter"
    held: list[Message]  # "pitch unchanged"
    unknown_words: list[str]
    messages: list[Message]  # Why it is uncertain, and what confirming it does.
    is_sure: bool
    can_confirm: bool  # False if it is sure, or if it can only be reworded.


class UnsureDirectionError(TakeroomError):
    """No take was scheduled, since the direction needs confirming or rewording."""

    def __init__(self, preview: DirectionPreview) -> None:
        super().__init__(
            "direction.uncertain",
            "That direction was not understood with certainty, so no take was made.\n{reasons:lines}",
            reasons=preview.messages,
        )
        self.preview = preview


def preview_direction(project: Project, take_id: int, direction: str) -> DirectionPreview:
    """Parse `direction` for the engine of `take_id`. It runs no model and writes nothing."""
    with project.ledger.read() as session:
        capabilities = recipes.get_capabilities(find_take(session, take_id).line.speaker, project.settings)
    if not 0 < len(direction := " ".join(direction.split())) <= parser.MAX_DIRECTION_LENGTH:
        message = Message(
            "direction.invalid_length",
            "Say how the take should change, in at most {limit} characters.",
            limit=parser.MAX_DIRECTION_LENGTH,
        )
        return DirectionPreview({}, [], [], [], [message], is_sure=False, can_confirm=False)
    parsed, accepts_instructions = parser.parse_direction(direction), bool(capabilities and capabilities.instructions)
    messages = [*parsed.problems]
    if parsed.unknown_words:
        messages.insert(0, Message("direction.unknown_words", "Not understood: {words}.", words=parsed.unknown_words))
    if not parsed.requested_change:
        messages.append(
            Message(
                "direction.no_axis",
                "Say how the take should sound: "
                "higher, slower, brighter, calmer, warmer or more emotional, for example.",
            )
        )
    if accepts_instructions and not parsed.is_sure:
        messages.append(
            Message(
                "direction.sent_verbatim",
                "This engine takes instructions: if you confirm, it gets the direction as written.",
            )
        )
    return DirectionPreview(
        requested_change=parsed.requested_change,
        changes=descriptions.describe_changes(parsed.requested_change),
        held=descriptions.describe_held_axes(parsed.requested_change),
        unknown_words=parsed.unknown_words,
        messages=messages,
        is_sure=parsed.is_sure,
        can_confirm=not parsed.is_sure and (bool(parsed.requested_change) or accepts_instructions),
    )


def require_requested_change(project: Project, take_id: int, direction: str, confirmed: bool) -> AxisValues:
    """Return the change to store on the retakes, or raise if `direction` is uncertain and not `confirmed`."""
    preview = preview_direction(project, take_id, direction)
    if not (preview.is_sure or (confirmed and preview.can_confirm)):
        raise UnsureDirectionError(preview)
    return preview.requested_change


@cache
def load_phrase_banks() -> dict[str, templates.PhraseBank]:
    return tomllib.loads((resources.files("curation") / "data" / "directions.toml").read_text("utf-8"))


def interpret_direction(direction: str, models: ModelCache, settings: Settings) -> AxisValues:
    """Return the best interpretation, certain or not, for a triplet whose change is already measured; or {}."""
    return parser.parse_direction(direction).requested_change or guess_requested_change(direction, models, settings)


def guess_requested_change(direction: str, models: ModelCache, settings: Settings) -> AxisValues:
    """Match the unknown clauses of `direction` to the known phrases nearest in meaning. The result is never certain."""
    # The English phrases serve every language: the encoder embeds any run of kana near some of the Japanese ones.
    phrases, axes, signs = zip(*templates.list_example_phrases(load_phrase_banks()["en"]), strict=True)
    requested_change: AxisValues = {}
    for clause, steps in parser.list_unknown_clauses(direction)[:_MAX_GUESSED_CLAUSES]:
        encoder = models.get_sentence_encoder(settings)
        cosines = encoder.embed_texts_cached(phrases) @ encoder.embed_texts([clause])[0]
        best_index = int(cosines.argmax())
        axis, sign = axes[best_index], signs[best_index]
        opposite_cosine = cosines[(np.array(axes) == axis) & (np.array(signs) != sign)].max()
        if cosines[best_index] >= max(_MIN_PHRASE_COSINE, opposite_cosine + _MIN_MARGIN_OVER_OPPOSITE):
            requested_change[axis] = sign * steps
    return requested_change


def parse_queued_direction(project: Project, take: Take) -> bool:
    """Parse the direction of retakes that version 0.1.0 queued without a requested change.

    If it is uncertain and their engine accepts no instructions, nobody confirmed it: delete them and return False.
    """
    parsed = parser.parse_direction(str(take.direction))
    capabilities = project.settings.engines[str(take.engine)].can
    is_usable = parsed.is_sure or bool(capabilities and capabilities.instructions)
    with project.ledger.write() as session:
        for retake in takes.list_uninterpreted_retakes(session, take):
            if is_usable:
                retake.requested_change = parsed.requested_change if parsed.is_sure else {}
            else:
                session.delete(retake)
    return is_usable
