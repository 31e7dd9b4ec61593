// Time, the selection, and the controls that change them.

const SPEEDS = [...new Set([1, 2, 5, 10, 20, 50, 100, FIRST_SPEED])].sort((a, b) => a - b);
const ZOOM_STEP = 1.5;
const PAN_STEP = 80; // screen pixels, as are the next two
const CLICK_SLACK = 4; // a pointer that moves less has clicked
const CLICK_REACH = 10;
const LONGEST_FRAME = 0.25; // seconds; a hidden tab must not skip ahead when it is shown again

class Player {
  time = 0; // in steps
  playing = false;
  selected = null;
  fitted = true; // the view is still the whole map, so it follows the window's size

  constructor(recording) {
    this.recording = recording;
    this.board = new Board(byId("board"), recording);
    this.panel = new Panel(recording);
  }

  /** The step that has been taken, or is being taken. */
  get step() {
    return Math.ceil(this.time);
  }

  seek(step) {
    this.playing = false;
    this.time = clamp(step, 0, this.recording.lastStep);
  }

  togglePlay() {
    if (this.playing) return this.seek(this.step);
    if (this.time === this.recording.lastStep) this.time = 0;
    Object.assign(this, { playing: true, lastTick: null });
  }

  /** The board, for a change to its view. */
  moveView() {
    this.fitted = false;
    return this.board;
  }

  pan(x, y) {
    byId("follow").checked = false;
    this.moveView().pan(x * devicePixelRatio, y * devicePixelRatio);
  }

  fit() {
    byId("follow").checked = false;
    this.fitted = true;
    this.board.fit();
  }

  select(agent) {
    this.selected = agent;
    byId("agent").value = agent ?? "";
  }

  /** Select the agent nearest to a point of the canvas. Agents on one cell are taken in turn. */
  selectAt(x, y) {
    const [row, col] = this.board.placeAt(x, y);
    const [before, after] = [Math.floor(this.time), this.step].map((step) =>
      this.recording.frame(step),
    );
    let nearest = [];
    let least = Math.max(0.7, (CLICK_REACH * devicePixelRatio) / this.board.scale);
    for (let i = 0; i < this.recording.agents; i++) {
      const middle = (axis) => between(before, after, 2 * i + axis, this.time % 1) + 0.5;
      const distance = before.present[i] ? Math.hypot(middle(0) - row, middle(1) - col) : Infinity;
      if (distance < least) [nearest, least] = [[], distance];
      if (distance === least) nearest.push(i);
    }
    this.select(nearest[(nearest.indexOf(this.selected) + 1) % nearest.length] ?? null);
  }

  /** Draw at the next screen refresh. Nothing runs while nothing changes. */
  redraw() {
    this.request ??= requestAnimationFrame((now) => {
      this.request = null;
      if (this.playing) this.advance(now);
      this.draw();
    });
  }

  advance(now) {
    const seconds = Math.min((now - (this.lastTick ?? now)) / 1000, LONGEST_FRAME);
    this.lastTick = now;
    this.time += seconds * Number(byId("speed").value);
    if (this.time >= this.recording.lastStep) this.seek(this.step);
    else this.redraw();
  }

  draw() {
    const { board, panel, selected, time, step } = this;
    if (selected !== null && byId("follow").checked) {
      this.moveView().centreOn(...placeOf(this.recording, selected, time).map((at) => at + 0.5));
    }
    board.draw(time, byId("goals").checked);
    if (selected !== null) board.highlight(selected, time);
    panel.showLegend(board.sprites.side);
    setText(byId("play"), this.playing ? "Pause" : "Play");
    if (this.described?.step === step && this.described.selected === selected) return;
    this.described = { step, selected };
    byId("scrub").value = step;
    panel.showStep(step);
    panel.showAgent(selected, step);
  }
}

/** Every event is followed by a drawing. */
function listen(player, target, type, handle) {
  const listener = (event) => {
    handle(event);
    player.redraw();
  };
  target.addEventListener(type, listener, { passive: false });
}

function connectControls(player) {
  const { recording, board, panel } = player;
  const on = (id, type, handle) => listen(player, byId(id), type, ({ target }) => handle(target));
  byId("scrub").max = recording.lastStep;
  byId("clock").style.minWidth = `${2 * String(recording.lastStep).length + 7}ch`;
  for (const speed of SPEEDS) {
    byId("speed").add(
      new Option(`${counted(speed, "step")}/s`, speed, false, speed === FIRST_SPEED),
    );
  }
  on("play", "click", () => player.togglePlay());
  on("back", "click", () => player.seek(player.step - 1));
  on("forward", "click", () => player.seek(player.step + 1));
  on("scrub", "input", (scrub) => player.seek(scrub.valueAsNumber));
  on("zoom-in", "click", () => player.moveView().zoom(ZOOM_STEP));
  on("zoom-out", "click", () => player.moveView().zoom(1 / ZOOM_STEP));
  on("fit", "click", () => player.fit());
  on("heat", "change", (heat) => (board.heat = panel.showHeat(heat.value)));
  on("agent", "input", (field) => {
    player.selected = field.value && field.validity.valid ? field.valueAsNumber : null;
  });
  listen(player, document, "change", () => {});
}

function connectPointer(player) {
  const { canvas } = player.board;
  const onCanvas = (event) => [event.offsetX * devicePixelRatio, event.offsetY * devicePixelRatio];
  let drag = null;
  listen(player, canvas, "pointerdown", (event) => {
    if (event.button || !event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, moved: false };
  });
  canvas.addEventListener("pointermove", ({ clientX: x, clientY: y, isPrimary }) => {
    if (!drag || !isPrimary) return;
    if (!drag.moved && Math.hypot(x - drag.x, y - drag.y) < CLICK_SLACK) return;
    player.pan(x - drag.x, y - drag.y);
    drag = { x, y, moved: true };
    player.redraw();
  });
  listen(player, canvas, "pointerup", (event) => {
    if (drag && !drag.moved) player.selectAt(...onCanvas(event));
    drag = null;
  });
  listen(player, canvas, "pointercancel", () => (drag = null));
  listen(player, canvas, "wheel", (event) => {
    event.preventDefault();
    player.moveView().zoom(ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1), ...onCanvas(event));
  });
}

function connectKeys(player) {
  const speed = byId("speed");
  const shiftSpeed = (by) =>
    (speed.selectedIndex = clamp(speed.selectedIndex + by, 0, SPEEDS.length - 1));
  const keys = {
    " ": () => player.togglePlay(),
    arrowleft: (event) => player.seek(player.step - (event.shiftKey ? 10 : 1)),
    arrowright: (event) => player.seek(player.step + (event.shiftKey ? 10 : 1)),
    home: () => player.seek(0),
    end: () => player.seek(Infinity),
    arrowup: () => shiftSpeed(1),
    arrowdown: () => shiftSpeed(-1),
    "+": () => player.moveView().zoom(ZOOM_STEP),
    "=": () => player.moveView().zoom(ZOOM_STEP),
    "-": () => player.moveView().zoom(1 / ZOOM_STEP),
    0: () => player.fit(),
    w: () => player.pan(0, PAN_STEP),
    a: () => player.pan(PAN_STEP, 0),
    s: () => player.pan(0, -PAN_STEP),
    d: () => player.pan(-PAN_STEP, 0),
    g: () => byId("goals").click(),
    f: () => byId("follow").click(),
    escape: () => player.select(null),
  };
  listen(player, document, "keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, key)) return;
    // A field keeps the keys that edit it.
    if (event.target === byId("agent") && key !== " " && key !== "escape") return;
    if (event.target === byId("heat") && (key === "arrowup" || key === "arrowdown")) return;
    event.preventDefault();
    keys[key](event);
  });
}

function start(recording) {
  const player = new Player(recording);
  const { board } = player;
  const resize = () => {
    const { width, height } = board.canvas.getBoundingClientRect();
    board.resize(
      ...[width, height].map((side) => Math.max(Math.round(side * devicePixelRatio), 1)),
    );
    if (player.fitted) board.fit();
    player.draw();
  };
  for (const connect of [connectControls, connectPointer, connectKeys]) connect(player);
  resize();
  new ResizeObserver(resize).observe(board.canvas);
}

try {
  start(new Recording(await gunzip(byId("recording").textContent)));
} catch (error) {
  byId("summary").textContent = `The recording cannot be shown: ${error.message}`;
  throw error;
}
