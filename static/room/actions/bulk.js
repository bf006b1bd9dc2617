// Bulk approval of the picks within the filters.

/** @import { BulkApproval } from "../../api.js" */
/** @import { Room } from "../room.js" */
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { SLOW_QUERY_TIMEOUT_MS } from "../../common/rpc.js";
import { applyFilters } from "../navigation.js";

/** @param {Room} room */
export async function approveRemainingPicks(room) {
  const { view } = room;
  await room.waitForOutbox();
  view.showMessage(translate("Counting…"));
  const { filters } = room.state.preferences;
  const preview = await room.client.callFunction(
    "approve_picks",
    { filters, dry_run: true },
    { timeoutMs: SLOW_QUERY_TIMEOUT_MS },
  );
  if (!preview.approved_count) {
    const title = translate("No undecided line here has a pick that can go unheard.");
    view.showMessage(title);
    if (preview.skipped_count) view.openDialog({ title, body: renderSkippedLines(preview) });
    return;
  }
  view.showMessage("");
  view.openDialog({
    title: translate("Approve {count} picks without hearing them?", { count: preview.approved_count }),
    body: [
      translate("They are recorded as unheard, and one undo takes them all back."),
      ...renderSkippedLines(preview),
    ],
    submitLabels: [translate("Approve")],
    initialFocus: "submitButton",
    onSubmit: async () => {
      const result = await room.runStep("approve_picks", { filters, dry_run: false });
      room.state.isSpotCheckOffered = result.approved_count > 0;
      // The approval is saved, so a failure to reload the queue must not keep the dialog open.
      await applyFilters(room, filters, false).catch((error) => room.showError(error));
      const summary = translate("Saved: approved {count} picks, unheard.", { count: result.approved_count });
      view.showMessage(result.skipped_count ? `${summary} ${describeSkippedCount(result.skipped_count)}` : summary);
    },
  });
}

/** @param {number} count */
const describeSkippedCount = (count) => translate("Lines left for you to hear: {count}", { count });

/** @param {BulkApproval} approval */
function renderSkippedLines(approval) {
  const { skip_reasons: reasons, skipped_count: skippedCount, omitted_reason_count: omittedCount } = approval;
  if (!skippedCount) return [];
  const heading = describeSkippedCount(skippedCount);
  return [
    heading,
    html`
      <ul class="tr-skipped" tabindex="0" aria-label=${heading}>
        ${reasons.map((reason) => html`<li>${reason}</li>`)}
        ${omittedCount > 0 && html`<li>${translate("{count} more", { count: omittedCount })}</li>`}
      </ul>`,
  ];
}
