// Fetches the lines that may be opened next, with their audio, so that their picks play without a round trip. A cached
// line is fetched again after the project changes, and is verified against the server when it is opened.

/** @import { LineView } from "../api.js" */
/** @import { Room } from "./room.js" */
import { player } from "../common/player.js";
import { sortTakes } from "./take-order.js";

const MAX_PRELOADED_TAKE_COUNT = 12;
const MIN_REFETCH_INTERVAL_MS = { nextUndecided: 900, adjacent: 5000 };

export class Prefetcher {
  /** @type {Map<number, { lineView: LineView, fetchedAt: number, changeToken: string | null }>} */
  #cache = new Map();
  #room;

  /** @param {Room} room */
  constructor(room) {
    this.#room = room;
  }

  /** @param {number} lineId */
  getCachedLine(lineId) {
    const lineView = this.#cache.get(lineId)?.lineView;
    // A line that has no takes or pending takes may have another pick by the time it is opened.
    return lineView?.takes.length && !lineView.pending_take_count ? lineView : undefined;
  }

  /** @param {number} lineId */
  evictLine(lineId) {
    this.#cache.delete(lineId);
  }

  clearCache() {
    this.#cache.clear();
  }

  /** @returns {Promise<void>} */
  async prefetchLines() {
    const { state, client, poller, options } = this.#room;
    const { lineView: openLine, queue, requestEpoch } = state;
    if (!openLine) return;
    this.#preloadClips(openLine);
    const candidateIds = state.spotCheck
      ? [state.findNextDraw(openLine.line)?.line, state.spotCheck.getAdjacentSimilarTake(1)?.line]
      : [state.findNextUndecidedLine(), ...[1, -1].map((offset) => queue.getAdjacentLine(openLine.line, offset))];
    const lineIds = [...new Set(candidateIds)].filter((lineId) => lineId !== undefined);
    for (const lineId of this.#cache.keys()) if (!lineIds.includes(lineId)) this.evictLine(lineId);
    for (const [index, lineId] of lineIds.entries()) {
      if (!this.#shouldFetchLine(lineId, MIN_REFETCH_INTERVAL_MS[index === 0 ? "nextUndecided" : "adjacent"])) continue;
      const { changeToken } = poller;
      const reply = await client.callFunction("get_line", { line_id: lineId }).catch(() => null);
      if (!reply || requestEpoch !== state.requestEpoch) return;
      const lineView = reply.line_view;
      if (options.scope === "corpus" && lineView.state === "approved" && queue.states.get(lineId) !== "approved") {
        queue.states.set(lineId, "approved"); // Another reviewer approved it, so the next undecided line is another one.
        return this.prefetchLines();
      }
      this.#cache.set(lineId, { lineView, fetchedAt: performance.now(), changeToken });
      if (!this.getCachedLine(lineId)) continue;
      const defaultTake = state.findDefaultTake(lineView);
      if (index === 0) this.#preloadClips(lineView);
      else if (defaultTake) player.preloadClip(defaultTake);
    }
  }

  /**
   * @param {number} lineId
   * @param {number} minIntervalMs
   */
  #shouldFetchLine(lineId, minIntervalMs) {
    const entry = this.#cache.get(lineId);
    if (!entry) return true;
    if (entry.changeToken === this.#room.poller.changeToken) return false;
    return !this.getCachedLine(lineId) || performance.now() - entry.fetchedAt >= minIntervalMs;
  }

  /** @param {LineView} lineView */
  #preloadClips(lineView) {
    const takes = sortTakes(lineView, this.#room.state.preferences.blind).slice(0, MAX_PRELOADED_TAKE_COUNT);
    for (const clip of [...takes, lineView.neutral, lineView.anchor]) if (clip) player.preloadClip(clip);
  }
}
