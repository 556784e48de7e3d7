// Where answers come from: the server, or the list that a report holds. site.h has the questions.

const given = (query) => Object.entries(query).filter(([, value]) => value != null);
const keyOf = (question, query) =>
  JSON.stringify([question, given(query).map(([name, value]) => `${name}=${value}`).sort()]);

function readRecording() {
  const node = document.getElementById("answers");
  if (!node) return null;
  const answers = JSON.parse(node.textContent);
  return new Map(answers.map(([question, query, answer]) => [keyOf(question, query), answer]));
}

const recording = readRecording();

export const isLive = recording === null;

export const canAsk = (question, query) => isLive || recording.has(keyOf(question, query));

export async function ask(question, query = {}) {
  if (!isLive) {
    if (!canAsk(question, query)) {
      throw new Error("The report does not hold this. 'tunewright ui' shows everything.");
    }
    // Plotly writes into what it is given.
    return structuredClone(recording.get(keyOf(question, query)));
  }
  const response = await fetch(`api/${question}?${new URLSearchParams(given(query))}`).catch(() => {
    throw new Error("The server does not answer. What is shown may be out of date.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
