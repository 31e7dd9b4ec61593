import io
import json
import os
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest
from jaxsim.envs.battle import rules

import jaxsim
from benchmarks.environments import python_of
from tests.helpers import key
from tests.tasks.battle_reference import ATTACKS, MOVES

pytestmark = pytest.mark.magent

ORDERS = 200  # in which we play each step whose order matters


def ask(question, **job):
    command = python_of("magent"), Path(__file__).with_name("record.py"), question
    # On several threads, its attacks do not repeat. Its drawing library greets on stdout.
    quiet = os.environ | {"OMP_NUM_THREADS": "1", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    reply = subprocess.check_output(command, input=json.dumps(job).encode(), env=quiet)
    return dict(np.load(io.BytesIO(reply)))


def what_decides(cells, health, actions, teams):
    """Besides the actions: the "rounding" of its floats, the "order" of attacks, or "nothing"."""
    holders = {tuple(cell): agent for agent, cell in enumerate(cells) if health[agent]}
    aimed, attacks = np.zeros((2, len(cells)), int)
    for agent in np.flatnonzero(actions >= len(MOVES)):
        victim = holders.get(tuple(cells[agent] + ATTACKS[actions[agent] - len(MOVES)]), agent)
        attacks[agent] = teams[victim] != teams[agent]
        aimed[victim] += attacks[agent]
    if ((health > 0) & (health % 20 == 0) & (20 * aimed >= health)).any():
        return "rounding"
    return "order" if ((20 * aimed > health) & (aimed + attacks > 1)).any() else "nothing"


@pytest.mark.parametrize(("size", "steps", "max_steps"), [(20, 1500, 80), (45, 120, 100)])
def test_steps_equal_magents_or_else_are_distributed_alike(size, steps, max_steps):
    theirs = ask("play", size=size, steps=steps, max_steps=max_steps)
    env, params = jaxsim.make("battle_v4", size=size, max_steps=max_steps)
    first, _ = env.reset(key(), params)
    health, teams = np.round(100 * theirs["health"]).astype(np.int32), np.asarray(first.teams)
    inputs = theirs["time"].astype(np.int32), theirs["before"], health, theirs["actions"]
    kinds = np.array([what_decides(*each, teams) for each in zip(*inputs[1:], strict=True)])

    def step(key, time, positions, health, actions):
        fields = {"time": time, "positions": positions, "health": health}
        state = first.replace(**fields, present=health > 0, terminated=health == 0)
        return env.step(key, state, actions, params)

    plain = kinds == "nothing"
    state, ts = jax.jit(jax.vmap(step, (None, 0, 0, 0, 0)))(key(), *(x[plain] for x in inputs))
    state, ts = jax.device_get((state, ts))
    acted, alive = health[plain] > 0, state.present
    np.testing.assert_array_equal(state.positions[alive], theirs["after"][plain][alive])
    np.testing.assert_allclose(ts.obs[alive], theirs["obs"][plain][alive], atol=1e-5, strict=True)
    np.testing.assert_allclose(ts.reward, theirs["rewards"][plain], atol=1e-5)
    np.testing.assert_array_equal(ts.terminated[acted], theirs["terminated"][plain][acted])
    np.testing.assert_array_equal(ts.truncated, theirs["truncated"][plain] & ~ts.terminated)
    assert min(state.died.sum(), ts.truncated.sum(), (ts.outcome == jaxsim.Outcome.AGENT).sum()) > 0

    def in_many_orders(each):
        return jax.vmap(lambda key: step(key, *each[1:])[1].reward)(
            jax.random.split(each[0], ORDERS)
        )

    ordered = kinds == "order"
    keys = jax.random.split(key(1), ordered.sum())
    ours = np.asarray(jax.lax.map(in_many_orders, (keys, *(x[ordered] for x in inputs))))
    rewards = theirs["rewards"][ordered][:, None]  # [steps, 1, N], as ours are [steps, ORDERS, N]
    assert np.isclose(ours, rewards, atol=1e-5).any(axis=1).all()
    counts = {
        "rewards for a kill": lambda reward: reward > 4,
        "blows before dying": lambda reward: np.isclose(reward, 0.1, atol=1e-5),
        "blows at the dead": lambda reward: np.isclose(reward, -0.105, atol=1e-5),
        "kills by index": lambda reward: (reward > 4) * np.arange(env.num_agents),
        "red's rewards": lambda reward: reward * (teams == 0),
    }
    for name, count in counts.items():
        drawn = count(ours).sum(axis=2)
        error = (count(rewards).sum() - drawn.mean(axis=1).sum()) / drawn.var(axis=1).sum() ** 0.5
        print(f"{name}: {error:+.1f} standard deviations")
        assert abs(error) < 3.5, name
    print(*np.unique(kinds, return_counts=True))
    assert min(plain.sum(), ordered.sum()) > 25


def test_the_formations_equal_magents():
    for size, starts in ask("starts", sizes=[*range(12, 31), 45, 200]).items():
        size = int(size), int(size)
        assert rules.usual_count(size) == len(starts)
        formation = jax.jit(rules.formation, static_argnums=(0, 1))
        np.testing.assert_array_equal(formation(size, len(starts), len(starts)), starts)
