// The right column's toolbar, note field and history.

/** @import { ActionName } from "../dispatcher.js" */
/** @import { RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { isComposing } from "../../common/gestures.js";
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { describeStep } from "../labels.js";
import { findShortcut, getKeyLabel } from "../shortcuts.js";

/** @param {RoomProps} props */
export function Toolbar({ view, snapshot: { lineView, isBlind } }) {
  /**
   * @param {string} label
   * @param {ActionName} action
   */
  function renderTool(label, action, isEnabled = lineView !== null, attributes = {}) {
    const shortcut = findShortcut(action);
    return html`
      <${Button}
        shortcut=${getKeyLabel(shortcut)}
        title=${shortcut && translate(shortcut.description)}
        disabled=${!isEnabled}
        onClick=${() => view.dispatch(action)}
        ...${attributes}
      >${label}<//>`;
  }
  return html`
    <div class="tr-tools">
      ${renderTool(translate("Pause"), "togglePlayback")}
      ${renderTool(translate("Last second"), "playLastSecond")}
      ${renderTool(translate("Neutral"), "playNeutral", Boolean(lineView?.neutral))}
      ${renderTool(translate("Anchor"), "playAnchor", Boolean(lineView?.anchor))}
      ${renderTool(translate("Compare"), "compareWithNeutral", Boolean(lineView?.neutral))}
      ${renderTool(translate("Spectrogram"), "toggleSpectrogram")}
      ${renderTool(translate("More seeds"), "requestMoreSeeds")}
      ${renderTool(translate("Direct"), "directRetake", lineView !== null && !lineView.generation_blocker)}
      ${renderTool(translate("Edit text"), "editText")}
      ${renderTool(translate("Reject as…"), "rejectWithReason")}
      ${renderTool(translate("Blind"), "toggleBlindMode", true, { "aria-pressed": isBlind })}
      ${renderTool(translate("Is neutral"), "toggleNeutral")}
      ${renderTool(translate("Settings…"), "editEmotionSettings")}
      ${renderTool(translate("Keys"), "showHelp", true)}
    </div>`;
}

/** @param {RoomProps} props */
export function NoteInput({ view, snapshot }) {
  /**
   * When only the window loses the focus, the field stays the active element and the note is not finished.
   * @param {FocusEvent} event
   */
  function handleBlur({ target }) {
    if (document.activeElement !== target) view.submitNote();
  }
  /** @param {KeyboardEvent} event */
  function handleKeyDown(event) {
    if (["Enter", "Escape"].includes(event.key) && !isComposing(event)) view.closeNote();
  }
  return html`
    <input
      ref=${view.noteInput}
      class="tr-note"
      aria-label=${translate("Add a note")}
      placeholder=${`${translate("Add a note")}  C`}
      maxlength="5000"
      disabled=${!snapshot.lineView}
      readOnly=${snapshot.isLoggedOut}
      onKeyDown=${handleKeyDown}
      onBlur=${handleBlur}
    />`;
}

/** @param {RoomProps} props */
export function HistoryList({ view, snapshot: { history } }) {
  // Not keyed: the focus stays at its index when the focused step is undone.
  const items = history.map((step, index) => {
    const description = describeStep(step);
    return html`
      <li>
        <span class="tr-title" title=${description}>${description}</span>
        <${Button}
          class="tr-plain"
          shortcut=${index === 0 && "U"}
          onClick=${() => view.dispatch("undoStep", step.step)}
        >${translate("Undo")}<span class="tr-visually-hidden">${description}</span><//>
      </li>`;
  });
  return html`
    <ol class="tr-history" aria-label=${translate("History")}>
      ${items.length ? items : html`<li class="tr-detail">${translate("Your decisions appear here.")}</li>`}
    </ol>`;
}
