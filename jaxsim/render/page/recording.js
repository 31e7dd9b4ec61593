// The recording that the page holds. docs/formats.md describes its bytes.

const SETTINGS = JSON.parse(document.getElementById("settings").textContent);
const ARRAY_TYPES = {
  "|b1": Uint8Array,
  "|u1": Uint8Array,
  "|i1": Int8Array,
  "<i2": Int16Array,
  "<i4": Int32Array,
  "<f4": Float32Array,
  "<f8": Float64Array,
};
const FIRST_BLOCKED = 2; // of the outcomes
const AHEAD = { 1: [-1, 0], 2: [1, 0], 3: [0, -1], 4: [0, 1] }; // by heading
const NOTHING = { events: -1, outcome: 0 };

async function gunzip(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Undo the differences between frames, and put each value's bytes side by side again. */
function restore(stored, frames, count, width) {
  const bytes = new Uint8Array(frames * count * width);
  const frameBytes = count * width;
  let from = 0;
  for (let start = 0; start < bytes.length; start += frameBytes) {
    for (let plane = 0; plane < width; plane++) {
      for (let to = start + plane; to < start + frameBytes; to += width) {
        bytes[to] = stored[from++] + (start ? bytes[to - frameBytes] : 0);
      }
    }
  }
  return bytes.buffer;
}

class Recording {
  constructor(bytes) {
    let start = bytes.indexOf("\n".charCodeAt(0)) + 1;
    const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
    this.arrays = Object.entries(header.arrays).map(([name, { dtype, shape }]) => {
      const Type = ARRAY_TYPES[dtype];
      const [frames, ...axes] = shape;
      const count = axes.reduce((a, b) => a * b, 1);
      const values = new Type(
        restore(bytes.subarray(start), frames, count, Type.BYTES_PER_ELEMENT),
      );
      start += values.byteLength;
      return { name, values, count, constant: frames === 1 };
    });
    [, this.height, this.width] = header.arrays.walls.shape;
    this.lastStep = header.arrays.positions.shape[0] - 1;
    this.agents = header.arrays.positions.shape[1];
    this.viewRadius = header.view_radius;
    const [ahead, behind, sides, turns] = header.window ?? Array(3).fill(header.view_radius);
    this.window = { ahead, behind, sides, turns };
    this.planeNames = Array.from(
      { length: header.arrays.planes?.shape[1] ?? 0 },
      (_, plane) => header.plane_names[plane] ?? `plane ${plane}`,
    );
    this.countNames = Array.from(
      { length: header.arrays.counts?.shape[1] ?? 0 },
      (_, count) => header.count_names[count] ?? `count ${count}`,
    );
    this.eventSlots = header.arrays.events ? (header.arrays.events.shape[2] ?? 1) : 0;
    this.itemNoun = header.item_noun || "item";
    this.teamNames = header.team_names;
    this.itemNames = header.item_names;
    this.eventNames = header.event_names;
    this.labelName = header.label_name || "label";
    this.itemLabelName = header.item_label_name || "label";
    this.moves = header.moves;
    this.collisions = header.collisions;
    this.forgetRepeats();
  }

  /** Whether a frame shows again the one before, since its world was done. */
  isRepeat(step) {
    const time = this.allFrames("time") ?? [];
    return step > 0 && step < time.length && time[step] === time[step - 1];
  }

  /** What happened in a step that is repeated happened once. */
  forgetRepeats() {
    for (let step = 1; step <= this.lastStep; step++) {
      if (!this.isRepeat(step)) continue;
      for (const { name, values, count, constant } of this.arrays) {
        if (constant || !(name in NOTHING)) continue;
        values.fill(NOTHING[name], step * count, (step + 1) * count);
      }
    }
  }

  /** The flat arrays of one step, by name. One that never changes is always the same object. */
  frame(step) {
    const frame = {};
    for (const { name, values, count, constant } of this.arrays) {
      frame[name] = constant ? values : values.subarray(step * count, (step + 1) * count);
    }
    return frame;
  }

  /** The frames before and after a step. Nothing comes before step 0, which stands in for it. */
  around(step) {
    return [this.frame(Math.max(step - 1, 0)), this.frame(step)];
  }

  /** One array's frames end to end, if the recording has it. */
  allFrames(wanted) {
    return this.arrays.find(({ name }) => name === wanted)?.values;
  }

  /** Where an agent's window lies in a frame: its first row and column from the agent, its size. */
  windowOf({ headings }, agent) {
    const { ahead, behind, sides, turns } = this.window;
    const [down, right] = AHEAD[turns && headings ? headings[agent] : 1];
    const before = (step) => (step ? (step < 0 ? ahead : behind) : sides);
    const length = (step) => (step ? ahead + behind : 2 * sides) + 1;
    return { top: -before(down), left: -before(right), rows: length(down), cols: length(right) };
  }

  /** What the planes hold on a cell, in words. */
  planesAt(step, [row, col]) {
    const { planes } = this.frame(step);
    return this.planeNames.flatMap((name, plane) => {
      const count = planes[(plane * this.height + row) * this.width + col];
      return count ? [count > 1 ? `${name}: ${count}` : name] : [];
    });
  }

  /** Whether two agents ever share a cell. */
  hasCrowds() {
    return this.everShare("positions", ({ present }, agent) => present[agent]);
  }

  /** Whether two items ever do. */
  hasPiles() {
    return this.everShare("items", ({ item_kinds: kinds }, item) => kinds[item] >= 0);
  }

  everShare(name, isShown) {
    const takenAt = new Int32Array(this.height * this.width).fill(-1); // each cell's latest step
    for (let step = 0; step <= this.lastStep; step++) {
      const frame = this.frame(step);
      const cells = frame[name] ?? [];
      for (let i = 0; 2 * i < cells.length; i++) {
        if (!isShown(frame, i)) continue;
        const cell = cells[2 * i] * this.width + cells[2 * i + 1];
        if (takenAt[cell] === step) return true;
        takenAt[cell] = step;
      }
    }
    return false;
  }

  /** Whether agents have headings, and none ever moves in any other direction. */
  drivesForward() {
    if (!this.allFrames("headings")) return false;
    for (let step = 1; step <= this.lastStep; step++) {
      const [before, { positions, present }] = this.around(step);
      for (let i = 0; i < this.agents; i++) {
        if (!before.present[i] || !present[i] || sameCell(positions, before.positions, i)) continue;
        const move = [2 * i, 2 * i + 1].map((at) => positions[at] - before.positions[at]);
        if (!goesForward(move, before.headings[i])) return false;
      }
    }
    return true;
  }

  /** The fractional [row, col] of an agent at `time`, which may lie between two steps. */
  placeOf(agent, time) {
    const [before, after] = [Math.floor(time), Math.ceil(time)].map((step) => this.frame(step));
    return [0, 1].map((axis) => between(before, after, agent, axis, time % 1));
  }
}

/** The step that board and panel both show at `time`: the one whose cells the agents are in. */
function stepAt(time) {
  return Math.round(time);
}

/** One coordinate of an agent that is `share` of the way from one frame to the next. */
function between(before, after, agent, axis, share) {
  const at = 2 * agent + axis;
  if (!before.present[agent]) return after.positions[at];
  const start = before.positions[at];
  // An agent that leaves the grid may be put anywhere, so it moves only if it goes next door.
  const moves = after.present[agent] || isNextDoor(before.positions, after.positions, agent);
  return moves ? start + share * (after.positions[at] - start) : start;
}

/** The same for an item, which glides only to a cell next door. `shown` is one of the frames. */
function itemBetween(before, after, shown, item, axis, share) {
  const at = 2 * item + axis;
  const stays = before.item_kinds[item] >= 0 && after.item_kinds[item] >= 0;
  if (!stays || !isNextDoor(before.items, after.items, item)) return shown.items[at];
  return before.items[at] + share * (after.items[at] - before.items[at]);
}

/** The [row, col] on which an agent ends a step, even one in which it leaves the grid. */
function endOfStep(before, after, agent) {
  return [0, 1].map((axis) => between(before, after, agent, axis, 1));
}

/** Whether a move [down, right] goes the way of a heading. */
function goesForward(move, heading) {
  return move.every((cells, axis) => Math.sign(cells) === AHEAD[heading][axis]);
}

function isNextDoor(cells, others, index) {
  const [row, col] = [2 * index, 2 * index + 1];
  return Math.abs(cells[row] - others[row]) <= 1 && Math.abs(cells[col] - others[col]) <= 1;
}

function sameCell(cells, others, index) {
  return cells[2 * index] === others[2 * index] && cells[2 * index + 1] === others[2 * index + 1];
}

function isSame(cell, other) {
  return cell[0] === other[0] && cell[1] === other[1];
}

function cellOf(cells, index) {
  return [cells[2 * index], cells[2 * index + 1]];
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
