"""Retries the takes on which the worker crashed, each in a separate process, to confirm that they are the cause."""

import subprocess

from curation.messages.message import Message, encode_message
from curation.project.project import Project
from curation.scoring import verdicts
from curation.worker import processes
from curation.worker.leases import MAX_ATTEMPTS, list_crashed_take_ids
from db import jobs
from db.enums import PENDING_STATUSES
from db.tables import Take


def retry_crashed_takes_in_isolation(project: Project) -> None:
    with project.ledger.read() as session:
        take_ids = list_crashed_take_ids(session)
    for take_id in take_ids:
        command = processes.build_takeroom_command("worker", str(project.directory), "--only", str(take_id))
        exit_status = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode
        with project.ledger.write() as session:
            # With fewer attempts, the process released the job after an infrastructure fault, and it stays queued.
            take = session.get(Take, take_id)
            if take and take.job.status in PENDING_STATUSES and take.job.attempts >= MAX_ATTEMPTS:
                error = Message(
                    "worker.take_crashed_in_isolation",
                    "It crashes the worker, even in a separate process (exit status {exit_status}).",
                    exit_status=exit_status,
                )
                jobs.transition_jobs(
                    session, jobs.JobEvent.FAIL, jobs.match_takes([take_id]), error=encode_message(error)
                )
                verdicts.update_verdicts(session, project.read_current_settings(), [take.line_id])
