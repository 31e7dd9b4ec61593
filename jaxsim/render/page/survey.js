// What happens to all agents, kind by kind.

class Survey {
  // What the page counts, charts and steps through: { name, colour, counts, totals, and the `event`
  // or the `flag` that it stands for }. `counts` and the running `totals` have a number a step.
  kinds = [];
  // The words of the events that are drawn as a star, and as a cross, by their agents' colour.
  starred = new Map();
  departures = new Map();

  constructor(recording) {
    const activity = new Activity(recording);
    Object.assign(this, { recording, activity });
    const events = this.countEvents();
    for (const [event, counts] of events) {
      const colour = namesBlock(event) ? KIND_COLOURS.blocked : KIND_COLOURS.event;
      this.kinds.push({ name: event, event, colour, counts });
    }
    const blocked = [...events.keys()].some(namesBlock) ? "blocked, by any cause" : "blocked";
    for (const [name, flag, colour] of [
      [blocked, BLOCKED, KIND_COLOURS.blocked],
      ["standing still", STILL, KIND_COLOURS.still],
      ["stuck", STUCK, KIND_COLOURS.stuck],
    ]) {
      const counts = activity.counts[flag];
      if (activity.has(flag)) this.kinds.push({ name, flag, colour, counts });
    }
    for (const kind of this.kinds) {
      let total = 0;
      kind.totals = kind.counts.map((count) => (total += count));
    }
  }

  /** By an event's words, how often it happened in each step. It also notes how each is drawn. */
  countEvents() {
    const { recording, activity } = this;
    const events = new Map();
    const note = (looks, colour, event) =>
      looks.set(colour, (looks.get(colour) ?? new Set()).add(event));
    for (let step = 0; step <= recording.lastStep; step++) {
      const [before, after] = recording.around(step);
      const flags = activity.at(step);
      for (let i = 0; i < flags.length; i++) {
        if (!(flags[i] & MAY_HAVE_EVENT)) continue;
        const colour = teamColour(after, i);
        for (const event of eventsOf(recording, before, after, i)) {
          if (!events.has(event)) events.set(event, new Uint32Array(recording.lastStep + 1));
          events.get(event)[step]++;
          if (hasLeft(before, after, i)) note(this.departures, colour, event);
        }
        for (const event of starredEvents(recording, before, after, i)) {
          note(this.starred, colour, event);
        }
      }
    }
    return events;
  }

  // In the next two, a `kind` of null is any event, and one that lasts counts where it begins.

  begins(kind, step) {
    if (kind?.flag) return Boolean(this.activity.gained[step] & kind.flag);
    return (kind ? [kind] : this.kinds).some(({ event, counts }) => event && counts[step]);
  }

  /** Pairs of an agent for which a kind begins in a step, and the words for that. */
  agentsOf(kind, step) {
    const { recording, activity } = this;
    const [old, flags] = [activity.at(step - 1), activity.at(step)];
    const [before, after] = recording.around(step);
    const wordsOf = (agent) => {
      if (kind?.flag) return flags[agent] & ~old[agent] & kind.flag ? [`now ${kind.name}`] : [];
      const events = flags[agent] & MAY_HAVE_EVENT ? eventsOf(recording, before, after, agent) : [];
      return events.filter((event) => !kind || event === kind.event);
    };
    return [...flags.keys()].flatMap((agent) => wordsOf(agent).map((words) => [agent, words]));
  }
}
