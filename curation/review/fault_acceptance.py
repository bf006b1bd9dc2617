"""Accepts a fault that a speaker's takes share, so that it no longer keeps them from unheard approval."""

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project.decision_log import DecisionContext, OutdatedViewError, record_decision
from curation.project.lookup import find_speaker
from curation.project.project import Project
from curation.rules.flags.registry import FLAGS, FlagName
from curation.scoring import verdicts
from curation.scoring.shared_faults import list_speaker_faults
from db.decision_values import encode_speaker_fault
from db.enums import DecisionAction
from db.fault_acceptances import get_acceptances
from db.ledger import Session
from db.tables import Speaker


def accept_fault(project: Project, context: DecisionContext, speaker_name: str, flag_name: str) -> Message:
    """Only a fault that the speaker's takes share now can be accepted, so none is accepted in advance."""
    verdicts.invalidate_verdicts_if_settings_changed(project)
    with project.ledger.write() as session:
        speaker = find_speaker(session, speaker_name)
        faults = list_speaker_faults(session, [speaker], project.settings.measured_with)
        if (fault := next((fault for fault in faults if fault.flag_name == flag_name), None)) is None:
            raise TakeroomError(
                "review.fault_not_shared",
                '"{flag_name}" is not a fault that the takes of "{name}" share. Their shared faults: {flag_names}.',
                flag_name=flag_name,
                name=speaker.name,
                flag_names=[fault.flag_name.value for fault in faults] or Message("review.no_shared_faults", "none"),
            )
        parameters = {"label": FLAGS[fault.flag_name].label, "name": speaker.name}
        if fault.accepted_by is not None:
            raise OutdatedViewError(
                "review.fault_already_accepted",
                '{reviewer} has accepted the fault "{label}" for "{name}" already. Nothing was changed.',
                reviewer=fault.accepted_by,
                **parameters,
            )
        _record_step(session, context, speaker, flag_name, DecisionAction.ACCEPT_FAULT)
    return Message(
        "review.fault_accepted",
        'Accepted the fault "{label}" for "{name}". Bulk approval now passes the picks that have no other flag.',
        **parameters,
    )


def withdraw_acceptance(project: Project, context: DecisionContext, speaker_name: str, flag_name: str) -> Message:
    """Unlike an undo, this is open to every reviewer, and at any later time."""
    with project.ledger.write() as session:
        speaker = find_speaker(session, speaker_name)
        if (speaker.id, flag_name) not in get_acceptances(session):
            raise OutdatedViewError(
                "review.fault_not_accepted",
                'The fault "{flag_name}" is not accepted for "{name}". Nothing was changed.',
                flag_name=flag_name,
                name=speaker.name,
            )
        _record_step(session, context, speaker, flag_name, DecisionAction.WITHDRAW_ACCEPTANCE)
    return Message(
        "review.acceptance_withdrawn",
        'The fault "{label}" is no longer accepted for "{name}". Takes that are approved stay approved.',
        label=FLAGS[FlagName(flag_name)].label,
        name=speaker_name,
    )


def _record_step(
    session: Session, context: DecisionContext, speaker: Speaker, flag_name: str, action: DecisionAction
) -> None:
    decision = record_decision(session, context, None, action)
    decision.detail, decision.after = speaker.name, encode_speaker_fault(speaker.id, flag_name)
