"""Commands that run the app and the worker."""

import os
import sys
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation.cli.terminal import (
    MAX_ID,
    CommandError,
    ProjectDirectory,
    open_project,
    print_lines,
    print_warning,
    print_warnings,
    show_worker_progress,
)
from curation.cli.trust import prompt_for_trust

if TYPE_CHECKING:
    from curation.project.project import Project
    from curation.worker.loop import Worker

app = typer.Typer()

Port = Annotated[int | None, typer.Option("--port", min=1, max=65535, help="Default: the first free one from 7860.")]


@app.command("demo")
def run_demo(
    project_directory: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="Default: takeroom-demo-LANGUAGE.")
    ] = None,
    language: Annotated[str | None, typer.Option("--language", metavar="en|ja", help="Default: en.")] = None,
    port: Port = None,
    open_browser: Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page.")] = True,
) -> None:
    """Create a sample project, start generating and open the app."""
    from curation.cli.demo import open_demo_project
    from curation.ui.address import ServerAddress
    from curation.ui.server import run_server

    with open_demo_project(project_directory, language) as project:
        prompt_for_trust(project)
        run_server(project, ServerAddress(port=port), with_worker=True, open_browser=open_browser)


@app.command("serve")
def serve_project(
    project_directory: ProjectDirectory,
    host: Annotated[
        str, typer.Option("--host", help="Beyond loopback, it needs a login: see `takeroom reviewer`.")
    ] = "127.0.0.1",
    port: Port = None,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Do not start a worker.")] = False,
    import_directories: Annotated[
        list[Path] | None, typer.Option("--allow", metavar="DIR", help="A directory that the page may import from.")
    ] = None,
    is_shared: Annotated[
        bool, typer.Option("--share", help="Also serve through a public Gradio link, with a login.")
    ] = False,
    certificate_path: Annotated[
        Path | None, typer.Option("--certificate", metavar="PEM", exists=True, help="Serve HTTPS, with --key.")
    ] = None,
    key_path: Annotated[
        Path | None, typer.Option("--key", metavar="PEM", exists=True, help="The certificate's unencrypted key.")
    ] = None,
) -> None:
    """Run the app and a worker."""
    from curation.ui.address import ServerAddress
    from curation.ui.server import run_server

    with open_project(project_directory, pin_settings=False) as project:
        prompt_for_trust(project)
        run_server(
            project,
            ServerAddress(host, port, is_shared, certificate_path, key_path),
            with_worker=not no_worker,
            open_browser=False,
            import_directories=import_directories or [],
        )


@app.command("run")
def process_missing_takes(
    project_directory: ProjectDirectory,
    seed_count: Annotated[
        int | None, typer.Option("--seeds", metavar="N", help="Generated takes per line. Default: 4.")
    ] = None,
    auto_anchors: Annotated[
        bool, typer.Option("--auto-anchors", help="Approve the best candidate of each anchor, unheard.")
    ] = False,
    fault_timeout: Annotated[
        float,
        typer.Option(
            "--fault-timeout", metavar="SECONDS", min=0, help="How long to wait for a failing engine, model or ledger."
        ),
    ] = 180,
) -> None:
    """Generate and score every missing take, then exit."""
    from curation import scheduler
    from curation.errors import TakeroomError
    from curation.project.decision_log import get_local_reviewer
    from curation.review import anchors, speakers
    from curation.worker import status
    from curation.worker.loop import Worker

    with open_project(project_directory) as project:
        prompt_for_trust(project)
        initial_take_count = status.get_status(project).take_count
        status.retry_failed_takes(project, include_crashed=False)
        print_warnings(status.list_emotion_table_notes(project))
        notes = []
        with show_worker_progress() as on_progress, Worker(project, on_progress, fault_timeout=fault_timeout) as worker:
            worker.schedule_takes(seed_count, print_warning)
            if auto_anchors:
                with suppress(TakeroomError):  # A blocked emotion raises again below, after the others are done.
                    _drain_queue(project, worker)
                notes += anchors.approve_best_anchors(project, get_local_reviewer())
                worker.schedule_takes(seed_count, print_warning)
            _drain_queue(project, worker)
        final_status = status.get_status(project)
        notes += status.list_engine_warnings(project) + scheduler.list_generation_blockers(project)
        for profile in speakers.list_speaker_profiles(project):
            notes += [fault.describe_with_speaker() for fault in profile.shared_faults]
            if not profile.neutral_take_count:
                notes.append(speakers.describe_missing_baseline(profile.name))
    print_lines(notes)
    print(f"Takes: {final_status.take_count}, of which {max(0, final_status.take_count - initial_take_count)} are new.")
    if final_status.failures:
        print_warnings(final_status.failures)
        raise typer.Exit(1)


def _drain_queue(project: "Project", worker: "Worker") -> None:
    """Process the queue, including the takes that crashed an earlier worker."""
    from curation.worker import isolation

    worker.drain_queue(print_warning)
    isolation.retry_crashed_takes_in_isolation(project)
    worker.drain_queue(print_warning)


@app.command("worker")
def run_worker(
    project_directory: ProjectDirectory,
    is_child: Annotated[bool, typer.Option("--child", hidden=True)] = False,
    only_take_id: Annotated[int | None, typer.Option("--only", hidden=True)] = None,
) -> None:
    """Generate and score takes as they are requested, until stopped."""
    from curation.worker.loop import Worker
    from curation.worker.processes import wait_for_parent

    with open_project(project_directory, pin_settings=False) as project:
        prompt_for_trust(project)
        with show_worker_progress() as on_progress, Worker(project, on_progress) as worker:

            def exit_with_parent() -> None:
                wait_for_parent()
                try:
                    worker.shut_down()
                finally:
                    os._exit(0)  # The main thread may be blocked in a model.

            if sys.platform != "win32":
                os.nice(5)  # The web process has priority.
            if only_take_id:
                worker.retry_take(only_take_id)
                return
            if is_child:
                threading.Thread(target=exit_with_parent, daemon=True).start()
            worker.serve_forever(print_warning)


@app.command("more")
def request_more_takes(
    project_directory: ProjectDirectory,
    line_id: Annotated[int, typer.Argument(metavar="LINE", min=1, max=MAX_ID, help="The `line` of `takeroom takes`.")],
    seed_count: Annotated[int | None, typer.Option("--seeds", metavar="N", help="Default: 3.")] = None,
) -> None:
    """Request more seeds of one line, ahead of bulk work."""
    from curation.worker.job_queue import JobQueue

    with open_project(project_directory) as project:
        take_ids = JobQueue(project).request_takes(line_id, seed_count)
    print(f"Takes planned: {len(take_ids)}. A running worker makes them next; so does `takeroom run`.")


@app.command("gpu-check")
def check_device(
    project_directory: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="Use this project's Whisper model and takes. Default: random weights."),
    ] = None,
    model_size: Annotated[str, typer.Option("--size", help="The size of the random weights.")] = "large-v3-turbo",
    device: Annotated[str, typer.Option("--device", help="cuda, cuda:1 or cpu.")] = "cuda",
    clip_count: Annotated[int, typer.Option("--clips", min=1, max=1000)] = 32,
) -> None:
    """Check a GPU's agreement with the CPU, and time it against standard Whisper."""
    from curation.maintenance import device_check

    with open_project(project_directory) if project_directory else nullcontext() as project:
        agrees, findings = device_check.check_device(project, model_size, device, clip_count)
    print_lines(findings)
    if not agrees:
        raise CommandError(f'"{device}" does not agree with the CPU. Set device = "cpu" in takeroom.toml.')
