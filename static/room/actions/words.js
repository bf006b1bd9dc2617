// Actions that play one word or one flag's span. Neither counts as hearing the take.

/** @import { Take, TimeRange, Word } from "../../api.js" */
/** @import { Room } from "../room.js" */
import { translate } from "../../common/i18n.js";
import { player } from "../../common/player.js";
import { describeWord } from "../labels.js";

const CONTEXT_SECONDS = 0.4; // Played on each side of the point where a word is missing.

/**
 * @param {Room} room
 * @param {{ takeId: number, wordIndex: number }} target
 */
export function playWord(room, { takeId, wordIndex }) {
  const take = room.state.findTake(takeId);
  if (!take?.words?.[wordIndex]) return;
  room.state.manuallySelectedTakeId = take.id;
  selectAndPlayWord(room, take, take.words, wordIndex);
}

/**
 * @param {Room} room
 * @param {{ takeId: number, span: TimeRange }} target
 */
export function playFlagSpan(room, { takeId, span }) {
  const take = room.state.findTake(takeId);
  if (!take) return;
  room.state.manuallySelectedTakeId = take.id;
  selectAndPlaySpan(room, take, span, null);
}

/** @param {Room} room */
export function playNextWord(room) {
  playAdjacentWord(room, 1);
}

/** @param {Room} room */
export function playPreviousWord(room) {
  playAdjacentWord(room, -1);
}

/**
 * After the last doubtful word comes the first.
 * @param {Room} room
 */
export function playNextDoubtfulWord(room) {
  const take = room.state.requireTake();
  const words = requireWords(take);
  const indexes = words.flatMap((word, index) => (word.doubtful ? [index] : []));
  if (!indexes.length) return room.view.showMessage(translate("This take has no doubtful word."));
  const selectedIndex = room.state.selectedWordIndex ?? -1;
  selectAndPlayWord(room, take, words, indexes.find((index) => index > selectedIndex) ?? indexes[0]);
}

/**
 * With no word selected, start from the first word or, going backwards, from the last.
 * @param {Room} room
 * @param {1 | -1} offset
 */
function playAdjacentWord(room, offset) {
  const take = room.state.requireTake();
  const words = requireWords(take);
  const selectedIndex = room.state.selectedWordIndex ?? (offset > 0 ? -1 : words.length);
  selectAndPlayWord(room, take, words, Math.max(0, Math.min(selectedIndex + offset, words.length - 1)));
}

/** @param {Take} take */
function requireWords({ words }) {
  if (!words?.length) throw new Error(translate("This take's words have not been timed yet."));
  return words;
}

/**
 * @param {Room} room
 * @param {Take} take
 * @param {Word[]} words
 * @param {number} index
 */
function selectAndPlayWord(room, take, words, index) {
  const word = words[index];
  selectAndPlaySpan(room, take, [word.start, word.end], index);
  const parameters = { number: index + 1, count: words.length, word: describeWord(word) };
  room.view.showMessage(translate("Word {number} of {count}: {word}", parameters));
}

/**
 * @param {Room} room
 * @param {Take} take
 * @param {TimeRange} span
 * @param {number | null} wordIndex
 */
function selectAndPlaySpan(room, take, [start, end], wordIndex) {
  const contextSeconds = start === end ? CONTEXT_SECONDS : 0;
  room.state.selectTake(take.id, wordIndex);
  player.playSpan(take, [start - contextSeconds, end + contextSeconds]);
  room.renderAfterPlaybackStarts();
}
