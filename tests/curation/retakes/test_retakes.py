"""Directed retakes on an engine that can only draw seeds, where the fake's later seeds are higher."""

import json

import pytest

from curation.retakes import results, triplets
from curation.retakes.directions import UnsureDirectionError, preview_direction
from curation.review import line_view
from curation.worker.job_queue import JobQueue
from curation.worker.status import get_status
from db import speakers
from models.engines.settings import Capabilities


@pytest.fixture
def request_retakes(builder_with_engine):
    builder_with_engine.import_rows({"text": "Plain."}, {"text": "We won.", "emotion": "joy", "role": "anchor"})
    builder_with_engine.run_worker(1)

    def request_and_generate(take_id, direction, seeds=3):
        retake_ids = JobQueue(builder_with_engine.project).request_retakes(take_id, direction, seeds)
        builder_with_engine.drain_queue()
        return retake_ids

    return request_and_generate


def describe_retakes(builder, take_ids):
    return [*map(str, results.describe_retakes(builder.project, take_ids))]


def list_retakes(builder, line=2):
    view = json.loads(json.dumps(line_view.build_line_view(builder.project, line), default=str))
    retakes = [take for take in view["takes"] if take["retake"]]
    return sorted(retakes, key=lambda take: take["retake"]["index"])


def test_seeds_are_ordered_by_the_direction_and_rank_keeps_its_meaning(builder_with_engine, request_retakes):
    retake_ids = request_retakes(2, "a little higher")
    assert [(take["id"], take["rank"]) for take in list_retakes(builder_with_engine)] == [
        (retake_ids[1], 2),
        (retake_ids[0], 3),
        (retake_ids[2], 1),
    ]
    assert builder_with_engine.list_field("parent", direction="a little higher") == [2] * 3
    assert list_retakes(builder_with_engine)[0]["retake"]["change"][0] == {
        "label": "higher",
        "steps": 0.9,
        "is_requested": True,
    }


def test_retakes_that_barely_differ_or_change_in_the_opposite_direction_get_a_warning(
    builder_with_engine, request_retakes
):
    assert "barely differs" in describe_retakes(builder_with_engine, request_retakes(1, "higher", 1))[1]
    assert "did not come out lower" in describe_retakes(builder_with_engine, request_retakes(2, "低く", 2))[-1]


@pytest.mark.parametrize("confirmed", [False, True])
@pytest.mark.parametrize(
    ("direction", "cause"),
    [
        ("purple monkey dishwasher", "Not understood: purple monkey dishwasher"),
        ("faster and slower", "opposite things about pace"),
        ("higher " * 100, "at most 500"),
        (" ", "at most 500"),
    ],
)
def test_a_direction_without_a_reading_plans_nothing(builder_with_engine, request_retakes, direction, cause, confirmed):
    with pytest.raises(UnsureDirectionError, match=cause):
        JobQueue(builder_with_engine.project).request_retakes(2, direction, confirmed=confirmed)
    assert get_status(builder_with_engine.project).take_count == 2


def test_an_unsure_reading_is_used_only_once_confirmed(builder_with_engine, request_retakes):
    direction = "higher, like a zorblax"
    preview = preview_direction(builder_with_engine.project, 2, direction)
    assert ([*map(str, preview.changes)], preview.unknown_words, preview.can_confirm) == (["higher"], ["zorblax"], True)
    with pytest.raises(UnsureDirectionError):
        request_retakes(2, direction)
    assert (get_status(builder_with_engine.project).take_count, len(builder_with_engine.models.requests)) == (2, 2)
    take_ids = JobQueue(builder_with_engine.project).request_retakes(2, direction, 1, confirmed=True)
    builder_with_engine.drain_queue()
    assert describe_retakes(builder_with_engine, take_ids)[0] == "Understood as: higher."


def test_an_engine_with_instructions_gets_an_unknown_direction_once_confirmed(
    builder_with_engine, request_retakes, monkeypatch
):
    monkeypatch.setattr(Capabilities, "instructions", property(lambda _: True), raising=False)
    with pytest.raises(UnsureDirectionError, match="as written"):
        request_retakes(2, "like a pirate")
    take_ids = JobQueue(builder_with_engine.project).request_retakes(2, "like a pirate", 1, confirmed=True)
    builder_with_engine.drain_queue()
    assert builder_with_engine.models.requests[-1].instructions.endswith("like a pirate")
    assert "cannot measure" in describe_retakes(builder_with_engine, take_ids)[0]


@pytest.mark.parametrize("direction", ["not higher", "高くしないで"])
def test_retakes_are_ordered_by_how_well_they_hold_an_axis(builder_with_engine, request_retakes, direction):
    take_ids = request_retakes(2, direction)
    retakes = list_retakes(builder_with_engine)
    assert [take["id"] for take in retakes] == take_ids
    assert retakes[0]["retake"]["requested_changes"] == ["pitch unchanged"]
    assert retakes[0]["retake"]["fit"] > retakes[-1]["retake"]["fit"]
    assert retakes[-1]["retake"]["warnings"] == ["It did not keep the pitch of its parent."]


@pytest.mark.parametrize(("direction", "expected"), [("higher", [["higher"]]), ("higher, like a zorblax", [])])
def test_a_retake_queued_without_a_requested_change_is_made_only_if_its_direction_is_sure(
    builder_with_engine, request_retakes, direction, expected
):
    JobQueue(builder_with_engine.project).request_takes(2, 1, (2, direction, None))
    builder_with_engine.drain_queue()
    assert [take["retake"]["requested_changes"] for take in list_retakes(builder_with_engine)] == expected


def test_a_stored_requested_change_is_not_parsed_again(builder_with_engine, request_retakes):
    take_ids = JobQueue(builder_with_engine.project).request_takes(2, 1, (2, "half as fast", {"fast": 1.3}))
    builder_with_engine.drain_queue()
    assert describe_retakes(builder_with_engine, take_ids)[0] == "Understood as: faster."


def test_the_command_shows_the_reading_and_asks_about_an_unsure_one(
    builder_with_engine, request_retakes, takeroom, monkeypatch
):
    monkeypatch.setattr("curation.worker.loop.ModelCache", lambda *_: builder_with_engine.models)
    arguments = (
        "direct",
        builder_with_engine.project.directory,
        2,
        "higher but not faster, like a zorblax",
        "--seeds",
        1,
    )
    status, output, errors = takeroom(*arguments)
    assert (status, output, get_status(builder_with_engine.project).take_count) == (1, "", 2)
    assert all(text in errors for text in ("zorblax", "Possible reading: higher, pace unchanged.", "--accept"))
    status, output, _ = takeroom(*arguments, "--accept")
    assert status == 0 and output.startswith("Understood as: higher, pace unchanged.\nTake 3 (fit")


def test_a_retake_of_neutral_joins_the_baseline_only_once_it_is_approved(builder_with_engine, request_retakes):
    def count_baseline_takes():
        with builder_with_engine.project.ledger.read() as session:
            return speakers.count_baseline_takes(session, 1)

    retake_ids = request_retakes(1, "much higher")
    assert count_baseline_takes() == 1
    builder_with_engine.approve_takes(retake_ids[0])
    assert count_baseline_takes() == 2


def test_an_approved_retake_is_a_recorded_triplet(builder_with_engine, request_retakes, takeroom):
    first = request_retakes(2, "higher")[0]
    builder_with_engine.approve_takes(second := request_retakes(first, "=much higher", 1)[0])
    assert (
        takeroom("export-triplets", builder_with_engine.project.directory, builder_with_engine.directory / "out")[0]
        == 0
    )
    (row,) = map(json.loads, (builder_with_engine.directory / "out" / "metadata.jsonl").read_text("utf-8").splitlines())
    assert (row["direction"], row["kind"], row["change"]["high"] > 1) == ("=much higher", "recorded", True)
    for column, take_id in (("before_file_name", first), ("after_file_name", second)):
        assert builder_with_engine.list_takes(id=take_id)[0]["audio"].endswith(row[column].removeprefix("audio/"))
    builder_with_engine.undo_step()
    assert triplets.list_triplets(builder_with_engine.project) == []


def test_any_scored_take_has_impressions(builder, takeroom):
    builder.import_takes("We won.", "joy", 0, 1)
    assert "no scored take 1" in takeroom("impressions", builder.project.directory, 1)[2]
    builder.run_worker()
    low, high = map(json.loads, takeroom("impressions", builder.project.directory, 1, 2)[1].splitlines())
    assert (len(low), high["high"] - low["high"]) == (14, pytest.approx(5 / 2.2, abs=0.01))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("before,direction\na.wav,up\n", "columns before, after and direction"),
        ("before,after,direction\nclip0.wav,gone.wav,up\n", 'row 2: audio file "gone.wav" not found'),
        ("before,after,direction\nclip0.wav,clip0.wav,\n", "row 2: it needs two files"),
        ("before,after,direction\nclip0.wav,pairs.csv,up\n", "cannot be read as audio"),
    ],
)
def test_a_bad_list_of_pairs_is_named(builder, takeroom, table, cause):
    builder.write_clip("")
    (builder.directory / "pairs.csv").write_text(table, "utf-8")
    code, _, errors = takeroom("import-pairs", builder.project.directory, builder.directory / "pairs.csv")
    assert code == 1 and cause in errors and "Nothing was imported" in errors
