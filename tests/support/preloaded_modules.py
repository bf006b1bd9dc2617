"""The imports that the fork server of `forked_command` pays for once, instead of each command."""

import gc
import importlib
import inspect
from typing import Any
from unittest import mock

_MODULE_NAMES = (
    "alembic.command",
    "curation.export.exporter",
    "curation.ingest.importer",
    "curation.review.take_list",
    "curation.ui.app",
    "curation.ui.server",
    "curation.worker.loop",
    "tests.support.fake_cli",
)
_get_source_file = inspect.getfile


def _get_file_unless_component(target: Any) -> str:
    """On every import, Gradio regenerates the .pyi file of each component whose source file it can find."""
    if type(target).__name__ == "ComponentMeta":
        raise OSError("The source file is hidden.")
    return _get_source_file(target)


gc.set_threshold(100_000)  # The imports and the app's launch allocate many objects, and free almost none.
with mock.patch.object(inspect, "getfile", _get_file_unless_component):
    for _name in _MODULE_NAMES:
        importlib.import_module(_name)
gc.freeze()
