import { loadPlotly, redrawCharts } from "./chart.js";
import { Pace } from "./pace.js";
import { place } from "./place.js";
import { ExperimentScreen, FolderScreen, showProblem } from "./screens.js";
import { ask, isLive } from "./source.js";
import { startTheme } from "./theme.js";

const TICK_MS = 500;

let root; // {name, is_single}
let current = null; // {key, screen, pace}

function refresh() {
  const { screen, pace } = current;
  pace.run(() => screen.refresh()).then(loadPlotly).catch(showProblem);
}

function followAddress() {
  const experiment = root.is_single ? "." : place().experiment;
  const scope = { experiment, metric: place().metric };
  const key = JSON.stringify(scope);
  if (key === current?.key) {
    current.screen.arrange();
    return;
  }
  current?.screen.dispose();
  const screen = experiment
    ? new ExperimentScreen(scope, root.is_single ? null : root.name)
    : new FolderScreen(() => {
        root.is_single = true;
        followAddress();
      });
  current = { key, screen, pace: new Pace(1000) };
  refresh();
}

startTheme(document.getElementById("theme"), redrawCharts);
try {
  root = await ask("experiments");
  addEventListener("hashchange", followAddress);
  followAddress();
  if (isLive) setInterval(() => !document.hidden && current.pace.isDue && refresh(), TICK_MS);
} catch (error) {
  showProblem(error);
}
