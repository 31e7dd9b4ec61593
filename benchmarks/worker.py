"""One contender in a process of its own. It prepares, then times one trial for each input line.

This runs in the peers' environments too, so it imports only the standard library.
"""

import json
import os
import pkgutil
import resource
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Trial(NamedTuple):
    run: Callable[[], Any]  # returns only once its results exist
    work: int  # the agent-steps, or the calls, in one run
    compile_seconds: float = 0.0
    again: Callable[[], "Trial"] | None = None  # compiles it anew, for the same inputs


def serve(workload: str, options: dict[str, Any], cores: list[int] | None) -> None:
    if cores:
        os.sched_setaffinity(0, cores)
    # Some peers print, and undo a change of `sys.stdout`.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    trial = pkgutil.resolve_name(f"benchmarks.{workload}")(**options)
    trial.run()
    print(json.dumps(trial.compile_seconds), file=replies, flush=True)
    for _ in sys.stdin:
        started = time.perf_counter()
        trial.run()
        rate = trial.work / (time.perf_counter() - started)
        peak_gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(json.dumps([rate, peak_gib]), file=replies, flush=True)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
