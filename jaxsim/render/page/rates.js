// Under the slider, a row of bars for each kind of event: its rate over time.

const RATES = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

class Rates {
  constructor({ lastStep }, { kinds }) {
    this.lastStep = lastStep;
    this.barSteps = Math.ceil(lastStep / STYLE.MOST_BARS);
    this.rows = lastStep ? kinds.map((kind) => this.rowOf(kind)) : [];
    byId("rates").append(...this.rows.map(({ row }) => row));
    byId("rates").hidden = !this.rows.length;
  }

  /** The elements of a kind's row, and its mean count a step for each bar. */
  rowOf({ name, colour, totals }) {
    const { lastStep, barSteps } = this;
    const bars = [];
    for (let start = 0; start < lastStep; start += barSteps) {
      const end = Math.min(start + barSteps, lastStep);
      bars.push({ start, end, mean: (totals[end] - totals[start]) / (end - start) });
    }
    const peak = Math.max(...bars.map(({ mean }) => mean));
    const outline = bars.map(({ end, mean }) => `V${1 - (mean / peak || 0)}H${end}`);
    const chart = svgElement("svg", { viewBox: `0 0 ${lastStep} 1`, preserveAspectRatio: "none" });
    chart.append(svgElement("path", { d: `M0 1${outline.join("")}V1Z`, fill: colour }));
    const part = (tag, className, ...children) =>
      Object.assign(element(tag, ...children), { className });
    const value = part("span", "value");
    const row = part("div", "rate", part("span", "name", name), part("div", "bars", chart), value);
    row.title = `${name}: each bar is the mean of ${counted(barSteps, "step")}`;
    return { row, value, bars, peak };
  }

  showStep(step) {
    this.place("--now", step);
    const bar = Math.max(Math.ceil(step / this.barSteps) - 1, 0);
    for (const { value, bars, peak } of this.rows) {
      const rate = step ? bars[bar].mean : 0;
      setText(value, `${RATES.format(rate)} a step, peak ${RATES.format(peak)}`);
    }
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
