// Opens lines, and merges the server's updates into the open line without changing what a key means.

/** @import { Filters, LineView } from "../api.js" */
/** @import { Room } from "./room.js" */
import { translate } from "../common/i18n.js";
import { player } from "../common/player.js";
import { getErrorMessage, isStepFromThisTab } from "../common/rpc.js";
import { getDisplayOrder, isStale } from "./take-order.js";

/**
 * With `shouldRestore`, the line in the URL has priority, then the last open line if it is still undecided.
 * @param {Room} room
 * @param {boolean} shouldRestore
 */
export async function openInitialLine(room, shouldRestore) {
  const { state, client, options } = room;
  const { queue, preferences } = state;
  const { presence } = await client.callFunction("get_room_state", { line_id: null, nearby_line_ids: [] });
  queue.setPresence(presence);
  const linkedLineId =
    shouldRestore && options.scope === "corpus" && Number(new URLSearchParams(location.search).get("line"));
  if (linkedLineId) {
    try {
      const { line_view: lineView } = await client.callFunction("get_line", { line_id: linkedLineId });
      if (lineView.role === options.scope) return showLine(room, lineView);
    } catch (error) {
      room.view.showMessage(getErrorMessage(error), true);
    }
  }
  const canResume = shouldRestore && preferences.line && queue.states.get(preferences.line) === "open";
  await loadLine(room, canResume ? preferences.line : queue.findFirstLine());
}

/**
 * Open `lineId`. If it is prefetched, playback starts synchronously.
 * @param {Room} room
 * @param {number | undefined} lineId
 * @param {number | null} takeId The take to select instead of the default one.
 */
export async function loadLine(room, lineId, takeId = null) {
  if (!lineId) return;
  const cachedLine = room.prefetcher.getCachedLine(lineId);
  showLine(room, cachedLine ?? (await fetchLine(room, lineId)), { takeId });
  room.state.isProvisional = Boolean(cachedLine);
}

/**
 * @param {Room} room
 * @param {number} lineId
 */
export const fetchLine = async (room, lineId) =>
  (await room.client.callFunction("get_line", { line_id: lineId })).line_view;

/**
 * Reload the queue with `filters`, and open its first line.
 * @param {Room} room
 * @param {Filters} filters
 * @param {boolean} autoplay
 */
export async function applyFilters(room, filters, autoplay) {
  const { state } = room;
  state.savePreferences({ filters });
  await room.poller.reloadQueue();
  const lineId = state.queue.findFirstLine() ?? null;
  const parameters = { line_id: lineId, nearby_line_ids: state.queue.listNearbyLines(lineId) };
  const { content } = await room.client.callFunction("get_room_state", parameters);
  state.queue.setEntries(content?.entries ?? []);
  if (content?.line_view) return showLine(room, content.line_view, { autoplay });
  closeLine(room);
}

/** @param {Room} room */
export function closeLine(room) {
  const { state } = room;
  room.view.closeNote();
  player.stopPlayback();
  state.requestEpoch++;
  state.lineView = null;
  state.isProvisional = false;
  state.takeOrder = [];
  state.selectTake(null);
  room.render();
}

/**
 * Make `lineView` the open line, select a take and play it. Rendering follows playback.
 * @param {Room} room
 * @param {LineView} lineView
 * @param {{ autoplay?: boolean, takeId?: number | null }} options
 */
export function showLine(room, lineView, { autoplay = true, takeId = null } = {}) {
  const { state } = room;
  if (lineView.line !== state.lineId) {
    room.view.closeNote();
    room.dispatcher.markLineOpened();
  }
  room.prefetcher.evictLine(lineView.line);
  state.requestEpoch++;
  state.lineView = state.spotCheck?.restrictLine(lineView) ?? lineView;
  state.expectedVersion = lineView.version;
  state.isProvisional = false;
  state.takeOrder = getDisplayOrder(state.lineView, state.preferences.blind);
  state.manuallySelectedTakeId = takeId;
  const take = state.findTake(state.spotCheck?.openTake?.take ?? takeId) ?? state.findDefaultTake();
  state.selectTake(take?.id ?? null);
  if (take && autoplay) player.playClip(take);
  else player.stopPlayback();
  popFinishedRetakes(room); // Retakes that finished while another line was open do not move the selection.
  room.renderAfterPlaybackStarts().then(() => {
    if (state.lineId !== lineView.line) return;
    state.savePreferences({ line: lineView.line });
    if (room.options.scope === "corpus" && !state.spotCheck) setUrlParameter("line", lineView.line);
    if (!room.outbox.pendingRequests.length) room.poller.wakeUp();
  });
}

/**
 * Merge `polledLine`. The line is reopened on its current pick if the prefetched copy was outdated or the selected
 * take has become stale.
 * @param {Room} room
 * @param {LineView} polledLine
 */
export function receiveLine(room, polledLine) {
  const { state } = room;
  const lineView = state.spotCheck?.restrictLine(polledLine) ?? polledLine;
  const { selectedTakeId } = state;
  const previousLine = state.requireLine();
  const hasChanged =
    lineView.version !== previousLine.version || state.findDefaultTake(lineView)?.id !== state.findDefaultTake()?.id;
  const wasPrefetchOutdated = state.isProvisional && hasChanged && !state.manuallySelectedTakeId;
  const hasBecomeStale =
    !isStale(state.selectedTake) && isStale(lineView.takes.find(({ id }) => id === selectedTakeId));
  state.isProvisional = false;
  state.lineView = lineView;
  reportExternalChange(room, previousLine, lineView);
  updateTakeOrder(room, lineView);
  selectBestRetake(room);
  if (!(wasPrefetchOutdated || hasBecomeStale) || room.view.hasDialog) return;
  showLine(room, lineView, { autoplay: !document.hidden });
  if (selectedTakeId !== state.selectedTakeId) room.dispatcher.blockDecisionsBriefly();
}

/**
 * @param {Room} room
 * @param {LineView} previousLine
 * @param {LineView} lineView
 */
function reportExternalChange({ state, view }, previousLine, { version, sentences, last_step: lastDecision }) {
  if (version === previousLine.version || version === state.expectedVersion) return;
  const hasTextChanged = sentences.some(({ text }, index) => text !== previousLine.sentences[index]?.text);
  if (previousLine.draft && !lastDecision) {
    state.expectedVersion = version; // Whisper has written the draft text.
  } else if (!lastDecision || hasTextChanged || lastDecision.step === previousLine.last_step?.step) {
    view.showMessage(translate("This line has just been changed elsewhere."), true);
  } else if (!isStepFromThisTab(lastDecision.step)) {
    const { reviewer } = lastDecision;
    view.showMessage(translate("{reviewer} has just decided on this line, elsewhere.", { reviewer }), true);
  }
}

/**
 * While a take is selected, new takes are appended, so that no digit key changes its meaning. Otherwise the default take
 * is selected once no take is pending.
 * @param {Room} room
 * @param {LineView} lineView
 */
function updateTakeOrder({ state, view }, lineView) {
  const retainedIds = state.selectedTakeId ? state.takeOrder.filter((takeId) => state.findTake(takeId)) : [];
  state.takeOrder = [...new Set([...retainedIds, ...getDisplayOrder(lineView, state.preferences.blind)])];
  if (state.selectedTakeId || lineView.pending_take_count) return;
  const take = state.findDefaultTake();
  state.selectTake(take?.id ?? null);
  if (take && !document.hidden && !view.hasDialog) player.playClip(take);
}

/**
 * Once the requested retakes of the open line are finished, clear the request and return it.
 * @param {Room} room
 */
function popFinishedRetakes({ state }) {
  const request = state.requestedRetakes;
  if (!request || request.lineId !== state.lineId) return null;
  if (state.lineView?.pending_take_count && !request.takeIds.every((takeId) => state.findTake(takeId)?.retake))
    return null;
  state.requestedRetakes = null;
  return request;
}

/**
 * Move the selection to the best of the requested retakes, if their parent is still selected.
 * @param {Room} room
 */
function selectBestRetake(room) {
  const { state, view } = room;
  const request = popFinishedRetakes(room);
  if (!request || state.selectedTakeId !== request.parentId || view.hasDialog) return;
  const lineView = state.requireLine();
  const [bestRetake] = lineView.takes
    .flatMap((take) =>
      take.retake && request.takeIds.includes(take.id) ? [{ take, fitIndex: take.retake.index }] : [],
    )
    .sort((first, second) => first.fitIndex - second.fitIndex);
  if (!bestRetake) return;
  state.takeOrder = getDisplayOrder(lineView, state.preferences.blind);
  state.manuallySelectedTakeId = null;
  room.dispatcher.blockDecisionsBriefly();
  room.selectAndPlayTake(bestRetake.take);
  view.showMessage(translate("The retake that fits best is selected."));
}

/**
 * @param {string} name
 * @param {number | null} value Null removes the parameter.
 */
export function setUrlParameter(name, value) {
  const url = new URL(location.href);
  if (value === null) url.searchParams.delete(name);
  else url.searchParams.set(name, String(value));
  history.replaceState(history.state, "", url);
}
