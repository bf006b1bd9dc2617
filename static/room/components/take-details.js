// The text in a take's row: transcript, badges, scores and retake summary.

import { Button } from "../../common/button.js";
import { html } from "../../common/html.js";
import { markLabel, translate } from "../../common/i18n.js";
/** @import { AxisChange, Flag, LineView, Take } from "../../api.js" */
/** @import { Dispatch } from "../dispatcher.js" */
/** @import { DisplayedTake, RoomSnapshot } from "../snapshot.js" */
import { getFlagDefinition, getFlagLabel } from "../../common/registry.js";

const GATE_BADGES = {
  pass: { icon: "✓", label: markLabel("pass") },
  fail: { icon: "✕", label: markLabel("fail") },
  unchecked: { icon: "…", label: markLabel("unchecked") },
};
const DECISION_LABELS = { approved: markLabel("approved"), rejected: markLabel("rejected") };
const MAX_AXIS_COUNT = 3;
const MIN_AXIS_STEPS = 0.5;

/** @param {{ diff: Take["diff"], language: string }} props */
export function Transcript({ diff, language }) {
  const segments = diff.map(([kind, text]) => {
    if (kind === "missing") return html`<del title=${translate("In the script, but not heard")}>${text}</del>`;
    if (kind === "added") return html`<ins title=${translate("Heard, but not in the script")}>${text}</ins>`;
    return html`<span>${text}</span>`;
  });
  return html`<p class="tr-transcript" lang=${language} dir="auto">${segments}</p>`;
}

/** @param {{ take: DisplayedTake, flags: Flag[], isRankHidden: boolean, dispatch: Dispatch }} props */
export function TakeBadges({ take, flags, isRankHidden, dispatch }) {
  /** @param {Flag} flag */
  function renderFlag({ name, message, span }) {
    const [text, tooltip] = [`⚑ ${getFlagLabel(name)}`, isRankHidden ? undefined : message];
    if (!span) return renderBadge("flag", text, tooltip);
    const playSpan = () => dispatch("playFlagSpan", { takeId: take.id, span });
    return html`<${Button} class="tr-badge tr-badge-flag" title=${tooltip} onClick=${playSpan}>${text}<//>`;
  }
  const { rank, decision } = take;
  const gateBadge = GATE_BADGES[take.gate];
  const origin = take.seed === null ? take.source?.split(/[\\/]/).pop() : translate("seed {seed}", { seed: take.seed });
  const rankBadge =
    rank === 1
      ? renderBadge("pick", `★ ${translate("pick")}`)
      : rank && renderBadge("rank", translate("rank {rank}", { rank }));
  return html`
    <span class="tr-badges">
      ${flags.map(renderFlag)}
      ${take.named_neutral && renderBadge("rank", translate("named neutral"))}
      ${!isRankHidden && renderBadge("origin", [`#${take.id}`, origin].filter(Boolean).join(" · "), take.source)}
      ${renderBadge(take.gate, `${gateBadge.icon} ${translate(gateBadge.label)}`)}
      ${!isRankHidden && rankBadge}
      ${take.isSaving ? renderBadge("rank", translate("Saving…")) : decision && renderBadge(decision, translate(DECISION_LABELS[decision]))}
    </span>`;
}

/** @param {{ take: Take, snapshot: RoomSnapshot }} props */
export function TakeScores({ take, snapshot }) {
  const scores = [
    take.expression !== null && `${translate("expression")} ${take.expression.toFixed(2)}`,
    take.cosine !== null && `cos ${take.cosine.toFixed(3)}`,
    take.ratio !== null && `${translate("match")} ${take.ratio.toFixed(2)}`,
    take.tail && `tail ${take.tail}`,
  ];
  const fit = take.retake?.fit?.toFixed(2);
  const rows = [
    scores.filter(Boolean).join(" · "),
    fit ? translate("Fit to the direction: {fit}", { fit }) : explainRank(take, snapshot),
  ];
  return rows.map((row) => html`<span title=${row}>${row}</span>`);
}

/**
 * The direction, then the measured change on the requested axes and on those that moved most. The tooltip has all axes.
 * @param {{ take: Take, language: string }} props
 */
export function RetakeSummary({ take: { parent, direction, retake }, language }) {
  /** @param {AxisChange} axis */
  const formatAxis = ({ label, steps }) => `${label} ${steps.toFixed(1)}`;
  const axes = retake?.change
    .filter((axis, index) => axis.is_requested || (index < MAX_AXIS_COUNT && axis.steps >= MIN_AXIS_STEPS))
    .map((axis) => html`<${axis.is_requested ? "b" : "span"} class="tr-axis">${formatAxis(axis)}<//>`);
  return html`
    <p class="tr-change">
      <span>
        ${`${translate("Retake of #{takeId}:", { takeId: parent })} `}
        <q lang=${language} title=${retake?.requested_changes.join(", ")}>${direction}</q>
      </span>
      ${retake && html`<span title=${retake.change.map(formatAxis).join("\n")}>${axes}</span><span>${retake.summary}</span>`}
    </p>`;
}

/** @param {{ preference: LineView["preference"] | undefined }} props */
export function PreferenceSummary({ preference }) {
  if (!preference?.default_pick) return null;
  const text = translate("Picked over #{takeId}, as the approvals so far favour:", { takeId: preference.default_pick });
  return html`
    <p class="tr-change tr-preference">
      <span>${text}</span>
      <span>${preference.reasons.map((reason) => html`<b class="tr-axis">${reason}</b>`)}</span>
    </p>`;
}

/**
 * @param {string} kind
 * @param {string} text
 * @param {string | null} [tooltip]
 */
function renderBadge(kind, text, tooltip) {
  return html`<span class="tr-badge tr-badge-${kind}" title=${tooltip ?? undefined}>${text}</span>`;
}

/**
 * @param {Take} take
 * @param {RoomSnapshot} snapshot
 */
function explainRank(take, { takes, lineView }) {
  if (!take.rank) return take.gate === "unchecked" ? "" : translate("Cannot be picked");
  const isPick = take.rank === 1;
  if (take.flags.some((flag) => getFlagDefinition(flag.name)?.is_damage)) {
    return isPick ? translate("Picked, as every pass is damaged") : translate("Damaged, so below every clean pass");
  }
  const defaultPickId = lineView?.preference.default_pick;
  const pick = takes.find(({ rank }) => rank === 1);
  if (defaultPickId) {
    if (isPick) return translate("Picked by the learned preference");
    if (take.id === defaultPickId) return translate("The pick without the learned preference");
    return take.flags.some(({ name }) => name !== pick?.flags[0]?.name) // The pick may have a shared fault.
      ? translate("Flagged, so below every unflagged pass")
      : translate("Ranked by the learned preference");
  }
  if (take.expression === null) return translate("No neutral yet, so not ranked by expression");
  if (lineView?.emotion === "neutral") {
    return isPick ? translate("Closest to neutral") : translate("Farther from neutral than the pick");
  }
  if (isPick) return translate("Most expressive clean pass");
  const pickExpression = pick?.expression ?? null;
  if (pickExpression === null) return ""; // A spot check shows one take of the line.
  return translate("Less expressive by {difference}", { difference: (pickExpression - take.expression).toFixed(2) });
}
