import gymnasium
import pytest

from jaxsim import registry


@pytest.fixture(autouse=True)
def _forget_registered_tasks():
    """Other tests list the registered tasks, and must not find those of these tests."""
    before = set(registry.registered_ids())
    yield
    for id in set(registry.registered_ids()) - before:
        del registry._tasks[id], gymnasium.registry[f"jaxsim/{id}"]
