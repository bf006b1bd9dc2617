// Review progress, worker status, logout and the language switch.

/** @import { Progress } from "../../api.js" */
/** @import { RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { html } from "../../common/html.js";
import { switchLanguage, translate } from "../../common/i18n.js";
import { openTab } from "../../common/tabs.js";

/** @param {RoomProps} props */
export function StatusBar({ view: { client, options }, snapshot: { progress, entries, isAnchorBoard } }) {
  if (!progress) return html`<div class="tr-status" />`;
  const { line_counts: lineCounts, failure_count: failureCount } = progress;
  /** @param {"approved" | "open" | "empty"} state */
  const countLines = (state) =>
    isAnchorBoard ? entries.filter((entry) => entry.state === state).length : lineCounts[state];
  const approvedCount = countLines("approved");
  const totalCount = approvedCount + countLines("open") + countLines("empty");
  const approvalText = isAnchorBoard
    ? translate("{approvedCount} of {totalCount} anchors approved", { approvedCount, totalCount })
    : translate("{approvedCount} of {totalCount} lines approved", { approvedCount, totalCount });
  const agreementText = translate("Agreed with the pick on {agreedCount} of {heardCount}", {
    agreedCount: lineCounts.agreed,
    heardCount: lineCounts.heard,
  });
  const failureText = translate("Failed takes: {failureCount}", { failureCount });
  const logoutForm = html`
    <form method="post" action="/logout">
      <button class="tr-plain">${translate("Log out {reviewer}", { reviewer: client.reviewer })}</button>
    </form>`;
  const otherLanguage = options.pageLanguage === "ja" ? "en" : "ja";
  return html`
    <div class="tr-status">
      <span><progress value=${approvedCount} max=${totalCount || 1} aria-label=${translate("approved")} />${approvalText}</span>
      ${!isAnchorBoard && lineCounts.heard > 0 && html`<span>${agreementText}</span>`}
      <${WorkerStatus} progress=${progress} />
      ${failureCount > 0 && html`<${Button} onClick=${() => openTab("worker")}>${failureText}<//>`}
      ${client.isLoggedIn && logoutForm}
      <${Button} class="tr-plain" lang=${otherLanguage} onClick=${() => switchLanguage(otherLanguage)}>
        ${{ en: "English", ja: "日本語" }[otherLanguage]}
      <//>
    </div>`;
}

/** @param {{ progress: Progress }} props */
function WorkerStatus({ progress }) {
  const { take_count: takeCount, pending_take_count: pendingCount, worker_error: error } = progress;
  const meter = html`
    <progress value=${takeCount - pendingCount} max=${takeCount || 1} aria-label=${translate("Worker")} />
    ${`${translate("Takes left: {pendingCount}", { pendingCount })} · `}`;
  const noWorkerText = pendingCount
    ? translate("No worker is running. Start one with `takeroom worker DIR`.")
    : translate("No worker");
  const status = error
    ? html`<span class="tr-problem">${translate("Paused: {error}", { error })}</span>`
    : progress.worker_activities.join(", ") || noWorkerText;
  return html`<span class="tr-work">${pendingCount > 0 && meter}${status}</span>`;
}
