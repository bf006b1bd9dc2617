// The open line's labels, text and notices, or the reason why no line is open.

/** @import { LineView } from "../../api.js" */
/** @import { RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { openTab } from "../../common/tabs.js";
import { getEmotionLabel } from "../labels.js";
import { findShortcut, getKeyLabel } from "../shortcuts.js";
import { PriorityBadge } from "./queue-list.js";

/** @param {RoomProps} props */
export function LineHeading(props) {
  const { lineView, progress } = props.snapshot;
  const content = lineView
    ? html`<${LineText} lineView=${lineView} ...${props} />`
    : progress && html`<${EmptyQueue} ...${props} />`;
  return html`<header class="tr-heading">${content}</header>`;
}

/** @param {RoomProps & { lineView: LineView }} props */
function LineText(props) {
  const { lineView, view } = props;
  const { sentences, notice } = lineView;
  const headingClass = sentences.length > 1 ? "tr-several" : undefined;
  const confirmButton = html`<${Button} shortcut="Y" onClick=${() => view.dispatch("confirmDraft")}>${translate("Confirm")}<//>`;
  const draftText = translate("This text is Whisper's draft. Approving a take that you have heard confirms it too.");
  return html`
    <${LineLabels} ...${props} />
    ${sentences.map(({ text }) => html`<h2 lang=${view.options.scriptLanguage} class=${headingClass}>${text || "…"}</h2>`)}
    ${lineView.draft && html`<p class="tr-notice">${draftText}${sentences[0].text && confirmButton}</p>`}
    ${notice && html`<p class="tr-notice">${notice}</p>`}
    ${lineView.failures.map((error) => html`<p class="tr-notice tr-problem">${translate("A take failed: {error}", { error })}</p>`)}`;
}

/** @param {RoomProps & { lineView: LineView }} props */
function LineLabels({ lineView, view, snapshot }) {
  const { isAnchorBoard, queuePosition, queueLength, otherReviewer } = snapshot;
  const lineId = lineView.line;
  const link = html`<a href="?line=${lineId}" title=${translate("A link to this line")}>${translate("line {lineId}", { lineId })}</a>`;
  const labels = [
    lineView.speaker,
    getEmotionLabel(lineView.emotion),
    isAnchorBoard ? translate("anchor candidates") : link,
    lineView.script_id,
    !isAnchorBoard &&
      queuePosition > 0 &&
      translate("{queuePosition} of {queueLength}", { queuePosition, queueLength }),
    otherReviewer && translate("{reviewer} is here too", { reviewer: otherReviewer }),
  ];
  /** @param {"openPreviousLine" | "openNextLine"} action */
  function renderArrow(action) {
    const shortcut = findShortcut(action);
    const label = shortcut && translate(shortcut.description);
    return html`<${Button} class="tr-plain" shortcut=${getKeyLabel(shortcut)} aria-label=${label} onClick=${() => view.dispatch(action)} />`;
  }
  return html`
    <div class="tr-about">
      <p class="tr-detail">${labels.filter(Boolean).map((label, index) => [index > 0 && " · ", label])}</p>
      ${!snapshot.isRankHidden && lineView.review_reasons.map((reason) => html`<${PriorityBadge} reason=${reason} />`)}
      ${renderArrow("openPreviousLine")}
      ${renderArrow("openNextLine")}
    </div>`;
}

/** @param {RoomProps} props */
function EmptyQueue({ view, snapshot }) {
  if (snapshot.isAnchorBoard) {
    const text = translate(
      "There are no anchor candidates. A speaker whose engine takes a reference gets some for each emotion in its script.",
    );
    return html`<div class="tr-empty"><p>${text}</p></div>`;
  }
  function clearFilters() {
    view.filterValues.value = {};
    view.dispatch("changeFilters", { filters: {}, autoplay: true });
  }
  const [text, label, onClick] = snapshot.isFiltered
    ? [translate("No line matches."), translate("Clear the filters"), clearFilters]
    : [
        translate("There are no lines yet. Add a script, a take list or a folder of audio."),
        translate("Import"),
        () => openTab("import"),
      ];
  return html`<div class="tr-empty"><p>${text}</p><${Button} class="tr-main" onClick=${onClick}>${label}<//></div>`;
}
