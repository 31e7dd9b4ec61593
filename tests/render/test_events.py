"""The events and counts that the built-in tasks and plans name."""

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.render import Recording

from ..helpers import DOWN, LEFT, RIGHT, UP, WAIT

LOAD = 5


def played(task, actions, options=None, **world):
    world = jaxsim.Scenario.create(**world)
    env, params = jaxsim.make(
        task, scenarios=world, observation="none", view_radius=0, **(options or {})
    )

    def one_step(state, actions):
        return env.step(jax.random.key(0), state, actions, params)[0], env.scene(state)

    def episode(actions):
        return jax.lax.scan(one_step, env.reset(jax.random.key(0), params)[0], actions)[1]

    return Recording(jax.jit(episode)(np.array([*actions, actions[-1]])))


def events(recording):
    """By (step, agent), the names of its events."""
    return {
        (step, agent): "; ".join(scene.event_names[event] for event in own[own >= 0])
        for step, scene in enumerate(recording)
        for agent, own in enumerate(scene.events.reshape(len(scene.present), -1))
        if own.max() >= 0
    }


def counts(recording):
    columns = np.transpose([scene.counts for scene in recording]).tolist()
    return dict(zip(recording[0].count_names, columns, strict=True))


@pytest.mark.parametrize(
    ("on_goal", "arrivals"),
    [
        ("stay", [(1, 0), (4, 0)]),
        ("vanish", [(1, 0), (1, 1)]),
        ("next", [(1, 0), (1, 1), (3, 0), (4, 0)]),
    ],
)
def test_pathfinding_names_each_arrival_once(on_goal, arrivals):
    """Agent 1 starts on its goal, and agent 2 never moves."""
    goals = np.array([[(0, 1), (0, 0)], [(1, 0), (1, 1)], [(2, 1), (2, 0)]])
    recording = played(
        "Pathfinding-v0",
        [[move, WAIT, WAIT, WAIT] for move in (RIGHT, WAIT, LEFT, RIGHT, WAIT)],
        {"on_goal": on_goal, "num_agents": 4},
        size=(3, 2),
        starts=[(0, 0), (1, 0), (2, 0)],
        goals=goals if on_goal == "next" else goals[:, 0],
    )
    assert events(recording) == dict.fromkeys(arrivals, "arrived")
    if on_goal == "stay":
        assert counts(recording) == {"agents on their goals": [1, 2, 2, 1, 2, 2]}
    assert (recording[0]._collisions, len(recording[0]._moves)) == ("follow", 5)


def test_foraging_tells_food_from_walls():
    """Agent 0 bumps into food, even as it is loaded. The others stand beside walls."""
    recording = played(
        "Foraging-v0",
        [[LEFT, UP, WAIT], [LOAD, WAIT, WAIT], [LEFT, LOAD, WAIT], [WAIT, LEFT, LEFT]],
        {"num_food": 2},
        walls=[[0, 0, 0, 0, 0], [1, 0, 1, 0, 0]],
        starts=[(0, 4), (1, 3), (1, 1)],
        landmarks=[(0, 3), (0, 0)],
        extras={"levels": [1, 2, 1], "food_levels": [2, 2]},
    )
    assert events(recording) == {
        (1, 0): "blocked by food",
        (1, 1): "blocked by food or a wall",
        (3, 0): "blocked by food",
        (3, 1): "loaded food",
    }
    assert (recording[0].label_name, recording[0].item_label_name) == ("level", "level")
    assert counts(recording) == {"food left": [2, 2, 2, 1, 1]}


def test_tag_names_both_sides():
    recording = played(
        "Tag-v0",
        [[RIGHT, WAIT, WAIT], [WAIT, WAIT, WAIT]],
        size=(1, 5),
        starts=[(0, 0), (0, 2), (0, 4)],
        extras={"teams": [1, 0, 0]},
    )
    assert events(recording) == {(1, 0): "tagged a runner", (1, 1): "tagged"}
    assert counts(recording) == {"runners left": [2, 1, 1]}
    assert (recording[0].teams.tolist(), recording[0].team_names[1]) == ([1, 0, 0], "chaser")


def test_any_task_is_coloured_by_team_and_its_ended_agents_are_idle():
    class Sides(jaxsim.Env):
        team_names = ("left", "right")

    jaxsim.register("Sides-v0", Sides)
    world = jaxsim.Scenario.create(size=(1, 4), starts=[(0, col) for col in range(4)])
    env, params = jaxsim.make("Sides-v0", scenarios=world, view_radius=1)
    state, _ = env.reset(jax.random.key(0), params)
    scene = env.scene(state.replace(terminated=np.arange(4) == 1))
    assert (scene.teams.tolist(), scene.team_names) == ([0, 0, 1, 1], ("left", "right"))
    assert scene.idle.tolist() == [False, True, False, False]
    assert not env.scene(state.replace(terminated=np.ones(4, bool))).idle.any()


def test_a_robot_delivers_and_gets_an_order_in_one_step():
    recording = played(
        "Delivery-v0",
        [[RIGHT, WAIT]] * 2,
        {"orders": [[(0, 1), (0, 2)]], "pool": 1, "turning": False, "assign": "nearest"},
        size=(1, 6),
        starts=[(0, 0), (0, 5)],
    )
    assert events(recording) == {(1, 0): "picked up", (2, 0): "delivered; got an order"}
    waiting = {"waiting orders": [1, 0, 1], "idle robots": [1] * 3, "orders lost so far": [0] * 3}
    assert counts(recording) == waiting
    assert [scene.item_numbers[scene.assigned[0]] for scene in recording] == [0, 0, 1]
    assert recording[1].idle.tolist() == [False, True]


def test_a_carried_shelf_is_its_robots_colour_and_covers_no_goal():
    recording = played(
        "RobotWarehouse-v0",
        [[4], [1]],  # lift the shelf, and drive down onto the goal
        {"floor": ["xxx", ".g."]},
        size=(2, 3),
        starts=[(0, 1)],
        extras={"headings": [2], "requests": [1]},
    )
    assert events(recording) == {(1, 0): "lifted a shelf", (2, 0): "delivered a shelf"}
    assert counts(recording)["robots with a shelf"] == [0, 1, 1]
    _, lifted, delivered = recording
    assert lifted.team_names[lifted.teams[0]] == "robot with a requested shelf"
    assert (lifted.item_kinds[1], delivered.item_names[delivered.item_kinds[4]]) == (-1, "goal")


def test_a_delivery_hides_no_block():
    env, params = jaxsim.make("RobotWarehouse-v0", floor=["xxx", ".g."], num_agents=1)
    state = jax.tree.map(
        lambda leaf: np.zeros(leaf.shape, leaf.dtype),
        jax.eval_shape(env.reset, jax.random.key(0), params)[0],
    )
    scene = jax.jit(env.scene)(state.replace(outcome=np.int8([jaxsim.Outcome.WALL])))
    names = [scene.event_names[event] for event in scene.events[0].tolist()]
    assert names == ["delivered a shelf", "blocked by a shelf"]


def test_landmarks_names_the_kind_that_was_hit():
    recording = played(
        "Landmarks-v0",
        [[move, WAIT] for move in (RIGHT, WAIT, RIGHT, DOWN, WAIT)],
        size=(2, 3),
        starts=[(0, 0), (1, 0)],
        landmarks=[(0, 1), (0, 2), (1, 1)],
        landmark_kinds=["marker", "solid", "terminal"],
    )
    assert events(recording) == {
        (1, 0): "hit a marker landmark",
        (3, 0): "hit a solid landmark",
        (4, 0): "hit a terminal landmark",
    }
    assert recording[0].item_label_name == "reward"


def test_a_plan_names_its_arrivals_and_faults():
    plan = [
        [(0, 0), (0, 2), (2, 0), (2, 1), (1, 3)],
        [(0, 1), (0, 1), (2, 1), (2, 0), (1, 2)],
        [(0, 4), (1, 1), (2, 1), (2, 0), (1, 3)],
    ]
    recording = Recording.from_plan(np.arange(15).reshape(3, 5) == 7, plan)
    assert counts(recording) == {"agents on their goals": [1, 2, 5]}
    assert events(recording) == {
        (1, 0): "collided",
        (1, 1): "collided",
        (1, 2): "arrived; swapped cells",
        (1, 3): "arrived; swapped cells",
        (1, 4): "stood on a wall",
        (2, 0): "arrived; jumped",
        (2, 1): "arrived",
        (2, 4): "arrived",
    }
