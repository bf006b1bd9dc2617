"""Loopback servers that reject any field that the real server's documented API would reject or ignore."""

import base64
import hashlib
import re
import socket
import threading
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import uvicorn
from fastapi import FastAPI, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from models.audio import Audio, decode_audio


class StrictBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class OpenAiBody(StrictBody):
    model: str
    input: str = Field(min_length=1, max_length=4096)
    voice: str
    instructions: str | None = None
    response_format: Literal["wav"]  # The default would be MP3.
    speed: float = 1


class IrodoriOptions(StrictBody):
    seed: int
    chunking_enabled: Literal[False]
    caption: str | None = None
    cfg_scale_speaker: float = 5
    cfg_scale_text: float = 3


class IrodoriBody(StrictBody):
    model: Literal["irodori-tts"]
    input: str = Field(min_length=1, max_length=4096)
    voice: str
    response_format: Literal["wav"]
    irodori: IrodoriOptions


class VllmBody(StrictBody):
    input: str
    voice: str | None = None
    response_format: Literal["wav"]
    seed: int
    language: Literal["English", "Japanese", "Auto"]
    instructions: str | None = None
    task_type: Literal["Base"] | None = None
    ref_audio: str | None = Field(default=None, pattern="^data:audio/wav;base64,")
    ref_text: str | None = None
    x_vector_only_mode: bool = False


class ChatterboxBody(StrictBody):
    text: str
    voice_mode: Literal["clone", "predefined"]
    reference_audio_filename: str | None = None
    predefined_voice_id: str | None = None
    seed: int = Field(ge=1)  # 0 means no seed.
    language: str
    split_text: Literal[False]
    output_format: Literal["wav"]
    exaggeration: float = 0.5


class SovitsBody(StrictBody):
    text: str
    text_lang: Literal["en", "ja"]
    ref_audio_path: str
    prompt_text: str = ""
    prompt_lang: Literal["en", "ja"]
    seed: int = Field(ge=0)
    text_split_method: Literal["cut0"]
    media_type: Literal["wav"]
    streaming_mode: Literal[False]


def synthesise_tone(text, seed, reference, instructions):
    """`reference` sets the pitch, `seed` the envelope, and `instructions` the duration."""
    pitch = 150.0
    if reference:
        pitch = np.abs(np.fft.rfft(reference.samples)).argmax() / reference.seconds
    time = np.arange(int(16_000 * (4.5 if re.search("slow|ゆっくり", instructions or "") else 3.5))) / 16_000
    voice = sum(np.sin(2 * np.pi * pitch * harmonic * time) / harmonic for harmonic in range(1, 12))
    envelope = np.interp(
        time, np.linspace(0, 5, 25), np.random.default_rng(seed and [seed, *text.encode()]).uniform(0.1, 1, 25)
    )
    return Audio((0.2 * voice * envelope).astype(np.float32), 16_000)


class FakeServer:
    """`transform_response(response)` can replace each successful response that has audio or a file."""

    def __init__(self, kind, synthesise=synthesise_tone, key=None):
        self.synthesise, self.key, self.transform_response = synthesise, key, lambda response: response
        self.requests, self.voices, self.upload_count, self.port = [], {}, 0, 0
        self.app = FastAPI()
        self.app.middleware("http")(self._check_key)
        getattr(self, f"_add_{kind.replace('-', '_')}_routes")()
        self.start()

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_level="critical"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            self._thread.join(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    async def _check_key(self, request, call_next):
        if self.key and (authorization := request.headers.get("authorization")) != f"Bearer {self.key}":
            return JSONResponse({"error": {"message": f"Incorrect key: {authorization}"}}, 401)
        return await call_next(request)

    def _create_response(self, body, text, seed, reference=None, instructions=None, headers=None):
        self.requests.append(body)
        return self.transform_response(
            Response(self.synthesise(text, seed, reference, instructions).to_wav(), headers=headers)
        )

    def _add_openai_routes(self):
        @self.app.post("/v1/audio/speech")
        def post_speech(body: OpenAiBody):
            return self._create_response(body, body.input, len(self.requests), None, body.instructions)

    def _add_irodori_routes(self):
        @self.app.post("/v1/audio/voices", status_code=201)
        def post_reference(file: UploadFile, voice_id: Annotated[str, Form(pattern="^[A-Za-z0-9_-]+$")]):
            self.upload_count += 1
            if voice_id in self.voices:
                return JSONResponse({"error": {"message": "It exists."}}, 409)
            self.voices[voice_id] = decode_audio(file.file.read())[0]
            return {"id": voice_id}

        @self.app.post("/v1/audio/speech")
        def post_speech(body: IrodoriBody):
            if body.voice not in (*self.voices, "none"):
                return JSONResponse({"error": {"message": "Unknown voice."}}, 400)
            options, reference = body.irodori, self.voices.get(body.voice)
            messages = ["info: predicted duration frames=82.0"]
            messages += ["warning: reference audio exceeds max_ref_seconds"] * bool(
                reference and reference.seconds > 30
            )
            headers = {"X-Irodori-Seed": str(options.seed), "X-Irodori-Messages": " | ".join(messages)}
            return self._create_response(body, body.input, options.seed, reference, options.caption, headers)

    def _add_vllm_omni_routes(self):
        @self.app.post("/v1/audio/speech")
        def post_speech(body: VllmBody):
            if body.task_type and not (body.ref_text or body.x_vector_only_mode):
                return JSONResponse({"error": {"message": "Base needs ref_text."}}, 400)
            reference = body.ref_audio and decode_audio(base64.b64decode(body.ref_audio.partition(",")[2]))[0]
            return self._create_response(body, body.input, body.seed, reference, body.instructions)

    def _add_chatterbox_routes(self):
        @self.app.post("/upload_reference")
        def post_reference(files: list[UploadFile]):
            assert files[0].filename.endswith(".wav")
            self.voices.setdefault(
                files[0].filename, decode_audio(files[0].file.read())[0]
            )  # An existing file is kept.
            return {"uploaded_files": [files[0].filename], "errors": []}

        @self.app.post("/tts")
        def post_speech(body: ChatterboxBody):
            if body.reference_audio_filename not in self.voices:
                return JSONResponse({"detail": "Reference audio file not found."}, 404)
            return self._create_response(body, body.text, body.seed, self.voices[body.reference_audio_filename])

    def _add_gpt_sovits_routes(self):
        @self.app.post("/tts")
        def post_speech(body: SovitsBody):
            reference = self.voices.setdefault(
                body.ref_audio_path, decode_audio(Path(body.ref_audio_path).read_bytes())[0]
            )
            if not 3 <= reference.seconds <= 10:
                return JSONResponse({"message": "tts failed", "Exception": "3~10 s"}, 400)
            return self._create_response(body, body.text, body.seed, reference)

    def _add_style_bert_vits2_routes(self):
        @self.app.get("/models/info")
        def get_model_info():
            styles = {"Neutral": 0, "joy": 1, "neutral": 2, "sadness": 3}
            return {"0": {"model_path": "model_assets\\mio\\a.safetensors", "spk2id": {"mio": 0}, "style2id": styles}}

        @self.app.post("/voice")
        def post_voice(request: Request, text: str, style: str, model_id: int, language: Literal["JP", "EN", "ZH"]):
            assert len(text) <= 100
            return self._create_response(dict(request.query_params), text, 1, None, style)

    def _add_hub_routes(self):
        """`commits` maps each commit, oldest first, to its files. The last one is `main`."""
        self.commits = {}

        @self.app.api_route("/{owner}/{name}/resolve/{revision}/{filename:path}", methods=["GET", "HEAD"])
        def get_file(request: Request, revision: str, filename: str):
            commit = list(self.commits)[-1] if revision == "main" else revision
            if (data := self.commits.get(commit, {}).get(filename)) is None:
                return Response(status_code=404, headers={"X-Error-Code": "RevisionNotFound"})
            self.requests += [filename] * (request.method == "GET")
            checksum = hashlib.sha1(b"blob %d\0" % len(data) + data) if ".json" in filename else hashlib.sha256(data)
            return self.transform_response(
                Response(data, headers={"X-Repo-Commit": commit, "ETag": f'"{checksum.hexdigest()}"'})
            )
