"""The notes that a user gets about an export before it is written."""

from collections.abc import Collection, Iterator, Sequence

from curation.export.audio_processing import ExportClip
from curation.export.format_registry import SplitPrefix
from curation.export.selection import Selection
from curation.formats.writers.corpus_format import CorpusFormat
from curation.formats.writers.output_directory import OutputDirectory
from curation.messages.message import Message
from curation.rules.flags.registry import has_wrong_words, is_damaged
from curation.rules.formatting import truncate_list

_MIN_ENGINE_SAMPLE_RATE = 22_050  # Clips at this rate or above are normal engine output, so they are only counted.


def describe_excluded_takes(selection: Selection) -> Iterator[Message]:
    if line_ids := selection.lapsed_line_ids:
        yield Message(
            "export.stale_takes",
            "Approved takes left out as stale, since their text has changed: {count}. "
            "Choose a take again on line {line_ids}.",
            count=len(line_ids),
            line_ids=truncate_list(line_ids),
        )
    if selection.draft_count:
        yield Message(
            "export.draft_takes",
            "Approved takes left out, as their text is a draft: {count}. See `takeroom text`.",
            count=selection.draft_count,
        )


def describe_unheard_misreadings(clips: Sequence[ExportClip]) -> Iterator[Message]:
    """An approval outlasts a flag that is raised later, as in a project whose words are checked after an upgrade."""
    takes = [clip.take for clip in clips if not clip.take.was_heard and has_wrong_words(clip.take.flag_names)]
    if takes:
        yield Message(
            "export.unheard_misreadings",
            "Takes that were approved unheard and may not say their text: {count}. Listen to line {line_ids}.",
            count=len(takes),
            line_ids=truncate_list([take.line_id for take in takes]),
        )


def describe_unheard_damage(clips: Sequence[ExportClip]) -> Iterator[Message]:
    if takes := [clip.take for clip in clips if not clip.take.was_heard and is_damaged(clip.take.flag_names)]:
        yield Message(
            "export.unheard_damage",
            "Takes that were approved unheard and have a damage flag: {count}. Listen to line {line_ids}.",
            count=len(takes),
            line_ids=truncate_list([take.line_id for take in takes]),
        )


def describe_incomplete_checks(clips: Sequence[ExportClip]) -> Iterator[Message]:
    if count := sum(clip.take.is_measurement_complete is False for clip in clips):
        yield Message(
            "export.incomplete_checks",
            "Takes that have not had every check: {count}. Use `takeroom run`, and export again to see their flags.",
            count=count,
        )


def describe_dropped_clips(corpus_format: CorpusFormat, clips: Sequence[ExportClip]) -> Iterator[Message]:
    min_seconds, max_seconds = corpus_format.duration_limits or (0, float("inf"))
    lines = [
        Message("export.line_duration", "{line_id} ({seconds:.2f} s)", line_id=clip.take.line_id, seconds=clip.seconds)
        for clip in clips
        if not min_seconds <= clip.seconds <= max_seconds
    ]
    if lines:
        yield Message(
            "export.dropped_clips",
            "{title} silently drops clips outside {min_seconds:g}–{max_seconds:g} s. Here, lines {lines}.",
            title=corpus_format.title,
            min_seconds=min_seconds,
            max_seconds=max_seconds,
            lines=truncate_list(lines),
        )


def describe_upsampled_clips(corpus_format: CorpusFormat, clips: Collection[ExportClip]) -> Iterator[Message]:
    """The data card includes the English of these notes."""
    target_rate = corpus_format.sample_rate or 0
    takes = [clip.take for clip in clips if clip.take.sample_rate < target_rate]
    takes.sort(key=lambda take: take.sample_rate)
    lines = [
        f"{take.line_id} ({take.sample_rate:,} Hz)" for take in takes if take.sample_rate < _MIN_ENGINE_SAMPLE_RATE
    ]
    if lines:
        yield Message(
            "export.low_sample_rate",
            "Clips upsampled to {target_rate:,} Hz lack the high frequencies. Here, lines {lines}.",
            target_rate=target_rate,
            lines=truncate_list(lines),
        )
    if source_rates := [take.sample_rate for take in takes if take.sample_rate >= _MIN_ENGINE_SAMPLE_RATE]:
        yield Message(
            "export.upsampled_clips",
            "Clips upsampled to {target_rate:,} Hz from {source_rates}: {count}.",
            target_rate=target_rate,
            source_rates=[f"{rate:,} Hz" for rate in dict.fromkeys(source_rates)],
            count=len(source_rates),
        )


def describe_foreign_files(
    corpus_format: CorpusFormat,
    output: OutputDirectory,
    prefixes: Collection[SplitPrefix],
    new_names: Sequence[str],
    old_names: Collection[str],
) -> Iterator[Message]:
    """Name the trainer's cache files and other audio in `output`, which the trainer would still read."""
    cache_paths = [prefix + path for prefix in prefixes for path in corpus_format.cache_paths]
    existing_paths = [path for path in cache_paths if (output.path / path).exists()]
    if paths := existing_paths + output.find_foreign_audio(new_names, old_names):
        yield Message(
            "export.foreign_files",
            "Delete these files, which Takeroom did not write, or they may still be read by the trainer: {paths}.",
            paths=truncate_list(paths),
        )
