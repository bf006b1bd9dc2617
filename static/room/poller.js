// Keeps the room's state in step with the server. While the project's change token stays the same, a poll carries only
// presence, and nothing is rebuilt or rendered.

/** @import { Room } from "./room.js" */
import { SLOW_QUERY_TIMEOUT_MS, sleep } from "../common/rpc.js";
import { isVisible } from "../common/tabs.js";
import { openInitialLine, receiveLine } from "./navigation.js";
import { receiveSpotCheck } from "./spot-check.js";

const POLL_INTERVAL_MS = 1000;
const FAST_POLL_INTERVAL_MS = 150; // While the reviewer waits for requested takes.
const QUEUE_RELOAD_INTERVAL_MS = 15_000;

export class Poller {
  /** @type {string | null} The token of the last content received. */
  changeToken = null;
  /** Ends the wait before the next poll. */
  wakeUp = () => {};
  #room;
  /** The epoch and line ids for which the last content was received. */
  #contentKey = "";
  /** @type {string | null} */
  #queueSignature = null;
  #isFirstLine = true;

  /** @param {Room} room */
  constructor(room) {
    this.#room = room;
  }

  async runLoop() {
    const room = this.#room;
    const { container, outbox, state } = room;
    outbox.adoptOrphans(0);
    await Promise.race([outbox.waitUntilEmpty(), sleep(POLL_INTERVAL_MS)]);
    for (;;) {
      const wokenUp = new Promise((resolve) => {
        this.wakeUp = () => resolve(undefined);
      });
      if (isVisible(container)) {
        if (!document.hidden) outbox.adoptOrphans();
        if (!room.dispatcher.isBusy) await this.#pollServer().catch((error) => room.showConnectionError(error));
      }
      const isWaitingForTakes = state.requestedLineId === state.lineId && state.lineView?.pending_take_count;
      await Promise.race([wokenUp, sleep(isWaitingForTakes ? FAST_POLL_INTERVAL_MS : POLL_INTERVAL_MS)]);
    }
  }

  /** @param {number | null} pinnedLineId See `Queue.setOrder`. */
  async reloadQueue(pinnedLineId = null) {
    const { client, options, state } = this.#room;
    const { filters } = state.preferences;
    const order = await client.callFunction("get_queue", { filters }, { timeoutMs: SLOW_QUERY_TIMEOUT_MS });
    if (filters !== state.preferences.filters) return;
    state.queue.setOrder(order, options.scope === "corpus" ? pinnedLineId : null);
    state.filterChoices = { speakers: order.speakers, emotions: order.emotions };
  }

  async reloadContent() {
    this.#room.state.requestEpoch++;
    while (!(await this.#syncContent()));
    this.wakeUp();
  }

  /** For use after this tab's own change, or after a refusal that the reviewer was shown. */
  async reloadAndAcceptVersion() {
    await this.reloadContent();
    const { state } = this.#room;
    state.expectedVersion = state.lineView?.version ?? "";
  }

  async #pollServer() {
    const { state, dispatcher } = this.#room;
    const signature = this.#getQueueSignature();
    if (!state.spotCheck && !state.isProvisional && this.#shouldReloadQueue(signature)) {
      await this.reloadQueue(state.lineId);
      if (!state.lineView && !state.spotCheck && !dispatcher.isBusy) {
        const shouldRestore = this.#isFirstLine;
        this.#isFirstLine = false;
        await openInitialLine(this.#room, shouldRestore);
      }
      this.#queueSignature = signature;
      this.#contentKey = "";
    }
    await this.#syncContent();
  }

  /** A value that changes when the queue may have gained or lost lines. Null before the first reply. */
  #getQueueSignature() {
    const { state, options } = this.#room;
    if (options.scope === "anchor" || !state.lineView || !state.progress) return this.changeToken;
    const { open, approved, empty } = state.progress.line_counts;
    return `${open + approved} ${empty}`;
  }

  /** @param {string | null} signature */
  #shouldReloadQueue(signature) {
    const { queue, lineId } = this.#room.state;
    if (queue.loadedAt === -Infinity) return true;
    const hasChanged = signature === null || signature !== this.#queueSignature;
    if (!hasChanged || lineId === null) return hasChanged;
    const intervalMs = queue.findNextLine("open", lineId) ? QUEUE_RELOAD_INTERVAL_MS : POLL_INTERVAL_MS;
    return performance.now() - queue.loadedAt > intervalMs;
  }

  /** Return false if the reply was invalidated while it was in flight. */
  async #syncContent() {
    const room = this.#room;
    const { state } = room;
    const { requestEpoch, lineId, queue, spotCheck } = state;
    const nearbyLineIds = queue.listNearbyLines(lineId);
    const contentKey = JSON.stringify([requestEpoch, lineId, nearbyLineIds]);
    const isContentCurrent = contentKey === this.#contentKey && !state.connectionError;
    const reply = await room.client.callFunction("get_room_state", {
      line_id: lineId,
      nearby_line_ids: nearbyLineIds,
      change_token: isContentCurrent ? this.changeToken : null,
      spot_check_target: spotCheck && [spotCheck.number, state.preferences.targetPercent],
      shown_weights: state.lineView?.preference.weights, // A new fit must not change the open line's pick.
    });
    const { content } = reply;
    const hadConnectionError = Boolean(state.connectionError);
    const previousOtherReviewer = queue.otherReviewers.get(lineId ?? 0);
    state.connectionError = null;
    queue.setPresence(reply.presence);
    if (requestEpoch !== state.requestEpoch) return false;
    if (content) {
      this.changeToken = reply.change_token;
      this.#contentKey = contentKey;
      state.progress = content.progress;
      state.history = content.history;
      queue.setEntries(content.entries);
      if (content.line_view) receiveLine(room, content.line_view);
      receiveSpotCheck(room, content.spot_check);
    }
    if (content || hadConnectionError || previousOtherReviewer !== queue.otherReviewers.get(lineId ?? 0)) room.render();
    room.prefetcher.prefetchLines();
    return true;
  }
}
