"""The exported takes that have a fault which most of their speaker's takes share."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from curation.messages.message import Message
from curation.project.project import Project
from curation.rules.flags.registry import FLAGS, FlagName
from db.exports import ApprovedTake
from db.fault_acceptances import Acceptance, get_acceptances


class ExportedFault(NamedTuple):
    speaker: str
    flag_name: FlagName
    take_count: int
    acceptance: Acceptance | None

    def describe(self) -> Message:
        parameters = {"speaker": self.speaker, "label": FLAGS[self.flag_name].label, "count": self.take_count}
        if self.acceptance:
            return Message(
                "export.accepted_shared_fault",
                'Takes of "{speaker}" with the shared fault "{label}", which {reviewer} accepted: {count}.',
                reviewer=self.acceptance.reviewer,
                **parameters,
            )
        return Message(
            "export.shared_fault",
            'Takes of "{speaker}" with the shared fault "{label}": {count}. A voice trained on them may have it too.',
            **parameters,
        )


def list_exported_faults(project: Project, takes: Iterable[ApprovedTake]) -> list[ExportedFault]:
    take_counts = Counter((take.speaker_id, take.speaker, name) for take in takes for name in take.shared_names)
    with project.ledger.read() as session:
        acceptances = get_acceptances(session)
    return [
        ExportedFault(speaker, FlagName(name), count, acceptances.get((speaker_id, name)))
        for (speaker_id, speaker, name), count in sorted(take_counts.items())
    ]
