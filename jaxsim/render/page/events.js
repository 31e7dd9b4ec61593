// What happened to the agents: in the task's words where it has some, and in general ones.
// _events.py follows the same rules.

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
const [ARRIVED, LEFT, LEFT_GOAL] = ["arrived", "left the grid", "left its goal"];

// `before` and `after` are the frames on either side of one step.

function hasLeft(before, after, agent) {
  return before.present[agent] && !after.present[agent];
}

function hasGoal({ goals, present, idle }, agent) {
  return Boolean(goals && present[agent] && !idle?.[agent]);
}

function standsOnGoal(frame, agent) {
  return hasGoal(frame, agent) && sameCell(frame.goals, frame.positions, agent);
}

function hasOwnEvent({ events, present }, agent) {
  const slots = events ? events.length / present.length : 0;
  for (let slot = 0; slot < slots; slot++) if (events[agent * slots + slot] >= 0) return true;
  return false;
}

/** A task may hand out the next goal in the very step that reaches the last. */
function hasArrived(before, after, agent) {
  if (!hasGoal(before, agent) || !sameCell(before.goals, after.positions, agent)) return false;
  if (!sameCell(before.positions, after.positions, agent)) return true;
  const done = !hasGoal(after, agent) || !sameCell(before.goals, after.goals, agent);
  // Without a move, an event of the task's says why the goal has changed.
  return done && !hasOwnEvent(after, agent);
}

function hasLeftGoal(before, after, agent) {
  if (!standsOnGoal(before, agent) || !hasGoal(after, agent)) return false;
  return sameCell(before.goals, after.goals, agent) && !standsOnGoal(after, agent);
}

function isOnGoal(before, after, agent) {
  return standsOnGoal(after, agent) || hasArrived(before, after, agent);
}

/** Whether an agent has stopped serving an item that is still there. */
function hasDropped(before, after, agent) {
  const item = before.assigned?.[agent] ?? -1;
  if (item < 0 || item === after.assigned[agent] || after.item_kinds[item] < 0) return false;
  const isSameItem = before.item_numbers?.[item] === after.item_numbers?.[item];
  return isSameItem && Boolean(before.present[agent] && after.present[agent]);
}

function isTaken(before, after, item) {
  return before.item_kinds[item] >= 0 && after.item_kinds[item] < 0;
}

function isBlocked(before, after, agent) {
  return after.outcome[agent] >= FIRST_BLOCKED && (before.present[agent] || after.present[agent]);
}

/** Whether an event is a task's words for the cause of a block, such as "blocked by food". */
function namesBlock(event) {
  return /^blocked\b/i.test(event);
}

/** The words for a block, in a step that may have the task's `own` events too. */
function blockWords(outcome, own) {
  // A task's own obstacles have the outcome of a wall, and an event may be about one of those.
  const isOwn = own.length && outcome === BY_A_WALL;
  return own.find(namesBlock) ?? (isOwn ? "blocked by an obstacle" : OUTCOMES[outcome]);
}

/** The words for the events that the task names. */
function ownEvents({ eventNames, eventSlots }, { events }, agent) {
  if (!events) return [];
  const codes = [...events.subarray(agent * eventSlots, (agent + 1) * eventSlots)];
  return codes.filter((code) => code >= 0).map((code) => eventNames[code] || `event ${code}`);
}

/** Those of them that no ring or filled goal already shows. */
function starredEvents(recording, before, after, agent) {
  if (!after.present[agent] || !hasOwnEvent(after, agent)) return [];
  return ownEvents(recording, after, agent).filter((event) => {
    if (event === ARRIVED) return !isOnGoal(before, after, agent);
    return !(namesBlock(event) && isBlocked(before, after, agent));
  });
}

/** The words for all of an agent's events in one step, each once. */
function eventsOf(recording, before, after, agent) {
  const events = new Set(ownEvents(recording, after, agent));
  // A task that assigns items has words of its own for reaching them.
  if (!(after.assigned && after.events) && hasArrived(before, after, agent)) events.add(ARRIVED);
  if (hasLeftGoal(before, after, agent)) events.add(LEFT_GOAL);
  if (hasDropped(before, after, agent)) {
    const verb = after.assigned[agent] < 0 ? "was taken off" : "changed";
    events.add(`${verb} its ${recording.itemNoun}`);
  }
  if (hasLeft(before, after, agent)) events.add(LEFT);
  return [...events];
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
