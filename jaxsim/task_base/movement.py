"""How agents move, unless their task says otherwise."""

import jax.numpy as jnp
from jax import Array

from jaxsim.briefing import Briefing
from jaxsim.task_base.observations import Observations, ParamsT, StateT
from jaxsim.task_base.tables import as_changed_walls, tables_of


class Movement(Observations[StateT, ParamsT]):
    """The hooks of an `Env` that move agents and walls, and that tell planners how."""

    def moves_of(self, state: StateT, actions: Array) -> Array:
        """Hook: say which move each agent's action makes, as for robots that drive where they face.

        The defaults of `move`, `reward` and `action_mask` follow it.

        Args:
            state: The state before the move.
            actions: int32 [N], each less than `num_actions`.

        Returns:
            Rows of `moves`, as int32 [N], with 0 for action 0. By default, `actions`.
        """
        return actions

    def move(self, key: Array, state: StateT, actions: Array, params: ParamsT) -> StateT:
        """Hook: apply one step's actions. By default, agents move by the rule in `collisions`.

        Args:
            key: The step's random key.
            state: The state before the move, whose `time` has already advanced.
            actions: int32 [N], all in range, and `wait_action` for inactive agents.
            params: The task's params.

        Returns:
            The state after the move. Set `terminated` to end an agent's episode, and clear
            `present` to take it off the grid.
        """
        order = key if self.tie_break == "random" else None
        positions, outcome = state.terrain.move(
            state.positions, self.moves_of(state, actions), state.present, self.collisions, order
        )
        return state.replace(positions=positions, outcome=outcome)

    def with_walls(self, state: StateT, walls: Array) -> StateT:
        """Hook: change the map, and all that derives from it. Call it in `move` or between steps.

        Extend it if your state has tables of its own that depend on the walls.

        Args:
            state: One world's state.
            walls: bool [H, W], with no wall under an agent that is present.

        Returns:
            The state on the new map.
        """
        walls = as_changed_walls(walls, state)
        return state.replace(walls=walls, **tables_of(self, walls, state.terrain.size))

    def action_mask(self, state: StateT) -> Array:
        """Hook: the actions that are available in `state`, as bool [N, A].

        By default they are those that make no move, and those whose move is not wholly blocked by a
        wall or the boundary. Other agents are not considered.
        """
        if type(self).moves_of is Movement.moves_of:
            return state.terrain.action_mask(state.positions)
        each = (jnp.full(self.num_agents, action, jnp.int32) for action in range(self.num_actions))
        return state.terrain._allows(state.positions, [self.moves_of(state, a) for a in each])

    def briefing(self, state: StateT) -> Briefing:
        """Hook: tell the planners, the shield and imitation what the task is, as of `state`.

        By default, agents have no goals and no headings, and the moves are `moves` if `moves_of`
        returns its actions as they are. Say the rest with `super().briefing(state).replace(...)`.
        """
        actions = jnp.zeros(self.num_agents, jnp.int32)
        return Briefing(
            goals=None,
            idle=None,
            lifelong=False,
            moves=state.terrain._moves if self.moves_of(state, actions) is actions else None,
            headings=None,
            collisions=self.collisions,
        )
