// What is drawn of the selected agent and of those that were found: lines over the board, and
// marks along the slider.

// Each line's width and dashes, in units of a thin line.
const LINES = {
  past: { width: 1.6, dashes: [] },
  future: { width: 1, dashes: [2, 3] },
  window: { width: 0.7, dashes: [] },
  goal: { width: 2, dashes: [] },
  ring: { width: 1.5, dashes: [] },
  service: { width: 0.6, dashes: [] },
};
const MOST_RINGS = 500; // more would be slow, and hide the map

/** Stroke the pen's path. A white edge parts the line from whatever lies under it. */
function strokeLine(pen, { width, dashes }, colour, thin) {
  pen.lineJoin = pen.lineCap = "round";
  pen.setLineDash(dashes.map((length) => length * thin));
  Object.assign(pen, { strokeStyle: STYLE.WHITE, lineWidth: (width + 1) * thin }).stroke();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width * thin }).stroke();
}

function highlightColour({ recording, agent }, step, side) {
  if (side < STYLE.LEAST_FOR_SHAPES) return STYLE.INK;
  return COLOURS[colourIndex(recording.frame(step), agent)];
}

/** In canvas pixels: a thin line's width, a ring's radius, and a function for a cell's middle. */
function measuresOf({ scale, left, top }) {
  const thin = clamp(scale / 20, 1.25 * devicePixelRatio, 2 * devicePixelRatio);
  const point = ([row, col]) => [left + (col + 0.5) * scale, top + (row + 0.5) * scale];
  return { thin, radius: Math.max(0.55 * scale, 5 * thin), point };
}

function ringCells(board, cells) {
  const { thin, radius, point } = measuresOf(board);
  for (const cell of cells.slice(0, MOST_RINGS)) {
    board.pen.beginPath();
    board.pen.arc(...point(cell), radius + 2 * thin, 0, 2 * Math.PI);
    strokeLine(board.pen, LINES.ring, STYLE.INK, thin);
  }
}

/** Over the drawn world: an agent's path, window and goal, and a ring around it. */
function highlight(board, history, time) {
  const { pen, scale, recording } = board;
  const step = stepAt(time);
  const leg = history.legAt(step);
  if (!leg) return;
  const { present, goal, cell } = history.steps[step];
  const place = present ? recording.placeOf(history.agent, time) : cell;
  const colour = highlightColour(history, step, board.sprites.side);
  const { thin, radius, point } = measuresOf(board);
  const stroke = (line, colour, trace) => {
    pen.beginPath();
    trace();
    strokeLine(pen, line, colour, thin);
  };
  const through = (cells) => () => cells.forEach((cell) => pen.lineTo(...point(cell)));
  const box = (cell, side) => () => pen.rect(...point(cell).map((at) => at - side / 2), side, side);
  const cells = (first, last) =>
    history.steps
      .slice(Math.max(first, leg[0]), Math.min(last, leg[1]) + 1)
      .map((each) => each.cell);

  stroke(LINES.future, STYLE.INK, through([place, ...cells(Math.ceil(time), Infinity)]));
  stroke(LINES.past, STYLE.INK, through([...cells(0, Math.floor(time)), place]));
  // The path must not hide the agent's label.
  board.uncover(...point(place), 0.7 * scale);
  if (present && recording.viewRadius) {
    const { top, left, rows, cols } = recording.windowOf(recording.frame(step), history.agent);
    const corner = point([place[0] + top - 0.5, place[1] + left - 0.5]);
    stroke(LINES.window, STYLE.INK, () => pen.rect(...corner, cols * scale, rows * scale));
  }
  if (present && goal) stroke(LINES.goal, colour, box(goal, 1.7 * radius));
  stroke(LINES.ring, colour, () => pen.arc(...point(place), radius, 0, 2 * Math.PI));
}

/** Events above the slider's track, and getting nowhere below it. `history` may be null. */
function markSlider(canvas, history) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
    Math.round(side * devicePixelRatio),
  );
  Object.assign(canvas, { width, height });
  if (!history) return;
  const pen = canvas.getContext("2d");
  const [thickness, length] = [3, 8].map((side) => Math.round(side * devicePixelRatio));
  const pitch = (width - thickness) / Math.max(history.recording.lastStep, 1);
  // A stay is a band, which is paler where several steps share a pixel and only some belong.
  const band = (flag, colour, depth) => {
    pen.beginPath();
    history.steps.forEach(({ flags }, step) => {
      if (flags & flag) pen.rect((step - 1) * pitch + thickness / 2, height - depth, pitch, depth);
    });
    Object.assign(pen, { fillStyle: colour }).fill();
  };
  const mark = (step, colour, top) => {
    pen.fillStyle = colour;
    pen.fillRect(Math.round(step * pitch), top, thickness, length);
  };
  band(STILL, KIND_COLOURS.still, length);
  history.steps.forEach(({ events, block }, step) => {
    if (events.length) mark(step, KIND_COLOURS.event, 0);
    if (block) mark(step, KIND_COLOURS.blocked, height - length);
  });
  band(STUCK, KIND_COLOURS.stuck, length / 2);
}
