"""The speakers page: each speaker's engine, voice, base reference and shared faults."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gradio as gr

from curation import scheduler
from curation.messages.message import Message
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.project.settings import NO_ENGINE
from curation.review import fault_acceptance, speakers
from curation.rules.flags.registry import FLAGS
from curation.ui import login
from curation.ui.forms import create_result_box, pin_settings, wrap_action
from curation.ui.i18n import Translator
from curation.ui.rpc import PageContext


def build_page(page: PageContext, tab: gr.Tab) -> None:
    project, translate = page.project, page.translator.translate
    with gr.Column(elem_classes="tr-form"):
        gr.Markdown(translate("Changing a speaker's engine, voice or base reference makes its unapproved takes stale."))
        speaker_dropdown = gr.Dropdown(label=translate("Speaker"), choices=[])
        summary_box = gr.Textbox(label=translate("Now"), interactive=False, max_lines=10)
        with gr.Column(visible=False) as fault_section:
            fault_radio = gr.Radio(
                label=translate("Shared fault"),
                info=translate("Once it is accepted, bulk approval passes the picks that have no other flag."),
                choices=[],
            )
            with gr.Row():
                accept_button = gr.Button(translate("Accept this fault"))
                withdraw_button = gr.Button(translate("Withdraw its acceptance"))
            fault_result_box = create_result_box(page.translator)
        with gr.Row():
            engine_dropdown = gr.Dropdown(label=translate("Engine"), choices=[])
            voice_box = gr.Textbox(label=translate("Voice"), placeholder=translate("The engine's default"))
        with gr.Row():
            reference_upload = gr.File(label=translate("New base reference"), height=150)
            with gr.Column():
                reference_text_box = gr.Textbox(label=translate("What is said in the base reference"))
                clear_checkbox = gr.Checkbox(label=translate("Remove the base reference"))
        save_button = gr.Button(translate("Save speaker"), variant="primary")
        result_box = create_result_box(page.translator)
        version_box = gr.Textbox(visible="hidden")  # Not a gr.State, which makes each tab hold a connection.

    @pin_settings(project)
    def refresh_form(speaker_name: str | None) -> dict[gr.blocks.Block, object]:
        profiles = {profile.name: profile for profile in speakers.list_speaker_profiles(project)}
        profile = profiles.get(speaker_name or "") or next(iter(profiles.values()), None)
        if profile is None:
            return {summary_box: translate("There are no speakers yet. Add a script on the Import page.")}
        engine_choices = [*((name, name) for name in project.settings.engines), (translate("none"), NO_ENGINE)]
        fault_choices = [
            (page.translator.format_message(FLAGS[fault.flag_name].label), fault.flag_name.value)
            for fault in profile.shared_faults
        ]
        return {
            speaker_dropdown: gr.Dropdown(choices=list(profiles), value=profile.name),
            summary_box: _describe_speaker(profile, page.translator),
            engine_dropdown: gr.Dropdown(choices=engine_choices, value=profile.engine or NO_ENGINE),
            voice_box: profile.voice or "",
            reference_upload: gr.File(None, interactive=profile.accepts_reference),
            reference_text_box: gr.Textbox(profile.reference_text or "", interactive=profile.accepts_reference),
            clear_checkbox: False,
            version_box: profile.version,
            fault_section: gr.Column(visible=bool(profile.shared_faults)),
            # Nothing is preselected, so that one stray click accepts nothing.
            fault_radio: gr.Radio(choices=fault_choices, value=None),
        }

    inputs = [
        speaker_dropdown,
        engine_dropdown,
        voice_box,
        reference_upload,
        reference_text_box,
        clear_checkbox,
        version_box,
    ]
    outputs = [summary_box, fault_section, fault_radio, *inputs]
    gr.on([tab.select, speaker_dropdown.input], refresh_form, speaker_dropdown, outputs, show_progress="hidden")
    save_event = save_button.click(wrap_action(page, partial(_save_speaker, page)), inputs, result_box)
    save_event.then(refresh_form, speaker_dropdown, outputs, show_progress="hidden")
    for button, step in (
        (accept_button, fault_acceptance.accept_fault),
        (withdraw_button, fault_acceptance.withdraw_acceptance),
    ):
        handler = wrap_action(page, partial(_apply_fault_step, page, step))
        event = button.click(handler, [speaker_dropdown, fault_radio], fault_result_box)
        event.then(refresh_form, speaker_dropdown, outputs, show_progress="hidden")


def _apply_fault_step(
    page: PageContext,
    step: Callable[[Project, DecisionContext, str, str], Message],
    speaker_name: str | None,
    flag_name: str | None,
) -> str:
    translator = page.translator
    if not (speaker_name and flag_name):
        return translator.translate("Choose the fault first.")
    message = step(page.project, DecisionContext(login.get_current_reviewer()), speaker_name, flag_name)
    return f"{translator.format_message(message)}\n{translator.translate('U in the listening room takes this back.')}"


def _save_speaker(
    page: PageContext,
    speaker_name: str | None,
    engine_name: str | None,
    voice: str,
    upload_path: str | None,
    reference_text: str,
    clear_reference: bool,
    expected_version: str,
) -> str:
    profiles = speakers.list_speaker_profiles(page.project)
    if any(profile.name == speaker_name and (profile.engine or NO_ENGINE) == engine_name for profile in profiles):
        engine_name = None  # Unchanged, so a speaker that follows the project's engine keeps following it.
    context = DecisionContext(login.get_current_reviewer(), expected_version)
    reference_path = Path(upload_path) if upload_path else None
    speakers.configure_speaker(
        page.project, context, speaker_name or "", engine_name, voice, reference_path, reference_text, clear_reference
    )
    return page.translator.translate('Saved "{name}". {hint}', name=speaker_name, hint=scheduler.START_GENERATION_HINT)


def _describe_speaker(profile: speakers.SpeakerProfile, translator: Translator) -> str:
    translate = translator.translate
    summary = translate(
        "Base reference: {reference}. Anchors: {emotions}. Neutral takes in the baseline: {count}.",
        reference=translate("set") if profile.reference_path else translate("none"),
        emotions=list(profile.anchor_ids) or translate("none"),
        count=profile.neutral_take_count,
    )
    notes = [fault.describe() for fault in profile.shared_faults]
    if not profile.neutral_take_count:
        notes.append(speakers.describe_missing_baseline(profile.name))
    return "\n".join([summary, *map(translator.format_message, notes)])
