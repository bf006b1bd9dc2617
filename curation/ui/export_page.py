"""The export page. It writes only inside the project's `exports/`, whereas the command can write anywhere."""

from functools import partial

import gradio as gr

from curation.export import exporter
from curation.export.downloads import list_archives
from curation.export.format_registry import FORMATS
from curation.export.options import ExportOptions
from curation.review import bulk, speakers
from curation.ui import login
from curation.ui.archive_downloads import DownloadLink, build_download_link
from curation.ui.assets import STATIC_DIRECTORY
from curation.ui.forms import create_result_box, pin_settings, wrap_action
from curation.ui.rpc import PageContext
from curation.worker import status
from db.enums import LineState

_ALL_SPEAKERS_ID = 0
_LOUDNESS_LUFS = -23
_MAX_SKIP_REASONS = 50


def build_page(page: PageContext, tab: gr.Tab) -> None:
    project, translator, translate = page.project, page.translator, page.translator.translate
    all_speakers_choice = (translate("All speakers"), _ALL_SPEAKERS_ID)
    with gr.Column(elem_classes="tr-form"):
        with gr.Row(equal_height=True):
            counts_box = gr.Textbox(label=translate("Corpus"), interactive=False, scale=3)
            approve_button = gr.Button(
                translate("Approve the remaining picks, unheard"), size="md", scale=1, min_width=220
            )
        format_choices = [(translate(export_format.title), name) for name, export_format in FORMATS.items()]
        format_radio = gr.Radio(format_choices, value=format_choices[0][1], label=translate("Format"))
        with gr.Row():
            speaker_dropdown = gr.Dropdown([all_speakers_choice], value=_ALL_SPEAKERS_ID, label=translate("Speaker"))
            validation_slider = gr.Slider(0, 30, 0, step=1, label=translate("Validation, %"))
        with gr.Row():
            trim_checkbox = gr.Checkbox(label=translate("Trim silence"))
            loudness_checkbox = gr.Checkbox(
                label=translate("Even out loudness, keeping the differences between emotions"), scale=2
            )
        with gr.Row():
            check_button = gr.Button(translate("Check"))
            export_button = gr.Button(translate("Export corpus"), variant="primary")
            archive_button = gr.Button(translate("Export as a ZIP"))
        result_box = create_result_box(
            translator, translate("Only approved takes are exported. Check says what the trainer would drop.")
        )
        download_list = gr.HTML(
            html_template=(STATIC_DIRECTORY / "downloads.html").read_text("utf-8"),
            value=[],
            elem_classes="tr-downloads",
        )

    @pin_settings(project)
    def refresh_form() -> tuple[str, gr.Dropdown, list[DownloadLink]]:
        line_counts = status.get_status(project).line_counts
        speaker_choices = [(profile.name, profile.id) for profile in speakers.list_speaker_profiles(project)]
        return (
            translate(
                "Lines approved: {approved_count}. To review: {open_count}. With no takes yet: {empty_count}.",
                approved_count=line_counts[LineState.APPROVED],
                open_count=line_counts[LineState.OPEN],
                empty_count=line_counts[LineState.EMPTY],
            ),
            gr.Dropdown([all_speakers_choice, *speaker_choices]),
            [build_download_link(project, path, translator) for path in list_archives(project)],
        )

    inputs = [format_radio, speaker_dropdown, validation_slider, trim_checkbox, loudness_checkbox]
    outputs = [counts_box, speaker_dropdown, download_list]
    # By default, Gradio drops a trigger while the previous refresh is pending.
    triggers = [tab.select, result_box.change]
    gr.on(triggers, refresh_form, None, outputs, show_progress="hidden", trigger_mode="always_last")
    approve_button.click(wrap_action(page, partial(_approve_picks, page)), None, result_box)
    check_button.click(wrap_action(page, partial(_export_corpus, page, dry_run=True)), inputs, result_box)
    for button, as_archive in ((export_button, False), (archive_button, True)):
        handler = wrap_action(page, partial(_export_corpus, page, as_archive=as_archive))
        # The links may change even if the text of `result_box` does not.
        button.click(handler, inputs, result_box).then(refresh_form, None, outputs)


def _approve_picks(page: PageContext) -> str:
    translator, result = page.translator, bulk.approve_picks(page.project, login.get_current_reviewer())
    lines = list(map(translator.format_message, [result.summarise(), *result.offer_spot_check()]))
    if result.approved_count:
        lines.append(translator.translate("U in the listening room takes this back."))
    return "\n".join([*lines, *map(translator.format_message, result.skip_reasons[:_MAX_SKIP_REASONS])])


def _export_corpus(
    page: PageContext,
    format_name: str,
    speaker_id: int,
    validation_percent: float,
    trim_silence: bool,
    normalise_loudness: bool,
    *,
    dry_run: bool = False,
    as_archive: bool = False,
) -> str:
    project = page.project
    speaker_name = {profile.id: profile.name for profile in speakers.list_speaker_profiles(project)}.get(speaker_id)
    directory_name = f"{format_name}-speaker-{speaker_id}" if speaker_name else format_name
    output_directory, loudness = (
        project.exports_directory / directory_name,
        _LOUDNESS_LUFS if normalise_loudness else None,
    )
    options = ExportOptions(format_name, speaker_name, trim_silence, loudness, validation_percent / 100)
    plan = exporter.plan_export(project, output_directory, options)
    notes, archive_path = list(plan.notes), output_directory.with_suffix(".zip")
    if not dry_run:
        notes += exporter.write_export(project, plan, archive_path=archive_path if as_archive else None)
        if not as_archive:
            exporter.remove_superseded_archive(plan, archive_path)
    return page.translator.format_lines([plan.describe_result(dry_run), *notes])
