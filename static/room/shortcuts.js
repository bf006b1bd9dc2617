// The keyboard shortcuts.

/** @import { ActionName, Dispatch } from "./dispatcher.js" */
import { isComposing } from "../common/gestures.js";
import { markLabel } from "../common/i18n.js";
import { isVisible } from "../common/tabs.js";
import { consumeIfTyping, startTypeAhead } from "./typing.js";

/**
 * @typedef {object} Shortcut
 * @property {ActionName} action
 * @property {string} key Matched case-insensitively against `KeyboardEvent.key`.
 * @property {string} description
 * @property {string} [keyLabel] Displayed instead of `key`.
 * @property {boolean} [canRepeat] Whether holding the key repeats the action.
 * @property {boolean} [opensField]
 */

const DIGIT_KEYS = "1–9";

/** @type {Shortcut[]} */
export const SHORTCUTS = [
  { action: "selectTakeByIndex", key: DIGIT_KEYS, description: markLabel("Select and play a take") },
  { action: "playNeutral", key: "0", description: markLabel("Play the speaker's neutral") },
  { action: "playAnchor", key: "A", description: markLabel("Play the anchor") },
  { action: "compareWithNeutral", key: "V", description: markLabel("Play the neutral, then the take") },
  { action: "playLastSecond", key: "T", description: markLabel("Play the take's last second") },
  { action: "playNextDoubtfulWord", key: "F", description: markLabel("Play the next doubtful word") },
  {
    action: "playPreviousWord",
    key: "ArrowLeft",
    keyLabel: "←",
    description: markLabel("Play the previous word"),
    canRepeat: true,
  },
  {
    action: "playNextWord",
    key: "ArrowRight",
    keyLabel: "→",
    description: markLabel("Play the next word"),
    canRepeat: true,
  },
  { action: "togglePlayback", key: " ", keyLabel: "Space", description: markLabel("Pause or go on") },
  { action: "toggleSpectrogram", key: "S", description: markLabel("Show or hide the spectrogram") },
  { action: "toggleBlindMode", key: "B", description: markLabel("Hide rank and numbers until you have decided") },
  {
    action: "openPreviousLine",
    key: "ArrowUp",
    keyLabel: "↑",
    description: markLabel("Previous line"),
    canRepeat: true,
  },
  { action: "openNextLine", key: "ArrowDown", keyLabel: "↓", description: markLabel("Next line"), canRepeat: true },
  { action: "focusSearch", key: "/", description: markLabel("Search"), opensField: true },
  { action: "approveTake", key: "Enter", description: markLabel("Approve and go to the next line") },
  { action: "rejectTake", key: "X", description: markLabel("Reject") },
  { action: "rejectWithReason", key: "R", description: markLabel("Reject, with a reason"), opensField: true },
  { action: "undoStep", key: "U", description: markLabel("Undo") },
  { action: "requestMoreSeeds", key: "G", description: markLabel("More seeds") },
  { action: "directRetake", key: "D", description: markLabel("Direct a retake, in words"), opensField: true },
  { action: "editText", key: "E", description: markLabel("Edit the text"), opensField: true },
  { action: "confirmDraft", key: "Y", description: markLabel("Confirm a draft text") },
  { action: "focusNote", key: "C", description: markLabel("Add a note"), opensField: true },
  { action: "toggleNeutral", key: "N", description: markLabel("Count the take as neutral, or stop") },
  { action: "showHelp", key: "?", description: markLabel("This help") },
];

/** @param {ActionName} action */
export const findShortcut = (action) => SHORTCUTS.find((shortcut) => shortcut.action === action);

/** @param {Shortcut | undefined} shortcut */
export const getKeyLabel = (shortcut) => shortcut?.keyLabel ?? shortcut?.key;

/**
 * @param {HTMLElement} container Shortcuts apply only while it is visible.
 * @param {Dispatch} dispatch
 * @param {() => void} onIgnoredTyping
 */
export function listenForShortcuts(container, dispatch, onIgnoredTyping) {
  document.addEventListener("keydown", (event) => {
    if (!isVisible(container) || isHandledByBrowser(event) || document.querySelector("dialog[open]")) return;
    const isDigit = /^[1-9]$/.test(event.key);
    const pressedKey = isDigit ? DIGIT_KEYS : event.key.toLowerCase();
    const shortcut = SHORTCUTS.find(({ key }) => key.toLowerCase() === pressedKey);
    if (consumeIfTyping(event, Boolean(shortcut), onIgnoredTyping)) return event.preventDefault();
    if (!shortcut) return;
    event.preventDefault();
    if (event.repeat && !shortcut.canRepeat) return;
    const onFinished = shortcut.opensField ? startTypeAhead() : undefined;
    dispatch(shortcut.action, isDigit ? Number(event.key) - 1 : undefined, onFinished);
  });
}

/** @param {KeyboardEvent} event */
function isHandledByBrowser(event) {
  if (isComposing(event) || event.ctrlKey || event.metaKey || event.altKey) return true;
  if (!(event.target instanceof Element)) return false;
  if (event.target.closest("input, textarea, select, [contenteditable], dialog")) return true;
  const isActivationKey = event.key === "Enter" || event.key === " ";
  return isActivationKey && Boolean(event.target.closest("button:not([aria-selected=true]), a, summary"));
}
