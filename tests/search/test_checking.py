import numpy as np
import pytest

from jaxsim import Scenario, check_plan, stack_scenarios
from tests.search.reference import drawing

PAIR = Scenario.create(walls=drawing("...", ".#."), starts=[(0, 0), (0, 2)], goals=[(0, 1), (1, 2)])
START, END = [(0, 0), (0, 2)], [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("positions", "fault"),
    [
        ([[(0, 0), (1, 2)], END], ("start", 0, (1,), (1, 2))),
        ([START, [(0, 0), (0, 3)], END], ("off_map", 1, (1,), (0, 3))),
        ([START, [(-1, 0), (0, 2)], END], ("off_map", 1, (0,), (-1, 0))),
        ([START, END, [(1, 1), (1, 2)], END], ("wall", 2, (0,), (1, 1))),
        ([START, [(1, 0), (0, 2)], END], ("jump", 2, (0,), (0, 1))),
        ([START, [(0, 1), (0, 1)], END], ("collision", 1, (0, 1), (0, 1))),
        ([START, [(0, 1), (0, 2)], [(0, 2), (0, 1)]], ("swap", 2, (0, 1), (0, 2))),
        ([START, [(0, 1), (0, 2)]], ("goal", 1, (1,), (0, 2))),
    ],
)
def test_the_first_fault_is_named(positions, fault):
    check = check_plan(PAIR, positions)
    assert not check
    assert (check.fault.kind, check.fault.time, check.fault.agents, check.fault.cell) == fault
    assert f"at time {fault[1]}" in str(check.fault)
    assert check.sum_of_costs is None


def test_the_cost_is_the_time_of_the_last_arrival():
    away = [(0, 0), (0, 2)]
    check = check_plan(PAIR, [START, [(0, 1), (0, 2)], away, away, END, END])
    assert (check.valid, check.sum_of_costs, check.makespan) == (True, 8, 4)


def test_a_rotation_is_legal():
    ring = [(0, 0), (0, 1), (1, 1), (1, 0)]
    turned = ring[1:] + ring[:1]
    assert check_plan(Scenario.create(size=2, starts=ring, goals=turned), [ring, turned])


def test_padding_is_not_part_of_the_map():
    larger = Scenario.create(size=5, starts=[(0, 0), (1, 1), (2, 2)], goals=np.zeros((3, 2), int))
    stack = stack_scenarios([PAIR, larger])
    assert check_plan(stack[0], [START, END]).sum_of_costs == 2
    assert check_plan(stack[0], [START, [(0, 0), (0, 3)]]).fault.kind == "off_map"
    with pytest.raises(ValueError, match="one scenario"):
        check_plan(stack, [START, END])
    with pytest.raises(ValueError, match=r"\[T \+ 1, 2, 2\]"):
        check_plan(PAIR, START)


@pytest.mark.parametrize(
    ("poses", "kind"),
    [
        ([(0, 0, 1), (0, 0, 4), (0, 1, 4)], None),
        ([(0, 0, 4), (0, 1, 4)], "heading"),
        ([(0, 0, 1), (0, 1, 1)], "turn"),
        ([(0, 0, 1), (0, 1, 4)], "turn"),
        ([(0, 0, 1), (0, 0, 2), (0, 0, 4), (0, 1, 4)], "turn"),
        ([(0, 0, 1), (0, 0, 0), (0, 0, 4), (0, 1, 4)], "turn"),
    ],
)
def test_a_robot_drives_forward_or_makes_a_quarter_turn(poses, kind):
    robot = Scenario.create(size=(1, 2), starts=[(0, 0)], goals=[(0, 1)], extras={"headings": [1]})
    assert getattr(check_plan(robot, [[pose] for pose in poses]).fault, "kind", None) == kind
    with pytest.raises(ValueError, match="each cell needs one after it"):
        check_plan(robot, [[pose[:2]] for pose in poses])


def test_an_agent_that_vanishes_holds_its_goal_for_the_step_in_which_it_arrives():
    hall = Scenario.create(size=(1, 3), starts=[(0, 0), (0, 2)], goals=[(0, 2), (0, 1)])
    late = [[(0, 0), (0, 2)], [(0, 0), (0, 1)], [(0, 1), (0, 1)], [(0, 2), (0, 1)]]
    assert check_plan(hall, late, "vanish").sum_of_costs == 4
    assert check_plan(hall, late).fault.kind == "collision"
    assert check_plan(hall, [late[0], *late[2:]], "vanish").fault.kind == "collision"
