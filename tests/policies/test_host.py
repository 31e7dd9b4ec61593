"""Plain Python as a policy: in one call for all worlds, with a memory, and with scores."""

import time

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, collect, host_policy
from jaxsim.policies import Shielded
from tests.helpers import DOWN, RIGHT, WAIT, key, pathfinding


def task(**options):
    options = {"size": 4, "num_agents": 3, "max_steps": 3, "on_goal": "next"} | options
    return jaxsim.make("Pathfinding-v0", layout="empty", observation="vector", **options)


@pytest.mark.parametrize("worlds", [1, 8])
def test_a_batched_policy_gets_one_call_a_step_and_plays_as_an_unbatched_one(worlds):
    shapes = []

    def act(key, obs):
        shapes.append((key.shape, obs.shape))
        return (obs[..., 0] + key[..., :1] % 5).astype(int) % 5

    together, apart = host_policy(act, batched=True), host_policy(act)
    rows = jaxsim.evaluate(task(), {"together": together, "apart": apart}, episodes=worlds)
    assert shapes == [((worlds, 2), (worlds, 3, 4))] * 3 + [((2,), (3, 4))] * 3 * worlds
    assert rows[0] | {"policy": "apart", "inputs": rows[1]["inputs"]} == rows[1]


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("blank", [{"n": np.ones(1)}, lambda agents: {"n": np.ones(agents)}])
def test_a_memory_is_blank_at_the_start_of_each_episode(batched, blank):
    def count(obs, memory):
        return memory["n"].astype(int), {"n": memory["n"] + 1}

    env, params = task(num_agents=1)
    policy = host_policy(count, batched=batched, memory=blank)
    steps = collect(key(), Batch(env, 2), policy, params, 7)
    assert steps.actions[..., 0].T.tolist() == [[1, 2, 3, 1, 2, 3, 1]] * 2


def test_devices_take_turns_at_the_function_and_each_asks_for_its_own_worlds():
    inside, seen = [], []

    def act(obs):
        inside.append(None)
        time.sleep(0.01)  # another thread could now come in
        seen.append((len(obs), len(inside)))
        inside.pop()
        return np.zeros(obs.shape[:2], int)

    (env, params), policy = task(), host_policy(act, batched=True)
    batch = Batch(env, 4, devices=jax.devices()[:2])
    play = jax.jit(lambda key: jaxsim.rollout(key, batch, policy, params, 2)[0].positions)
    play(key()).block_until_ready()
    assert seen == [(2, 1)] * 4


def test_scores_pick_the_best_allowed_action_and_give_a_shield_the_second_best():
    env, params = pathfinding([(0, 0), (0, 1)], [(1, 1), (0, 1)], size=2)
    ranking = np.array([[0, 9, 1, 9, 2], [9, np.nan, 0, 0, 0]])
    policy = host_policy(lambda obs: ranking, scores=True)
    assert collect(key(), Batch(env, 1), policy, params, 1).actions.tolist() == [[[RIGHT, WAIT]]]

    walls = ["..", ".#"]
    env, params = pathfinding([(0, 0), (0, 1)], [(1, 0), (0, 1)], walls=walls)
    steps = collect(key(), Batch(env, 1), Shielded(policy), params, 1)
    assert steps.actions.tolist() == [[[DOWN, WAIT]]]


def solve_for(obs):
    return np.linalg.inv(np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (solve_for, {}, r'test_host.py", line \d+, in solve_for: LinAlgError: Singular matrix$'),
        (lambda obs: np.random.default_rng(-1), {}, r'test_host.py", line \d+, in <lambda>: Value'),
        (lambda obs: np.zeros((3, 5)), {}, "If these are scores, give scores=True"),
        (lambda obs: np.zeros(3, int), {"batched": True}, r"shape \(2, 3\), got \(3,\)"),
        (lambda obs: np.zeros((3, 4)), {"scores": True}, r"scores must have shape \(3, 5\)"),
        (lambda obs, m: [0] * 3, {"memory": 0}, r"must return \(actions, memory\)"),
        (lambda obs, m: ([0] * 3, 0.5), {"memory": 0}, r"int64\[\] became float64\[\]"),
        (lambda obs: 0, {"memory": 0}, r"needs f\(obs, memory\)"),
    ],
)
def test_faults_name_their_cause_and_the_users_line(function, options, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.evaluate(task(), host_policy(function, **options), episodes=2)


def test_a_default_takes_no_key_and_a_memory_keeps_its_64_bits():
    seen = []

    def act(obs, memory, epsilon=0.0):
        seen.append((obs.shape, epsilon, memory["count"].item(), memory["time"].item()))
        return np.zeros(3, int), {name: value + 1 for name, value in memory.items()}

    env, params = task()
    memory = {"count": 1 << 40, "time": np.array([1e12 + 0.5])}
    collect(key(), Batch(env, 1), host_policy(act, memory=memory), params, 2)
    assert seen == [((3, 4), 0, (1 << 40) + step, 1e12 + 0.5 + step) for step in (0, 1)]
    with pytest.raises(ValueError, match=r"f\(key, obs\)"):
        collect(key(), Batch(env, 1), lambda obs, epsilon=0.0: obs, params, 2)


def test_a_row_says_that_scores_were_all_nan_with_or_without_a_shield():
    lost = host_policy(lambda obs: np.full((3, 5), np.nan), scores=True)
    with pytest.warns(UserWarning, match="only NaN"):
        rows = jaxsim.evaluate(task(), {"bare": lost, "shielded": Shielded(lost)}, episodes=1)
    assert ["only NaN" in row["notes"] for row in rows] == [True, True]
