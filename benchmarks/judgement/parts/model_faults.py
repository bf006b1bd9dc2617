"""How often a real model's own faults are approved unheard. wav2vec2 or the duration must confirm each fault."""

import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from benchmarks.judgement.measurement import compute_file_digest
from benchmarks.judgement.planting import FaultyTake
from benchmarks.judgement.report import Report, SummaryRow, Table, format_approval_rate, format_stop_reasons
from benchmarks.judgement.runner import Runner
from benchmarks.judgement.scoring import Trial
from benchmarks.judgement.synthesis import generate_model_faults
from benchmarks.judgement.takes import Take
from benchmarks.praat import find_speech_span
from curation.formats.atomic_io import write_file_atomically
from models.audio import load_audio

# Relative to a clean take of the same sentence in the same voice.
_MIN_EXTRA_WORD_ERRORS = 2
_MIN_DURATION_FACTOR = 1.6


class _Evidence(NamedTuple):
    word_error_count: int
    speech_seconds: float


def evaluate_model_faults(runner: Runner) -> Report:
    settings = generate_model_faults(runner.speakers, runner.cache_directory)
    pairs = list(chain.from_iterable(settings.values()))
    takes = list(dict.fromkeys(chain.from_iterable(pairs)))
    evidence = dict(zip(takes, runner.map_in_pool(_collect_evidence, takes), strict=True))
    confirmed_pairs = [(take, clean) for take, clean in pairs if _is_fault_confirmed(evidence[take], evidence[clean])]
    single_outcomes = runner.score_faulty_takes(FaultyTake(*pair) for pair in confirmed_pairs)
    trials = [Trial([[take] for take, _ in group]) for group in settings.values()]
    shared_outcomes = {outcome.take: outcome for outcome in chain.from_iterable(runner.score_trials(trials))}
    rows = []
    for name, group in {**settings, "**All**": pairs}.items():
        singles = [outcome for outcome in single_outcomes if outcome.take in dict(group)]
        shared = [shared_outcomes[outcome.take] for outcome in singles]
        rows.append([name, f"{len(singles)}/{len(group)}"])
        for outcomes in (singles, shared):
            rows[-1] += [format_approval_rate(outcomes), format_stop_reasons(outcomes)]
    headings = ["Confirmed", "Approved unheard, among clean takes", "Stopped by", "If every take has the setting"]
    return Report(
        [
            SummaryRow("Approved unheard: a real model's own faults, confirmed", rows[-1][2], "at most 5%"),
            SummaryRow("The same, if every take of the speaker has the setting", rows[-1][4], "at most 5%"),
        ],
        [Table(["A model's own faults", *headings, "Stopped by"], rows)],
    )


def _is_fault_confirmed(evidence: _Evidence, clean_evidence: _Evidence) -> bool:
    duration_factor = evidence.speech_seconds / clean_evidence.speech_seconds
    return (
        evidence.word_error_count - clean_evidence.word_error_count >= _MIN_EXTRA_WORD_ERRORS
        or max(duration_factor, 1 / duration_factor) >= _MIN_DURATION_FACTOR
    )


def _collect_evidence(take: Take, cache_directory: Path) -> _Evidence:
    samples = load_audio(take.path).model_samples
    if not (path := cache_directory / "wav2vec2" / compute_file_digest(take.path)).exists():
        from benchmarks.words.ctc import transcribe_samples  # A cached run need not import transformers.

        write_file_atomically(path, transcribe_samples(samples).encode())
    script_words, heard_words = (re.findall(r"[A-Z']+", text.upper()) for text in (take.text, path.read_text("utf-8")))
    start, end = find_speech_span(samples)
    return _Evidence(Levenshtein.distance(script_words, heard_words), end - start)
