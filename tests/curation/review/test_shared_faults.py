"""A fault that a speaker's takes share is reported once, and a reviewer can accept it."""

import json

import pytest

from curation.project.decision_log import DecisionContext, OutdatedViewError, get_local_reviewer
from curation.review import anchors, bulk, fault_acceptance, review_queue
from curation.rules.flags.registry import FLAGS, FlagName
from curation.rules.review_priority import RankedTake, compute_review_priority
from curation.ui import accounts
from db.review_queue import QueueFilters
from tests.support.project_builder import build_sound

HUM, MUSIC = {"tone": -20}, {"music": 5}


def import_lines(builder, speaker, *findings, **columns):
    """Add a line with one take for each of `findings`."""
    for values in findings:
        text = f"This is line {len(builder.models.clips) + 1}."
        clip = builder.write_clip(text, 0.8 * ("emotion" in columns), sound=build_sound(**values))
        builder.import_rows({"text": text, "audio": clip, "speaker": speaker, "emotion": "neutral", **columns})
    builder.run_worker()


@pytest.fixture
def humming_builder(builder):
    """Lines 1 to 5 hum, and line 5 also has a click. Line 6 is another speaker's, and clean."""
    import_lines(builder, "mio", HUM, HUM, HUM, HUM, HUM | {"click": 0})
    import_lines(builder, "ren", {})
    return builder


def accept_fault(builder, flag_name, reviewer="tester"):
    fault_acceptance.accept_fault(builder.project, DecisionContext(reviewer), "mio", flag_name)


def count_approvable_picks(builder):
    return bulk.approve_picks(builder.project, "tester", dry_run=True).approved_count


def test_each_command_reports_it_once_for_the_speaker(humming_builder, takeroom):
    directory, remedy = humming_builder.project.directory, 'takeroom accept-fault DIR "mio" hum'
    for command in ("run", "report", "speaker"):
        stdout = takeroom(command, directory)[1]
        assert (stdout.count("100% of the takes have the same fault: hum."), stdout.count(remedy)) == (1, 1)
    mio, ren = json.loads(takeroom("report", directory, "--json")[1])["speakers"]
    assert (mio["shared_faults"], ren["shared_faults"]) == ([{"flag": "hum", "fraction": 1, "accepted_by": None}], [])
    assert mio["emotions"][0]["flags"] == {"shared_fault": 5, "click": 1}
    speaker_line, flagged_line, summary, *_ = takeroom("approve", directory, "--picks")[1].splitlines()
    assert speaker_line.startswith('Skipped: Speaker "mio", 4 lines:') and remedy in speaker_line
    assert flagged_line.startswith("Skipped: Line 5") and flagged_line.endswith("is flagged click.")
    assert summary == "Picks approved, unheard: 1. 5 left for a person to hear."


def test_the_queue_starts_with_the_line_that_has_its_own_fault(humming_builder):
    def list_lines(**filters):
        return review_queue.get_review_queue(humming_builder.project, QueueFilters(**filters))["lines"]

    entries = review_queue.list_queue_entries(humming_builder.project, range(1, 7))
    assert {entry["line"]: entry["review_reason"] for entry in entries if entry["review_reason"]} == {5: "damaged"}
    assert (list_lines()[0], list_lines(mark="click")) == (5, [5])
    assert sorted(list_lines(mark="shared_fault")) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("flag_name", FLAGS)
def test_every_other_flag_raises_the_review_priority(flag_name):
    priority = compute_review_priority([RankedTake([flag_name], 0.5, 1, 0, 0)], True, False, False)
    assert (priority.score > 0) == (flag_name != FlagName.SHARED_FAULT)


def test_acceptance_passes_only_that_fault_and_reaches_the_export(humming_builder, takeroom):
    builder, directory = humming_builder, humming_builder.project.directory

    def export_corpus():
        _, stdout, stderr = takeroom("export", directory, builder.directory / "out", "--format", "audiofolder")
        paths = (builder.directory / "out" / name for name in ("provenance.json", "DATACARD.md"))
        return stdout + stderr, json.loads(next(paths).read_bytes()), next(paths).read_text("utf-8")

    accounts.set_password(builder.project, "aoi", "a long password")
    accept_fault(builder, "hum", "aoi")
    result = bulk.approve_picks(builder.project, "tester")
    assert (result.approved_count, [reason.parameters["line_id"] for reason in result.skip_reasons]) == (5, [5])
    assert "hum. aoi accepted it." in takeroom("report", directory)[1]
    notes, provenance, data_card = export_corpus()
    assert 'Takes of "mio" with the shared fault "hum", which aoi accepted: 4.' in notes
    assert [take.get("shared_faults") for take in provenance["takes"]] == [["hum"]] * 4 + [None]
    assert "- mio: hum, in 4 of 4 takes. Accepted by aoi on 20" in data_card

    assert takeroom("accept-fault", directory, "mio", "hum", "--withdraw")[0] == 0
    notes, _, data_card = export_corpus()
    assert "may have it too" in notes and "4 of 4 takes. No acceptance is in force." in data_card
    takeroom("accept-fault", directory, "mio", "hum")
    assert export_corpus()[1]["shared_faults"][0]["accepted_by"] == "local"  # Not the account's name.


def test_undo_and_slips(humming_builder, takeroom):
    builder, directory = humming_builder, humming_builder.project.directory
    for arguments, cause in [
        (["mio", "music"], "Their shared faults: hum."),
        (["ren", "hum"], "Their shared faults: none."),
        (["nobody", "hum"], "There is no speaker"),
        (["mio", "nonsense", "--withdraw"], "is not accepted"),
    ]:
        exit_status, _, stderr = takeroom("accept-fault", directory, *arguments)
        assert exit_status == 1 and cause in stderr
    assert takeroom("accept-fault", directory, "mio", "hum")[0] == 0
    with pytest.raises(OutdatedViewError, match=f"{get_local_reviewer()} has accepted"):
        accept_fault(builder, "hum")
    assert (count_approvable_picks(builder), len(builder.list_decisions())) == (5, 1)
    assert takeroom("undo", directory)[1] == 'Undone: accepting a fault for "mio".\n'
    assert count_approvable_picks(builder) == 1


def test_a_later_fault_and_another_speaker_are_not_covered(builder):
    import_lines(builder, "mio", HUM, HUM, HUM)
    import_lines(builder, "ren", HUM, HUM, HUM)
    accept_fault(builder, "hum")
    import_lines(builder, "mio", *[HUM | MUSIC] * 4)
    result = bulk.approve_picks(builder.project, "tester", dry_run=True)
    assert (result.approved_count, result.skipped_count) == (3, 7)
    assert [str(reason).partition(". ")[0] for reason in result.skip_reasons] == [
        'Speaker "ren", 3 lines: the picks have a fault that most of their takes share: hum',
        'Speaker "mio", 4 lines: the picks have a fault that most of their takes share: music',
    ]


def test_an_anchor_is_approved_unheard_once_its_fault_is_accepted(humming_builder):
    builder = humming_builder
    import_lines(builder, "mio", HUM, emotion="joy", role="anchor")
    anchors.approve_best_anchors(builder.project, "tester")
    assert builder.list_field("decision", role="anchor") == [None]
    accept_fault(builder, "hum")
    anchors.approve_best_anchors(builder.project, "tester")
    assert builder.list_field("decision", role="anchor") == ["approved"]
