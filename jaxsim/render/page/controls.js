// What the buttons and the fields do, and the start of the page.

const FIRST_SPEED = SETTINGS.fps;
// The fastest is first, so that ↑ means faster in the list too.
const SPEEDS = [...new Set([1, 2, 5, 10, 20, 50, 100, FIRST_SPEED])].sort((a, b) => b - a);
const ZOOM_STEP = 1.5;

/** Every event is followed by a drawing. */
function listen(player, target, type, handle) {
  const listener = (event) => {
    handle(event);
    player.redraw();
  };
  target.addEventListener(type, listener, { passive: false });
}

function connectControls(player) {
  const { recording } = player;
  const on = (id, type, handle) => listen(player, byId(id), type, ({ target }) => handle(target));
  byId("scrub").max = recording.lastStep;
  byId("clock").style.minWidth = `${2 * String(recording.lastStep).length + 7}ch`;
  for (const speed of SPEEDS) {
    const chosen = speed === FIRST_SPEED;
    byId("speed").add(new Option(`${counted(speed, "step")}/s`, speed, chosen, chosen));
  }
  const has = (name) => recording.allFrames(name)?.length;
  byId("goals").parentNode.hidden = !has("goals");
  byId("items").parentNode.hidden = !has("items") && !has("planes");
  on("play", "click", () => player.togglePlay());
  on("back", "click", () => player.seek(player.step - 1));
  on("forward", "click", () => player.seek(player.step + 1));
  on("earlier", "click", () => player.seekEvent(-1));
  on("later", "click", () => player.seekEvent(1));
  on("scrub", "input", (scrub) => player.seek(scrub.valueAsNumber));
  on("zoom-in", "click", () => player.moveView().zoom(ZOOM_STEP));
  on("zoom-out", "click", () => player.moveView().zoom(1 / ZOOM_STEP));
  on("fit", "click", () => player.fit());
  on("panel", "click", ({ dataset: { step, agent } }) => {
    if (step) player.seek(Number(step));
    if (agent) player.goTo(Number(agent));
  });
  on("agent", "input", ({ value }) => player.goTo(typedNumber(value, recording.agents - 1), value));
  on("chosen", "input", () => {});
  listen(player, byId("rates"), "click", ({ target, clientX }) => {
    const bars = target.closest(".bars")?.getBoundingClientRect();
    if (bars) player.seek(Math.ceil(((clientX - bars.left) / bars.width) * recording.lastStep));
  });
  listen(player, document, "change", () => {});
}

/** A crowd would cover the heat, so the layers are off while it is on, until they are asked for. */
function connectHeat(player) {
  let covering = null;
  listen(player, byId("heat"), "change", ({ target }) => {
    if (target.value && covering) return;
    const boxes = covering ?? LAYERS.map(byId).filter((box) => box.checked);
    for (const box of boxes) box.checked = !target.value;
    covering = target.value ? boxes : null;
  });
}

function start(recording) {
  const player = new Player(recording);
  const { board } = player;
  const resize = () => {
    const middle = board.placeAt(board.canvas.width / 2, board.canvas.height / 2);
    const { width, height } = board.canvas.getBoundingClientRect();
    board.resize(
      ...[width, height].map((side) => Math.max(Math.round(side * devicePixelRatio), 1)),
    );
    if (player.fitted) board.fit();
    else board.centreOn(...middle);
    markSlider(byId("marks"), player.history);
    player.draw();
  };
  for (const connect of [connectControls, connectHeat, connectPointer, connectKeys]) {
    connect(player);
  }
  player.select(null);
  resize();
  new ResizeObserver(resize).observe(board.canvas);
}

try {
  start(new Recording(await gunzip(byId("recording").textContent)));
} catch (error) {
  byId("summary").textContent = `The recording cannot be shown: ${error.message}`;
  throw error;
}
