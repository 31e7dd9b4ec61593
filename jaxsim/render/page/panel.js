// The words beside the board: how the world stands, and what happened to the selected agent.

const WINDOW_PIXELS = 352;
const ENTRIES_SHOWN = 6;
const MOST_BLOCKERS = 4; // a longer list tells no more than "an agent"

class Panel {
  constructor(recording, survey) {
    Object.assign(this, { recording, survey });
    const { ahead, behind, sides } = recording.window;
    const [rows, cols] = [ahead + behind + 1, 2 * sides + 1];
    this.window = new Board(byId("window"), recording);
    this.window.scale = clamp(Math.floor(WINDOW_PIXELS / Math.max(rows, cols)), 1, MAX_SCALE);
    this.window.resize(cols * this.window.scale, rows * this.window.scale);
    byId("surroundings").lastChild.textContent = `Its window, ${rows} × ${cols}`;
    byId("totals").parentNode.hidden = !survey.kinds.length;
  }

  showStep(step) {
    const { height, width, lastStep } = this.recording;
    const { activity, kinds } = this.survey;
    const agents = this.recording.frame(step).present.reduce((sum, present) => sum + present);
    const count = (flag, words) => `${NUMBERS.format(activity.counts[flag][step])} ${words}`;
    const parts = [
      `${height} × ${width}`,
      counted(agents, "agent"),
      count(BLOCKED, "blocked"),
      count(STILL, "standing still"),
      ...(activity.has(STUCK) ? [count(STUCK, "stuck")] : []),
    ];
    setText(byId("summary"), parts.join(" · "));
    setText(byId("clock"), `Step ${step} of ${lastStep}`);
    const total = ({ flag, totals }) =>
      flag & (STILL | STUCK) ? counted(totals[step], "step") : NUMBERS.format(totals[step]);
    setTerms(
      byId("totals"),
      kinds.map((kind) => [kind.name, total(kind)]),
    );
    listServices(this.recording, this.recording.frame(step));
  }

  /** Say how to select an agent, or which numbers there are if a wrong one was typed. */
  showHint(wrong) {
    const last = this.recording.agents - 1;
    const range = last ? `Agents are numbered from 0 to ${last}.` : "The only agent is number 0.";
    setText(byId("hint"), wrong ? range : "Click an agent, or type its number.");
    byId("hint").classList.toggle("wrong", wrong);
    byId("agent").setAttribute("aria-invalid", wrong);
  }

  /** `history` is the selected agent's, or null. */
  showAgent(history, step) {
    byId("hint").hidden = history !== null;
    byId("details").hidden = history === null;
    if (history === null) return;
    setTerms(byId("facts"), this.facts(history, step));
    const latest = history.entriesUpTo(step).slice(0, ENTRIES_SHOWN);
    setTerms(
      byId("history"),
      latest.map((entry) => [stepsLink(entry), this.words(history.agent, entry)]),
    );

    const { present, cell } = history.steps[step];
    byId("surroundings").hidden = !present || !this.recording.viewRadius;
    if (byId("surroundings").hidden) return;
    const { top, left, rows, cols } = this.recording.windowOf(
      this.recording.frame(step),
      history.agent,
    );
    const { canvas, scale } = this.window;
    if (canvas.width !== cols * scale) this.window.resize(cols * scale, rows * scale);
    this.window.centreOn(cell[0] + top + rows / 2, cell[1] + left + cols / 2);
    this.window.draw(step, { agents: true, items: true });
  }

  /** In play the details only grow, so that the controls below them keep still. */
  holdHeight(playing) {
    const details = byId("details");
    details.style.minHeight = playing ? `${details.offsetHeight}px` : "";
  }

  /** Pairs of a name and its value. */
  facts(history, step) {
    const { agent, steps } = history;
    const { recording } = this;
    const frame = recording.frame(step);
    const { present, cell, goal, serves } = steps[step];
    if (!cell) return [["Cell", steps.at(-1).cell ? "not yet on the grid" : "never on the grid"]];
    const facts = [
      ["Kind", frame.teams && teamName(recording, frame.teams[agent])],
      [capitalized(recording.labelName), frame.labels && labelText(frame.labels[agent])],
      ["Cell", present ? cellWords(cell) : "off the grid"],
      ["Facing", present && frame.headings && STYLE.HEADINGS[frame.headings[agent]][0]],
      ["Goal", present && goal && cellWords(goal)],
      ["Serves", serves && itemWords(recording, frame, frame.assigned[agent])],
      ["Outcome", this.outcome(history, step)],
      ["So far", tally(history, step).map((line) => element("div", line))],
      ["Longest stuck", longestStuck(history.entries)],
    ];
    return facts.filter(([, value]) => value);
  }

  outcome(history, step) {
    const { present, events, block, flags, outcome } = history.steps[step];
    if (!present) {
      const left = history.departureBy(step);
      const all = [...history.steps[left].events, history.steps[left].block];
      const reasons = all.filter((words) => words && words !== LEFT);
      return `${reasons.join("; ") || LEFT} at step ${left}`;
    }
    if (events.length || block) {
      return this.words(history.agent, { first: step, last: step, events, block });
    }
    if (!step) return "none yet";
    if (this.recording.isRepeat(step)) return "none, since the episode is over";
    const motion = (flags & MOVED && "moved") || (flags & TURNED && "turned");
    if (flags & IDLE) return motion ? `${motion} while idle` : "idle";
    if (motion) return motion;
    if (flags & ON_GOAL) return "rested on its goal";
    return flags & STILL ? "stood still" : OUTCOMES[outcome];
  }

  /** What happened to an agent in the steps of an entry, as text and links. */
  words(agent, { first, last, events, block, stay, serves }) {
    if (serves) return [`serves ${serves}`];
    if (stay) return [stayWords(stay, last - first + 1)];
    if (!block) return [events.join("; ")];
    const blockers = block === OUTCOMES[BY_AN_AGENT] ? this.blockersIn(agent, first, last) : [];
    const named = blockers.flatMap((other, at) => [
      at ? (at + 1 < blockers.length ? ", " : " or ") : "blocked by agent ",
      link(other, { agent: other }),
    ]);
    const known = blockers.length && blockers.length <= MOST_BLOCKERS;
    return [...events.map((event) => `${event}; `), ...(known ? named : [block])];
  }

  /** Who can have blocked an agent in any of some steps. Play asks for the same steps again. */
  blockersIn(agent, first, last) {
    if (this.blockers?.agent !== agent) this.blockers = { agent, byStep: [] };
    const all = new Set();
    for (let step = first; step <= last && all.size <= MOST_BLOCKERS; step++) {
      const blockers = (this.blockers.byStep[step] ??= blockersOf(this.recording, step, agent));
      if (!blockers.length) return [];
      blockers.forEach((other) => all.add(other));
    }
    return [...all].sort((a, b) => a - b);
  }
}

function stepsLink({ first, last }) {
  return link(first === last ? `Step ${first}` : `Steps ${first}–${last}`, { step: first });
}

function stayWords(flag, steps) {
  const words = { [STUCK]: "stuck", [STILL]: "stood still", [IDLE]: "idle" };
  return `${words[flag]} for ${counted(steps, "step")}`;
}

function longestStuck(entries) {
  const length = ({ first, last }) => last - first + 1;
  const stuck = entries.filter(({ stay }) => stay === STUCK);
  const [longest] = stuck.sort((a, b) => length(b) - length(a));
  if (!longest) return null;
  const { first } = longest;
  return [`${counted(length(longest), "step")}, from `, link(`step ${first}`, { step: first })];
}

/** Lines that count what an agent did up to a step. Each block is in one, by its cause. */
function tally({ steps }, step) {
  const past = steps.slice(0, step + 1);
  const times = (count) => ["once", "twice"][count - 1] ?? counted(count, "time");
  const linesOf = (names) => {
    const counts = new Map();
    for (const name of names) if (name) counts.set(name, (counts.get(name) ?? 0) + 1);
    return [...counts].map(([name, count]) => `${name} ${times(count)}`);
  };
  const lineOf = (flag, words) => {
    const count = past.filter(({ flags }) => flags & flag).length;
    return count ? [words(count)] : [];
  };
  return [
    counted(steps[step].moves, "move"),
    ...lineOf(TURNED, (count) => counted(count, "turn")),
    ...linesOf(past.flatMap(({ events }) => events)),
    ...linesOf(past.map(({ block }) => block)),
    ...lineOf(STILL, (count) => stayWords(STILL, count)),
    ...lineOf(IDLE, (count) => stayWords(IDLE, count)),
  ];
}
