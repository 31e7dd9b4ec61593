"""What a task tells the planners about itself."""

import numpy as np
from flax import struct
from jax import Array


class Briefing(struct.PyTreeNode):
    """All that the planners, the shield and imitation know of a task, beyond its `State` and mask.

    `Env.briefing` gives one, and `replace(**changes)` returns a changed copy.

    Attributes:
        goals: The cell that each agent heads for, int32 [N, 2]. None if the task has no goals.
        idle: bool [N]: the agents that have nowhere to go, whatever their `goals` say. Planners
            leave them where they are, unless they are in the way. None if there never are any.
        lifelong: Whether an agent that arrives gets another goal, and so need not stay.
        moves: The step `(down, right)` that each action makes, as pairs or a constant array [A, 2].
            None if it depends on the state.
        headings: For robots whose first four actions are those of `grid.Drive`, the way that each
            faces, int32 [N] from 1 to 4. Their other actions make no step. Otherwise None.
        collisions: The rule for conflicts, as in the env's option.
        vanishes: Whether an agent that arrives leaves the grid.
    """

    goals: Array | None
    idle: Array | None
    lifelong: bool = struct.field(pytree_node=False)
    moves: tuple[tuple[int, int], ...] | None = struct.field(pytree_node=False)
    headings: Array | None
    collisions: str = struct.field(pytree_node=False)
    vanishes: bool = struct.field(pytree_node=False, default=False)

    def __post_init__(self) -> None:
        if self.moves is not None:  # as a part of the tree's structure, it must be hashable
            vars(self)["moves"] = tuple(map(tuple, np.asarray(self.moves).tolist()))
