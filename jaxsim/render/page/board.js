// Draws a part of the map on a canvas. It writes the pixels itself, since a canvas call for each
// of 10,000 agents is too slow without a graphics card.

const MAX_SCALE = 128; // pixels a cell; also the margin that spares sprites any clipping
const BACKDROP = toPixel("#eef0f3");
const [FLOOR, GRID, WALL] = [STYLE.FLOOR, STYLE.GRID, STYLE.WALL].map(toPixel);
const PLANES = STYLE.PLANE_COLOURS.map(toPixel);

class Board {
  scale = 1; // canvas pixels a cell
  left = 0; // where the map's corner is, in canvas pixels
  top = 0;
  heat = null; // a pixel for each cell, or 0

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

  /** The [row, col] under a point of the canvas, or null if that is off the map. */
  cellAt(x, y) {
    const [row, col] = this.placeAt(x, y).map(Math.floor);
    const { height, width } = this.recording;
    return row >= 0 && row < height && col >= 0 && col < width ? [row, col] : null;
  }

  /**
   * Draw the `layers` that are true. While agents move, `time` lies between two steps. The layer
   * `stuck` needs the `flags` of that step's activity.
   */
  draw(time, layers, flags) {
    const [before, frame] = this.recording.around(stepAt(time));
    const side = Math.max(Math.round(this.scale), 1);
    if (this.sprites?.side !== side) this.sprites = new Sprites(side, this.stride);
    this.paintGround(frame.walls, layers.items ? frame.planes : undefined);
    this.pixels.set(this.ground);
    const plain = side < STYLE.LEAST_FOR_SHAPES;
    if (layers.stuck && !plain) this.drawStuck(frame, flags);
    const piles = frame.items && layers.items ? this.drawItems(before, frame, time) : [];
    if (frame.goals && layers.goals) this.drawGoals(before, frame);
    this.labelItems(frame, piles);
    if (layers.agents) {
      if (!plain) this.drawDepartures(before, frame);
      this.drawAgents(before, frame, time);
    }
    // A plain agent fills its cell, and would cover the mark.
    if (layers.stuck && plain) this.drawStuck(frame, flags);
    this.pen.putImageData(this.image, -MAX_SCALE, -MAX_SCALE);
  }

  /** Show again what `draw` put in the square around a point of the canvas. */
  uncover(x, y, side) {
    const [left, top] = [x, y].map((at) => Math.round(at - side / 2) + MAX_SCALE);
    this.pen.putImageData(this.image, -MAX_SCALE, -MAX_SCALE, left, top, side, side);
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

  paintGround(walls, planes) {
    const { scale, left, top, heat, stride, ground } = this;
    const inputs = [walls, planes?.byteOffset, scale, left, top, heat];
    if (inputs.every((input, i) => input === this.groundInputs[i])) return;
    this.groundInputs = inputs;
    const { height, width } = this.recording;
    const cellsAlong = (length, corner) =>
      Int32Array.from({ length: length + 1 }, (_, at) => Math.floor((at + 0.5 - corner) / scale));
    const [rows, cols] = [cellsAlong(this.canvas.height, top), cellsAlong(this.canvas.width, left)];
    const colours = new Int32Array(planes ? walls.length : 0);
    planes?.forEach((count, at) => {
      if (count) colours[at % walls.length] = PLANES[Math.floor(at / walls.length) % PLANES.length];
    });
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
        if (row < 0 || row >= height || col < 0 || col >= width) pixel = BACKDROP;
        else if (heat?.[cell]) pixel = heat[cell];
        else if (walls[cell]) pixel = (planes && colours[cell]) || WALL;
        else if (onLine || (lined && cols[x + 1] !== col)) pixel = GRID;
        else if (planes && colours[cell]) pixel = colours[cell];
        ground[start + x] = pixel;
      }
    }
  }

  drawStuck({ positions }, flags) {
    for (let i = 0; i < flags.length; i++) {
      const corner = flags[i] & STUCK ? this.cornerOf(positions[2 * i], positions[2 * i + 1]) : -1;
      if (corner >= 0) stamp(this.pixels, corner, this.sprites.get("stuck", 0));
    }
  }

  /** Where cells are large enough for labels, it gives each spot's top item and their count. */
  drawItems(before, frame, time) {
    const { pixels, sprites, recording } = this;
    const { items, item_kinds: kinds } = frame;
    const piles = new Map();
    const [from, to] = [Math.floor(time), Math.ceil(time)].map((step) => recording.frame(step));
    const fixed = from.items === to.items;
    const along = (i, axis) =>
      fixed ? items[2 * i + axis] : itemBetween(from, to, frame, i, axis, time % 1);
    for (let i = kinds.length - 1; i >= 0; i--) {
      if (isTaken(before, frame, i) && sprites.side >= STYLE.LEAST_FOR_SHAPES) {
        const corner = this.cornerOf(...cellOf(before.items, i));
        if (corner >= 0) stamp(pixels, corner, sprites.get("taken", before.item_kinds[i]));
      }
      const corner = kinds[i] < 0 ? -1 : this.cornerOf(along(i, 0), along(i, 1));
      if (corner < 0) continue;
      stamp(pixels, corner, sprites.get("item", kinds[i]));
      if (sprites.side >= STYLE.LEAST_FOR_DETAIL) {
        piles.set(corner, { item: i, count: (piles.get(corner)?.count ?? 0) + 1 });
      }
    }
    return piles;
  }

  labelItems({ item_kinds: kinds, item_labels: labels }, piles) {
    for (const [corner, { item, count }] of piles) {
      const text = count > 1 ? pileText(count, labels) : labelText(labels?.[item]);
      const [, ink] = STYLE.ITEMS[kinds[item] % STYLE.ITEMS.length];
      if (text) stamp(this.pixels, corner, this.sprites.label(text, ink));
    }
  }

  drawGoals(before, frame) {
    const { goals, positions, present } = frame;
    const { pixels, sprites } = this;
    const plain = sprites.side < STYLE.LEAST_FOR_SHAPES;
    const common = byState(frame, sprites.side) && sprites.get("goal", STATES.goal);
    const put = (cells, agent, shape) => {
      const corner = this.cornerOf(cells[2 * agent], cells[2 * agent + 1]);
      if (corner < 0) return;
      stamp(pixels, corner, common || sprites.get(shape, colourIndex(frame, agent)));
    };
    for (let i = present.length - 1; i >= 0; i--) {
      const there = !plain && isOnGoal(before, frame, i);
      if (there) put(positions, i, "arrived");
      if (hasGoal(frame, i) && !(there && sameCell(goals, positions, i))) put(goals, i, "goal");
    }
  }

  drawDepartures(before, frame) {
    for (let i = frame.present.length - 1; i >= 0; i--) {
      const corner = hasLeft(before, frame, i) ? this.cornerOf(...endOfStep(before, frame, i)) : -1;
      if (corner >= 0) stamp(this.pixels, corner, this.sprites.get("gone", colourIndex(frame, i)));
    }
  }

  drawAgents(before, frame, time) {
    const { pixels, sprites, recording } = this;
    const [from, to] = [Math.floor(time), Math.ceil(time)].map((step) => recording.frame(step));
    const share = time % 1;
    const detailed = sprites.side >= STYLE.LEAST_FOR_DETAIL;
    // Large sprites are dear, so of the agents on one spot only the lowest index is drawn.
    const spots = new Map();
    const putAgent = (corner, agent, shape, colour) => {
      stamp(pixels, corner, sprites.get(shape, colour));
      if (frame.idle?.[agent]) stamp(pixels, corner, sprites.get("idle", 0));
    };
    for (let i = frame.present.length - 1; i >= 0; i--) {
      if (!frame.present[i]) continue;
      const corner = this.cornerOf(between(from, to, i, 0, share), between(from, to, i, 1, share));
      if (corner < 0) continue;
      const blocked = frame.outcome[i] >= FIRST_BLOCKED;
      if (detailed) {
        const under = spots.get(corner);
        spots.set(corner, {
          agent: i,
          under: under?.agent,
          blocked: blocked || under?.blocked,
          starred: starredEvents(recording, before, frame, i).length || under?.starred,
        });
      } else if (byState(frame, sprites.side)) {
        const colour = isOnGoal(before, frame, i) ? STATES.arrived : STATES.agent;
        putAgent(corner, i, "agent", blocked ? STATES.blocked : colour);
      } else {
        putAgent(corner, i, blocked ? "blocked" : "agent", colourIndex(frame, i));
        if (frame.headings && sprites.side >= STYLE.LEAST_FOR_SHAPES) {
          stamp(pixels, corner, sprites.get("arrow", frame.headings[i]));
        }
      }
    }
    for (const [corner, { agent, under, blocked, starred }] of spots) {
      if (under !== undefined) {
        stamp(pixels, corner, sprites.get("crowd", colourIndex(frame, under)));
      }
      putAgent(corner, agent, blocked ? "blocked" : "agent", colourIndex(frame, agent));
      if (frame.headings) {
        const arrow = Number.isFinite(frame.labels?.[agent]) ? "arrowByLabel" : "arrow";
        stamp(pixels, corner, sprites.get(arrow, frame.headings[agent]));
      }
      if (starred) stamp(pixels, corner, sprites.get("star", 0));
      const label = labelText(frame.labels?.[agent]);
      if (label) stamp(pixels, corner, sprites.label(label, STYLE.WHITE));
    }
  }
}
