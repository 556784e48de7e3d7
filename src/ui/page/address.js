// What is being looked at: `experiment`, `metric`, `tab` and `trial`. It is kept in the address, so
// that links, reloading and the back button work.

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// A change to null removes the field.
export function linkTo(changes) {
  const fields = Object.entries({ ...address(), ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(fields)}`;
}

export function go(changes) {
  location.hash = linkTo(changes);
}
