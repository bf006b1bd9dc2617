import gc
import re

import pytest
from hypothesis import settings

from curation import cli
from curation.maintenance import ledger_transfer
from curation.project.project import Project
from tests.support.fake_servers import FakeServer
from tests.support.postgres import find_program_directory, run_postgres
from tests.support.project_builder import ProjectBuilder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("fuzz", deadline=None, max_examples=5_000, database=None)
settings.load_profile("seeded")
gc.set_threshold(20_000)


# Files with real models come first: they are the longest, and tolerate the load of the wheel's check. Short files come
# last, so that all processes finish together.
_FIRST_PATH_PATTERNS = (
    "real_models|end_to_end",
    "tests/models/",
    "tests/browser/",
    "tests/stateful/",
    "process_faults|postgres",
)


def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: [not re.search(pattern, item.nodeid.partition("::")[0]) for pattern in _FIRST_PATH_PATTERNS]
    )
    gc.freeze()  # Otherwise each full collection traverses the objects of torch and Gradio.


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep the ledgers of the tests' projects in PostgreSQL.")


@pytest.fixture(autouse=True, scope="session")
def private_config_directory(tmp_path_factory):
    """Commands that tests trust are not recorded in the user's own configuration."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAKEROOM_CONFIG_DIR", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(scope="module")
def prevalidated_base_model():
    """Skip comparing whisper-base's two paths, which triples the cost of a clip. `test_end_to_end` compares them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("models.measure.pipeline.PREVALIDATED_MODELS", {("openai/whisper-base", "cpu")})
        yield


@pytest.fixture(scope="session")
def postgres():
    if find_program_directory() is None:
        pytest.skip("PostgreSQL is not installed.")
    with run_postgres() as server:
        yield server


def _open_builder(request, builder):
    if request.config.getoption("postgres"):
        with builder.project:
            ledger_transfer.move_ledger(builder.project, request.getfixturevalue("postgres").create_database())
        builder.project = Project(builder.project.directory)
    with builder.project:
        yield builder


@pytest.fixture
def builder(request, tmp_path):
    """An English project whose speakers have no engine."""
    yield from _open_builder(request, ProjectBuilder(tmp_path))


@pytest.fixture
def builder_with_engine(request, tmp_path):
    """An English project whose scripts' speakers have an engine."""
    yield from _open_builder(request, ProjectBuilder(tmp_path, engine="kokoro"))


@pytest.fixture
def takeroom(capsys):
    """Run a command in this process, and return its exit status, stdout and stderr."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            cli.main([str(argument) for argument in arguments])
        stdout, stderr = capsys.readouterr()
        code = exit_info.value.code
        return (1, stdout, f"{stderr}{code}\n") if isinstance(code, str) else (code or 0, stdout, stderr)

    return run_command


@pytest.fixture
def serve():
    """Start a fake text-to-speech server."""
    servers = []
    yield lambda *arguments, **options: servers.append(FakeServer(*arguments, **options)) or servers[-1]
    for server in servers:
        server.stop()
