"""A cheap test of whether a project has changed, so that polling does not rebuild an idle tab's view."""

import hashlib
import time

from curation.project.project import Project
from db import jobs, leases, revisions

# The ledger's revision counters omit derived state, such as verdicts that another process has rebuilt.
MAX_TOKEN_AGE_SECONDS = 15


def compute_change_token(project: Project) -> str:
    """Return a value that changes with the ledger's content, the pending jobs, worker status and the settings.

    It also changes every `MAX_TOKEN_AGE_SECONDS`. Compute it before reading the view that it stands for.
    """
    with project.ledger.read() as session:
        inputs = (
            sorted(revisions.get_revisions(session)),
            jobs.count_pending_takes(session),
            jobs.count_pending_completions(session),
            sorted(
                repr((worker.activity, worker.device, worker.error)) for worker in leases.list_live_workers(session)
            ),
            time.monotonic() // MAX_TOKEN_AGE_SECONDS,
        )
    return hashlib.sha256(repr(inputs).encode() + project.settings_file.read_bytes()).hexdigest()[:16]
