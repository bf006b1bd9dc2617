"""Creates the small project in the current format that every later version must open. Never recreate an old one."""

import json
import tempfile
import zipfile
from pathlib import Path

from curation import scheduler
from curation.export import exporter
from curation.export.options import ExportOptions
from curation.maintenance import reclaim
from curation.project.decision_log import DecisionContext
from curation.review import decisions, speakers
from curation.ui import accounts
from curation.worker.job_queue import JobQueue
from db import schema_version
from tests.db.test_ledger import COMPARED_FIELDS
from tests.support.project_builder import ProjectBuilder

with tempfile.TemporaryDirectory() as directory_name:
    builder = ProjectBuilder(directory := Path(directory_name), engine="kokoro")
    create_tone, project = builder.models.create_tone, builder.project
    builder.models.create_tone = lambda clip, *_: create_tone(clip, 0.1)
    builder.import_rows(
        {"text": "Plain."},
        {"text": "We won.", "emotion": "喜び"},
        {"text": "Yes!", "emotion": "喜び", "role": "anchor"},
    )
    builder.import_takes("Recorded.", "anger", 0.5, speaker="録音", seed="9007199254740993")
    builder.run_worker()
    builder.approve_takes(*builder.list_field("id", text="Yes!", rank=1))
    builder.run_worker()
    retake_ids = JobQueue(project).request_retakes(builder.list_field("id", text="We won.")[0], "higher", 1)
    builder.drain_queue()
    builder.approve_takes(1, *retake_ids, builder.list_field("id", text="Plain.")[0])
    builder.reject_takes(builder.list_field("id", text="Plain.")[1])
    reclaim.reclaim_space(project, dry_run=False)
    builder.reject_takes(1)
    builder.undo_step()
    decisions.add_note(project, 1, "息が気になる", DecisionContext("tester"))
    decisions.set_line_text(project, 4, "Recorded!", DecisionContext("tester"))
    accounts.set_password(project, "tester", "a kept password")
    scheduler.schedule_extra_takes(project, 1, 1)
    exporter.write_export(project, exporter.plan_export(project, directory / "out", ExportOptions("ljspeech")))
    expected = {
        "takes": [{field: take[field] for field in COMPARED_FIELDS.split()} for take in builder.list_takes()],
        "export": (directory / "out" / "metadata.csv").read_text("utf-8"),
        "anchors": [profile.anchor_ids for profile in speakers.list_speaker_profiles(project)],
    }
    project.ledger.close()
    with zipfile.ZipFile(
        Path(__file__).with_name("kept") / f"format-{schema_version.list_schema_versions()[-1]}.zip",
        "x",
        zipfile.ZIP_DEFLATED,
    ) as archive:
        archive.writestr("expected.json", json.dumps(expected, ensure_ascii=False))
        for path in sorted(project.directory.rglob("*")):
            if path.is_file() and not path.name.startswith("queue"):
                archive.write(path, path.relative_to(directory))
