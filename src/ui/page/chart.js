// A Plotly chart in the page's colours, in which a click on a trial opens it.
import { el } from "./dom.js";
import { ParallelLines } from "./parallel.js";
import { go } from "./address.js";
import { themed } from "./theme.js";

const CONFIG = {
  displaylogo: false,
  showTips: false,
  // Named one by one, so that no later Plotly adds a button that sends the data anywhere.
  modeBarButtons: [["toImage", "resetScale2d"]],
  toImageButtonOptions: { scale: 2 },
};

let loading = window.Plotly; // a report has it inline

// Evaluating Plotly blocks the page for a second or more, so the numbers are shown first.
export const loadPlotly = () =>
  (loading ??= new Promise((resolve, reject) => {
    const onload = () => resolve(window.Plotly);
    const onerror = () => reject(new Error("Plotly could not be loaded. Reload the page."));
    document.head.append(el("script", { src: "plotly.min.js", onload, onerror }));
  }));

const charts = new Set();

function template() {
  const axis = { gridcolor: themed("grid"), zerolinecolor: themed("line") };
  return {
    layout: {
      paper_bgcolor: themed("card"),
      plot_bgcolor: themed("card"),
      font: { family: themed("font"), size: 12, color: themed("muted") },
      hoverlabel: {
        bgcolor: themed("raised"),
        bordercolor: themed("line"),
        font: { family: themed("font"), size: 12, color: themed("text") },
      },
      modebar: { bgcolor: themed("card"), color: themed("faint"), activecolor: themed("accent") },
      xaxis: { ...axis, showline: true, linecolor: themed("line") },
      yaxis: { ...axis, ticklabelstandoff: 4 },
    },
  };
}

function openTrial({ points: [point] }) {
  const trial = point?.customdata ?? point?.data.meta;
  if (Number.isInteger(trial)) go({ trial });
}

export class Chart {
  node = el("div.chart");
  #figure = null;
  #lines = null;
  #isWired = false;
  #resizing = new ResizeObserver(() => {
    if (this.#figure && this.node.clientWidth !== this.#figure.layout.width) this.redraw();
  });

  constructor() {
    charts.add(this);
    this.#resizing.observe(this.node);
  }

  // Zooming and hidden traces last while `identity` stays the same.
  async draw({ data, layout }, identity) {
    this.#figure = { data, layout: { ...layout, uirevision: identity } };
    this.node.style.height = `${layout.height}px`;
    await this.redraw();
  }

  async redraw() {
    const Plotly = await loadPlotly();
    if (!this.#figure || this.node.clientWidth === 0) return;
    this.#figure.layout.width = this.node.clientWidth;
    let { data, layout } = this.#figure;
    if (data[0].type === "parcoords") {
      this.#lines ??= new ParallelLines();
      ({ data, layout } = this.#lines.figureFor(data[0], layout));
    }
    await Plotly.react(this.node, data, { ...layout, template: template() }, CONFIG);
    if (!this.#isWired) this.#wire();
  }

  #wire() {
    this.#isWired = true;
    this.node.on("plotly_click", openTrial);
    this.#lines?.listen(this.node, () => this.redraw());
  }

  dispose() {
    charts.delete(this);
    this.#resizing.disconnect();
    this.#figure = null;
    window.Plotly?.purge(this.node);
  }
}

export function redrawCharts() {
  for (const chart of charts) chart.redraw();
}
