"""The engines page: connects and tests a server. It never sets an engine's `command`, which a worker would execute."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from functools import partial

import gradio as gr

from curation import scheduler
from curation.errors import TakeroomError
from curation.project import engine_config
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.ui import login
from curation.ui.forms import create_result_box, pin_settings, wrap_action
from curation.ui.rpc import PageContext
from curation.worker import status
from curation.worker.processes import build_takeroom_command
from models.engines.http.adapters import ADAPTERS
from models.engines.registry import ENGINE_KINDS

_EDITABLE_FIELDS = ("urls", "model", "voice", "key_env")
_RESULT_SYMBOLS = {True: "✓", False: "✕", None: "–"}
# Any other variable would let a reviewer send one of this machine's secrets to a server of their choice.
_ALLOWED_KEY_VARIABLE = re.compile(r"(TAKEROOM_\w+)?")


def build_page(page: PageContext, tab: gr.Tab) -> None:
    project, translator, translate = page.project, page.translator, page.translator.translate
    with gr.Column(elem_classes="tr-form"):
        gr.Markdown(
            translate("Choose a kind of server and give its address. For your own program, use `takeroom engine`.")
        )
        with gr.Row():
            engine_dropdown = gr.Dropdown(label=translate("Engine"), choices=[])
            urls_box = gr.Textbox(
                label=translate("Addresses"), info=translate("Several, with spaces between, share the load."), scale=2
            )
        with gr.Row():
            model_box, voice_box = gr.Textbox(label=translate("Model")), gr.Textbox(label=translate("Voice"))
            key_box = gr.Textbox(label=translate("Variable that holds the key"), placeholder="TAKEROOM_KEY")
        capabilities_box = gr.Textbox(label=translate("It can take"), interactive=False)
        with gr.Row():
            connect_button = gr.Button(translate("Connect"), variant="primary")
            test_button = gr.Button(translate("Test engine"))
        result_box = create_result_box(translator)
    field_boxes = dict(zip(_EDITABLE_FIELDS, (urls_box, model_box, voice_box, key_box), strict=True))
    expected_values_box = gr.Textbox(visible=False)  # The saved values that the form was filled from, as JSON.

    @pin_settings(project)
    def refresh_form(engine_name: str | None) -> dict[gr.components.Component, object]:
        settings = project.settings
        names = list(dict.fromkeys([*settings.engines, *ADAPTERS]))
        if engine_name not in names:
            engine_name = settings.engine if settings.engine in names else "irodori"
        config = settings.engines.get(engine_name) or ENGINE_KINDS[engine_name]()
        values = {field: getattr(config, field, "") for field in _EDITABLE_FIELDS}
        values["urls"] = " ".join(values["urls"])
        capabilities = map(translator.format_message, config.can.list_descriptions()) if config.can else []
        return {
            **{
                box: gr.Textbox(values[field], interactive=config.kind in ADAPTERS)
                for field, box in field_boxes.items()
            },
            engine_dropdown: gr.Dropdown(choices=names, value=engine_name),
            capabilities_box: " · ".join(capabilities) or translate("not started yet"),
            expected_values_box: _serialise_saved_values(project, engine_name),
        }

    def submit_form(request: gr.Request, engine_name: str, expected_json: str, *values: str) -> tuple[str, str]:
        def connect_engine() -> str:
            nonlocal expected_json
            _save_engine(project, engine_name, expected_json, *values)
            expected_json = _serialise_saved_values(project, engine_name)
            return _describe_saved_engine(page, engine_name)

        return wrap_action(page, connect_engine)(request), expected_json

    outputs = [engine_dropdown, capabilities_box, expected_values_box, *field_boxes.values()]
    gr.on([tab.select, engine_dropdown.input], refresh_form, engine_dropdown, outputs, show_progress="hidden")
    inputs = [engine_dropdown, expected_values_box, *field_boxes.values()]
    connect_button.click(submit_form, inputs, [result_box, expected_values_box])
    test_button.click(partial(_run_engine_test, page), engine_dropdown, result_box, show_progress="hidden")


def _serialise_saved_values(project: Project, engine_name: str) -> str:
    config = project.settings.engines.get(engine_name)
    return json.dumps({field: getattr(config, field, None) for field in _EDITABLE_FIELDS})


def _save_engine(
    project: Project, engine_name: str, expected_json: str, urls_text: str, model: str, voice: str, key_env: str
) -> None:
    saved_config, context = project.settings.engines.get(engine_name), DecisionContext(login.get_current_reviewer())
    if saved_config and saved_config.kind not in ADAPTERS:
        engine_config.connect_engine(project, context, engine_name)
        return
    urls, key_env = urls_text.replace(",", " ").split(), key_env.strip()
    is_allowed = bool(_ALLOWED_KEY_VARIABLE.fullmatch(key_env))
    is_unchanged = (key_env, urls) == (getattr(saved_config, "key_env", ""), getattr(saved_config, "urls", []))
    if not (is_allowed or is_unchanged):
        raise TakeroomError(
            "ui.key_variable_forbidden", "From the page, the variable's name must start with TAKEROOM_."
        )
    # Passing `key_env` grants permission to send that variable, so any other name is omitted.
    options = {"model": model.strip(), "voice": voice.strip(), "key_env": key_env if is_allowed else None}
    expected_values = json.loads(expected_json or "{}")
    engine_config.connect_engine(project, context, engine_name, None, urls, None, expected_values, **options)


def _describe_saved_engine(page: PageContext, engine_name: str) -> str:
    translator = page.translator
    if page.project.settings.engine == engine_name:
        usage = translator.translate("Speakers that come from a script now use it.")
    else:
        usage = translator.translate("Give it to a speaker on the Speakers page.")
    notes = translator.format_lines([scheduler.START_GENERATION_HINT, *status.list_settings_notes(page.project)])
    return "\n".join([translator.translate('Saved "{name}".', name=engine_name), usage, notes])


def _run_engine_test(page: PageContext, engine_name: str) -> Iterator[str]:
    """Yield the output so far. The test may load a model, so it runs in a subprocess."""
    translate = page.translator.translate
    if engine_name not in page.project.settings.engines:
        yield translate("Connect it first.")
        return
    heading, lines = translate("Making a few takes. A server may first have to load its model."), []
    yield heading
    with subprocess.Popen(
        build_takeroom_command("engine-test", "--json", "--", str(page.project.directory), engine_name),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"TAKEROOM_MESSAGE_LANGUAGE": page.language},
        encoding="utf-8",
        errors="replace",  # On Windows, a native library writes in the ANSI code page.
    ) as process:
        for line in process.stdout or []:
            finding = json.loads(line) if line.startswith("{") else None
            lines.append(f"{_RESULT_SYMBOLS[finding['works']]} {finding['sentence']}" if finding else line.strip())
            yield "\n".join([heading, *lines])
    yield "\n".join([translate("The test failed.") if process.returncode else translate("The test passed."), *lines])
