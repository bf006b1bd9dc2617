// Moves through a spot check: its draws, in the server's order, and the takes that are most like a rejected one.

/** @import { Draw, SpotCheckView, Take } from "../api.js" */
/** @import { Room } from "./room.js" */
import { translate } from "../common/i18n.js";
import { player } from "../common/player.js";
import { SLOW_QUERY_TIMEOUT_MS } from "../common/rpc.js";
import { closeLine, fetchLine, setUrlParameter, showLine } from "./navigation.js";
import { SPOT_CHECK_URL_PARAMETER, SpotCheckState } from "./spot-check-state.js";

const PLAYBACK_TOLERANCE_SECONDS = 0.1;

/**
 * @param {Room} room
 * @param {number | null} number Null returns to the queue.
 */
export function switchSpotCheck(room, number) {
  room.state.spotCheck = number ? new SpotCheckState(number) : null;
  room.state.queue.loadedAt = -Infinity;
  setUrlParameter("line", null);
  setUrlParameter(SPOT_CHECK_URL_PARAMETER, number);
  closeLine(room);
}

/**
 * @param {Room} room
 * @param {SpotCheckView | null} view Null if the check is not started, as after an undo.
 */
export function receiveSpotCheck({ state, dispatcher }, view) {
  if (!state.spotCheck) return;
  state.spotCheck.view = view;
  if (!view) dispatcher.dispatch("leaveSpotCheck");
  else if (!state.lineView && state.findNextDraw()) dispatcher.dispatch("resumeDraws");
}

/**
 * @param {Room} room
 * @param {Draw | undefined} target If undefined, no line stays open.
 */
export async function openSpotCheckTake(room, target, isSimilar = false) {
  const { spotCheck } = room.state;
  if (!spotCheck) return;
  const lineView = target && (room.prefetcher.getCachedLine(target.line) ?? (await fetchLine(room, target.line)));
  spotCheck.openTake = target ?? null;
  spotCheck.isSimilarTakeOpen = isSimilar;
  if (lineView) showLine(room, lineView);
  else closeLine(room);
}

/**
 * Go on after a decision on the open take, which is in the outbox.
 * @param {Room} room
 * @param {Take} take
 * @param {"approved" | "rejected"} decision
 */
export async function advanceSpotCheck(room, take, decision) {
  const { spotCheck } = room.state;
  if (!spotCheck) return;
  const nextSimilarTake = spotCheck.isSimilarTakeOpen ? spotCheck.getAdjacentSimilarTake(1) : undefined;
  if (spotCheck.isSimilarTakeOpen) spotCheck.similarDecisions.set(take.id, decision);
  else if (decision === "rejected") loadSimilarTakes(room, take.id);
  await openSpotCheckTake(room, nextSimilarTake ?? room.state.findNextDraw(), Boolean(nextSimilarTake)).catch(
    (error) => {
      room.showError(error);
      return openSpotCheckTake(room, undefined); // The next poll opens a draw.
    },
  );
  if (decision === "rejected") room.dispatcher.blockDecisionsBriefly();
}

/**
 * Open the take whose decision was undone, if it is a draw or a similar take.
 * @param {Room} room
 * @param {number | null} takeId
 */
export async function reopenUndoneTake(room, takeId) {
  const { spotCheck } = room.state;
  await room.poller.reloadContent();
  if (!spotCheck || !takeId) return;
  if (spotCheck.similar?.takeId === takeId) spotCheck.similar = null;
  const wasSimilar = spotCheck.similarDecisions.delete(takeId);
  const candidates = wasSimilar ? spotCheck.similar?.takes : spotCheck.view?.open_draws;
  const target = candidates?.find(({ take }) => take === takeId);
  if (target) await openSpotCheckTake(room, target, wasSimilar);
}

/**
 * The list loads while the reviewer goes on.
 * @param {Room} room
 * @param {number} takeId
 */
export async function loadSimilarTakes(room, takeId) {
  const { spotCheck } = room.state;
  if (!spotCheck) return;
  /** @type {SpotCheckState["similar"]} */
  const similar = { takeId, takes: null };
  spotCheck.similar = similar;
  try {
    await room.outbox.waitUntilEmpty();
    const options = { timeoutMs: SLOW_QUERY_TIMEOUT_MS };
    similar.takes = (await room.client.callFunction("get_similar_takes", { take_id: takeId }, options)).takes;
  } catch (error) {
    if (spotCheck.similar === similar) spotCheck.similar = null;
    room.showError(error);
  }
  room.render();
}

/**
 * The server refuses the same takes, by `curation.rules.playback_coverage`, but only after the next one has started.
 * @param {Take} take
 */
export function requireFullPlayback(take) {
  const [start, end] = take.speech;
  let position = start;
  for (const range of player.getPlayedRanges(take).sort((first, second) => first[0] - second[0])) {
    if (range[0] <= position + PLAYBACK_TOLERANCE_SECONDS) position = Math.max(position, range[1]);
  }
  if (position <= start || position < end - PLAYBACK_TOLERANCE_SECONDS) {
    throw new Error(translate("Hear all of this take before you keep it. 1 plays it from the start."));
  }
}
