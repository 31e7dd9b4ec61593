// Under the slider: a row for each of the task's counts, and one of bars for each kind of event.

const SMALL_NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function rateText(value) {
  if (!Number.isFinite(value)) return "no value";
  return Math.abs(value) >= 100 ? NUMBERS.format(Math.round(value)) : SMALL_NUMBERS.format(value);
}

/** A count whose first word is a team's name has that team's colour. */
function countColour(name, teamNames) {
  const team = teamNames.findIndex((each) => each && each === name.split(/[ ']/)[0]);
  return team < 0 ? KIND_COLOURS.count : COLOURS[team % COLOURS.length];
}

class Rates {
  constructor(recording, { kinds }) {
    const { lastStep, countNames, teamNames } = recording;
    this.lastStep = lastStep;
    this.barSteps = Math.ceil(lastStep / STYLE.MOST_BARS);
    const valuesOf = (count) =>
      Array.from({ length: lastStep + 1 }, (_, step) => recording.frame(step).counts[count]);
    this.rows = [
      ...countNames.map((name, count) =>
        this.countRow(name, valuesOf(count), countColour(name, teamNames)),
      ),
      ...(lastStep ? kinds.map((kind) => this.rateRow(kind)) : []),
    ];
    byId("rates").append(...this.rows.map(({ row }) => row));
    byId("rates").hidden = !this.rows.length;
  }

  /** Every step has its own value, so nothing is averaged. */
  countRow(name, values, colour) {
    const known = values.filter(Number.isFinite);
    const peak = known.reduce((a, b) => Math.max(a, b), -Infinity);
    const [low, high] = [known.reduce((a, b) => Math.min(a, b), 0), Math.max(peak, 0)];
    const outline = values.slice(1).map((value, before) => {
      const share = Number.isFinite(value) ? (value - low) / (high - low || 1) : 0;
      return `V${(1 - share).toFixed(3)}H${before + 1}`;
    });
    const varies = known.some((value) => value !== peak);
    const most = varies ? `, peak ${rateText(peak)} at step ${values.indexOf(peak)}` : "";
    const wordsAt = (step) => `${rateText(values[step])} now${most}`;
    return { ...this.chart("rate count", name, outline, colour), wordsAt };
  }

  rateRow({ name, colour, totals }) {
    const { lastStep, barSteps } = this;
    const bars = [];
    for (let start = 0; start < lastStep; start += barSteps) {
      const end = Math.min(start + barSteps, lastStep);
      // A last bar that is narrower reaches back, so that it is a mean of as many steps.
      bars.push({ end, mean: (totals[end] - totals[end - barSteps]) / barSteps });
    }
    const peak = Math.max(...bars.map(({ mean }) => mean));
    const outline = bars.map(({ end, mean }) => `V${1 - (mean / peak || 0)}H${end}`);
    const means = barSteps > 1 ? ` (means of ${barSteps} steps)` : "";
    const wordsAt = (step) => {
      const rate = step ? bars[Math.ceil(step / barSteps) - 1].mean : 0;
      return `${rateText(rate)} a step, peak ${rateText(peak)}${means}`;
    };
    return { ...this.chart("rate", name, outline, colour), wordsAt };
  }

  /** The elements of a row. `outline` is the top edge of its chart, whose height is 1. */
  chart(className, name, outline, fill) {
    const viewBox = `0 0 ${Math.max(this.lastStep, 1)} 1`;
    const svg = svgElement("svg", { viewBox, preserveAspectRatio: "none" });
    svg.append(svgElement("path", { d: `M0 1${outline.join("")}V1Z`, fill }));
    const part = (tag, className, ...children) =>
      Object.assign(element(tag, ...children), { className });
    const value = part("span", "value");
    const row = part("div", className, part("span", "name", name), part("div", "bars", svg), value);
    row.title = name;
    return { row, value };
  }

  showStep(step) {
    this.place("--now", step);
    for (const { value, wordsAt } of this.rows) setText(value, wordsAt(step));
  }

  /** Mark the steps that the heat counts, unless it counts all or none. */
  shade(range) {
    const partial = range && (range[0] > 1 || range[1] < this.lastStep);
    this.place("--from", partial ? range[0] - 1 : 0);
    this.place("--to", partial ? range[1] : 0);
  }

  place(property, step) {
    byId("rates").style.setProperty(property, `${(100 * step) / Math.max(this.lastStep, 1)}%`);
  }
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
