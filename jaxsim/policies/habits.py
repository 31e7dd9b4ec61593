"""What a trained policy does in a situation that its training never showed it."""

from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxsim.grid import same_cell
from jaxsim.grid.actions import WAIT
from jaxsim.policies.training_record import training_of
from jaxsim.state import TimeStep

# From its scores [N, A], and the state, time step and params that it was given, to new scores.
Habit = Callable[[Array, Any, TimeStep, Any], Array]


def habit_for(options: Mapping[str, Any]) -> Habit:
    """For a policy that was trained in an env with these `options`."""
    return _rest_on_goals if options.get("on_goal") == "vanish" else _keep_scores


def rules_behind(policy: Any, env: Any) -> str:
    """For a row of results: what in the play of `policy` in `env` is no choice of its network's."""
    trainings = map(training_of, getattr(policy, "_members", ()) or [policy])
    rests = any(each and habit_for(each.options) is _rest_on_goals for each in trainings)
    if not rests or getattr(env, "on_goal", None) == "vanish":
        return ""
    return 'a rule makes its agents wait on their goals, since it was trained with on_goal="vanish"'


def _keep_scores(scores: Array, state: Any, ts: TimeStep, params: Any) -> Array:
    return scores


def _rest_on_goals(scores: Array, state: Any, ts: TimeStep, params: Any) -> Array:
    """Its agents left the grid on arrival, so it has never stood on a goal."""
    # A user's own loop need not give a network any state or params.
    env = None if state is None else getattr(params, "_env", None)
    goals = getattr(state, "goals", None) if env is None else env.briefing(state).goals
    if goals is None:
        return scores
    rests = same_cell(state.positions, goals) & ts.action_mask[:, WAIT]
    return scores.at[:, WAIT].set(jnp.where(rests, scores.max(axis=1) + 1, scores[:, WAIT]))
