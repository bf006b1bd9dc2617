// Keeps typed text in its field, and prevents it from running as shortcuts.

import { isComposing } from "../common/gestures.js";

const TYPING_TIMEOUT_MS = 1000;
const TEXT_FIELD_SELECTOR = ".tr input:not([type=range])";
const FOCUS_TARGET_SELECTOR = "input, textarea, select, [role=tab], .tr-texts";

let lastTypedAt = -Infinity;
/** @type {string[] | null} Characters typed while a field is about to open. */
let typeAheadBuffer = null;

/** @param {KeyboardEvent} event */
const isCharacter = (event) => event.key?.length === 1 && !event.ctrlKey && !event.metaKey && !event.altKey;

function getFocusedField() {
  const element = document.activeElement;
  return element instanceof HTMLInputElement && element.matches(TEXT_FIELD_SELECTOR) ? element : null;
}

/**
 * A click on a waveform, a button or the background leaves the caret in the field.
 * @param {MouseEvent} event
 */
function retainFieldFocus(event) {
  const isFocusTarget = event.target instanceof Element && event.target.closest(FOCUS_TARGET_SELECTOR);
  if (getFocusedField() && !isFocusTarget) event.preventDefault();
}

/**
 * A field can lose the focus in the middle of a word, for example when a slow line opens.
 * @param {KeyboardEvent} event
 */
function recordFieldTyping(event) {
  if (getFocusedField()) lastTypedAt = isCharacter(event) || isComposing(event) ? event.timeStamp : -Infinity;
}

function resetTyping() {
  lastTypedAt = -Infinity;
}

addEventListener("mousedown", retainFieldFocus, true);
addEventListener("keydown", recordFieldTyping, true);
addEventListener("click", resetTyping, true);

/**
 * Return true if a key outside any field is text: it follows a character that is not a shortcut, or a field that failed
 * to open or lost the focus.
 * @param {KeyboardEvent} event
 * @param {boolean} isShortcut
 * @param {() => void} onDiscarded
 */
export function consumeIfTyping(event, isShortcut, onDiscarded) {
  const isTextKey = isCharacter(event) || event.key === "Enter";
  if (typeAheadBuffer && isTextKey) {
    typeAheadBuffer.push(isCharacter(event) ? event.key : "\n");
    return true;
  }
  if (event.key === "Shift") return false;
  const isTyping = isTextKey && event.timeStamp - lastTypedAt < TYPING_TIMEOUT_MS;
  lastTypedAt = isCharacter(event) && (isTyping || !isShortcut) ? event.timeStamp : -Infinity;
  if (isTyping) onDiscarded();
  return isTyping;
}

/**
 * Buffer typed characters while the action that opens a field waits behind slower ones. Return the function that inserts
 * them, which must run before the next action, since that may close the field.
 */
export function startTypeAhead() {
  typeAheadBuffer = [];
  return flushTypeAhead;
}

function flushTypeAhead() {
  const characters = typeAheadBuffer ?? [];
  typeAheadBuffer = null;
  const text = characters.join("").replaceAll("\n", "");
  const field = getFocusedField();
  if (!field && characters.at(-1) !== "\n") lastTypedAt = performance.now();
  if (!field || !text) return;
  field.setRangeText(text, field.selectionStart ?? 0, field.selectionEnd ?? 0, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
