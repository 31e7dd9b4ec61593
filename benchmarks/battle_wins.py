"""The battles that trained policies win against random play and against the script.

A battle is won by the team that has more agents alive at its end. Each policy plays red in half of
the battles. With --magent they are played in MAgent2 itself: use the Python that
`python -m benchmarks.environments magent-trained` prints.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxsim.envs.battle import charge, rules

import jaxsim
from jaxsim.cli.runtime import configure_jax
from jaxsim.means import Samples
from jaxsim.policies import ByTeam, Random
from jaxsim.policies.training_record import training_of
from jaxsim.train import load_policy
from jaxsim.trials.tables import estimate

OPPONENTS = {"random": Random(), "script": charge}


@jax.jit
def choose(key: Any, pair: ByTeam, side: Any, state: Any, ts: Any, params: Any) -> Any:
    """The first of `pair` plays the team `side`. Neither has a memory."""
    chosen = (
        policy.act(key, policy.init(key, state, params), state, ts, params)[1]
        for policy, key in zip(pair.policies, jax.random.split(key), strict=True)
    )
    return jnp.where(state.teams == side, *chosen)


@functools.partial(jax.jit, static_argnums=0)
def battle_here(env: Any, params: Any, pair: ByTeam, side: int, seed: int) -> Any:
    """bool [N]: who is alive at the end."""

    def step(last: Any) -> Any:
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), last[0].time))
        return env.step(keys[0], last[0], choose(keys[1], pair, side, *last, params), params)

    first = env.reset(jax.random.key(seed), params)
    return jax.lax.while_loop(lambda last: ~last[1].done, step, first)[0].present


def battle_in_magent(env: Any, params: Any, pair: ByTeam, side: int, seed: int) -> Any:
    """The same in MAgent2's engine. The policy gets its windows, and the script its state."""
    from magent2.environments import battle_v4

    theirs = battle_v4.parallel_env(env.size[0], seed=seed)
    engine, teams, first = theirs.env, theirs.handles, env.reset(jax.random.key(seed), params)
    for time in range(int(params.max_steps)):
        obs = np.zeros((env.num_agents, 13, 13, 5), np.float32)
        cells = np.zeros((env.num_agents, 2), np.int32)
        alive = list(map(engine.get_agent_id, teams))
        for team, ids in zip(teams, alive, strict=True):
            obs[ids], cells[ids] = engine.get_observation(team)[0], engine.get_pos(team)[:, ::-1]
        actions = np.asarray(_choose_there(env, params, pair, side, seed, time, first, obs, cells))
        for team, ids in zip(teams, alive, strict=True):
            engine.set_action(team, actions[ids])
        is_over = engine.step()
        engine.clear_dead()
        if is_over:
            break
    return np.isin(np.arange(env.num_agents), np.concatenate([*map(engine.get_agent_id, teams)]))


@functools.partial(jax.jit, static_argnums=0)
def _choose_there(env, params, pair, side, seed, time, first, obs, cells):
    """The policy gets the middle of MAgent2's window, in the units and the turn of its training."""
    radius, turned = env.view_radius, first[0].turned
    middle = obs[:, 6 - radius : 7 + radius, 6 - radius : 7 + radius]
    middle = jnp.where(turned[:, None, None, None], middle[:, ::-1, ::-1], middle)
    steps = np.arange(-radius, radius + 1)
    is_seen = steps[:, None] ** 2 + steps**2 <= radius**2
    counts = jnp.round(middle * np.array([1, 1, 100, 1, 100])).astype(jnp.uint8)
    ts = first[1].replace(obs=counts.transpose(0, 3, 1, 2) * is_seen)
    health = jnp.round(100 * obs[:, 6, 6, 2]).astype(jnp.int32)
    present = cells.any(axis=1)  # by rounding, MAgent2 may let an agent live with next to no health
    state = first[0].replace(positions=cells, health=jnp.maximum(health, present), present=present)
    key = jax.random.fold_in(jax.random.key(seed), time)
    return rules.half_turned(choose(key, pair, side, state, ts, params), turned)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.battle_wins", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--size", type=int, default=45)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--steps", type=int, default=1000, help="the most in a battle")
    parser.add_argument("--opponents", nargs="+", choices=OPPONENTS, default=list(OPPONENTS))
    parser.add_argument("--magent", action="store_true")
    args = parser.parse_args()
    configure_jax()
    battle = battle_in_magent if args.magent else battle_here
    print("| run | against | won | 95% interval | wiped out | own alive | others alive |")
    for run in args.runs:
        policy = load_policy(run)
        options = {"size": args.size, "max_steps": args.steps, **policy.observation_options}
        options["turn_blue"] = training_of(policy).options["turn_blue"]
        task, sides = jaxsim.make("Battle-v0", **options), np.arange(args.episodes) % 2
        for name in args.opponents:
            pair = ByTeam([policy, OPPONENTS[name]])
            ends = [battle(*task, pair, int(side), seed) for seed, side in enumerate(sides, 1)]
            red, blue = np.reshape(ends, (len(sides), 2, -1)).sum(axis=2).T
            own, others = np.where(sides, (blue, red), (red, blue))
            won, low, high = estimate(Samples(own > others))
            figures = f"{np.mean(others == 0):.2f} | {own.mean():.1f} | {others.mean():.1f}"
            print(
                f"| {run} | {name} | {won:.2f} | {low:.2f} to {high:.2f} | {figures} |", flush=True
            )


if __name__ == "__main__":
    main()
