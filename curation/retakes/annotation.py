"""Filters pseudo pairs, and writes their directions from the change of impression alone."""

import json
import re
from contextlib import closing
from random import Random

from curation.messages.message import Message
from curation.project import trust
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.project.settings import Settings
from curation.retakes.directions import interpret_direction, load_phrase_banks
from curation.retakes.pair_records import decode_comparison
from curation.rules.directions.descriptions import describe_axis_values
from curation.rules.directions.impressions import AxisValues, list_interpretations
from curation.rules.directions.pairs import Band, get_drop_reason
from curation.rules.directions.parser import contradicts_change
from curation.rules.directions.templates import compose_direction
from db import metadata
from db.ledger import Session
from db.pair_records import DirectionRecord
from db.tables import Pair

PHRASE_BANK_ORIGIN = "phrase bank"
_LANGUAGE_NAMES = {"en": "English", "ja": "Japanese"}
_DIRECTION_COUNTS = (3, 2)  # In one language, and in the other.
_MAX_LLM_DIRECTION_LENGTH = 120
_PROMPT = (
    "You direct voice actors. Write {count} different short directions in {language}, one a line, that ask the actor "
    "for this change from their last take. Say only how to change it.\nChange: {change}"
)
_EXAMPLE_CHANGE = {"warm": 1.3, "thick": -0.7}  # Small models need a one-shot example.


def get_similarity_band_key(settings: Settings) -> str:
    return f"similarity band of {settings.voice_model} {settings.voice_model_source}".strip()


def get_similarity_band(session: Session, settings: Settings) -> Band | None:
    """Return None until a worker has calibrated it."""
    if (band := settings.triplets.similarity) != "calibrated":
        return band
    stored_band = metadata.get_value(session, get_similarity_band_key(settings))
    return tuple(json.loads(stored_band)) if stored_band else None


def get_pair_drop_reason(pair: Pair, band: Band, settings: Settings) -> Message | None:
    """Only pseudo pairs are filtered."""
    if pair.number is None or not pair.recipe or not pair.comparison:
        return None
    comparison, limits = decode_comparison(pair.comparison), settings.triplets
    return get_drop_reason(pair.recipe["controls"], comparison, band, limits.rate, limits.pace_rate)


def needs_directions(pair: Pair, band: Band, settings: Settings) -> bool:
    return bool(pair.comparison) and not pair.directions and not get_pair_drop_reason(pair, band, settings)


def generate_directions(project: Project, pair: Pair, settings: Settings, models: ModelCache) -> list[DirectionRecord]:
    """Use the phrase bank for a language in which no LLM wrote a direction that agrees with the measured change."""
    assert pair.comparison, "only measured pairs get directions"
    change, random = pair.comparison["change"], Random(pair.number)
    interpretations = list_interpretations(change)
    directions: list[DirectionRecord] = []
    for language, count in zip(random.sample([*_LANGUAGE_NAMES], 2), _DIRECTION_COUNTS, strict=True):
        texts, origin = [], f"llm {settings.triplets.llm_model}".strip()
        if settings.triplets.llm_url:
            trust.require_permissions(project, trust.list_llm_permissions(settings))
            for text in _request_llm_directions(interpretations[0], language, count, settings):
                requested_change = interpret_direction(text, models, settings)
                if requested_change and not contradicts_change(requested_change, change):
                    texts.append(text)
        if not texts:
            bank, origin = load_phrase_banks()[language], PHRASE_BANK_ORIGIN
            texts = [compose_direction(random.choice(interpretations), bank, random) for _ in range(count)]
        for text in [*dict.fromkeys(texts)][:count]:
            directions.append({"text": text, "language": language, "origin": origin})
    return directions


def _request_llm_directions(change: AxisValues, language: str, count: int, settings: Settings) -> list[str]:
    from models.llm_client import LlmClient

    def build_prompt(values: AxisValues) -> str:
        description = ", ".join(map(str, describe_axis_values(values)))
        return _PROMPT.format(count=count, language=_LANGUAGE_NAMES[language], change=description)

    bank, random, options = load_phrase_banks()[language], Random(0), settings.triplets
    example = "\n".join(compose_direction(_EXAMPLE_CHANGE, bank, random) for _ in range(count))
    with closing(LlmClient(options.llm_url, options.llm_model, options.llm_key_env)) as client:
        reply = client.complete_chat(
            [build_prompt(_EXAMPLE_CHANGE), example, build_prompt(change)], max_tokens=40 * count
        )
    lines = (re.sub(r"^\W*(\d+[.)、]\s*)?", "", line).strip(' "「」*') for line in reply.splitlines())
    return [
        line
        for line in lines
        if 0 < len(line) <= _MAX_LLM_DIRECTION_LENGTH and bool(re.search(r"[ぁ-ヶ一-龯]", line)) == (language == "ja")
    ]
