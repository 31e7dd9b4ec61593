import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, Outcome
from jaxsim.policies import Lookahead, Pibt
from jaxsim.search.lookahead import host
from tests.helpers import assert_same, key
from tests.search.reference import drawing

FLOOR = drawing("......", ".#..#.", "......", ".#..#.", "......")
FREE = np.argwhere(~np.asarray(FLOOR))


def test_turning_robots_get_no_conflict_from_it_and_go_on_through_delays_and_crowds():
    env, params = jaxsim.make("Fleet-v0", walls=FLOOR, num_agents=24, observation="none")
    each = jax.vmap(lambda n, p: params.replace(num_active=n, delay_probability=p))(
        jnp.array([1, 8, 8, 24]), jnp.array([0, 0, 0.1, 0])
    )
    policy = Lookahead(window=6, rounds=8)

    def play(params):
        def step(last, key):
            carry, state, ts = last
            carry, actions = policy.act(key, carry, state, ts, params)
            moves = env.moves_of(state, actions)
            _, asked = state.terrain.move(state.positions, moves, state.present)
            state, ts = env.step(key, state, actions, params)
            return (carry, state, ts), (asked, ts.reward.sum())

        state, ts = env.reset(key(), params)
        start = policy.init(key(), state, params), state, ts
        return jax.lax.scan(step, start, jax.random.split(key(), 200))[1]

    asked, paid = jax.jit(jax.vmap(play))(each)
    assert set(np.unique(asked)) == {Outcome.WAITED, Outcome.MOVED}
    # A trip takes a lone robot about 6 steps.
    alone, some, delayed, packed = paid[:, 100:].sum(axis=1)
    assert alone >= 14
    assert some > 4.5 * alone
    assert some > delayed > some / 2
    assert packed > 10


def test_it_sees_that_one_agent_must_back_into_a_siding_and_that_goals_are_kept():
    corridor = drawing(".........", "##.######")
    tee = jaxsim.Scenario.create(walls=corridor, starts=[(0, 3), (0, 6)], goals=[(0, 5), (0, 0)])
    env, params = jaxsim.make("Pathfinding-v0", scenarios=tee, observation="none", max_steps=12)
    batch = Batch(env, 4, autoreset="off")

    state, _ = jaxsim.rollout(key(), batch, Lookahead(None, window=10), params, 12)
    metrics = jax.vmap(env.metrics)(state)
    assert metrics["success"].all()
    assert metrics["collisions"].sum() == 0
    assert metrics["sum_of_costs"].tolist() == [jaxsim.solve(tee).sum_of_costs] * 4


@pytest.mark.parametrize(("id", "size"), [("Pathfinding-v0", (1, 4)), ("Fleet-v0", (4, 1))])
def test_one_agent_on_one_line_with_the_shortest_window(id, size):
    env, params = jaxsim.make(id, size=size, layout="empty", num_agents=1, on_goal="next")
    _, paid = jaxsim.rollout(key(), Batch(env, 1), Lookahead(window=2), params, 24, rewards)
    assert paid.sum() >= 4


def rewards(state, ts):
    return ts.reward


def test_pibt_takes_over_to_reorder_a_dead_end_that_is_deeper_than_the_window():
    walls = drawing("..#######", ".........", "..#######")
    world = jaxsim.Scenario.create(walls=walls, starts=[(1, 7), (1, 6)], goals=[(1, 7), (1, 8)])
    task = jaxsim.make("Pathfinding-v0", scenarios=world, observation="none", max_steps=64)
    (row,) = jaxsim.evaluate(task, Lookahead(window=4, rounds=4), episodes=4)
    assert (row["success"], row["collisions"]) == (1, 0)


def test_a_seed_repeats_on_any_number_of_cores_and_spare_slots_change_nothing(monkeypatch):
    world = jaxsim.Scenario.create(walls=FLOOR, starts=FREE[:12], goals=FREE[:-13:-1])

    def positions(cores, slots):
        monkeypatch.setattr(host, "num_cores", lambda: cores)
        options = {"scenarios": world, "num_agents": slots, "observation": "none"}
        env, params = jaxsim.make("Pathfinding-v0", on_goal="next", **options)
        batch = Batch(env, 3, autoreset="off")
        return jaxsim.rollout(key(), batch, Lookahead(rounds=2), params, 30)[0].positions[:, :12]

    assert_same(positions(1, 12), positions(3, 12))
    assert_same(positions(1, 12), positions(1, 20))


@pytest.mark.parametrize("policy", [Pibt("traffic"), Lookahead()], ids=["pibt", "lookahead"])
def test_no_users_program_has_the_mark_that_can_abort_xla(policy):
    env, params = jaxsim.make("Fleet-v0", walls=FLOOR, num_agents=1, observation="none")
    play = jax.jit(lambda params: jaxsim.rollout(key(), Batch(env, 1), policy, params, 1))
    assert "xla_cpu_small_call" not in play.lower(params).as_text()


def test_numba_is_imported_only_when_it_is_needed():
    program = "import sys, jaxsim.cli, jaxsim.policies; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


ON_ONE_CORE = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import jax, jax.numpy as jnp, jaxsim
env, params = jaxsim.make("Fleet-v0", size=20, layout="empty", num_agents=100, observation="none")
late_key = jax.jit(lambda seed: jax.random.key(jnp.sort(jnp.arange(10**6) * seed % 1009)[-1]))
policy = jaxsim.policies.Lookahead(None, rounds=1)
for seed in range(2):
    print(jaxsim.rollout(late_key(seed), jaxsim.Batch(env, 1), policy, params, 2)[0].time)
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs one core")
def test_it_does_not_hang_when_its_program_holds_the_only_thread_that_jax_has():
    """A program whose input is not ready yet runs on JAX's pool, and not on the caller's thread."""
    done = subprocess.run([sys.executable, "-c", ON_ONE_CORE], capture_output=True, timeout=300)
    assert done.stdout.split() == [b"[2]", b"[2]"]
