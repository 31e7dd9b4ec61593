"""The flags for the rules of a plan, which `solve`, `validate` and `view` share."""

from typing import Annotated

from typer import Option

OnGoalFlag = Annotated[
    str, Option(metavar="stay|vanish", help="What an agent does once it is on its goal.")
]
TurningFlag = Annotated[
    bool, Option("--turning", help="The agents are robots that turn, and start facing right.")
]
