// The lines near the open one or, on the anchors page, one card for each speaker and emotion.

/** @import { QueueEntry } from "../../api.js" */
/** @import { ComponentChildren } from "../../vendor/preact.js" */
/** @import { RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { html, joinClasses, useLayoutEffect, useRef } from "../../common/html.js";
import { markLabel, translate } from "../../common/i18n.js";
import { getReasonDefinition } from "../../common/registry.js";
import { getEmotionLabel } from "../labels.js";

const LINE_STATES = {
  approved: { icon: "✓", label: markLabel("approved") },
  open: { icon: "●", label: markLabel("to review") },
  empty: { icon: "○", label: markLabel("no takes yet") },
  baseline: { icon: "·", label: markLabel("makes the baseline") },
};

/** @param {RoomProps} props */
export function QueueList(props) {
  const { entries, lineView, isAnchorBoard } = props.snapshot;
  const listRef = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    requestAnimationFrame(() => listRef.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }));
  }, [lineView?.line, entries.map((entry) => entry.line).join()]);
  return html`
    <ul ref=${listRef} class=${joinClasses("tr-queue", isAnchorBoard && "tr-board")} aria-label=${translate("Lines")}>
      ${isAnchorBoard ? html`<${AnchorBoard} ...${props} />` : entries.map((entry) => html`<${LineEntry} key=${entry.line} entry=${entry} ...${props} />`)}
    </ul>`;
}

/** @param {{ reason: string }} props */
export function PriorityBadge({ reason }) {
  const definition = getReasonDefinition(reason);
  return html`<span class="tr-doubt tr-doubt-${reason}" title=${definition?.description}>${definition?.label}</span>`;
}

/** @param {RoomProps & { entry: QueueEntry }} props */
function LineEntry(props) {
  const { entry, view, snapshot } = props;
  const reason = entry.state === "open" && !snapshot.isBlind && entry.review_reason;
  return html`
    <${EntryButton} ...${props}>
      <span class="tr-title" lang=${view.options.scriptLanguage}>${entry.text || "…"}</span>
      <span class="tr-detail">${`${entry.speaker} · ${getEmotionLabel(entry.emotion)}`}</span>
      ${reason && html`<${PriorityBadge} reason=${reason} />`}
    <//>`;
}

/** @param {RoomProps} props */
function AnchorBoard(props) {
  return [...Map.groupBy(props.snapshot.entries, (entry) => entry.speaker)].map(
    ([speaker, entries]) => html`
      <li key=${speaker}>
        <h3>${speaker}</h3>
        <ul class="tr-cards">${entries.map((entry) => html`<${AnchorCard} key=${entry.line} entry=${entry} ...${props} />`)}</ul>
      </li>`,
  );
}

/** @param {RoomProps & { entry: QueueEntry }} props */
function AnchorCard(props) {
  const { entry } = props;
  const detail =
    entry.state === "open"
      ? translate("{passCount} of {takeCount} pass", { passCount: entry.passes, takeCount: entry.takes })
      : translate(LINE_STATES[entry.state].label);
  return html`
    <${EntryButton} ...${props}>
      <span class="tr-title">${entry.emotion}</span>
      <span class="tr-detail">${detail}</span>
    <//>`;
}

/** @param {RoomProps & { entry: QueueEntry, children: ComponentChildren }} props */
function EntryButton({ entry, view, snapshot, children }) {
  const { icon, label } = LINE_STATES[entry.state];
  const attributes = entry.line === snapshot.lineView?.line ? { "aria-current": "true" } : { tabindex: -1 };
  return html`
    <li>
      <${Button} data-line=${entry.line} ...${attributes} onClick=${() => view.dispatch("openLine", { lineId: entry.line })}>
        <span class="tr-state tr-state-${entry.state}" role="img" aria-label=${translate(label)} title=${translate(label)}>${icon}</span>
        ${children}
      <//>
    </li>`;
}
