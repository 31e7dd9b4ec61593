"""Scenes written by hand, so that most of these tests compile nothing."""

import dataclasses

import numpy as np
from PIL import ImageColor

from jaxsim import Outcome, Scene
from jaxsim.render import Recording, style

BLUE, ORANGE, GREEN, RED, *_ = map(ImageColor.getrgb, style.AGENT_COLOURS)
FLOOR, WALL, INK = map(ImageColor.getrgb, (style.FLOOR, style.WALL, style.INK))
STATIC = {
    field.name for field in dataclasses.fields(Scene) if not field.metadata.get("pytree_node", True)
}


def scene(positions=((0, 0), (3, 5)), **changes):
    """A 4x6 world with a wall on (1, 2)."""
    walls = np.zeros((4, 6), bool)
    walls[1, 2] = True
    fields = {
        "walls": walls,
        "size": (4, 6),
        "positions": positions,
        "present": np.ones(len(positions), bool),
        "outcome": np.zeros(len(positions), np.int8),
    }
    names = {name: changes.pop(name) for name in STATIC & changes.keys()}
    arrays = {name: np.array(value) for name, value in (fields | changes).items()}
    return Scene(**arrays, **{"view_radius": 1} | names)


def story(**changes):
    """Agent 0 bumps into the wall twice and goes round it. Agent 1 eats an item and leaves."""
    waited, moved, walled = Outcome.WAITED, Outcome.MOVED, Outcome.WALL
    steps = [
        ([(1, 0), (3, 5)], [waited, waited]),
        ([(1, 1), (3, 4)], [moved, moved]),
        ([(1, 1), (3, 3)], [walled, moved]),
        ([(1, 1), (3, 3)], [walled, waited]),
        ([(0, 1), (3, 3)], [moved, waited]),
    ]
    return [
        scene(
            positions,
            outcome=outcome,
            present=[True, step < 2],
            goals=[(0, 3), (3, 3)],
            items=[(3, 4)],
            item_kinds=[-1 if step else 0],
            item_labels=[2.5],
            **changes,
        )
        for step, (positions, outcome) in enumerate(steps)
    ]


def jam():
    """50 steps of pacing, with no block. Agent 0 waits on (2, 0) in steps 11 to 40."""
    events = {5: [0, -1], 30: [-1, 1], 45: [0, -1]}
    return Recording(
        scene(
            [(2, 0 if 10 < step <= 40 else step % 2), (3, 4 + step % 2)],
            events=events.get(step, [-1, -1]),
            event_names=("rang", "knocked"),
        )
        for step in range(51)
    )


def depot(noun="order"):
    """Agent 0 changes its order, picks it up, and delivers it. Agent 1 is taken off its own."""
    steps = [
        # The cell of agent 0, its events, what both serve, and the orders' numbers, or -1 if hidden
        ((0, 0), [-1, -1], [0, 1], [10, 11, 12]),
        ((0, 1), [-1, -1], [2, -1], [10, 11, 12]),
        ((0, 2), [1, -1], [2, -1], [10, 11, -1]),
        ((0, 3), [2, 0], [2, -1], [10, 11, 13]),
    ]
    return Recording(
        scene(
            [cell, (3, 5)],
            goals=[(0, 3) if step == 2 else (2, 4) if step in (0, 3) else (0, 2), (3, 5)],
            events=[events, [-1, -1]],
            event_names=("got an order", "picked up", "delivered"),
            assigned=assigned,
            idle=np.less(assigned, 0),
            items=[(2, 4), (2, 4), (2, 4) if step == 3 else (0, 2)],
            item_kinds=np.where(np.less(numbers, 0), -1, 0),
            item_numbers=np.where(np.less(numbers, 0), 12, numbers),
            item_noun=noun,
            counts=[np.greater(numbers, 0).sum(), 0.5 * step if step else np.nan],
            count_names=("waiting orders",),
        )
        for step, (cell, events, assigned, numbers) in enumerate(steps)
    )


def middles(picture, height=4):
    """[H, W, 3]: the pixel in the middle of each cell."""
    side = len(picture) // height
    return np.asarray(picture)[side // 2 :: side, side // 2 :: side]


def cells_of(colour, picture, height=4):
    return np.argwhere((middles(picture, height) == colour).all(axis=-1)).tolist()
