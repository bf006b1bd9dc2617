import random

import pytest

from curation.errors import TakeroomError
from curation.project.decision_log import DecisionContext
from curation.review import speakers
from curation.scoring import pipeline, sampling
from tests.support.project_builder import ProjectBuilder


def test_most_expressive_pass_ranks_first_regardless_of_match_ratio(builder):
    text = "The gate is wide open today."
    builder.import_takes("Plain.", "neutral", 0)
    clips = [(text, 0.1), ("The gate is wide opened today.", 0.6), ("Something else.", 0.9), (text[:-1] + "yy", 0.8)]
    names = [builder.write_clip(*clip, is_misheard=True) for clip in clips]
    builder.import_rows(*({"text": text, "emotion": "joy", "audio": name} for name in names))
    builder.run_worker()
    takes = builder.list_takes(emotion="joy")
    assert [take["gate"] for take in takes] == ["pass", "pass", "fail", "pass"]
    assert [take["rank"] for take in takes] == [2, 1, None, 3]
    assert takes[1]["ratio"] < takes[0]["ratio"]
    assert takes[3]["flags"] == ["elongated"]
    assert takes[2]["expression"] > takes[1]["expression"]


def test_the_baseline_is_the_speakers_own_neutral_takes_only(builder):
    builder.import_takes("Plain.", "neutral", 0, 0.02, 0.5)
    builder.import_takes("Glad.", "joy", *[0.8] * 20)
    builder.import_takes("Plain.", "neutral", 0.8, speaker="other")
    builder.run_worker()
    assert builder.list_field("rank", emotion="neutral", speaker="default") == [2, 1, 3]
    previous_cosine = builder.list_field("cosine", emotion="joy")[0]
    builder.reject_takes(3)
    assert builder.list_field("cosine", id=1)[0] > 0.999
    assert builder.list_field("cosine", emotion="joy")[0] < previous_cosine


def test_speaker_has_no_baseline_until_a_take_is_marked_neutral(builder):
    builder.import_takes("Glad.", "joy", 0.1, 0.7)
    builder.import_rows(
        {"text": "Calm.", "audio": builder.write_clip("Calm.")}, {"text": "Hi.", "audio": builder.write_clip("Other")}
    )
    builder.run_worker()
    assert set(builder.list_field("cosine") + builder.list_field("expression")) == {None}
    assert sorted(builder.list_field("rank", emotion="joy")) == [1, 2]
    with pytest.raises(TakeroomError, match="cannot be neutral"):
        speakers.mark_takes_neutral(builder.project, [4], DecisionContext("tester"))
    speakers.mark_takes_neutral(builder.project, [3], DecisionContext("tester"))
    assert builder.list_field("rank", emotion="joy") == [2, 1]


def test_silence_fails_even_when_the_words_match(builder):
    builder.import_rows({"text": "Thank you.", "audio": builder.write_clip("Thank you.", level=0)})
    builder.run_worker()
    assert [(take["gate"], take["flags"]) for take in builder.list_takes()] == [("fail", ["silent"])]


def test_new_thresholds_need_no_model_and_a_new_whisper_measures_again(builder):
    builder.import_rows({"text": "The gate is open.", "audio": builder.write_clip("The gate is often.")})
    builder.run_worker()
    builder.edit_settings("ratio = 0.82\ntail = 2\nratio_without_tail = 0.70", "ratio = 1\nratio_without_tail = 1")
    assert (builder.list_field("gate"), builder.models.measured_count) == (["fail"], 1)
    builder.edit_settings('whisper = "tiny"', 'whisper = "base"')
    assert builder.list_field("gate") == ["unchecked"]
    builder.run_worker()
    assert (builder.list_field("gate"), builder.models.measured_count) == (["fail"], 2)


def test_editing_a_text_makes_generated_takes_stale_until_it_is_changed_back(builder_with_engine):
    builder_with_engine.import_rows({"id": "a", "text": "The gate is open."})
    builder_with_engine.run_worker()
    builder_with_engine.approve_takes(1)
    builder_with_engine.import_rows({"id": "a", "text": "The gate is opened."})
    expected = (["wrong_words", "stale"], None)
    assert [(take["flags"], take["rank"]) for take in builder_with_engine.list_takes()] == [expected] * 2
    builder_with_engine.import_rows({"id": "a", "text": "The gate is open."})
    assert [(take["flags"], take["decision"]) for take in builder_with_engine.list_takes()] == [
        ([], "approved"),
        ([], None),
    ]


def test_take_generated_while_the_text_changes_is_stale(builder_with_engine):
    builder_with_engine.import_rows({"id": "a", "text": "The gate is open."})
    builder_with_engine.models.on_request = lambda _: builder_with_engine.import_rows(
        {"id": "a", "text": "The gate is shut."}
    )
    builder_with_engine.run_worker(seeds=1)
    assert builder_with_engine.list_field("flags") == [["wrong_words", "stale"]]
    builder_with_engine.approve_takes(1)
    assert builder_with_engine.list_field("flags") == [["wrong_words"]]


def test_a_damaged_take_ranks_last_and_stays_out_of_the_baseline(builder):
    builder.import_rows({"text": "Plain.", "emotion": "neutral", "audio": builder.write_clip("Plain.", 0.9, noisy=6)})
    builder.import_takes("Plain.", "neutral", 0, 0)
    builder.import_rows({"text": "Glad.", "emotion": "joy", "audio": builder.write_clip("Glad.", 0.9, room=6)})
    builder.import_takes("Glad.", "joy", 0.4)
    builder.run_worker()
    assert [(take["flags"], take["rank"]) for take in builder.list_takes(emotion="joy")] == [(["room"], 2), ([], 1)]
    assert builder.list_field("cosine", id=2) == [pytest.approx(1)]


def test_changing_the_ranking_needs_no_new_measurements(builder):
    builder.import_takes("Plain.", "neutral", 0, 0.01)
    builder.import_takes("Glad.", "joy", 0.4, -0.6)
    builder.run_worker()
    assert builder.list_field("rank", emotion="joy") == [1, 2]
    for old_ranking, new_ranking in [("learned", "cosine"), ("cosine", "prosody")]:
        builder.edit_settings(f'ranking = "{old_ranking}"', f'ranking = "{new_ranking}"')
        assert builder.list_field("rank", emotion="joy") == [2, 1]
    assert builder.models.measured_count == 4


def test_another_feature_encoder_measures_again(builder):
    builder.import_takes("One.", "joy", 0)
    builder.run_worker()
    builder.edit_settings('feature_encoder = "base"', 'feature_encoder = "./another"')
    assert builder.list_field("gate") == ["unchecked"]


def test_another_language_measures_again_until_a_take_is_approved_and_is_then_refused(builder, takeroom):
    builder.import_takes("One.", "joy", 0)
    builder.run_worker()
    builder.edit_settings('language = "en"', 'language = "de"')
    assert builder.list_field("gate") == ["unchecked"]
    builder.approve_takes(1)
    builder.edit_settings('language = "de"', 'language = "fr"')
    exit_code, _, stderr = takeroom(
        "export", builder.project.directory, builder.directory / "out", "--format", "ljspeech"
    )
    assert exit_code == 1 and 'Set language = "de" again' in stderr


def test_verdicts_do_not_depend_on_the_order_of_import(builder, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_TAKES_PER_EMOTION", 4)
    monkeypatch.setattr(sampling, "MAX_BASELINE_TAKES", 2)
    generator = random.Random(0)
    rows = [
        {
            "text": (text := f"Line number {index % 5}."),
            "emotion": generator.choice(["neutral", "joy"]),
            "audio": str(tmp_path / builder.write_clip(text, generator.random(), 0.1, noisy=generator.uniform(-6, 5))),
        }
        for index in range(24)
    ]
    results = []
    for index in range(3):
        shuffled = ProjectBuilder(tmp_path / str(index))
        shuffled.models = builder.models
        generator.shuffle(rows)
        with shuffled.project:
            for batch in (rows[:10], rows[10:]):
                shuffled.import_rows(*batch)
                shuffled.run_worker()
            fields = ("flags", "rank", "cosine", "expression")
            results.append({take["source"]: [take[name] for name in fields] for take in shuffled.list_takes()})
    assert results[0] == results[1] == results[2]
    assert {bool(flags) for flags, *_ in results[0].values()} == {True, False}


def test_a_line_with_many_takes_is_scored_in_linear_time(builder, monkeypatch):
    builder.import_rows(*({"text": "One.", "audio": builder.write_clip("One.", seconds=0.1)} for _ in range(160)))
    take_counts, compute_verdicts = [], pipeline.compute_verdicts

    def count_takes(snapshot, *arguments):
        take_counts.extend(len(line.takes) for line in snapshot.lines)
        return compute_verdicts(snapshot, *arguments)

    monkeypatch.setattr(pipeline, "compute_verdicts", count_takes)
    builder.run_worker()
    assert sorted(builder.list_field("rank")) == list(range(1, 161))
    assert sum(take_counts) <= 3 * 160


def test_a_seed_is_the_same_in_every_project_and_differs_between_lines(builder_with_engine, tmp_path):
    other = ProjectBuilder(tmp_path / "other", engine="kokoro")
    with other.project:
        for project, texts in ((builder_with_engine, ["One.", "Two."]), (other, ["Two.", "Three."])):
            project.import_rows(*({"text": text} for text in texts))
            project.run_worker(seeds=3)
        assert other.list_field("seed", text="Two.") == builder_with_engine.list_field("seed", text="Two.")
    assert len(set(builder_with_engine.list_field("seed"))) == 6


def test_new_rules_rebuild_a_speakers_statistics(builder, monkeypatch):
    builder.import_takes("Plain.", "neutral", 0, 0.1, 0.5)
    builder.run_worker()
    assert max(builder.list_field("cosine")) < 0.9999
    monkeypatch.setattr(sampling, "MAX_BASELINE_TAKES", 1)
    monkeypatch.setattr(pipeline, "RULES_VERSION", pipeline.RULES_VERSION + 1)
    assert max(builder.list_field("cosine")) == pytest.approx(1)
