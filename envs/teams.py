"""Two teams that a scenario gives."""

from jaxsim import Scenario


def check_teams(stack: Scenario, names: tuple[str, ...]) -> None:
    if "teams" in stack.extras:
        teams = stack.extra("teams", stack.used.shape[1])[stack.used]
        if stack.used[:, stack.extras["teams"].shape[1] :].any() or set(teams) - {0, 1}:
            raise ValueError(
                f'extras["teams"] needs 0 ({names[0]}) or 1 ({names[1]}) for each agent'
            )
    elif "team" in stack.extras:  # the key of `info`
        raise ValueError('the teams go in extras["teams"], not in extras["team"]')
