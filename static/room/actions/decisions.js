// Actions that approve, reject and undo. The page advances at once; "Saved" appears only after the server's commit.

/** @import { DecisionParameters, Take } from "../../api.js" */
/** @import { Room } from "../room.js" */
import { Button } from "../../common/button.js";
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { player } from "../../common/player.js";
import { getFlagLabel } from "../../common/registry.js";
import { LabelledTexts } from "../components/dialog.js";
import { describeStep } from "../labels.js";
import { fetchLine, loadLine, showLine } from "../navigation.js";
import { advanceSpotCheck, reopenUndoneTake, requireFullPlayback } from "../spot-check.js";
import { DECISIONS_BY_ACTION } from "../state.js";

/** @typedef {Omit<DecisionParameters, "take_id" | "action">} ApprovalOptions */

const SUGGESTED_REJECTION_FLAGS = ["flat", "rough", "wrong_words", "other_voice", "noisy", "off_emotion"];

/**
 * @param {Room} room
 * @param {number} [takeId] Defaults to the selected take.
 */
export function approveTake(room, takeId) {
  const { state, view } = room;
  const take = state.requireTake(takeId);
  view.closeTextFields();
  if (state.spotCheck) requireFullPlayback(take);
  if (state.spotCheck && !state.spotCheck.isSimilarTakeOpen) return keepDrawnTake(room, take);
  // Lines with no passing take come first in the queue, so a habitual Enter must not approve a failed take.
  const isIneligible = !take.rank && take.gate !== "unchecked" && take.decision !== "approved";
  const isExplicitChoice = takeId !== undefined || state.manuallySelectedTakeId === take.id;
  if ((isIneligible || state.getPendingDecision(take) === "rejected") && !isExplicitChoice) {
    throw new Error(translate("This take cannot be picked. To approve it anyway, press its number, then Enter."));
  }
  const options = { expected_version: state.expectedVersion };
  if (!take.mismatch) return confirmAnchorAndApprove(room, take, options);
  const texts = [
    [translate("The script says"), take.mismatch.script],
    [translate("The take says"), take.mismatch.spoken],
  ];
  return view.openDialog({
    title: translate("Approve #{takeId} for this text?", { takeId: take.id }),
    body: [
      take.mismatch.reason,
      html`<${LabelledTexts} language=${room.options.scriptLanguage} texts=${texts} />`,
      html`<p><${Button} onClick=${() => player.playClip(take)}>${translate("Play the take")}<//></p>`,
      translate("If you approve it, this audio is exported with the script's text."),
    ],
    submitLabels: [translate("Approve anyway")],
    isExplicit: true,
    onSubmit: () => confirmAnchorAndApprove(room, take, { ...options, accept_mismatch: true }),
  });
}

/**
 * @param {Room} room
 * @param {number} [takeId] Defaults to the selected take.
 */
export function rejectTake(room, takeId) {
  return rejectAndSelectNext(room, room.state.requireTake(takeId), "");
}

/** @param {Room} room */
export function rejectWithReason(room) {
  const takeId = room.state.requireTake().id;
  const suggestions = SUGGESTED_REJECTION_FLAGS.map((name) => html`<option value=${getFlagLabel(name)} />`);
  room.view.openDialog({
    title: translate("Reject #{takeId}", { takeId }),
    body: [html`<datalist id="tr-reasons">${suggestions}</datalist>`],
    fields: [{ name: "reason", label: translate("Reason"), list: "tr-reasons", maxlength: 500 }],
    submitLabels: [translate("Reject")],
    onSubmit: ({ reason }) => rejectAndSelectNext(room, room.state.requireTake(takeId), reason.trim()),
  });
}

/**
 * @param {Room} room
 * @param {string} [stepId] Defaults to the reviewer's latest step.
 */
export async function undoStep(room, stepId) {
  const { state, poller, view } = room;
  await room.waitForOutbox();
  await poller.reloadContent();
  const step = stepId ? state.history.find((entry) => entry.step === stepId) : state.history[0];
  if (!step) throw new Error(translate("There is nothing to undo."));
  const result = await room.runStep("undo_step", { target_step_id: step.step });
  if (step.size > 1 || !step.line) await poller.reloadQueue();
  if (state.spotCheck) await reopenUndoneTake(room, step.take);
  else if (result.line_id) await loadLine(room, result.line_id, step.take);
  await poller.reloadAndAcceptVersion();
  // A change to a speaker or a setting can change the pick.
  if (!step.line && state.lineId) showLine(room, await fetchLine(room, state.lineId), { autoplay: false });
  // If `step` cannot be undone, the server undoes the step before it.
  if (result.skip_reasons.length) view.showMessage([...result.skip_reasons, result.description].join(" "), true);
  else view.showMessage(translate("Saved: undid {step}.", { step: describeStep(step) }));
}

/** @param {Room} room */
export async function toggleNeutral(room) {
  const { id: takeId, named_neutral: wasNeutral } = room.state.requireTake();
  await room.waitForOutbox();
  await room.runStep("set_neutral", {
    take_id: takeId,
    is_neutral: !wasNeutral,
    expected_version: room.state.expectedVersion,
  });
  await room.poller.reloadAndAcceptVersion();
  room.view.showMessage(
    wasNeutral
      ? translate("Saved: #{takeId} is no longer named as neutral.", { takeId })
      : translate("Saved: #{takeId} counts as neutral.", { takeId }),
  );
}

/**
 * @param {Room} room
 * @param {Take} take
 * @param {Omit<DecisionParameters, "take_id">} decision
 */
function sendDecision({ state, client, outbox, view }, take, decision, savedSuffix = "") {
  client.checkLogin();
  state.isProvisional = false;
  if (state.getPendingDecision(take) !== DECISIONS_BY_ACTION[decision.action]) {
    const takeId = take.id;
    const { line: lineId, preference } = state.requireLine();
    outbox.sendRequest({
      functionName: "record_decision",
      parameters: {
        take_id: takeId,
        played_ranges: player.getPlayedRanges(take),
        shown_weights: preference.weights,
        ...decision,
      },
      lineId,
      summary:
        decision.action === "approve"
          ? translate("approved #{takeId}.", { takeId })
          : translate("rejected #{takeId}.", { takeId }),
      savedSuffix,
    });
  }
  view.showMessage(translate("Saving…"));
}

/**
 * @param {Room} room
 * @param {Take} take
 */
function keepDrawnTake(room, take) {
  const { state, client, outbox, view } = room;
  client.checkLogin();
  outbox.sendRequest({
    functionName: "keep_take",
    parameters: {
      take_id: take.id,
      played_ranges: player.getPlayedRanges(take),
      expected_version: state.expectedVersion,
    },
    lineId: take.line,
    summary: translate("kept #{takeId}.", { takeId: take.id }),
  });
  view.showMessage(translate("Saving…"));
  return advanceSpotCheck(room, take, "approved");
}

/**
 * @param {Room} room
 * @param {Take} take
 * @param {ApprovalOptions} options
 */
async function confirmAnchorAndApprove(room, take, options) {
  const { anchor } = room.state.requireLine();
  const replacesAnchor = room.options.scope === "anchor" && anchor && anchor.id !== take.id;
  const cost = replacesAnchor
    ? await room.client.callFunction("get_anchor_replacement_cost", { anchor_id: anchor.id })
    : null;
  if (!cost?.stale_take_count) return approveAndAdvance(room, take, options);
  room.view.openDialog({
    title: translate("Replace this anchor?"),
    body: [
      translate(
        "{staleCount} takes on {lineCount} lines were made from it and become stale. {approvedCount} approved takes stay as they are.",
        { staleCount: cost.stale_take_count, lineCount: cost.line_count, approvedCount: cost.approved_take_count },
      ),
    ],
    submitLabels: [translate("Replace, and make them again"), translate("Only replace")],
    onSubmit: (_, buttonIndex) => approveAndAdvance(room, take, { ...options, regenerate: buttonIndex === 0 }),
  });
}

/**
 * @param {Room} room
 * @param {Take} take
 * @param {ApprovalOptions} options
 */
async function approveAndAdvance(room, take, options) {
  if (room.state.spotCheck) {
    sendDecision(room, take, { action: "approve", ...options });
    return advanceSpotCheck(room, take, "approved");
  }
  const nextLineId = room.state.findNextUndecidedLine();
  let savedSuffix = room.state.isRankHidden ? ` ${describeRank(take)}` : "";
  if (!nextLineId) savedSuffix += ` ${describeEndOfQueue(room)}`;
  sendDecision(room, take, { action: "approve", ...options }, savedSuffix);
  // The approval is in the outbox, so a failure to open the next line must not keep a dialog open to send it again.
  if (nextLineId) await loadLine(room, nextLineId).catch((error) => room.showError(error));
  else room.render();
}

/**
 * @param {Room} room
 * @param {Take} take
 * @param {string} reason
 */
function rejectAndSelectNext(room, take, reason) {
  const { state } = room;
  if (reason || state.getEffectiveDecision(take) !== "rejected") {
    sendDecision(room, take, { action: "reject", expected_version: state.expectedVersion, reason });
  }
  if (state.spotCheck) return advanceSpotCheck(room, take, "rejected");
  state.manuallySelectedTakeId = null;
  const nextTake = state.findDefaultTake();
  if (nextTake && state.getEffectiveDecision(nextTake) !== "rejected") return room.selectAndPlayTake(nextTake);
  player.stopPlayback();
  room.render();
}

/** @param {Take} take */
function describeRank({ rank }) {
  if (!rank) return translate("It had no rank.");
  return rank === 1 ? translate("It was the pick.") : translate("It was rank {rank}.", { rank });
}

/** @param {Room} room */
function describeEndOfQueue({ options }) {
  return options.scope === "anchor"
    ? translate("That was the last one. Review the lines in the listening room.")
    : translate("That was the last one here.");
}
