"""`DATACARD.md`, a summary of an export's provenance.

Its wording is part of the format: `legacy_export` verifies an export by rendering its card again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from curation.export.format_registry import SplitPrefix
from curation.export.provenance import PROVENANCE_FILE_NAME, Provenance, TakeRecord
from curation.rules.spot_check_summary import describe_spot_checks
from db.enums import GateResult

DATA_CARD_FILE_NAME = "DATACARD.md"


def render_data_card(provenance: Provenance, format_title: str, upsampling_note: str = "") -> bytes:
    takes_by_style: dict[tuple[str, str], list[TakeRecord]] = defaultdict(list)
    for take in provenance["takes"]:
        takes_by_style[take["speaker"], take["emotion"] or "none"].append(take)
    summary = _build_summary(provenance, format_title, upsampling_note)
    rows = [
        "# Data card\n",
        f"Exported by Takeroom {provenance['takeroom']} on {provenance['exported_at'][:10]}. "
        f"`{PROVENANCE_FILE_NAME}` covers each file.\n",
        *(f"- {label}: {_escape_markdown(value)}" for label, value in summary.items()),
        "\n| Speaker | Emotion | Takes | Minutes | Heard | Cosine to neutral | Expression |\n" + "|---" * 7 + "|",
        *(_format_style_row(speaker, emotion, takes) for (speaker, emotion), takes in takes_by_style.items()),
        *_build_shared_fault_section(provenance),
        *_build_fault_rate_section(provenance),
    ]
    return "".join(f"{row}\n" for row in rows).encode()


def _build_summary(provenance: Provenance, format_title: str, upsampling_note: str) -> dict[str, str]:
    takes, gate, loudness = provenance["takes"], provenance["gate"], provenance["loudness"]
    sources = [
        f"{count} from {' '.join(provenance['engines'].get(engine, {'kind': engine}).values())}"
        if engine
        else f"{count} imported"
        for engine, count in Counter(take["engine"] for take in takes).items()
    ]
    flag_counts = Counter(flag for take in takes for flag in take["flags"])
    flag_summary = ", ".join(f"{name} {count}" for name, count in flag_counts.most_common()) or "none"
    if incomplete_count := sum("incomplete_checks" in take for take in takes):
        flag_summary += f"; {incomplete_count} of {len(takes)} takes have not had every check"
    validation_count = sum(take["file"].startswith(SplitPrefix.VALIDATION) for take in takes)
    preference_count = sum("preference" in take for take in takes)
    preference_note = f"ordered the unflagged alternatives of {preference_count} of {len(takes)} takes"
    return {
        "Format": f"{format_title}; 16-bit mono WAV",
        **({"Sample rate": upsampling_note} if upsampling_note else {}),
        "Language": str(provenance["language"]),
        "Takes": f"{len(takes)}, {_format_minutes(takes)} minutes: {', '.join(sources)}",
        "Heard by a person before approval": f"{sum(take['heard'] for take in takes)} of {len(takes)}",
        "Gate": f"Whisper {provenance['whisper']}; ratio at least {gate['ratio']} with tail at most {gate['tail']}, "
        f"or {gate['ratio_without_tail']} with none",
        "Approved without a pass": str(sum(take["gate"] != GateResult.PASS for take in takes)),
        "Ranking": f"{provenance['ranking']}; voice model {provenance['voice_model']}",
        **({"Preference learned from the approvals": preference_note} if preference_count else {}),
        "Flags": flag_summary,
        "Silence": "trimmed" if provenance["trim"] else "as it was",
        "Loudness": f"{loudness:g} LUFS for neutral, other emotions as far from it as they were"
        if loudness
        else "as it was",
        "Validation": f"{validation_count} takes, seed {provenance['split_seed']}"
        if provenance["validation"]
        else "no split",
    }


def _build_shared_fault_section(provenance: Provenance) -> list[str]:
    take_counts, rows = Counter(take["speaker"] for take in provenance["takes"]), []
    for fault in provenance.get("shared_faults", ()):
        acceptance = "No acceptance is in force."
        if accepted_at := fault["accepted_at"]:
            acceptance = f"Accepted by {fault['accepted_by']} on {accepted_at[:10]}."
        row = f"{fault['speaker']}: {fault['flag']}, in {fault['takes']} of {take_counts[fault['speaker']]} takes."
        rows.append(f"- {_escape_markdown(f'{row} {acceptance}')}")
    return ["\n## Faults that most of a speaker's takes share\n", *rows] if rows else []


def _build_fault_rate_section(provenance: Provenance) -> list[str]:
    if "spot_check" not in provenance or not provenance["spot_check"]["approved_unheard"]:
        return []
    rows = ["\n## Fault rate of the takes approved unheard\n"]
    rows += [f"- {paragraph}" for paragraph in describe_spot_checks(provenance["spot_check"])]
    if provenance["spot_check"]["checks"]:
        rows.append(
            "\nA fault is whatever made a reviewer reject a randomly drawn take. Each bound is one-sided and exact "
            "(hypergeometric), and holds whenever the reviewers stopped. It is on the covered takes together, not on "
            "a part of them such as one emotion."
            + (" Only this speaker's draws are counted." if provenance["speaker"] else "")
        )
    return rows


def _format_style_row(speaker: str, emotion: str, takes: Sequence[TakeRecord]) -> str:
    cells = [
        _escape_markdown(speaker),
        _escape_markdown(emotion),
        str(len(takes)),
        _format_minutes(takes),
        str(sum(take["heard"] for take in takes)),
        _format_mean(take["cosine"] for take in takes),
        _format_mean(take["expression"] for take in takes),
    ]
    return f"| {' | '.join(cells)} |"


def _format_minutes(takes: Iterable[TakeRecord]) -> str:
    return f"{sum(take['seconds'] for take in takes) / 60:.1f}"


def _format_mean(values: Iterable[float | None]) -> str:
    numbers = [value for value in values if value is not None]
    return f"{sum(numbers) / len(numbers):.2f}" if numbers else "–"


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&!])", r"\\\1", text)
