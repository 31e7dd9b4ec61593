// The small pictures that a frame is made of.

const STYLE = SETTINGS.style;
const COLOURS = STYLE.AGENT_COLOURS;
const STATES = STYLE.STATE_COLOURS;
const KIND_COLOURS = STYLE.KIND_COLOURS;
const MOST_LABELS = 4096; // kept at once

function colourIndex(frame, agent) {
  return (frame.teams ? frame.teams[agent] : agent) % COLOURS.length;
}

/** The colour that stands for an agent in the legend. Without teams, one stands for all. */
function teamColour(frame, agent) {
  return frame.teams ? colourIndex(frame, agent) : STATES.agent;
}

/** Whether cells are so small that agents are coloured by their state. */
function byState(frame, side) {
  return side < STYLE.LEAST_FOR_SHAPES && !frame.teams;
}

function labelText(value) {
  if (!Number.isFinite(value)) return "";
  return Number.isInteger(value) || Math.abs(value) >= 100
    ? value.toFixed(0)
    : String(Number(value.toPrecision(2)));
}

/** The number of items on a cell, which must not read as the label of one. */
function pileText(count, haveLabels) {
  return haveLabels ? `×${count}` : String(count);
}

function disc(pen, colour, radius, middle = 0.5) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(middle, middle, radius, 0, 2 * Math.PI);
  pen.fill();
}

function square(pen, colour, alpha = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
  pen.fillRect(0, 0, 1, 1);
}

function arrowhead(pen, corners, heading) {
  pen.translate(0.5, 0.5);
  pen.rotate((STYLE.HEADINGS[heading][1] * Math.PI) / 2);
  for (let i = 0; i < corners.length; i += 2) pen.lineTo(corners[i] - 0.5, corners[i + 1] - 0.5);
  pen.fillStyle = STYLE.WHITE;
  pen.fill();
}

function cross(pen, colour) {
  pen.beginPath();
  for (const from of [0.25, 0.75]) {
    pen.moveTo(from, 0.25);
    pen.lineTo(1 - from, 0.75);
  }
  pen.lineCap = "round";
  Object.assign(pen, { strokeStyle: STYLE.WHITE, lineWidth: 0.24 }).stroke();
  Object.assign(pen, { strokeStyle: colour, lineWidth: 0.15 }).stroke();
}

// Each draws in a cell of side 1, which will be `side` pixels wide.
const SHAPES = {
  agent(pen, side, colour) {
    if (side < STYLE.LEAST_FOR_SHAPES) square(pen, COLOURS[colour]);
    else disc(pen, COLOURS[colour], side < STYLE.LEAST_FOR_DETAIL ? 0.48 : 0.4);
  },
  // It goes over an agent's disc.
  idle(pen, side) {
    if (side < STYLE.LEAST_FOR_SHAPES) return square(pen, STYLE.FLOOR, 1 - STYLE.IDLE_TINT);
    pen.globalAlpha = 1 - STYLE.IDLE_TINT;
    disc(pen, STYLE.FLOOR, side < STYLE.LEAST_FOR_DETAIL ? 0.48 : 0.4);
  },
  blocked(pen, side, colour) {
    if (side < STYLE.LEAST_FOR_SHAPES) return square(pen, STYLE.INK);
    disc(pen, STYLE.INK, 0.49);
    disc(pen, COLOURS[colour], side < STYLE.LEAST_FOR_DETAIL ? 0.27 : 0.34);
  },
  crowd(pen, side, colour) {
    disc(pen, COLOURS[colour], 0.34, 0.66);
    disc(pen, STYLE.WHITE, 0.45);
  },
  arrow(pen, side, heading) {
    arrowhead(pen, STYLE.ARROWS[0], heading);
  },
  arrowByLabel(pen, side, heading) {
    arrowhead(pen, STYLE.ARROWS[1], heading);
  },
  goal(pen, side, colour) {
    if (side < STYLE.LEAST_FOR_SHAPES) return square(pen, COLOURS[colour], 0.25);
    const lineWidth = Math.max(Math.round(0.1 * side), 1) / side;
    const inset = Math.round(0.19 * side) / side + lineWidth / 2;
    Object.assign(pen, { strokeStyle: COLOURS[colour], lineWidth });
    pen.roundRect(inset, inset, 1 - 2 * inset, 1 - 2 * inset, 0.05);
    pen.stroke();
  },
  arrived(pen, side, colour) {
    Object.assign(pen, { fillStyle: COLOURS[colour], globalAlpha: 0.5 });
    pen.roundRect(0, 0, 1, 1, 0.16);
    pen.fill();
  },
  // It keeps to a corner, and leaves the disc to the label.
  star(pen) {
    for (let point = 0; point < 10; point++) {
      const [radius, angle] = [point % 2 ? 0.09 : 0.2, (point * Math.PI) / 5];
      pen.lineTo(0.79 + radius * Math.sin(angle), 0.22 - radius * Math.cos(angle));
    }
    pen.closePath();
    Object.assign(pen, { fillStyle: STYLE.WHITE, strokeStyle: STYLE.INK, lineWidth: 0.04 });
    pen.lineJoin = "round";
    pen.fill();
    pen.stroke();
  },
  gone(pen, side, colour) {
    cross(pen, COLOURS[colour]);
  },
  plane(pen, side, plane) {
    square(pen, STYLE.PLANE_COLOURS[plane % STYLE.PLANE_COLOURS.length]);
  },
  stuck(pen) {
    square(pen, KIND_COLOURS.stuck);
  },
  taken(pen, side, kind) {
    pen.globalAlpha = 0.4;
    SHAPES.item(pen, side, kind);
    pen.globalAlpha = 1;
    cross(pen, STYLE.INK);
  },
  item(pen, side, kind) {
    const [colour, , corners] = STYLE.ITEMS[kind % STYLE.ITEMS.length];
    if (side < STYLE.LEAST_FOR_SHAPES) return square(pen, colour);
    for (let i = 0; i < corners.length; i += 2) pen.lineTo(corners[i], corners[i + 1]);
    pen.closePath();
    Object.assign(pen, { fillStyle: colour, strokeStyle: STYLE.INK, lineWidth: 1 / 24 });
    pen.fill();
    pen.stroke();
  },
  wall(pen) {
    square(pen, STYLE.WALL);
  },
  label(pen, side, [text, ink]) {
    pen.resetTransform();
    pen.font = `bold ${side * Math.min(0.56, 0.96 / text.length)}px system-ui, sans-serif`;
    Object.assign(pen, { fillStyle: ink, textAlign: "center", textBaseline: "middle" });
    pen.fillText(text, side / 2, side * 0.53);
  },
};

/** A canvas with one shape over another, each given as [name, variant]. */
function drawShapes(side, ...shapes) {
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  for (const [name, variant] of shapes) {
    pen.save();
    pen.scale(side, side);
    pen.beginPath();
    SHAPES[name](pen, side, variant);
    pen.restore();
  }
  return canvas;
}

/** The shapes at one size, as the pixels that they cover in a picture `stride` pixels wide. */
class Sprites {
  constructor(side, stride) {
    Object.assign(this, { side, stride, labels: new Map() });
    this.made = Object.fromEntries(Object.keys(SHAPES).map((name) => [name, []]));
  }

  get(name, variant) {
    return (this.made[name][variant] ??= this.make(name, variant));
  }

  label(text, ink) {
    const key = text + ink;
    if (this.labels.size > MOST_LABELS) this.labels.clear();
    if (!this.labels.has(key)) this.labels.set(key, this.make("label", [text, ink]));
    return this.labels.get(key);
  }

  make(name, variant) {
    const { side, stride } = this;
    const image = drawShapes(side, [name, variant]).getContext("2d").getImageData(0, 0, side, side);
    const all = new Int32Array(image.data.buffer);
    const covered = Int32Array.from(all.keys()).filter((at) => all[at] >>> 24);
    return {
      offsets: covered.map((at) => Math.floor(at / side) * stride + (at % side)),
      colours: covered.map((at) => all[at]),
    };
  }
}

/** Blend a sprite into `pixels`, with its top left corner at the index `corner`. */
function stamp(pixels, corner, { offsets, colours }) {
  for (let i = 0; i < offsets.length; i++) {
    const colour = colours[i];
    const at = corner + offsets[i];
    pixels[at] = colour >>> 24 === 255 ? colour : blend(pixels[at], colour, colour >>> 24);
  }
}

/** `share` 256ths of the way from one pixel to another. Red and blue share a multiplication. */
function blend(under, over, share) {
  const mixed = (mask) =>
    ((Math.imul(under & mask, 256 - share) + Math.imul(over & mask, share)) >>> 8) & mask;
  return 0xff000000 | mixed(0xff00ff) | mixed(0xff00);
}

function toPixel(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0xff000000 | (blue << 16) | (green << 8) | red;
}
