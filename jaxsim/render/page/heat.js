// Heat: how often something happened on each cell, over a range of steps.

// By the list's values: the flag that is counted, the key's words, and the noun for one count.
const HEATS = {
  traffic: [MOVED, "Moves into a cell", "move"],
  blocked: [BLOCKED, "Blocked moves on a cell", "blocked move"],
  still: [STILL, "Steps stood on a cell", "step"],
  stuck: [STUCK, "Steps stuck on a cell", "step"],
};
const SPANS = [20, 100, 500]; // the lengths of the ranges that end at the present step

class Heat {
  pixels = null; // for each cell a pixel or 0, while heat is shown
  range = null; // the first and the last step that are counted, while heat is shown
  kind = "";

  constructor(recording, activity) {
    Object.assign(this, { recording, activity });
    const { lastStep } = recording;
    for (const span of SPANS.filter((span) => span < lastStep)) {
      byId("span").add(new Option(`last ${span} steps`, span), byId("span").length - 1);
    }
    byId("first").value = Math.min(1, lastStep);
    byId("last").value = lastStep;
  }

  /** Bring the counts and the key up to date with the controls. */
  update(step) {
    const kind = byId("heat").value;
    byId("span").hidden = byId("heat-key").hidden = !kind;
    byId("chosen").hidden = !kind || byId("span").value !== "chosen";
    const range = kind ? this.wantedRange(step) : null;
    if (kind === this.kind && String(range) === String(this.range)) return;
    if (range) this.count(kind, range);
    Object.assign(this, { kind, range, pixels: null });
    for (const id of ["first", "last"]) byId(id).setAttribute("aria-invalid", !range);
    if (range) this.paint();
    else if (kind) this.showMistake();
  }

  /** Null if the typed steps are no range. Step 0 is only the start, so it is left out. */
  wantedRange(step) {
    const [span, { lastStep }] = [byId("span").value, this.recording];
    if (span === "all") return [1, lastStep];
    if (span !== "chosen") return [Math.max(step - Number(span) + 1, 1), step];
    const [first, last] = ["first", "last"].map((id) => typedNumber(byId(id).value, lastStep));
    return first === null || last === null || first > last ? null : [Math.max(first, 1), last];
  }

  /** In play the range slides, so only the steps at its ends are added and taken away. */
  count(kind, [first, last]) {
    const [flag] = HEATS[kind];
    let [oldFirst, oldLast] = (kind === this.kind && this.range) || [Infinity, Infinity];
    if (Math.abs(first - oldFirst) + Math.abs(last - oldLast) > last - first) {
      this.counts = new Int32Array(this.recording.height * this.recording.width);
      [oldFirst, oldLast] = [first, first - 1];
    }
    this.add(flag, first, oldFirst - 1, 1);
    this.add(flag, oldLast + 1, last, 1);
    this.add(flag, oldFirst, first - 1, -1);
    this.add(flag, last + 1, oldLast, -1);
  }

  add(flag, first, last, amount) {
    const { recording, activity, counts } = this;
    const { width } = recording;
    for (let step = first; step <= last; step++) {
      const [flags, { positions }] = [activity.at(step), recording.frame(step)];
      for (let i = 0; i < flags.length; i++) {
        if (flags[i] & flag) counts[positions[2 * i] * width + positions[2 * i + 1]] += amount;
      }
    }
  }

  paint() {
    const { counts } = this;
    let hottest = 0;
    for (let cell = 1; cell < counts.length; cell++) {
      if (counts[cell] > counts[hottest]) hottest = cell;
    }
    const most = counts[hottest];
    const stops = STYLE.STILL_RAMP.map(toPixel);
    this.pixels = new Int32Array(counts.length);
    for (let cell = 0; cell < counts.length; cell++) {
      if (!counts[cell]) continue;
      const along = Math.sqrt(counts[cell] / most) * (stops.length - 1);
      const [low, high] = [Math.floor(along), Math.ceil(along)];
      this.pixels[cell] = blend(stops[low], stops[high], (along - low) * 256);
    }
    const { width } = this.recording;
    this.showKey(most, [Math.floor(hottest / width), hottest % width]);
  }

  showKey(most, hottest) {
    const [[first, last], [, words]] = [this.range, HEATS[this.kind]];
    const steps = first < last ? `steps ${first}–${last}` : `step ${last}`;
    // Colour follows the square root, so a quarter of the most lies in the middle.
    const ticks = most >= 4 ? [0, Math.round(most / 4), most] : [0, most];
    const key = byId("heat-key");
    key.style.backgroundImage = most ? `linear-gradient(to right, ${STYLE.STILL_RAMP})` : "none";
    key.replaceChildren(
      ...(most ? ticks.map((count) => element("span", NUMBERS.format(count))) : []),
      element("p", `${words}, in ${steps}.`),
      element("p", most ? `The most are on ${cellWords(hottest)}.` : "There are none."),
    );
  }

  showMistake() {
    const words = `Give two steps from 0 to ${this.recording.lastStep}, the earlier one first.`;
    byId("heat-key").style.backgroundImage = "none";
    byId("heat-key").replaceChildren(Object.assign(element("p", words), { className: "wrong" }));
  }

  /** A list with the count on a cell in words, which is empty while no heat is shown. */
  wordsAt([row, col]) {
    if (!this.pixels) return [];
    return [counted(this.counts[row * this.recording.width + col], HEATS[this.kind][2])];
  }
}
