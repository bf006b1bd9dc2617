"""The state of a random walk through a project, and what must hold after every step. Subclasses add the steps."""

import copy
import shutil
import tempfile
from pathlib import Path

from hypothesis.stateful import RuleBasedStateMachine, invariant
from sqlalchemy import select

from curation.errors import TakeroomError
from curation.export import exporter
from curation.export.options import ExportOptions
from curation.project.project import Project
from curation.review import speakers
from db import takes as take_queries
from db.fault_acceptances import get_acceptances
from db.tables import Job, Line, Verdict
from tests.stateful.faulty_models import ENCODER_SWINGS, FaultyModels, get_spoken_text, read_sound_id
from tests.stateful.rebuild import Rebuilder, read_verdicts
from tests.stateful.reference_model import ReferenceModel, TakeRecord, get_words
from tests.support.project_builder import ProjectBuilder


class ProjectMachine(RuleBasedStateMachine):
    checked_step_count = 0  # Over all walks.

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp(prefix="takeroom-"))
        self.builder = ProjectBuilder(self.directory, engine="kokoro")
        self.builder.models = self.models = FaultyModels()
        self.model = ReferenceModel(values={("gate",): (0.82, 0.7), ("encoder",): "base"})
        self.rebuilder = Rebuilder(self.directory / "rebuilt.sqlite")
        self.last_rebuilt_state = None
        self.takes, self.lines = {}, {}  # As last observed.
        self.snapshots = []  # Pairs of a step and the state before it, for as long as undo can return to that.

    def teardown(self):
        self.project.ledger.close()
        self.rebuilder.ledger.close()
        shutil.rmtree(self.directory)

    @property
    def project(self):
        return self.builder.project

    def reopen_project(self, while_closed=lambda: None):
        self.project.ledger.close()
        while_closed()
        self.builder.project = Project(self.project.directory)

    def observe_project(self):
        """Tell the model of new lines and takes. Only a draft's text may change unasked."""
        self.takes = {take["id"]: take for take in self.builder.list_takes()}
        with self.project.ledger.read() as session:
            self.lines = {line.id: line for line in session.scalars(select(Line))}
        for line in self.lines.values():
            if line.draft or line.id not in self.model.slots:
                self.model.values["text", line.id] = line.text
            is_anchor = line.role == "anchor" and line.emotion != "neutral"
            self.model.slots[line.id] = (line.speaker_id, line.emotion) if is_anchor else line.id
            self.model.corpus_line_ids |= {line.id} if line.role == "corpus" else set()
        for take_id in self.takes.keys() - self.model.takes.keys():
            sound_id = read_sound_id(Path(self.takes[take_id]["audio"]))
            line_id, transcript = self.takes[take_id]["line"], self.models.sound_list[sound_id].transcript
            self.model.takes[take_id] = TakeRecord(line_id, sound_id, get_spoken_text(transcript), transcript)

    def read_state(self):
        texts = {line.id: (line.text, line.draft) for line in self.lines.values()}
        return self.takes, texts, self.project.settings, speakers.list_speaker_profiles(self.project)

    def get_expected_decisions(self):
        return self.model.get_decisions(
            {take_id for take_id, take in self.takes.items() if take["transcript"] is not None}
        )

    def get_expected_export(self):
        """Pairs of a sound id and its text."""
        approved = (
            self.model.takes[take_id] for take_id, kind in self.get_expected_decisions().items() if kind == "approved"
        )
        return sorted(
            (take.sound_id, self.model.values["text", take.line_id])
            for take in approved
            if take.line_id in self.model.corpus_line_ids and not self.lines[take.line_id].draft
        )

    @invariant()
    def check_project(self):
        ProjectMachine.checked_step_count += 1
        self.observe_project()
        self.check_decisions_and_audio()
        self.check_export_plan()
        self.check_measurements()
        self.check_words()
        self.check_acceptances()
        verdicts = read_verdicts(self.project.ledger)
        # A rebuild is slow, and gives the same result until one of these changes.
        if (state := (verdicts, self.project.settings, copy.deepcopy(self.model))) != self.last_rebuilt_state:
            assert verdicts == self.rebuilder.rebuild_verdicts(self.project)
            self.last_rebuilt_state = state

    def check_decisions_and_audio(self):
        assert {take_id: take["decision"] for take_id, take in self.takes.items()} == self.get_expected_decisions()
        assert all(line.text == self.model.values["text", line.id] for line in self.lines.values())
        assert all(Path(take["audio"]).is_file() for take in self.takes.values())
        settings = self.project.settings
        assert (settings.gate.ratio, settings.gate.ratio_without_tail) == self.model.values["gate",]
        anchor_ids = {
            take_id
            for profile in speakers.list_speaker_profiles(self.project)
            for take_id in profile.anchor_ids.values()
        }
        assert anchor_ids == {
            take_id
            for take_id, take in self.takes.items()
            if take["decision"] == "approved" and take["role"] == "anchor" and take["emotion"] != "neutral"
        }

    def check_words(self):
        """A misread take is never unflagged, and a check that is incomplete is never forgotten."""
        for take_id, take in self.takes.items():
            if take["words"] is not None and not take["draft"]:
                assert get_words(" ".join(word["text"] for word in take["words"])) == get_words(take["text"])
            if take["gate"] == "pass" and get_words(self.model.takes[take_id].spoken_text) != get_words(take["text"]):
                assert "wrong_words" in take["flags"]
        is_incomplete = ~Verdict.is_word_check_complete | ~Verdict.has_all_features
        query = select(Job.status).join(Verdict, Verdict.take_id == Job.take_id)
        with self.project.ledger.read() as session:
            assert set(session.scalars(query.where(is_incomplete, ~Verdict.stale))) <= {"queued"}

    def check_acceptances(self):
        with self.project.ledger.read() as session:
            reviewers = {key: acceptance.reviewer for key, acceptance in get_acceptances(session).items()}
        assert reviewers == self.model.get_acceptances()

    def check_export_plan(self):
        try:
            clips = exporter.plan_export(self.project, self.directory / "plan", ExportOptions("ljspeech")).clips
        except TakeroomError as error:
            assert "would be empty" in str(error)
            clips = {}
        clips = sorted((self.model.takes[clip.take.id].sound_id, clip.take.text) for clip in clips.values())
        assert clips == self.get_expected_export()
        assert len({sound_id for sound_id, _ in clips}) == len(clips)

    def check_measurements(self):
        digests = [Path(take["audio"]).stem for take in self.takes.values()]
        with self.project.ledger.read() as session:
            measurements = take_queries.get_measurements(session, digests, self.project.settings.measured_with)
            swings = {measurement.features["swing"] for measurement in measurements.values()}
        assert swings <= {ENCODER_SWINGS[self.model.values["encoder",]]}
