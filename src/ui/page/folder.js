// The experiments in a folder, and two of them side by side.
import { badge, card, count, el, fill, linkedRow, notice, picker, table, textCell } from "./dom.js";
import { figures } from "./figure.js";
import { queryApi, canQuery } from "./api.js";

const dateOf = (seconds) =>
  seconds ? new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "";

// The served folder's own runs have ids that start with a dot.
export const labelOf = (id, folder) => id.replace(/^\.(?=$| \()/, () => folder);

export function experimentList({ name: folder, experiments }) {
  if (experiments.length === 0) {
    return notice({ level: "info", text: "This folder holds no experiment." });
  }
  const head = ["experiment", "state", "best", "trials", "failed", "run time", "started"];
  const rowOf = ({ id, state, best, trials, failed, elapsed, created }) =>
    linkedRow(
      `#${new URLSearchParams({ experiment: id })}`,
      labelOf(id, folder),
      el("td", badge(state)),
      [best, trials == null ? "" : count(trials), failed ? count(failed) : "", elapsed, dateOf(created)].map(
        (text) => textCell(text ?? ""),
      ),
    );
  return card("Experiments", table(head.map((name) => el("th", name)), experiments.map(rowOf)));
}

export class Comparison {
  #scope;
  #bar = el("div.toolbar");
  #slot = el("div.slot");
  #figures = null;
  #isDisposed = false;
  node = el("div.stack", this.#bar, this.#slot);

  constructor(scope) {
    this.#scope = scope;
  }

  async update() {
    if (this.#figures) return this.#figures.update();
    const { experiments } = await queryApi("experiments");
    const others = experiments
      .filter(({ id, trials, failed }) => id !== this.#scope.experiment && trials > failed)
      .map(({ id }) => id)
      .filter((other) => canQuery("figure", { ...this.#scope, view: "comparison", other }));
    if (others.length === 0) {
      return fill(this.#bar, el("p.note", "There is no other experiment to compare with."));
    }
    fill(this.#bar, picker("Compare with", others, others[0], (other) => this.#compare(other)));
    return this.#compare(others[0]);
  }

  dispose() {
    this.#isDisposed = true;
    this.#figures?.dispose();
  }

  async #compare(other) {
    if (this.#isDisposed) return;
    this.#figures?.dispose();
    this.#figures = figures({ ...this.#scope, other }, ["comparison", "compared_slices"]);
    fill(this.#slot, this.#figures.node);
    await this.#figures.update();
  }
}
