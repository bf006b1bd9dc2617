// The listening room: connects its state, view, poller and outbox, and handles the browser's events.

/** @import { FunctionName, MountOptions, ParametersOf, Scope, Take } from "../api.js" */
/** @import { RpcClient } from "../common/rpc.js" */
/** @import { PendingRequest } from "./outbox.js" */
import { translate } from "../common/i18n.js";
import { player } from "../common/player.js";
import { getErrorMessage, hasErrorKind, sleep } from "../common/rpc.js";
import { isVisible, observeVisibility, openTab } from "../common/tabs.js";
import { Dispatcher } from "./dispatcher.js";
import { Outbox } from "./outbox.js";
import { Poller } from "./poller.js";
import { Prefetcher } from "./prefetcher.js";
import { listenForShortcuts } from "./shortcuts.js";
import { createSnapshot } from "./snapshot.js";
import { SpotCheckState } from "./spot-check-state.js";
import { DECISIONS_BY_ACTION, RoomState } from "./state.js";
import { getStorageKey } from "./storage.js";
import { RoomView } from "./view.js";

const MIN_RENDER_DELAY_MS = 8;
const MAX_RENDER_DELAY_MS = 45;

export class Room {
  /** Whether the room's Gradio tab is the selected one. */
  isTabOpen = false;

  /**
   * @param {HTMLElement} container
   * @param {RpcClient} client
   * @param {MountOptions & { scope: Scope }} options
   */
  constructor(container, client, options) {
    this.container = container;
    this.client = client;
    this.options = options;
    this.outbox = new Outbox(client, options, {
      onSaved: (request) => this.#handleSavedRequest(request),
      onRefused: (request, error) => this.#handleRefusedRequest(request, error),
      onRetry: (error) => this.showConnectionError(error),
    });
    this.state = new RoomState(getStorageKey(options.projectKey, options.scope, client.reviewer), this.outbox);
    /** @type {Dispatcher} */
    this.dispatcher = new Dispatcher(this);
    /** @type {Poller} */
    this.poller = new Poller(this);
    /** @type {Prefetcher} */
    this.prefetcher = new Prefetcher(this);
    /** @type {RoomView} */
    this.view = new RoomView(container, {
      client,
      options,
      initialFilters: this.state.preferences.filters,
      dispatch: this.dispatcher.dispatch,
      onNote: (text) => this.#sendNote(text),
    });
  }

  start() {
    const { container, view, dispatcher } = this;
    this.render();
    this.client.onRetry = (error) => this.showConnectionError(error);
    listenForShortcuts(container, dispatcher.dispatch, () =>
      view.showHint(translate("Keys are ignored while you type outside a field.")),
    );
    player.notice.subscribe(({ text, isError }) => isVisible(container) && view.showMessage(text, isError));
    observeVisibility(container, (isTabOpen) => this.#handleTabChange(isTabOpen));
    addEventListener("pagehide", () => view.submitNote());
    addEventListener("focus", () => this.#invalidateReplies());
    document.addEventListener("visibilitychange", () => document.hidden || this.#invalidateReplies());
    if (this.options.scope === "corpus") {
      document.addEventListener("takeroom-open", ({ detail }) => {
        openTab("room");
        dispatcher.dispatch("openLine", detail);
      });
      document.addEventListener("takeroom-spot-check", () => {
        openTab("room");
        dispatcher.dispatch("chooseSpotCheck");
      });
      this.state.spotCheck = SpotCheckState.readFromUrl();
    }
    return this.poller.runLoop();
  }

  render({ scrollToSelection = false } = {}) {
    this.view.renderSnapshot(createSnapshot(this));
    if (scrollToSelection) this.view.scrollToSelectedTake();
  }

  /** Rendering blocks the main thread, so it waits for playback to start and, briefly, for the outbox's replies. */
  async renderAfterPlaybackStarts() {
    const outboxEmptied = Promise.all([sleep(MIN_RENDER_DELAY_MS), this.outbox.waitUntilEmpty()]);
    await Promise.race([sleep(MAX_RENDER_DELAY_MS), outboxEmptied]);
    this.render({ scrollToSelection: true });
  }

  /** @param {Take} take */
  selectAndPlayTake(take, startSeconds = 0) {
    this.state.selectTake(take.id);
    player.playClip(take, startSeconds);
    this.renderAfterPlaybackStarts();
  }

  /** @param {unknown} error */
  showError(error) {
    if (hasErrorKind(error, "no_reply", "login")) this.showConnectionError(error);
    else this.view.showMessage(getErrorMessage(error), true);
  }

  /** @param {unknown} error */
  showConnectionError(error) {
    this.state.connectionError = error;
    this.render();
  }

  requireConnection() {
    if (this.state.connectionError) throw this.state.connectionError;
  }

  async waitForOutbox() {
    this.requireConnection();
    await this.outbox.waitUntilEmpty();
  }

  /**
   * Run a step that can change any line, unlike a decision.
   * @template {FunctionName} Name
   * @param {Name} name
   * @param {ParametersOf<Name>} parameters
   */
  async runStep(name, parameters) {
    try {
      return await this.client.runStep(name, parameters);
    } finally {
      this.state.requestEpoch++;
      this.prefetcher.clearCache();
    }
  }

  /**
   * A note bypasses the dispatcher, which drops its queued actions when one fails.
   * @param {string} text
   */
  #sendNote(text) {
    const lineId = this.state.requireLine().line;
    const parameters = { line_id: lineId, text };
    this.outbox.sendRequest({ functionName: "add_note", parameters, lineId, summary: translate("note.") });
  }

  /** @param {boolean} isTabOpen */
  #handleTabChange(isTabOpen) {
    this.isTabOpen = isTabOpen;
    if (isTabOpen) {
      this.state.queue.loadedAt = -Infinity;
      this.#invalidateReplies();
    } else {
      player.pausePlayback();
      this.render();
    }
  }

  /** The reviewer returns from another page, tab or program, where the project may have changed. */
  #invalidateReplies() {
    this.state.requestEpoch++;
    if (!this.state.connectionError) this.prefetcher.clearCache();
    this.poller.wakeUp();
  }

  /** @param {PendingRequest} request */
  #handleSavedRequest(request) {
    this.#finishRequest(request);
    const isDecision = request.functionName !== "add_note";
    // An error that appeared after the decision, such as why the next key was refused, stays visible.
    if (!isDecision || !this.view.message.value.isError) {
      this.view.showMessage(translate("Saved: {summary}", { summary: request.summary }) + (request.savedSuffix ?? ""));
    }
    if (isDecision) this.state.spotCheck?.removeDraw(request.parameters.take_id);
    if (request.functionName !== "record_decision") return;
    const { action, take_id: takeId } = request.parameters;
    if (action === "approve" && request.scope === this.options.scope)
      this.state.queue.setLineState(request.lineId, "approved");
    const take = this.state.findTake(takeId);
    if (take) take.decision = DECISIONS_BY_ACTION[action];
  }

  /**
   * @param {PendingRequest} request
   * @param {unknown} error
   */
  #handleRefusedRequest(request, error) {
    this.#finishRequest(request);
    const text = translate("Not saved: {summary} {reason}", {
      summary: request.summary,
      reason: getErrorMessage(error),
    });
    this.view.showAlert({
      text: request.functionName === "add_note" ? `${text} “${request.parameters.text}”` : text,
      lineId: request.scope === this.options.scope ? request.lineId : null,
    });
    // The next poll reports a failed reload.
    if (request.lineId === this.state.lineId) this.poller.reloadAndAcceptVersion().catch(() => {});
  }

  /** @param {PendingRequest} request */
  #finishRequest(request) {
    this.state.requestEpoch++;
    this.state.connectionError = null;
    this.prefetcher.evictLine(request.lineId);
    setTimeout(() => {
      this.render();
      this.poller.wakeUp();
    });
  }
}
