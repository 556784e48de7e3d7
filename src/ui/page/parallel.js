// Draws a "parcoords" trace as ordinary lines. Plotly's own way needs WebGL, which remote desktops
// often lack, and compiles code at run time, which the page's security policy forbids.
import { themed } from "./theme.js";

const SHADES = 24;
const LOWEST = -0.16; // leaves room for the trials that lack a parameter

const escaped = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// `scale` is a list of [place, "#rrggbb"].
function colourAt(scale, place) {
  const upper = Math.max(1, scale.findIndex(([stop]) => stop >= place));
  const [[from, first], [to, second]] = scale.slice(upper - 1);
  const share = (place - from) / (to - from);
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => (1 - share) * channel(first, at) + share * channel(second, at));
  return `rgb(${mixed.map(Math.round)})`;
}

function strokes(dimensions, trials, line, opacity) {
  return {
    type: "scatter",
    mode: "lines",
    x: trials.flatMap(() => [...dimensions.keys(), null]),
    y: trials.flatMap((trial) => [...dimensions.map(({ values }) => values[trial]), null]),
    hoverinfo: "skip",
    line,
    opacity,
  };
}

function labelsOf({ label, tickvals, ticktext }, x) {
  const title = { x, y: 1, yref: "paper", yanchor: "bottom", text: label, showarrow: false };
  return [
    { ...title, font: { size: 13, color: themed("text") } },
    ...tickvals.map((y, index) => ({
      x,
      y,
      text: escaped(ticktext[index]),
      xanchor: "right",
      xshift: -3,
      showarrow: false,
      bgcolor: themed("veil"),
      font: { size: 11, color: themed("text") },
    })),
  ];
}

export class ParallelLines {
  #ranges = new Map(); // the selected [low, high], by an axis's label
  #labels = [];

  listen(node, redraw) {
    node.on("plotly_selected", (event) => {
      if (!event?.range) return;
      const axis = Math.round((event.range.x[0] + event.range.x[1]) / 2);
      const label = this.#labels[Math.min(Math.max(axis, 0), this.#labels.length - 1)];
      this.#ranges.set(label, event.range.y.toSorted((a, b) => a - b));
      redraw();
    });
    for (const name of ["plotly_deselect", "plotly_doubleclick"]) {
      node.on(name, () => {
        this.#ranges.clear();
        redraw();
      });
    }
  }

  figureFor(trace, layout) {
    const { dimensions } = trace;
    this.#labels = dimensions.map(({ label }) => label);
    const hasGaps = dimensions.some(({ range }) => range[0] < 0);
    return {
      data: this.#tracesFor(trace),
      layout: {
        ...layout,
        uirevision: undefined,
        margin: { l: 0, r: 0, t: 34, b: 8 },
        showlegend: false,
        dragmode: "select",
        selectdirection: "d",
        selections: [],
        xaxis: { visible: false, range: [-0.3, dimensions.length - 0.85] },
        yaxis: { visible: false, range: [hasGaps ? LOWEST : -0.03, 1.04] },
        annotations: dimensions.flatMap(labelsOf),
        shapes: dimensions.flatMap((dimension, x) => this.#shapesFor(dimension, x)),
      },
    };
  }

  #tracesFor({ dimensions, line, customdata, meta }) {
    const { color: percentiles, colorscale } = line;
    const isSelected = (trial) =>
      dimensions.every(({ label, values }) => {
        const [low, high] = this.#ranges.get(label) ?? [-Infinity, Infinity];
        return low <= values[trial] && values[trial] <= high;
      });
    const selected = [...percentiles.keys()].filter(isSelected);
    const others = [...percentiles.keys()].filter((trial) => !isSelected(trial));
    const faintest = Math.min(0.7, 6 / Math.sqrt(selected.length + 1));
    const shades = Array.from({ length: SHADES + 1 }, (_, shade) => {
      const percentile = shade / SHADES;
      return strokes(
        dimensions,
        selected.filter((trial) => Math.round(percentiles[trial] * SHADES) === shade),
        { color: colourAt(colorscale, percentile), width: 1 + percentile ** 4 },
        faintest + (1 - faintest) * percentile ** 6,
      );
    });
    const ends = {
      type: "scatter",
      mode: "markers",
      x: selected.map(() => dimensions.length - 1),
      y: selected.map((trial) => dimensions.at(-1).values[trial]),
      customdata: selected.map((trial) => customdata[trial]),
      hovertext: selected.map((trial) => meta[trial]),
      hoverinfo: "text",
      unselected: { marker: { opacity: 1 } },
      marker: {
        ...line,
        color: selected.map((trial) => percentiles[trial]),
        colorbar: { ...line.colorbar, x: 1 },
        size: 6,
      },
    };
    return [strokes(dimensions, others, { color: themed("grid"), width: 1 }, 1), ...shades, ends];
  }

  #shapesFor({ label, range }, x) {
    const along = ([y0, y1], line) => ({ type: "line", x0: x, x1: x, y0, y1, line });
    const selected = this.#ranges.get(label);
    return [
      along(range, { color: themed("faint"), width: 1 }),
      ...(selected ? [along(selected, { color: themed("accent"), width: 6 })] : []),
    ];
  }
}
