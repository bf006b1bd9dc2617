"""How often a take by another speaker of the same sex is found."""

import random
from dataclasses import replace

from more_itertools import map_reduce

from benchmarks.judgement.planting import FaultyTake
from benchmarks.judgement.report import Report, SummaryRow, Table, format_approval_rate, format_rate
from benchmarks.judgement.runner import Runner
from benchmarks.judgement.speakers import list_takes
from benchmarks.judgement.takes import Source

# How many takes each speaker receives, from the other speakers of their source.
_TAKE_COUNTS = {Source.CREMAD: 6, Source.LIBRISPEECH: 5, Source.KOKORO_ENGLISH: 6, Source.KOKORO_JAPANESE: 10}
_VOICE_FLAGS = frozenset({"other_voice", "voice_drift"})


def evaluate_other_speaker(runner: Runner) -> Report:
    generator, faulty_takes = random.Random(0), []
    for source, take_count in _TAKE_COUNTS.items():
        takes = list_takes(runner.speakers, source)
        for speaker, sex in {take.speaker: take.sex for take in takes}.items():
            if candidates := [take for take in takes if take.speaker != speaker and take.sex == sex]:
                sample = generator.sample(candidates, take_count)
                faulty_takes += [FaultyTake(replace(take, speaker=speaker)) for take in sample]
    outcomes = runner.score_faulty_takes(faulty_takes)
    groups = {**map_reduce(outcomes, lambda outcome: str(outcome.take.source)), "**All**": outcomes}
    rows = [
        [
            name,
            format_rate(not _VOICE_FLAGS.isdisjoint(outcome.flag_spans) for outcome in group),
            format_approval_rate(group),
        ]
        for name, group in groups.items()
    ]
    return Report(
        [SummaryRow("Another speaker of the same sex, found", rows[-1][1], "at least 90%")],
        [Table(["Another speaker of the same sex", "Has a voice flag", "Approved unheard"], rows)],
    )
