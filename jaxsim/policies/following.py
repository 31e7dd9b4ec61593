"""Playing a plan under delays. Agents keep the order in which it has them visit each cell, so only
those who must wait do, and none is ever shut in (Hönig et al., 2019).
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.formats.plan import plan_poses
from jaxsim.grid.actions import UP, WAIT
from jaxsim.policies.steering import Steering
from jaxsim.policy import Policy
from jaxsim.scenarios import Scenario
from jaxsim.search.checking import check_plan, until_exits
from jaxsim.search.costs.poses import pack
from jaxsim.search.plan import actions_of
from jaxsim.state import TimeStep
from jaxsim.xla.loops import Pace, settle

_NOBODY, _INVALID = -1, -1


class Script(NamedTuple):
    """Each agent's actions without its waits. The rows after its last action are waits."""

    actions: Any  # int8 [K, N]: the standard ones, or those of `Drive`
    after: Any  # int32 [K, N]: the flat index of the action that vacates the cell, or `_NOBODY`


class Progress(NamedTuple):
    done: Array  # int32 [N]: how many of its actions each agent has made
    poses: Array  # int32 [N]: its pose after those


def script_of(poses: Any, length: int | None = None) -> Script:
    """From a legal plan [T + 1, N, 2 or 3]. It has `length` rows, or as many as it needs."""
    count = poses.shape[1]
    actions = actions_of(poses[..., :2], poses[..., 2] if poses.shape[2] > 2 else None)
    made = np.cumsum(np.vstack([np.zeros(count, bool), actions != WAIT]), axis=0)
    rows = max(int(made[-1].max()) + 1, length or 0)
    script = Script(np.zeros((rows, count), np.int8), np.full((rows, count), _NOBODY, np.int32))
    times, agents = np.nonzero(actions)
    script.actions[made[times, agents], agents] = actions[times, agents]

    cells = pack(poses[..., 0], poses[..., 1])
    agents, times = np.nonzero(np.diff(cells, axis=0, prepend=_NOBODY).T)  # the visits
    entries = made[times, agents] - 1
    goes_on = np.append(agents[1:] == agents[:-1], False)
    exits = np.where(goes_on, np.roll(entries, -1), made[-1, agents]) * count + agents
    order = np.lexsort((times, visited := cells[times, agents]))
    is_next = visited[order[1:]] == visited[order[:-1]]
    earlier, later = order[:-1][is_next], order[1:][is_next]
    script.after[entries[later], agents[later]] = exits[earlier]
    return Script(script.actions[:length], script.after[:length])


def next_actions(
    script: Script, progress: Progress, world: Steering, ts: TimeStep
) -> tuple[Progress, Array]:
    """The script may lack the slots that pad the world, which are never active."""
    agents = jnp.arange(len(progress.done))
    done = progress.done + (world.poses != progress.poses)
    actions, after = (table.at[done, agents].get(mode="clip") for table in script)
    needed, others = jnp.divmod(after, script.after.shape[1])
    # An agent that starts on its goal vanishes if it is kept from leaving. It then goes through its
    # script unseen, since those who come after it on a cell must still wait for those before it.
    is_gone, has_more = ~world.state.present, actions != WAIT
    is_clear = (after == _NOBODY) | (done[others] > needed) | (is_gone & ~has_more)[others]
    is_ready = (ts.active | is_gone) & has_more & (is_clear | (done[others] == needed))

    def hold_back(goes: Array) -> tuple[Array, Array]:
        """An agent follows another onto its cell only if that one is about to leave."""
        still = goes & (is_clear | goes[others])
        return still, (still != goes).any()

    goes = settle(hold_back, is_ready, Pace(ahead=2, per_test=4))
    own = jnp.where(goes, actions, WAIT).astype(jnp.int32)
    return Progress(done + (goes & is_gone), world.poses), world.as_task_actions(own, ts)


def no_progress(world: Steering) -> Progress:
    return Progress(jnp.zeros_like(world.poses), world.poses)


class _Follower(struct.PyTreeNode):
    starts: Array  # int32 [N]: poses
    scripts: dict[str, Script]  # for each `on_goal` under which the plan is legal
    turns: bool = struct.field(pytree_node=False)
    slots: int = struct.field(pytree_node=False)  # N, and any padding that the plan's scenario had

    def init(self, key: Array, state: Any, params: Any) -> tuple[Progress, Array]:
        world = Steering.of(state, params)
        world.require_goals("follow_plan")
        world.require_following("follow_plan")
        if (slots := len(world.poses)) not in (count := len(self.starts), self.slots):
            raise ValueError(f"the plan is for {count} agents, and the task has {slots}")
        if world.turns != self.turns:
            cause = "robots that turn" if self.turns else "agents that step freely"
            raise ValueError(f"the plan is for {cause}, and this task's are not")
        if on_goal_of(world) not in self.scripts:
            raise ValueError(f"the plan is illegal in a task with on_goal={on_goal_of(world)!r}")
        fits = (world.poses[:count] == self.starts).all() & ~state.used[count:].any()
        return no_progress(world), fits

    def act(self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any) -> Any:
        world, (progress, fits) = Steering.of(state, params), carry
        progress, actions = next_actions(self.scripts[on_goal_of(world)], progress, world, ts)
        return (progress, fits), jnp.where(fits, actions, _INVALID)


def on_goal_of(world: Steering) -> str:
    return "vanish" if world.task.vanishes else "stay"


def follow_plan(plan: Any) -> Policy:
    """Make a policy that plays one plan in any number of worlds, under delays too.

    Each agent makes its next move as soon as those who come before it on that cell have left.

    Args:
        plan: A solved `Plan` of one scenario, or positions as `check_plan` takes them. An agent's
            last cell is taken for its goal.

    Returns:
        A policy for `rollout` and `evaluate`. In a world whose agents do not stand on the plan's
        starts, all its actions are invalid.

    Raises:
        ValueError: The plan is unsolved or illegal.
    """
    poses = plan_poses(plan)
    cells, turns = poses[..., :2], poses.shape[2] > 2
    if (cells < 0).any():
        time, agent, _ = np.argwhere(cells < 0)[0]
        cause = f"at time {time}, the plan has agent {agent} off the map"
        raise ValueError(f"{cause}. One that has vanished must be listed on its goal")
    extras = {"headings": poses[0, :, 2]} if turns else None
    ends = {"starts": cells[0], "goals": cells[-1], "extras": extras}
    floor = Scenario.create(size=cells.max(axis=(0, 1)) + 1, **ends)
    played = {"stay": poses, "vanish": until_exits(poses, cells[-1])[0]}
    faults = {rule: check_plan(floor, poses, rule).fault for rule in played}
    if all(faults.values()):
        raise ValueError(f"the plan is illegal: {faults['vanish']}")
    scripts = {rule: script_of(played[rule]) for rule, fault in faults.items() if not fault}
    starts = pack(*cells[0].T) + (poses[0, :, 2] - UP if turns else 0)
    used: Any = getattr(plan, "_used", None)
    is_padded = used is not None and used[: len(starts)].all()
    return _Follower(starts, scripts, turns, len(used if is_padded else starts))
