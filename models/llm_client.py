"""A client for a language model behind an OpenAI-compatible endpoint."""

import json
import re
from collections.abc import Sequence

from models.engines.http.connection import ServerConnection
from models.errors import EngineFailedError, EngineUnavailableError, ModelUnavailableError, RequestRejectedError


class LlmClient:
    def __init__(self, url: str, model: str, key_env: str) -> None:
        self._connection, self._model = ServerConnection(url, key_env), model

    def complete_chat(self, turns: Sequence[str], max_tokens: int) -> str:
        """Return the reply without its reasoning block. `turns` alternate between the user and the assistant."""
        messages = [{"role": "assistant" if index % 2 else "user", "content": turn} for index, turn in enumerate(turns)]
        request = {"model": self._model, "messages": messages, "max_tokens": max_tokens, "stream": False}
        try:
            body, _ = self._connection.send_request("POST", "/v1/chat/completions", json=request)
            reply = json.loads(body)["choices"][0]["message"]["content"] or ""
        # All requests have the same form, so neither a rejection nor a failure is caused by one input.
        except RequestRejectedError as error:
            raise ModelUnavailableError(
                "model.llm_rejected", "{cause} Check llm_model in takeroom.toml.", cause=error
            ) from error
        except EngineFailedError as error:
            raise EngineUnavailableError(
                error.code, error.template, has_responded=self._connection.has_responded, **error.parameters
            ) from error
        except (ValueError, LookupError, TypeError) as error:
            raise ModelUnavailableError(
                "model.llm_invalid_response", "{url} did not return a chat completion.", url=self._connection.url
            ) from error
        return re.sub(r"(?s)<think>.*?(</think>|$)", "", self._connection.redact_key(str(reply)))

    def close(self) -> None:
        self._connection.close()
