// One trial, in a panel over the page.
import { Chart } from "./chart.js";
import { badge, count, el, fill, notice, pairs, region, table, textCell } from "./dom.js";
import { go } from "./address.js";
import { queryApi } from "./api.js";
import { Steering, rerunForm, trialButtons } from "./steering.js";

const part = (title, ...children) => el("section", el("h3", title), children);
const plural = (size, noun) => `${count(size)} ${noun}${size === 1 ? "" : "s"}`;

function heading({ id, fate: outcome, results, attempts, run_time }) {
  const facts = [plural(results, "result"), run_time];
  if (attempts > 1) facts.push(plural(attempts, "start"));
  return [el("div.title", el("h2", id), badge(outcome)), el("p.note", facts.join("  ·  "))];
}

function failurePart({ failure, outcome }) {
  return (
    failure &&
    part(
      outcome === "failed" ? "Failure" : "An earlier failure",
      notice({ level: "error", text: failure.message }),
      failure.details && el("pre.traceback", failure.details),
    )
  );
}

const valueParts = ({ config, result }) => [
  config.length > 0 && part("Config", pairs(config)),
  result.length > 0 && part("Latest result", pairs(result)),
];

function fileParts({ checkpoints, directory }, metric) {
  const within = (path) => (path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path);
  const head = ["iteration", metric ?? "", "path"].map((name) => el("th", name));
  const rowOf = ({ iteration, value, path }) =>
    el("tr", textCell(String(iteration)), textCell(value), el("td.path", within(path)));
  return [
    checkpoints.length > 0 && part("Checkpoints", table(head, checkpoints.map(rowOf))),
    directory && part("Directory", el("p.path", directory)),
  ];
}

const logParts = (logs) =>
  logs.map(({ name, text, is_cut }) => part(is_cut ? `The end of ${name}` : name, el("pre.log", text)));

export class Drawer {
  #dialog;
  #query;
  #chart = new Chart();
  #logs = el("div.slot");
  #show;
  #figure = "";

  constructor(dialog, query, metric, allowsControl) {
    this.#dialog = dialog;
    this.#query = query;
    const [head, buttons, rerun, failure, files] = Array.from({ length: 5 }, () => el("div.slot"));
    const steering = allowsControl ? new Steering(query.experiment) : null;
    const values = el("div.columns");
    this.#show = {
      head: region(head, (trial) => (trial.problem ? notice(trial.problem) : heading(trial))),
      buttons: region(buttons, (trial) => steering && trialButtons(steering, trial)),
      rerun: region(rerun, (trial) => steering && rerunForm(steering, trial)),
      failure: region(failure, failurePart),
      values: region(values, valueParts),
      files: region(files, (trial) => fileParts(trial, metric)),
      logs: region(this.#logs, logParts),
    };
    const close = () => go({ trial: null });
    const button = el("button.icon.close", { ariaLabel: "Close", onclick: close }, "✕");
    const parts = [button, head, buttons, rerun, steering?.node, failure, values, this.#chart.node, this.#logs, files];
    fill(dialog, el("div.sheet", { tabIndex: -1, autofocus: true }, parts));
    dialog.oncancel = close;
    // A handler that returns false cancels the click.
    dialog.onclick = ({ target }) => {
      if (target === dialog) close();
    };
    dialog.showModal();
  }

  async update() {
    let trial;
    try {
      trial = await queryApi("trial", this.#query);
    } catch (error) {
      this.#show.head({ problem: { level: "warning", text: error.message } });
      return;
    }
    const { failure, config, result, checkpoints, directory, logs, figure, varied, ...facts } = trial;
    const { number, id, fate, is_held } = facts;
    this.#show.head(facts);
    this.#show.buttons({ number, id, fate, is_held });
    this.#show.rerun({ number, varied });
    this.#show.failure({ failure, outcome: trial.fate });
    this.#show.values({ config, result });
    this.#show.files({ checkpoints, directory });
    this.#showLogs(logs);
    const text = JSON.stringify(figure);
    this.#chart.node.hidden = figure.data.length === 0;
    if (text !== this.#figure && figure.data.length > 0) await this.#chart.draw(figure, "trial");
    this.#figure = text;
  }

  dispose() {
    this.#chart.dispose();
    this.#dialog.close();
  }

  // A log follows its end, unless the user has scrolled up.
  #showLogs(logs) {
    const boxes = () => [...this.#logs.querySelectorAll("pre")];
    const places = boxes().map((box) =>
      box.scrollTop + box.clientHeight < box.scrollHeight - 4 ? box.scrollTop : null,
    );
    this.#show.logs(logs);
    boxes().forEach((box, index) => box.scrollTo(0, places[index] ?? box.scrollHeight));
  }
}
