"""The benchmark's trials: one for each suite, size of team and policy."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsim.grid import same_cell
from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.inputs.values import OptionError, as_count, as_scalar, require_choice
from jaxsim.means import Samples
from jaxsim.pogema.scoring import lifelong_scores, mapf_scores
from jaxsim.pogema.suites import MODES, Instances, as_scenario, find_suites, teams_of
from jaxsim.policies.driver import OnProgress
from jaxsim.policies.episode_groups import share_of
from jaxsim.policies.episodes import Player, episode_batch
from jaxsim.policies.habits import rules_behind
from jaxsim.policies.plan_player import Planned, Solver, planning_failures, planning_times
from jaxsim.policies.rollout import Play
from jaxsim.policy import Policy
from jaxsim.registry import make
from jaxsim.task_base.arguments import observation_options_of
from jaxsim.trials.lineup import Lineup
from jaxsim.trials.runner import Row, Trial
from jaxsim.trials.tables import summarize


class _Played(NamedTuple):
    on_goal: NDArray[np.bool_]  # [T, episodes, N]: after each step
    has_invalid_actions: bool = False
    planned: Sequence[Planned] = ()


_TeamPlayer = Callable[[int, OnProgress], _Played]  # it plays a suite with so many agents


def pogema_trials(
    folder: Path,
    lineup: Lineup,
    suites: Any,
    mode: str,
    agents: Any,
    episodes: int | None,
    time_limit: float,
    seed: int,
) -> Iterator[Trial]:
    """The arguments are those of `benchmark_pogema`."""
    require_choice("mode", mode, MODES)
    wanted = [as_count("agents", size, 1) for size in _as_list(agents)]
    count = None if episodes is None else as_count("episodes", episodes, 1)
    time_limit = float(as_scalar("time_limit", time_limit, np.float64, 0))
    seed = int(as_scalar("seed", seed, np.int64, 0, 2**32 - 1))
    paths, groups = find_suites(folder, _as_list(suites)), lineup.groups()
    solves = any(isinstance(each, Solver) for group in groups.values() for _, each in group)
    if solves and mode == "lifelong":
        raise OptionError(
            "solve and other planners plan to one goal each, and have no lifelong mode"
        )

    def player(suite: Instances, policy: Policy) -> _TeamPlayer:
        if isinstance(policy, Solver):
            return functools.partial(_follow_plans, suite, policy.within(time_limit), seed)
        return _policy_player(suite, policy, seed)

    for name, teams in teams_of(list(paths), wanted).items():
        suite = Instances(name, paths[name], mode, max(teams), count)
        labels = {
            who: {
                "maps": "other" if suite.has_other_maps else "published",
                "inputs": fingerprint(suite.checksum, seed, time_limit, [x for _, x in group]),
            }
            | ({"notes": rule} if (rule := rules_behind(group[0][1], None)) else {})
            for who, group in groups.items()
        }
        players = {who: [player(suite, each) for _, each in group] for who, group in groups.items()}
        for size, who in itertools.product(teams, players):
            yield Trial(who, functools.partial(_play, suite, size, who, players[who], labels[who]))


def _play(
    suite: Instances,
    agents: int,
    name: str,
    players: list[_TeamPlayer],
    labels: Row,
    on_progress: OnProgress,
) -> tuple[Row, bool]:
    lifelong = functools.partial(lifelong_scores, limit=suite.suite.lifelong_steps)
    score = lifelong if suite.mode == "lifelong" else mapf_scores
    played = [
        player(agents, share_of(on_progress, index / len(players), 1 / len(players)))
        for index, player in enumerate(players)
    ]
    row: Row = {"suite": suite.name, "mode": suite.mode, "agents": agents, "policy": name}
    row |= {"episodes": len(suite.instances), "seeds": len(players)}
    scores = [score(one.on_goal) | planning_times(one.planned) for one in played]
    row["metrics"] = summarize([{key: Samples(x) for key, x in each.items()} for each in scores])
    row |= labels | planning_failures([each for one in played for each in one.planned])
    return row, any(one.has_invalid_actions for one in played)


def _policy_player(suite: Instances, policy: Policy, seed: int) -> _TeamPlayer:
    """Every team plays in the slots of the largest: idle slots cost less than tracing again."""
    rules = {
        "scenarios": suite.stack,
        "on_goal": "next" if suite.mode == "lifelong" else "stay",
        "max_steps": suite.steps,
        "collisions": "follow",
        "tie_break": "index",
    }
    env, params = make("Pathfinding-v0", **observation_options_of(policy) | rules)
    batch, key = episode_batch(env, len(suite.instances), policy), jax.random.key(seed)

    def play(agents: int, on_progress: OnProgress) -> _Played:
        team, stack = params.replace(num_active=agents), params.scenarios
        player = Player.compile(key, batch, policy, team, None, stack)
        player.require_room()
        # The steps that follow the end of every episode count for nothing.
        on_goal = np.zeros((suite.steps, batch.num_worlds, agents), bool)

        def note_arrivals(step: int, play: Play) -> bool:
            if step:
                on_goal[step - 1] = _on_goal(play)[:, :agents]
            return True

        driven, _ = player.play(key, team, None, on_progress, note_arrivals, stack)
        return _Played(on_goal, bool(np.asarray(driven.last.invalid).any()))

    return play


def _on_goal(play: Play) -> NDArray[np.bool_]:
    """[episodes, N]. A lifelong agent that has arrived already has its next goal, but was paid."""
    cells, goals, reward = jax.device_get((play.state.positions, play.state.goals, play.ts.reward))
    return np.asarray(same_cell(cells, goals) | (reward > 0))


def _follow_plans(
    suite: Instances, solver: Solver, seed: int, agents: int, on_progress: OnProgress
) -> _Played:
    """A plan is followed up to the step limit. With none, the agents wait, as LaCAM's did."""
    on_goal, planned = [], []
    for instance in suite.instances:
        plan = solver.plan(as_scenario(instance, agents), seed)
        positions = plan.positions.take(range(1, suite.steps + 1), axis=0, mode="clip")
        on_goal.append((positions == instance.goals[:agents]).all(axis=2))
        planned.append(Planned(plan.seconds, plan.reason))
        on_progress(len(planned) / len(suite.instances))
    return _Played(np.stack(on_goal, axis=1), planned=planned)


def _as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return [values] if np.isscalar(values) else list(values)
