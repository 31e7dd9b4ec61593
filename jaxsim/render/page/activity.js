// What each agent did in each step, by the rules in docs/viewing.md. activity.py follows them too.

const STUCK_STEPS = SETTINGS.stuckSteps;
// The flags of one agent in one step, which fit a byte.
const [MOVED, TURNED, BLOCKED, STILL, STUCK, ON_GOAL] = [1, 2, 4, 8, 16, 32];
const [MAY_HAVE_EVENT, IDLE] = [64, 128]; // `eventsOf` is slow, and is asked only with the first

class Activity {
  constructor(recording) {
    const { agents, lastStep } = recording;
    this.agents = agents;
    this.flags = new Uint8Array((lastStep + 1) * agents);
    // For each step: how many agents have each of three flags, and the flags that any agent gained.
    this.counts = {};
    for (const flag of [BLOCKED, STILL, STUCK]) this.counts[flag] = new Uint32Array(lastStep + 1);
    this.gained = new Uint8Array(lastStep + 1);

    const stays = new Uint32Array(agents); // the steps in a row in which each has got nowhere
    for (let step = 0; step <= lastStep; step++) {
      if (recording.isRepeat(step)) stays.fill(0);
      else this.read(recording, step, stays);
    }
    for (let step = 0; step <= lastStep; step++) this.count(step);
  }

  /** The flags of each agent. Before step 0 there are none. */
  at(step) {
    if (step < 0) return new Uint8Array(this.agents);
    return this.flags.subarray(step * this.agents, (step + 1) * this.agents);
  }

  has(flag) {
    return this.gained.some((flags) => flags & flag);
  }

  /** The [step, agent] of the first time that any agent has a flag. */
  firstWith(flag) {
    const step = this.gained.findIndex((flags) => flags & flag);
    return [step, this.at(step).findIndex((flags) => flags & flag)];
  }

  /** This runs for every agent in every step, so it compares whole cells as single numbers. */
  read(recording, step, stays) {
    const [before, after] = recording.around(step);
    const { present, outcome, idle, assigned, headings } = after;
    const { present: wasPresent, headings: oldHeadings } = before;
    const [from, to] = [before.positions, after.positions].map(packedCells);
    const [oldGoals, goals] = [before.goals, after.goals].map(packedCells);
    const own = this.at(step);
    for (let i = 0; i < own.length; i++) {
      const throughout = wasPresent[i] & present[i];
      let flags = 0;
      if (throughout) {
        flags = (from[i] !== to[i]) * MOVED + (outcome[i] >= FIRST_BLOCKED) * BLOCKED;
        if (headings && from[i] === to[i] && headings[i] !== oldHeadings[i]) flags |= TURNED;
      } else {
        if (isBlocked(before, after, i)) flags |= BLOCKED;
        const left = wasPresent[i] && from[i] !== to[i];
        if (left && isNextDoor(before.positions, after.positions, i)) flags |= MOVED;
      }
      if (idle?.[i] && present[i]) flags |= IDLE;
      else if (goals && present[i] && goals[i] === to[i]) flags |= ON_GOAL;
      const rests = flags & (IDLE | ON_GOAL);
      const arrived = goals && oldGoals[i] === to[i] && hasArrived(before, after, i);
      if (arrived) flags |= ON_GOAL;
      if (arrived || hasOwnEvent(after, i)) flags |= MAY_HAVE_EVENT;
      const acted = (flags & (MAY_HAVE_EVENT | BLOCKED)) === MAY_HAVE_EVENT;

      const leftGoal = goals && flags & MOVED && oldGoals[i] === from[i];
      const reassigned = assigned && assigned[i] !== before.assigned[i];
      if (leftGoal || reassigned || wasPresent[i] > present[i]) flags |= MAY_HAVE_EVENT;

      const stayed = step > 0 && throughout && !(flags & MOVED) && !rests && !acted;
      if (stayed && !(flags & (BLOCKED | TURNED))) flags |= STILL;
      stays[i] = stayed ? stays[i] + 1 : 0;
      own[i] = stays[i] >= STUCK_STEPS ? flags | STUCK : flags;
      if (stays[i] === STUCK_STEPS) this.markStuckSince(step - STUCK_STEPS + 1, step, i);
    }
  }

  /** A stay that turns out to be long counts from its first step. */
  markStuckSince(first, last, agent) {
    for (let step = first; step < last; step++) this.flags[step * this.agents + agent] |= STUCK;
  }

  count(step) {
    const [old, own] = [this.at(step - 1), this.at(step)];
    let [blocked, still, stuck, gained] = [0, 0, 0, 0];
    for (let i = 0; i < own.length; i++) {
      blocked += own[i] & BLOCKED;
      still += own[i] & STILL;
      stuck += own[i] & STUCK;
      gained |= own[i] & ~old[i];
    }
    this.counts[BLOCKED][step] = blocked / BLOCKED;
    this.counts[STILL][step] = still / STILL;
    this.counts[STUCK][step] = stuck / STUCK;
    this.gained[step] = gained;
  }
}

/** A frame's rows and columns, if it has them, as one number for each pair. */
function packedCells(cells) {
  return cells && new Int32Array(cells.buffer, cells.byteOffset, cells.length / 2);
}
