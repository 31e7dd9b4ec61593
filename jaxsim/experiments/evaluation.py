"""Policies measured on the same episodes, as a config's `[eval]` table describes it."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.env import Env
from jaxsim.experiments.cross_play import Entrant, alone, pairings
from jaxsim.experiments.evaluation_cases import Case, EvalTable, GivenCase, read_suite
from jaxsim.files.writing import require_not_input
from jaxsim.formats.config import Config
from jaxsim.inputs.fingerprints import Content
from jaxsim.inputs.values import unknown
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.policies.driver import OnProgress
from jaxsim.policies.episode_groups import play_in_groups, require_playable, share_of
from jaxsim.policies.episodes import Episodes, joined_metrics
from jaxsim.policies.habits import rules_behind
from jaxsim.policies.plan_player import Planned, planning_failures
from jaxsim.policy import Policy
from jaxsim.runtime.compilations import forget_edited_code, releasing_compilations
from jaxsim.train.random_keys import evaluation_key
from jaxsim.trials.lineup import Lineup
from jaxsim.trials.runner import Row, Runner, Trial, explaining_faults
from jaxsim.trials.tables import EVALUATION, require_plot, require_table, summarize, tabulate


class _Member(NamedTuple):
    """One policy on one case."""

    policy: Policy
    id: str
    env: Env[Any, Any]
    worlds: int
    parts: list[Any]  # the params of each time that the worlds are played


def run_evaluation(
    runner_for: Callable[[EvalTable], Runner],
    suite: Any,
    policies: Any,
    out: Path | None,
    plot: Path | None,
    settings: dict[str, Any],
    options: dict[str, Any],
    lineups: Sequence[Any] = (),
) -> list[Row]:
    """`settings` override `[eval]` and `options` every case, unless they are None.

    `lineups` has each team's own `policies`, for cross-play.

    All trials are checked before any is played, so that a fault in the last one wastes no time.
    """
    file, table, cases = read_suite(suite, settings, options)
    if table.shield and (lineups or table.cross):
        raise ValueError("cross-play takes no shield: each team's would not know the others' moves")
    groups = [
        Lineup(each, table.shield, file, "eval", table.policies).groups()
        for each in lineups or [policies]
    ]
    for output in filter(None, (out, plot)):
        require_not_input(output, file.path, *(path for case in cases for path in case.inputs))
    if out:
        require_table(out, EVALUATION)
    if plot:
        if plot.suffix.lower() != ".png":
            raise ValueError(f"--plot must name a .png file, got {plot}")
        require_plot(plot)

    def entrants(case: Case | GivenCase) -> list[Entrant]:
        if lineups:
            return pairings(groups)
        if not table.cross:
            return alone(groups[0])
        _, env, *_ = case.make(alone(groups[0])[0].members[0])
        if not env.team_names:
            raise ValueError(f"cross-play needs teams, and {type(env).__name__} has none")
        return pairings(groups * len(env.team_names))

    rows = [
        (case.name, who, [_Member(policy, *case.make(policy)) for policy in who.members])
        for case in cases
        for who in entrants(case)
    ]
    members = [(who.name, member) for _, who, group in rows for member in group]
    forget_edited_code(*{type(each.env) for _, each in members})
    _require_metrics(file, table.metrics or [], {each.env: each.parts[0] for _, each in members})
    for name, (policy, _, env, worlds, parts) in releasing_compilations(members):
        require_observation(policy, env, f"the policy {name}")
        with explaining_faults(name):
            require_playable(env, worlds, policy, parts[0])
    trials = [Trial(row[1].name, functools.partial(_play, table.seed, *row)) for row in rows]
    results = tabulate(runner_for(table), trials, out, EVALUATION)
    if plot:
        from jaxsim.experiments.evaluation_plot import draw  # Matplotlib would slow the start

        draw(results, table.metrics, plot)
    return results


def _play(
    seed: int, case: str, who: Entrant, members: list[_Member], on_progress: OnProgress
) -> tuple[Row, bool]:
    """The scenarios depend on the seed and the task, and not on the policy or the devices."""
    by_member, planned, is_invalid = [], list[Planned](), False
    given = [(each.policy, each.env, each.worlds, each.parts) for each in members]
    made_from = Content(seed, given).watch()
    for number, (policy, _, env, worlds, parts) in enumerate(members):
        played, size = list[Episodes](), 1 / len(members) / len(parts)
        for index, params in enumerate(parts):
            own = share_of(on_progress, number / len(members) + index * size, size)
            played += play_in_groups(evaluation_key(seed, index), env, worlds, policy, params, own)
        by_member.append(joined_metrics(played))
        planned += [each for episodes in played for each in episodes.planned]
        is_invalid |= any(episodes.invalid_actions for episodes in played)
    first, agents = members[0], float(np.concatenate([each.agents for each in played]).mean())
    row = {
        "case": case,
        "env": first.id,
        "agents": int(agents) if agents.is_integer() else round(agents, 2),
        "policy": who.name,
        "episodes": first.worlds * len(first.parts),
        "metrics": summarize(by_member),
        "seeds": len(members),
        "inputs": made_from(),
    }
    if rule := rules_behind(first.policy, first.env):
        row["notes"] = rule
    names = zip(first.env.team_names, who.by_team, strict=False)
    by_team = {f"{team}_policy": name for team, name in names}
    return row | by_team | planning_failures(planned), is_invalid


def _require_metrics(file: Config, wanted: list[str], tasks: dict[Env[Any, Any], Any]) -> None:
    known = {"return", "team_return", "plan_seconds"}
    for env, params in tasks.items():
        known.update(f"{team}_return" for team in env.team_names)
        if not known.issuperset(wanted):
            state, _ = jax.eval_shape(env.reset, jax.random.key(0), params)
            known.update(jax.eval_shape(env.metrics, state))
    for name in set(wanted) - known:
        raise file.error("eval", "metrics", unknown("metric", name, known))
