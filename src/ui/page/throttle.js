// Spaces out repeated work so that it takes a small share of the time, however large the
// experiment is: the run that is being watched may be on the same machine.

const REST_PER_WORK = 40;
const LONGEST_REST_MS = 30_000;

export class Throttle {
  #shortestRest;
  #due = 0;

  constructor(shortestRestMs) {
    this.#shortestRest = shortestRestMs;
  }

  get isDue() {
    return performance.now() >= this.#due;
  }

  // The first run includes loading, so its duration does not predict the later ones.
  async run(work) {
    const isFirst = this.#due === 0;
    const start = performance.now();
    this.#due = Infinity;
    try {
      return await work();
    } finally {
      const rest = isFirst ? 0 : REST_PER_WORK * (performance.now() - start);
      this.#due = performance.now() + Math.min(Math.max(rest, this.#shortestRest), LONGEST_REST_MS);
    }
  }
}
