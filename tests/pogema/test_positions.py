import json
import subprocess
from pathlib import Path

import pytest

from benchmarks.environments import python_of
from tests.helpers import pathfinding, play

pytestmark = pytest.mark.pogema


@pytest.mark.parametrize(("on_goal", "on_target"), [("stay", "nothing"), ("vanish", "finish")])
@pytest.mark.parametrize(
    ("rule", "system"), [("follow", "soft"), ("priority", "priority"), ("strict", "block_both")]
)
def test_positions_equal_pogemas(rule, system, on_goal, on_target):
    command = python_of("pogema"), Path(__file__).with_name("record.py"), system, on_target
    for episode in json.loads(subprocess.check_output(command)):
        options = {"walls": episode["walls"], "collisions": rule, "on_goal": on_goal}
        env, params = pathfinding(episode["positions"][0], episode["goals"], **options)
        history = play(env, params, *episode["actions"])
        assert [state.positions.tolist() for state, _ in history] == episode["positions"]
