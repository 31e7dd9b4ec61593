"""Two armies, by the rules of MAgent2's battle."""

from collections.abc import Set
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import ArrayLike

from jaxsim import Env, Outcome, Params, Scenario, Scene, State, grid

from ..teams import check_teams
from ..unread import refuse_unread
from . import rules

_EVENTS = ("hit an enemy", "killed an enemy", "died")
_HIT, _KILLED, _DIED = range(len(_EVENTS))
# Of the channels: walls, one team and its health, and the other team and its health.
_HIGHEST = np.array([1, 1, rules.FULL_HEALTH, 1, rules.FULL_HEALTH], np.uint8)
# A scene's team picks its colour, and the fourth is red.
_COLOURS = ("blue", "", "", "red")


class BattleParams(Params):
    """The params of Battle-v0.

    Attributes:
        attack_reward: Paid for any attack.
        hit_reward: Paid besides for a hit that does not kill.
        kill_reward: Paid besides for a kill.
        death_reward: Paid for dying, in place of that step's other rewards but `hit_reward`.
    """

    max_steps: ArrayLike = 1000
    step_reward: ArrayLike = -0.005
    attack_reward: ArrayLike = -0.1
    hit_reward: ArrayLike = 0.2
    kill_reward: ArrayLike = 5.0
    death_reward: ArrayLike = -0.1


class BattleState(State):
    """The state of Battle-v0.

    Attributes:
        teams: int32 [N]: 0 for red and 1 for blue.
        turned: bool [N], true for blue with `turn_blue`.
        health: int32 [N], in tenths of a hit point: from 1 to 100, and 0 for the dead.
        hit: bool [N], true for those who hit an enemy in the last step, and did not kill it.
        killed: bool [N], true for those who killed one.
        died: bool [N], true for those who died in the last step.
    """

    teams: Array
    turned: Array
    health: Array
    hit: Array
    killed: Array
    died: Array


class Battle(Env[BattleState, BattleParams]):
    """Two armies move and strike until one is dead, by the rules of MAgent2's battle.

    Attributes:
        num_agents: Those of both teams. By default, as many as MAgent2 has on a map of this size.
        layout: The "arena" has walls round its edge, and the teams start in formation. On any other
            map, agents start at random cells.
        turn_blue: Whether blue's windows and actions are turned by half a circle. Each team then
            has the other on its right at the start, so one set of weights can play both.
    """

    size: tuple[int, int] = (45, 45)
    num_agents: int = None  # type: ignore[assignment]
    layout: str | tuple[str, ...] = "arena"
    collisions: str = "priority"
    view_radius: int = 6
    turn_blue: bool = False

    params_type = BattleParams
    team_names = ("red", "blue")
    moves = np.concatenate([rules.STEPS, 0 * rules.REACH])
    wait_action = rules.WAIT
    choices = {
        "layout": ("arena", *Env.choices["layout"]),
        "collisions": ("priority", "follow", "strict", "queue"),
        "observation": ("window", "magent", "none"),
    }
    limits = dict.fromkeys(("num_agents", "num_active"), (2, Env.limits["num_agents"][1]))

    def __post_init__(self) -> None:
        # The usual number follows from the size, which must be checked first.
        if self.num_agents is None:
            vars(self)["num_agents"] = 2
            super().__post_init__()
            vars(self)["num_agents"] = max(rules.usual_count(self.size), 2)
        super().__post_init__()
        if isinstance(self.layout, tuple) and "arena" in self.layout:
            raise ValueError('the layout "arena" cannot be mixed with others')

    def prepare_params(self, params: BattleParams, changed: Set[str]) -> BattleParams:
        room = rules.room(self.size)
        if self._in_arena(params) and self.num_agents > room:
            raise ValueError(
                f"cannot line up {self.num_agents:,} agents: an arena of size {self.size} has room "
                f"for {max(room, 0):,}. Take a larger size, of at least 12, or another layout"
            )
        return params

    def _in_arena(self, params: BattleParams) -> bool:
        return self.layout == "arena" and params.walls is None and params.scenarios is None

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        check_teams(stack, self.team_names)
        if "teams" in stack.extras:
            teams = stack.extra("teams", stack.used.shape[1])
            if not all((stack.used & (teams == team)).any(axis=1).all() for team in (0, 1)):
                raise ValueError('a battle needs two teams, but extras["teams"] has only one')
        refuse_unread(self, stack, "teams")

    def draw(self, key: Array, params: BattleParams) -> Scenario:
        if not self._in_arena(params):
            return super().draw(key, params)
        starts = rules.formation(self.size, self.num_agents, params.num_active)
        return Scenario.create(walls=rules.arena(self.size), starts=starts)

    def start(
        self, key: Array, scenario: Scenario, state: State, params: BattleParams
    ) -> BattleState:
        if "teams" in scenario.extras:
            teams = scenario.extra("teams", self.num_agents).astype(jnp.int32)
        else:
            teams = super().team_indices(state)  # type: ignore[arg-type]
        health = rules.FULL_HEALTH * state.used.astype(jnp.int32)
        turned = (teams == 1) & self.turn_blue
        deeds: dict[str, Any] = dict.fromkeys(("hit", "killed", "died"), jnp.zeros_like(turned))
        return BattleState(**vars(state), teams=teams, turned=turned, health=health, **deeds)

    def move(
        self, key: Array, state: BattleState, actions: Array, params: BattleParams
    ) -> BattleState:
        if self.turn_blue:
            actions = rules.half_turned(actions, state.turned)
        agents = state.positions, state.present, state.teams
        blows, health = rules.fight(key, *agents, state.health, actions, self.size)
        state = state.replace(
            present=state.present & ~blows.died,
            health=health,
            hit=blows.hit & ~blows.killed,
            killed=blows.killed,
            died=blows.died,
        )
        is_over = (_alive(state) == 0).any()
        return super().move(key, state, actions, params).replace(terminated=blows.died | is_over)

    def reward(
        self, before: BattleState, actions: Array, after: BattleState, params: BattleParams
    ) -> Array:
        earned = (
            super().reward(before, actions, after, params)
            + jnp.where(actions >= rules.FIRST_ATTACK, params.attack_reward, 0)
            + jnp.where(after.killed, params.kill_reward, 0)
        )
        return jnp.where(after.died, params.death_reward, earned) + after.hit * params.hit_reward

    def action_mask(self, state: BattleState) -> Array:
        """All true. MAgent2 has no mask, and a policy that leaned on one would fail there."""
        return jnp.ones((self.num_agents, self.num_actions), bool)

    @property
    def window_view(self) -> grid.View:
        return grid.View(self.view_radius, round=True)

    def window_layers(self, state: BattleState) -> list[grid.Layer]:
        """The walls, and the health of the reader's team and of the other."""
        sides = [
            grid.Layer.of_agents(state.positions, health, self.size, distinct=True, bits=7)
            for health in _health_by_team(state)
        ]
        return [grid.Layer(state.walls), grid.Layer.by_team(sides, state.teams)]

    def windows(self, state: BattleState) -> list[Array]:
        walls, own, other, *rest = (self._facing(state, each) for each in super().windows(state))
        return [*_channels(walls, own, other), *rest]

    @property
    def num_channels(self) -> int:
        return len(_HIGHEST)

    def observe(self, state: BattleState, params: BattleParams) -> Any:
        if self.observation != "magent":
            return super().observe(state, params)
        walls, red, blue = self._planes(state)
        images = [_channels(walls, red, blue), _channels(walls, blue, red)]
        readers = state.positions, state.present, state.teams
        return self._facing(state, self.window_view.crop(images, *readers, scale=1 / _HIGHEST))

    @property
    def observation_terms(self) -> tuple[str, ...]:
        return ("turn_blue",)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation == "none":
            return super().observation_space
        if self.observation == "magent":
            return spaces.Box(0, 2, (*self.window_view.shape, len(_HIGHEST)), np.float32)
        return _box(self.window_view.shape)

    def global_observation(self, state: BattleState, params: BattleParams) -> Array:
        """uint8 [5, H, W]: walls, red and its health, and blue and its health."""
        return jnp.stack(_channels(*self._planes(state)))

    @property
    def global_space(self) -> spaces.Space[Any]:
        return _box(self.size)

    def metrics(self, state: BattleState) -> dict[str, Array]:
        red, blue = _alive(state)
        # Shares decide, or else the larger team would win without a blow. Int32 would overflow.
        reds, blues = _counts(state.used, state.teams).astype(jnp.float32)
        ends = {
            "red_won": red * blues > blue * reds,
            "blue_won": blue * reds > red * blues,
            "wiped_out": (red == 0) | (blue == 0),
        }
        return ends | {"red_alive": red, "blue_alive": blue} | super().metrics(state)

    def team_indices(self, state: BattleState) -> Array:
        return state.teams

    def scene(self, state: BattleState) -> Scene:
        red, blue = _alive(state)
        deeds = jnp.select([state.hit, state.killed], [_HIT, _KILLED], -1)
        moved = state.outcome == Outcome.MOVED
        shared = super().scene(state)
        return shared.replace(
            # In a crowd, the marks of blocked and stuck agents would hide the teams' colours.
            outcome=jnp.where(moved, state.outcome, jnp.int8(Outcome.WAITED)),
            idle=state.present & ~moved & (deeds < 0) & (state.time > 0),
            teams=jnp.where(state.teams == 0, _COLOURS.index("red"), _COLOURS.index("blue")),
            team_names=_COLOURS,
            labels=-(-state.health // 10),
            label_name="hit points",
            events=jnp.stack([deeds, jnp.where(state.died, _DIED, -1)], axis=1),
            event_names=_EVENTS,
            counts=jnp.stack([red, blue, jnp.maximum(red - blue, 0), jnp.maximum(blue - red, 0)]),
            count_names=("red alive", "blue alive", "red's lead", "blue's lead"),
        )

    def early_ending(self, params: BattleParams) -> str | None:
        return "an agent ends as soon as it dies"

    def _facing(self, state: BattleState, windows: Array) -> Array:
        """Upright `windows` [N, rows, cols, ...], as their readers see them."""
        if not self.turn_blue:
            return windows
        flat = windows.reshape(len(windows), -1, *windows.shape[3:])
        turned = state.turned.reshape(-1, *[1] * (flat.ndim - 1))
        return jnp.where(turned, flat[:, ::-1], flat).reshape(windows.shape)

    def _planes(self, state: BattleState) -> list[Array]:
        """uint8 [H, W] each: the walls, red's health and blue's."""
        teams = (grid.occupancy(state.positions, x, self.size) for x in _health_by_team(state))
        return [state.walls.astype(jnp.uint8), *teams]


def _alive(state: BattleState) -> Array:
    return _counts(state.present, state.teams)


def _counts(marked: Array, teams: Array) -> Array:
    """int32 [2]: how many of each team are `marked` [N]."""
    return jnp.stack([(marked & (teams == team)).sum(dtype=jnp.int32) for team in (0, 1)])


def _health_by_team(state: BattleState) -> list[Array]:
    """uint8 [N] each, with 0 for those who are not in the team."""
    health = state.health.astype(jnp.uint8)
    return [jnp.where(state.present & (state.teams == team), health, 0) for team in (0, 1)]


def _channels(walls: Array, first: Array, second: Array) -> list[Array]:
    """From the walls and two teams' health, which is never 0 for the living."""

    def marks(health: Array) -> Array:
        return jnp.minimum(health.reshape(len(health), -1), 1).reshape(health.shape)

    return [walls, marks(first), first, marks(second), second]


def _box(shape: tuple[int, int]) -> spaces.Box:
    high = np.broadcast_to(_HIGHEST[:, None, None], (len(_HIGHEST), *shape))
    return spaces.Box(0, high, dtype=np.uint8)
