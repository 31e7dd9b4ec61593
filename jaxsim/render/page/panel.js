// The words beside the board. Users' names go in only as text, never as markup.

const WINDOW_PIXELS = 352;

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

class Panel {
  constructor(recording) {
    this.recording = recording;
    const kinds = new Set(recording.allFrames("item_kinds"));
    this.itemKinds = [...kinds].filter((kind) => kind >= 0).sort((a, b) => a - b);
    byId("goals-option").hidden = !recording.allFrames("goals");
    const cells = 2 * recording.viewRadius + 1;
    this.window = new Board(byId("window"), recording);
    this.window.outside = WALL;
    this.window.scale = clamp(Math.floor(WINDOW_PIXELS / cells), 1, MAX_SCALE);
    this.window.resize(cells * this.window.scale, cells * this.window.scale);
    byId("surroundings").lastChild.textContent = `Its window, ${cells} × ${cells}`;
    byId("agent").max = recording.agents - 1;
  }

  /** The key to the board, whose cells are `side` pixels wide. */
  showLegend(side) {
    const plain = side < STYLE.LEAST_FOR_SHAPES;
    if (this.legendIsPlain === plain) return;
    this.legendIsPlain = plain;
    const { teamNames, itemNames } = this.recording;
    const frame = this.recording.frame(0);
    const looks = {
      agent: [["agent", 0]],
      blocked: [["blocked", 0]],
      goal: [["goal", 0]],
      arrived: [
        ["arrived", 0],
        ["agent", 0],
      ],
    };
    for (const [state, colour] of byState(frame, side) ? Object.entries(STYLE.STATE_COLOURS) : []) {
      looks[state] = [[state === "goal" ? "goal" : "agent", colour]];
    }
    const teams = frame.teams ? teamNames : [];
    const states = teams.length ? ["blocked"] : ["agent", "blocked"];
    if (frame.goals) states.push("goal", "arrived");
    const entries = [
      ...teams.map((name, team) => [name, [["agent", team % COLOURS.length]]]),
      ...states.map((state) => [state, looks[state]]),
      ...this.itemKinds.map((kind) => [itemNames[kind] ?? "item", [["item", kind]]]),
      ["wall", [["wall"]]],
    ];
    byId("legend").replaceChildren(
      ...entries.map(([name, shapes]) =>
        element("li", drawShapes(plain ? 1 : 40, ...shapes), name),
      ),
    );
  }

  /** Show the key of a kind of heat, and give the pixel for each cell. */
  showHeat(kind) {
    const key = byId("heat-key");
    key.hidden = !kind;
    if (!kind) return null;
    const counts = this.recording.countMoves(kind);
    const most = counts.reduce((a, b) => Math.max(a, b));
    const ramp = kind === "traffic" ? STYLE.TRAFFIC_RAMP : STYLE.BLOCKED_RAMP;
    key.style.backgroundImage = `linear-gradient(to right, ${ramp})`;
    key.textContent = `Up to ${counted(most, "move")} in a cell`;
    const stops = ramp.map(toPixel);
    return Int32Array.from(counts, (count) => {
      const along = Math.sqrt(count / most) * (stops.length - 1);
      return count && blend(stops[Math.floor(along)], stops[Math.ceil(along)], (along % 1) * 256);
    });
  }

  showStep(step) {
    const { height, width, lastStep } = this.recording;
    const { present, outcome } = this.recording.frame(step);
    let [agents, blocked] = [0, 0];
    for (let i = 0; i < present.length; i++) {
      agents += present[i];
      if (present[i] && outcome[i] >= FIRST_BLOCKED) blocked++;
    }
    const numbers = `${counted(agents, "agent")} · ${blocked.toLocaleString("en")} blocked`;
    setText(byId("summary"), `${height} × ${width} · ${numbers}`);
    setText(byId("clock"), `Step ${step} of ${lastStep}`);
  }

  /** `agent` is an index, or null. */
  showAgent(agent, step) {
    byId("hint").hidden = agent !== null;
    byId("details").hidden = agent === null;
    if (agent === null) return;
    const frame = this.recording.frame(step);
    const [row, col] = cellOf(frame.positions, agent);
    const present = frame.present[agent];
    const team = frame.teams?.[agent];
    const inWords = ([row, col]) => `row ${row}, col ${col}`;
    const facts = {
      Team: this.recording.teamNames[team] ?? team?.toString(),
      Label: frame.labels && labelText(frame.labels[agent]),
      Cell: present ? inWords([row, col]) : "off the grid",
      Goal: present && frame.goals && inWords(cellOf(frame.goals, agent)),
      Outcome: step ? OUTCOMES[frame.outcome[agent]] : "none yet",
      Path: `${counted(this.recording.path(agent, 0, step).length - 1, "move")} so far`,
    };
    const known = Object.entries(facts).filter(([, value]) => value);
    byId("facts").replaceChildren(
      ...known.flatMap(([name, value]) => [element("dt", name), element("dd", value)]),
    );
    byId("surroundings").hidden = !present || !this.recording.viewRadius;
    if (byId("surroundings").hidden) return;
    this.window.centreOn(row + 0.5, col + 0.5);
    this.window.draw(step, false);
  }
}
