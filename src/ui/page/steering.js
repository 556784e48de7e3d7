// The buttons and forms that steer a run. The server takes them only with `--control`.
import { badge, card, el, fill, notice, table, textCell } from "./dom.js";
import { postApi } from "./api.js";

// Sends requests, and shows the latest answer in its own node, which no refresh redraws.
export class Steering {
  node = el("div.slot.reply", { role: "status" });
  #experiment;

  constructor(experiment) {
    this.#experiment = experiment;
  }

  // `values` is JSON text, in which a whole number and a float stay apart.
  async send(action, trial, values) {
    const query = { experiment: this.#experiment, action, trial, arguments: values };
    const show = (level, text) => fill(this.node, notice({ level, text }));
    try {
      const { applied, text } = await postApi("steer", query);
      show(applied ? "info" : "warning", text);
    } catch (error) {
      show("error", error.message);
    }
  }

  // With a `question`, it asks first.
  button(label, action, trial, question) {
    const onclick = () => (!question || confirm(question)) && this.send(action, trial);
    return el(question ? "button.danger" : "button", { type: "button", onclick }, label);
  }
}

// `onSubmit` gets the fields as pairs of a name and a text, and then only those that were changed.
function formOf(fields, label, onSubmit, ...others) {
  const inputs = fields.map(({ name, text, hint }) =>
    el("input", { name, defaultValue: text, placeholder: hint ?? "", autocomplete: "off" }),
  );
  const pairOf = (input) => [input.name, input.value.trim()];
  const button = el("button.primary", label);
  const onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    await onSubmit(inputs.map(pairOf), inputs.filter((input) => input.value !== input.defaultValue).map(pairOf));
    button.disabled = false;
  };
  const labelled = inputs.map((input, index) => el("label", el("span", fields[index].label), input));
  return el("form.steering", { onsubmit }, labelled, button, others);
}

// What is not JSON stands for itself, so a word needs no quotes.
function literalOf(text) {
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && !/^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text)) {
    return String(Number(text));
  }
  try {
    JSON.parse(text);
    return text;
  } catch {
    return JSON.stringify(text);
  }
}

const objectOf = (pairs) => `{${pairs.map(([name, text]) => `${JSON.stringify(name)}: ${text}`).join(", ")}}`;
const valuesOf = (pairs) => objectOf(pairs.map(([name, text]) => [name, text === "" ? "null" : literalOf(text)]));

const LIMITS = { num_samples: "Samples", time_budget_s: "Time budget in seconds", max_concurrent: "Trials at once" };

export function limitsCard(steering, { limits, state }) {
  const fields = Object.entries(LIMITS).map(([name, label]) => ({
    name,
    label,
    text: String(limits[name] ?? ""),
    hint: "no limit",
  }));
  const stop =
    state === "running" && steering.button("Stop the run", "stop_run", null, "Stop the run? It can be resumed.");
  return card("Steer", formOf(fields, "Apply", (all, changed) => steering.send("set", null, valuesOf(changed)), stop));
}

export function wideningForm(steering, wider) {
  return Object.entries(wider).map(([name, domain]) => {
    const fields = ["lower", "upper"].map((end) => ({ name: end, label: end, text: String(domain[end]) }));
    const onSubmit = (bounds) => {
      const revised = { ...domain, ...JSON.parse(valuesOf(bounds)) };
      return steering.send("set", null, JSON.stringify({ ranges: { [name]: revised } }));
    };
    return formOf(fields, "Widen this range", onSubmit);
  });
}

export function trialButtons(steering, { number, id, fate: outcome, is_held }) {
  return (
    ["running", "paused", "pending"].includes(outcome) &&
    el(
      "div.steering",
      is_held ? steering.button("Unpause", "unpause", number) : steering.button("Pause", "pause", number),
      steering.button("Stop", "stop", number, `Stop ${id}? It cannot be started again.`),
    )
  );
}

export function rerunForm(steering, { number, varied }) {
  const fields = varied.map(([name, text]) => ({ name, label: name, text }));
  const onSubmit = (all, changed) => steering.send("add", number, valuesOf(changed));
  return el("details.rerun", el("summary", "Run again with changes"), formOf(fields, "Run next", onSubmit));
}

export function requestsCard(requests) {
  const head = ["time", "request", "state", "answer", "from"].map((name) => el("th", name));
  const rowOf = ({ time, text, state, answer, sender }) =>
    el("tr", textCell(time), textCell(text), el("td", badge(state)), textCell(answer), textCell(sender));
  return requests.length > 0 && card("Requests", table(head, requests.map(rowOf)));
}
