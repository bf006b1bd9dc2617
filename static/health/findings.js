// The report's findings. A take id in a finding plays that take.

/** @import { HealthReport } from "../api.js" */
import { Button } from "../common/button.js";
import { html } from "../common/html.js";
import { translate } from "../common/i18n.js";
import { openTab } from "../common/tabs.js";

const MAX_EXPANDED_COUNT = 4;

/** @param {{ report: HealthReport | null, loadError: string, onTakeClick: (takeId: number) => void }} props */
export function Findings({ report, loadError, onTakeClick }) {
  if (!report && !loadError) return html`<div class="tr-empty"><p>${translate("Loading…")}</p></div>`;
  if (loadError || !report?.selected_speaker) {
    return html`
      <div class="tr-empty">
        <p>${loadError || translate("There is nothing to measure yet. Import takes, or a script for an engine to say.")}</p>
        <${Button} onClick=${() => openTab("import")}>${translate("Import")}<//>
      </div>`;
  }
  /** @param {string} finding */
  const linkTakeIds = (finding) =>
    finding
      .split(/#(\d+)/)
      .map((part, index) =>
        index % 2
          ? html`<${Button} class="tr-link" onClick=${() => onTakeClick(Number(part))}>${`#${part}`}<//>`
          : part,
      );
  /** @param {string[]} findings */
  const renderList = (findings) => html`<ul>${findings.map((finding) => html`<li>${linkTakeIds(finding)}</li>`)}</ul>`;
  const collapsedFindings = report.findings.slice(MAX_EXPANDED_COUNT);
  const count = collapsedFindings.length;
  return html`
    <h2>${report.findings.length ? translate("What needs attention") : translate("Nothing stands out")}</h2>
    ${renderList(report.findings.slice(0, MAX_EXPANDED_COUNT))}
    ${count > 0 && html`<details><summary>${translate("{count} more", { count })}</summary>${renderList(collapsedFindings)}</details>`}`;
}
