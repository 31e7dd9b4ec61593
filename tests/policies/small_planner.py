"""A program that plans for agents in rows of their own, or misbehaves as it is told to."""

import subprocess
import sys
import time
from pathlib import Path

how, map_file, scen, agents, plan = sys.argv[1:]
if how == "hang":
    naps = [sys.executable, "-c", "import time; time.sleep(600)"]
    children = [subprocess.Popen(naps, start_new_session=apart) for apart in (False, True)]
    Path("children.txt").write_text(" ".join(str(child.pid) for child in children))
    time.sleep(600)
if how == "crash":
    sys.exit("out of luck")
lines = Path(scen).read_text().splitlines()[1:]
assert len(lines) == int(agents)
rows, text = Path(map_file).read_text().splitlines()[4:], ""
for agent, line in enumerate(lines):
    x, y, goal_x, _ = map(int, line.split("\t")[4:8])
    assert rows[y][x] == "."
    columns = [x, goal_x] if how == "jump" else range(x, goal_x + 1)
    text += f"Agent {agent}: " + "".join(f"({y},{column})->" for column in columns) + "\n"
Path(plan).write_text({"none": "solved=0\nsolution=\n", "garble": "0:(1,"}.get(how, text))
