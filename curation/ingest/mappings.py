"""Emotion mappings: those of the current import, and those stored by earlier imports."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from curation.rules import emotions
from curation.rules.sanitizing import FIELD_SUBJECTS, sanitize_text
from db import metadata
from db.ledger import Session

_METADATA_NAME = "emotion_mappings"
MappingHistory = dict[str, list[str]]  # The emotions that each label was mapped to; the last one applies.


class ResolvedEmotion(NamedTuple):
    emotion: str
    former_emotions: tuple[str, ...]  # Under which an earlier import may have stored the same rows.
    is_remembered: bool


class EmotionMappings:
    def __init__(self, session: Session, explicit_mapping: Mapping[str, str], script_name: str | None) -> None:
        """A mapping of the empty label describes one script, so it is remembered only under `script_name`."""
        self._history = _load_history(session)
        self._explicit_mapping = {
            emotions.get_comparison_key(label): emotions.canonicalise_emotion(
                sanitize_text(emotion, FIELD_SUBJECTS["emotion"])
            )
            for label, emotion in explicit_mapping.items()
        }
        self._script_name = script_name
        self._updates: dict[str, str] = {}

    def resolve_label(self, label: str) -> ResolvedEmotion:
        label_key, unmapped_emotion = emotions.get_comparison_key(label), emotions.canonicalise_emotion(label)
        key = label_key or (f"\t{self._script_name}" if self._script_name else "")
        history = [unmapped_emotion, *self._history.get(key, [])]
        emotion = self._explicit_mapping.get(label_key, history[-1])
        if key and emotions.get_comparison_key(emotion) != emotions.get_comparison_key(history[-1]):
            self._updates[key] = emotion
        # A script without emotions may be imported once for each emotion.
        former_emotions = tuple(name for name in reversed(history) if name != emotion) if label_key else ()
        return ResolvedEmotion(
            emotion, former_emotions, label_key not in self._explicit_mapping and emotion != unmapped_emotion
        )

    def save_applied_mappings(self, session: Session) -> None:
        """Store the explicit mappings that applied to a row."""
        if self._updates:
            history = _load_history(session)
            for key, emotion in self._updates.items():
                history[key] = [name for name in history.get(key, []) if name != emotion] + [emotion]
            metadata.set_value(session, _METADATA_NAME, json.dumps(history))


def _load_history(session: Session) -> MappingHistory:
    return json.loads(metadata.get_value(session, _METADATA_NAME) or "{}")
