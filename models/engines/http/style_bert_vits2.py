"""Synthesises each style of a trained voice on a Style-Bert-VITS2 server."""

import json
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from models.audio import Audio
from models.engines.audio_validation import decode_engine_audio
from models.engines.http.connection import ServerConnection
from models.errors import ModelUnavailableError


@dataclass(frozen=True)
class _ServerModel:
    model_id: str
    name: str
    speaker_ids: dict[str, int]
    styles: list[str]


def synthesise_all_styles(
    url: str, model_name: str | None, speaker: str, language: str, texts: Sequence[str]
) -> tuple[str, dict[str, list[Audio]]]:
    """Return the model's name, and the audio of `texts` by style. `language` is the server's code, such as "JP"."""
    with closing(ServerConnection(url)) as connection:
        model = _select_model(_list_models(connection), model_name)
        if speaker not in model.speaker_ids and len(model.speaker_ids) > 1:
            raise ModelUnavailableError(
                "engine.trained_speaker_missing",
                '"{model}" has no speaker "{speaker}", only: {speakers}.',
                model=model.name,
                speaker=speaker,
                speakers=list(model.speaker_ids),
            )

        def synthesise_text(text: str, style: str) -> Audio:
            query = {  # The server reads the query string, even on POST.
                "model_id": model.model_id,
                "speaker_id": model.speaker_ids.get(speaker, 0),
                "language": language,
                "text": text,
                "style": style,
                "style_weight": 1,
                "auto_split": False,
            }
            return decode_engine_audio(connection.send_request("POST", "/voice", params=query)[0], text)

        return model.name, {style: [synthesise_text(text, style) for text in texts] for style in model.styles}


def _list_models(connection: ServerConnection) -> list[_ServerModel]:
    try:
        return [
            _ServerModel(model_id, re.split(r"[/\\]", info["model_path"])[-2], info["spk2id"], list(info["style2id"]))
            for model_id, info in json.loads(connection.send_request("GET", "/models/info")[0]).items()
        ]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelUnavailableError(
            "engine.not_style_bert_vits2", "{url} is not a Style-Bert-VITS2 server.", url=connection.url
        ) from error


def _select_model(models: Sequence[_ServerModel], name: str | None) -> _ServerModel:
    """`name` is optional if the server has one model."""
    models_by_name = {model.name: model for model in models}
    if not name and len(models_by_name) == 1:
        return models[-1]
    if name is None or name not in models_by_name:
        raise ModelUnavailableError(
            "engine.trained_model_required",
            "Choose one of the server's models with --model: {names}.",
            names=list(models_by_name),
        )
    return models_by_name[name]
