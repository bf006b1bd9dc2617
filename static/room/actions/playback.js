// Actions that select and play takes.

/** @import { Room } from "../room.js" */
import { translate } from "../../common/i18n.js";
import { player } from "../../common/player.js";

/**
 * @param {Room} room
 * @param {{ takeId: number | undefined, startSeconds?: number }} target
 */
export function selectTake(room, { takeId, startSeconds = 0 }) {
  const take = room.state.findTake(takeId);
  if (!take) return;
  room.state.manuallySelectedTakeId = take.id;
  room.selectAndPlayTake(take, startSeconds);
}

/**
 * @param {Room} room
 * @param {number} index
 */
export function selectTakeByIndex(room, index) {
  selectTake(room, { takeId: room.state.takeOrder[index] });
}

/**
 * Pause or resume `takeId` if it is the current clip; otherwise select and play it.
 * @param {Room} room
 * @param {number} takeId
 */
export function toggleTake(room, takeId) {
  const { selectedTake } = room.state;
  if (takeId === selectedTake?.id && player.currentUrl === selectedTake.audio) player.togglePlayback();
  else selectTake(room, { takeId });
}

/** @param {Room} room */
export function togglePlayback(room) {
  const { selectedTake } = room.state;
  room.view.showMessage("");
  if (player.currentUrl) player.togglePlayback();
  else if (selectedTake) room.selectAndPlayTake(selectedTake);
}

/** @param {Room} room */
export function playLastSecond(room) {
  const take = room.state.requireTake();
  room.selectAndPlayTake(take, Math.max(0, take.seconds - 1));
}

/** @param {Room} room */
export function playNeutral(room) {
  player.playClip(requireNeutral(room));
}

/** @param {Room} room */
export function compareWithNeutral(room) {
  const take = room.state.requireTake();
  player.playClip(requireNeutral(room), 0, take);
}

/** @param {Room} room */
export function playAnchor(room) {
  const { anchor } = room.state.requireLine();
  if (!anchor) throw new Error(translate("This emotion has no anchor."));
  player.playClip(anchor);
}

/** @param {Room} room */
export function toggleSpectrogram(room) {
  room.view.isSpectrogramVisible = !room.view.isSpectrogramVisible;
  room.render({ scrollToSelection: true });
}

/** @param {Room} room */
function requireNeutral(room) {
  const { neutral } = room.state.requireLine();
  if (!neutral) throw new Error(translate("This speaker has no neutral take yet."));
  return neutral;
}
