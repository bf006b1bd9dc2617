// The room's status bar and three columns.

/** @import { VNode } from "../../vendor/preact.js" */
/** @import { RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { CosinePlot } from "./cosine-plot.js";
import { FilterBar } from "./filter-bar.js";
import { LineHeading } from "./line-heading.js";
import { AlertList, ConnectionNotice, Hint, StatusMessage } from "./notices.js";
import { QueueList } from "./queue-list.js";
import { HistoryList, NoteInput, Toolbar } from "./side-panel.js";
import { SpotCheckEnd, SpotCheckOffer, SpotCheckPanel } from "./spot-check-panel.js";
import { StatusBar } from "./status-bar.js";
import { TakeList } from "./take-list.js";

/** @param {RoomProps & { dialog: VNode | null }} props */
export function RoomLayout({ view, snapshot, dialog }) {
  const { lineView, spotCheck } = snapshot;
  const props = { view, snapshot };
  return html`
    <div class="tr tr-room" data-line=${lineView?.line ?? ""}>
      <${StatusBar} ...${props} />
      <div class="tr-left">
        ${spotCheck ? html`<${SpotCheckPanel} spotCheck=${spotCheck} ...${props} />` : html`<${QueueColumn} ...${props} />`}
      </div>
      <div class="tr-line">
        <${ConnectionNotice} ...${props} />
        <${AlertList} ...${props} />
        ${snapshot.isSpotCheckOffered && html`<${SpotCheckOffer} ...${props} />`}
        ${spotCheck && !lineView ? html`<${SpotCheckEnd} spotCheck=${spotCheck} ...${props} />` : html`<${LineHeading} ...${props} />`}
        <ul class="tr-notes">
          ${lineView?.notes.map((note) => html`<li title=${note.reviewer}>${`✎ ${note.text}`}</li>`)}
        </ul>
        <${TakeList} ...${props} />
        <${Hint} ...${props} />
        <${StatusMessage} ...${props} />
      </div>
      <div class="tr-side">
        <${Toolbar} ...${props} />
        <${NoteInput} ...${props} />
        <h3>${translate("Cosine to neutral")}</h3>
        <${CosinePlot} ...${props} />
        <h3>${translate("History")}</h3>
        <${HistoryList} ...${props} />
      </div>
      ${dialog}
    </div>`;
}

/** @param {RoomProps} props */
function QueueColumn(props) {
  const { isAnchorBoard } = props.snapshot;
  return html`
    ${!isAnchorBoard && html`<${FilterBar} ...${props} />`}
    <${QueueList} ...${props} />
    ${!isAnchorBoard && html`<${BulkButtons} ...${props} />`}`;
}

/** @param {RoomProps} props */
function BulkButtons({ view: { dispatch } }) {
  return html`
    <div class="tr-bulk">
      <${Button} title=${translate("Approve the remaining picks, unheard")} onClick=${() => dispatch("approveRemainingPicks")}>
        ${translate("Approve the rest…")}
      <//>
      <${Button} title=${translate("Measure the fault rate of the takes approved unheard")} onClick=${() => dispatch("chooseSpotCheck")}>
        ${translate("Spot check…")}
      <//>
      <${Button} title=${translate("More seeds for every flat or failed line")} onClick=${() => dispatch("reseedWeakLines")}>
        ${translate("Reseed weak lines…")}
      <//>
    </div>`;
}
