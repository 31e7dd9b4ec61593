"""The policies that have a name of their own."""

import inspect
from collections.abc import Callable

from jaxsim.inputs.values import require_choice
from jaxsim.policies.lookahead import Lookahead
from jaxsim.policies.pibt import Pibt
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.simple import Greedy, Random
from jaxsim.policy import Policy, PolicyLike, as_policy

BUILT_IN: dict[str, Callable[[], Policy]] = {
    "random": Random,
    "greedy": Greedy,
    "pibt": Pibt,
    "lookahead": Lookahead,
    "solve": Solver,
}
OPTIONS_OF_A_PROGRAM = "command", "time_limit", "grace"


def as_built_in_or_policy(source: PolicyLike | str) -> Policy:
    """For the functions that read no files and import no modules."""
    if not isinstance(source, str):
        return as_policy(source)
    require_choice("policy", source, BUILT_IN)
    return BUILT_IN[source]()


def options_of(name: str) -> list[str]:
    return [key for key in inspect.signature(BUILT_IN[name]).parameters if key[0] != "_"]
