// Time, the view and the selection.

const CLICK_REACH = 10; // screen pixels
const LONGEST_FRAME = 0.25; // seconds; a hidden tab must not skip ahead when it is shown again
const LAYERS = ["agents", "goals", "items"]; // each has a checkbox

class Player {
  time = 0; // in steps
  playing = false;
  history = null; // of the selected agent
  fitted = true; // the view is still the whole map, so it follows the window's size

  constructor(recording) {
    const survey = new Survey(recording);
    this.recording = recording;
    this.activity = survey.activity;
    this.board = new Board(byId("board"), recording);
    this.panel = new Panel(recording, survey);
    this.legend = new Legend(recording, survey);
    this.heat = new Heat(recording, survey.activity);
    this.rates = new Rates(recording, survey);
    this.finder = new Finder(recording, survey);
    this.cellName = new CellName(this.board, this.heat);
  }

  get step() {
    return stepAt(this.time);
  }

  seek(step) {
    this.playing = false;
    this.time = clamp(step, 0, this.recording.lastStep);
  }

  /** Go to the next (1) or the previous (-1) event of the chosen kind, if there is one. */
  seekEvent(way) {
    const step = this.finder.find(this.history, this.step, way);
    if (step === null) return;
    this.seek(step);
    const [row, col] = this.finder.found?.cells[0] ?? [];
    if (!this.fitted && row !== undefined) this.board.centreOn(row + 0.5, col + 0.5);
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

  /** `agent` is an index, or null. `typed` is the text that stays in the field. */
  select(agent, typed = String(agent ?? "")) {
    const { recording, activity } = this;
    if (agent === null) this.history = null;
    else if (agent !== this.history?.agent) this.history = new History(recording, activity, agent);
    if (agent === null) byId("follow").checked = false;
    if (byId("agent").value !== typed) byId("agent").value = typed;
    this.panel.showHint(agent === null && typed.trim() !== "");
    markSlider(byId("marks"), this.history);
  }

  /** Select an agent that may be out of sight, and bring the view to it. */
  goTo(agent, typed) {
    this.select(agent, typed);
    if (!this.fitted) this.centreOnSelected();
  }

  centreOnSelected() {
    const { present, cell } = this.history?.steps[this.step] ?? {};
    const place = present ? this.recording.placeOf(this.history.agent, this.time) : cell;
    if (place) this.moveView().centreOn(place[0] + 0.5, place[1] + 0.5);
  }

  /**
   * Select the agent nearest to a point of the canvas, or else one that serves an item there.
   * Several are taken in turn.
   */
  selectAt(x, y) {
    const { recording, time } = this;
    const [row, col] = this.board.placeAt(x, y);
    const [from, to] = [Math.floor(time), Math.ceil(time)].map((step) => recording.frame(step));
    const [before, frame] = recording.around(this.step);
    let nearest = [];
    let least = Math.max(0.7, (CLICK_REACH * devicePixelRatio) / this.board.scale);
    for (let i = 0; i < recording.agents && byId("agents").checked; i++) {
      if (!frame.present[i] && !hasLeft(before, frame, i)) continue;
      const place = frame.present[i]
        ? [0, 1].map((axis) => between(from, to, i, axis, time % 1))
        : endOfStep(before, frame, i);
      const distance = Math.hypot(place[0] + 0.5 - row, place[1] + 0.5 - col);
      if (distance < least) [nearest, least] = [[], distance];
      if (distance === least) nearest.push(i);
    }
    if (!nearest.length && byId("items").checked) {
      nearest = itemsOn(frame, [row, col].map(Math.floor)).flatMap((item) => serversOf(frame, item));
    }
    this.select(nearest[(nearest.indexOf(this.history?.agent) + 1) % nearest.length] ?? null);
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

  /** The options are read from their controls, so the two cannot differ. */
  draw() {
    const { board, heat, finder, history, time, step } = this;
    heat.update(step);
    board.heat = heat.pixels;
    finder.forgetUnless(history, step);
    const layers = Object.fromEntries(LAYERS.map((name) => [name, byId(name).checked]));
    layers.stuck = layers.agents && !heat.pixels; // its colour would read as heat
    if (byId("follow").checked) this.centreOnSelected();
    board.draw(time, layers, this.activity.at(step));
    if (drawsServices(this.recording, layers)) drawServices(board, time);
    if (history) highlight(board, history, time);
    if (finder.found) ringCells(board, finder.found.cells);
    this.legend.show(board.sprites.side, layers, history, step, finder.found);
    this.cellName.step = step;
    this.cellName.show();
    this.rates.shade(heat.range);
    setText(byId("play"), this.playing ? "Pause" : "Play");
    keepingFocus(() => this.describe());
  }

  describe() {
    const { panel, history, step } = this;
    this.finder.show(history, step);
    if (this.described?.step === step && this.described.history === history) return;
    this.described = { step, history };
    byId("scrub").value = step;
    panel.holdHeight(this.playing);
    panel.showStep(step);
    panel.showAgent(history, step);
    this.rates.showStep(step);
  }
}
