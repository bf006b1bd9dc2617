"""The faults that most of a speaker's takes share, and whether a reviewer has accepted each."""

from collections.abc import Iterable
from typing import NamedTuple

from curation.messages.message import Message, join_sentences
from curation.rules.flags import shared
from curation.rules.flags.registry import FlagName
from curation.scoring import stats_store
from db.fault_acceptances import get_acceptances
from db.ledger import Session
from db.tables import Speaker


class SpeakerFault(NamedTuple):
    speaker_id: int
    speaker_name: str
    flag_name: FlagName
    fraction: float  # Of the speaker's sampled takes.
    description: Message
    accepted_by: str | None

    def describe(self) -> Message:
        """The caller names the speaker."""
        state = describe_acceptance(self.speaker_name, self.flag_name, self.accepted_by)
        return join_sentences([self.description, state])

    def describe_with_speaker(self) -> Message:
        return Message(
            "review.speaker_fault", 'Speaker "{name}": {fault}', name=self.speaker_name, fault=self.describe()
        )


def list_speaker_faults(session: Session, speakers: Iterable[Speaker], measured_with: str) -> list[SpeakerFault]:
    reviewers = {key: acceptance.reviewer for key, acceptance in get_acceptances(session).items()}
    return [
        SpeakerFault(speaker.id, speaker.name, name, fraction, message, reviewers.get((speaker.id, name)))
        for speaker in speakers
        for name, fraction, message in shared.list_shared_faults(stats_store.decode_stats(speaker, measured_with).stats)
    ]


def describe_acceptance(speaker_name: str, flag_name: FlagName, accepted_by: str | None) -> Message:
    """Say who accepted the fault, or else what can be done about it."""
    if accepted_by is not None:
        return Message("review.fault_accepted_by", "{reviewer} accepted it.", reviewer=accepted_by)
    return Message(
        "review.shared_fault_remedy",
        "Listen to a few takes. Then fix it at its source, or accept it on the Speakers page or with "
        '`takeroom accept-fault DIR "{name}" {flag_name}`.',
        name=speaker_name,
        flag_name=flag_name.value,
    )
