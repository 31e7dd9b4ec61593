// The key to the board. It lists what the recording has and the present view draws, and no more.

const ICON_PIXELS = 40;

class Legend {
  constructor(recording, survey) {
    Object.assign(this, { recording, survey });
    this.hasWalls = recording.allFrames("walls").includes(1);
    this.hasLabels = recording.allFrames("labels")?.some(Number.isFinite);
    this.teams = new Set();
    this.busyTeams = new Set(); // those with an agent that is not always idle
    this.itemKinds = new Map(); // to whether any item of that kind has a label
    this.takenKinds = new Set();
    const changes = (...names) =>
      recording.arrays.some(({ name, constant }) => names.includes(name) && !constant);
    for (let step = 0; step <= recording.lastStep; step++) {
      const [before, frame] = recording.around(step);
      if (!step || changes("teams", "present", "idle")) {
        frame.teams?.forEach((team, i) => {
          if (frame.present[i]) this.teams.add(team);
          if (frame.present[i] && !frame.idle?.[i]) this.busyTeams.add(team);
        });
      }
      if (!step || changes("item_kinds", "item_labels")) {
        frame.item_kinds?.forEach((kind, i) => {
          if (isTaken(before, frame, i)) this.takenKinds.add(before.item_kinds[i]);
          if (kind < 0 || this.itemKinds.get(kind)) return;
          this.itemKinds.set(kind, Number.isFinite(frame.item_labels?.[i]));
        });
      }
    }
  }

  /** For cells `side` pixels wide, the board's `layers`, a `history` or null, and any `found`. */
  show(side, layers, history, step, found) {
    const plain = side < STYLE.LEAST_FOR_SHAPES;
    const detailed = side >= STYLE.LEAST_FOR_DETAIL;
    const selection = history ? this.selectionEntries(history, step, side) : [];
    if (drawsServices(this.recording, layers)) {
      selection.unshift([`to the ${this.recording.itemNoun} that it serves`, "service", STYLE.INK]);
    }
    if (found) selection.push([found.words, "ring", STYLE.INK]);
    const view = JSON.stringify([plain, detailed, layers, selection]);
    if (view === this.view) return;
    this.view = view;

    const stateColours = byState(this.recording.frame(0), side);
    const shaped = [
      ...(layers.agents ? this.agentEntries(plain, detailed, stateColours) : []),
      ...(layers.stuck && this.survey.activity.has(STUCK) ? [this.stuckEntry(plain)] : []),
      ...this.goalEntries(layers, plain, stateColours),
      ...(layers.items ? this.itemEntries(plain, detailed) : []),
      ...(layers.items ? this.recording.planeNames.map((name, i) => [name, ["plane", i]]) : []),
      ...(this.hasWalls ? [["wall", ["wall"]]] : []),
    ];
    const entries = [
      ...shaped.map(([name, ...shapes]) => [name, drawShapes(plain ? 1 : ICON_PIXELS, ...shapes)]),
      ...selection.map(([name, ...look]) => [name, selectionIcon(...look)]),
    ];
    byId("legend").replaceChildren(...entries.map(([name, icon]) => element("li", icon, name)));
  }

  /** The colour of the first agent that has a flag, so that an icon shows a true example. */
  colourOfFirst(flag) {
    const [step, agent] = this.survey.activity.firstWith(flag);
    return teamColour(this.recording.frame(step), agent);
  }

  // An entry is [name, ...shapes].

  agentEntries(plain, detailed, stateColours) {
    const { recording, survey } = this;
    const teams = [...this.teams].sort((a, b) => a - b);
    const entries = teams.map((team) => [
      teamName(recording, team),
      ["agent", team % COLOURS.length],
      ...(this.busyTeams.has(team) ? [] : [["idle"]]),
    ]);
    const colour = (teams[0] ?? STATES.agent) % COLOURS.length;
    const agent = ["agent", colour];
    if (!teams.length) entries.push(["agent", agent]);
    // A team that is always idle already stands for that.
    if (survey.activity.has(IDLE) && this.busyTeams.size === teams.length) {
      entries.push(["idle", ["agent", this.colourOfFirst(IDLE)], ["idle"]]);
    }
    if (!plain && recording.allFrames("headings")) {
      entries.push(["facing up", agent, ["arrow", 1]]);
    }
    if (detailed && this.hasLabels) {
      entries.push([`agent's ${recording.labelName}`, agent, ["label", ["1", STYLE.WHITE]]]);
    }
    if (survey.activity.has(BLOCKED)) {
      const ringed = ["blocked", this.colourOfFirst(BLOCKED)];
      entries.push(["blocked", stateColours ? ["agent", STATES.blocked] : ringed]);
    }
    if (detailed && (this.hasCrowds ??= recording.hasCrowds())) {
      entries.push(["several agents", ["crowd", (teams.at(-1) ?? 1) % COLOURS.length], agent]);
    }
    for (const [own, events] of detailed ? survey.starred : []) {
      entries.push([[...events].join(", "), ["agent", own], ["star"]]);
    }
    for (const [own, events] of plain ? [] : survey.departures) {
      const reasons = [...events].filter((event) => event !== LEFT);
      entries.push([reasons.length ? `${LEFT}: ${reasons.join(", ")}` : LEFT, ["gone", own]]);
    }
    return entries;
  }

  stuckEntry(plain) {
    const agent = plain ? [] : [["agent", this.colourOfFirst(STUCK)]];
    return [`stuck: ${STUCK_STEPS} steps or more on one cell`, ["stuck"], ...agent];
  }

  goalEntries(layers, plain, stateColours) {
    if (!this.recording.allFrames("goals")) return [];
    const [team = 0] = this.teams;
    const goal = ["goal", stateColours ? STATES.goal : team % COLOURS.length];
    const entries = layers.goals ? [["goal", goal]] : [];
    if (!this.survey.activity.has(ON_GOAL)) return entries;
    if (stateColours && layers.agents) entries.push(["arrived", ["agent", STATES.arrived]]);
    if (!plain && layers.goals) {
      const own = this.colourOfFirst(ON_GOAL);
      entries.push(["arrived", ["arrived", own], ...(layers.agents ? [["agent", own]] : [])]);
    }
    return entries;
  }

  itemEntries(plain, detailed) {
    const { itemNames, itemLabelName } = this.recording;
    const kinds = [...this.itemKinds].sort(([a], [b]) => a - b);
    const entries = kinds.flatMap(([kind, labelled]) => {
      const name = itemNames[kind] ?? (kinds.length > 1 ? `item ${kind}` : "item");
      const [, ink] = STYLE.ITEMS[kind % STYLE.ITEMS.length];
      const entry =
        detailed && labelled
          ? [`${name}, with its ${itemLabelName}`, ["item", kind], ["label", ["1", ink]]]
          : [name, ["item", kind]];
      const taken = [`${name}, just taken`, ["taken", kind]];
      return !plain && this.takenKinds.has(kind) ? [entry, taken] : [entry];
    });
    if (detailed && (this.hasPiles ??= this.recording.hasPiles())) {
      const [[kind]] = kinds;
      const [, ink] = STYLE.ITEMS[kind % STYLE.ITEMS.length];
      const count = pileText(2, this.recording.allFrames("item_labels"));
      entries.push(["how many are on one cell", ["item", kind], ["label", [count, ink]]]);
    }
    return entries;
  }

  /** Entries [name, one of `LINES` or "mark", colour]. */
  selectionEntries(history, step, side) {
    const { steps, marks } = history;
    const { present, goal, moves } = steps[step];
    const leg = history.legAt(step);
    const colour = highlightColour(history, step, side);
    const [past, future] = goal
      ? ["its way so far to this goal", "its way from here"]
      : [`its last ${PATH_REACH} steps`, `its next ${PATH_REACH} steps`];
    const onSlider = (kind, words) => [
      marks.has(kind),
      `${words}, on the slider`,
      "mark",
      KIND_COLOURS[kind],
    ];
    const all = [
      onSlider("event", "its events"),
      onSlider("blocked", "its blocks"),
      onSlider("still", "standing still"),
      onSlider("stuck", "stuck"),
      [leg, "selected agent", "ring", colour],
      [present && goal, "its goal", "goal", colour],
      [present && this.recording.viewRadius, "its window", "window", STYLE.INK],
      [leg && steps[leg[1]].moves > moves, future, "future", STYLE.INK],
      [leg && steps[leg[0]].moves < moves, past, "past", STYLE.INK],
    ];
    return all.filter(([drawn]) => drawn).map(([, ...entry]) => entry);
  }
}

function teamName(recording, team) {
  return recording.teamNames[team] ?? `team ${team}`;
}

function selectionIcon(look, colour) {
  const canvas = drawShapes(ICON_PIXELS);
  const pen = canvas.getContext("2d");
  if (look === "ring") pen.arc(20, 20, 16, 0, 2 * Math.PI);
  else if (look === "goal" || look === "window") pen.rect(5, 5, 30, 30);
  else [2, 38].forEach((x) => pen.lineTo(x, 20));
  if (look === "mark") Object.assign(pen, { fillStyle: colour }).fillRect(16, 8, 8, 24);
  else strokeLine(pen, LINES[look], colour, 3);
  return canvas;
}
