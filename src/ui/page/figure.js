// A card that shows one of the engine's figures, with its choices.
import { Chart } from "./chart.js";
import { el, picker, region } from "./dom.js";
import { queryApi, canQuery } from "./api.js";

export class FigureCard {
  #query;
  #chosen = {};
  #scale = null; // of the metric, once the user has picked one
  #shown = "";
  #requests = 0;
  #chart = new Chart();
  #title = el("h2");
  #note = el("p.note");
  #controls = el("div.controls");
  #showControls = region(this.#controls, (state) => this.#controlsFor(state));

  constructor(query) {
    this.#query = query;
    const heading = el("div.heading", el("div", this.#title, this.#note), this.#controls);
    this.node = el("section.card.figure", { ariaBusy: true }, heading, this.#chart.node);
    this.node.dataset.view = query.view;
  }

  async update() {
    const request = ++this.#requests;
    const figure = await queryApi("figure", { ...this.#query, ...this.#chosen }).catch((error) => ({
      title: this.#title.textContent,
      note: error.message,
      data: [],
      choices: [],
    }));
    if (request !== this.#requests) return;
    // After an error the choices are reset, since a chosen option may no longer exist.
    if (figure.choices.length === 0) this.#chosen = {};
    await this.#show(figure);
    this.node.ariaBusy = false;
  }

  dispose() {
    this.#chart.dispose();
  }

  async #show(figure) {
    const text = JSON.stringify([figure, this.#scale]);
    if (text === this.#shown) return;
    this.#shown = text;
    const isEmpty = figure.data.length === 0;
    const axes = isEmpty ? [] : figure.value_axes.map((key) => figure.layout[key]);
    for (const axis of axes) axis.type = this.#scale ?? axis.type;
    this.#title.textContent = figure.title;
    this.#note.textContent = figure.note;
    this.#showControls({ choices: figure.choices, scale: axes[0]?.type });
    this.node.classList.toggle("empty", isEmpty);
    if (!isEmpty) await this.#chart.draw(figure, JSON.stringify([figure.choices, axes[0]?.type]));
  }

  #controlsFor({ choices, scale }) {
    const present = Object.fromEntries(choices.map(({ field, value }) => [field, value]));
    const pickers = choices.map(({ field, value, options }) => {
      const isOffered = (option) =>
        option === value || canQuery("figure", { ...this.#query, ...present, [field]: option });
      return picker(field, options.filter(isOffered), value, (option) => {
        this.#chosen = { ...present, [field]: option };
        this.update();
      });
    });
    const setScale = (picked) => {
      this.#scale = picked;
      this.update();
    };
    return [pickers, scale && picker("scale", ["linear", "log"], scale, setScale)];
  }
}

// Cards, one below the other.
export class Stack {
  constructor(parts) {
    this.parts = parts;
    this.node = el("div.stack", parts.map(({ node }) => node));
  }

  async update() {
    await Promise.all(this.parts.map((part) => part.update()));
  }

  dispose() {
    for (const part of this.parts) part.dispose();
  }
}

export const figures = (scope, views) =>
  new Stack(views.map((view) => new FigureCard({ ...scope, view })));
