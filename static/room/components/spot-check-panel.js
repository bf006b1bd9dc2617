// A spot check's bound, its target and the takes that are most like a rejected one; and the offer to start a check.

/** @import { SimilarTake } from "../../api.js" */
/** @import { SpotCheckState } from "../spot-check-state.js" */
/** @import { RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { html } from "../../common/html.js";
import { markLabel, translate } from "../../common/i18n.js";

/** @typedef {RoomProps & { spotCheck: SpotCheckState }} SpotCheckProps */

const TARGET_PERCENTS = [20, 10, 5, 3, 2, 1, 0.5, 0.1];
const DECISION_MARKS = {
  approved: { icon: "✓", label: markLabel("approved") },
  rejected: { icon: "✕", label: markLabel("rejected") },
  undecided: { icon: "●", label: markLabel("approved, unheard") },
};

/** @param {RoomProps} props */
export function SpotCheckOffer({ view: { dispatch } }) {
  return html`
    <p class="tr-notice">
      ${translate("How many of the unheard takes have a fault? Hear a random few to find out.")}
      <${Button} onClick=${() => dispatch("chooseSpotCheck")}>${translate("Start a spot check…")}<//>
      <${Button} onClick=${() => dispatch("dismissSpotCheckOffer")}>${translate("Not now")}<//>
    </p>`;
}

/** @param {SpotCheckProps} props */
export function SpotCheckPanel(props) {
  const { view, snapshot, spotCheck } = props;
  const { dispatch } = view;
  /** @param {{ target: HTMLSelectElement }} event */
  function handleTargetChange({ target }) {
    target.blur();
    dispatch("setSpotCheckTarget", Number(target.value));
  }
  const rejectedIds = spotCheck.view?.rejected_take_ids ?? [];
  /** @param {number} takeId */
  const renderRejectedTake = (takeId) =>
    html`<${Button} class="tr-link" onClick=${() => dispatch("showSimilarTakes", takeId)}>${`#${takeId}`}<//>`;
  return html`
    <section class="tr-spot-check">
      <h3>${translate("Spot check {number}", { number: spotCheck.number })}</h3>
      <p class="tr-bound" role="status">${spotCheck.view?.bound ?? translate("Loading…")}</p>
      <p class="tr-detail">${spotCheck.view?.details}</p>
      <select aria-label=${translate("Bound to reach")} value=${snapshot.targetPercent} onChange=${handleTargetChange}>
        ${TARGET_PERCENTS.map((percent) => html`<option value=${percent}>${translate("Go on until under {percent}%", { percent })}</option>`)}
      </select>
      ${rejectedIds.length > 0 && html`<p class="tr-detail tr-rejected-draws">${translate("Find takes like:")} ${rejectedIds.map(renderRejectedTake)}</p>`}
    </section>
    <${SimilarTakeList} ...${props} />
    <div class="tr-bulk">
      ${spotCheck.isSimilarTakeOpen && html`<${Button} onClick=${() => dispatch("resumeDraws")}>${translate("Back to the draws")}<//>`}
      <${Button} onClick=${() => dispatch("leaveSpotCheck")}>${translate("Leave the spot check")}<//>
    </div>`;
}

/**
 * Shown in place of a line.
 * @param {SpotCheckProps} props
 */
export function SpotCheckEnd({ spotCheck }) {
  const isReached = spotCheck.view?.remaining_count === 0;
  const text = translate(
    "No more takes are needed for this bound. The report and the data card state it. Lines whose take you rejected are back in the queue.",
  );
  return html`
    <div class="tr-empty">
      ${isReached ? html`<h2>${spotCheck.view?.bound}</h2><p>${text}</p>` : html`<p>${translate("Loading…")}</p>`}
    </div>`;
}

/** @param {SpotCheckProps} props */
function SimilarTakeList({ view, spotCheck: { similar, similarDecisions, openTake, isSimilarTakeOpen } }) {
  if (!similar) return html`<div class="tr-queue" />`;
  /** @param {SimilarTake} entry */
  function renderEntry(entry) {
    const decision = similarDecisions.get(entry.take) ?? "undecided";
    const { icon, label } = DECISION_MARKS[decision];
    const attributes = isSimilarTakeOpen && entry.take === openTake?.take && { "aria-current": "true" };
    return html`
      <li key=${entry.take}>
        <${Button} ...${attributes} onClick=${() => view.dispatch("openSimilarTake", entry)}>
          <span class="tr-state tr-state-${decision}" role="img" aria-label=${translate(label)}>${icon}</span>
          <span class="tr-title" lang=${view.options.scriptLanguage}>${entry.text}</span>
        <//>
      </li>`;
  }
  const heading = translate("Unheard takes most like #{takeId}", { takeId: similar.takeId });
  const note = similar.takes?.length
    ? translate("↓ plays them. They do not count as draws.")
    : translate("There are none.");
  return html`
    <h3>${heading}</h3>
    <p class="tr-detail">${similar.takes ? note : translate("Loading…")}</p>
    <ul class="tr-queue" aria-label=${heading}>${similar.takes?.map(renderEntry)}</ul>`;
}
