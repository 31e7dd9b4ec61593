"""Whether self-play makes progress: each snapshot of a team against all of the other team's."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import jaxsim
from jaxsim.formats.checkpoint import checkpoint_path


def against_the_pool(config: Path, run: Path, episodes: int | None) -> dict[str, dict[int, float]]:
    """For each of two teams, its mean return by the update of its snapshot."""
    keys = json.loads((run / "config.json").read_bytes())["train"]
    updates = range(keys["keep_every"], keys["updates"] + 1, keys["keep_every"])
    pool = {str(update): checkpoint_path(run, update) for update in updates}
    rows = jaxsim.cross_play(config, [pool, pool], episodes=episodes)

    def mean_return(team: str, update: int) -> float:
        played = [row[f"{team}_return"] for row in rows if row[f"{team}_policy"] == str(update)]
        return float(np.mean(played))

    teams = jaxsim.load_env(config)[0].team_names
    return {team: {update: mean_return(team, update) for update in updates} for team in teams}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.self_play", description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--episodes", type=int, help="of each pairing; by default the config's")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, 2)
    for run in args.runs:
        teams = against_the_pool(args.config, run, args.episodes)
        for axes, (team, returns) in zip(panels, teams.items(), strict=True):
            print(run.name, team, {update: round(mean, 3) for update, mean in returns.items()})
            axes.plot(list(returns), list(returns.values()), "o-", label=run.name)
            axes.set(title=team, xlabel="the snapshot's update", ylabel="return against the pool")
            axes.set_xticks(list(returns))
            axes.legend()
    if args.plot:
        figure.savefig(args.plot, dpi=110)


if __name__ == "__main__":
    main()
