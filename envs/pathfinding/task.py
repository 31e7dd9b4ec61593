"""Every agent has a goal of its own to reach."""

import dataclasses
import functools
from collections.abc import Set
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnasium import spaces
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from jaxsim import Briefing, Env, Outcome, Params, Scenario, Scene, State, grid
from jaxsim.scenarios import GoalSequence, Zones

from ..unread import refuse_unread
from . import ways

_MOST_DRAWS, _TRIALS, _DRAWS_OF_A_TRIAL = 1024, 4, 32
_ZONES = ("start_cells", "goal_cells")
# The observations with directions, and their channels.
_GUIDED = {"guided": 4, "intents": 12, "ways": len(ways.HIGHEST)}


class PathfindingParams(Params):
    """The params of Pathfinding-v0.

    Attributes:
        goal_reward: Paid for reaching a goal. With `on_goal="stay"`, all must be there at once.
        delay_probability: The chance that an agent's action becomes a wait, in each step.
        start_cells: The cells on which starts are drawn, bool [H, W]. By default, all.
        goal_cells: The cells on which goals are drawn, both the first and the later ones.
    """

    goal_reward: ArrayLike = 1.0
    delay_probability: ArrayLike = 0.0
    start_cells: Array | None = None
    goal_cells: Array | None = None
    _zones: Zones | None = None  # derived from those two and `walls`


class PathfindingState(State):
    """The state of Pathfinding-v0.

    Attributes:
        goals: Each agent's present goal, int32 [N, 2].
        costs: int32 [N]: the time of the last arrival. Unless `on_goal="next"`, it is the present
            time while the agent is off its goal.
        goals_reached: int32 [N]: how often each agent was paid for a goal.
        next_goals: The source of new goals with `on_goal="next"`, and otherwise None.
        directions: The ways to the goals with `observation` "guided", "intents" or "ways", or
            else None.
        trail: With "ways", each agent's cells before its last 4 steps, the latest first, as
            int32 [4, N, 2]. Otherwise None.
    """

    goals: Array
    costs: Array
    goals_reached: Array
    next_goals: GoalSequence | None
    directions: grid.Directions | None
    trail: Array | None = struct.field(default=None, kw_only=True)


class Pathfinding(Env[PathfindingState, PathfindingParams]):
    """Reach your goal without colliding: one-shot and lifelong multi-agent pathfinding.

    Attributes:
        on_goal: Whether an agent that arrives must "stay", may "vanish", or gets its "next" goal.
    """

    on_goal: str = "stay"

    params_type = PathfindingParams
    choices = {
        "on_goal": ("stay", "vanish", "next"),
        "observation": ("window", "guided", "intents", "ways", "vector", "none", "pogema"),
    }
    limits = {"delay_probability": (0, 1)}
    _extras: ClassVar[tuple[str, ...]] = ()  # those of a scenario that it reads

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.observation in _GUIDED and self.view_radius == 0:
            raise ValueError(f'observation="{self.observation}" needs a view_radius of at least 1')

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        lists = ["goal lists"] * (self.on_goal == "next")
        refuse_unread(self, stack, *lists, *self._extras)

    def prepare_params(self, params: PathfindingParams, changed: Set[str]) -> PathfindingParams:
        if changed.isdisjoint({*_ZONES, "walls", "scenarios", "density"}):
            return params
        cells: dict[str, Any] = {
            name: Zones.as_cells(name, getattr(params, name), self.size)
            for name in _ZONES
            if getattr(params, name) is not None
        }
        params = dataclasses.replace(params, **cells, _zones=None)
        if not cells:
            return params
        if params.scenarios is not None:
            if "start_cells" in cells or self.on_goal != "next":
                raise ValueError(
                    "scenarios fix the starts and the first goals, so they take no start_cells, "
                    'and goal_cells only with on_goal="next"'
                )
            return params
        # What has no room on an empty map has none on a generated one.
        walls = jnp.zeros(self.size, bool) if params.walls is None else params.walls
        zones = self._zones(walls, params.start_cells, params.goal_cells)
        zones.require_room(self.num_placed, distinct_goals=self.on_goal == "stay")
        if params.walls is not None:
            return dataclasses.replace(params, _zones=zones)
        is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(params))
        if self.layout != "empty" and not is_traced:
            with jax.core.eval_context():
                placed = int(self._fewest_placed(params))
            if placed < self.num_placed:
                cause = f"among generated walls, the start_cells and goal_cells take {placed:,}"
                raise ValueError(f"cannot place {self.num_placed:,} agents: {cause} on some maps")
        return params

    def draw(self, key: Array, params: PathfindingParams) -> Scenario:
        if params.start_cells is None and params.goal_cells is None:
            return super().draw(key, params)
        if params._zones is None:
            return self._draw_with_room(key, params, _MOST_DRAWS)
        return params._zones.draw(key, self.num_placed, distinct_goals=self.on_goal == "stay")

    def _draw_with_room(self, key: Array, params: PathfindingParams, most: int) -> Scenario:
        """The first of at `most` so many generated maps whose walls leave room in the zones."""

        @jax.jit
        def draw(number: Array) -> tuple[Array, Scenario]:
            own = lax.select(number == 0, key, jax.random.fold_in(key, number))
            # Agents keep to the one large region of a generated map.
            free = Env.draw(self, own, params)
            starts = grid.reachable(free.walls, grid.occupancy(free.starts, free.used, self.size))
            starts &= starts if params.start_cells is None else params.start_cells
            zones = self._zones(free.walls, starts, params.goal_cells)
            return number + 1, zones.draw(own, self.num_placed, self.on_goal == "stay")

        blank = jax.tree.map(jnp.zeros_like, draw.eval_shape(jnp.int32(0)))
        drawn: Scenario = lax.while_loop(
            lambda last: ~last[1].used.all() & (last[0] < most), lambda last: draw(last[0]), blank
        )[1]
        return drawn

    @functools.partial(jax.jit, static_argnums=0)
    def _fewest_placed(self, params: PathfindingParams) -> Array:
        """If a few tries suffice each time, `_MOST_DRAWS` always will."""
        keys = jax.random.split(jax.random.key(0), _TRIALS)
        trial = functools.partial(self._draw_with_room, params=params, most=_DRAWS_OF_A_TRIAL)
        used: Array = lax.map(trial, keys).used
        return used.sum(axis=1).min()

    def _zones(self, walls: Array, start_cells: Array | None, goal_cells: Array | None) -> Zones:
        return Zones.create(walls, start_cells, goal_cells, 2 if self.on_goal == "next" else 1)

    def start(
        self, key: Array, scenario: Scenario, state: State, params: PathfindingParams
    ) -> PathfindingState:
        if scenario.goals is None:
            raise ValueError("Pathfinding needs a scenario with goals")
        zeros = jnp.zeros(self.num_agents, jnp.int32)
        guided, lifelong = self.observation in _GUIDED, self.on_goal == "next"
        trail = jnp.stack([state.positions] * ways.TRAIL_LENGTH)
        return PathfindingState(
            **vars(state),
            goals=scenario.goals,
            costs=zeros,
            goals_reached=zeros,
            next_goals=GoalSequence.create(scenario, params.goal_cells) if lifelong else None,
            directions=grid.Directions.create(scenario.walls, scenario.goals) if guided else None,
            trail=trail if self.observation == "ways" else None,
        )

    def move(
        self, key: Array, state: PathfindingState, actions: Array, params: PathfindingParams
    ) -> PathfindingState:
        resting = _on_goal(state)
        if state.trail is not None:
            state = state.replace(trail=jnp.concatenate([state.positions[None], state.trail[:-1]]))
        actions = grid.delayed(key, actions, params.delay_probability)
        state = super().move(key, state, actions, params)
        state, paid = _count_arrivals(state, resting, self.on_goal)
        if state.next_goals is not None:
            return _hand_out_goals(key, state, state.next_goals, paid)
        present = state.present & ~paid if self.on_goal == "vanish" else state.present
        return state.replace(terminated=state.terminated | paid, present=present)

    def briefing(self, state: PathfindingState) -> Briefing:
        rules = {"lifelong": self.on_goal == "next", "vanishes": self.on_goal == "vanish"}
        return super().briefing(state).replace(goals=state.goals, **rules)

    def with_walls(self, state: PathfindingState, walls: Array) -> PathfindingState:
        state = super().with_walls(state, walls)
        return state.replace(
            next_goals=state.next_goals
            and state.next_goals.with_walls(state.walls, state.positions),
            directions=state.directions and state.directions.retarget(state.goals, state.walls),
        )

    def reward(
        self,
        before: PathfindingState,
        actions: Array,
        after: PathfindingState,
        params: PathfindingParams,
    ) -> Array:
        goal = jnp.where(after.goals_reached > before.goals_reached, params.goal_reward, 0)
        # An agent that was delayed has not bumped into the boundary.
        delayed = (after.outcome == Outcome.WAITED) & (jnp.asarray(params.delay_probability) > 0)
        return super().reward(before, jnp.where(delayed, 0, actions), after, params) + goal

    def window_layers(self, state: PathfindingState) -> list[grid.Layer]:
        layers = [*super().window_layers(state), grid.Layer.of_goals(state.goals)]
        if self.observation == "pogema":
            layers[0] = _walls_as_in_pogema(state)
        if state.directions is None:
            return layers
        if state.trail is not None:
            self._require_upright_square()
            resting = _on_goal(state) & state.present
            walls = state.wall_table.read(state.positions, state.present)
            windows = [
                *ways.route_windows(state.directions, state.positions, walls, self.size),
                ways.trail_window(state.trail, state.positions, self.view_radius),
            ]
            layers.append(grid.Layer.of_agents(state.positions, resting, self.size))
            return layers + [grid.Layer.of_windows(each, bits=3) for each in windows]
        layers.append(grid.Layer.beside(state.directions.closer(state.positions)))
        if self.observation == "intents":
            self._require_upright_square()
            layers.append(_intents(state.directions, state, self.size))
        return layers

    @property
    def window_dtype(self) -> DTypeLike:
        return np.float32 if self.observation == "pogema" else np.uint8

    @property
    def _sees_upright_square(self) -> bool:
        is_upright = type(self).window_headings is Env.window_headings
        return is_upright and self.window_view == grid.View(self.view_radius)

    def _require_upright_square(self) -> None:
        if not self._sees_upright_square:
            raise ValueError(f'observation="{self.observation}" needs the default view, not turned')

    @property
    def num_channels(self) -> int:
        return _GUIDED.get(self.observation, 3)

    def observe(self, state: PathfindingState, params: PathfindingParams) -> Any:
        if self.observation == "vector":
            vector = jnp.concatenate([state.positions, state.goals - state.positions], axis=1)
            return jnp.where(state.present[:, None], vector, 0).astype(jnp.float32)
        return super().observe(state, params)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation == "vector":
            high = np.array([*self.size, *self.size], np.float32)
            return spaces.Box(high * np.array([0, 0, -1, -1], np.float32), high)
        if self.observation == "pogema":
            return spaces.Box(-1, 1, super().observation_space.shape, np.float32)
        if self.observation == "ways":
            high = np.ones(super().observation_space.shape or (), np.uint8)
            high.T[..., : len(ways.HIGHEST)] = ways.HIGHEST
            return spaces.Box(np.zeros_like(high), high, dtype=np.uint8)
        return super().observation_space

    def mirrored(self, obs: Any, transposed: bool) -> Any:
        is_own = obs.shape[1:2] == (_GUIDED.get(self.observation, 3),) and self._sees_upright_square
        if not is_own or self.observation == "vector":
            return super().mirrored(obs, transposed)  # a subclass's channels may name directions
        if self.observation == "intents":
            moves = np.array([2, 3, 0, 1] if transposed else [1, 0, 2, 3])
            obs = obs[:, np.r_[:4, 4 + moves, 8 + moves]]
        return obs.swapaxes(2, 3) if transposed else obs[:, :, ::-1]

    def global_observation(self, state: PathfindingState, params: PathfindingParams) -> Array:
        """uint8 [3, H, W]: walls, agents, and the goals of the agents on the grid."""
        goals = grid.occupancy(state.goals, state.present, self.size)
        return jnp.concatenate([super().global_observation(state, params), goals[None]])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (3, *self.size), np.uint8)

    def metrics(self, state: PathfindingState) -> dict[str, Array]:
        if self.on_goal == "next":
            own = {"throughput": state.total(state.goals_reached) / jnp.maximum(state.time, 1)}
        else:
            arrived, agents = state.total(_on_goal(state)), state.total(state.used)
            own = {
                "arrived": arrived / jnp.maximum(agents, 1),
                "success": arrived == agents,
                "sum_of_costs": state.total(state.costs),
                "makespan": jnp.where(state.used, state.costs, 0).max(axis=-1),
            }
        return own | super().metrics(state)

    def scene(self, state: PathfindingState) -> Scene:
        events = jnp.where(_just_arrived(state, self.on_goal), 0, -1)
        scene = super().scene(state)
        if self.on_goal != "next":
            there = state.total(_on_goal(state))
            scene = scene.replace(counts=there[None], count_names=("agents on their goals",))
        return scene.replace(goals=state.goals, events=events, event_names=("arrived",))

    def early_ending(self, params: PathfindingParams) -> str | None:
        vanishes = self.on_goal == "vanish"
        return 'on_goal="vanish" ends each agent as it arrives' if vanishes else None


def _intents(directions: grid.Directions, state: State, size: tuple[int, int]) -> grid.Layer:
    """For each of the four moves, where a shortest way makes it first, and then where second."""
    first = jnp.where(state.present, directions.closer(state.positions), 0).astype(jnp.uint8)
    plane = grid.occupancy(state.positions, first, size)
    for way, move in enumerate(grid.MOVES[1:5]):
        goes = first >> way & 1
        cells = state.positions + goes[:, None] * move
        plane |= grid.occupancy(cells, goes * directions.closer(cells).astype(jnp.uint8) << 4, size)
    return grid.Layer.of_flags(plane, range(8))


def _on_goal(state: PathfindingState) -> Array:
    """bool [N]. An agent that has vanished still counts: it was last on its goal."""
    return grid.same_cell(state.positions, state.goals)


def _walls_as_in_pogema(state: State) -> grid.Layer:
    """POGEMA's map has a wall one cell thick, and is empty beyond."""
    walls = state.wall_table.padded
    margin = (len(walls) - len(state.walls)) // 2
    rows, cols = (np.arange(length, dtype=np.int32) - margin for length in walls.shape)
    height, width = state.terrain.size
    within = ((rows >= -1) & (rows <= height))[:, None] & (cols >= -1) & (cols <= width)
    return grid.Layer.with_margin(walls * within, margin, bits=1)


def _count_arrivals(
    state: PathfindingState, resting: Array, on_goal: str
) -> tuple[PathfindingState, Array]:
    """New costs and counts, and who is paid [N]. Those `resting` [N] were on their goals before."""
    arrived = _on_goal(state)
    paid = arrived & state.active
    if on_goal == "stay":
        paid &= (arrived | ~state.used).all()
    settled = ~paid if on_goal == "next" else resting & arrived
    costs = jnp.where(settled, state.costs, state.time)
    return state.replace(costs=costs, goals_reached=state.goals_reached + paid), paid


def _just_arrived(state: PathfindingState, on_goal: str) -> Array:
    """bool [N]: the agents that reached a goal in the last step."""
    # An agent that starts on its goal has a cost of 0, and vanishes in the first step.
    times = jnp.maximum(state.costs, 1) if on_goal == "vanish" else state.costs
    there = state.used if on_goal == "next" else state.used & _on_goal(state)
    return there & (times == state.time) & (state.time > 0)


def _hand_out_goals(
    key: Array, state: PathfindingState, sequence: GoalSequence, paid: Array
) -> PathfindingState:
    """Give the agents that were `paid` [N] their next goals."""
    following = sequence.following(key, state.goals_reached, state.positions)
    goals = jnp.where(paid[:, None], following, state.goals)
    directions = state.directions and state.directions.retarget(goals)
    return state.replace(goals=goals, directions=directions)
