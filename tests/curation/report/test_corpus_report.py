"""`takeroom report`: corpus statistics, findings and the bias audit."""

import json

import pytest

from curation.messages.formatting import format_message
from curation.report.corpus_report import build_report
from curation.report.findings import list_findings
from curation.review import bulk


@pytest.fixture
def corpus(builder):
    """The gate fails the most expressive joy takes, and sadness is as flat as boredom."""
    rows = [
        {"text": "Plain.", "emotion": "neutral", "audio": builder.write_clip("Plain.", expression)}
        for expression in (0, 0.02)
    ]
    for index, name in enumerate(["Ann", "Bob", "Cyd", "Dan", "Eve", "Flo"]):
        text = f"{name} came home today."
        joy_clips = [(text, 0.3), (f"{text} Yeah" if index < 2 else text, 0.6), ("Something else.", 0.9)]
        rows += [{"text": text, "emotion": "joy", "audio": builder.write_clip(*arguments)} for arguments in joy_clips]
        for emotion in ("sadness", "boredom"):
            audio = builder.write_clip(text, 0.001 * index, rough=-1.5 if (emotion, index) == ("sadness", 5) else -5.5)
            rows.append({"text": text, "emotion": emotion, "audio": audio})
    builder.import_rows(*rows)
    builder.run_worker()
    return builder


def test_report_describes_the_takes_that_would_be_exported(corpus, takeroom):
    assert "these are the picks" in takeroom("report", corpus.project.directory)[1]
    corpus.approve_takes(*(take["id"] for take in corpus.list_takes(gate="pass")))  # Each line's last approval applies.
    report = json.loads(takeroom("report", corpus.project.directory, "--json")[1])
    (speaker,) = report["speakers"]
    styles = {style["emotion"]: style for style in speaker["emotions"]}
    assert [(name, style["takes"], style["flat"]) for name, style in styles.items()] == [
        ("neutral", 1, False),
        ("joy", 6, False),
        ("sadness", 6, True),
        ("boredom", 6, True),
    ]
    assert styles["joy"]["minutes"] == pytest.approx(0.1)
    assert styles["joy"]["cosine"] == pytest.approx(corpus.list_field("cosine", emotion="joy", decision="approved")[0])
    assert [pair["emotions"] for pair in speaker["too_alike"]] == [["sadness", "boredom"]]
    assert [outlier["in"] for outlier in styles["sadness"]["outliers"]] == ["roughness"]
    assert speaker["added_sounds"] == {"yeah": 2}
    assert all(finding in takeroom("report", corpus.project.directory)[1] for finding in report["findings"])


def test_bias_audit_shows_lower_expression_for_the_first_pass(corpus, takeroom):
    audit = json.loads(takeroom("report", corpus.project.directory, "--json")[1])["speakers"][0]["bias_audit"]
    assert [tercile["passed"] for tercile in audit["pass_rate"]] == [1, 1, 0.4]
    top_ranked, first_pass, _ = audit["recipes"]
    assert top_ranked["expression"] > first_pass["expression"]


def test_bulk_approval_skips_flat_picks(corpus):
    result = bulk.approve_picks(corpus.project, "tester")
    assert set(corpus.list_field("emotion", decision="approved")) == {"neutral", "joy"}
    assert sum("flat" in str(reason) for reason in result.skip_reasons) == 12


def test_empty_project_has_a_report(builder, takeroom):
    assert takeroom("report", builder.project.directory) == (0, "There are no corpus takes yet.\n", "")


def test_findings_are_english_in_json_and_translatable_for_the_page(corpus):
    report = build_report(corpus.project)
    findings = list_findings(report["speakers"])
    assert report["findings"][0] == "default: sadness is flat; it sounds close to neutral."
    assert format_message(findings[0], "ja") == "default：sadness が平板で、ニュートラルに近く聞こえます。"
