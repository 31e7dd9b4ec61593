// Draws a part of the map on a canvas. It writes the pixels itself, since a canvas call for each
// of 10,000 agents is too slow without a graphics card.

const MAX_SCALE = 128; // pixels a cell; also the margin that spares sprites any clipping
const BACKDROP = toPixel("#eef0f3");
const [FLOOR, GRID, WALL] = [STYLE.FLOOR, STYLE.GRID, STYLE.WALL].map(toPixel);

class Board {
  scale = 1; // canvas pixels a cell
  left = 0; // where the map's corner is, in canvas pixels
  top = 0;
  heat = null; // a pixel for each cell, or 0
  outside = BACKDROP;

  constructor(canvas, recording) {
    Object.assign(this, { canvas, recording, pen: canvas.getContext("2d", { alpha: false }) });
  }

  resize(width, height) {
    Object.assign(this.canvas, { width, height });
    this.stride = width + 2 * MAX_SCALE;
    this.image = new ImageData(this.stride, height + 2 * MAX_SCALE);
    this.pixels = new Int32Array(this.image.data.buffer);
    this.ground = new Int32Array(this.pixels.length);
    this.groundInputs = [];
    this.sprites = null;
  }

  /** The largest scale that shows the whole map. */
  get fittingScale() {
    const { canvas, recording } = this;
    const scale = 0.97 * Math.min(canvas.width / recording.width, canvas.height / recording.height);
    return Math.min(scale > 6 ? Math.floor(scale) : scale, MAX_SCALE);
  }

  fit() {
    this.scale = this.fittingScale;
    this.centreOn(this.recording.height / 2, this.recording.width / 2);
  }

  centreOn(row, col) {
    this.left = Math.round(this.canvas.width / 2 - col * this.scale);
    this.top = Math.round(this.canvas.height / 2 - row * this.scale);
  }

  /** Some of the map always stays in view. */
  pan(x, y) {
    const { canvas, recording, scale } = this;
    const kept = (corner, side, cells) => clamp(corner, side / 4 - cells * scale, (3 * side) / 4);
    this.left = kept(this.left + x, canvas.width, recording.width);
    this.top = kept(this.top + y, canvas.height, recording.height);
  }

  /** The point (x, y) of the canvas keeps showing the same place. */
  zoom(factor, x = this.canvas.width / 2, y = this.canvas.height / 2) {
    const [row, col] = this.placeAt(x, y);
    this.scale = clamp(this.scale * factor, this.fittingScale / 2, MAX_SCALE);
    this.pan(x - col * this.scale - this.left, y - row * this.scale - this.top);
  }

  /** The fractional [row, col] under a point of the canvas. */
  placeAt(x, y) {
    return [(y - this.top) / this.scale, (x - this.left) / this.scale];
  }

  /** Draw the world at `time`, which lies between two steps while agents move. */
  draw(time, showGoals) {
    const before = this.recording.frame(Math.floor(time));
    const after = this.recording.frame(Math.ceil(time));
    const side = Math.max(Math.round(this.scale), 1);
    if (this.sprites?.side !== side) this.sprites = new Sprites(side, this.stride);
    this.paintGround(before.walls);
    this.pixels.set(this.ground);
    if (before.items) this.drawItems(before);
    if (before.goals && showGoals) this.drawGoals(before, after);
    this.drawAgents(before, after, time % 1);
    this.pen.putImageData(this.image, -MAX_SCALE, -MAX_SCALE);
  }

  /** The index of the top left pixel of a cell, or -1 if the cell is out of sight. */
  cornerOf(row, col) {
    const x = Math.floor(this.left + col * this.scale + 0.5);
    const y = Math.floor(this.top + row * this.scale + 0.5);
    const { image, sprites } = this;
    if (x <= -sprites.side || x >= image.width - 2 * MAX_SCALE) return -1;
    if (y <= -sprites.side || y >= image.height - 2 * MAX_SCALE) return -1;
    return (y + MAX_SCALE) * this.stride + x + MAX_SCALE;
  }

  paintGround(walls) {
    const { scale, left, top, heat, stride, ground, outside } = this;
    const inputs = [walls, scale, left, top, heat];
    if (inputs.every((input, i) => input === this.groundInputs[i])) return;
    this.groundInputs = inputs;
    const { height, width } = this.recording;
    const cellsAlong = (length, corner) =>
      Int32Array.from({ length: length + 1 }, (_, at) => Math.floor((at + 0.5 - corner) / scale));
    const [rows, cols] = [cellsAlong(this.canvas.height, top), cellsAlong(this.canvas.width, left)];
    const lined = scale >= STYLE.LEAST_FOR_DETAIL;
    for (let y = 0; y < rows.length - 1; y++) {
      const row = rows[y];
      const start = (y + MAX_SCALE) * stride + MAX_SCALE;
      const onLine = lined && rows[y + 1] !== row;
      if (rows[y - 1] === row && !onLine) {
        ground.copyWithin(start, start - stride, start - stride + cols.length);
        continue;
      }
      for (let x = 0; x < cols.length - 1; x++) {
        const col = cols[x];
        const cell = row * width + col;
        let pixel = FLOOR;
        if (row < 0 || row >= height || col < 0 || col >= width) pixel = outside;
        else if (heat?.[cell]) pixel = heat[cell];
        else if (walls[cell]) pixel = WALL;
        else if (onLine || (lined && cols[x + 1] !== col)) pixel = GRID;
        ground[start + x] = pixel;
      }
    }
  }

  drawItems({ items, item_kinds: kinds, item_labels: labels }) {
    const { pixels, sprites } = this;
    for (let i = kinds.length - 1; i >= 0; i--) {
      const corner = kinds[i] < 0 ? -1 : this.cornerOf(items[2 * i], items[2 * i + 1]);
      if (corner < 0) continue;
      stamp(pixels, corner, sprites.get("item", kinds[i]));
      if (labels && sprites.side >= STYLE.LEAST_FOR_DETAIL) {
        const [, ink] = STYLE.ITEMS[kinds[i] % STYLE.ITEMS.length];
        stamp(pixels, corner, sprites.label(labels[i], ink));
      }
    }
  }

  drawGoals(before, after) {
    const { goals, present } = before;
    const { pixels, sprites } = this;
    const common = byState(before, sprites.side) && sprites.get("goal", STYLE.STATE_COLOURS.goal);
    for (let i = present.length - 1; i >= 0; i--) {
      const corner = present[i] ? this.cornerOf(goals[2 * i], goals[2 * i + 1]) : -1;
      if (corner < 0) continue;
      const shape = hasArrived(before, after, i) ? "arrived" : "goal";
      stamp(pixels, corner, common || sprites.get(shape, colourIndex(before, i)));
    }
  }

  drawAgents(before, after, share) {
    const { pixels, sprites } = this;
    const detailed = sprites.side >= STYLE.LEAST_FOR_DETAIL;
    // Large sprites are dear, so of the agents on one spot only the lowest index is drawn.
    const spots = new Map();
    for (let i = before.present.length - 1; i >= 0; i--) {
      if (!before.present[i]) continue;
      const corner = this.cornerOf(
        between(before, after, 2 * i, share),
        between(before, after, 2 * i + 1, share),
      );
      if (corner < 0) continue;
      const blocked = after.outcome[i] >= FIRST_BLOCKED;
      if (detailed) {
        const under = spots.get(corner);
        spots.set(corner, { agent: i, blocked: blocked || under?.blocked, under: under?.agent });
      } else if (byState(before, sprites.side)) {
        const states = STYLE.STATE_COLOURS;
        const colour = hasArrived(before, after, i) ? states.arrived : states.agent;
        stamp(pixels, corner, sprites.get("agent", blocked ? states.blocked : colour));
      } else {
        stamp(pixels, corner, sprites.get(blocked ? "blocked" : "agent", colourIndex(before, i)));
      }
    }
    for (const [corner, { agent, blocked, under }] of spots) {
      if (under !== undefined) {
        stamp(pixels, corner, sprites.get("crowd", colourIndex(before, under)));
      }
      stamp(pixels, corner, sprites.get(blocked ? "blocked" : "agent", colourIndex(before, agent)));
      if (before.labels) stamp(pixels, corner, sprites.label(before.labels[agent], STYLE.WHITE));
    }
  }

  /** Over the drawn world: an agent's path, window and goal. */
  highlight(agent, time) {
    const { pen, scale, recording } = this;
    const before = recording.frame(Math.floor(time));
    const colour = scale < STYLE.LEAST_FOR_SHAPES ? STYLE.INK : COLOURS[colourIndex(before, agent)];
    const [row, col] = placeOf(recording, agent, time);
    const point = ([row, col]) => [this.left + (col + 0.5) * scale, this.top + (row + 0.5) * scale];
    const thin = clamp(scale / 20, 1.25 * devicePixelRatio, 2 * devicePixelRatio);
    const stroke = (trace, strokeStyle, lineWidth, dashes = []) => {
      pen.beginPath();
      trace();
      // A white edge parts the line from whatever lies under it.
      for (const [style, edge] of [
        [STYLE.WHITE, thin],
        [strokeStyle, 0],
      ]) {
        Object.assign(pen, { strokeStyle: style, lineWidth: lineWidth + edge });
        pen.lineJoin = pen.lineCap = "round";
        pen.setLineDash(dashes);
        pen.stroke();
      }
    };
    const line = (cells) => () => cells.forEach((cell) => pen.lineTo(...point(cell)));
    const box = (cell, side) => () =>
      pen.rect(...point(cell).map((at) => at - side / 2), side, side);
    const ring = Math.max(0.55 * scale, 5 * thin);

    const past = [...recording.path(agent, 0, Math.floor(time)), [row, col]];
    const future = [[row, col], ...recording.path(agent, Math.ceil(time), recording.lastStep)];
    stroke(line(future), STYLE.INK, thin, [2 * thin, 3 * thin]);
    stroke(line(past), STYLE.INK, 1.6 * thin);
    if (!before.present[agent]) return;
    if (recording.viewRadius) {
      stroke(box([row, col], (2 * recording.viewRadius + 1) * scale), STYLE.INK, thin / 1.5);
    }
    if (before.goals) stroke(box(cellOf(before.goals, agent), 1.7 * ring), colour, 2 * thin);
    stroke(() => pen.arc(...point([row, col]), ring, 0, 2 * Math.PI), colour, 1.5 * thin);
  }
}

function hasArrived({ goals, positions }, after, agent) {
  return goals && sameCell(goals, positions, agent) && sameCell(goals, after.positions, agent);
}

/** One coordinate of an agent that is `share` of the way through a step. */
function between(before, after, index, share) {
  const start = before.positions[index];
  // An agent that leaves the grid may be put anywhere, so it moves only if it goes next door.
  const change = after.positions[index] - start;
  return after.present[index >> 1] || Math.abs(change) <= 1 ? start + share * change : start;
}

function placeOf(recording, agent, time) {
  const [before, after] = [Math.floor(time), Math.ceil(time)].map((step) => recording.frame(step));
  return [0, 1].map((axis) => between(before, after, 2 * agent + axis, time % 1));
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
