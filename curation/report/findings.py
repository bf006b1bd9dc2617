"""The problems that a report's statistics indicate, as messages."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto

from curation.messages.message import Message
from curation.report.schema import OutlierMetric, SpeakerSection, StyleSummary
from curation.rules.bias_audit import detect_gate_bias
from curation.rules.emotions import canonicalise_emotion, get_comparison_key, get_emotion_family
from curation.rules.flags.registry import FLAGS, FlagName
from curation.scoring.shared_faults import describe_acceptance
from db.report import StoredTrainedStyle

_MAX_LISTED_OUTLIERS = 5
_METRIC_NAMES = {
    OutlierMetric.ROUGHNESS: Message("report.metric_roughness", "roughness"),
    OutlierMetric.ROOM: Message("report.metric_room", "room"),
    OutlierMetric.NOISE: Message("report.metric_noise", "noise"),
    OutlierMetric.PACE: Message("report.metric_pace", "pace"),
}


class _Priority(IntEnum):
    SHARED_FAULT = auto()
    NO_BASELINE = auto()
    FLAT_STYLE = auto()
    GATE_BIAS = auto()
    SIMILAR_STYLES = auto()
    RECURRING_SOUND = auto()
    OUTLIERS = auto()
    ACCEPTED_FAULT = auto()


def list_findings(sections: Iterable[SpeakerSection]) -> list[Message]:
    """List the findings of all speakers, the most severe first."""
    findings = [
        (priority, Message("report.finding", "{speaker}: {finding}", speaker=section["speaker"], finding=finding))
        for section in sections
        for priority, finding in _list_section_findings(section)
    ]
    return [message for _, message in sorted(findings, key=lambda finding: finding[0])]


def find_corpus_style(style_name: str, corpus_styles: Sequence[StyleSummary]) -> StyleSummary | None:
    """Return the corpus style in the same emotion family as the trained style `style_name`."""
    styles_by_family = {
        get_comparison_key(get_emotion_family(style["emotion"])): style for style in corpus_styles if style["emotion"]
    }
    return styles_by_family.get(get_comparison_key(get_emotion_family(canonicalise_emotion(style_name))))


def describe_flat_trained_styles(
    trained_styles: Iterable[StoredTrainedStyle], corpus_styles: Sequence[StyleSummary]
) -> Iterator[Message]:
    for name in (style["style"] for style in trained_styles if style["flat"]):
        if (corpus_style := find_corpus_style(name, corpus_styles)) is None:
            yield Message("report.trained_flat", "The trained style {style} is flat.", style=name)
        elif corpus_style["flat"]:
            yield Message(
                "report.trained_and_corpus_flat", "The trained style {style} is flat. So is its corpus.", style=name
            )
        else:
            yield Message(
                "report.only_trained_flat",
                "The trained style {style} is flat. Its corpus is not, so look at the training.",
                style=name,
            )


def _list_section_findings(section: SpeakerSection) -> Iterator[tuple[_Priority, Message]]:
    for fault in section["shared_faults"]:
        message = Message(
            "report.shared_fault",
            "about {fraction:.0%} of the takes have the same fault: {label}. {state}",
            fraction=fault["fraction"],
            label=FLAGS[flag_name := FlagName(fault["flag"])].label,
            state=describe_acceptance(section["speaker"], flag_name, fault["accepted_by"]),
        )
        yield _Priority.SHARED_FAULT if fault["accepted_by"] is None else _Priority.ACCEPTED_FAULT, message
    if not section["has_baseline"]:
        message = Message("report.no_baseline", "there is no neutral take, so expression cannot be measured.")
        yield _Priority.NO_BASELINE, message
    if trained_voice := section["trained"]:
        for message in describe_flat_trained_styles(trained_voice["styles"], section["emotions"]):
            yield _Priority.FLAT_STYLE, message
    for style in section["emotions"]:
        if style["flat"]:
            message = Message(
                "report.flat_style", "{emotion} is flat; it sounds close to neutral.", emotion=style["emotion"]
            )
            yield _Priority.FLAT_STYLE, message
        if style["outliers"]:
            yield _Priority.OUTLIERS, _describe_outliers(style)
    if pass_rates := detect_gate_bias(section["bias_audit"]):
        message = Message(
            "report.gate_bias",
            "the gate passes {low_rate:.0%} of the flattest takes and {high_rate:.0%} of the liveliest.",
            low_rate=pass_rates[0],
            high_rate=pass_rates[1],
        )
        yield _Priority.GATE_BIAS, message
    for pair in section["too_alike"]:
        message = Message(
            "report.similar_styles",
            "{first} and {second} sound too alike to train as two styles.",
            first=pair["emotions"][0],
            second=pair["emotions"][1],
        )
        yield _Priority.SIMILAR_STYLES, message
    for sound, count in section["added_sounds"].items():
        message = Message(
            "report.recurring_sound",
            '"{sound}" is added in {count} takes, and could become a tic.',
            sound=sound,
            count=count,
        )
        yield _Priority.RECURRING_SOUND, message


def _describe_outliers(style: StyleSummary) -> Message:
    outliers = [
        Message("report.outlier", "#{take_id} ({metric})", take_id=outlier["take"], metric=_METRIC_NAMES[outlier["in"]])
        for outlier in style["outliers"][:_MAX_LISTED_OUTLIERS]
    ]
    if not style["emotion"]:
        return Message(
            "report.outliers_without_emotion", "unlike the rest of their takes: {outliers}.", outliers=outliers
        )
    return Message(
        "report.outliers", "unlike the rest of {emotion}: {outliers}.", emotion=style["emotion"], outliers=outliers
    )
