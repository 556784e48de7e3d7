// The overview tab: the best trial, the counts, advice, importance and the leading trials.
import { badge, card, count, el, linkedRow, region, table, textCell, toneOf } from "./dom.js";
import { figures } from "./figure.js";
import { linkTo } from "./address.js";
import { queryApi } from "./api.js";
import { Steering, limitsCard, requestsCard, wideningForm } from "./steering.js";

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

function trialsTile({ trials, total_trials: total, counts, outlook }) {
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
    outlook !== "" && el("p.expect.outlook", outlook),
  );
}

function timeTile({ elapsed, settings, end_cause }) {
  const chip = ([name, value]) => el("span.chip", { title: value }, el("span", name), value);
  return el(
    "section.card.tile",
    el("h2", "Run time"),
    el("p.big", elapsed),
    el("div.chips", Object.entries(settings).map(chip)),
    end_cause !== "" && el("p.expect.ended", `Ended because ${end_cause}.`),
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

// `steering` is null without control.
function adviceCard({ advice, wider }, steering) {
  const itemOf = (text, index) => el("li", text, steering && wideningForm(steering, wider[index]));
  return advice.length > 0 && el("section.card.advice", el("h2", "Advice"), el("ul", advice.map(itemOf)));
}

export class Overview {
  #scope;
  #figures;
  #showAdvice;
  #regions;

  constructor(scope, { allows_control }) {
    this.#scope = scope;
    this.#figures = figures(scope, ["history", "importance"]);
    this.#figures.node.className = "pair";
    const [best, trials, time, advice, limits, board, requests] = Array.from({ length: 7 }, () => el("div.slot"));
    const steering = allows_control ? new Steering(scope.experiment) : null;
    this.#showAdvice = region(advice, (found) => adviceCard(found, steering));
    this.#regions = {
      best: region(best, bestTile),
      trials: region(trials, trialsTile),
      time: region(time, timeTile),
      board: region(board, leaders),
      limits: region(limits, (run) => steering && limitsCard(steering, run)),
      requests: region(requests, requestsCard),
    };
    const tiles = el("div.tiles", best, trials, time);
    this.node = el("div.stack", tiles, advice, limits, steering?.node, this.#figures.node, board, requests);
  }

  show({ best, objective, trials, total_trials, leaderboard, elapsed, settings, ...run }) {
    const { counts, ...board } = leaderboard;
    this.#regions.best({ best, objective });
    this.#regions.trials({ trials, total_trials, counts, outlook: run.outlook });
    this.#regions.time({ elapsed, settings, end_cause: run.end_cause });
    this.#regions.limits({ limits: run.limits, state: run.state });
    this.#regions.requests(run.requests);
    this.#regions.board(board);
  }

  async update() {
    const drawn = this.#figures.update();
    const found = await queryApi("advice", { experiment: this.#scope.experiment });
    // The advice changes with every trial, which must not take a form from under the user's hands.
    if (!document.activeElement?.matches(".advice input")) this.#showAdvice(found);
    await drawn;
  }

  dispose() {
    this.#figures.dispose();
  }
}
