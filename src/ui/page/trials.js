// Every trial, sorted, filtered and shown a page at a time.
import { badge, brief, count, el, fill, linkedRow, region, table, textCell } from "./dom.js";
import { filterFor, sorted } from "./filter.js";
import { linkTo } from "./address.js";
import { queryApi } from "./api.js";

const PAGE_ROWS = 50;
// The indices of a row's cells: see trial_rows in trials.h.
const [NUMBER, ID, OUTCOME, ERROR, RESULTS, SECONDS, PARAMETERS, METRICS] = Array(8).keys();

// `ranks` holds the engine's ranking by trial number: the page never decides which trial is best.
function columnsOf({ parameters, metrics }, ranks, hasErrors) {
  const fixed = (name, at) => ({ name, key: name, of: (row) => row[at] });
  const listed = (at) => (name, index) => ({
    name,
    key: `${at} ${name}`,
    isMetric: at === METRICS,
    of: (row) => row[at][index],
  });
  return [
    { ...fixed("trial", ID), order: (row) => row[NUMBER] },
    fixed("status", OUTCOME),
    { name: "rank", key: "rank", of: (row) => ranks.get(row[NUMBER]) },
    fixed("results", RESULTS),
    ...metrics.map(listed(METRICS)),
    ...parameters.map(listed(PARAMETERS)),
    fixed("seconds", SECONDS),
    ...(hasErrors ? [fixed("error", ERROR)] : []),
  ];
}

export class TrialTable {
  #scope;
  #rows = []; // by number
  #revision = null;
  #columns = [];
  #order = { key: "rank", isDescending: false };
  #kept = [];
  #page = 0;
  #filter = el("input", {
    type: "search",
    ariaLabel: "Filter",
    placeholder: "Filter, as in:   lr < 0.01   status != failed   adam",
    spellcheck: false,
    oninput: () => this.#arrange(0),
  });
  #range = el("span.range");
  #back = el("button", { ariaLabel: "Previous page", onclick: () => this.#turn(-1) }, "‹");
  #next = el("button", { ariaLabel: "Next page", onclick: () => this.#turn(1) }, "›");
  #table = table([], []);
  #showHead = region(this.#table.querySelector("tr"), () => this.#head());

  constructor(scope) {
    this.#scope = scope;
    const bar = el("div.toolbar", this.#filter, this.#range, this.#back, this.#next);
    this.node = el("section.card.trials", bar, this.#table);
  }

  async update() {
    const [changes, ranking] = await Promise.all([
      queryApi("trials", { experiment: this.#scope.experiment, after: this.#revision }),
      queryApi("ranking", this.#scope),
    ]);
    const ranks = new Map(ranking.trials.map((number, place) => [number, place + 1]));
    for (const row of changes.rows) this.#rows[row[NUMBER]] = row;
    this.#revision = changes.revision;
    this.#columns = columnsOf(changes, ranks, this.#rows.some((row) => row[ERROR] !== ""));
    this.#arrange(this.#page);
  }

  dispose() {}

  #arrange(page) {
    const { key, isDescending } = this.#order;
    const column = this.#columns.find((each) => each.key === key);
    const kept = this.#rows.filter(filterFor(this.#filter.value, this.#columns));
    this.#kept = column ? sorted(kept, { of: column.order ?? column.of }, isDescending) : kept;
    this.#page = page;
    this.#showHead([this.#columns, this.#order]);
    this.#turn(0);
  }

  #turn(pages) {
    const size = this.#kept.length;
    const last = Math.max(0, Math.ceil(size / PAGE_ROWS) - 1);
    this.#page = Math.min(Math.max(this.#page + pages, 0), last);
    const first = this.#page * PAGE_ROWS;
    const rows = this.#kept.slice(first, first + PAGE_ROWS);
    fill(this.#table.querySelector("tbody"), rows.map((row) => this.#rowOf(row)));
    this.#range.textContent =
      size === 0 ? "no trials" : `${count(first + 1)}–${count(first + rows.length)} of ${count(size)}`;
    this.#back.disabled = this.#page === 0;
    this.#next.disabled = this.#page === last;
  }

  #head() {
    return this.#columns.map(({ name, key, isMetric }) => {
      const isSorted = key === this.#order.key;
      const direction = this.#order.isDescending ? "descending" : "ascending";
      const onclick = () => {
        this.#order = { key, isDescending: isSorted && !this.#order.isDescending };
        this.#arrange(0);
      };
      const button = el("button", { onclick, title: name }, name);
      return el(isMetric ? "th.metric" : "th", { ariaSort: isSorted ? direction : null }, button);
    });
  }

  #rowOf(row) {
    return linkedRow(
      linkTo({ trial: row[NUMBER] }),
      row[ID],
      el("td", badge(row[OUTCOME])),
      this.#columns.slice(2).map((column) => textCell(brief(column.of(row)))),
    );
  }
}
