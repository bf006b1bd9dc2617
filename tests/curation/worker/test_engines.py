"""HTTP and command engines, through the worker. Only measurement is faked."""

import itertools
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from fastapi import Response

from curation.errors import TakeroomError
from curation.export import exporter
from curation.export.options import ExportOptions
from curation.project import engine_config
from curation.project.decision_log import DecisionContext
from curation.project.model_cache import ModelCache
from curation.review import anchors, speakers
from curation.scheduler import list_generation_blockers
from curation.worker import loop, status
from models.audio import Audio
from models.errors import EngineUnavailableError, ModelUnavailableError
from models.recogniser.result import Recognition
from tests.support.fake_clock import SimulatedClock
from tests.support.fake_servers import synthesise_tone
from tests.support.project_builder import FakeClip, ProjectBuilder

CLONING_ENGINES = ["irodori", "vllm-omni", "chatterbox", "gpt-sovits"]
KEY = "sk-very-secret-key"


class RealEngineCache(ModelCache):
    def __init__(self, builder):
        super().__init__(builder.project)
        self._fake_models = builder.models

    def get_measurement_pipeline(self, settings):
        return self

    def measure_clips(self, clips, scripts, list_comparisons):
        return self._fake_models.build_results(clips, map(FakeClip, scripts), list_comparisons)

    def recognise_clips(self, *arguments):
        return [Recognition(result.transcript, result.word_evidence) for result in self.measure_clips(*arguments)]


@pytest.fixture
def builder(tmp_path):
    builder = ProjectBuilder(tmp_path, "ja")
    builder.import_rows(
        {"text": "おはよう😊", "speaker": "みお"}, {"text": "やったね", "emotion": "喜び", "speaker": "みお"}
    )
    with builder.project:
        yield builder


def connect_engine(builder, kind, *servers, seconds=3.5, **options):
    engine_config.connect_engine(
        builder.project, DecisionContext("tester"), kind, urls=[server.url + "/v1/" for server in servers], **options
    )
    if kind in CLONING_ENGINES:
        clip = synthesise_tone("", 0, None, None)
        (builder.directory / "基準.wav").write_bytes(
            Audio(np.resize(clip.samples, int(seconds * clip.rate)), clip.rate).to_wav()
        )
        speakers.configure_speaker(
            builder.project,
            DecisionContext("tester"),
            "みお",
            reference=builder.directory / "基準.wav",
            reference_text="基準です",
        )


def run_worker(builder, seeds=2, on_warning=lambda _: None):
    with loop.Worker(builder.project, models=RealEngineCache(builder), clock=SimulatedClock()) as worker:
        worker.schedule_takes(seeds)
        worker.drain_queue(lambda warning: on_warning(str(warning)))
    return list(map(str, status.get_status(builder.project).failures))


@pytest.mark.parametrize("kind", CLONING_ENGINES)
def test_each_adapter_runs_the_anchor_method_and_passes_the_engine_test(builder, serve, takeroom, kind):
    server = serve(kind)
    connect_engine(builder, kind, server)
    assert run_worker(builder) == []
    builder.approve_takes(builder.list_field("id", role="anchor")[0])
    assert run_worker(builder) == []
    assert len(set(builder.list_field("seed", text="やったね"))) == 2
    assert ("😊" in str(server.requests), builder.list_field("text")[0]) == (kind == "irodori", "おはよう")
    exit_status, stdout, _ = takeroom("engine-test", builder.project.directory)
    assert (exit_status, stdout.count("works")) == (0, 4 if kind in ("irodori", "vllm-omni") else 3)


@pytest.mark.parametrize(
    ("synthesise", "ignored"),
    [
        (lambda text, seed, *rest: synthesise_tone(text, None, *rest), "seed"),
        (lambda text, seed, *rest: synthesise_tone(text, 1, *rest), "seed"),
        (lambda text, seed, reference, instructions: synthesise_tone(text, seed, None, instructions), "reference"),
    ],
)
def test_engine_test_detects_an_ignored_input(builder, serve, takeroom, synthesise, ignored):
    connect_engine(builder, "vllm-omni", serve("vllm-omni", synthesise))
    exit_status, stdout, _ = takeroom("engine-test", builder.project.directory)
    assert (exit_status, [line.split()[0] for line in stdout.splitlines() if "FAILS" in line]) == (1, [ignored])


def test_irodori_gets_each_emotions_settings_and_its_warnings_are_stored(builder, serve):
    server = serve("irodori")
    connect_engine(builder, "irodori", server, seconds=31)
    options = {"cfg_scale_speaker": 7.0, "caption": "明るく", "cue": "😆"}
    builder.project.edit_settings({("engines", "irodori", "emotions", "joy"): options})
    run_worker(builder, 1)
    assert {
        (body.input[0] == "😆", body.irodori.cfg_scale_speaker, body.irodori.caption) for body in server.requests
    } == {
        (False, 5, None),
        (True, 7, "明るく"),
    }
    assert (server.upload_count, set(builder.list_field("warning"))) == (1, {"reference audio exceeds max_ref_seconds"})
    with pytest.raises(TakeroomError, match=r"no setting engines\.irodori\.options\.cfg_speaker"):
        builder.project.edit_settings({("engines", "irodori", "options", "cfg_speaker"): 7})


@pytest.mark.parametrize("kind", ["irodori", "chatterbox"])
def test_a_server_that_lost_its_uploads_gets_them_again(builder, serve, kind):
    server = serve(kind)
    server.transform_response = lambda response: server.voices.clear() or response
    connect_engine(builder, kind, server)
    assert run_worker(builder) == []


def test_only_declared_capabilities_are_used(builder, serve):
    server = serve("openai")
    connect_engine(builder, "openai", server)
    assert run_worker(builder) == list_generation_blockers(builder.project) == []
    assert [(take["role"], take["seed"]) for take in builder.list_takes()] == [("corpus", None)] * 4
    assert {body.instructions for body in server.requests} == {None, "Speak with strong joy."}
    with pytest.raises(TakeroomError, match="takes no reference"):
        anchors.set_anchor_from_take(builder.project, "みお", "喜び", 3, "tester")


def test_reference_is_required_and_validated_before_any_request(builder, serve):
    server = serve("gpt-sovits")
    with pytest.raises(TakeroomError, match=r"2\.00 s long.*3–10 s"):
        connect_engine(builder, "gpt-sovits", server, seconds=2)
    assert (run_worker(builder), server.requests) == ([], [])
    assert "needs a reference" in str(list_generation_blockers(builder.project)[0])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda response: Response(Audio(np.zeros(16_000, np.float32), 16_000).to_wav()), "silence"),
        (lambda response: Response(response.body[:40_000]), "cut short"),
        (lambda response: Response(Audio(np.sin(np.arange(400, dtype=np.float32)), 16_000).to_wav()), "cut short"),
        (lambda response: Response(response.body, headers={"x-audio-truncated": "true"}), "token limit"),
        (lambda response: Response('{"ok": true}'), "cannot be read as audio"),
        (lambda response: Response('{"detail": [{"loc": ["input"], "msg": "too long"}]}', 422), "input: too long"),
        (lambda response: Response('{"message": "tts failed", "Exception": "out of memory"}', 500), "out of memory"),
    ],
)
def test_invalid_response_fails_the_take_and_stores_no_audio(builder, serve, fault, cause):
    server = serve("vllm-omni")
    server.transform_response = lambda response: (
        fault(response) if server.requests[-1].input == "おはよう" else response
    )
    connect_engine(builder, "vllm-omni", server)
    (failure,) = run_worker(builder, 1)
    assert cause in failure
    assert builder.list_takes(text="おはよう") == [] != builder.list_takes()


def test_outage_pauses_the_run_until_the_server_recovers(builder, serve):
    server, warnings = serve("openai"), []
    server.transform_response = lambda response: Response(status_code=503) if 1 < len(server.requests) < 7 else response
    connect_engine(builder, "openai", server)
    server.stop()
    assert (
        run_worker(builder, on_warning=lambda warning: warnings.append(warning) or len(warnings) > 1 or server.start())
        == []
    )
    assert ["cannot be reached" in warnings[0], "503" in warnings[1], len(builder.list_takes())] == [True, True, 4]


def test_unreachable_server_ends_the_run_and_fails_no_take(builder, serve):
    connect_engine(builder, "openai", server := serve("openai"))
    server.stop()
    with pytest.raises(EngineUnavailableError, match=server.url):
        run_worker(builder)
    server.start()
    assert (run_worker(builder), len(builder.list_takes())) == ([], 4)


def test_an_engine_that_refuses_everything_stops_the_run(builder, serve):
    builder.import_rows(*({"text": f"文{number}", "speaker": "みお"} for number in range(20)))
    connect_engine(builder, "openai", server := serve("openai"))
    server.transform_response = lambda response: Response('{"error": {"message": "No such model"}}', 400)
    with pytest.raises(ModelUnavailableError, match="No such model"):
        run_worker(builder, 1)
    assert status.get_status(builder.project).failures == []


def test_consecutive_server_errors_are_an_outage(builder, serve):
    builder.import_rows(*({"text": f"文{number}", "speaker": "みお"} for number in range(8)))
    connect_engine(builder, "openai", server := serve("openai"))
    server.transform_response, warnings = (
        lambda response: Response(status_code=500) if len(server.requests) < 9 else response,
        [],
    )
    assert run_worker(builder, 1, warnings.append) == []
    assert "paused" in warnings[0]


def test_servers_run_concurrently_and_a_stopped_one_is_skipped(builder, serve):
    barrier, (first_server, second_server, stopped_server) = (
        threading.Barrier(2, timeout=20),
        (serve("openai") for _ in range(3)),
    )
    for server in (first_server, second_server):
        server.transform_response = lambda response, counter=itertools.count(): (  # noqa: B008
            next(counter) or barrier.wait(),
            response,
        )[1]
    connect_engine(builder, "openai", stopped_server, first_server, second_server)
    stopped_server.stop()
    assert (run_worker(builder, 4), len(first_server.requests) + len(second_server.requests), barrier.broken) == (
        [],
        8,
        False,
    )


def test_a_key_comes_from_the_environment_and_is_never_stored(builder, serve, monkeypatch):
    server = serve("openai", key=KEY)
    connect_engine(builder, "openai", server, key_env="VOICE_KEY")
    for key, cause in (("", "variable VOICE_KEY"), ("sk-wrong-secret", "Check VOICE_KEY")):
        monkeypatch.setenv("VOICE_KEY", key)
        with pytest.raises(ModelUnavailableError, match=cause) as error_info:
            run_worker(builder)
        assert "secret" not in str(error_info.value)
    monkeypatch.setenv("VOICE_KEY", KEY)
    server.transform_response = lambda response: (
        Response(f"{KEY} is over its quota", 400) if server.requests[-1].input == "おはよう" else response
    )
    assert "*** is over its quota" in run_worker(builder)[0]
    builder.approve_takes(builder.list_field("id")[0])
    exporter.write_export(
        builder.project,
        exporter.plan_export(builder.project, builder.directory / "out", ExportOptions("ljspeech")),
    )
    assert not any(KEY.encode() in path.read_bytes() for path in builder.directory.rglob("*") if path.is_file())
    with pytest.raises(TakeroomError, match="no key or password") as error_info:
        engine_config.connect_engine(
            builder.project, DecisionContext("tester"), "openai", urls=[f"http://me:{KEY}@127.0.0.1"]
        )
    assert KEY not in str(error_info.value)


PROGRAM = """
import json, os, shutil, sys, time
open("starts", "a").write(".")
print("Loading... 100%", end="")
print("takeroom", json.dumps({"seed": True}))
for request in map(json.loads, sys.stdin):
    print('{"noise": 1}')
    if request["emotion"] != "neutral":
        FAULT
    shutil.copy(sys.argv[1], request["out"])
    print("takeroom {}")
"""


@pytest.mark.parametrize(
    ("fault", "start_count", "cause"),
    [
        ("pass", 1, None),
        ("sys.exit(os.environ['MY_TOKEN'] + ' ran out')", 4, "*** ran out"),
        ("time.sleep(60)", 4, "did not answer within"),
        ("print('takeroom', json.dumps({'error': 'no voice'})); continue", 1, "says: no voice"),
    ],
)
def test_command_process_is_reused_and_restarted_after_an_exit_or_timeout(
    builder, monkeypatch, fault, start_count, cause
):
    monkeypatch.setenv("MY_TOKEN", KEY)
    (builder.directory / "my engine.py").write_text(PROGRAM.replace("FAULT", fault))
    monkeypatch.chdir(builder.directory)
    engine_config.connect_engine(
        builder.project,
        DecisionContext("tester"),
        "mine",
        command=f'"{sys.executable}" -S "my engine.py" {builder.write_clip("")}',
    )
    builder.project.edit_settings({("engines", "mine", "timeout"): 0.7 if "sleep" in fault else 30})
    assert [cause in failure for failure in run_worker(builder, 1)] == [True] * bool(cause)
    assert (len(builder.list_takes()), len((builder.project.directory / "starts").read_text())) == (
        1 if cause else 2,
        start_count,
    )
    descriptions = builder.project.settings.engines["mine"].can.list_descriptions()
    assert "; ".join(map(str, descriptions)).startswith("seeds; no reference")


def test_first_request_uses_the_capabilities_that_the_command_has_just_declared(builder, monkeypatch):
    program = PROGRAM.replace("FAULT", "print(request['instructions'], file=open('requests', 'a'), flush=True)")
    (builder.directory / "engine.py").write_text(program.replace('request["emotion"] != "neutral"', "True"))
    monkeypatch.chdir(builder.directory)
    command = f'"{sys.executable}" -S engine.py {builder.write_clip("")}'
    engine_config.connect_engine(builder.project, DecisionContext("tester"), "mine", command=command)
    changes = {"can": {"seed": True, "instructions": True}, "emotions": {"neutral": {"instructions": "Calmly."}}}
    builder.project.edit_settings({("engines", "mine", name): value for name, value in changes.items()})
    assert run_worker(builder, 1) == []
    assert (builder.project.directory / "requests").read_text().split() == ["None", "None"]


def test_command_that_crashes_on_its_first_starts_is_retried(builder):
    program = PROGRAM.replace("FAULT", "pass").replace(
        'print("Loading', 'assert os.path.getsize("starts") > 3\nprint("Loading'
    )
    (path := builder.directory / "engine.py").write_text(program)
    command = f'"{sys.executable}" -S "{path}" "{builder.directory / builder.write_clip("")}"'
    engine_config.connect_engine(builder.project, DecisionContext("tester"), "mine", command=command)
    assert (run_worker(builder, 1), len(builder.list_takes())) == ([], 2)


def test_the_cloning_example_implements_the_protocol(builder, monkeypatch):
    """Chatterbox's weights are too large to test with, so a fake package has its name and signature."""
    (builder.directory / "chatterbox").mkdir()
    (builder.directory / "chatterbox" / "mtl_tts.py").write_text(
        "import soundfile, torch\n"
        "class ChatterboxMultilingualTTS:\n"
        "    sr = 16_000\n"
        "    from_pretrained = classmethod(lambda cls, device: cls())\n"
        "    def generate(self, text, language_id, audio_prompt_path=None, exaggeration=0.5):\n"
        "        return torch.tensor(soundfile.read(audio_prompt_path)[0])[None] * torch.rand(1)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(builder.directory))
    example = Path(__file__).parents[3] / "docs" / "examples" / "chatterbox_engine.py"
    engine_config.connect_engine(
        builder.project, DecisionContext("tester"), "clone", command=f'"{sys.executable}" "{example}"'
    )
    speakers.configure_speaker(
        builder.project,
        DecisionContext("tester"),
        "みお",
        reference=builder.directory / builder.write_clip("", seconds=2),
    )
    assert run_worker(builder) == []
    assert len(set(builder.list_field("audio"))) == len(set(builder.list_field("seed"))) == 6
