"""How much of `jaxsim sweep` is not searching, on the maps in the folder `JAXSIM_MOVINGAI`."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.race import Report

MAPS = "random-32-32-10", "random-32-32-20", "room-64-64-8", "den312d", "warehouse-10-20-10-2-1"
AGENTS = list(range(125, 401, 25))


def sweep() -> Report:
    """The real command on 60 instances at 1 s each, with none of XLA's compilations kept."""
    movingai = Path(os.environ["JAXSIM_MOVINGAI"]).resolve()
    table = {
        "maps": [f"{movingai}/maps/{name}.map" for name in MAPS],
        "scens": [f"{movingai}/scen/{{map}}-random-1.scen"],
        "agents": AGENTS,
        "time_limit": 1,
    }
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    with tempfile.TemporaryDirectory() as name:
        config, out = Path(name, "sweep.toml"), Path(name, "results.csv")
        config.write_text(f"version = 1\n[sweep]\n{keys}")
        command, started = [sys.executable, "-m", "jaxsim", "sweep", config], time.perf_counter()
        subprocess.run(
            [*command, "--out", out], env=os.environ | {"XDG_CACHE_HOME": name}, check=True
        )
        whole = time.perf_counter() - started
        rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    return {}, {
        "solved": sum(row["status"] == "solved" for row in rows),
        "seconds": whole,
        "share that is not searching": 1 - sum(float(row["seconds"]) for row in rows) / whole,
    }
