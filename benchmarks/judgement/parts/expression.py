"""Whether a stronger reading ranks over a weaker one, and whether a reading in another emotion is kept out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, combinations, permutations
from statistics import fmean, pstdev

from more_itertools import map_reduce
from sklearn.metrics import roc_auc_score

from benchmarks.judgement.report import (
    Report,
    SummaryRow,
    Table,
    format_approval_rate,
    format_rate,
    format_stop_reasons,
)
from benchmarks.judgement.runner import Runner
from benchmarks.judgement.scoring import Outcome, Trial
from benchmarks.judgement.speakers import list_takes
from benchmarks.judgement.synthesis import generate_ladders
from benchmarks.judgement.takes import Source, Take

_GROUP_NAMES = {
    Source.KOKORO_ENGLISH: "Kokoro",
    Source.KOKORO_JAPANESE: "Kokoro",
    Source.HTS: "HTS (voice also used in training)",
    Source.CREMAD: "actors",
}
_MIN_NEUTRAL_TAKES = 4
_SUBDUED_EMOTIONS = ("sadness", "disgust")

_Ladder = Sequence[Take]  # One speaker's readings of a sentence in one emotion, by ascending intensity.


def evaluate_strength(runner: Runner) -> Report:
    """Synthetic voices have three pairs on each ladder. Actors have one, high over low."""
    ladders_by_speaker = map_reduce(_list_ladders(runner), lambda ladder: ladder[0].speaker)
    trials = [Trial(ladders, _list_other_takes(runner, [], ladders)) for ladders in ladders_by_speaker.values()]
    outcomes = {outcome.take: outcome for outcome in chain.from_iterable(runner.score_trials(trials))}
    pairs = [
        (outcomes[weaker], outcomes[stronger])
        for ladder in chain.from_iterable(ladders_by_speaker.values())
        for weaker, stronger in combinations(ladder[::2] if ladder[0].source is Source.CREMAD else ladder, 2)
    ]
    groups = map_reduce(pairs, lambda pair: _GROUP_NAMES[pair[0].take.source])
    subgroups = map_reduce(pairs, lambda pair: f"{_GROUP_NAMES[pair[0].take.source]}, {pair[0].take.emotion}")
    rows = [
        [
            name,
            format_rate((stronger.expression or 0) > (weaker.expression or 0) for weaker, stronger in group),
            format_rate((stronger.cosine or 0) < (weaker.cosine or 0) for weaker, stronger in group),
            format_rate((stronger.rank or 4) < (weaker.rank or 4) for weaker, stronger in group),
        ]
        for name, group in sorted((groups | subgroups).items())
    ]
    return Report(
        [
            SummaryRow(f"Stronger over weaker reading: {name}", rate, f"at least {92 if name == 'actors' else 95}%")
            for name, rate, *_ in rows
            if name in groups
        ],
        [
            Table(["Stronger over weaker reading", "`learned`", "`cosine`", "By rank, with flags"], rows),
            _evaluate_flat_detection(runner.clean_outcomes.values()),
            _evaluate_neutral_spread(runner.clean_outcomes.values()),
        ],
    )


def evaluate_other_emotion(runner: Runner) -> Report:
    """The strongest reading of one emotion moves to the line of another: with that line's takes, and alone."""
    ladders = _list_ladders(runner)
    pairs = [
        pair
        for group in map_reduce(ladders, lambda ladder: (ladder[0].speaker, ladder[0].text)).values()
        for pair in permutations(group, 2)
    ]
    trials = []
    for ladder, other_ladder in pairs:
        moved_take = replace(other_ladder[-1], emotion=ladder[0].emotion)
        for line in ([moved_take, *ladder], [moved_take]):
            trials.append(Trial([line], _list_other_takes(runner, ladders, [line])))
    outcomes = [line_outcomes[0] for line_outcomes in runner.score_trials(trials)]
    groups: dict[str, list[tuple[Outcome, Outcome]]] = {}
    for (ladder, other_ladder), competing, alone in zip(pairs, outcomes[::2], outcomes[1::2], strict=True):
        names = ["**All**", _GROUP_NAMES[ladder[0].source]]
        if ladder[0].emotion in _SUBDUED_EMOTIONS and other_ladder[0].emotion not in _SUBDUED_EMOTIONS:
            names.append(f"{names[1]}, a lively emotion on a sad or disgusted line")
        for name in names:
            groups.setdefault(name, []).append((competing, alone))
    rows = [
        [
            name,
            format_rate(competing.rank == 1 for competing, _ in group),
            format_approval_rate(alone for _, alone in group),
            format_stop_reasons(alone for _, alone in group),
        ]
        for name, group in sorted(groups.items())
    ]
    return Report(
        [
            SummaryRow("Another emotion is the pick", rows[0][1], "at most 15%"),
            SummaryRow("Another emotion is approved unheard", rows[0][2], "at most 10%"),
        ],
        [Table(["Another emotion", "Is the pick", "Alone, is approved unheard", "Stopped by"], rows)],
    )


def _list_ladders(runner: Runner) -> list[_Ladder]:
    takes = [
        *generate_ladders(runner.speakers, runner.cache_directory),
        *(take for take in list_takes(runner.speakers, Source.HTS, Source.CREMAD) if take.intensity),
    ]
    takes.sort(key=lambda take: take.intensity)
    return list(map_reduce(takes, lambda take: (take.speaker, take.text, take.emotion)).values())


def _list_other_takes(runner: Runner, ladders: Iterable[_Ladder], lines: Sequence[Sequence[Take]]) -> list[Take]:
    """Return the speaker's clean takes and takes of `ladders`, except for the audio in `lines`."""
    speaker, excluded_paths = lines[0][0].speaker, {take.path for line in lines for take in line}
    takes = dict.fromkeys(chain(runner.speakers[speaker], *ladders))
    return [take for take in takes if take.speaker == speaker and take.path not in excluded_paths]


def _evaluate_flat_detection(outcomes: Iterable[Outcome]) -> Table:
    rated = [outcome for outcome in outcomes if outcome.take.heard_as and outcome.take.emotion != "neutral"]
    unambiguous = [outcome for outcome in rated if outcome.take.heard_as == "N" or outcome.take.is_heard_as_intended]
    rows = []
    for name, group in (("all other emotional takes", rated), ("those heard as intended", unambiguous)):
        labels = [outcome.take.heard_as != "N" for outcome in group]
        scores = [outcome.expression or 0 for outcome in group], [-(outcome.cosine or 0) for outcome in group]
        rows.append(
            [f"Against {name} (n = {len(group)})", *(f"{roc_auc_score(labels, values):.2f}" for values in scores)]
        )
    return Table(["Finding takes that raters heard as neutral: AUC", "`learned`", "`cosine`"], rows)


def _evaluate_neutral_spread(outcomes: Iterable[Outcome]) -> Table:
    expressions = map_reduce(
        (outcome for outcome in outcomes if outcome.take.emotion == "neutral"),
        lambda outcome: (outcome.take.source, outcome.take.speaker),
        lambda outcome: outcome.expression or 0,
    )
    statistics = map_reduce(
        (item for item in expressions.items() if len(item[1]) >= _MIN_NEUTRAL_TAKES),
        lambda item: item[0][0],
        lambda item: (fmean(item[1]), pstdev(item[1]), max(item[1]) - min(item[1])),
    )
    rows = [
        [source, *(f"{fmean(column):.3f}" for column in zip(*values, strict=True))]
        for source, values in statistics.items()
    ]
    return Table(["Expression of one speaker's neutral sentences", "Mean", "Standard deviation", "Range"], rows)
