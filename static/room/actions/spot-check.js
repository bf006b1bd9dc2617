// Actions that start, steer and leave a spot check. Its decisions are in `decisions.js`.

/** @import { SimilarTake } from "../../api.js" */
/** @import { Room } from "../room.js" */
import { translate } from "../../common/i18n.js";
import { SLOW_QUERY_TIMEOUT_MS } from "../../common/rpc.js";
import { applyFilters } from "../navigation.js";
import { loadSimilarTakes, openSpotCheckTake, switchSpotCheck } from "../spot-check.js";

/** @param {Room} room */
export async function chooseSpotCheck(room) {
  dismissSpotCheckOffer(room);
  await room.waitForOutbox();
  const choices = await room.client.callFunction("get_spot_check_choices", {}, { timeoutMs: SLOW_QUERY_TIMEOUT_MS });
  const { paragraphs, next_number: nextNumber, unchecked_count: count } = choices;
  const buttons = choices.open_numbers.map((number) => ({
    number,
    label: translate("Continue check {number}", { number }),
  }));
  if (count)
    buttons.unshift({ number: nextNumber, label: translate("Start a new check (population: {count})", { count }) });
  const explanation = translate(
    "You hear takes that were approved unheard, in a random order that never changes, and keep or reject each. If you reject none, at most 59 show that under 5% have a fault. You can stop at any time. Takes that are approved later need a check of their own.",
  );
  room.view.openDialog({
    title: translate("Spot check"),
    body: [buttons.length ? explanation : translate("No take is waiting for a spot check."), ...paragraphs],
    submitLabels: buttons.map(({ label }) => label),
    initialFocus: "submitButton",
    onSubmit: async (_, buttonIndex) => {
      const { number } = buttons[buttonIndex];
      await room.runStep("start_spot_check", { number, expected_take_count: count });
      room.view.showMessage("");
      switchSpotCheck(room, number);
      room.poller.wakeUp();
    },
  });
}

/** @param {Room} room */
export function dismissSpotCheckOffer(room) {
  room.state.isSpotCheckOffered = false;
  room.render();
}

/** @param {Room} room */
export async function leaveSpotCheck(room) {
  if (!room.state.spotCheck) return;
  switchSpotCheck(room, null);
  await applyFilters(room, room.state.preferences.filters, false);
}

/**
 * @param {Room} room
 * @param {number} percent
 */
export function setSpotCheckTarget(room, percent) {
  room.state.savePreferences({ targetPercent: percent });
  room.state.requestEpoch++;
  room.poller.wakeUp();
}

/**
 * Open the next draw, unless one is open.
 * @param {Room} room
 */
export async function resumeDraws(room) {
  const { spotCheck, lineView } = room.state;
  if (!lineView || spotCheck?.isSimilarTakeOpen) await openSpotCheckTake(room, room.state.findNextDraw());
}

/**
 * @param {Room} room
 * @param {number} takeId
 */
export function showSimilarTakes(room, takeId) {
  loadSimilarTakes(room, takeId);
  room.render();
}

/**
 * @param {Room} room
 * @param {SimilarTake} similarTake
 */
export function openSimilarTake(room, similarTake) {
  room.view.showMessage("");
  return openSpotCheckTake(room, similarTake, true);
}

/**
 * The arrow keys move between the open draw and the similar takes, and never past a draw that is still open.
 * @param {Room} room
 * @param {number} offset
 */
export function moveInSpotCheck(room, offset) {
  const { spotCheck } = room.state;
  const similarTake = spotCheck?.getAdjacentSimilarTake(offset);
  if (similarTake) return openSimilarTake(room, similarTake);
  const isDrawOpen = spotCheck?.view?.open_draws.some(({ take }) => take === spotCheck.openTake?.take);
  if (spotCheck?.isSimilarTakeOpen || !isDrawOpen) return openSpotCheckTake(room, room.state.findNextDraw());
  return room.view.showHint(translate("A drawn take cannot be skipped. Keep it or reject it."));
}
