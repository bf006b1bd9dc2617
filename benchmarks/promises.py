"""Long random walks of the stateful test, and proof that it fails when a promise's enforcement is removed.

python -m benchmarks.promises walk [--steps 20000] [--first-seed 1] [--jobs 2]
python -m benchmarks.promises mutate [NAME]...
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

_ROOT = Path(__file__).parents[1]
_WALKS_PER_PROCESS, _WALKS_PER_MUTATION = 25, 40
# Each name starts with the number of a promise in docs/safety.md. The values are a file, a statement and its mutant.
MUTATIONS = {
    "1-approval-lapses": ("curation/scoring/approvals.py", "elif not _is_for_current_text(", "elif False and ("),
    "1-confirmation": ("curation/review/decisions.py", "if mismatches and not accept_mismatch:", "if False:"),
    "2-rejection-follows": ("curation/scoring/approvals.py", "decision = group.rejection", "pass"),
    "2-approved-once": (
        "curation/scoring/approvals.py",
        "group.approval if line.role == LineRole.CORPUS else None",
        "None",
    ),
    "2-imported-once": ("curation/ingest/line_matching.py", "take_matching.find_takes(session, rows)", "[]"),
    "3-older-ledger": ("curation/project/project.py", "if problems:", "if False:"),
    "3-edited-export": (
        "curation/formats/writers/ownership.py",
        "if modified_names := [",
        "if modified_names := [] and [",
    ),
    "4-whole-file": ("models/audio.py", "if recording.defect:", "if False:"),
    "5-machine-fault": ("curation/worker/take_jobs.py", "if is_caused_by_take:", "if True:"),
    "6-order": (
        "curation/scoring/sampling.py",
        "return take.digest, take.",
        "return take.measured_take.take_id, take.",
    ),
    "6-models": ("curation/project/settings.py", 'name if sources == "{}" else', "name if True else"),
    "7-flags": ("curation/review/bulk.py", "if flag_names:", "if False:"),
    "7-shared-fault": ("curation/review/bulk.py", "elif keys:", "elif False:"),
    "7-heard": ("curation/review/decisions.py", "return is_fully_played(", "return True or is_fully_played("),
    "8-outdated-view": ("curation/project/decision_log.py", "if context.expected_version is None:", "if True:"),
    "8-undo": (
        "curation/project/settings_changes.py",
        "_write_settings(project, session, decode_settings_changes(decision.before))",
        "pass",
    ),
    "8-on-request": (
        "curation/scoring/verdicts.py",
        "speakers.invalidate_all_verdicts(session)",
        "speakers.invalidate_all_verdicts(session); session.query(Line).update({'needs_scheduling': True})",
    ),
}


def run_walks(root: Path, walk_count: int, seed: int) -> tuple[int, str | None]:
    """Returns the number of steps that were checked, and the failure if there was one."""
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report.xml")
        options = ["--timeout=0", "--tb=short", f"--junitxml={report}", "--override-ini=junit_family=legacy"]
        environment = os.environ | {"TAKEROOM_WALKS": str(walk_count), "TAKEROOM_WALK_SEED": str(seed)}
        command = [sys.executable, "-m", "pytest", "tests/stateful", *options]
        result = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
        if (steps := ElementTree.parse(report).find(".//property[@name='steps']")) is None:
            sys.exit(f"The test did not start:\n{result.stdout}")
    return int(steps.attrib["value"]), result.stdout if result.returncode else None


def walk_steps(min_step_count: int, first_seed: int, job_count: int) -> None:
    total = 0
    with ThreadPoolExecutor(job_count) as pool:
        for start in count(first_seed, job_count):
            seeds = range(start, start + job_count)
            results = pool.map(partial(run_walks, _ROOT, _WALKS_PER_PROCESS), seeds)
            for seed, (step_count, failure) in zip(seeds, results, strict=True):
                if failure:
                    sys.exit(f"{failure}\nSeed {seed} broke an invariant.")
                total += step_count
            print(f"Seeds {first_seed} to {seeds[-1]}: {total:,} steps, with no invariant broken.", flush=True)
            if total >= min_step_count:
                return


def check_mutations(names: Sequence[str]) -> None:
    undetected = []
    for name in names:
        path, original, mutant = MUTATIONS[name]
        with tempfile.TemporaryDirectory() as directory:
            root = shutil.copytree(_ROOT, Path(directory, "copy"), ignore=shutil.ignore_patterns(".*", "takeroom-*"))
            if (source := (root / path).read_text("utf-8")).count(original) != 1:
                sys.exit(f'{path} does not hold "{original}" exactly once. Update the mutation {name}.')
            (root / path).write_text(source.replace(original, mutant), "utf-8")
            step_count, failure = run_walks(root, _WALKS_PER_MUTATION, seed=0)
        errors = [line for line in (failure or "").splitlines() if line.startswith("E ")]
        print(f"{name}: {errors[0][:100] if failure else 'NOT DETECTED'} ({step_count} steps)", flush=True)
        undetected += [] if failure else [name]
    sys.exit(f"Not detected: {', '.join(undetected)}." if undetected else 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["walk", "mutate"])
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.command == "walk":
        walk_steps(arguments.steps, arguments.first_seed, arguments.jobs)
    else:
        check_mutations(arguments.names or [*MUTATIONS])
