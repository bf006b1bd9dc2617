"""The import page: the form, its preview, and the mapping of labels and directories to emotions."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import gradio as gr

from curation.formats.readers.options import COLUMN_FIELDS
from curation.ingest.result import ImportResult, describe_status
from curation.ingest.script_ids import IdConflict
from curation.messages.formatting import mark_label
from curation.messages.message import to_message
from curation.ui.forms import EXPECTED_ERRORS, create_result_box
from curation.ui.i18n import Translator
from curation.ui.import_form import ImportForm, PreviewState, submit_import_form
from curation.ui.rpc import PageContext

_MAX_ROWS, _MAX_LABELS, _MAX_MESSAGES = 200, 40, 50
_DIRECTORY_LEVEL_CHOICES = {
    mark_label("Work it out"): "",
    mark_label("Emotion"): "emotion",
    mark_label("Speaker"): "speaker",
    mark_label("Speaker, then emotion"): "speaker/emotion",
    mark_label("Speaker inside emotion"): "emotion/speaker",
    mark_label("Nothing"): "-",
}
_ID_CONFLICT_CHOICES = {
    mark_label("Work it out"): IdConflict.AUTO.value,
    mark_label("Edits that line"): IdConflict.EDIT.value,
    mark_label("Is a new line"): IdConflict.ADD.value,
}
# Gradio passes only the paths of uploads to Python, and strips characters such as "!" from them.
_ADD_ORIGINAL_NAMES_JS = (
    "(files, _, ...rest) => [files, JSON.stringify((files ?? []).map(file => file.orig_name)), ...rest]"
)

_Updates = dict[gr.components.Component, object]


def build_page(page: PageContext) -> None:
    translator, translate = page.translator, page.translator.translate
    with gr.Row():
        with gr.Column(scale=2):
            file_upload = gr.File(
                label=translate("A script, clips with their texts, or a ZIP of a corpus"),
                file_count="multiple",
                height=140,
            )
            path_box = gr.Textbox(
                "",
                label=translate("Or a path on this machine"),
                info=translate("Inside the project's folder, or one named by `takeroom serve --allow DIR`."),
            )
            with gr.Row():
                speaker_box = gr.Textbox("", label=translate("Speaker of rows that name none"), placeholder="default")
                levels_dropdown = _create_dropdown(translate("Sub-folders are"), _DIRECTORY_LEVEL_CHOICES, translator)
            group_checkbox = gr.Checkbox(label=translate("Files with one text are takes of one line"))
            with gr.Accordion(translate("Columns, encoding and ids"), open=False):
                columns_box = gr.Textbox(
                    "",
                    label=translate("Columns"),
                    info=translate("One HEADING=PART on each row. Parts: {names}.", names=list(COLUMN_FIELDS)),
                    placeholder="Actor=speaker",
                    lines=2,
                )
                with gr.Row():
                    encoding_box = gr.Textbox("", label=translate("Encoding"), placeholder=translate("Work it out"))
                    id_conflict_dropdown = _create_dropdown(
                        translate("A known id with another text"), _ID_CONFLICT_CHOICES, translator
                    )
            with gr.Row():
                preview_button = gr.Button(translate("Preview"))
                import_button = gr.Button(translate("Import"), variant="primary")
        with gr.Column(scale=3):
            result_box = create_result_box(
                translator, translate("Choose files. A preview appears before anything is changed.")
            )
            # Not a table, which loses the cell that is being edited when a button is clicked.
            with gr.Row(elem_classes="tr-mapping"):
                mapping_boxes = [
                    gr.Textbox(visible=False, min_width=150, max_lines=1, interactive=True) for _ in range(_MAX_LABELS)
                ]
            row_table = gr.Dataframe(
                headers=[
                    translate("Row"),
                    translate("Outcome"),
                    translate("Speaker"),
                    translate("Emotion"),
                    translate("Text"),
                ],
                interactive=False,
                max_height=430,
                wrap=True,
                visible=False,
            )
    original_names_box, state_box = gr.Textbox("", visible=False), gr.Textbox("{}", visible=False)
    form_inputs = [  # In the order of the fields of `ImportForm`.
        file_upload,
        original_names_box,
        path_box,
        speaker_box,
        levels_dropdown,
        group_checkbox,
        encoding_box,
        columns_box,
        id_conflict_dropdown,
    ]

    def create_handler(dry_run: bool, keep_mapping: bool = True) -> Callable[..., _Updates]:
        def handle_event(*values: Any) -> _Updates:
            form, (state_json, *emotions) = ImportForm(*values[: len(form_inputs)]), values[len(form_inputs) :]
            state = PreviewState.model_validate_json(state_json) if keep_mapping else PreviewState()
            try:
                with page.project.pin_settings():
                    submission = submit_import_form(page, form, state, emotions[: len(state.labels)], dry_run)
            except EXPECTED_ERRORS as error:
                return {
                    result_box: translator.format_message(to_message(error)),
                    row_table: gr.Dataframe(visible=False),
                }
            result = submission.result
            labels = list(result.emotions_by_label)[:_MAX_LABELS]
            box_updates = [_create_mapping_box(result, label, translator) for label in labels]
            box_updates += [gr.Textbox(visible=False) for _ in mapping_boxes[len(labels) :]]
            next_state = PreviewState(
                selection=form.hash_selection(),
                labels=labels,
                options=form.hash_options([result.emotions_by_label[label] for label in labels]),
                fingerprint=None if submission.is_imported else result.fingerprint,
            )
            headline = translator.format_message(submission.headline)
            return {
                **dict(zip(mapping_boxes, box_updates, strict=True)),
                result_box: "\n".join([headline, *_format_result(result, translator)]),
                row_table: gr.Dataframe(_format_rows(result, translator), visible=True),
                state_box: next_state.model_dump_json(),
            }

        return handle_event

    inputs, outputs = [*form_inputs, state_box, *mapping_boxes], [result_box, row_table, state_box, *mapping_boxes]
    for triggers, handler in (
        ([file_upload.upload, path_box.submit, levels_dropdown.input], create_handler(True, keep_mapping=False)),
        ([preview_button.click, encoding_box.submit, id_conflict_dropdown.input], create_handler(dry_run=True)),
        ([import_button.click], create_handler(dry_run=False)),
    ):
        gr.on(triggers, handler, inputs, outputs, js=_ADD_ORIGINAL_NAMES_JS, show_progress_on=result_box)


def _create_dropdown(label: str, values_by_label: dict[str, str], translator: Translator) -> gr.Dropdown:
    choices = [(translator.translate(choice_label), value) for choice_label, value in values_by_label.items()]
    return gr.Dropdown(choices, value=choices[0][1], label=label)


def _create_mapping_box(result: ImportResult, label: str, translator: Translator) -> gr.Textbox:
    return gr.Textbox(
        result.emotions_by_label[label],
        label=translator.translate("{label} becomes", label=label or translator.translate("no emotion")),
        info=translator.translate("Rows: {count}", count=result.row_counts_by_label[label]),
        visible=True,
    )


def _format_result(result: ImportResult, translator: Translator) -> Iterator[str]:
    yield from map(translator.format_message, [result.describe_counts(), *result.describe_interpretation()])
    if len(result.label_differences) + len(result.text_changes) > _MAX_ROWS:
        yield translator.translate(
            "Texts that change: {count}, of which approved: {approved_count}. Only some are listed.",
            count=len(result.text_changes),
            approved_count=sum(change.is_approved for change in result.text_changes),
        )
    yield from map(translator.format_message, islice(result.describe_changes(), _MAX_ROWS))
    yield from map(translator.format_message, [*result.skipped[:_MAX_MESSAGES], *result.warnings[:_MAX_MESSAGES]])


def _format_rows(result: ImportResult, translator: Translator) -> list[list[str]]:
    return [
        [
            translator.format_message(entry.location),
            translator.format_message(describe_status(status)),
            entry.speaker,
            entry.emotion,
            translator.format_message(reason) if reason else entry.text,
        ]
        for entry, status, reason in result.rows[:_MAX_ROWS]
    ]
