// The order of lines. The page keeps its own copy, so that a decision never reorders the lines around the open one.

/** @import { LineState, PresenceState, QueueEntry, QueueOrder } from "../api.js" */

const NEARBY_BEFORE_COUNT = 8;
const NEARBY_AFTER_COUNT = 24;
/** @type {Record<string, LineState>} */
const STATES_BY_INITIAL = { o: "open", a: "approved", e: "empty", b: "baseline" };

export class Queue {
  /** @type {number[]} */
  lineIds = [];
  /** @type {Map<number, LineState>} */
  states = new Map();
  /** @type {Map<number, QueueEntry>} Only for the lines near the open one. */
  entries = new Map();
  /** @type {Map<number, string>} The other reviewers, by the id of the line that each has open. */
  otherReviewers = new Map();
  /** `-Infinity` forces a reload at the next poll. */
  loadedAt = -Infinity;
  #reviewerIndex = 0;
  #reviewerCount = 1;

  /**
   * @param {QueueOrder} order
   * @param {number | null} pinnedLineId Lines up to the one after this line keep their positions.
   */
  setOrder({ lines, states }, pinnedLineId) {
    const pinnedCount = pinnedLineId ? this.lineIds.indexOf(pinnedLineId) + 2 : 0;
    this.states = new Map([...this.states].slice(0, pinnedCount));
    for (const [index, lineId] of lines.entries()) this.states.set(lineId, STATES_BY_INITIAL[states[index]]);
    this.lineIds = [...this.states.keys()];
    this.loadedAt = performance.now();
  }

  /** @param {QueueEntry[]} entries */
  setEntries(entries) {
    this.entries = new Map(entries.map((entry) => [entry.line, entry]));
    for (const { line, state } of entries) this.setLineState(line, state);
  }

  /**
   * @param {number} lineId Ignored if it is not in the queue.
   * @param {LineState} state
   */
  setLineState(lineId, state) {
    if (this.states.has(lineId)) this.states.set(lineId, state);
  }

  /** @param {PresenceState | null} presence */
  setPresence(presence) {
    if (!presence) return;
    this.otherReviewers = new Map(presence.open_lines);
    this.#reviewerIndex = presence.reviewer_index;
    this.#reviewerCount = presence.reviewer_count;
  }

  /**
   * With several reviewers, prefer a line in this reviewer's partition, then any line that no one has open.
   * @param {number | null} currentLineId
   * @param {Set<number>} excludedIds
   */
  findNextOpenLine(currentLineId, excludedIds = new Set()) {
    /** @param {(lineId: number) => boolean} predicate */
    const findLine = (predicate) =>
      this.findNextLine("open", currentLineId, (lineId) => !excludedIds.has(lineId) && predicate(lineId));
    if (this.#reviewerCount === 1) return findLine(() => true);
    return (
      findLine((lineId) => !this.otherReviewers.has(lineId) && lineId % this.#reviewerCount === this.#reviewerIndex) ??
      findLine((lineId) => !this.otherReviewers.has(lineId)) ??
      findLine(() => true)
    );
  }

  /**
   * Return the first of `lineIds`. While another reviewer has one of them open, prefer this reviewer's partition.
   * @param {number[]} lineIds
   * @returns {number | undefined}
   */
  chooseLine(lineIds) {
    const freeIds = lineIds.filter((lineId) => !this.otherReviewers.has(lineId));
    const isShared = freeIds.length < lineIds.length;
    const ownId = freeIds.find((lineId) => isShared && lineId % this.#reviewerCount === this.#reviewerIndex);
    return ownId ?? freeIds[0] ?? lineIds[0];
  }

  /**
   * Return the next line in `state`, wrapping around to the start; never `currentLineId`.
   * @param {LineState} state
   * @param {number | null} currentLineId
   * @param {(lineId: number) => boolean} predicate
   */
  findNextLine(state, currentLineId, predicate = () => true) {
    const currentIndex = this.getIndex(currentLineId);
    for (let offset = 1; offset <= this.lineIds.length; offset++) {
      const lineId = this.lineIds[(currentIndex + offset) % this.lineIds.length];
      if (lineId !== currentLineId && this.states.get(lineId) === state && predicate(lineId)) return lineId;
    }
    return undefined;
  }

  /** @returns {number | undefined} */
  findFirstLine() {
    return this.findNextOpenLine(null) ?? this.lineIds[0];
  }

  /**
   * @param {number} lineId
   * @param {number} offset
   * @returns {number | undefined}
   */
  getAdjacentLine(lineId, offset) {
    return this.lineIds[this.getIndex(lineId) + offset];
  }

  /** @param {number | null} lineId */
  listNearbyLines(lineId) {
    const index = Math.max(0, this.getIndex(lineId));
    return this.lineIds.slice(Math.max(0, index - NEARBY_BEFORE_COUNT), index + NEARBY_AFTER_COUNT);
  }

  /**
   * Return -1 if `lineId` is not in the queue.
   * @param {number | null} lineId
   */
  getIndex(lineId) {
    return lineId === null ? -1 : this.lineIds.indexOf(lineId);
  }
}
