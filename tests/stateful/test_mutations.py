from pathlib import Path

import pytest

from benchmarks.promises import MUTATIONS


@pytest.mark.parametrize("name", MUTATIONS)
def test_mutation_applies_to_exactly_one_statement(name):
    path, statement, mutant = MUTATIONS[name]
    source = (Path(__file__).parents[2] / path).read_text("utf-8")
    assert source.count(statement) == 1
    compile(source.replace(statement, mutant), path, "exec")
