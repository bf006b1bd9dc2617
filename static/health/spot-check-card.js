// What the spot checks establish about the takes that were approved unheard.

import { Button } from "../common/button.js";
import { html } from "../common/html.js";
import { translate } from "../common/i18n.js";
import { openSpotCheckInRoom } from "../common/tabs.js";

/** @param {{ paragraphs: string[] }} props */
export function SpotCheckCard({ paragraphs }) {
  if (!paragraphs.length) return null;
  return html`
    <div class="tr-card tr-fault-rate">
      <h3>${translate("Fault rate of the takes approved unheard")}</h3>
      ${paragraphs.map((paragraph) => html`<p>${paragraph}</p>`)}
      <${Button} onClick=${openSpotCheckInRoom}>${translate("Spot check…")}<//>
    </div>`;
}
