import json

import pytest

from curation.cli.report_text import format_report
from curation.errors import TakeroomError
from curation.export import exporter
from curation.export.options import ExportOptions
from curation.maintenance.reclaim import reclaim_space
from curation.project.decision_log import DecisionContext
from curation.report.corpus_report import build_report
from curation.review import bulk, decisions
from curation.review.line_view import build_line_view
from curation.review.preference import set_preference_enabled
from curation.review.undo import undo_step
from curation.rules.emotions import NEUTRAL
from curation.rules.preference import fitting
from db import lines
from tests.support.preference import approve_low_pitch, get_take_ids, import_lines
from tests.support.project_builder import WHOLE_CLIP, ProjectBuilder, build_sound

FIRST_FIT_COUNT = 8
LAST_LINE_ID = FIRST_FIT_COUNT + 3
HIGH_ID, LOW_ID, _ = get_take_ids(LAST_LINE_ID)


@pytest.fixture
def builder(builder, monkeypatch):
    """One more approval makes the first fit due."""
    monkeypatch.setattr(fitting, "_FIT_COUNTS", (FIRST_FIT_COUNT, 15))
    import_lines(builder, LAST_LINE_ID)
    approve_low_pitch(builder, range(1, FIRST_FIT_COUNT))
    return builder


def get_pick_id(builder, line_id=LAST_LINE_ID):
    (take_id,) = builder.list_field("id", line=line_id, rank=1)
    assert build_line_view(builder.project, line_id)["takes"][0]["id"] == take_id
    return take_id


def get_section(builder):
    return build_report(builder.project)["preference"]


def list_outdated_line_ids(builder):
    with builder.project.ledger.read() as session:
        return lines.list_outdated_line_ids(session, NEUTRAL)


def test_it_starts_with_a_fit_and_ends_with_an_undo_or_the_setting(builder):
    takes_before = builder.list_takes()
    assert (get_pick_id(builder), get_section(builder)["state"]) == (HIGH_ID, "collecting")
    approve_low_pitch(builder, [FIRST_FIT_COUNT])
    assert min(list_outdated_line_ids(builder)) == FIRST_FIT_COUNT + 1
    assert (get_pick_id(builder), get_pick_id(builder, 1)) == (LOW_ID, 1)  # An approved line keeps its order.
    assert builder.list_field("expression") == [take["expression"] for take in takes_before]
    section, view = get_section(builder), build_line_view(builder.project, LAST_LINE_ID)["preference"]
    counts = section["lines"], section["held_out_agreed"], section["default_agreed"]
    assert (section["state"], counts) == ("active", (FIRST_FIT_COUNT, FIRST_FIT_COUNT, 0))
    assert (view["default_pick"], str(view["reasons"][0])) == (HIGH_ID, "lower pitch")
    assert "It favours lower pitch" in "".join(format_report(json.loads(json.dumps(build_report(builder.project)))))

    set_preference_enabled(builder.project, False, DecisionContext("tester"))
    assert (get_pick_id(builder), get_section(builder)["state"]) == (HIGH_ID, "off")
    builder.undo_step()
    assert get_pick_id(builder) == LOW_ID
    builder.edit_settings('ranking = "learned"', 'ranking = "prosody"')
    assert get_section(builder)["state"] == "collecting"
    builder.edit_settings('ranking = "prosody"', 'ranking = "learned"')
    assert get_section(builder) == section
    builder.undo_step()
    assert builder.list_takes() == takes_before


def test_a_decision_refers_to_the_order_that_was_shown_and_outdates_no_line_between_fits(builder):
    shown_weights = build_line_view(builder.project, LAST_LINE_ID)["preference"]["weights"]
    approve_low_pitch(builder, [FIRST_FIT_COUNT])
    assert get_pick_id(builder) == LOW_ID
    assert build_line_view(builder.project, LAST_LINE_ID, shown_weights)["takes"][0]["id"] == HIGH_ID
    context = DecisionContext("tester", shown_weights=shown_weights)
    decisions.decide_takes(builder.project, [HIGH_ID], "approve", context, WHOLE_CLIP)
    builder.approve_takes(1)
    builder.reject_takes(get_take_ids(2)[1])
    assert list_outdated_line_ids(builder) == []
    assert builder.list_decisions()[-3].was_pick
    assert get_pick_id(builder) == HIGH_ID


def test_bulk_approval_teaches_nothing_and_the_export_says_what_ordered_each_line(builder, tmp_path):
    assert bulk.approve_picks(builder.project, "tester").approved_count > 3
    assert get_section(builder)["approvals_until_fit"] == 1
    builder.undo_step()
    builder.reject_takes(get_take_ids(FIRST_FIT_COUNT)[0])
    approve_low_pitch(builder, [FIRST_FIT_COUNT])
    assert get_section(builder)["default_agreed"] == 0  # The rejected pick was overridden.
    bulk.approve_picks(builder.project, "tester")
    set_preference_enabled(builder.project, False, DecisionContext("tester"))
    assert builder.list_field("id", line=LAST_LINE_ID, decision="approved") == [LOW_ID]
    exporter.write_export(
        builder.project, exporter.plan_export(builder.project, tmp_path / "out", ExportOptions("ljspeech"))
    )
    records = {
        record["take"]: record for record in json.loads((tmp_path / "out/provenance.json").read_bytes())["takes"]
    }
    assert records[LOW_ID]["preference"]["pitch"] < 0
    assert "preference" not in records[2]
    assert "Preference learned from the approvals" in (tmp_path / "out/DATACARD.md").read_text("utf-8")


def test_a_fit_ignores_superseded_approvals_and_the_order_of_import(builder, tmp_path):
    builder.reject_takes(2)
    approve_low_pitch(builder, [2, *range(FIRST_FIT_COUNT, LAST_LINE_ID)])
    builder.approve_takes(*[LOW_ID] * get_section(builder)["approvals_until_fit"])
    assert get_section(builder)["lines"] == LAST_LINE_ID - 1

    (tmp_path / "reversed").mkdir()
    other_builder = ProjectBuilder(tmp_path / "reversed")
    with other_builder.project:
        import_lines(other_builder, LAST_LINE_ID, is_reversed=True)
        other_ids = {take["source"]: take["id"] for take in other_builder.list_takes()}
        sources = {take["id"]: take["source"] for take in builder.list_takes()}
        for decision in builder.list_decisions():
            take_id = other_ids[sources[decision.take_id]]
            decisions.decide_takes(other_builder.project, [take_id], decision.action, DecisionContext("tester"))
        assert get_section(other_builder) == get_section(builder)


def test_a_rejection_that_undo_skips_still_supersedes_its_approval(builder):
    decisions.decide_takes(builder.project, [2], "reject", DecisionContext("other"))
    approve_low_pitch(builder, [FIRST_FIT_COUNT])
    reclaim_space(builder.project, dry_run=False)
    expected = get_section(builder)
    with pytest.raises(TakeroomError, match="has been reclaimed"):
        undo_step(builder.project, DecisionContext("other"))
    builder.reject_takes(HIGH_ID)  # Any decision checks whether the training choices have changed.
    assert get_section(builder) == expected


def test_it_learns_and_reorders_for_a_speaker_whose_takes_share_a_fault(builder, tmp_path):
    (tmp_path / "humming").mkdir()
    humming_builder = ProjectBuilder(tmp_path / "humming")
    with humming_builder.project:
        import_lines(humming_builder, LAST_LINE_ID, sound=build_sound(tone=-20))
        assert humming_builder.list_field("flags", line=LAST_LINE_ID) == [["shared_fault"]] * 3
        approve_low_pitch(humming_builder, range(1, FIRST_FIT_COUNT + 1))
        assert (get_section(humming_builder)["state"], get_pick_id(humming_builder)) == ("active", LOW_ID)
