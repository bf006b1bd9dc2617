// The room's mutable state, and the queries on it. Components never read it: they render a snapshot.

/** @import { Decision, FilterChoices, HistoryStep, LineView, Progress, Take } from "../api.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { SpotCheckState } from "./spot-check-state.js" */
/** @import { Preferences } from "./storage.js" */
import { translate } from "../common/i18n.js";
import { Queue } from "./queue.js";
import { readPreferences } from "./storage.js";
import { findDefaultTake, isRankHidden, sortTakes } from "./take-order.js";

export const DECISIONS_BY_ACTION = /** @type {const} */ ({ approve: "approved", reject: "rejected" });

export class RoomState {
  queue = new Queue();
  /** @type {FilterChoices} */
  filterChoices = { speakers: [], emotions: [] };
  /** @type {Progress | null} */
  progress = null;
  /** @type {HistoryStep[]} */
  history = [];
  /** @type {unknown} Null while the server is reachable. */
  connectionError = null;
  /** Incremented by every event that invalidates the replies in flight. */
  requestEpoch = 0;

  /** @type {LineView | null} The open line, as the server last sent it. */
  lineView = null;
  /** Whether `lineView` came from the prefetch cache and the server has not confirmed it yet. */
  isProvisional = false;
  /** The version of the line that the reviewer is deciding on. */
  expectedVersion = "";
  /** @type {number[]} Take ids in display order. */
  takeOrder = [];
  /** @type {number | null} */
  selectedTakeId = null;
  /** @type {number | null} The take that the reviewer selected explicitly. */
  manuallySelectedTakeId = null;
  /** @type {number | null} The word of the selected take that was last played alone. */
  selectedWordIndex = null;

  /** @type {number | null} The line for which the reviewer last requested takes. */
  requestedLineId = null;
  /** @type {{ lineId: number, parentId: number, takeIds: number[] } | null} Set until these retakes are scored. */
  requestedRetakes = null;
  lastDirection = "";

  /** @type {SpotCheckState | null} */
  spotCheck = null;
  isSpotCheckOffered = false;

  #storageKey;
  #outbox;

  /**
   * @param {string} storageKey
   * @param {Outbox} outbox
   */
  constructor(storageKey, outbox) {
    this.#storageKey = storageKey;
    this.#outbox = outbox;
    this.preferences = readPreferences(storageKey);
  }

  get lineId() {
    return this.lineView?.line ?? null;
  }

  get selectedTake() {
    return this.findTake(this.selectedTakeId);
  }

  get isRankHidden() {
    return this.lineView !== null && isRankHidden(this.lineView, this.preferences.blind);
  }

  /** @param {Partial<Preferences>} changes */
  savePreferences(changes) {
    this.preferences = { ...this.preferences, ...changes };
    localStorage.setItem(this.#storageKey, JSON.stringify(this.preferences));
  }

  /**
   * @param {number | null} takeId
   * @param {number | null} wordIndex
   */
  selectTake(takeId, wordIndex = null) {
    this.selectedTakeId = takeId;
    this.selectedWordIndex = wordIndex;
  }

  requireLine() {
    if (!this.lineView) throw new Error(translate("Open a line first."));
    return this.lineView;
  }

  /** @param {number | null | undefined} takeId */
  findTake(takeId) {
    return this.lineView?.takes.find((take) => take.id === takeId);
  }

  requireTake(takeId = this.selectedTakeId) {
    const take = this.findTake(takeId);
    if (!take) throw new Error(translate("Choose a take first."));
    return take;
  }

  findDefaultTake(lineView = this.requireLine()) {
    return findDefaultTake(sortTakes(lineView, this.preferences.blind), (take) => this.getEffectiveDecision(take));
  }

  /**
   * Return the latest decision on `take` that is still in the outbox.
   * @param {Take} take
   * @returns {Decision | null}
   */
  getPendingDecision(take) {
    const request = this.#outbox.listPendingDecisions().findLast(({ parameters }) => parameters.take_id === take.id);
    return request ? DECISIONS_BY_ACTION[request.parameters.action] : null;
  }

  /** @param {Take} take */
  getEffectiveDecision(take) {
    return this.getPendingDecision(take) ?? take.decision;
  }

  /**
   * Draws with a decision in the outbox count as decided.
   * @param {number} [excludedLineId]
   */
  findNextDraw(excludedLineId) {
    const requests = this.#outbox.pendingRequests.filter((request) => request.functionName !== "add_note");
    const excludedIds = new Set([excludedLineId, ...requests.map((request) => request.lineId)]);
    const draws = this.spotCheck?.view?.open_draws.filter(({ line }) => !excludedIds.has(line)) ?? [];
    const lineId = this.queue.chooseLine(draws.map(({ line }) => line));
    return draws.find(({ line }) => line === lineId);
  }

  /** Lines with an approval in the outbox count as decided. */
  findNextUndecidedLine() {
    const approvals = this.#outbox.listPendingDecisions().filter(({ parameters }) => parameters.action === "approve");
    const approvedLineIds = new Set(approvals.map((request) => request.lineId));
    return this.queue.findNextOpenLine(this.lineId, approvedLineIds) ?? this.queue.findNextLine("empty", this.lineId);
  }
}
