// Light or dark: as the system has it, until the button says otherwise.

const KEY = "tunewright-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

// Storage may be forbidden, as for a report in a sandboxed frame.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

export function startTheme(button, onChange) {
  const ofSystem = () => (system.matches ? "dark" : "light");
  const set = (theme) => {
    root.dataset.theme = theme;
    withStorage((storage) =>
      theme === ofSystem() ? storage.removeItem(KEY) : storage.setItem(KEY, theme),
    );
    onChange();
  };
  root.dataset.theme = withStorage((storage) => storage.getItem(KEY)) ?? ofSystem();
  button.onclick = () => set(root.dataset.theme === "dark" ? "light" : "dark");
  system.onchange = () => set(ofSystem());
}

// A variable of theme.css.
export const themed = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
