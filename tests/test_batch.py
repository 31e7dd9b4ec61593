import socket
import subprocess
import sys
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch
from tests.helpers import RIGHT, WAIT, assert_same, key, pathfinding, pick

WALLS = np.eye(4, 5, 1)


def small(**options):
    return jaxsim.make("Pathfinding-v0", walls=WALLS, num_agents=2, view_radius=1, **options)


def run(batch, params, steps=12, seed=0):
    """Worlds start at different ages, so that their endings are staggered."""
    state, _ = batch.reset(key(seed), params)
    state = state.replace(time=state.time + jnp.arange(batch.num_worlds) % 3)
    history = []
    for actions in np.random.default_rng(0).integers(0, 5, (steps, batch.num_worlds, 2)):
        state, ts = batch.step(key(seed + len(history) + 1), state, actions, params)
        history.append((state, ts))
    return history


def test_a_batch_is_its_worlds():
    env, params = small(tie_break="random")
    batch = Batch(env, 3)
    state, ts = batch.reset(key(), params)
    actions = np.array([[1, 2], [3, 4], [2, 2]])
    stepped, after = batch.step(key(1), state, actions, params)
    assert jax.tree.map(jax.typeof, (state, ts)) == jax.tree.map(jax.typeof, (stepped, after))
    for world in range(3):
        single, first = env.reset(jax.random.split(key(), 3)[world], params)
        assert_same(pick((state, ts.obs), world), (single, first.obs))
        single, _ = env.step(jax.random.split(key(1), 3)[world], single, actions[world], params)
        assert_same(pick(after.final_state, world), single)


def test_the_last_observation_is_kept():
    env, params = pathfinding([(0, 0)], [(0, 4)], size=(1, 5), max_steps=2, observation="vector")
    batch = Batch(env, 1)
    state, first = batch.reset(key(), params)
    for _ in range(2):
        state, ts = batch.step(key(), state, [[RIGHT]], params)
    assert ts.final_obs[0, 0, 1] == ts.final_state.positions[0, 0, 1] == ts.metrics["steps"][0] == 2
    assert ts.truncated.all() and ts.done.all()  # noqa: PT018
    assert_same((ts.obs, ts.active, ts.action_mask), (first.obs, first.active, first.action_mask))


@pytest.mark.parametrize(
    ("mode", "episode"),
    [("same_step", [-1] * 5), ("next_step", [-1] * 5 + [0]), ("off", [-1] * 5)],
)
def test_episodes_have_their_full_length(mode, episode):
    env, params = pathfinding([(0, 0)], [(0, 4)], size=(1, 5), max_steps=5, step_reward=-1)
    batch = Batch(env, 1, autoreset=mode)
    state, _ = batch.reset(key(), params)
    for _ in range(3):
        for step, reward in enumerate(episode, start=1):
            state, ts = batch.step(key(), state, [[WAIT if reward else RIGHT]], params)
            assert (ts.reward.item(), ts.done.item()) == (reward, step == 5)
        if mode == "off":
            state, _ = batch.reset_where(key(), state, ts.done, params)
        assert (state.time.item(), state.positions.tolist()) == (0, [[[0, 0]]])


def test_every_reset_is_a_fresh_draw():
    env, params = jaxsim.make("Pathfinding-v0", size=8, num_agents=2, max_steps=1)
    maps = np.concatenate([state.walls for state, _ in run(Batch(env, 4), params, steps=5)])
    assert len({walls.tobytes() for walls in maps}) == 20


def test_a_masked_reset_leaves_the_others_alone():
    env, params = small()
    batch = Batch(env, 4)
    state, _ = run(batch, params, steps=7)[-1]
    new, ts = batch.reset_where(key(9), state, [False, True, False, True], params)
    fresh, first = batch.reset(key(9), params)
    assert_same(pick(new, [0, 2]), pick(state, [0, 2]))
    assert_same(pick((new, ts.obs), [1, 3]), pick((fresh, first.obs), [1, 3]))
    with pytest.raises(ValueError, match="mask must be bool"):
        batch.reset_where(key(), state, [1, 3], params)


def test_reset_to_a_stack():
    worlds = [jaxsim.Scenario.create(size=i + 2, starts=[(i, i)], goals=[(1, 0)]) for i in range(3)]
    stack = jaxsim.stack_scenarios(worlds)
    env, params = jaxsim.make("Pathfinding-v0", scenarios=stack)
    assert_same(Batch(env, 3).reset_to(key(), stack, params)[0].positions, stack.starts)
    with pytest.raises(ValueError, match="are needed"):
        Batch(env, 2).reset_to(key(), stack, params)


def test_one_trace_serves_resets_new_values_and_new_maps():
    env, params = small(max_steps=2)
    chex.clear_trace_counter()
    step = jax.jit(chex.assert_max_traces(Batch(env, 4).step, n=1))
    state, _ = Batch(env, 4).reset(key(), params)
    for changed in (params, params.replace(step_reward=-0.5), params.replace(walls=WALLS[::-1])):
        for _ in range(3):
            state, _ = step(key(), state, jnp.zeros((4, 2), int), changed)
    assert (state.walls == WALLS[::-1]).all()


def test_equal_batches_share_a_compilation():
    traces = []

    class Counted(jaxsim.Env):
        def metrics(self, state):
            traces.append(1)
            return {}

    jaxsim.register("Counted-v0", Counted)
    for _ in range(2):
        env, params = jaxsim.make("Counted-v0", walls=WALLS, num_agents=2)
        run(Batch(env, 2, devices=jax.devices()[:2]), params, steps=2)
    assert len(traces) == 2  # the reset and the step


@pytest.mark.parametrize("devices", [None, 2])
def test_each_world_may_have_its_own_params(devices):
    env, params = pathfinding([(0, 0)], [(0, 4)], size=(1, 5))
    each = jax.vmap(lambda limit: params.replace(max_steps=limit, step_reward=limit))(
        jnp.arange(1, 5)
    )
    batch = Batch(env, 4, per_world_params=True, devices=devices and jax.devices()[:devices])
    state, _ = batch.reset(key(), each)
    for _ in range(3):
        state, ts = batch.step(key(), state, [[WAIT]] * 4, each)
    assert (state.time.tolist(), ts.reward[:, 0].tolist()) == ([0, 1, 0, 3], [1, 2, 3, 4])
    with pytest.raises(ValueError, match="per_world_params"):
        batch.reset(key(), params)


def test_axes_of_length_one_are_kept():
    env, params = jaxsim.make("Landmarks-v0", size=(1, 2), num_agents=1, num_landmarks=0)
    batch = Batch(env, 1)
    state, _ = batch.reset(jax.random.PRNGKey(0), params)
    _, ts = batch.step(jax.random.PRNGKey(0), state, [[RIGHT]], params)
    assert (ts.obs.shape, ts.reward.shape, ts.done.shape) == ((1, 1, 3, 11, 11), (1, 1), (1,))


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
def test_results_do_not_depend_on_devices(mode):
    env, params = small(max_steps=4, tie_break="random")
    expected = jax.device_get(run(Batch(env, 8, autoreset=mode), params))
    sharded = run(Batch(env, 8, autoreset=mode, devices=jax.devices()), params)
    assert len(sharded[-1][1].obs.sharding.device_set) == 4
    assert_same(expected, jax.device_get(sharded))


def test_devices_do_not_communicate_in_a_step():
    env, params = small()
    batch = Batch(env, 8, devices=jax.devices())
    state, ts = batch.reset(key(), params)
    program = jax.jit(batch.step).lower(key(), state, ts.outcome, params).compile().as_text()
    assert "while" in program
    assert not any(
        word in program for word in ("all-reduce", "all-gather", "all-to-all", "collective")
    )


def test_a_batch_can_be_vmapped_over_seeds_and_params():
    env, params = small()

    def final(key, limit):
        return jaxsim.rollout(key, Batch(env, 3), "random", params.replace(max_steps=limit), 9)[0]

    keys, limits = jax.random.split(key(), 2), jnp.array([2, 4])
    together = jax.vmap(final)(keys, limits)
    for lane in range(2):
        assert_same(pick(together, lane), final(keys[lane], limits[lane]))


def test_bad_batches():
    env, _ = small()
    with pytest.raises(ValueError, match="6 worlds .* 4 devices"):
        Batch(env, 6, devices=jax.devices())
    with pytest.raises(ValueError, match="Did you mean 'same_step'"):
        Batch(env, 1, autoreset="same-step")
    with pytest.raises(ValueError, match="GiB"):
        Batch(jaxsim.make("Pathfinding-v0")[0], 10**9)


def test_two_hosts_give_the_result_of_one():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    script = [sys.executable, Path(__file__).parents[1] / "examples" / "several_hosts.py"]
    flags = ["--coordinator", address, "--hosts", "2", "--host"]
    commands = script, [*script, *flags, "0"], [*script, *flags, "1"]
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands
    ]
    try:
        alone, first, _ = (process.communicate(timeout=300)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert "2 hosts" in first
    assert alone.splitlines()[-2:] == first.splitlines()[-2:]


def test_a_step_with_auto_reset_has_derivatives():
    env, params = jaxsim.make("Pathfinding-v0", size=4, num_agents=2, max_steps=1)
    batch = Batch(env, 2)
    state, _ = batch.reset(key(), params)

    def paid(step_reward):
        priced = params.replace(step_reward=step_reward)
        return batch.step(key(), state, np.zeros((2, 2), int), priced)[1].reward.sum()

    assert jax.jvp(paid, (0.5,), (1.0,)) == (2, 4)
