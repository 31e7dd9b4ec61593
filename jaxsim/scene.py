"""What a task tells the renderer, which knows no task."""

from flax import struct
from jax import Array


class Scene(struct.PyTreeNode):
    """One world as it is drawn. `Env.scene` fills the shared part, and a task adds the rest.

    Every array may change from step to step, but not its shape or whether it is None.
    """

    walls: Array  # bool [H, W]
    size: Array  # int32 [2]: the height and width without padding
    positions: Array  # int32 [N, 2]
    present: Array  # bool [N]: only these agents, and their goals, are drawn
    outcome: Array  # int8 [N]: marks the agents whose last move was blocked
    view_radius: int = struct.field(pytree_node=False)

    goals: Array | None = None  # integers [N, 2]
    labels: Array | None = None  # numbers [N], written on the agents
    # Without teams, the agents take the colours in turn.
    teams: Array | None = None  # integers [N]: an index into `team_names`, which picks the colour
    team_names: tuple[str, ...] = struct.field(pytree_node=False, default=())

    # Things on the grid other than agents. The kinds are a diamond, a square, a cross, a triangle.
    items: Array | None = None  # integers [K, 2]
    item_kinds: Array | None = None  # integers [K]: an index into `item_names`, or -1 to hide it
    item_labels: Array | None = None  # numbers [K], written on the items
    item_names: tuple[str, ...] = struct.field(pytree_node=False, default=())
