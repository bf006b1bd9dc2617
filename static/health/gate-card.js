// Sliders for the gate's limits, with a preview of their effect.

/** @import { GateLimits, LimitsPreview } from "../api.js" */
/** @import { RpcClient } from "../common/rpc.js" */
import { Button } from "../common/button.js";
import { Gesture } from "../common/gestures.js";
import { html, useLayoutEffect, useState } from "../common/html.js";
import { markLabel, translate } from "../common/i18n.js";
import { getErrorMessage, hasErrorKind, SLOW_QUERY_TIMEOUT_MS } from "../common/rpc.js";

/** @typedef {{ name: keyof GateLimits, label: string, max: number, step: number }} Slider */
/** @typedef {{ message: string, savedLimits: GateLimits, requestedLimits: GateLimits }} Conflict */

const PREVIEW_DEBOUNCE_MS = 150;
const TOLERANCE = 0.005; // Half of the smallest step.
/** @type {Slider[]} */
const SLIDERS = [
  { name: "ratio_without_tail", label: markLabel("Match needed"), max: 1, step: 0.01 },
  { name: "ratio", label: markLabel("Match needed with a stretched ending"), max: 1, step: 0.01 },
  { name: "tail", label: markLabel("Most stretch allowed"), max: 6, step: 1 },
];

/**
 * @param {object} props
 * @param {RpcClient} props.client
 * @param {GateLimits} props.reportLimits The saved limits when the report was loaded.
 * @param {GateLimits} props.limits The sliders' values.
 * @param {(limits: GateLimits) => void} props.onChange
 * @param {() => Promise<void>} props.onApplied
 */
export function GateCard({ client, reportLimits, limits, onChange, onApplied }) {
  const [savedLimits, setSavedLimits] = useState(reportLimits);
  const [conflict, setConflict] = useState(/** @type {Conflict | null} */ (null));
  const [statusLines, setStatusLines] = useState(/** @type {string[]} */ ([]));
  const [isSaving, setIsSaving] = useState(false);
  const changedSliders = SLIDERS.filter(({ name }) => Math.abs(limits[name] - savedLimits[name]) >= TOLERANCE);
  const hasChanges = changedSliders.length > 0;
  /** @param {unknown} error */
  const showError = (error) => setStatusLines([getErrorMessage(error)]);

  useLayoutEffect(() => {
    setSavedLimits(reportLimits);
    setConflict(null);
  }, [reportLimits]);

  useLayoutEffect(() => {
    if (!hasChanges) {
      setStatusLines([translate("Move a slider to see what would change.")]);
      return undefined;
    }
    let isCancelled = false;
    const timerId = setTimeout(async () => {
      const preview = await client
        .callFunction("preview_limits", { limits }, { timeoutMs: SLOW_QUERY_TIMEOUT_MS })
        .catch(showError);
      if (preview && !isCancelled) setStatusLines(describePreview(preview));
    }, PREVIEW_DEBOUNCE_MS);
    return () => {
      isCancelled = true;
      clearTimeout(timerId);
    };
  }, [limits, savedLimits]);

  async function applyLimits() {
    const gesture = new Gesture("applyLimits");
    if (gesture.isRepeat()) return;
    setIsSaving(true);
    try {
      await client.runStep("apply_limits", { limits, expected_limits: savedLimits });
      await onApplied();
    } catch (error) {
      if (hasErrorKind(error, "outdated_view")) await showConflict(getErrorMessage(error)).catch(showError);
      else showError(error);
    }
    setIsSaving(false);
    gesture.markFinished();
  }

  /**
   * The sliders that the reviewer moved keep their values; the others take the saved values.
   * @param {string} message
   */
  async function showConflict(message) {
    const reply = await client.callFunction("get_limits", {});
    const requestedLimits = {
      ...reply.limits,
      ...Object.fromEntries(changedSliders.map(({ name }) => [name, limits[name]])),
    };
    setSavedLimits(reply.limits);
    setConflict({ message, savedLimits: reply.limits, requestedLimits });
    onChange(requestedLimits);
  }

  function resetSliders() {
    setConflict(null);
    onChange(savedLimits);
  }

  /** @param {Slider} slider */
  function renderSlider({ name, label, max, step }) {
    /** @param {{ target: HTMLInputElement }} event */
    const handleInput = ({ target }) => onChange({ ...limits, [name]: target.valueAsNumber });
    return html`
      <label>
        <span>${translate(label)} <b>${limits[name]}</b></span>
        <input type="range" min="0" max=${max} step=${step} value=${limits[name]} onInput=${handleInput} />
      </label>`;
  }

  return html`
    <div class="tr-card tr-gate">
      <h3>${translate("The gate, for all speakers")}</h3>
      ${SLIDERS.map(renderSlider)}
      <div class="tr-problem" role="alert">${conflict && html`<${ConflictDetails} ...${conflict} />`}</div>
      <ul aria-live="polite">${(isSaving ? [translate("Saving…")] : statusLines).map((line) => html`<li>${line}</li>`)}</ul>
      <footer>
        <${Button} class="tr-main" disabled=${!hasChanges || isSaving} onClick=${applyLimits}>${translate("Apply")}<//>
        <${Button} disabled=${!hasChanges} onClick=${resetSliders}>${translate("Reset")}<//>
      </footer>
    </div>`;
}

/** @param {Conflict} props */
function ConflictDetails({ message, savedLimits, requestedLimits }) {
  const rows = SLIDERS.map(({ name, label }) =>
    translate("{label}: now {saved}, yours {requested}", {
      label: translate(label),
      saved: savedLimits[name],
      requested: requestedLimits[name],
    }),
  );
  return html`<p>${message}</p><ul>${rows.map((row) => html`<li>${row}</li>`)}</ul>`;
}

/** @param {LimitsPreview} preview */
function describePreview(preview) {
  const [before, after] = preview.expression.map((expression) => expression?.toFixed(3));
  const lines = [
    translate("Takes: {lostCount} would fail, {gainedCount} would pass.", {
      lostCount: preview.takes_lost,
      gainedCount: preview.takes_gained,
    }),
    translate("Lines: {lostCount} would have no pass, {gainedCount} would gain one.", {
      lostCount: preview.lines_lost,
      gainedCount: preview.lines_gained,
    }),
  ];
  if (before && after) lines.push(translate("Expression of the best passes: {before} → {after}.", { before, after }));
  if (preview.approved_failing) {
    lines.push(
      translate("Approved takes that would fail, and stay approved: {count}.", { count: preview.approved_failing }),
    );
  }
  return lines;
}
