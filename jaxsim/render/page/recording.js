// The recording that the page holds. docs/viewing.md describes its bytes.

const ARRAY_TYPES = { "|b1": Uint8Array, "|i1": Int8Array, "<i2": Int16Array, "<f4": Float32Array };
const OUTCOMES = [
  "waited",
  "moved",
  "blocked by the boundary",
  "blocked by a wall",
  "blocked by an agent",
  "invalid action",
];
const FIRST_BLOCKED = 2;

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
      const count = axes.reduce((a, b) => a * b);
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
    this.teamNames = header.team_names;
    this.itemNames = header.item_names;
  }

  /** The flat arrays of one step, by name. One that never changes is always the same object. */
  frame(step) {
    const frame = {};
    for (const { name, values, count, constant } of this.arrays) {
      frame[name] = constant ? values : values.subarray(step * count, (step + 1) * count);
    }
    return frame;
  }

  /** One array's frames end to end, if the recording has it. */
  allFrames(wanted) {
    return this.arrays.find(({ name }) => name === wanted)?.values;
  }

  /** For each cell, the moves into it ("traffic") or the moves that were "blocked" on it. */
  countMoves(kind) {
    const counts = new Uint32Array(this.height * this.width);
    for (let step = 1; step <= this.lastStep; step++) {
      const before = this.frame(step - 1);
      const { positions, outcome } = this.frame(step);
      for (let i = 0; i < this.agents; i++) {
        const blocked = outcome[i] >= FIRST_BLOCKED;
        const wanted = kind === "blocked" ? blocked : !sameCell(positions, before.positions, i);
        const cell = positions[2 * i] * this.width + positions[2 * i + 1];
        if (wanted && before.present[i]) counts[cell]++;
      }
    }
    return counts;
  }

  /** The cells [row, col] that an agent is on from one step to another, without its waits. */
  path(agent, first, last) {
    const cells = [];
    const [values, count] = [this.allFrames("positions"), 2 * this.agents];
    for (let at = first * count + 2 * agent; at <= last * count + 2 * agent; at += count) {
      const previous = cells.at(-1);
      if (previous?.[0] !== values[at] || previous[1] !== values[at + 1]) {
        cells.push([values[at], values[at + 1]]);
      }
    }
    return cells;
  }
}

function sameCell(cells, others, index) {
  return cells[2 * index] === others[2 * index] && cells[2 * index + 1] === others[2 * index + 1];
}

function cellOf(cells, index) {
  return [cells[2 * index], cells[2 * index + 1]];
}
