"""Previews and applies new thresholds for the gate."""

from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.project.settings_changes import change_settings
from curation.rules import bias_audit
from curation.rules.gate import Thresholds
from curation.scoring import verdicts
from db import report
from db.decision_values import SettingsChanges


def preview_thresholds(project: Project, thresholds: Thresholds) -> bias_audit.ThresholdEffect:
    with project.ledger.read() as session:
        gated_takes = [
            bias_audit.GatedTake._make(row)
            for speaker_id in report.get_speaker_ids_with_takes(session)
            for row in report.list_gated_takes(session, speaker_id)
        ]
    return bias_audit.compute_threshold_effect(gated_takes, project.settings.thresholds, thresholds)


def apply_thresholds(
    project: Project, thresholds: Thresholds, context: DecisionContext, expected_thresholds: Thresholds
) -> None:
    """Raise unless the current thresholds are `expected_thresholds`. Verdicts are updated when they are next read."""
    change_settings(project, context, _to_settings_changes(thresholds), _to_settings_changes(expected_thresholds))
    verdicts.invalidate_verdicts_if_settings_changed(project)


def _to_settings_changes(thresholds: Thresholds) -> SettingsChanges:
    return {
        ("gate", "ratio"): thresholds.ratio,
        ("gate", "tail"): thresholds.tail,
        ("gate", "ratio_without_tail"): thresholds.ratio_without_tail,
    }
