// Measures, inside the page, the time from a key or a click to playback, a saved decision, drawn figures or a new queue.

/** @typedef {"playing" | "saved" | "drawn" | "listed"} Milestone */

const TIMEOUT_MS = 20_000;
const PLAYBACK_TIMEOUT_MS = 1000;
const FILTER_DELAY_MS = 700;

/** @type {Map<Milestone, (elapsedMs: number) => void>} */
const resolvers = new Map();
let startTime = 0;

/** @param {number} durationMs */
const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

/** @param {Milestone} milestone */
const recordMilestone = (milestone) => resolvers.get(milestone)?.(performance.now() - startTime);

/**
 * @param {Milestone} milestone
 * @returns {Promise<number>}
 */
const waitForMilestone = (milestone) => new Promise((resolve) => resolvers.set(milestone, resolve));

/**
 * @param {Promise<number>} measurement
 * @param {Milestone} milestone
 */
function addTimeout(measurement, milestone) {
  const timeout = new Promise((_, reject) => setTimeout(reject, TIMEOUT_MS, `Timed out waiting for "${milestone}".`));
  return Promise.race([measurement, timeout]);
}

const stopwatch = {
  /** The time to playback after the last measured input. */
  playbackMs: 0,
  /** @type {Promise<unknown> | null} Resolves to the time to the milestone of the last `startMeasurement`. */
  result: null,

  /** @param {Milestone} milestone */
  startMeasurement(milestone) {
    const playback = waitForMilestone("playing").then((elapsedMs) => {
      stopwatch.playbackMs = elapsedMs;
      return elapsedMs;
    });
    const measurement = addTimeout(milestone === "playing" ? playback : waitForMilestone(milestone), milestone);
    stopwatch.result = measurement.then(async (elapsedMs) => {
      if (milestone === "saved") await Promise.race([playback, sleep(PLAYBACK_TIMEOUT_MS)]);
      return elapsedMs;
    });
  },

  /** @param {[label: string, value: string | number]} change A search text, or the index of an option. */
  async measureFilter([label, value]) {
    await sleep(FILTER_DELAY_MS);
    const control = document.querySelector(`.tr-filters [aria-label="${label}"]`);
    if (control instanceof HTMLSelectElement) control.selectedIndex = Number(value);
    else if (control instanceof HTMLInputElement) control.value = String(value);
    startTime = performance.now();
    control?.dispatchEvent(new Event(control instanceof HTMLSelectElement ? "change" : "input"));
    return addTimeout(waitForMilestone("listed"), "listed");
  },
};
Object.assign(window, { stopwatch });

/** @param {Event} event */
function recordStartTime(event) {
  startTime = event.timeStamp;
}
for (const name of ["keydown", "pointerdown"]) addEventListener(name, recordStartTime, true);

const originalPlay = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () {
  return originalPlay.call(this).then(() => recordMilestone("playing"));
};
addEventListener("playing", () => recordMilestone("playing"), true);

// "Saved" is shown only after the server's commit.
new MutationObserver((mutations) => {
  for (const { target, type } of mutations) {
    const element = target instanceof HTMLElement ? target : target.parentElement;
    if (!element) continue;
    if (element.matches(".tr-message") && element.textContent?.startsWith("Saved")) recordMilestone("saved");
    if (type === "attributes" && element.dataset.state === "drawn")
      requestAnimationFrame(() => recordMilestone("drawn"));
    if (element.closest(".tr-queue, .tr-heading")) recordMilestone("listed");
  }
}).observe(document, { childList: true, characterData: true, subtree: true, attributeFilter: ["data-state"] });
