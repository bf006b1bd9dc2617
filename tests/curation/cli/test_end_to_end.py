"""The commands as users run them, with real models."""

import json
import subprocess
import sys
import time
from pathlib import Path

from lhotse.recipes import prepare_ljspeech

from curation.rules.seeds import derive_seed

ROOT = Path(__file__).parents[3]


def list_takes(takeroom, project):
    return [json.loads(line) for line in takeroom("takes", project, "--json")[1].splitlines()]


def test_real_speech_from_import_to_export(takeroom, tmp_path):
    project = tmp_path / "project"
    for command in (
        ["init", project, "--language", "en", "--whisper", "base"],
        ["import", project, ROOT / "tests/speech/takes.csv"],
        ["run", project],
        ["approve", project, "--picks"],
        ["check", project],
    ):
        assert takeroom(*command)[::2] == (0, "")
    exit_code, _, stderr = takeroom("export", project, tmp_path / "out", "--format", "ljspeech")
    assert (exit_code, stderr.count("16,000 Hz")) == (0, 3)
    assert [(take["gate"], take["decision"]) for take in list_takes(takeroom, project)] == [("pass", "approved")] * 3
    assert len(prepare_ljspeech(tmp_path / "out")["all"]["supervisions"]) == 3


def test_device_check_runs_offline_on_random_weights(takeroom):
    exit_code, stdout, _ = takeroom("gpu-check", "--device", "cpu", "--size", "tiny", "--clips", "2")
    assert (exit_code, len(stdout.splitlines())) == (0, 3)
    assert "no device" in takeroom("gpu-check", "--device", "cuda:99")[2]


def test_killed_run_resumes_and_keeps_its_takes(takeroom, tmp_path):
    project, script = tmp_path / "project", tmp_path / "script.csv"
    script.write_text("text,emotion,role\nThe door is shut.,,\nWe won the game!,joy,\nWhat a day!,joy,anchor\n")
    takeroom("init", project, "--language", "en", "--whisper", "base", "--engine", "kokoro")
    takeroom("import", project, script)
    with subprocess.Popen([sys.executable, ROOT / "app.py", "run", project, "--seeds", "2"]) as process:
        while not (initial_takes := list_takes(takeroom, project)) and process.poll() is None:
            time.sleep(0.2)
        process.kill()
    assert 0 < len(initial_takes) < 4

    exit_code, stdout, _ = takeroom("run", project, "--seeds", "2")
    assert exit_code == 0
    assert "wait until a person approves an anchor for: joy" in stdout
    assert takeroom("run", project, "--seeds", "2", "--auto-anchors")[0] == 0
    final_takes = list_takes(takeroom, project)
    assert [take["line"] for take in final_takes] == [1, 1, 2, 2, 3, 3]
    for take, attempt in zip(final_takes, [1, 2] * 3, strict=True):
        assert take["seed"] == str(derive_seed("default", take["emotion"], take["text"], attempt))
    assert "unchecked" not in {take["gate"] for take in final_takes}
    assert final_takes[0]["audio"] == initial_takes[0]["audio"]
