// Runs actions one at a time, so that a quick second key acts on the result of the first. Drops a decision that is a
// repeat, or that was made before its take was on screen.

/** @import { Room } from "./room.js" */
import { Gesture, REACTION_TIME_MS } from "../common/gestures.js";
import { translate } from "../common/i18n.js";
import * as actions from "./actions/index.js";

/**
 * @typedef {keyof typeof actions} ActionName
 * @typedef {<Name extends ActionName>(
 *   name: Name, argument?: Parameters<(typeof actions)[Name]>[1], onFinished?: () => void) => void} Dispatch
 * @typedef {{ name: ActionName, argument: unknown, gesture: Gesture | null, onFinished?: () => void }} QueuedAction
 */

const MAX_TYPE_AHEAD_MS = 1000;
/** @type {Set<ActionName>} */
const ACTIONS_WITHOUT_LINE = new Set([
  "showHelp",
  "openLine",
  "changeFilters",
  "focusSearch",
  "undoStep",
  "toggleBlindMode",
  "chooseSpotCheck",
  "dismissSpotCheckOffer",
  "leaveSpotCheck",
  "setSpotCheckTarget",
  "resumeDraws",
  "showSimilarTakes",
  "openSimilarTake",
]);
/** @type {Set<ActionName>} These change the project without a dialog, so repeated input is ignored. */
const DECISION_ACTIONS = new Set([
  "approveTake",
  "rejectTake",
  "undoStep",
  "requestMoreSeeds",
  "toggleNeutral",
  "confirmDraft",
]);
/** @type {Set<string | undefined>} */
const GESTURES_THAT_OPEN_A_LINE = new Set(["approveTake", "undoStep", "submitDialog"]);

export class Dispatcher {
  #room;
  /** @type {QueuedAction[]} The first one is running. */
  #queuedActions = [];
  #lineOpenedAt = -Infinity;
  #blockedUntil = -Infinity;

  /** @param {Room} room */
  constructor(room) {
    this.#room = room;
  }

  get isBusy() {
    return this.#queuedActions.length > 0;
  }

  markLineOpened() {
    this.#lineOpenedAt = performance.now();
  }

  /** Call when the selection moves automatically: input within the reaction time was meant for the previous take. */
  blockDecisionsBriefly() {
    this.#blockedUntil = performance.now() + REACTION_TIME_MS;
  }

  /** @type {Dispatch} `onFinished` is called when the action has run or was dropped, before the next one starts. */
  dispatch = (name, argument, onFinished) => {
    const gesture = DECISION_ACTIONS.has(name) ? new Gesture(name) : null;
    if (this.#queuedActions.push({ name, argument, gesture, onFinished }) === 1) this.#runQueuedActions();
  };

  async #runQueuedActions() {
    const { container } = this.#room;
    container.toggleAttribute("data-busy", true); // For scripts that drive the page.
    while (this.#queuedActions.length) {
      let finishedCount = 1;
      try {
        await this.#runAction(this.#queuedActions[0]);
      } catch (error) {
        finishedCount = this.#queuedActions.length; // The other actions assumed that this one would succeed.
        this.#room.showError(error);
      }
      for (const { onFinished } of this.#queuedActions.splice(0, finishedCount)) onFinished?.();
    }
    container.toggleAttribute("data-busy", false);
  }

  /** @param {QueuedAction} queuedAction */
  async #runAction({ name, argument, gesture }) {
    const { state, view } = this.#room;
    const needsLine = !ACTIONS_WITHOUT_LINE.has(name) && !(state.spotCheck && name === "openNextLine");
    if (needsLine && !state.lineView) return;
    if (gesture?.isRepeat()) return view.showHint(translate("A repeated key or click was ignored."));
    if (gesture && name !== "undoStep" && this.#isPremature(gesture)) {
      return view.showHint(translate("The take changed before that key or click, so it was ignored."));
    }
    // biome-ignore lint/performance/noDynamicNamespaceImportAccess: there is no bundler.
    const action = /** @type {(room: Room, argument: unknown) => unknown} */ (actions[name]);
    await action(this.#room, argument);
    gesture?.markFinished();
  }

  /**
   * Input may slightly precede a line that the reviewer navigates to, but not a line that a decision opens.
   * @param {Gesture} gesture
   */
  #isPremature({ time, previousAction }) {
    const allowedLeadMs = GESTURES_THAT_OPEN_A_LINE.has(previousAction) ? 0 : MAX_TYPE_AHEAD_MS;
    return time < this.#blockedUntil || time < this.#lineOpenedAt - allowedLeadMs;
  }
}
