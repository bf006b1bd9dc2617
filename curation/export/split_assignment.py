"""Splits an export into train and validation, and stores each text's assignment in the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass

from curation.errors import TakeroomError
from curation.export.format_registry import SplitPrefix
from curation.formats.writers.corpus_format import Utterance
from curation.messages.message import Message
from curation.project.project import Project
from curation.rules.formatting import truncate_list
from curation.rules.validation_split import Assignments, SplitItem, assign_splits, make_split_keys
from db import exports
from db.ledger import LedgerUnwritableError
from models.text import list_readings


@dataclass(frozen=True)
class SplitPlan:
    utterances_by_split: dict[SplitPrefix, list[Utterance]]
    fraction: float
    seed: int
    stored_assignments: Assignments  # As they were in the ledger when the split was planned.
    assignments: Assignments
    notes: list[Message]


def plan_split(
    project: Project, utterances: Sequence[Utterance], language: str, fraction: float, seed: int
) -> SplitPlan:
    """Each `fraction` and `seed` has its own assignments. A new fraction starts from those of the nearest one."""
    with project.ledger.read() as session:
        stored = exports.get_split_assignments(session, fraction, seed)
        stored_fractions = exports.list_validation_fractions(session, seed)
        nearest_fraction = min(stored_fractions, key=lambda candidate: abs(candidate - fraction), default=fraction)
        preferred = {} if stored else exports.get_split_assignments(session, nearest_fraction, seed)

    keys = {
        (text, reading): make_split_keys(
            text, [*list_readings(text, language), *list_readings(reading or text, language)]
        )
        for text, reading in {(utterance.text, utterance.reading) for utterance in utterances}
    }
    items = [
        SplitItem(keys[utterance.text, utterance.reading], (utterance.speaker, utterance.emotion))
        for utterance in utterances
    ]
    assignments = assign_splits(items, fraction, seed, stored, preferred)

    utterances_by_split: dict[SplitPrefix, list[Utterance]] = {SplitPrefix.TRAIN: [], SplitPrefix.VALIDATION: []}
    moved_line_ids = []
    for utterance, item in zip(utterances, items, strict=True):
        is_validation = assignments[item.keys[0]]
        utterances_by_split[SplitPrefix.VALIDATION if is_validation else SplitPrefix.TRAIN].append(utterance)
        if (stored or preferred).get(item.keys[0], is_validation) != is_validation:
            moved_line_ids.append(utterance.line_id)
    if stored:
        note = Message(
            "export.lines_moved_to_train",
            "Lines moved from validation/ to train/, which would otherwise lack a style: {line_ids}.",
            line_ids=truncate_list(moved_line_ids),
        )
    else:
        note = Message(
            "export.new_split",
            "The fraction {fraction:g} starts a new split. Lines that are assigned differently than with "
            "{nearest_fraction:g}: {line_ids}.",
            fraction=fraction,
            nearest_fraction=nearest_fraction,
            line_ids=truncate_list(moved_line_ids),
        )
    return SplitPlan(utterances_by_split, fraction, seed, stored, assignments, [note] if moved_line_ids else [])


def store_split(project: Project, split: SplitPlan) -> list[Message]:
    """Return a note if the ledger is not writable, which must not prevent an export."""
    previous = split.stored_assignments
    changes = {key: value for key, value in split.assignments.items() if previous.get(key) != value}
    if not changes:
        return []
    try:
        with project.ledger.write() as session:
            current = exports.get_split_assignments(session, split.fraction, split.seed)
            if any(key in current and current[key] not in (value, previous.get(key)) for key, value in changes.items()):
                raise TakeroomError(
                    "export.split_conflict", "Another export changed the validation split meanwhile. Export again."
                )
            exports.set_split_assignments(session, split.fraction, split.seed, changes)
    except LedgerUnwritableError:
        return [
            Message(
                "export.split_not_stored",
                "The ledger is not writable, so the split assignments of new texts were not stored, and may change "
                "later.",
            )
        ]
    return []
