"""The anchors page: the listening room for anchor candidates, and a form that uses an existing clip."""

from pathlib import Path

import gradio as gr

from curation.errors import TakeroomError
from curation.review import anchors, speakers
from curation.ui import login, room
from curation.ui.forms import create_result_box, wrap_action
from curation.ui.rpc import PageContext


def build_page(page: PageContext, tab: gr.Tab) -> None:
    project, translate = page.project, page.translator.translate
    room.mount_room(page, "anchor")
    with gr.Accordion(translate("Use an existing clip as an anchor"), open=False):
        with gr.Row():
            with gr.Column():
                with gr.Row():
                    speaker_dropdown = gr.Dropdown(label=translate("Speaker"), choices=[], allow_custom_value=True)
                    emotion_box = gr.Textbox(label=translate("Emotion"))
                    take_box = gr.Textbox(label=translate("Take number"), placeholder=translate("Or upload a clip"))
                text_box = gr.Textbox(label=translate("What is said in the uploaded clip"))
            clip_upload = gr.File(label=translate("Anchor clip"), height=170)
        submit_button = gr.Button(translate("Use as anchor"), variant="primary")
        result_box = create_result_box(page.translator)

    def set_anchor(speaker_name: str | None, emotion: str, take_number: str, text: str, clip_path: str | None) -> str:
        speaker_name, reviewer = speaker_name or "", login.get_current_reviewer()
        take_number = take_number.strip().removeprefix("#")
        if clip_path and not take_number:
            anchors.set_anchor_from_file(project, speaker_name, emotion, Path(clip_path), text, reviewer)
        elif take_number.isdecimal() and not clip_path:
            anchors.set_anchor_from_take(project, speaker_name, emotion, int(take_number), reviewer)
        else:
            raise TakeroomError("ui.anchor_source_required", "Either upload a clip or give a take's number.")
        return translate('It is now the anchor of "{speaker}" for {emotion}.', speaker=speaker_name, emotion=emotion)

    def refresh_speakers(selected_name: str | None) -> gr.Dropdown:
        names = [profile.name for profile in speakers.list_speaker_profiles(project)]
        return gr.Dropdown(choices=names, value=selected_name or next(iter(names), None))

    tab.select(refresh_speakers, speaker_dropdown, speaker_dropdown, show_progress="hidden")
    inputs = [speaker_dropdown, emotion_box, take_box, text_box, clip_upload]
    submit_button.click(wrap_action(page, set_anchor), inputs, result_box)
