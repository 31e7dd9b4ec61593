import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, Outcome, rollout
from jaxsim.grid import MOVES
from tests.helpers import key
from tests.search.reference import distances, drawing


@pytest.mark.parametrize("on_goal", ["vanish", "next"])
def test_pibt_never_proposes_a_conflict(on_goal):
    env, params = jaxsim.make(
        "Pathfinding-v0", size=8, num_agents=16, density=0.1, on_goal=on_goal, max_steps=64,
        observation="none",
    )  # fmt: skip
    state, outcomes = rollout(
        key(), Batch(env, 32, autoreset="off"), "pibt", params, 64, lambda _, ts: ts.outcome
    )
    assert set(np.unique(outcomes)) == {Outcome.WAITED, Outcome.MOVED}
    metrics = jax.vmap(env.metrics)(state)
    assert (
        metrics["throughput"].mean() > 1.5 if on_goal == "next" else metrics["arrived"].mean() > 0.9
    )


def test_greedy_and_the_guided_channel_follow_true_distances_to_each_new_goal():
    walls = drawing(".#...", ".#.#.", "...#.")
    env, params = jaxsim.make(
        "Pathfinding-v0", walls=walls, num_agents=2, collisions="none", on_goal="next",
        observation="guided", view_radius=1, max_steps=20,
    )  # fmt: skip
    _, kept = rollout(
        key(),
        Batch(env, 2),
        "greedy",
        params,
        50,
        lambda s, ts: (s.positions, s.goals, ts.obs, s.time),
    )
    positions, goals, obs, time = (np.asarray(array)[:, 1] for array in kept)
    assert len(np.unique(goals[:, 0], axis=0)) > 3
    assert env.observation_space.contains(obs[0, 0])
    for step in range(49):
        field = np.pad(distances(walls, goals[step, 0]), 1, constant_values=-1)
        here = positions[step, 0] + 1
        closer = [move + 1 for move in MOVES[1:5] if field[*here + move] == field[*here] - 1]
        assert np.argwhere(obs[step, 0, 3]).tolist() == sorted(np.array(closer).tolist())
        assert time[step + 1] == 0 or field[*positions[step + 1, 0] + 1] == field[*here] - 1


def test_pibt_does_not_livelock_in_a_maze():
    """With priorities that change only at arrivals, these worlds reach no goal after step 300."""
    env, params = jaxsim.make(
        "Pathfinding-v0", layout="maze", size=15, num_agents=24, on_goal="next", max_steps=600,
        observation="none",
    )  # fmt: skip
    _, paid = rollout(key(), Batch(env, 8), "pibt", params, 600, lambda _, ts: ts.reward.sum(1))
    assert paid[300:].mean(axis=0).min() > 0.15
