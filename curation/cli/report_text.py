"""Formats the corpus report for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.cells import set_cell_size

from curation.rules.spot_check_summary import describe_spot_checks

if TYPE_CHECKING:
    from curation.report.schema import MisreadWordGroup, Report, SpeakerSection, TrainedVoiceComparison


def format_report(report: "Report") -> Iterator[str]:
    if not report["speakers"]:
        yield "There are no corpus takes yet."
        return
    if report["basis"] == "picks":
        yield "Nothing is approved yet; these are the picks."
    else:
        yield "The corpus as it would be exported."
    for section in report["speakers"]:
        yield from _format_speaker_section(section)
    for group in report["misread_words"]:
        yield from _format_misread_words(group)
    yield from (f"\n{paragraph}" for paragraph in describe_spot_checks(report["spot_check"]))
    yield f"\nThe learned preference:\n  {report['preference']['summary']}"
    yield "\nFindings:" if report["findings"] else "\nNo findings."
    yield from (f"  {finding}" for finding in report["findings"])


def format_trained_voice(comparison: "TrainedVoiceComparison") -> Iterator[str]:
    band, date = comparison["band"], comparison["at"][:10]
    heading = f"  The trained voice ({comparison['source']}, {date}), against its style {comparison['neutral']}"
    yield heading + (f", whose own clips fall at cosine {band[0]:.2f}–{band[1]:.2f}:" if band else ":")
    yield _format_row("style", "clips", "cosine", "in corpus", "expression", "in corpus")
    for style in comparison["styles"]:
        cosines = style["cosine"], style["corpus_cosine"]
        yield _format_row(style["style"], style["clips"], *cosines, style["expression"], style["corpus_expression"])


def _format_speaker_section(section: "SpeakerSection") -> Iterator[str]:
    band = section["neutral_band"]
    yield f"\n{section['speaker']}" + (f" (neutral takes fall at cosine {band[0]:.2f}–{band[1]:.2f})" if band else "")
    yield _format_row("emotion", "takes", "minutes", "cosine", "expression", "syllables/s")
    for style in section["emotions"]:
        metrics = style["cosine"], style["expression"], style["syllables_per_second"]
        yield _format_row(style["emotion"] or "none", style["takes"], style["minutes"], *metrics)
    if section["trained"]:
        yield from format_trained_voice(section["trained"])
    if audit := section["bias_audit"]:
        pass_rates = ", ".join(f"{group['takes']} {group['passed']:.0%}" for group in audit["pass_rate"])
        yield f"  Takes that pass the gate: {pass_rates}."
        for recipe in audit["recipes"]:
            cost = f"expression {_format_value(recipe['expression'])}, lines lost {recipe['lines_lost']}"
            yield f"  Choosing by {recipe['recipe']}: {cost}."


def _format_misread_words(group: "MisreadWordGroup") -> Iterator[str]:
    if group["engine"]:
        yield f'\nWords that the engine "{group["engine"]}" misreads:'
    else:
        yield f'\nWords that are misread in the imported takes of "{group["speaker"]}":'
    for word in group["words"]:
        heard = ", ".join(f'"{text}"' if text else "nothing" for text in word["heard"])
        lines = f"{'line' if len(word['lines']) == 1 else 'lines'} {', '.join(map(str, word['lines']))}"
        yield f'  "{word["word"]}" in {word["misread_takes"]} of {word["takes"]} takes, heard as {heard}: {lines}.'


def _format_row(name: str, *values: object) -> str:
    return f"  {set_cell_size(name, 16)}" + "".join(_format_value(value).rjust(12) for value in values)


def _format_value(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
