// What the window holds: a folder's list, or one experiment. Each has `refresh()` to fetch
// changes, `arrange()` to follow the address, and `dispose()`.
import { badge, el, fill, notice, picker, region } from "./dom.js";
import { Drawer } from "./drawer.js";
import { experimentList, labelOf } from "./folder.js";
import { Throttle } from "./throttle.js";
import { go, linkTo, address } from "./address.js";
import { queryApi, canQuery } from "./api.js";
import { tabsFor } from "./tabs.js";

const byId = (id) => document.getElementById(id);
const content = byId("content");

const showTitle = region(byId("title"), ({ folder, name }) => {
  document.title = `${name} · Tunewright`;
  return [folder && [el("a", { href: "#" }, folder), el("span.slash", "/")], name];
});
const showState = region(byId("state"), (state) => state && badge(state));
const showTabs = region(byId("tabs"), (tabs) =>
  tabs.map(({ label, ...properties }) => el("a", properties, label)),
);
const showMetrics = region(byId("controls"), ({ metrics = [], metric }) => {
  const pick = (picked) => go({ metric: picked === metrics[0] ? null : picked });
  return metrics.length > 1 && picker("Metric", metrics, metric, pick);
});
const showNotices = region(byId("notices"), (notices) => notices.map(notice));

export function showProblem(error) {
  showNotices([{ level: "error", text: error.message }]);
}

export class FolderScreen {
  #showList = region(content, experimentList);
  #onSingle;
  #isDisposed = false;

  // `onSingle` is called if the folder turns out to be an experiment itself.
  constructor(onSingle) {
    this.#onSingle = onSingle;
  }

  async refresh() {
    const { name, is_single, experiments } = await queryApi("experiments");
    if (this.#isDisposed) return;
    if (is_single) return this.#onSingle();
    showTitle({ name });
    showState(null);
    showMetrics({});
    showTabs([]);
    showNotices([]);
    this.#showList({ name, experiments });
  }

  arrange() {}

  dispose() {
    this.#isDisposed = true;
  }
}

export class ExperimentScreen {
  #scope;
  #folder;
  #summary = null;
  #pane = null; // {key, part, throttle, drawn}
  #drawer = null; // {key, part, throttle}
  #isDisposed = false;

  // `folder` is the name of the served folder that holds the experiment, or null.
  constructor(scope, folder) {
    this.#scope = scope;
    this.#folder = folder;
  }

  async refresh() {
    const summary = await queryApi("summary", this.#scope);
    if (this.#isDisposed) return;
    this.#summary = summary;
    const isOffered = (metric, index) =>
      index === 0 || canQuery("summary", { ...this.#scope, metric });
    const name = this.#folder ? labelOf(this.#scope.experiment, this.#folder) : summary.name;
    showTitle({ folder: this.#folder, name });
    showState(summary.state);
    showMetrics({ metrics: summary.metrics?.filter(isOffered), metric: summary.objective?.metric });
    showNotices(summary.notices);
    this.arrange();
  }

  arrange() {
    if (!this.#summary) return;
    const tabs = tabsFor(this.#summary, Boolean(this.#folder));
    const tab = tabs.find(({ name }) => name === address().tab) ?? tabs[0];
    showTabs(
      tabs.map(({ name, label }) => ({
        label,
        href: linkTo({ tab: name, trial: null }),
        ariaCurrent: name === tab.name ? "page" : null,
      })),
    );
    this.#arrangePane(tab);
    this.#arrangeDrawer(tab && address().trial);
  }

  dispose() {
    this.#isDisposed = true;
    this.#pane?.part?.dispose();
    this.#drawer?.part?.dispose();
    fill(content);
  }

  #arrangePane(tab) {
    const { run, stamp, state } = this.#summary;
    const key = `${run} ${tab?.name}`;
    if (key !== this.#pane?.key) {
      this.#pane?.part?.dispose();
      this.#pane = { key, part: tab?.make(this.#scope, this.#summary), throttle: new Throttle(1000) };
      fill(content, this.#pane.part?.node);
    }
    const pane = this.#pane;
    pane.part?.show?.(this.#summary);
    // The timeline grows with time alone, and a comparison also depends on the other experiment.
    const isStale = stamp !== pane.stamp || ["timeline", "compare"].includes(tab?.name);
    if (pane.part && isStale && (pane.throttle.isDue || state !== pane.state)) {
      Object.assign(pane, { stamp, state });
      pane.throttle
        .run(() => pane.part.update())
        .catch((error) => {
          pane.stamp = null;
          showProblem(error);
        });
    }
  }

  #arrangeDrawer(number) {
    const key = `${this.#summary.run} ${number}`;
    if (key !== this.#drawer?.key) {
      this.#drawer?.part?.dispose();
      const query = { experiment: this.#scope.experiment, number };
      const { metrics, allows_control } = this.#summary;
      const part = number ? new Drawer(byId("drawer"), query, metrics[0], allows_control) : null;
      this.#drawer = { key, part, throttle: new Throttle(1000) };
    }
    const { part, throttle } = this.#drawer;
    if (part && throttle.isDue) throttle.run(() => part.update()).catch(showProblem);
  }
}
