// Where answers come from: the server, or the list that a report holds. site.h has the endpoints.

const given = (query) => Object.entries(query).filter(([, value]) => value != null);
const keyOf = (endpoint, query) =>
  JSON.stringify([endpoint, given(query).map(([name, value]) => `${name}=${value}`).sort()]);

function readRecording() {
  const node = document.getElementById("answers");
  if (!node) return null;
  const answers = JSON.parse(node.textContent);
  return new Map(answers.map(([endpoint, query, answer]) => [keyOf(endpoint, query), answer]));
}

const recording = readRecording();

export const isLive = recording === null;

export const canQuery = (endpoint, query) => isLive || recording.has(keyOf(endpoint, query));

export async function queryApi(endpoint, query = {}) {
  if (!isLive) {
    if (!canQuery(endpoint, query)) {
      throw new Error("The report does not hold this. 'tunewright ui' shows everything.");
    }
    // Plotly writes into what it is given.
    return structuredClone(recording.get(keyOf(endpoint, query)));
  }
  return callServer(endpoint, query);
}

// Without the policy, a browser may withhold the origin, by which the server knows its own page.
export const postApi = (endpoint, query) =>
  callServer(endpoint, query, { method: "POST", referrerPolicy: "same-origin" });

async function callServer(endpoint, query, options) {
  const address = `api/${endpoint}?${new URLSearchParams(given(query))}`;
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. What is shown may be out of date.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
