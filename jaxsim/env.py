"""The base class of every task: it keeps time, sets the flags and freezes a world that is done."""

import functools
from typing import Any, ClassVar, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim.grid import Outcome
from jaxsim.params import Params
from jaxsim.runtime.memory import call_if_it_fits
from jaxsim.scenarios.layouts import draw_map
from jaxsim.scenarios.placement import place
from jaxsim.scenarios.scenario import Scenario
from jaxsim.scenarios.stacking import draw_index
from jaxsim.scene import Scene
from jaxsim.state import State, TimeStep
from jaxsim.task_base.arguments import as_actions, require_params, require_scenario, require_state
from jaxsim.task_base.movement import Movement
from jaxsim.task_base.tables import frozen_if, tables_of
from jaxsim.xla.fences import stored
from jaxsim.xla.keys import split

StateT = TypeVar("StateT", bound=State)
ParamsT = TypeVar("ParamsT", bound=Params)

# An env is frozen and hashable, so equal envs share these compilations.
_compiled = functools.partial(jax.jit, static_argnums=0, inline=True)


class Env(Movement[StateT, ParamsT]):
    """The base class of every task. It holds the options that fix shapes and pick rules.

    An env is frozen and hashable, so equal envs share one compilation. Create one with
    `jaxsim.make`. A task overrides hooks, which see one world and are pure JAX code unless they say
    otherwise. Its annotated attributes become further options.

    Attributes:
        size: The map's `(height, width)`. One number gives a square.
        num_agents: The number N of agent slots. An episode may leave some unused.
        layout: The kind of generated map: "empty", "random", "maze", "loops", "rooms" or
            "warehouse".
            With a list of them, each reset draws one of its entries.
        collisions: The rule for conflicts: "follow", "priority", "strict", "queue" or "none".
        tie_break: Who wins a conflict: the lowest "index", or a "random" agent.
        observation: The kind of observation. Each task lists its own.
        view_radius: The radius r of an agent's window, which is 2r+1 cells wide.
        params_type: The task's subclass of `Params`.
        moves: Each action's displacement, int32 [A, 2]. An action that is not a move has (0, 0).
            If an action's displacement depends on the state, list all that occur, and override
            `moves_of`.
        wait_action: The action that inactive agents take, and that replaces an invalid one. It must
            not be a move. By default, 0.
        choices: The valid values of each text option. The entries add to the parent's. If you add a
            value of `collisions`, your `move` must apply that rule.
        limits: The lowest and highest value of each numeric option, likewise.
        landmarks_option: The name of the option that counts a scenario's landmarks, if there is
            one. `make` sets that option from `scenarios`.
        path_options: The params that may be given as a file's path, which `prepare_params` reads.
        team_names: The names of the teams, if agents play in teams. See `team_indices`.
    """

    params_type: ClassVar[type[Params]] = Params
    team_names: ClassVar[tuple[str, ...]] = ()

    # Playing

    def reset(self, key: Array, params: ParamsT) -> tuple[StateT, TimeStep]:
        """Start an episode on a scenario that is drawn from `params`.

        Args:
            key: A JAX random key.
            params: The params that were made with this env.

        Returns:
            The first state and time step. A reset never ends an episode or pays a reward.

        Raises:
            ValueError: `params` belong to an env of another shape.
        """
        require_params(self, params)
        started = call_if_it_fits("one world", None, Env._reset, self, key, params)
        return cast("tuple[StateT, TimeStep]", started)

    def reset_to(self, key: Array, scenario: Scenario, params: ParamsT) -> tuple[StateT, TimeStep]:
        """Start an episode on a given scenario.

        Args:
            key: A JAX random key, for whatever the task's `start` draws.
            scenario: One scenario, with this env's size and number of agent slots.
            params: The params that were made with this env.

        Returns:
            The first state and time step.

        Raises:
            ValueError: The scenario has another shape, or `check_scenarios` refuses it.
        """
        require_params(self, params)
        require_scenario(self, scenario, leading=())
        self._check_scenarios(scenario)
        started = call_if_it_fits("one world", None, Env._reset_to, self, key, scenario, params)
        return cast("tuple[StateT, TimeStep]", started)

    def step(
        self, key: Array, state: StateT, actions: Any, params: ParamsT
    ) -> tuple[StateT, TimeStep]:
        """Advance one world by one step. This never resets: a world that is done does not change.

        Args:
            key: A JAX random key, new for each step.
            state: The state from `reset` or from the last step.
            actions: Integers [N]. A value out of range is a wait with the outcome `INVALID`.
            params: The params that were made with this env.

        Returns:
            The next state and time step.

        Raises:
            ValueError: The actions are floats or have another shape, or `state` is a batch's.
        """
        require_params(self, params)
        require_state(state, leading=())
        actions = as_actions(actions, (self.num_agents,))
        return cast("tuple[StateT, TimeStep]", self._step(key, state, actions, params))

    # Hooks

    def draw(self, key: Array, params: ParamsT) -> Scenario:
        """Hook: draw an episode's scenario. It is not called if `params` has scenarios.

        Args:
            key: A JAX random key.
            params: The map is `params.walls`, or else a new one of the env's `layout`.

        Returns:
            A scenario with `num_placed` starts and goals. If you raise `num_placed`, return only
            the first N as starts.
        """
        return cast("Scenario", _drawn(self, key, params))

    def start(self, key: Array, scenario: Scenario, state: State, params: ParamsT) -> StateT:
        """Hook: build the task's first state, and set the keys of its `info`.

        Args:
            key: A JAX random key.
            scenario: The episode's scenario.
            state: The part of the state that all tasks share.
            params: The task's params.

        Returns:
            By default, `state`. Return `YourState(**vars(state), ...)` to add arrays.
        """
        return cast("StateT", state)

    def reward(self, before: StateT, actions: Array, after: StateT, params: ParamsT) -> Array:
        """Hook: compute the rewards. By default, the step, boundary, wall and collision rewards.

        Args:
            before: The state before the step.
            actions: int32 [N], as `move` got them.
            after: The state after the step.
            params: The task's params.

        Returns:
            Numbers [N]. Only the agents that were active before the step are paid.
        """
        _, crossed = before.terrain.aim(before.positions, self.moves_of(before, actions))
        return (
            params.step_reward
            + jnp.where(crossed, params.boundary_reward, 0)
            + jnp.where(after.outcome == Outcome.WALL, params.wall_reward, 0)
            + jnp.where(after.outcome == Outcome.AGENT, params.collision_reward, 0)
        )

    def metrics(self, state: StateT) -> dict[str, Array]:
        """Hook: scalars, by name, that describe the episode up to `state`.

        By default they are `collisions`, the number of `AGENT` outcomes, and `steps`. A metric that
        an episode does not have, such as a mean of nothing, is NaN. Means leave it out.
        """
        return {"collisions": state.total(state.collisions), "steps": state.time}

    def metric_counts(self, state: StateT) -> dict[str, Array]:
        """Hook: for each metric that is a mean over things, how many `state` has of those.

        Over several episodes, such a metric is then the ratio of its two totals, so that each thing
        counts alike, and not each episode. By default, there are none.
        """
        return {}

    def team_indices(self, state: StateT) -> Array:
        """Hook: each agent's team in `state`, as int32 [N] of indices into `team_names`.

        An agent stays in its team for a whole episode. By default, the slots in use are split
        evenly among the teams, in order.
        """
        counts = jnp.cumsum(state.used, dtype=jnp.int32)
        return jnp.maximum(counts - 1, 0) * len(self.team_names) // jnp.maximum(counts[-1], 1)

    def scene(self, state: StateT) -> Scene:
        """Hook: what to draw of `state`. By default, the walls, and the agents by their teams.

        Add goals, items, events, counts and the rest with `super().scene(state).replace(...)`.
        """
        view, headings = self.window_view, self.window_headings(state)
        window = view.ahead, view.behind, view.sides, headings is not None
        return Scene(
            walls=state.walls,
            size=state.terrain.size,
            positions=state.positions,
            present=state.present,
            outcome=state.outcome,
            view_radius=view.reach,
            teams=self.team_indices(state) if self.team_names else None,
            team_names=tuple(self.team_names),
            idle=state.present & state.terminated & ~state.terminated.all(),
            headings=headings,
            _window=None if window == (*[view.reach] * 3, False) else window,
            time=state.time,
            _moves=tuple((int(down), int(right)) for down, right in self.moves),
            _collisions=self.collisions,
        )

    def early_ending(self, params: ParamsT) -> str | None:
        """Hook: say whether one agent can end before the others. It is not traced.

        Adapters with `control="each"` need a world's agents to end together. Given a reason, they
        refuse the task when they are created, and not in the middle of training.

        Args:
            params: The task's params.

        Returns:
            The reason in words, or by default None.
        """
        return None

    # The fixed parts

    @_compiled
    def _reset(self, key: Array, params: ParamsT) -> Any:
        draw_key, start_key = split(key)
        if params.scenarios is None or params.scenario_weights is None:
            return self._reset_to(start_key, self.draw(draw_key, params), params)
        index = draw_index(draw_key, params.scenario_weights)
        return self._reset_to(start_key, params.scenarios[index], params, index)

    @_compiled
    def _reset_to(
        self, key: Array, scenario: Scenario, params: ParamsT, index: Array | int = -1
    ) -> tuple[StateT, TimeStep]:
        require_scenario(self, scenario, leading=())
        used = scenario.used & (jnp.arange(self.num_agents) < params.num_active)
        shared = State(
            time=jnp.int32(0),
            positions=scenario.starts,
            used=used,
            present=used,
            terminated=~used,
            timed_out=jnp.bool_(False),
            outcome=jnp.zeros(self.num_agents, jnp.int8),
            collisions=jnp.zeros(self.num_agents, jnp.int32),
            info={},
            walls=scenario.walls,
            **tables_of(self, scenario.walls, scenario.size),
            scenario_index=jnp.asarray(index).astype(jnp.int32),
        )
        state = self.start(key, scenario, shared, params)
        return state, self._timestep(state, params)

    @_compiled
    def _step(
        self, key: Array, state: StateT, actions: Array, params: ParamsT
    ) -> tuple[StateT, TimeStep]:
        active = state.active
        valid = (actions >= 0) & (actions < self.num_actions)
        actions = stored(jnp.where(active & valid, actions, self.wait_action).astype(jnp.int32))
        moved = self.move(key, state.replace(time=state.time + 1), actions, params)
        if moved.info.keys() != state.info.keys():
            raise ValueError(
                f"info has the keys {sorted(moved.info)} after `move`, so `start` must set "
                f"the same, not {sorted(state.info)}"
            )

        outcome = jnp.where(valid, moved.outcome, jnp.int8(Outcome.INVALID)).astype(jnp.int8)
        outcome = jnp.where(active, outcome, jnp.int8(Outcome.WAITED))
        moved = moved.replace(
            outcome=outcome,
            collisions=state.collisions + (outcome == Outcome.AGENT),
            terminated=state.terminated | moved.terminated,
            timed_out=moved.time >= params.max_steps,
        )
        reward = jnp.where(active, self.reward(state, actions, moved, params), 0)
        state = frozen_if(state.done, state, moved)
        timestep = self._timestep(state, params)
        return state, timestep.replace(
            reward=reward.astype(jnp.float32), outcome=outcome, info=moved.info
        )

    def _timestep(self, state: StateT, params: ParamsT) -> TimeStep:
        """What agents see of `state`, with nothing paid."""
        return TimeStep(
            obs=self.observe(state, params),
            reward=jnp.zeros(self.num_agents, jnp.float32),
            terminated=state.terminated,
            truncated=state.timed_out & ~state.terminated,
            done=state.done,
            active=state.active,
            action_mask=self.action_mask(state),
            outcome=state.outcome,
            info=state.info,
        )


@_compiled
def _drawn(env: Env[Any, Any], key: Array, params: Params) -> Scenario:
    regions: Any
    if params.walls is None or params._regions is None:
        density, room = jnp.asarray(params.density), max(env.num_placed, 2)
        walls, regions = draw_map(key, env.layout, env.size, density, room)
    else:
        walls, regions = params.walls, params._regions
    starts, goals = place(key, regions, env.num_placed, env.size[1])
    scenario = Scenario.create(walls=walls, starts=starts, goals=goals)
    # Traced walls are not checked for room: slots that do not fit stay unused.
    return scenario.replace(used=jnp.arange(env.num_placed) < regions.count)


def require_env(env: object) -> None:
    if not isinstance(env, Env):
        raise ValueError(
            f"expected an env, the first thing that jaxsim.make returns, got {type(env).__name__}"
        )
