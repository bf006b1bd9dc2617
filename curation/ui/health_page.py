"""The server functions of the health page, whose client is `static/health/`."""

from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.project.settings import GateSettings
from curation.report import corpus_report, findings, misread_words
from curation.report.preference import build_preference_section
from curation.review import line_view, preference, thresholds
from curation.rules.gate import Thresholds
from curation.rules.spot_check_summary import describe_spot_checks
from curation.scoring import verdicts
from curation.scoring.spot_check_results import summarise_spot_checks
from curation.ui import login
from curation.ui.health_figures import build_health_figures
from curation.ui.reply_cache import Reply
from curation.ui.rpc import Id, PageContext, ServerFunction, StepId, mount_component


def build_page(page: PageContext) -> None:
    project = page.project

    def get_health_report(speaker_id: Id | None) -> Reply:
        """Picks represent undecided lines, so that the page is useful before the review is complete."""
        outdated_line_count = verdicts.update_outdated_verdicts_if_few(project)
        reports = corpus_report.build_speaker_reports(project, include_picks=True)
        selected_report = next((report for report in reports if report.speaker_id == speaker_id), None)
        selected_report = selected_report or next(iter(reports), None)
        with project.ledger.read() as session:
            spot_check = summarise_spot_checks(session, project.settings.language)
        return {
            "spot_check": describe_spot_checks(spot_check),
            "findings": findings.list_findings(report.section for report in reports),
            "misread_words": misread_words.list_misread_words(project),
            "preference": _encode_preference(project),
            "outdated_line_count": outdated_line_count,
            "limits": _encode_limits(project.settings.thresholds),
            "speakers": [(report.speaker_id, report.section["speaker"]) for report in reports],
            "selected_speaker": selected_report
            and {
                "id": selected_report.speaker_id,
                "section": selected_report.section,
                "figures": build_health_figures(selected_report, page.translator),
            },
        }

    def get_take(take_id: Id) -> Reply:
        return {"take": line_view.build_take_view(project, take_id)}

    def get_limits() -> Reply:
        return {"limits": _encode_limits(project.settings.thresholds)}

    def preview_limits(limits: GateSettings) -> Reply:
        effect = thresholds.preview_thresholds(project, _decode_limits(limits))
        return {
            "takes_lost": effect.takes_lost,
            "takes_gained": effect.takes_gained,
            "lines_lost": effect.lines_lost,
            "lines_gained": effect.lines_gained,
            "approved_failing": effect.approved_failing,
            "expression": effect.expression,
        }

    def apply_limits(limits: GateSettings, expected_limits: GateSettings, step_id: StepId) -> None:
        context = DecisionContext(login.get_current_reviewer(), None, step_id)
        thresholds.apply_thresholds(project, _decode_limits(limits), context, _decode_limits(expected_limits))

    def set_preference_enabled(is_enabled: bool, step_id: StepId) -> None:
        context = DecisionContext(login.get_current_reviewer(), None, step_id)
        preference.set_preference_enabled(project, is_enabled, context)

    functions: list[ServerFunction] = [
        get_health_report,
        get_take,
        get_limits,
        preview_limits,
        apply_limits,
        set_preference_enabled,
    ]
    mount_component(page, "health.js", "health", functions)


def _encode_preference(project: Project) -> Reply:
    section, summary = build_preference_section(project)
    return {"state": section["state"], "summary": summary}


def _encode_limits(limits: Thresholds) -> Reply:
    return {"ratio": limits.ratio, "tail": limits.tail, "ratio_without_tail": limits.ratio_without_tail}


def _decode_limits(limits: GateSettings) -> Thresholds:
    return Thresholds(ratio=limits.ratio, tail=limits.tail, ratio_without_tail=limits.ratio_without_tail)
