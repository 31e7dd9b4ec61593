"""A row of metrics for each update, in `metrics.jsonl` and for TensorBoard."""

import functools
import math
from pathlib import Path
from typing import Any

import jax
import msgspec
from tensorboardX import RecordWriter
from tensorboardX.proto.event_pb2 import Event

from jaxsim.files.reading import explaining_failure
from jaxsim.files.writing import append_whole, write_atomically

MetricsRow = dict[str, Any]

_METRICS, _EVENTS = "metrics.jsonl", "events.out.tfevents.jaxsim"


def next_row(earlier: list[MetricsRow], statistics: Any, seconds: float) -> MetricsRow:
    """Statistics other than those of the episodes are terms of the algorithm's loss."""
    terms = jax.tree.map(plain_number, statistics)
    before = earlier[-1] if earlier else {"agent_steps": 0, "seconds": 0}
    episodes, mean_return, steps = map(terms.pop, ("episodes", "return", "agent_steps"))
    metrics, counts = terms.pop("metrics"), terms.pop("metric_counts", {})
    row = {
        "update": len(earlier) + 1,
        "agent_steps": before["agent_steps"] + steps,
        "seconds": round(before["seconds"] + seconds, 4),
        "episodes": episodes,
        "return": mean_return if episodes else None,
        "metrics": {k: x if episodes and not math.isnan(x) else None for k, x in metrics.items()},
    }
    if unusual := {name: count for name, count in counts.items() if count != episodes}:
        row["metric_counts"] = unusual
    if not all(map(math.isfinite, jax.tree.leaves(terms))):
        raise ValueError(
            f"the loss is not finite at update {row['update']}: "
            "check the task's rewards and observations, or lower learning_rate"
        )
    # With no samples, a term of 0 is a mean of nothing.
    return row | {name: x if steps or x else None for name, x in sorted(terms.items())}


def as_lines(rows: list[MetricsRow]) -> bytes:
    return msgspec.json.Encoder().encode_lines(rows)


class Log:
    """Begins with just `rows`: the updates after a checkpoint are about to be repeated."""

    def __init__(self, out: Path, rows: list[MetricsRow]) -> None:
        self._out = out
        self._explaining = functools.partial(explaining_failure, out / _EVENTS, "written")
        with write_atomically(out / _METRICS) as file:
            file.write(as_lines(rows))
        # Unlike a `SummaryWriter`, this needs no thread, and a resumed run rewrites its one file.
        with self._explaining():
            self._events = RecordWriter(str(out.resolve() / _EVENTS))
            self._events.write(Event(file_version="brain.Event:2").SerializeToString())
            for row in rows:
                self._events.write(_as_event(row))

    def add(self, row: MetricsRow) -> None:
        append_whole(self._out / _METRICS, as_lines([row]), sync=False)
        with self._explaining():
            self._events.write(_as_event(row))

    def flush(self) -> None:
        with self._explaining():
            self._events.flush()

    def close(self) -> None:
        with self._explaining():
            self._events.close()


def _as_event(row: MetricsRow) -> bytes:
    """Its step is the run's agent-steps, and its time is the run's seconds."""
    event = Event(step=row["agent_steps"], wall_time=row["seconds"])
    for path, value in jax.tree.leaves_with_path(row):
        tag = jax.tree_util.keystr(path, simple=True, separator="/")
        if path[0].key not in ("agent_steps", "seconds", "metric_counts"):
            event.summary.value.add(tag=tag, simple_value=value)
    return bytes(event.SerializeToString())


def plain_number(value: Any) -> Any:
    """Through its shortest text, so that a float32 of 0.2 is written as 0.2."""
    return float(str(value)) if value.dtype.kind == "f" else value.item()
