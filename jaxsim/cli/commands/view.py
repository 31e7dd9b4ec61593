"""`jaxsim view`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxsim.cli.plan_flags import OnGoalFlag, TurningFlag
from jaxsim.files.reading import FileError
from jaxsim.files.writing import require_not_input
from jaxsim.formats.movingai import load_map, load_scenario
from jaxsim.formats.plan import load_plan
from jaxsim.formats.recording import ForeignFileError, is_recording
from jaxsim.league.reading import check_league, looks_like_result, result_on_map
from jaxsim.render import Recording


def command(
    source: Annotated[Path, Argument(help="A recording, a plan or a result of the League.")],
    out: Annotated[Path, Option(help="An .html, .gif or .png file.")],
    map: Annotated[Path | None, Option(help="The MovingAI .map file of a plan.")] = None,
    scen: Annotated[Path | None, Option(help="The .scen file with a plan's goals.")] = None,
    league: Annotated[Path | None, Option(help="The problem of a League result.")] = None,
    on_goal: OnGoalFlag = "stay",
    turning: TurningFlag = False,
    step: Annotated[int | None, Option(help="The PNG's step; -1 is the last. [default: 0]")] = None,
    heat_map: Annotated[
        bool, Option("--heat-map", help="Make the PNG a map of traffic and of jams.")
    ] = False,
    rates: Annotated[
        bool, Option("--rates", help="Make the PNG a chart of counts and events over time.")
    ] = False,
    steps: Annotated[
        tuple[int, int] | None,
        Option(metavar="FIRST LAST", help="The steps of --heat-map and --rates. [default: all]"),
    ] = None,
    cell_size: Annotated[int | None, Option(help="A cell's side, in pixels.")] = None,
    fps: Annotated[float | None, Option(help="Steps per second. [default: 10]")] = None,
    title: Annotated[str | None, Option(help="The heading of the page.")] = None,
) -> None:
    """Make a replay page, a GIF, a picture or a heat map from a recording, a plan or a result."""
    require_not_input(out, source, map, scen, league)
    if (map or scen) and is_recording(source):
        raise FileError(source, None, "a recording holds its own map: leave out --map and --scen")
    is_result = league is not None or looks_like_result(source)
    if map is not None and not is_result:
        recording = _load_plan(source, map, scen, on_goal, turning)
    elif turning or on_goal != "stay":
        raise ValueError("--on-goal and --turning are for a plan, which needs --map")
    else:
        recording = (
            _load_result(source, league, map, scen) if is_result else _load_recording(source)
        )
    if title is not None:
        recording.title = title
    recording.export(
        out, step=step, heat_map=heat_map, rates=rates, steps=steps, cell_size=cell_size, fps=fps
    )


def _load_recording(source: Path) -> Recording:
    try:
        return Recording.load(source)
    except ForeignFileError as error:
        raise ValueError(f"{error}. If it is a plan, give its map with --map") from None


def _load_result(
    source: Path, league: Path | None, map: Path | None, scen: Path | None
) -> Recording:
    if is_recording(source):
        raise FileError(source, None, "a recording holds its own map: leave out --league")
    if scen is not None or (world := league or map) is None or (league and map):
        raise FileError(source, None, "a result of the League needs either --league or --map")
    result = check_league(world, source) if league else result_on_map(world, source)
    try:
        return Recording.from_league(result, title=f"{source.name} on {world.name}")
    except ValueError as error:
        raise FileError(source, None, str(error)) from None


def _load_plan(
    source: Path, map: Path, scen: Path | None, on_goal: str, turning: bool
) -> Recording:
    positions, title = load_plan(source, turning), f"{source.name} on {map.name}"
    world = load_map(map) if scen is None else load_scenario(map, scen, positions.shape[1])
    try:
        return Recording.from_plan(world, positions, on_goal=on_goal, title=title)
    except ValueError as error:
        raise FileError(source, None, str(error)) from None
