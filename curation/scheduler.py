"""Decides which takes to generate, and inserts each one with its seed and its job."""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

from more_itertools import chunked

from curation.errors import TakeroomError
from curation.messages.message import Message, join_sentences
from curation.project import generation_requests, recipes
from curation.project.lookup import find_line, get_competing_line_ids, is_anchor_line
from curation.project.project import Project
from curation.project.settings import MAX_SEEDS, NO_ENGINE, Settings
from curation.rules import emotions
from curation.rules.directions.impressions import AxisValues
from curation.rules.emotions import NEUTRAL, needs_anchor
from curation.rules.gate import normalise_reading
from curation.rules.line_keys import build_line_key
from curation.rules.seeds import get_next_seed
from curation.rules.staleness import get_stale_reason
from curation.scoring import verdicts
from db import generation, jobs, leases, lines, speakers
from db.enums import JobPriority, LineRole, LineState
from db.ledger import Session
from db.tables import Line, Speaker, Take

MAX_QUEUED_TAKES = 2_000_000
MAX_REQUESTED_TAKES = 1_000  # Pending takes with `JobPriority.REQUESTED`.
START_GENERATION_HINT = Message(
    "worker.start_generation_hint",
    "To start generating, press Generate what is missing on the Worker page, or use `takeroom run`.",
)
_BASELINE_LINE_COUNT = 3
_LINES_PER_TRANSACTION = 50
_LINES_PER_BACKGROUND_TRANSACTION = 25  # Smaller, since a reviewer may be waiting for the write lock.


class RetakeRequest(NamedTuple):
    parent_id: int
    direction: str
    requested_change: AxisValues | None  # The interpretation of `direction` that was shown to the reviewer.


def schedule_missing_takes(project: Project, seeds: int | None = None) -> None:
    """Plan takes until every line that can be generated has `seeds` of them, and queue the unmeasured takes."""
    settings = project.settings
    seed_count = _validate_seed_count(seeds, settings.seeds)
    verdicts.invalidate_verdicts_if_settings_changed(project)
    with project.ledger.write() as session:
        jobs.enqueue_unmeasured_takes(session, settings.measured_with)
        _add_built_in_sentences(session, settings)
        line_ids = [
            line_id
            for speaker in _list_unblocked_speakers(session, settings)
            for line_id in lines.list_line_ids(session, speaker_id=speaker.id)
        ]
        finished_count = generation.count_takes(session) - jobs.count_pending_takes(session)
        if seed_count * len(line_ids) - finished_count > MAX_QUEUED_TAKES:
            raise TakeroomError(
                "worker.queue_limit",
                "That would queue more than the limit of {limit:,} takes. Ask for fewer seeds.",
                limit=MAX_QUEUED_TAKES,
            )
    for batch in chunked(line_ids, _LINES_PER_TRANSACTION):
        with project.ledger.write() as session:
            _schedule_lines(session, settings, batch, seed_count, only_without_takes=False)


def schedule_changed_lines(project: Project) -> bool:
    """Plan takes for one batch of the lines that an import, an edit or an anchor changed. Return False if none is."""
    verdicts.invalidate_verdicts_if_settings_changed(project)
    settings = project.settings
    with project.ledger.read() as session:
        if not lines.list_unplanned_line_ids(session, limit=1) or jobs.count_pending_takes(session) >= MAX_QUEUED_TAKES:
            return False
        # A line stays unplanned while its speaker's engine lacks an input, such as a reference.
        speaker_ids = [
            speaker.id
            for speaker in speakers.list_speakers(session)
            if not (recipes.get_engine_name(speaker, settings) and recipes.get_generation_blocker(speaker, settings))
        ]
        if not generation.list_requested_lines(session, speaker_ids, limit=1):
            return False
    with project.ledger.write() as session:
        generation_requests.drop_requests_without_engine(session, settings)
        line_ids = generation.list_requested_lines(session, speaker_ids, _LINES_PER_BACKGROUND_TRANSACTION)
        groups = {(line.speaker, line.emotion) for line in (session.get_one(Line, line_id) for line_id in line_ids)}
        if any(_needs_built_in_sentences(session, *group, settings) for group in groups):
            _add_built_in_sentences(session, settings, groups)
            line_ids = generation.list_requested_lines(session, speaker_ids, _LINES_PER_BACKGROUND_TRANSACTION)
        _schedule_lines(session, settings, line_ids, settings.seeds, only_without_takes=True)
    return True


def schedule_extra_takes(
    project: Project,
    line_id: int,
    count: int | None = None,
    priority: JobPriority = JobPriority.REQUESTED,
    retake: RetakeRequest | None = None,
) -> list[int]:
    """Plan `count` more takes of a line, or spread them over an anchor's sentences, and return their ids."""
    settings = project.settings
    count = _validate_seed_count(count, settings.more_seeds)
    with project.ledger.write() as session:
        line = find_line(session, line_id)
        if blocker := recipes.get_generation_blocker(line.speaker, settings):
            raise TakeroomError.from_message(blocker)
        if priority == JobPriority.REQUESTED and (
            jobs.count_pending_jobs(session, [priority]) + count > MAX_REQUESTED_TAKES
        ):
            raise TakeroomError(
                "worker.request_limit",
                "The limit of {limit:,} takes that are requested and still pending is reached.",
                limit=MAX_REQUESTED_TAKES,
            )
        if line.draft:
            raise TakeroomError("worker.line_is_draft", "This line's text is a draft. Confirm it first.")
        anchor_id = speakers.get_anchor_ids(session).get((line.speaker_id, line.emotion))
        if is_waiting_for_anchor(line, anchor_id, settings):
            raise TakeroomError.from_message(_describe_missing_anchor(session, line))
        competing_lines = lines.load_lines_with_takes(session, get_competing_line_ids(session, line))
        target_lines = [line] if retake else [other for other in competing_lines if other.scripted] or competing_lines
        new_takes = [
            _add_take(min(target_lines, key=lambda target: len(target.takes)), anchor_id, settings)
            for _ in range(count)
        ]
        if retake:
            for take in new_takes:
                take.parent_id, take.direction, take.requested_change = retake
        jobs.enqueue_new_takes(session, priority)
        return [take.id for take in new_takes]


def list_generation_blockers(project: Project) -> list[Message]:
    """Return the reasons why some lines are not being generated."""
    settings = project.settings
    blockers_by_speaker: dict[int, Message] = {}
    unanchored_emotions: dict[int, list[str]] = defaultdict(list)
    with project.ledger.read() as session:
        speakers_by_id = {speaker.id: speaker for speaker in speakers.list_speakers(session)}
        anchor_ids = speakers.get_anchor_ids(session)
        for group in lines.list_line_groups(session):
            speaker = speakers_by_id[group.speaker_id]
            if blocker := recipes.get_generation_blocker(speaker, settings):
                if group.with_audio_count < group.line_count or speaker.engine not in (None, NO_ENGINE):
                    blockers_by_speaker[speaker.id] = blocker
                continue
            is_generated = group.role == LineRole.CORPUS and (speaker.engine or group.scripted_count)
            requires_anchor = needs_anchor(group.emotion) and recipes.uses_anchors(speaker, settings)
            if is_generated and requires_anchor and (speaker.id, group.emotion) not in anchor_ids:
                unanchored_emotions[speaker.id].append(group.emotion)
        return list(blockers_by_speaker.values()) + [
            Message(
                "worker.lines_wait_for_anchors",
                'Lines of "{speaker}" wait until a person approves an anchor for: {emotions}. '
                "Listen on the Anchors page (`takeroom serve`), or run with --auto-anchors.",
                speaker=speakers_by_id[speaker_id].name,
                emotions=emotion_names,
            )
            for speaker_id, emotion_names in unanchored_emotions.items()
        ]


def is_waiting_for_anchor(line: Line, anchor_id: int | None, settings: Settings) -> bool:
    is_emotional = line.role == LineRole.CORPUS and needs_anchor(line.emotion)
    return is_emotional and recipes.uses_anchors(line.speaker, settings) and anchor_id is None


def _describe_missing_anchor(session: Session, line: Line) -> Message:
    message = Message(
        "worker.anchor_required", "Approve an anchor for {emotion} first, on the Anchors page.", emotion=line.emotion
    )
    has_anchor_lines = lines.has_lines(session, line.speaker_id, line.emotion, LineRole.ANCHOR)
    return message if has_anchor_lines else join_sentences([message, START_GENERATION_HINT])


def _validate_seed_count(count: int | None, default: int) -> int:
    if count is not None and not 1 <= count <= MAX_SEEDS:
        raise TakeroomError(
            "worker.invalid_seed_count", "Ask for 1 to {limit} seeds, not {count}.", limit=MAX_SEEDS, count=count
        )
    return count or default


def _schedule_lines(
    session: Session, settings: Settings, line_ids: Sequence[int], seed_count: int, only_without_takes: bool
) -> None:
    @cache
    def list_baseline_line_ids(speaker_id: int) -> Sequence[int]:
        return lines.list_line_ids(session, speaker_id=speaker_id, emotion=NEUTRAL, limit=_BASELINE_LINE_COUNT)

    anchor_ids = speakers.get_anchor_ids(session)
    leased_take_ids = {job.take_id for job in leases.list_running_jobs(session)}
    line_priorities = {}
    for line in lines.load_lines_with_takes(session, line_ids):
        line.needs_scheduling = False
        anchor_id = anchor_ids.get((line.speaker_id, line.emotion))
        take_count = _prune_and_count_takes(session, line, anchor_id, settings, leased_take_ids)
        if (
            not _should_generate_line(line, settings)
            or is_waiting_for_anchor(line, anchor_id, settings)
            or (only_without_takes and take_count)
        ):
            continue
        if line.id in list_baseline_line_ids(line.speaker_id):
            line_priorities[line.id] = JobPriority.BASELINE
        elif line.role == LineRole.ANCHOR:
            line_priorities[line.id] = JobPriority.ANCHOR
        for _ in range(seed_count - take_count):
            _add_take(line, anchor_id, settings)
    jobs.enqueue_new_takes(session, JobPriority.BULK, line_priorities)


def _should_generate_line(line: Line, settings: Settings) -> bool:
    """A line of imported takes gets generated takes only if its speaker's engine was set explicitly."""
    if is_anchor_line(line) and not recipes.uses_anchors(line.speaker, settings):
        return False
    is_opted_in = line.scripted or (line.role == LineRole.CORPUS and line.speaker.engine is not None)
    return is_opted_in and not line.draft and not recipes.get_generation_blocker(line.speaker, settings)


def _list_unblocked_speakers(session: Session, settings: Settings) -> list[Speaker]:
    all_speakers = speakers.list_speakers(session)
    return [speaker for speaker in all_speakers if not recipes.get_generation_blocker(speaker, settings)]


def _prune_and_count_takes(
    session: Session, line: Line, anchor_id: int | None, settings: Settings, leased_take_ids: Container[int | None]
) -> int:
    """Delete the line's stale planned takes, and return the number of takes that count towards its seeds."""
    current_recipe = recipes.get_current_recipe(line, anchor_id, settings)
    take_count = 0
    for take in (take for take in line.takes if take.engine):
        is_stale = bool(get_stale_reason(recipes.get_take_recipe(take), current_recipe))
        if is_stale and not (take.digest or take.reclaimed_digest or take.id in leased_take_ids):
            session.delete(take)
        elif not is_stale or line.state == LineState.APPROVED:  # An approved line needs no replacement takes.
            take_count += 1
    return take_count


def _add_take(line: Line, anchor_id: int | None, settings: Settings) -> Take:
    recipe = recipes.get_current_recipe(line, anchor_id, settings)
    seed = get_next_seed(line.speaker.name, line.emotion, line.text, {take.seed for take in line.takes})
    capabilities = recipes.get_capabilities(line.speaker, settings)
    take = Take(
        seed=seed if capabilities and capabilities.seed else None,
        engine=recipes.get_engine_name(line.speaker, settings),
        voice=recipe.voice,
        text=recipe.text,
        anchor_id=recipe.anchor_id if capabilities and capabilities.reference else None,
    )
    line.takes.append(take)
    return take


def _needs_built_in_sentences(session: Session, speaker: Speaker, emotion: str, settings: Settings) -> bool:
    """A cheap check before `_add_built_in_sentences`, which reads every line."""
    requires_anchor = needs_anchor(emotion) and recipes.uses_anchors(speaker, settings)
    lacks_anchor_lines = requires_anchor and not lines.has_lines(session, speaker.id, emotion, LineRole.ANCHOR)
    lacks_neutral_lines = not speaker.baseline and not lines.has_lines(session, speaker.id, NEUTRAL)
    return not recipes.get_generation_blocker(speaker, settings) and (lacks_anchor_lines or lacks_neutral_lines)


def _add_built_in_sentences(
    session: Session, settings: Settings, requested_groups: Collection[tuple[Speaker, str]] | None = None
) -> None:
    """Add anchor lines for each emotion that has none, and neutral lines for each speaker that has none.

    New lines are generated, so `requested_groups` limits them to the speakers and emotions that a person requested.
    """
    all_groups = lines.list_line_groups(session)
    for speaker in _list_unblocked_speakers(session, settings):
        if requested_groups is not None and not any(other is speaker for other, _ in requested_groups):
            continue
        groups = [group for group in all_groups if group.speaker_id == speaker.id]
        required_emotions = [] if speaker.baseline else [NEUTRAL]
        if recipes.uses_anchors(speaker, settings):
            required_emotions += [
                group.emotion
                for group in groups
                if group.role == LineRole.CORPUS
                and (group.scripted_count or speaker.engine)
                and needs_anchor(group.emotion)
                if requested_groups is None or (speaker, group.emotion) in requested_groups
            ]
        covered_emotions = {
            group.emotion for group in groups if group.role == LineRole.ANCHOR or group.emotion == NEUTRAL
        }
        if missing_emotions := [emotion for emotion in required_emotions if emotion not in covered_emotions]:
            _insert_built_in_lines(session, speaker, missing_emotions, settings.language)


def _insert_built_in_lines(session: Session, speaker: Speaker, emotion_names: Sequence[str], language: str) -> None:
    line_texts = lines.list_line_texts(session, [speaker.id])
    corpus_readings = {normalise_reading(row.text) for row in line_texts if row.role == LineRole.CORPUS}
    common_values = {"speaker_id": speaker.id, "role": LineRole.ANCHOR, "scripted": True}
    rows = [
        common_values | {"emotion": emotion, "key": build_line_key("", text), "text": text}
        for emotion in emotion_names
        for text in list_built_in_sentences(emotion, language, corpus_readings)
    ]
    lines.insert_lines(session, rows)


def list_built_in_sentences(emotion: str, language: str, excluded_readings: Container[str]) -> Sequence[str]:
    sentences_by_family = load_built_in_sentences().get(language, {})
    for family in (emotions.get_emotion_family(emotion), "other"):
        sentences = sentences_by_family.get(family, [])
        if usable_sentences := [text for text in sentences if normalise_reading(text) not in excluded_readings]:
            return usable_sentences
    return []


@cache
def load_built_in_sentences() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads((resources.files("curation") / "data" / "anchor_sentences.toml").read_text("utf-8"))
