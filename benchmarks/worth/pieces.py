"""For each work, its pieces. A piece is the patches that put the plain way in its place."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.grid import cutting
from jaxsim.xla import indexing

Patches = dict[str, Any]  # by name within jaxsim


def _fences(*names: str) -> Patches:
    return dict.fromkeys(names, lambda array: array)


def _as_on_accelerator(module: str) -> Patches:
    return {f"{module}.by_platform": lambda *args, cpu, accelerator: accelerator(*args)}


def _select_anew(mask: Any, fresh: Any, inputs: Any, values: Any) -> Any:
    return jax.tree.map(functools.partial(jnp.where, mask), fresh(values, inputs), values)


def _all_at_once(function: Any, *args: Any, item_bytes: int, on_cpu: int) -> Any:
    return function(2**30, *args)


def _start_together(fresh: Any, inputs: Any, count: int) -> Any:
    spread = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape[1:])), inputs)
    return jax.vmap(fresh)(spread)


PIECES: dict[str, dict[str, Patches]] = {
    "small": {
        "fences in moves": _fences("grid.moves.stored"),
        "fences in indexing": _fences("xla.indexing.stored"),
        "tables end to end": {"xla.indexing._end_to_end": indexing._in_each_world},
        "a table of holders": {"grid.boards.is_sparse": lambda *_: True},
        "strips": {"grid.packing.has_strips": lambda *_: False},
        "goals copied from a line": _as_on_accelerator("grid.channels"),
    },
    "large": {"chains in a loop": _as_on_accelerator("grid.collisions")},
    "one-world": {
        "keys in one kernel": {"xla.keys._is_threefry": lambda key: False},
        "fences in keys": _fences("xla.keys.stored"),
    },
    "sparse": {
        "holders by pairs": {"grid.boards.is_sparse": lambda *_: False},
        "windows by pairs": {"grid.packing._is_sparse": lambda *_: False},
        "fences in packing": _fences("grid.packing.stored"),
        "fences in boards": _fences("grid.boards.stored"),
    },
    "rware": {
        "fence in tables": _fences("task_base.tables.stored"),
        "a few lookups by selects": {"xla.indexing._MOST_TO_SELECT": 0},
        "fences in boards": _fences("grid.boards.stored"),
    },
    "harvest": {
        "fences in planes": _fences("grid.planes.stored", "grid.planes.stage"),
        "fences in the blocks": _fences(
            "grid.spawning.stored", "bits.bitsets.stored", "grid.turning.stored", "env.stored"
        ),
        "fences in packing": _fences("grid.packing.stored"),
    },
    "turned": {
        "a turned plane": {"grid.packing.cut_on_cpu": cutting.cut_on_accelerator},
        "fences in cutting": _fences("grid.cutting.stored"),
        "fences in channels": _fences("grid.channels.stored", "grid.channels.stage"),
    },
    "sight": {"fences in sight": _fences("grid.sight.stage")},
    "runners": {"fence in landmarks": _fences("grid.landmarks.stored")},
    "reset": {
        "a test after each round": _as_on_accelerator("xla.loops"),
        "shuffles in a loop": _as_on_accelerator("bits.random"),
        "fences in strips": _fences("grid.strips.stored"),
        "fences in random": _fences("bits.random.stored"),
    },
    "sparse-reset": {"flooding in waves": _as_on_accelerator("bits.bitmaps")},
    "auto-reset": {
        "only the worlds that ended": {"xla.restart._redo_where": _select_anew},
        "one world at a time": _as_on_accelerator("xla.restart"),
    },
    "rollout": {"first resets in turn": {"policies.rollout.start_all": _start_together}},
    "guides": {"a test after each round": _as_on_accelerator("xla.loops")},
    "directions": {
        "waves in a line": _as_on_accelerator("bits.fronts"),
        "groups that fit the cache": {"xla.groups.with_group_size": _all_at_once},
        "fences in bitmaps": _fences("bits.bitmaps.stored", "bits.bitmaps.stage"),
    },
    "far-directions": {
        "tiles near the front": _as_on_accelerator("bits.fronts"),
        "lane by lane": {"bits.fronts.lane_by_lane": lambda function: function},
        "fences in fronts": _fences("bits.fronts.stored", "bits.fronts.stage"),
        "fences in tiles": _fences("bits.tiles.stored"),
    },
    "distances": {"fence in wavefront": _fences("search.distances.wavefront.stage")},
    "diagonals": {"sweeps": _as_on_accelerator("search.distances.octile")},
    "pibt-costs": {"fences in by_costs": _fences("search.pibt.by_costs.stored")},
    "copied-fields": {"fence in cheapest": _fences("search.costs.cheapest.stage")},
}
