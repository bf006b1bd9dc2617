"""Actions on every undecided line that matches the queue's filters."""

import uuid
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from curation import scheduler
from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project.project import Project
from curation.rules.flags.registry import FLAGS, FlagName
from curation.rules.review_priority import ReviewReason, parse_review_reasons
from curation.scoring import verdicts
from curation.scoring.shared_faults import SpeakerFault, describe_acceptance, list_speaker_faults
from db import decisions, review_queue, speakers
from db.enums import JobPriority
from db.fault_acceptances import get_acceptances
from db.records import list_shared_names
from db.review_queue import QueueFilters, UndecidedLine

_REASONS_FOR_MORE_SEEDS = frozenset({ReviewReason.FLAT, ReviewReason.NO_PASS})


@dataclass(frozen=True)
class BulkApproval:
    approved_count: int = 0
    skipped_count: int = 0
    # One for each speaker whose lines wait only for a shared fault, and then one for each other line.
    skip_reasons: list[Message] = field(default_factory=list)

    def summarise(self) -> Message:
        if not self.skip_reasons:
            return Message("review.picks_approved", "Picks approved, unheard: {count}.", count=self.approved_count)
        return Message(
            "review.picks_approved_and_skipped",
            "Picks approved, unheard: {approved_count}. {skipped_count} left for a person to hear.",
            approved_count=self.approved_count,
            skipped_count=self.skipped_count,
        )

    def offer_spot_check(self) -> list[Message]:
        offer = Message(
            "spotcheck.offer",
            'To measure their fault rate, press "Spot check…" in the listening room (`takeroom serve`). '
            "Hearing at most 59 random takes without a rejection shows that it is under 5%.",
        )
        return [offer] if self.approved_count else []


class ScheduledSeeds(NamedTuple):
    line_count: int
    take_count: int


def approve_picks(
    project: Project,
    reviewer: str,
    filters: QueueFilters | None = None,
    dry_run: bool = False,
    step_id: str | None = None,
) -> BulkApproval:
    """Approve each undecided corpus line's pick, if it has no flag but an accepted fault. `step_id` is idempotent."""
    verdicts.update_outdated_verdicts(project)
    with project.ledger.read() if dry_run else project.ledger.write() as session:
        if step_id and decisions.has_step(session, step_id):
            return BulkApproval()
        if not dry_run:  # Another process may have written before the lock was acquired.
            verdicts.update_outdated_verdicts_in_session(session, project.settings)
        lines = review_queue.list_undecided_lines(session, filters or QueueFilters())
        faults = list_speaker_faults(session, speakers.list_speakers(session), project.settings.measured_with)
        approvable_lines, skip_reasons = _select_approvable_lines(lines, faults, get_acceptances(session))
        if not dry_run:
            decisions.approve_unheard(session, step_id or uuid.uuid4().hex, reviewer, approvable_lines)
    return BulkApproval(len(approvable_lines), len(lines) - len(approvable_lines), skip_reasons)


def list_lines_needing_seeds(project: Project, filters: QueueFilters) -> list[int]:
    """List the lines with a flat pick or no passing take, unless they have pending takes."""
    with project.ledger.read() as session:
        lines = review_queue.list_undecided_lines(session, filters)
    return [
        line.id
        for line in lines
        if _REASONS_FOR_MORE_SEEDS.intersection(parse_review_reasons(line.review_reasons))
        and not line.has_pending_takes
    ]


def schedule_seeds_in_bulk(project: Project, filters: QueueFilters) -> ScheduledSeeds:
    """Schedule extra takes, with a priority below a request for one line and above bulk generation."""
    line_count, take_count, last_error = 0, 0, None
    for line_id in list_lines_needing_seeds(project, filters):
        try:
            take_count += len(scheduler.schedule_extra_takes(project, line_id, priority=JobPriority.ANCHOR))
            line_count += 1
        except TakeroomError as error:  # A speaker without an engine does not block other speakers' lines.
            last_error = error
    if last_error and not line_count:
        raise last_error
    return ScheduledSeeds(line_count, take_count)


def _select_approvable_lines(
    lines: Sequence[UndecidedLine], faults: Sequence[SpeakerFault], accepted_keys: Container[tuple[int, str]]
) -> tuple[list[UndecidedLine], list[Message]]:
    """Also return the skip reasons. `accepted_keys` are pairs of a speaker id and a flag name."""
    faults_by_key: dict[tuple[int, str], SpeakerFault] = {
        (fault.speaker_id, fault.flag_name): fault for fault in faults
    }
    approvable_lines, line_reasons = [], []
    blocking_faults: dict[int, list[list[SpeakerFault]]] = defaultdict(list)  # By speaker id, for each line.
    for line in lines:
        keys = [(line.speaker_id, name) for name in list_shared_names(line.pick_flags or ())]
        keys = [key for key in keys if key not in accepted_keys]
        own_names = [name for name in (line.pick_flag_names or "").split() if name != FlagName.SHARED_FAULT]
        own_names += [key[1] for key in keys if key not in faults_by_key]  # Such a fault cannot be accepted.
        if skip_reason := _get_skip_reason(line, own_names):
            line_reasons.append(skip_reason)
        elif keys:
            blocking_faults[line.speaker_id].append([faults_by_key[key] for key in keys])
        else:
            approvable_lines.append(line)
    return approvable_lines, [*map(_describe_blocked_speaker, blocking_faults.values()), *line_reasons]


def _describe_blocked_speaker(faults_by_line: Sequence[Sequence[SpeakerFault]]) -> Message:
    faults = list({fault.flag_name: fault for line_faults in faults_by_line for fault in line_faults}.values())
    return Message(
        "review.skipped_shared_fault",
        (
            'Speaker "{name}", {count} line: its pick has a fault that most of their takes share: {labels}. {remedy}',
            'Speaker "{name}", {count} lines: the picks have a fault that most of their takes share: {labels}. '
            "{remedy}",
        ),
        name=faults[0].speaker_name,
        count=len(faults_by_line),
        labels=[FLAGS[fault.flag_name].label for fault in faults],
        remedy=describe_acceptance(faults[0].speaker_name, faults[0].flag_name, None),
    )


def _get_skip_reason(line: UndecidedLine, flag_names: Sequence[str]) -> Message | None:
    review_reasons, parameters = parse_review_reasons(line.review_reasons), {"line_id": line.id, "text": line.text}
    if ReviewReason.LAPSED_APPROVAL in review_reasons:
        return Message(
            "review.skipped_lapsed_approval",
            'Line {line_id} ("{text}"): a person approved a take for an earlier text.',
            **parameters,
        )
    if line.has_pending_takes:
        return Message(
            "review.skipped_pending_takes",
            'Line {line_id} ("{text}"): some of its takes are still to be generated or scored.',
            **parameters,
        )
    if line.pick_id is None and ReviewReason.DRAFT in review_reasons:
        return Message("review.skipped_draft", 'Line {line_id} ("{text}"): its text is a draft.', **parameters)
    if line.pick_id is None:
        return Message("review.skipped_no_pick", 'Line {line_id} ("{text}"): it has no pick.', **parameters)
    if not line.is_pick_word_check_complete:
        return Message(
            "review.skipped_unchecked_words",
            'Line {line_id} ("{text}"): the words of its pick have not been checked against the audio yet. '
            "Use `takeroom run`, or wait for the worker, and approve the picks again.",
            **parameters,
        )
    if not line.has_pick_all_features:
        return Message(
            "review.skipped_unchecked_sound",
            'Line {line_id} ("{text}"): an earlier version measured its pick, whose sound has not had every check yet. '
            "Use `takeroom run`, or wait for the worker, and approve the picks again.",
            **parameters,
        )
    if flag_names:
        return Message(
            "review.skipped_flagged_pick",
            'Line {line_id} ("{text}"): its pick is flagged {flag_names}.',
            flag_names=flag_names,
            **parameters,
        )
    return None
