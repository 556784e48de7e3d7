// The overview tab: the best trial, the counts, advice, importance and the leading trials.
import { badge, card, count, el, linkedRow, region, table, textCell, toneOf } from "./dom.js";
import { figures } from "./figure.js";
import { linkTo } from "./address.js";
import { queryApi } from "./api.js";

const MOST_CHIPS = 12;

function bestTile({ best, objective }) {
  if (!best) {
    return el("section.card.tile", el("h2", "Best value"), el("p.big.none", "none"));
  }
  const label = best.repeats > 1 ? `mean ${objective.metric} of ${best.repeats} repeats` : objective.metric;
  const extreme = objective.mode === "min" ? "Lowest" : "Highest";
  const more = best.parameters.length - MOST_CHIPS;
  return el(
    "section.card.tile",
    el("h2", best.confirmed ? `Expected ${label} of the recommended config` : `${extreme} ${label}`),
    el(
      "p.big",
      el("span.best", best.value),
      el("a", { href: linkTo({ trial: best.number }) }, best.id),
    ),
    best.expect && el("p.expect", best.expect),
    el(
      "div.chips",
      best.outcome !== "completed" && badge(best.outcome),
      best.parameters
        .slice(0, MOST_CHIPS)
        .map(([name, value]) => el("span.chip", { title: value }, el("span", name), value)),
      more > 0 && el("span.chip", `${more} more`),
    ),
  );
}

function trialsTile({ trials, total_trials: total, counts }) {
  const segment = (tone, size) => {
    const node = el(`span.${tone}`);
    node.style.flexGrow = size;
    return node;
  };
  const outcomes = Object.entries(counts);
  return el(
    "section.card.tile",
    el("h2", "Trials"),
    el("p.big", el("span.trials", count(trials)), total > trials && el("small", `of ${count(total)}`)),
    el(
      "div.meter",
      outcomes.map(([outcome, size]) => segment(toneOf(outcome), size)),
      total > trials && segment("to-come", total - trials),
    ),
    el("div.chips", outcomes.map(([outcome, size]) => badge(outcome, `${count(size)} ${outcome}`))),
  );
}

function timeTile({ elapsed, settings }) {
  const chip = ([name, value]) => el("span.chip", { title: value }, el("span", name), value);
  return el(
    "section.card.tile",
    el("h2", "Run time"),
    el("p.big", elapsed),
    el("div.chips", Object.entries(settings).map(chip)),
  );
}

function leaders({ metrics, parameters, rows }) {
  const head = [
    ["trial", "status"].map((name) => el("th", name)),
    metrics.map((name) => el("th.metric", { title: name }, name)),
    parameters.map((name) => el("th", { title: name }, name)),
  ];
  const rowOf = ({ number, id, fate: outcome, error, cells }) =>
    linkedRow(linkTo({ trial: number }), id, el("td", { title: error }, badge(outcome)), cells.map(textCell));
  return rows.length > 0 && card("Leading trials", table(head, rows.map(rowOf)));
}

const adviceCard = (advice) =>
  advice.length > 0 &&
  el("section.card.advice", el("h2", "Advice"), el("ul", advice.map((text) => el("li", text))));

export class Overview {
  #scope;
  #figures;
  #showAdvice;
  #regions;

  constructor(scope) {
    this.#scope = scope;
    this.#figures = figures(scope, ["history", "importance"]);
    this.#figures.node.className = "pair";
    const [best, trials, time, advice, board] = Array.from({ length: 5 }, () => el("div.slot"));
    this.#showAdvice = region(advice, adviceCard);
    this.#regions = {
      best: region(best, bestTile),
      trials: region(trials, trialsTile),
      time: region(time, timeTile),
      board: region(board, leaders),
    };
    this.node = el("div.stack", el("div.tiles", best, trials, time), advice, this.#figures.node, board);
  }

  show({ best, objective, trials, total_trials, leaderboard, elapsed, settings }) {
    const { counts, ...board } = leaderboard;
    this.#regions.best({ best, objective });
    this.#regions.trials({ trials, total_trials, counts });
    this.#regions.time({ elapsed, settings });
    this.#regions.board(board);
  }

  async update() {
    const drawn = this.#figures.update();
    this.#showAdvice((await queryApi("advice", { experiment: this.#scope.experiment })).advice);
    await drawn;
  }

  dispose() {
    this.#figures.dispose();
  }
}
