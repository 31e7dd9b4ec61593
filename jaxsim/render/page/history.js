// What happens to one agent.

const PATH_REACH = 20; // the steps of a path that are drawn each way, where no goal bounds it

class History {
  // One for each step: { cell, goal, present, outcome, flags, event, block, moves so far }.
  // `event` and `block` are words, which are the same if the event names the block.
  steps = [];
  // Runs of like steps: { first, last, event, block }, or { first, last, stay: STILL or STUCK }.
  entries = [];
  marks = new Set(); // the keys of KIND_COLOURS that it has on the slider

  constructor(recording, activity, agent) {
    Object.assign(this, { recording, agent });
    for (let step = 0; step <= recording.lastStep; step++) {
      const [before, after] = recording.around(step);
      const last = this.steps.at(-1);
      const takesPart = before.present[agent] || after.present[agent];
      const [flags, outcome] = [activity.at(step)[agent], after.outcome[agent]];
      const event = flags & HAS_EVENT ? eventOf(recording, before, after, agent) : undefined;
      const block = flags & BLOCKED ? blockWords(outcome, event) : undefined;
      this.steps.push({
        cell: takesPart ? endOfStep(before, after, agent) : last?.cell,
        goal: after.goals && cellOf(after.goals, agent),
        present: after.present[agent],
        outcome,
        flags,
        event,
        block,
        moves: (last?.moves ?? 0) + Boolean(flags & MOVED),
      });
      if (event && event !== block) this.marks.add("event");
      if (block) this.marks.add("blocked");
      if (flags & STILL) this.marks.add("still");
      if (flags & STUCK) this.marks.add("stuck");
    }
    this.enterRuns();
  }

  /** A stuck agent's short stands are no entries of their own, but its blocks are. */
  enterRuns() {
    let [lastStay, lastHappening] = [null, null];
    const enter = (entry) => this.entries[this.entries.push(entry) - 1];
    this.steps.forEach(({ flags, event, block }, step) => {
      const stay = flags & STUCK || flags & STILL;
      if (stay && lastStay?.stay === stay && lastStay.last === step - 1) lastStay.last = step;
      else if (stay) lastStay = enter({ first: step, last: step, stay });
      if (this.begins(null, step)) lastHappening = enter({ first: step, last: step, event, block });
      else if (block) lastHappening.last = step;
    });
  }

  /** As for a `Survey`, but null also stands for blocks, of which like ones in a row are one. */
  begins(kind, step) {
    const [old, { flags, event, block }] = [this.steps[step - 1], this.steps[step]];
    if (kind?.flag) return Boolean(flags & ~old?.flags & kind.flag);
    if (kind) return event === kind.event;
    if (event && event !== block) return true;
    return Boolean(block) && !(old?.block === block && old.event === event);
  }

  /** The entries as they stand after `step`. */
  entriesUpTo(step) {
    const begun = this.entries.filter(({ first }) => first <= step);
    return begun.map((entry) => (entry.last > step ? { ...entry, last: step } : entry));
  }

  /** The step in which an agent left the grid, if it is off it at `step` and was once on it. */
  departureBy(step) {
    while (!this.steps[step - 1].present) step--;
    return step;
  }

  /** The first and last step of the path that is drawn: the way to its goal of `step`. */
  legAt(step) {
    const { steps } = this;
    const { goal, present } = steps[step];
    // Of an agent that has left the grid, the last leg stays.
    if (!present) return steps[step].cell ? this.legAt(this.departureBy(step) - 1) : null;
    const reach = goal ? Infinity : PATH_REACH;
    const isOnItsWay = (at) => steps[at]?.present && (!goal || isSame(steps[at].goal, goal));
    let [first, last] = [step, step];
    while (step - first < reach && isOnItsWay(first - 1)) first--;
    while (last - step < reach && isOnItsWay(last) && last + 1 < steps.length) last++;
    return [first, last];
  }
}
