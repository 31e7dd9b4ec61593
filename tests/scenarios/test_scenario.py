import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Scenario, stack_scenarios
from tests.helpers import assert_same, key

GOOD = {"walls": [[0, 1], [0, 0]], "starts": [(0, 0)], "goals": [(1, 1)]}


@pytest.mark.parametrize("convert", [tuple, np.array, jnp.array, lambda x: np.array(x, np.uint8)])
def test_all_spellings_give_one_scenario(convert):
    spelled = {name: convert(value) for name, value in GOOD.items()}
    assert_same(Scenario.create(**spelled), Scenario.create(**GOOD))


def test_nested_lists_are_read_by_numpy_once(monkeypatch):
    """The time itself is in `benchmarks/loading.py`."""
    readers = []
    for module in (np, jnp):
        for name in ("array", "asarray"):
            original = getattr(module, name)

            def spy(value, *args, read=original, module=module, **kwargs):
                readers.extend(module for field in GOOD.values() if value is field)
                return read(value, *args, **kwargs)

            monkeypatch.setattr(module, name, spy)
    Scenario.create(**GOOD)
    assert readers == [np] * 3


def test_later_edits_to_the_input_do_not_reach_the_scenario():
    starts = np.zeros((4096, 2), np.int32)
    scenario = Scenario.create(size=2, starts=starts)
    starts += 1
    assert not scenario.starts.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"starts": [(0, 1)]}, r"start 0 at \(0, 1\) is on a wall"),
        ({"starts": [(-1, 0)]}, r"start 0 at \(-1, 0\) is off the map"),
        ({"starts": [(0.0, 0.0)]}, "starts must be integers"),
        ({"starts": [(2**32, 0)]}, "within"),
        ({"starts": []}, "at least 1"),
        ({"starts": (0, 0)}, r"\[N, 2\]"),
        ({"goals": [(2, 0)]}, "goal 0 .* off the map"),
        ({"goals": [[(1, 1), (0, 1)]]}, "goal of agent 0 .* on a wall"),
        ({"goals": [[]]}, "empty"),
        ({"goals": [(1, 1), (1, 0)]}, "1 starts but 2 goals"),
        ({"walls": [[0, 1], [0]]}, "row 1 has 1 entries and row 0 has 2"),
        ({"walls": [[0, 2], [0, 0]]}, "0 or 1"),
        ({"walls": [[".", "."], [".", "."]]}, "must hold numbers"),
        ({"walls": None}, "needs walls"),
        ({"walls": None, "size": 10**6}, "at most 8,192"),
        ({"size": 3}, "size is"),
        ({"landmarks": [(0, 1)]}, "landmark 0 .* on a wall"),
        ({"landmarks": [(1, 0)], "landmark_rewards": [1, 2]}, "1 landmarks"),
        ({"landmarks": [(1, 0)], "landmark_kinds": ["solide"]}, "Did you mean 'solid'"),
        ({"landmarks": [(0, 0)], "landmark_kinds": "solid"}, "on a solid landmark"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        Scenario.create(**GOOD | change)


def test_repeated_starts_need_collisions_off():
    twice = Scenario.create(size=2, starts=[(0, 1), (1, 1), (0, 1)], goals=[(0, 0)] * 3)
    with pytest.raises(ValueError, match=r"agents 0 and 2 in scenario 1 both start at \(0, 1\)"):
        jaxsim.make("Pathfinding-v0", scenarios=[Scenario.create(**GOOD), twice])
    env, params = jaxsim.make("Pathfinding-v0", size=2, num_agents=3)
    with pytest.raises(ValueError, match="both start"):
        env.reset_to(key(), twice, params)
    assert jaxsim.make("Pathfinding-v0", scenarios=twice, collisions="none")[0].num_agents == 3


def test_one_long_goal_list_does_not_multiply_memory():
    goals = [[(1, 1)] * 1000] + [[(1, 0)]] * 99
    scenario = Scenario.create(size=100, starts=[(0, i) for i in range(100)], goals=goals)
    assert scenario.goal_lists.shape == (1099, 2)
    assert scenario.goals[:2].tolist() == [[1, 1], [1, 0]]


def test_a_stack_pads_and_slices():
    small = Scenario.create(**GOOD, extras={"level": [3], "round": 1})
    extras = {"level": [4, 5], "round": 2}
    large = Scenario.create(size=(1, 3), starts=[(0, 0), (0, 1)], goals=[(0, 2)] * 2, extras=extras)
    stack = stack_scenarios([small, large])
    assert {len(leaf) for leaf in jax.tree.leaves(stack)} == {2}
    assert stack.used.tolist() == [[True, False], [True, True]]
    assert stack.extras["level"].tolist() == [[3, 0], [4, 5]]
    assert stack[1].walls.tolist() == [[False] * 3, [True] * 3]
    assert len(list(stack)) == 2
    with pytest.raises(ValueError, match="extras"):
        stack_scenarios([small, Scenario.create(**GOOD)])


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("Pathfinding-v0", {"on_goal": "next", "tie_break": "random"}),
        ("Pathfinding-v0", {"on_goal": "stay", "observation": "vector"}),
        ("Landmarks-v0", {"collisions": "follow"}),
    ],
)
def test_padding_changes_nothing(id, options):
    has_marks, has_lists = id == "Landmarks-v0", options.get("on_goal") == "next"
    small = Scenario.create(
        walls=[[0, 0, 0], [0, 1, 0]],
        starts=[(0, 1), (1, 0), (1, 2)],
        goals=[(0, 0), (0, 2), (1, 0)],
        landmarks=[(0, 2)] * has_marks,
    )
    cells = [(0, col) for col in range(9)]
    large = Scenario.create(
        size=(5, 9),
        starts=cells,
        goals=[cells] * 9 if has_lists else cells,
        landmarks=cells * has_marks,
    )
    actions = np.random.default_rng(0).integers(0, 5 if id == "Pathfinding-v0" else 9, (40, 9))

    def trajectory(stack):
        env, params = jaxsim.make(
            id, scenarios=stack, boundary_reward=-1, wall_reward=-4, **options
        )
        state, _ = env.reset_to(key(), stack[0], params)
        for step, joint in enumerate(actions):
            state, ts = env.step(key(step), state, joint[: env.num_agents], params)
            shown = jax.device_get((state.positions, ts.replace(done=None)))
            yield jax.tree.map(lambda leaf: leaf[:3], shown), ts.done, env.metrics(state)
        assert not ts.obs[3:].any()
        assert ts.terminated[3:].all()

    alone, padded = stack_scenarios([small]), stack_scenarios([small, large])
    assert_same(list(trajectory(alone)), list(trajectory(padded)))


@pytest.mark.parametrize("typed", [["..#", "#.."], ("..#", "#.."), "\n  ..#\r\n  #..\r\n"])
def test_a_map_may_be_typed(typed):
    scenario = jaxsim.Scenario.create(walls=typed, starts=[(0, 0)])
    assert scenario.walls.tolist() == [[False, False, True], [True, False, False]]


@pytest.mark.parametrize(("typed", "cause"), [(["..", "."], "has 1 cells"), (["..", ".x"], "'x'")])
def test_a_mistyped_map_names_the_row(typed, cause):
    with pytest.raises(ValueError, match=f"row 1 of walls .*{cause}"):
        jaxsim.make("Pathfinding-v0", walls=typed)


def test_stacks_are_joined():
    singles = [
        jaxsim.Scenario.create(
            size=2 + n, starts=[(0, 0), (1, 1)][: 1 + n % 2], extras={"levels": [7] * (n + 1)}
        )
        for n in range(4)
    ]
    joined = jaxsim.stack_scenarios(
        [jaxsim.stack_scenarios(singles[:2]), singles[2], jaxsim.stack_scenarios(singles[3:])]
    )
    assert_same(joined, jaxsim.stack_scenarios(singles))
