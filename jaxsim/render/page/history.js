// What happens to one agent.

const PATH_REACH = 20; // the steps of a path that are drawn each way, where no goal bounds it

class History {
  // One for each step: { cell, goal, present, outcome, flags, events, block, serves, moves so far }.
  // `events`, `block` and `serves` are words. An event that names the block is only the `block`.
  steps = [];
  // Runs of like steps: { first, last }, with `events` and `block`, a flag as `stay`, or `serves`.
  entries = [];
  marks = new Set(); // the keys of KIND_COLOURS that it has on the slider

  constructor(recording, activity, agent) {
    Object.assign(this, { recording, agent });
    for (let step = 0; step <= recording.lastStep; step++) {
      const [before, after] = recording.around(step);
      const last = this.steps.at(-1);
      const takesPart = before.present[agent] || after.present[agent];
      const [flags, outcome] = [activity.at(step)[agent], after.outcome[agent]];
      const all = flags & MAY_HAVE_EVENT ? eventsOf(recording, before, after, agent) : [];
      const block = flags & BLOCKED ? blockWords(outcome, ownEvents(recording, after, agent)) : "";
      const events = all.filter((event) => event !== block);
      const item = servedItem(after, agent);
      this.steps.push({
        cell: takesPart ? endOfStep(before, after, agent) : last?.cell,
        goal: hasGoal(after, agent) && cellOf(after.goals, agent),
        present: after.present[agent],
        outcome,
        flags,
        events,
        block,
        serves: item >= 0 && numberedItem(recording, after, item),
        moves: (last?.moves ?? 0) + Boolean(flags & MOVED),
      });
      if (events.length) this.marks.add("event");
      if (block) this.marks.add("blocked");
      if (flags & STILL) this.marks.add("still");
      if (flags & STUCK) this.marks.add("stuck");
    }
    this.enterRuns();
  }

  /** A stuck agent's short stands are no entries of their own, but its blocks are. */
  enterRuns() {
    let [lastStay, lastService, lastHappening] = [null, null, null];
    const enter = (entry) => this.entries[this.entries.push(entry) - 1];
    const prolong = (run, key, value, step) => {
      if (!value) return null;
      if (run?.[key] === value) return Object.assign(run, { last: step });
      return enter({ first: step, last: step, [key]: value });
    };
    this.steps.forEach(({ flags, events, block, serves }, step) => {
      lastStay = prolong(lastStay, "stay", flags & STUCK || flags & STILL || flags & IDLE, step);
      if (this.begins(null, step)) lastHappening = enter({ first: step, last: step, events, block });
      else if (block) lastHappening.last = step;
      lastService = prolong(lastService, "serves", serves, step);
    });
  }

  /** As for a `Survey`, but null also stands for blocks, of which like ones in a row are one. */
  begins(kind, step) {
    const [old, { flags, events, block }] = [this.steps[step - 1], this.steps[step]];
    if (kind?.flag) return Boolean(flags & ~old?.flags & kind.flag);
    if (kind) return events.includes(kind.event) || block === kind.event;
    if (events.length) return true;
    return Boolean(block) && !(old?.block === block && !old.events.length);
  }

  /** The entries that have begun by `step`, the latest first. Each is whole, whatever the step. */
  entriesUpTo(step) {
    const end = ({ last }) => Math.min(last, step);
    const begun = this.entries.filter(({ first }) => first <= step);
    return begun.reverse().sort((a, b) => end(b) - end(a));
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
    const isOnItsWay = (at) => steps[at]?.present && isSame(steps[at].goal || [], goal || []);
    let [first, last] = [step, step];
    while (step - first < reach && isOnItsWay(first - 1)) first--;
    while (last - step < reach && isOnItsWay(last) && last + 1 < steps.length) last++;
    return [first, last];
  }
}
