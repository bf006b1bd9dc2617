// The props of the room's components, derived from `RoomState`.

/** @import { Room } from "./room.js" */
import { getErrorMessage, hasErrorKind } from "../common/rpc.js";

/** @typedef {ReturnType<typeof createSnapshot>} RoomSnapshot */
/** @typedef {RoomSnapshot["takes"][number]} DisplayedTake */

/** @param {Room} room */
export function createSnapshot({ state, outbox, options, isTabOpen }) {
  const { queue, lineId, connectionError, preferences } = state;
  const isAnchorBoard = options.scope === "anchor";
  const listedLineIds = isAnchorBoard ? queue.lineIds : queue.listNearbyLines(lineId);
  return {
    isAnchorBoard,
    isTabOpen,
    lineView: state.lineView,
    takes: state.takeOrder.flatMap((takeId) => {
      const take = state.findTake(takeId);
      return take ? [{ ...take, isSaving: state.getPendingDecision(take) !== null }] : [];
    }),
    selectedTakeId: state.selectedTakeId,
    selectedWordIndex: state.selectedWordIndex,
    isBlind: preferences.blind,
    isRankHidden: state.isRankHidden,
    entries: listedLineIds.flatMap((listedId) => {
      const entry = queue.entries.get(listedId);
      return entry ? [{ ...entry, state: queue.states.get(listedId) ?? entry.state }] : [];
    }),
    queuePosition: state.spotCheck ? 0 : queue.getIndex(lineId) + 1,
    queueLength: queue.lineIds.length,
    isFiltered: Object.keys(preferences.filters).some((name) => name !== "in_script_order"),
    filterChoices: state.filterChoices,
    otherReviewer: lineId === null ? undefined : queue.otherReviewers.get(lineId),
    spotCheck: state.spotCheck,
    targetPercent: preferences.targetPercent,
    isSpotCheckOffered: state.isSpotCheckOffered,
    progress: state.progress,
    history: state.history,
    connectionError: connectionError ? getErrorMessage(connectionError) : null,
    isLoggedOut: hasErrorKind(connectionError, "login"),
    unsavedCount: outbox.pendingRequests.length,
  };
}
