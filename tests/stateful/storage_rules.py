"""Imports, the worker, exports and upkeep, with slips and failures."""

import copy
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule
from sqlalchemy import update

from curation import scheduler
from curation.errors import TakeroomError
from curation.ingest import importer
from curation.maintenance import backup, reclaim
from curation.project.project import LEDGER_FILE_NAME
from curation.worker.status import get_status
from db import speakers
from db.ledger import LedgerError
from db.tables import Measurement
from models.audio import load_audio
from tests.stateful.faulty_models import FAULTS, SHARED_FINDINGS, read_sound_id
from tests.stateful.project_machine import ProjectMachine
from tests.stateful.reference_model import Entry, get_words
from tests.stateful.review_rules import indices, select_item, texts
from tests.support.exports import export_corpus, read_files

emotions = st.sampled_from(["neutral", "joy"])
script_ids = st.sampled_from(["", "1", "2"])


class StorageRules(ProjectMachine):
    model_at_backup = None

    def write_clip(self, audio, suffix=".wav"):
        path = self.directory / f"clip{len([*self.directory.glob('clip*')])}{suffix}"
        soundfile.write(path, np.round(audio.samples * 2**15).astype(np.int16), audio.rate)
        return path

    def import_rows(self, *rows, name="takes.csv"):
        """An import may be refused, if it then changes nothing. Returns the ids of the new takes."""
        old_state, old_files = self.read_state(), read_files(self.project.audio_directory)
        old_ids, old_values = set(self.takes), dict(self.model.values)
        try:
            result = importer.import_source(self.project, self.builder.write_table(rows, name), reviewer="first")
        except TakeroomError:
            self.observe_project()
            assert (self.read_state(), read_files(self.project.audio_directory)) == (old_state, old_files)
        else:
            # The model accepts only the changes of text that the import reports.
            edits = [Entry("set", ("text", change.line_id), after=change.new_text) for change in result.text_changes]
            self.observe_project()
            unscored_drafts = [
                line_id for line_id, line in self.lines.items() if old_values.get(("text", line_id)) == "" != line.text
            ]
            edits += [Entry("set", ("text", line_id), after=self.lines[line_id].text) for line_id in unscored_drafts]
            self.model.add_step("first", *edits)
            for take_id, take in self.takes.items():
                self.model.move_take(take_id, take["line"])
        self.snapshots.clear()
        return self.takes.keys() - old_ids

    @rule(text=texts | st.just(""), emotion=emotions, script_id=script_ids, seed=indices, has_copy=st.booleans())
    def import_new_audio(self, text, emotion, script_id, seed, has_copy):
        old_texts = {take_id: take["text"] for take_id, take in self.takes.items() if not take["draft"]}
        audio = self.models.create_audio(text or "We won the match.", seed)
        row = {"speaker": "actor", "id": script_id, "text": text, "emotion": emotion, "audio": self.write_clip(audio)}
        copies = [row | {"emotion": "fear", "audio": self.write_clip(audio, ".flac")}] if has_copy else []
        self.import_rows(row, *copies)
        assert all(
            get_words(self.takes[take_id]["text"]) == get_words(old_text) for take_id, old_text in old_texts.items()
        )

    @rule(index=indices, text=texts, emotion=emotions, script_id=script_ids, suffix=st.sampled_from([".wav", ".flac"]))
    def import_audio_again(self, index, text, emotion, script_id, suffix):
        take = self.takes[
            select_item([take_id for take_id, take in self.takes.items() if take["role"] == "corpus"], index)
        ]
        path = self.write_clip(load_audio(Path(take["audio"])), suffix)
        row = {"speaker": "actor", "id": script_id, "text": text, "emotion": emotion, "audio": path}
        assert self.import_rows(row) == set()

    @rule(text=texts)
    def import_truncated_audio(self, text):
        path = self.write_clip(self.models.create_audio(text, 2))
        path.write_bytes(path.read_bytes()[:-1_000])
        with pytest.raises(TakeroomError, match=path.name):
            self.builder.import_rows({"speaker": "actor", "text": text, "audio": path.name})

    @rule(text=texts, emotion=emotions, script_id=script_ids)
    def import_script(self, text, emotion, script_id):
        self.import_rows({"id": script_id, "text": text, "emotion": emotion}, name="script.csv")

    @rule(component=st.sampled_from([None, *FAULTS]), fault_count=st.integers(1, 7))
    def run_worker(self, component, fault_count):
        write_ledger = self.project.ledger.write

        def write_unless_failing():
            if threading.current_thread() is threading.main_thread():  # Not the heartbeat, whose timing varies.
                self.models.raise_if_failing("ledger")
            return write_ledger()

        scheduler.schedule_missing_takes(self.project, 2)
        self.models.remaining_faults[component] = fault_count
        with mock.patch.object(self.project.ledger, "write", write_unless_failing), suppress(LedgerError):
            self.builder.drain_queue()
        self.models.remaining_faults.clear()
        if component == "ledger":  # It may have kept the worker from starting.
            self.builder.drain_queue()
        self.snapshots.clear()
        self.observe_project()
        status = get_status(self.project)
        assert (status.failures, status.pending_take_count, status.pending_completion_count) == ([], 0, 0)
        assert all(take["transcript"] is not None for take in self.takes.values())
        for take in (take for take in self.takes.values() if "stale" not in take["flags"]):
            assert take["words"]
            if get_words(self.model.takes[take["id"]].spoken_text) == get_words(take["text"]):
                assert "wrong_words" not in take["flags"]

    @rule()
    def discard_word_evidence(self):
        """Leave the measurements as the migration from an earlier format does."""
        with self.project.ledger.write() as session:
            session.execute(update(Measurement).values(word_evidence=None))
            speakers.invalidate_all_verdicts(session)
        self.snapshots.clear()

    @rule(flag_names=st.sets(st.sampled_from(sorted(SHARED_FINDINGS))), runs_worker=st.booleans())
    def discard_new_features(self, flag_names, runs_worker):
        """As in a project of an earlier version, whose takes all turn out to have the faults `flag_names`."""
        self.builder.discard_new_features()
        self.models.shared_findings = dict(item for name in flag_names for item in SHARED_FINDINGS[name].items())
        self.snapshots.clear()
        if runs_worker:
            self.run_worker(None, 0)

    @rule(edits_list=st.booleans())
    def export_corpus(self, edits_list):
        output_directory = self.directory / "export"
        if not (expected_clips := self.get_expected_export()):
            return
        export_corpus(self.project, output_directory)
        rows = [row.split("|") for row in (output_directory / "metadata.csv").read_text("utf-8").splitlines()]
        clips = sorted((read_sound_id(output_directory / "wavs" / f"{name}.wav"), text) for name, text, _ in rows)
        assert (clips, len([*output_directory.glob("wavs/*")])) == (expected_clips, len(expected_clips))
        if edits_list:
            (output_directory / "metadata.csv").write_text("Edited by hand.", "utf-8")
            edited_files = read_files(output_directory)
            with pytest.raises(TakeroomError, match=r"metadata\.csv"):
                export_corpus(self.project, output_directory)
            assert read_files(output_directory) == edited_files
            shutil.rmtree(output_directory)

    @rule()
    def reclaim_audio(self):
        rejected_ids = {take_id for take_id, take in self.takes.items() if take["decision"] == "rejected"}
        if len(rejected_ids) + 1 >= sum(take["role"] == "corpus" for take in self.takes.values()):
            return  # The other rules need a take to choose.
        old_ids = set(self.takes)
        reclaim.reclaim_space(self.project, dry_run=False)
        self.snapshots.clear()
        self.observe_project()
        assert old_ids - self.takes.keys() <= rejected_ids
        self.model.reclaimed_ids |= old_ids - self.takes.keys()

    @rule()
    def back_up_project(self):
        assert backup.back_up_project(self.project, self.directory / "backup")[1] == []
        self.model_at_backup = copy.deepcopy(self.model)

    @precondition(lambda self: self.model_at_backup)
    @rule()
    def restore_backup(self):
        def replace_directory():
            shutil.rmtree(self.project.directory)
            shutil.copytree(self.directory / "backup", self.project.directory)

        self.reopen_project(replace_directory)
        shutil.rmtree(self.directory / "export", ignore_errors=True)
        self.model, self.snapshots = copy.deepcopy(self.model_at_backup), []

    @precondition(lambda self: self.model_at_backup and len(self.model.steps) > len(self.model_at_backup.steps))
    @rule()
    def restore_only_the_older_ledger(self):
        ledger_file, latest_file = self.project.ledger_file, self.directory / "latest.sqlite"
        old_files = read_files(self.project.audio_directory)
        self.reopen_project(lambda: shutil.copy(ledger_file, latest_file))
        self.reopen_project(lambda: shutil.copy(self.directory / "backup" / LEDGER_FILE_NAME, ledger_file))
        for command in (
            lambda: reclaim.reclaim_space(self.project, dry_run=False),
            lambda: backup.back_up_project(self.project, self.directory / "backup"),
            lambda: export_corpus(self.project, self.directory / "export"),
        ):
            with pytest.raises(TakeroomError, match="latest ledger"):
                command()
        assert read_files(self.project.audio_directory) == old_files
        self.reopen_project(lambda: shutil.copy(latest_file, ledger_file))
