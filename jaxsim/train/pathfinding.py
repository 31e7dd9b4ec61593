"""What an algorithm needs to know of pathfinding, to learn from the solver or for a shield."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxsim.env import Env
from jaxsim.grid import MOVES, occupancy
from jaxsim.grid.actions import NUM_ACTIONS, WAIT, goes_in
from jaxsim.policies.plan_player import Solver, remaining_problem
from jaxsim.policies.steering import STANDARD_MOVES
from jaxsim.scenarios import Scenario
from jaxsim.search.plan import Plan
from jaxsim.search.solver.solve import solve


def problem_of(env: Env[Any, Any], state: Any) -> Scenario:
    """Pose what is left of an episode as a problem for `jaxsim.solve`.

    Args:
        env: An env whose agents have one goal each, and whose first actions are those of
            Pathfinding or of Fleet.
        state: One world's state.

    Returns:
        A scenario that starts from the agents' cells. Its plan's `actions` are the env's.
    """
    task = env.briefing(state)
    if task.headings is None and (task.moves or ())[:NUM_ACTIONS] != STANDARD_MOVES:
        raise ValueError("solve plans for agents with one goal each and Pathfinding's moves")
    return remaining_problem(state, task)


def is_planner(expert: Any) -> bool:
    """Whether the setting `expert` plans whole paths, as "solve" and a `jaxsim.planner` do."""
    return bool(expert == "solve") or isinstance(getattr(expert, "policy", None), Solver)


def plans_of(
    expert: Any,
    scenarios: Scenario,
    max_iterations: int,
    round_size: int = 32,
    on_goal: str = "stay",
) -> Plan:
    """Let an `expert` that `is_planner` plan a stack of `scenarios`, by the rule `on_goal`.

    "solve" gets `max_iterations` and `round_size`, which are counts and not times, so that its
    plans repeat. A planner gets its own time limit for each scenario, or else a second.
    """
    if expert == "solve":
        return solve(
            scenarios, on_goal=on_goal, max_iterations=max_iterations, round_size=round_size
        )
    planner: Solver = expert.policy.within(1.0)
    return planner.plan(scenarios, on_goal=on_goal)


def rivals(env: Env[Any, Any], state: Any, labels: Array) -> Array:
    """Find the actions that an expert's choice should be ranked above, for a shielded learner.

    A move that another agent's move ruled out may still have been the better wish. And a detour
    serves a plan that the learner cannot see and a shield would not keep, so it has no rivals.

    Args:
        env: An env with Pathfinding's moves, and the observation "guided", "intents" or "ways".
        state: One world's state.
        labels: The expert's actions, int32 [N].

    Returns:
        bool [N, 5], true for each agent's label and its rivals.
    """
    if getattr(state, "directions", None) is None or env.briefing(state).moves != STANDARD_MOVES:
        observations = '"guided", "intents" or "ways"'
        raise ValueError(
            f"for_shield needs the moves of Pathfinding, and observation {observations}"
        )
    moves, actions = jnp.asarray(MOVES[:NUM_ACTIONS]), jnp.arange(NUM_ACTIONS)
    cells, size = state.positions + 1, (state.walls.shape[0] + 2, state.walls.shape[1] + 2)
    rows, cols = (cells[:, None] + moves).transpose(2, 0, 1)
    marks = jnp.where(state.present, labels, 0).astype(jnp.uint8)
    is_entered = occupancy(cells + moves[labels], marks > 0, size)[rows, cols] > 0
    theirs = occupancy(cells, marks, size)[rows, cols]
    swaps = (theirs > 0) & (moves[theirs] == -moves).all(axis=2)
    chosen = labels[:, None] == actions
    is_open = chosen | ~(is_entered | swaps)

    ways = state.directions.closer(state.positions)[:, None]
    is_best = jnp.where(actions == WAIT, ways == 0, goes_in(ways, actions))
    is_detour = is_best.any(axis=1, where=is_open) & ~is_best.any(axis=1, where=chosen)
    return jnp.where(is_detour[:, None], chosen, is_open)
