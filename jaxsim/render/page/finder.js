// Stepping from one event to the next: those of the selected agent, or else those of all.

const AGENTS_LINKED = 8; // for each event of a step

class Finder {
  found = null; // with no agent selected, the last find: { step, agents, cells, words }

  constructor(recording, survey) {
    Object.assign(this, { recording, survey });
    const options = survey.kinds.map(({ name }) => new Option(name));
    byId("kind").append(new Option("any event"), ...options);
    byId("finder").hidden = !options.length;
  }

  /** One of the survey's kinds, or null for any event. */
  get kind() {
    return this.survey.kinds[byId("kind").selectedIndex - 1] ?? null;
  }

  /** The nearest step after (1) or before (-1) `step` in which the kind begins, or null. */
  nearest(history, step, way) {
    const [source, kind] = [history ?? this.survey, this.kind];
    for (let at = step + way; at >= 0 && at <= this.recording.lastStep; at += way) {
      if (source.begins(kind, at)) return at;
    }
    return null;
  }

  /** The same, and it notes whom it found. */
  find(history, from, way) {
    const step = this.nearest(history, from, way);
    if (step === null || history) return step;
    const agents = this.survey.agentsOf(this.kind, step);
    const [before, after] = this.recording.around(step);
    const cells = agents.map(([agent]) => endOfStep(before, after, agent));
    this.found = { step, agents, cells, words: `found: ${this.kind?.name ?? "an event"}` };
    return step;
  }

  /** A find lasts while its step is shown and no agent is selected. */
  forgetUnless(history, step) {
    if (history || step !== this.found?.step) this.found = null;
  }

  show(history, step) {
    const inputs = [history, step, this.kind, this.found];
    if (inputs.every((input, i) => input === this.shown?.[i])) return;
    this.shown = inputs;
    setText(byId("kind").options[0], history ? "its events, blocks" : "any event");
    byId("earlier").setAttribute("aria-disabled", this.nearest(history, step, -1) === null);
    byId("later").setAttribute("aria-disabled", this.nearest(history, step, 1) === null);
    const byWords = new Map();
    for (const [agent, words] of this.found?.agents ?? []) {
      if (!byWords.has(words)) byWords.set(words, []);
      byWords.get(words).push(agent);
    }
    setTerms(
      byId("found"),
      [...byWords].map(([words, agents]) => [words, agentLinks(agents)]),
    );
  }
}

function agentLinks(agents) {
  const linked = agents.slice(0, AGENTS_LINKED);
  const links = linked.flatMap((agent, at) => [at ? ", " : "", link(agent, { agent })]);
  const others = agents.length - linked.length;
  const rest = others ? ` and ${NUMBERS.format(others)} more` : "";
  return [agents.length > 1 ? "agents " : "agent ", ...links, rest];
}
