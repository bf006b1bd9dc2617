// Display text for the enum values in the server's replies.

/** @import { HistoryStep, Word } from "../api.js" */
import { markLabel, translate } from "../common/i18n.js";

/** @type {Record<string, string>} */
const STEP_LABELS = {
  approve: markLabel("approve {subject}"),
  reject: markLabel("reject {subject}"),
  keep: markLabel("keep {subject}"),
  spot_check: markLabel("start of spot check {subject}"),
  edit: markLabel("edit of {subject}"),
  note: markLabel("note on {subject}"),
  neutral: markLabel("neutral mark of {subject}"),
  speaker: markLabel("change to speaker {subject}"),
  accept_fault: markLabel("acceptance of a fault of {subject}"),
  withdraw_acceptance: markLabel("withdrawal of an acceptance for {subject}"),
  settings: markLabel("change to {subject}"),
};

/** @param {string | null} emotion */
export const getEmotionLabel = (emotion) => emotion || translate("no emotion");

/** @param {HistoryStep} step */
export function describeStep({ action, size, take, line, subject }) {
  if (action === "settings" && subject?.startsWith("gate.")) return translate("change to the gate's limits");
  const target = size > 1 ? `×${size}` : take ? `#${take}` : translate("line {lineId}", { lineId: line });
  return translate(STEP_LABELS[action] ?? action, { subject: subject ?? target });
}

/** @param {Word} word */
export const isWordMissing = ({ start, end }) => start === end;

/** @param {Word} word */
export function describeWord(word) {
  const { text } = word;
  if (isWordMissing(word)) return translate("{text} (not heard)", { text });
  return word.doubtful ? translate("{text} (doubtful)", { text }) : text;
}
