// Distinguishes a deliberate key press or click from the second half of a double one, which must not be a second decision.

/**
 * @typedef {object} InputRecord
 * @property {number} time
 * @property {number} blocksUntil The same input before this time is a repeat.
 * @property {string} [key]
 * @property {boolean} [isHeld]
 * @property {[number, number]} [position]
 * @property {string} [action] The action that the input triggered.
 */

const KEY_REPEAT_INTERVAL_MS = 500;
const CLICK_REPEAT_INTERVAL_MS = 1000; // Above the slowest double click that operating systems offer.
/** Input within this time after a change on screen is not a response to the change. */
export const REACTION_TIME_MS = 250;
const MAX_REPEAT_DISTANCE_PX = 6;
const MODIFIER_KEYS = ["Shift", "Control", "Alt", "Meta"];

/**
 * Whether an input method is handling `event`.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** @type {InputRecord} */
let latestInput = { time: -Infinity, blocksUntil: -Infinity };
let previousInput = latestInput;

/**
 * @param {Event} event
 * @param {Partial<InputRecord>} details
 */
function recordInput(event, details = {}, repeatIntervalMs = 0) {
  previousInput = latestInput;
  latestInput = { time: event.timeStamp, blocksUntil: event.timeStamp + repeatIntervalMs, ...details };
}

/** @param {KeyboardEvent} event */
function recordKey(event) {
  if (isComposing(event)) recordInput(event);
  else if (!MODIFIER_KEYS.includes(event.key)) {
    recordInput(event, { key: event.key.toLowerCase(), isHeld: event.repeat }, KEY_REPEAT_INTERVAL_MS);
  }
}

/** @param {MouseEvent} event */
function recordClick(event) {
  const followsActivationKey = (latestInput.key === "enter" || latestInput.key === " ") && !latestInput.action;
  const isCausedByKey = event.detail === 0 && event.isTrusted && followsActivationKey;
  if (!isCausedByKey) recordInput(event, { position: [event.clientX, event.clientY] }, CLICK_REPEAT_INTERVAL_MS);
}

// In the capture phase and for every target, so that the Enter that submits a note or a dialog counts as a first press.
addEventListener("keydown", recordKey, true);
addEventListener("click", recordClick, true);
addEventListener("input", recordInput, true);

/** The key press or click that is being handled. Create it synchronously in the event handler. */
export class Gesture {
  #input = latestInput;
  #previousInput = previousInput;

  /** @param {string} action */
  constructor(action) {
    this.#input.action = action;
  }

  get time() {
    return this.#input.time;
  }

  get previousAction() {
    return this.#previousInput.action;
  }

  isAtPreviousPosition() {
    const [current, previous] = [this.#input.position, this.#previousInput.position];
    if (!current || !previous) return false;
    return Math.hypot(current[0] - previous[0], current[1] - previous[1]) <= MAX_REPEAT_DISTANCE_PX;
  }

  /** Any other input in between makes it deliberate. A repeat also blocks the next input, so a burst is one decision. */
  isRepeat() {
    const { key, action, time, isHeld } = this.#input;
    // An approval replaces every row, so a second approval is a repeat at any pointer position.
    const isSecondApproval = action === "approveTake" && this.previousAction === action;
    const isSameInput = (key && key === this.#previousInput.key) || this.isAtPreviousPosition() || isSecondApproval;
    if (!isHeld && !(isSameInput && time < this.#previousInput.blocksUntil)) return false;
    this.#input.blocksUntil = Math.max(this.#previousInput.blocksUntil, time + KEY_REPEAT_INTERVAL_MS);
    return true;
  }

  /** A slow action blocks repeats until its result has been on screen for `REACTION_TIME_MS`. */
  markFinished() {
    for (const input of [this.#input, latestInput]) {
      input.blocksUntil = Math.max(input.blocksUntil, performance.now() + REACTION_TIME_MS);
    }
  }
}
