"""Names that users' programs and stored projects rely on. Many derive from Python identifiers, which a rename changes.

After adding a name on purpose, run this file with TAKEROOM_UPDATE_SNAPSHOT=1. A name that disappears needs an upgrade
step in the changelog, or a migration.
"""

import json
import os
import sys
from pathlib import Path

from safetensors import safe_open
from sqlalchemy import JSON, select
from typer.main import get_command

from curation import cli
from curation.export.format_registry import FORMATS
from curation.maintenance.engine_check import EngineFindingJson
from curation.project.decision_log import DecisionContext
from curation.project.settings import Settings
from curation.review import decisions, speakers, thresholds
from curation.rules import review_priority
from curation.rules.directions import impressions
from curation.rules.flags import registry
from curation.rules.gate import Thresholds
from db.pair_records import DirectionRecord, PairComparisonRecord, PairRecipeRecord
from db.tables import Base, Measurement
from models.engines import Request
from models.engines.registry import ENGINE_KINDS
from models.engines.settings import Capabilities
from models.measure.result import decode_vectors
from tests.support.exports import export_corpus

ROOT, SNAPSHOT = Path(__file__).parents[1], Path(__file__).with_name("external_names.json")
RECORDING_ENGINE = """
import json, shutil, sys
print("takeroom {}")
for line in sys.stdin:
    open("request.json", "w").write(line)
    shutil.copy(sys.argv[1], json.loads(line)["out"])
    print("takeroom {}")
"""


def list_key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in list_key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {path for key, item in value.items() for path in (prefix + key, *list_key_paths(item, f"{prefix}{key}."))}


def list_setting_names(model):
    schema = model.model_json_schema()
    return {name for table in (schema, *schema.get("$defs", {}).values()) for name in table.get("properties", {})}


def read_declared_names():
    names = {
        f"takeroom {name}": {
            option
            for parameter in command.params
            for option in (*parameter.opts, *parameter.secondary_opts)
            if option.startswith("-")
        }
        for name, command in get_command(cli.app).commands.items()
    }
    names |= {f"settings of {kind}": list_setting_names(model) for kind, model in ENGINE_KINDS.items()}
    names |= {f"table {name}": table.columns.keys() for name, table in Base.metadata.tables.items()}
    for path in (ROOT / "models" / "weights").glob("*.safetensors"):
        with safe_open(path, "numpy") as file:
            names[path.name] = file.keys()
    engine_names = {name for model in ENGINE_KINDS.values() for name in list_setting_names(model)}
    return names | {
        "settings": {*Settings.model_fields, *(list_setting_names(Settings) - engine_names)},
        "export formats": FORMATS,
        "engine declaration": Capabilities.model_fields,
        "engine-test --json": EngineFindingJson.__annotations__,
        "impressions": impressions.AXES,
        "damage flags": registry.DAMAGE_FLAGS,
        "reasons for doubt": review_priority.REASONS,
        "pairs.recipe": PairRecipeRecord.__annotations__,
        "pairs.measured": PairComparisonRecord.__annotations__,
        "pairs.directions": DirectionRecord.__annotations__,
        "flags": registry.FlagName,
    }


def read_engine_request(builder):
    command = [sys.executable, "-c", RECORDING_ENGINE, str(builder.directory / builder.write_clip("One."))]
    engine = ENGINE_KINDS["command"](command=command).load_engine("recorder", builder.directory, "cpu")
    try:
        engine.synthesise_speech(Request("One.", "en", "neutral", 1, {}))
    finally:
        engine.close()
    return json.loads((builder.directory / "request.json").read_bytes())


def fill_project(builder):
    builder.import_rows({"text": "One."}, {"text": "Two."})
    builder.import_rows({"text": "Three.", "emotion": "joy", "audio": builder.write_clip("Three.", 0.5, noisy=9)})
    builder.run_worker()
    builder.approve_takes(1, 2)
    decisions.set_line_text(builder.project, 1, "One!", DecisionContext("tester"))
    speakers.mark_takes_neutral(builder.project, [2], DecisionContext("tester"))
    speakers.configure_speaker(builder.project, DecisionContext("tester"), "default", reference_text="One.")
    thresholds.apply_thresholds(builder.project, Thresholds(0.8), DecisionContext("tester"), Thresholds())


def read_stored_names(project):
    names = {}
    with project.ledger.read() as session:
        for table in Base.metadata.tables.values():
            for column in (column for column in table.columns if isinstance(column.type, JSON)):
                paths = list_key_paths(list(session.scalars(select(column))))
                names[f"{table.name}.{column.name}"] = {
                    path.replace(project.settings.measured_with, "*") for path in paths
                }
        names["measurements.vectors"] = decode_vectors(session.scalars(select(Measurement.vectors)).first())
    return {key: paths for key, paths in names.items() if paths} | {"measured_with": [project.settings.measured_with]}


def test_external_names_match_the_snapshot(builder_with_engine, takeroom):
    fill_project(builder_with_engine)
    export_corpus(builder_with_engine.project, output_directory := builder_with_engine.directory / "out")
    names = read_declared_names() | {
        "takes --json": json.loads(
            takeroom("takes", builder_with_engine.project.directory, "--json")[1].splitlines()[0]
        ),
        "report --json": list_key_paths(
            json.loads(takeroom("report", builder_with_engine.project.directory, "--json")[1])
        ),
        "export files": [path.name for path in output_directory.iterdir()],
        "engine request": read_engine_request(builder_with_engine),
        **{path.name: list_key_paths(json.loads(path.read_bytes())) for path in output_directory.glob("prov*.json")},
        **read_stored_names(builder_with_engine.project),
    }
    actual = {key: " ".join(sorted(values)) for key, values in sorted(names.items())}
    if os.environ.get("TAKEROOM_UPDATE_SNAPSHOT"):
        SNAPSHOT.write_text(json.dumps(actual, ensure_ascii=False, indent=0) + "\n", "utf-8")
    assert actual == json.loads(SNAPSHOT.read_bytes())
