"""What a task tells the renderer, which knows no task."""

from flax import struct
from jax import Array


class Scene(struct.PyTreeNode):
    """One world as it is drawn. `Env.scene` fills the first six fields, `time`, `idle` and `teams`.

    A task adds the rest. Every array may change from step to step, but not its shape or whether it
    is None.

    Attributes:
        walls: The map, bool [H, W].
        size: The map's height and width without padding, int32 [2].
        positions: The agents' cells, int32 [N, 2].
        present: bool [N]. Only these agents, and their goals, are drawn.
        outcome: The last outcomes, int8 [N], by which blocked agents are marked.
        view_radius: The radius of the window that the replay page shows around an agent.
        goals: The agents' goals, integers [N, 2].
        labels: Numbers [N] to write on the agents. NaN writes nothing.
        teams: Integers [N] from 0 to 127, which pick a colour and one of `team_names`. Without
            teams, the agents take the colours in turn.
        team_names: The name of each team, or of whatever else the agents' colours tell apart.
        items: The cells of things other than agents, such as food, as integers [K, 2].
        item_kinds: Integers [K] up to 127, which pick a shape (diamond, square, cross, triangle)
            and one of `item_names`. -1 hides the item.
        item_labels: Numbers [K] to write on the items.
        item_names: The name of each kind of item.
        events: What happened to each agent in the last step, as integers [N] up to 127 that pick
            one of `event_names`, or -1 for nothing. With [N, E], an agent has up to E different
            events in a step, where E is at most 16. An agent may have one as it leaves the grid.
        event_names: The words for each event, such as "tagged" or "blocked by food". The replay
            page says and counts them. Words that begin with "blocked" name the cause of a block.
        label_name: What the agents' `labels` mean, such as "level".
        item_label_name: What the `item_labels` mean.
        time: The state's time, an int32 scalar. A world that is done repeats its last scene, whose
            events and outcomes are counted only once since its time stands still.
        headings: The way that each agent faces, as integers [N]: 1 up, 2 down, 3 left or 4 right.
        planes: What lies on the cells, such as grass or a beam, as bools or counts up to 255,
            [P, H, W]. A cell takes the colour of the last plane in which it is not 0.
        plane_names: The name of each of the at most 15 planes.
        counts: The task's own numbers [C] about the whole world, such as the orders that wait.
            They are charted over time. NaN leaves a gap.
        count_names: The name of each of the at most 32 counts. On the replay page, one whose first
            word is a team's name has that team's colour.
        idle: bool [N]: the agents with nothing to do. They are pale, have no goal, and never count
            as standing still or stuck. By default, those that have ended while others play on.
        assigned: Integers [N]: the index of the item that each agent serves, or -1 for none. The
            item may be hidden, as when it is carried.
        item_numbers: Integers [K] that tell apart the items which take one index in turn. By
            default, an item's number is its index.
        item_noun: The word before such a number, as in "order 17". By default, "item".
    """

    walls: Array
    size: Array
    positions: Array
    present: Array
    outcome: Array
    view_radius: int = struct.field(pytree_node=False)

    goals: Array | None = None
    labels: Array | None = None
    teams: Array | None = None
    team_names: tuple[str, ...] = struct.field(pytree_node=False, default=())

    items: Array | None = None
    item_kinds: Array | None = None
    item_labels: Array | None = None
    item_names: tuple[str, ...] = struct.field(pytree_node=False, default=())

    events: Array | None = None
    event_names: tuple[str, ...] = struct.field(pytree_node=False, default=())
    label_name: str = struct.field(pytree_node=False, default="")
    item_label_name: str = struct.field(pytree_node=False, default="")

    time: Array | None = None
    headings: Array | None = None
    planes: Array | None = None
    plane_names: tuple[str, ...] = struct.field(pytree_node=False, default=())

    counts: Array | None = None
    count_names: tuple[str, ...] = struct.field(pytree_node=False, default=())
    idle: Array | None = None
    assigned: Array | None = None
    item_numbers: Array | None = None
    item_noun: str = struct.field(pytree_node=False, default="")

    # From the env. A state keeps no actions, so the page works out from these who blocked whom.
    _moves: tuple[tuple[int, int], ...] = struct.field(pytree_node=False, default=())
    _collisions: str = struct.field(pytree_node=False, default="")
    # The cells seen ahead, behind and to each side, and whether that turns with the `headings`.
    # None stands for the upright square of `view_radius`.
    _window: tuple[int, int, int, bool] | None = struct.field(pytree_node=False, default=None)
