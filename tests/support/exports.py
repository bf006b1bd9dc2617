"""Helpers for tests that export a corpus."""

import json

from curation.export import exporter
from curation.export.options import ExportOptions


def export_corpus(project, output_path, format_name="ljspeech", archive_path=None, **options):
    plan = exporter.plan_export(project, output_path, ExportOptions(format_name, **options))
    plan.notes.extend(exporter.write_export(project, plan, archive_path=archive_path))
    return plan


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def read_records(directory):
    return json.loads((directory / "provenance.json").read_bytes())["takes"]


def add_approved_lines(builder, *texts, emotion="neutral", **columns):
    existing_ids = set(builder.list_field("id"))
    builder.import_rows(
        *({"text": text, "emotion": emotion, "audio": builder.write_clip(text), **columns} for text in texts)
    )
    builder.approve_takes(*sorted(set(builder.list_field("id")) - existing_ids))
