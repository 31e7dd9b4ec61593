"""The ids that papers use, each of which stands for a built-in task with certain options."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from jaxsim.inputs.values import OptionError, unknown

_COUNT = r"[1-9]\d{0,8}"
_FORAGING = re.compile(
    rf"Foraging(?P<grid>-grid)?(?:-(?P<sight>{_COUNT})s)?-(?P<rows>{_COUNT})x(?P<cols>{_COUNT})"
    rf"-(?P<agents>{_COUNT})p-(?P<food>{_COUNT})f(?P<coop>-coop)?(?P<other>(?:-ind)?(?:-pen)?)"
    r"-v(?P<version>[0-3])",
    re.ASCII,
)

# The rows and columns of blocks of shelves.
_FLOORS = {"tiny": (1, 3), "small": (2, 3), "medium": (2, 5), "large": (3, 5)}
_REWARDS = {"indiv": "individual", "global": "global", "twostage": "two_stage"}
_WAREHOUSE = re.compile(
    rf"rware(?P<image>-img(?:dict)?)?(?P<fixed>-Nd)?(?:-(?P<sight>{_COUNT})s)?"
    rf"-(?:(?P<floor>{'|'.join(_FLOORS)})|(?P<rows>{_COUNT})x(?P<cols>{_COUNT}))"
    rf"(?:-(?P<height>{_COUNT})h)?-(?P<agents>{_COUNT})ag"
    rf"(?:-(?P<demand>easy|hard)|-(?P<requests>{_COUNT})req-(?P<reward>{'|'.join(_REWARDS)}))?"
    r"-v(?P<version>[0-2])",
    re.ASCII,
)


def _foraging(id: str) -> dict[str, Any] | None:
    """The ids of lbforaging 2.0.0, which end in -v3, and of 1.1.1, which end in -v2."""
    if not (parts := _FORAGING.fullmatch(id)):
        return None
    if parts["other"]:
        raise ValueError(f"lbforaging registers no id with {parts['other']}, and jaxsim has none")
    if int(parts["version"]) < 2:
        raise ValueError(
            "lbforaging 1.0 starts no agent in the last row or column, and jaxsim does. "
            f"Use {id[:-1]}2, which has the same food levels and rules"
        )
    size = int(parts["rows"]), int(parts["cols"])
    options = {
        "size": size,
        "num_agents": int(parts["agents"]),
        "num_food": int(parts["food"]),
        "force_coop": bool(parts["coop"]),
        "lighter_food": parts["version"] == "2",
    }
    if parts["grid"] or parts["sight"]:
        options["observation"] = "grid" if parts["grid"] else "partial"
        options["view_radius"] = int(parts["sight"] or max(size))
    return options


def _robot_warehouse(id: str) -> dict[str, Any] | None:
    """The ids of rware 2.0.0."""
    if not (parts := _WAREHOUSE.fullmatch(id)):
        return None
    if parts["image"] or parts["fixed"]:
        raise ValueError(
            "jaxsim lacks rware's image observations. "
            'Leave out -img, -imgdict and -Nd, and for planes of its own pass observation="window"'
        )
    if parts["version"] != "2":
        raise ValueError(f"jaxsim has the rules of rware 2.0.0, whose id is {id[:-1]}2")
    agents = int(parts["agents"])
    rows, cols = _FLOORS.get(parts["floor"]) or (int(parts["rows"]), int(parts["cols"]))
    requests = {"easy": 2 * agents, "hard": agents // 2}.get(parts["demand"], agents)
    options = {
        "num_agents": agents,
        "shelf_rows": rows,
        "shelf_columns": cols,
        "column_height": int(parts["height"] or 8),
        "num_requests": int(parts["requests"] or requests),
        "reward_type": _REWARDS[parts["reward"] or "indiv"],
    }
    return options | ({"view_radius": int(parts["sight"])} if parts["sight"] else {})


def _battle(id: str) -> dict[str, Any] | None:
    """The id of magent2 0.3.4."""
    return {"observation": "magent"} if id == "battle_v4" else None


class _Family(NamedTuple):
    """The ids of another package, which stand for one of our tasks with certain options."""

    task: str
    package: str  # Gymnasium's users write it before an id, with a colon
    # From an id to the options, or to None if it has another form. It raises `ValueError` for a
    # variant that the task cannot play as the original does.
    read: Callable[[str], dict[str, Any] | None]
    forms: tuple[str, ...]
    example: str


_FAMILIES = (
    _Family(
        "Foraging-v0",
        "lbforaging",
        _foraging,
        ("Foraging[-grid][-{sight}s]-{H}x{W}-{N}p-{F}f[-coop]-v{2|3}",),
        "Foraging-8x8-2p-2f-coop-v3",
    ),
    _Family(
        "RobotWarehouse-v0",
        "rware",
        _robot_warehouse,
        (
            "rware[-{sight}s]-{tiny|small|medium|large}[-{height}h]-{N}ag[-easy|-hard]-v2",
            "rware[-{sight}s]-{R}x{C}-{height}h-{N}ag-{Q}req-{indiv|global|twostage}-v2",
        ),
        "rware-tiny-4ag-v2",
    ),
    _Family("Battle-v0", "magent2", _battle, ("battle_v4",), "battle_v4"),
)


def preset_forms(id: str) -> list[str]:
    """The forms of the presets that stand for the task `id`."""
    return [form for family in _FAMILIES if family.task == id for form in family.forms]


def read_preset(id: str, registered: Collection[str] = ()) -> tuple[str, dict[str, Any]]:
    """The task and the options that a preset stands for. Any other id stands for itself."""
    if not isinstance(id, str) or id in registered:
        return id, {}
    for family in _FAMILIES:
        name = id.removeprefix(f"{family.package}:")
        stem = re.split(r"-|(?<=_)", family.example.lower())[0]
        if name.lower().startswith(stem) and ":" not in name:
            try:
                options = family.read(name)
            except ValueError as error:
                raise OptionError(f"cannot play {id}: {error}", "id") from None
            if options is None:
                forms = " or ".join(family.forms)
                hint = f"A preset of {family.task} has the form {forms}, such as {family.example}"
                raise OptionError(f"{unknown('env id', id, registered)}. {hint}", "id")
            return family.task, options
    return id, {}
