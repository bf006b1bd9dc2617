"""The server functions' replies, read from the Gradio component without a server."""

import json
from pathlib import Path

import gradio as gr
import pytest

from curation.errors import TakeroomError
from curation.messages.message import Message
from curation.project.decision_log import get_local_reviewer
from curation.rules.flags.registry import FLAGS
from curation.ui.presence import Presence
from curation.ui.rpc import Id, PageContext, get_project_key, mount_component

MESSAGE = Message("room.step_in_progress", "The server is still working on this step.")


def get_nested_reply(take_id: Id):
    return {"takes": [{"reasons": [MESSAGE], "audio": Path("project", "audio", "ab", "abc.wav")}]}


def raise_coded_error():
    raise TakeroomError.from_message(MESSAGE)


def raise_unexpected_error():
    raise KeyError("secret")


@pytest.fixture
def call_function(builder):
    def call(name, language="en", **arguments):
        with gr.Blocks() as blocks:
            page = PageContext(builder.project, language, [], Presence())
            mount_component(page, "room.js", "room", [get_nested_reply, raise_coded_error, raise_unexpected_error])
        [component] = blocks.blocks.values()
        sender = {"reviewer": get_local_reviewer(), "project_key": get_project_key(builder.project)}
        return json.loads(getattr(component, name)(sender | arguments))

    return call


@pytest.mark.parametrize(
    ("language", "expected_text"), [("en", "The server is still working"), ("ja", "サーバー")], ids=["en", "ja"]
)
def test_returned_and_raised_messages_are_formatted_in_the_page_language(call_function, language, expected_text):
    [take] = call_function("get_nested_reply", language, take_id=1)["takes"]
    assert expected_text in take["reasons"][0]
    assert take["audio"] == "/audio/abc.wav"
    reply = call_function("raise_coded_error", language)
    assert (reply["ok"], reply["error"], reply["is_transient"]) == (False, take["reasons"][0], False)


def test_session_has_the_page_catalog_and_the_flag_registry(call_function):
    assert call_function("get_session")["translations"] == {}
    session = call_function("get_session", "ja")
    assert session["translations"]["Approve"] == "承認"
    assert [flag["name"] for flag in session["flags"]] == list(FLAGS)
    assert session["flags"][0]["label"] == "音割れ"


def test_invalid_argument_and_unexpected_error_are_permanent_failures(call_function):
    invalid_reply, unexpected_reply = (
        call_function("get_nested_reply", take_id=0),
        call_function("raise_unexpected_error"),
    )
    assert "take_id: Input should be greater than or equal to 1" in invalid_reply["error"]
    assert unexpected_reply["error"] == "Unexpected KeyError; see the terminal."
    assert not invalid_reply["is_transient"] and not unexpected_reply["is_transient"]


@pytest.mark.parametrize("name", ["look", "decide", "note"])
def test_tab_of_the_previous_version_is_told_to_reload_and_keeps_its_step(call_function, name):
    reply = call_function(name, reviewer=None, project_key=None, line=1, step="oldtab0000-1")
    assert "Reload the page" in reply["error"]
    assert (reply["ok"], reply["passing"]) == (False, True)
