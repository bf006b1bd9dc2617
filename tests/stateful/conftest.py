import pytest

pytest.register_assert_rewrite(
    *(f"tests.stateful.{name}" for name in ("project_machine", "review_rules", "storage_rules"))
)
