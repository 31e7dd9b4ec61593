// What happened to the agents: in the task's words where it has some, and else in general ones.

const OUTCOMES = [
  "waited",
  "moved",
  "blocked by the boundary",
  "blocked by a wall",
  "blocked by an agent",
  "blocked by an invalid action",
];
const BY_A_WALL = OUTCOMES.indexOf("blocked by a wall");
const BY_AN_AGENT = OUTCOMES.indexOf("blocked by an agent");
const [ARRIVED, LEFT] = ["arrived", "left the grid"];

// `before` and `after` are the frames on either side of one step.

function hasLeft(before, after, agent) {
  return before.present[agent] && !after.present[agent];
}

/** A task may hand out the next goal in the very step that reaches the last. */
function hasArrived(before, after, agent) {
  if (!before.goals || !sameCell(before.goals, after.positions, agent)) return false;
  const moved = !sameCell(before.positions, after.positions, agent);
  const done = !after.present[agent] || !sameCell(before.goals, after.goals, agent);
  return before.present[agent] && (moved || done);
}

function isOnGoal(before, after, agent) {
  if (!after.goals) return false;
  const there = after.present[agent] && sameCell(after.goals, after.positions, agent);
  return there || hasArrived(before, after, agent);
}

function isTaken(before, after, item) {
  return before.item_kinds[item] >= 0 && after.item_kinds[item] < 0;
}

function isBlocked(before, after, agent) {
  return after.outcome[agent] >= FIRST_BLOCKED && (before.present[agent] || after.present[agent]);
}

/** Whether an event is a task's words for the cause of a block, such as "blocked by food". */
function namesBlock(event) {
  return /^blocked\b/i.test(event ?? "");
}

/** The words for a block, in a step that may have an `event` too. */
function blockWords(outcome, event) {
  if (namesBlock(event)) return event;
  // A task's own obstacles have the outcome of a wall, and the event may be about one of those.
  return event && outcome === BY_A_WALL ? "blocked by an obstacle" : OUTCOMES[outcome];
}

/** Whether an agent has an event of the task's that no ring or filled goal already shows. */
function isStarred({ eventNames }, before, after, agent) {
  if (!after.events || after.events[agent] < 0 || !after.present[agent]) return false;
  const event = eventNames[after.events[agent]];
  if (event === ARRIVED) return !isOnGoal(before, after, agent);
  return !(namesBlock(event) && isBlocked(before, after, agent));
}

/** The words for an event, or undefined if there was none. */
function eventOf({ eventNames }, before, after, agent) {
  const event = after.events ? after.events[agent] : -1;
  if (event >= 0) return eventNames[event] || `event ${event}`;
  if (hasArrived(before, after, agent)) return ARRIVED;
  if (hasLeft(before, after, agent)) return LEFT;
}

/**
 * The agents that can have been in the way of one that was blocked by an agent. A recording has no
 * actions, so each of its moves may be the one that it tried, unless agents only drive forward.
 */
function blockersOf(recording, step, agent) {
  const { height, width, moves, collisions } = recording;
  const [before, after] = recording.around(step);
  const flat = ([row, col]) => row * width + col;
  const forward = (recording.forwardOnly ??= recording.drivesForward());
  const targetsOf = ([row, col], mover) =>
    moves
      .filter((move) => !forward || goesForward(move, before.headings[mover]))
      .map(([down, right]) => [clamp(row + down, 0, height - 1), clamp(col + right, 0, width - 1)])
      .map(flat)
      .filter((cell) => cell !== flat([row, col]) && !(before.walls[cell] && after.walls[cell]));
  const own = cellOf(before.positions, agent);
  const targets = new Set(targetsOf(own, agent));
  const reach = 2 * Math.max(0, ...moves.flat().map(Math.abs));
  const blockers = [];
  for (let other = 0; other < recording.agents; other++) {
    if (Math.abs(before.positions[2 * other] - own[0]) > reach) continue;
    if (other === agent || !before.present[other]) continue;
    const cells = [flat(endOfStep(before, after, other))];
    // The other rules also refuse a cell that is being left, or that is only wanted.
    if (collisions !== "follow" && collisions !== "queue") {
      const start = cellOf(before.positions, other);
      const wanted = after.outcome[other] === BY_AN_AGENT ? targetsOf(start, other) : [];
      cells.push(flat(start), ...wanted);
    }
    if (cells.some((cell) => targets.has(cell))) blockers.push(other);
  }
  return blockers;
}
