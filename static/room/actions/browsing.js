// Actions that change which line is shown and how, or move the focus.

/** @import { Filters } from "../../api.js" */
/** @import { Room } from "../room.js" */
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { applyFilters, loadLine, showLine } from "../navigation.js";
import { getKeyLabel, SHORTCUTS } from "../shortcuts.js";
import { switchSpotCheck } from "../spot-check.js";
import { moveInSpotCheck } from "./spot-check.js";

/**
 * @param {Room} room
 * @param {{ lineId: number | undefined, takeId?: number }} target
 */
export function openLine(room, { lineId, takeId }) {
  room.view.showMessage("");
  room.view.closeTextFields();
  if (room.state.spotCheck) switchSpotCheck(room, null);
  return loadLine(room, lineId, takeId);
}

/** @param {Room} room */
export function openNextLine(room) {
  if (room.state.spotCheck) return moveInSpotCheck(room, 1);
  return openLine(room, { lineId: room.state.queue.getAdjacentLine(room.state.requireLine().line, 1) });
}

/** @param {Room} room */
export function openPreviousLine(room) {
  if (room.state.spotCheck) return moveInSpotCheck(room, -1);
  return openLine(room, { lineId: room.state.queue.getAdjacentLine(room.state.requireLine().line, -1) });
}

/**
 * @param {Room} room
 * @param {{ filters: Filters, autoplay: boolean }} change
 */
export function changeFilters(room, { filters, autoplay }) {
  return applyFilters(room, filters, autoplay);
}

/** @param {Room} room */
export function toggleBlindMode(room) {
  const { state } = room;
  state.savePreferences({ blind: !state.preferences.blind });
  if (state.lineView) showLine(room, state.lineView);
  else room.render();
}

/** @param {Room} room */
export function focusSearch(room) {
  room.view.searchInput.current?.focus();
}

/** @param {Room} room */
export function focusNote(room) {
  room.render(); // The field is disabled until the open line has been rendered.
  room.view.noteInput.current?.focus();
}

/** @param {Room} room */
export function showHelp(room) {
  const rows = SHORTCUTS.map(
    (shortcut) =>
      html`<div><dt><kbd>${getKeyLabel(shortcut)}</kbd></dt><dd>${translate(shortcut.description)}</dd></div>`,
  );
  room.view.openDialog({ title: translate("Keys"), body: [html`<dl class="tr-help">${rows}</dl>`] });
}
