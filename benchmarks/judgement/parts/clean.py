"""How often clean takes are approved unheard, and what stops the others."""

from more_itertools import map_reduce

from benchmarks.judgement.report import Report, SummaryRow, Table, format_approval_rate, format_stop_reasons
from benchmarks.judgement.runner import Runner
from benchmarks.judgement.takes import SOURCES_USED_IN_TRAINING, Source, Take


def evaluate_clean_takes(runner: Runner) -> Report:
    """The total omits acted takes that raters did not hear as intended, since those are rightly stopped."""
    outcomes = runner.clean_outcomes.values()
    groups = map_reduce(
        ((name, outcome) for outcome in outcomes for name in _list_group_names(outcome.take)),
        lambda item: item[0],
        lambda item: item[1],
    )
    unseen = [outcome for outcome in outcomes if outcome.take.source not in SOURCES_USED_IN_TRAINING]
    total = [
        outcome
        for outcome in unseen
        if outcome.take.source is not Source.CREMAD
        or outcome.take.emotion == "neutral"
        or outcome.take.is_heard_as_intended
    ]
    rows = [
        [name, format_approval_rate(group), format_stop_reasons(group)]
        for name, group in [
            *sorted(groups.items()),
            ("**All unseen voices**", total),
            ("The same, with acted takes that were not heard as intended", unseen),
        ]
    ]
    return Report(
        [
            SummaryRow(
                "Approved unheard: clean takes, strong emotion included", format_approval_rate(total), "at least 90%"
            )
        ],
        [Table(["Clean takes", "Approved unheard", "Stopped by"], rows)],
    )


def _list_group_names(take: Take) -> list[str]:
    name = f"{take.source} (voice also used in training)" if take.source in SOURCES_USED_IN_TRAINING else take.source
    is_emotional = take.emotion != "neutral"
    subgroups = {
        "": True,
        ", high intensity": take.intensity == 3,
        ", neutral": take.source is Source.CREMAD and not is_emotional,
        ", emotional and heard as intended": is_emotional and take.is_heard_as_intended,
        ", emotional": is_emotional and take.source in (Source.KOKORO_ENGLISH, Source.KOKORO_JAPANESE),
    }
    return [name + suffix for suffix, is_member in subgroups.items() if is_member]
