// The tabs of an experiment. Each makes a pane, which has a `node`, `update()` to fetch and draw,
// `dispose()`, and perhaps `show(summary)` for what the summary already holds.
import { figures } from "./figure.js";
import { Comparison } from "./folder.js";
import { Overview } from "./overview.js";
import { TrialTable } from "./trials.js";

const ofViews = (name, label, ...views) => ({ name, label, views, make: (scope) => figures(scope, views) });

const TABS = [
  { name: "overview", label: "Overview", make: (scope, summary) => new Overview(scope, summary) },
  { name: "trials", label: "Trials", make: (scope) => new TrialTable(scope) },
  ofViews("curves", "Curves", "curves"),
  ofViews("parallel", "Parallel", "parallel"),
  ofViews("slices", "Slices", "slices"),
  ofViews("contour", "Contour", "contour"),
  ofViews("pareto", "Pareto front", "pareto"),
  ofViews("population", "Population", "lineage", "schedules"),
  ofViews("timeline", "Timeline", "timeline"),
  { name: "compare", label: "Compare", needsFolder: true, make: (scope) => new Comparison(scope) },
];

// A damaged experiment has no tabs.
export function tabsFor(summary, isInFolder) {
  const applies = ({ views = [], needsFolder }) =>
    views.every((view) => summary.views.includes(view)) && (isInFolder || !needsFolder);
  return summary.views ? TABS.filter(applies) : [];
}
