"""Real speech and real models, through the commands."""

import json
import sys
from pathlib import Path

import emoji
import pytest
from huggingface_hub import hf_hub_download

from curation.rules.emotions import NEUTRAL
from models.engines import Reference, Request
from models.engines.kokoro.settings import KokoroSettings

pytestmark = pytest.mark.usefixtures("prevalidated_base_model")
EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"


def list_takes(takeroom, project):
    return [json.loads(line) for line in takeroom("takes", project, "--json")[1].splitlines()]


def test_piper_through_the_example(tmp_path, takeroom):
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    model, _ = (hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in ("", ".json"))
    project, command = tmp_path / "p", f'"{sys.executable}" "{EXAMPLES / "piper_engine.py"}" "{model}"'
    (tmp_path / "script.txt").write_text("The ferry leaves from the north pier.\n")
    assert (
        takeroom("init", project, "--language", "en", "--whisper", "base", "--engine", "piper", "--command", command)[0]
        == 0
    )
    assert "seed         works" in takeroom("engine-test", project)[1]
    assert takeroom("import", project, tmp_path / "script.txt")[0] == takeroom("run", project, "--seeds", 2)[0] == 0
    takes = list_takes(takeroom, project)
    assert ([take["gate"] for take in takes], len({take["audio"] for take in takes})) == (["pass", "pass"], 2)


def test_the_anchor_method_through_the_irodori_adapter_and_then_the_trained_voice(tmp_path, takeroom, serve):
    settings, reference_durations = KokoroSettings(), []
    kokoro = settings.load_engine("kokoro", tmp_path, "cpu")

    def synthesise(text, seed, reference, style):
        """Kokoro backs both servers. `style` selects joy or neutral, so the trained sadness style is flat."""
        options = settings.get_emotion_options("", "joy" if style in ("明るく", "joy") else NEUTRAL)
        if reference:
            reference_durations.append(reference.seconds)
            (tmp_path / "reference.wav").write_bytes(reference.to_wav())
        stored_reference = reference and Reference(tmp_path / "reference.wav", None, is_anchor=text.startswith("今日"))
        return kokoro.synthesise_speech(
            Request(emoji.replace_emoji(text), "ja", "", seed, options, reference=stored_reference)
        ).audio

    project, server = tmp_path / "p", serve("irodori", synthesise)
    (tmp_path / "base.wav").write_bytes(synthesise("これが私の声です。", 1, None, None).to_wav())
    rows = "text,emotion,role\n明日は雨が降ります。,,\n今日はいい天気ですね😊,喜び,\n"
    rows += "本当にありがとうございます！,喜び,anchor\n"
    (tmp_path / "script.csv").write_text(rows, "utf-8")
    assert (
        takeroom("init", project, "--language", "ja", "--whisper", "base", "--engine", "irodori", "--url", server.url)[
            0
        ]
        == 0
    )
    with (project / "takeroom.toml").open("a", encoding="utf-8") as file:
        file.write('\n[engines.irodori.emotions."喜び"]\ncaption = "明るく"\n')
    for command in (
        ["import", project, tmp_path / "script.csv"],
        ["speaker", project, "default", "--reference", tmp_path / "base.wav"],
        ["run", project, "--seeds", 2, "--auto-anchors"],
        ["approve", project, "--picks"],
        ["export", project, tmp_path / "out", "--format", "style-bert-vits2"],
    ):
        assert takeroom(*command)[0] == 0
    (anchor,) = (take for take in list_takes(takeroom, project) if take["role"] == "anchor" and take["decision"])
    assert reference_durations[-2:] == [anchor["seconds"]] * 2
    assert "default|JP|今日はいい天気ですね\n" in (tmp_path / "out" / "esd.list").read_text("utf-8")

    audio_cache = {}
    trained_server = serve(
        "style-bert-vits2",
        lambda text, seed, _, style: (
            audio_cache.get(key := (text, style == "joy"))
            or audio_cache.setdefault(key, synthesise(text, seed, None, style))
        ),
    )
    exit_status, stdout, _ = takeroom("trained", project, "--server", trained_server.url)
    assert (exit_status, stdout.splitlines()[-1]) == (0, "The trained style sadness is flat.")
    for number, ((_, is_joy), clip) in enumerate(audio_cache.items()):
        (path := tmp_path / "samples" / f"{'joy' if is_joy else 'Neutral'}_{number}.wav").parent.mkdir(exist_ok=True)
        path.write_bytes(clip.to_wav())
    assert takeroom("trained", project, "--samples", tmp_path / "samples")[0] == 0
    styles = {
        style["style"]: style
        for style in json.loads(takeroom("report", project, "--json")[1])["speakers"][0]["trained"]["styles"]
    }
    assert styles["joy"]["cosine"] < styles["Neutral"]["cosine"]
    assert styles["joy"]["corpus_cosine"] is not None
