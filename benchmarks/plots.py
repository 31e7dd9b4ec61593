"""Throughput against the number of agents and against the size of the batch."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_PANELS = {"agents": "agents in a world (64 cells each)", "worlds": 'worlds in the batch ("small")'}


def draw_throughput(suites: dict[str, Any], path: Path) -> None:
    panels = [name for name in _PANELS if name in suites]
    if not panels:
        return
    figure = Figure(figsize=(4.5 * len(panels), 3.2), layout="constrained")
    for name, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        results = suites[name]["results"]
        counts = [int(count) for count in results]
        lowest, highest = ([f(r["rates"]) / 1e6 for r in results.values()] for f in (min, max))
        axes.fill_between(counts, lowest, highest, alpha=0.2, label="slowest to fastest trial")
        axes.semilogx(counts, [r["rate"] / 1e6 for r in results.values()], "o-", label="median")
        axes.set(xlabel=_PANELS[name], ylabel="million agent-steps/s, one core", ylim=(0, None))
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.legend(loc="lower center")
    figure.savefig(path, dpi=110)
