"""Keeps the stored preference equal to a fit of the decision log."""

import hashlib
import json
from dataclasses import asdict

from curation.project.settings import Settings
from curation.rules.preference import fitting
from curation.rules.preference.features import Weights
from curation.rules.preference.fitting import Choice, Preference
from curation.scoring.pipeline import RULES_VERSION
from db import metadata
from db import preference as queries
from db.ledger import Session

_PREFERENCE_KEY, _INPUTS_KEY = "preference", "preference_inputs"


def load_preference(session: Session) -> Preference:
    return Preference(**json.loads(metadata.get_value(session, _PREFERENCE_KEY) or "{}"))


def load_active_weights(session: Session, settings: Settings) -> Weights | None:
    """Return the weights that order undecided lines, or None if the setting is off."""
    return load_preference(session).active_weights if settings.learn_preference else None


def update_preference(session: Session, settings: Settings) -> None:
    """Fit again if the training choices have changed, which few steps do. New weights outdate the undecided lines."""
    session.flush()
    choice_count = queries.count_choices(session)
    skipped_count = choice_count - fitting.get_fit_counts(choice_count)[0]
    decision_ids = queries.list_training_decision_ids(session, skipped_count, fitting.MAX_TRAINING_CHOICES)
    inputs = hashlib.sha1(json.dumps([RULES_VERSION, settings.ranking, decision_ids]).encode()).hexdigest()
    if metadata.get_value(session, _INPUTS_KEY) == inputs:
        return
    choices = [
        Choice(record["takes"], record["approved_index"])
        for record in queries.list_choices(session, decision_ids)
        if record["ranking"] == settings.ranking  # Another ranking has another default order and scale of expression.
    ]
    previous_weights = load_active_weights(session, settings)
    metadata.set_value(session, _PREFERENCE_KEY, json.dumps(asdict(fitting.fit_preference(choices))))
    metadata.set_value(session, _INPUTS_KEY, inputs)
    if load_active_weights(session, settings) != previous_weights:
        queries.mark_undecided_lines_outdated(session)
