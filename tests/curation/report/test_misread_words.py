import json

from curation.project.decision_log import DecisionContext
from curation.report.corpus_report import build_report
from curation.review import decisions
from tests.support.project_builder import FakeClip, ProjectBuilder

TONS = "The new bridge weighs sixty tons in all."
YEARS = "Sixty years have passed since that day."


def import_readings(builder, *readings, **columns):
    """Each of `readings` is a script and a transcript."""
    builder.import_rows(*({"text": text, "audio": builder.write_clip(spoken), **columns} for text, spoken in readings))
    builder.run_worker()


def test_imported_takes_are_counted_by_speaker_among_the_takes_with_the_word(builder, takeroom):
    import_readings(
        builder,
        (TONS, TONS),
        (TONS, TONS.replace("sixty", "six")),
        (TONS, TONS.replace("sixty", "six")),
        (TONS, TONS.replace("new ", "")),
        (YEARS, YEARS.replace("Sixty", "Thirty")),
        ("The news was renewed.", "The news was renewed."),
        speaker="actor",
    )
    import_readings(builder, (TONS, TONS), speaker="other")
    report = json.loads(takeroom("report", builder.project.directory, "--json")[1])
    assert report["misread_words"] == [
        {
            "engine": None,
            "speaker": "actor",
            "words": [
                {"word": "sixty", "misread_takes": 3, "takes": 5, "heard": {"six": 2, "Thirty": 1}, "lines": [1, 2]},
                {"word": "new", "misread_takes": 1, "takes": 4, "heard": {"": 1}, "lines": [1]},
            ],
        }
    ]
    text = takeroom("report", builder.project.directory)[1]
    assert '"sixty" in 3 of 5 takes, heard as "six", "Thirty": lines 1, 2.' in text
    assert '"new" in 1 of 4 takes, heard as nothing: line 1.' in text


def test_generated_takes_are_counted_by_engine_until_they_are_stale(builder_with_engine):
    builder, create_tone = builder_with_engine, builder_with_engine.models.create_tone
    builder.models.create_tone = lambda clip: create_tone(FakeClip(clip.transcript.replace("sixty", "six")))
    builder.import_rows({"text": TONS, "speaker": "first"}, {"text": TONS, "speaker": "second"})
    builder.run_worker()

    def list_counts():
        groups = build_report(builder.project)["misread_words"]
        return [(group["engine"], word["takes"], word["lines"]) for group in groups for word in group["words"]]

    assert list_counts() == [("kokoro", 4, [1, 2])]
    decisions.set_line_text(builder.project, 1, TONS.replace("in all", "or so"), DecisionContext("tester"))
    assert list_counts() == [("kokoro", 2, [2])]


def test_misheard_unverified_and_unrelated_takes_do_not_count(builder):
    builder.import_rows({"text": TONS, "audio": builder.write_clip(TONS.replace("sixty", "six"), is_misheard=True)})
    import_readings(builder, (YEARS, "Nobody came to the market."), ("", TONS))
    decisions.set_line_text(builder.project, 3, TONS.replace("new", "old"), DecisionContext("tester"))
    assert build_report(builder.project)["misread_words"] == []
    builder.drain_queue()
    assert [word["word"] for word in build_report(builder.project)["misread_words"][0]["words"]] == ["old"]


def test_japanese_words_are_counted(tmp_path):
    builder = ProjectBuilder(tmp_path, "ja")
    script = "明日は学校に行きません。"
    with builder.project:
        import_readings(builder, (script, script), (script, "明日は病院に行きません。"), ("学校が好きです。",) * 2)
        ((word,),) = [group["words"] for group in build_report(builder.project)["misread_words"]]
    assert ("学校" in word["word"], word["misread_takes"], word["lines"]) == (True, 1, [1])
    assert word["takes"] == (3 if word["word"] == "学校" else 2)
