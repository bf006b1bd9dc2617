"""The worker page: the device, the job queue and the failures."""

from functools import partial

import gradio as gr

from curation import scheduler
from curation.project.decision_log import DecisionContext
from curation.project.settings_changes import change_settings
from curation.ui import login
from curation.ui.forms import create_result_box, wrap_action
from curation.ui.rpc import PageContext
from curation.worker import status

_MAX_FAILURES = 100
_REFRESH_INTERVAL_SECONDS = 2


def build_page(page: PageContext, tab: gr.Tab, tabs: gr.Tabs) -> None:
    project, translate = page.project, page.translator.translate
    with gr.Column(elem_classes="tr-form"):
        with gr.Row():
            workers_box = gr.Textbox(label=translate("Workers"), interactive=False, lines=2, max_lines=6, scale=3)
            device_dropdown = gr.Dropdown(["auto", "cpu", "cuda"], label=translate("Device"), allow_custom_value=True)
        queue_box = gr.Textbox(label=translate("Queue"), interactive=False, lines=2, max_lines=8)
        failures_box = gr.Textbox(
            label=translate("Failures"), interactive=False, lines=2, max_lines=8, autoscroll=False
        )
        with gr.Row():
            generate_button = gr.Button(translate("Generate what is missing"), variant="primary")
            retry_button = gr.Button(translate("Retry failures"))
            cancel_button = gr.Button(translate("Cancel planned takes"))
        result_box = create_result_box(page.translator)
    timer = gr.Timer(_REFRESH_INTERVAL_SECONDS, active=False)

    def set_device(device: str) -> str:
        change_settings(project, DecisionContext(login.get_current_reviewer()), {("device",): device})
        return translate("Saved. The worker moves its models before the next take.")

    def schedule_missing_takes() -> str:
        scheduler.schedule_missing_takes(project)
        summary = translate("Takes queued: {count}.", count=status.get_status(project).pending_take_count)
        return "\n".join([summary, *map(page.translator.format_message, status.list_settings_notes(project))])

    def retry_failures() -> str:
        status.retry_failed_takes(project)
        return translate("Failed takes are queued again.")

    def cancel_planned_takes() -> str:
        return translate("Planned takes cancelled: {count}.", count=status.cancel_planned_work(project))

    def toggle_timer(event: gr.SelectData) -> gr.Timer:
        return gr.Timer(active=event.value == tab.label)

    tabs.select(toggle_timer, None, timer, show_progress="hidden")
    tab.select(lambda: project.settings.device, None, device_dropdown, show_progress="hidden")
    triggers, outputs = [tab.select, timer.tick, result_box.change], [workers_box, queue_box, failures_box]
    gr.on(triggers, partial(_describe_status, page), None, outputs, show_progress="hidden")
    device_dropdown.input(wrap_action(page, set_device), device_dropdown, result_box)
    generate_button.click(wrap_action(page, schedule_missing_takes), None, result_box)
    retry_button.click(wrap_action(page, retry_failures), None, result_box)
    cancel_button.click(wrap_action(page, cancel_planned_takes), None, result_box)


def _describe_status(page: PageContext) -> list[str]:
    """Return the texts of the workers, the queue and the failures."""
    project, translate, format_message = page.project, page.translator.translate, page.translator.format_message
    with project.pin_settings():
        project_status, queue = status.get_status(project), status.summarise_queue(project)
        queue_notes = [*scheduler.list_generation_blockers(project), *status.list_settings_notes(project)]
        engine_warnings = status.list_engine_warnings(project)

    worker_lines = [*map(format_message, project_status.workers)]
    if not worker_lines:
        worker_lines.append(translate("No worker is running. Start one with `takeroom worker DIR`."))
    if project_status.worker_error:
        worker_lines.append(translate("Paused: {reason}", reason=project_status.worker_error))

    queue_lines = [f"{format_message(priority)} · {format_message(kind)}: {count:,}" for priority, kind, count in queue]
    if not queue_lines:
        queue_lines = [translate("Nothing is queued."), format_message(scheduler.START_GENERATION_HINT)]
    queue_lines += map(format_message, queue_notes)

    failure_lines = [*map(format_message, project_status.failures[:_MAX_FAILURES])] or [translate("None.")]
    failure_lines += map(format_message, engine_warnings)
    return ["\n".join(lines) for lines in (worker_lines, queue_lines, failure_lines)]
