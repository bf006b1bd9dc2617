"""Pinned revisions and damaged files, against a loopback hub and a private cache."""

import shutil

import pytest
from fastapi import Response
from huggingface_hub import constants
from sqlalchemy import select

from curation.project import model_revisions
from curation.project.model_cache import ModelCache
from curation.worker.loop import Worker
from db.tables import Measurement
from models import hub
from models.errors import EngineUnavailableError, ModelUnavailableError

FIRST_REVISION, SECOND_REVISION = "1" * 40, "2" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"first weights"}


@pytest.fixture
def server(serve, tmp_path, monkeypatch):
    server = serve("hub")
    server.commits[FIRST_REVISION] = FILES
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    return server


@pytest.fixture
def score_new_take(builder, server, monkeypatch):
    """Return a function that scores a new take with the real cache and a fake pipeline, and returns its weights."""
    loaded_weights = []

    def load_pipeline(whisper_source, *_):
        loaded_weights.append(hub.fetch_file(whisper_source, "model.safetensors").read_bytes())
        return builder.models

    def import_and_score():
        builder.import_takes(f"Line {len(builder.models.clips)}.", "joy", 0)
        with Worker(builder.project, models=ModelCache(builder.project)) as worker:
            worker.drain_queue()
        return loaded_weights[-1]

    monkeypatch.setattr("models.measure.pipeline.MeasurementPipeline", load_pipeline)
    monkeypatch.setattr("models.measure.acoustic_features.AcousticFeatureExtractor", lambda *_: None)
    return import_and_score


def list_revisions(builder, model="openai/whisper-tiny"):
    with builder.project.ledger.read() as session:
        return [revisions and revisions[model] for revisions in session.scalars(select(Measurement.revisions))]


def test_the_first_revision_is_pinned_on_any_machine_and_offline(
    builder, server, score_new_take, tmp_path, monkeypatch
):
    builder.import_takes("Measured before revisions were recorded.", "joy", 0)
    builder.drain_queue()
    assert list_revisions(builder) == [None]
    score_new_take()
    server.commits[SECOND_REVISION] = FILES | {"model.safetensors": b"second weights"}
    shutil.rmtree(tmp_path / "hub")
    assert hub.fetch_file("openai/whisper-tiny", "model.safetensors").read_bytes() == b"second weights"
    assert score_new_take() == b"first weights"
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert score_new_take() == b"first weights"
    assert list_revisions(builder) == [FIRST_REVISION] * 4


def test_an_unavailable_revision_blocks_scoring_until_the_pins_are_updated(
    builder, server, score_new_take, tmp_path, takeroom
):
    score_new_take()
    builder.approve_takes(1)
    server.commits = {SECOND_REVISION: FILES}
    shutil.rmtree(tmp_path / "hub")
    with pytest.raises(ModelUnavailableError, match=f"{FIRST_REVISION}.*--update"):
        score_new_take()
    assert (
        f"openai/whisper-tiny {SECOND_REVISION} (updated)"
        in takeroom("models", builder.project.directory, "--update")[1]
    )
    score_new_take()
    assert (list_revisions(builder), builder.list_field("gate")) == ([SECOND_REVISION] * 3, ["pass"] * 3)
    assert builder.list_field("decision")[0] == "approved"


def test_a_model_directory_is_identified_by_its_content(builder, score_new_take):
    (directory := builder.project.directory / "whisper").mkdir()
    for name, data in FILES.items():
        (directory / name).write_bytes(data)
    builder.edit_settings('whisper = "tiny"', 'whisper = "./whisper"')
    score_new_take()
    (directory / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(ModelUnavailableError, match="have changed"):
        score_new_take()
    assert model_revisions.update_pins(builder.project) == (["./whisper"], True)
    assert score_new_take() == b"other weights"
    assert len(set(list_revisions(builder, "./whisper"))) == 1


@pytest.mark.parametrize("filename", FILES)
@pytest.mark.parametrize("is_link", [True, False])
def test_a_damaged_cached_file_is_downloaded_again(server, filename, is_link):
    path = hub.fetch_file("owner/model", filename)
    if not is_link:
        path.unlink()
    path.write_bytes(b"x" * len(FILES[filename]))
    assert [hub.fetch_file("owner/model", filename).read_bytes() for _ in range(2)] == [FILES[filename]] * 2
    assert server.requests == [filename] * 2


def test_an_outage_of_the_hub_is_a_transient_error(server, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)  # The hub client's own retries.
    server.transform_response = lambda _: Response(status_code=503)
    with pytest.raises(EngineUnavailableError):
        hub.fetch_file("owner/model", "config.json")
