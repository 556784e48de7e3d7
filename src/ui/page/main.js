import { loadPlotly, redrawCharts } from "./chart.js";
import { Throttle } from "./throttle.js";
import { address } from "./address.js";
import { ExperimentScreen, FolderScreen, showProblem } from "./screens.js";
import { queryApi, isLive } from "./api.js";
import { startTheme } from "./theme.js";

const TICK_MS = 500;

let root; // {name, is_single}
let current = null; // {key, screen, throttle}

function refresh() {
  const { screen, throttle } = current;
  throttle.run(() => screen.refresh()).then(loadPlotly).catch(showProblem);
}

function followAddress() {
  const experiment = root.is_single ? "." : address().experiment;
  const scope = { experiment, metric: address().metric };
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
  current = { key, screen, throttle: new Throttle(1000) };
  refresh();
}

startTheme(document.getElementById("theme"), redrawCharts);
try {
  root = await queryApi("experiments");
  addEventListener("hashchange", followAddress);
  followAddress();
  if (isLive) setInterval(() => !document.hidden && current.throttle.isDue && refresh(), TICK_MS);
} catch (error) {
  showProblem(error);
}
