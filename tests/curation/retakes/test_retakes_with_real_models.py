"""Kokoro, the bundled refiner, the sentence encoder and a small language model, all real."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from curation.ingest import importer
from curation.project.model_cache import ModelCache
from curation.project.project import Project
from curation.retakes import annotation, directions, pair_generation, refiner_training, results, triplet_files, triplets
from curation.rules.directions import descriptions, parser
from curation.rules.directions.semantics import DEFAULT_STEPS
from curation.worker.job_queue import JobQueue
from curation.worker.loop import Worker
from db import pairs
from models import llm_client
from tests.support.network import find_free_port

pytestmark = pytest.mark.usefixtures("prevalidated_base_model")
LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def real_project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("real")
    (directory / "script.txt").write_text("The ferry leaves at noon.\n", "utf-8")
    with Project.create(directory / "project", "en", "base", "kokoro") as project:
        importer.import_source(project, directory / "script.txt")
        with Worker(project, models=(models := ModelCache(project))) as worker:
            worker.schedule_takes(1)
            worker.drain_queue()
            yield project, worker, models


def test_a_retake_follows_its_direction_and_can_be_directed_in_turn(real_project):
    project, worker, _ = real_project
    worker.process_takes(first_ids := JobQueue(project).request_retakes(1, "higher, and slower", 1), print)
    worker.process_takes(second_ids := JobQueue(project).request_retakes(first_ids[0], "かなり低く", 1), print)
    original, raised, lowered = results.get_take_impressions(project, [1, *first_ids, *second_ids]).values()
    assert raised["high"] - original["high"] > 0.7 and raised["fast"] - original["fast"] < -0.6
    assert lowered["high"] - raised["high"] < -1 and lowered["fast"] - original["fast"] < -0.3
    description = str(results.describe_retakes(project, first_ids)[1])
    assert "gate pass" in description and "keep the voice" not in description


def test_an_unknown_word_is_understood_by_its_meaning_and_nonsense_is_not(real_project):
    project, _, models = real_project
    assert not parser.parse_direction("plus lentement").requested_change
    assert directions.interpret_direction("plus lentement", models, project.settings) == {"fast": -DEFAULT_STEPS}
    assert directions.interpret_direction("purple monkey dishwasher", models, project.settings) == {}


def test_pairs_are_made_once_and_train_a_refiner_with_recorded_ones(real_project, tmp_path):
    project, worker, _ = real_project
    for count in (2, 4):
        pair_generation.schedule_pairs(project, count)
        worker.process_pairs(print)
    with project.ledger.read() as session:
        assert [(pair.number, pair.job.attempts, pair.error) for pair in pairs.list_pairs(session)] == [
            (number, 1, None) for number in range(4)
        ]
        low, high = annotation.get_similarity_band(session, project.settings)
    pseudo = triplets.list_triplets(project)
    assert 0.5 < low < high < 1 and {triplet.language for triplet in pseudo} == {"en", "ja"}
    assert not any(
        parser.contradicts_change(parser.parse_direction(triplet.direction).requested_change, triplet.comparison.change)
        for triplet in pseudo
    )

    for name in ("before", "after"):
        shutil.copy(getattr(pseudo[0], name), tmp_path / f"{name}.wav")
    (tmp_path / "pairs.csv").write_bytes(
        "My pairs\r\n\r\nBefore;After;指示\r\nbefore.wav;after.wav;faster\r\n".encode("utf-8-sig")
    )
    assert [triplet_files.import_pairs(project, tmp_path / "pairs.csv") for _ in range(2)] == [1, 0]
    worker.process_pairs(print)
    (recorded,) = triplets.list_triplets(project, ["recorded"])
    assert recorded.comparison.rate_ratio == pytest.approx(pseudo[0].comparison.rate_ratio, abs=0.02)

    bundled_weights = real_project[2].get_refiner().to_bytes()
    assert (
        refiner_training.train_refiner(project, [*triplets.TripletKind], False, project.refiner_file, iter)
        == len(pseudo) + 1
    )
    assert real_project[2].get_refiner().to_bytes() != bundled_weights
    project.refiner_file.unlink()


def test_directions_from_a_language_model_are_checked_against_the_change(real_project, monkeypatch):
    project, worker, models = real_project
    pair_generation.schedule_pairs(project, 2)
    worker.process_pairs(print)
    with project.ledger.read() as session:
        pair = next(pair for pair in pairs.list_pairs(session) if pair.directions)
    url = f"http://127.0.0.1:{(port := find_free_port())}"
    settings = project.settings.model_copy(
        update={"triplets": project.settings.triplets.model_copy(update={"llm_url": url, "llm_model": LLM})}
    )
    command = [Path(sys.executable).with_name("transformers"), "serve", LLM, "--host", "127.0.0.1", "--port", str(port)]
    replies, complete_chat = [], llm_client.LlmClient.complete_chat
    monkeypatch.setattr(
        llm_client.LlmClient,
        "complete_chat",
        lambda *args, **kwargs: replies.append(complete_chat(*args, **kwargs)) or replies[-1],
    )
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    httpx.get(f"{url}/health")
                    break
                time.sleep(0.5)
            generated_directions = annotation.generate_directions(project, pair, settings, models)
        finally:
            server.kill()
    assert len(replies) == 2 and all(replies) and 2 <= len(generated_directions) <= 5

    correct_text = next(direction["text"] for direction in pair.directions if direction["language"] == "en")
    axis, steps = next(iter(parser.parse_direction(correct_text).requested_change.items()))
    opposite_text = descriptions.get_comparative(axis, -steps)
    monkeypatch.setattr(
        llm_client.LlmClient,
        "complete_chat",
        lambda *args, **kwargs: f'Here you are:\n1. {opposite_text}\n2. "{correct_text}"\n3. Bananas.',
    )
    llm_directions = [
        direction
        for direction in annotation.generate_directions(project, pair, settings, models)
        if direction["origin"] == f"llm {LLM}"
    ]
    assert [direction["text"] for direction in llm_directions] == [correct_text]
