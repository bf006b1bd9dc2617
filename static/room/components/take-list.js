// The open line's takes, one row each.

/** @import { DisplayedTake } from "../snapshot.js" */
/** @import { RoomProps } from "../view.js" */
/** @import { Scales } from "./waveform.js" */
import { Button } from "../../common/button.js";
import { html, joinClasses, useLayoutEffect, useMemo, useState } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { player } from "../../common/player.js";
import { isStale } from "../take-order.js";
import { PreferenceSummary, RetakeSummary, TakeBadges, TakeScores, Transcript } from "./take-details.js";
import { computeScales, getTrackWidth, Waveform } from "./waveform.js";
import { WordTier } from "./word-tier.js";

const DIGIT_KEY_COUNT = 9;

/** @param {RoomProps} props */
export function TakeList(props) {
  const { takes, lineView } = props.snapshot;
  const scales = useMemo(() => computeScales(lineView?.takes ?? []), [lineView]);
  const pendingCount = lineView?.pending_take_count ?? 0;
  const footnote = pendingCount
    ? translate("Takes on the way: {pendingCount}", { pendingCount })
    : takes.length > 0 && takes.every(isStale) && translate("Every take here is stale. G asks for new ones.");
  return html`
    <ol class="tr-takes" aria-label=${translate("Takes")}>
      ${takes.map((take, index) => html`<${TakeRow} key=${take.id} take=${take} number=${index + 1} scales=${scales} ...${props} />`)}
      ${footnote && html`<li class="tr-coming">${footnote}</li>`}
    </ol>`;
}

/** @param {RoomProps & { take: DisplayedTake, number: number, scales: Scales }} props */
function TakeRow({ take, number, scales, view, snapshot }) {
  const { dispatch, options } = view;
  const { isRankHidden } = snapshot;
  const isSelected = take.id === snapshot.selectedTakeId;
  const isPlaying = useIsPlaying(isSelected ? take.audio : null);
  const flags = take.flags.filter((flag) => !(isRankHidden && flag.name === "flat"));
  const explanations = [
    ...(isRankHidden ? [] : [...(take.retake?.warnings ?? []), ...take.reasons, ...flags.map((flag) => flag.message)]),
    take.warning && translate("The engine warned: {warning}", { warning: take.warning }),
    take.rejection_reason && translate("Rejected as: {reason}", { reason: take.rejection_reason }),
  ].filter(Boolean);
  const trackProps = { take, view, isSelected, selectedIndex: isSelected ? snapshot.selectedWordIndex : null };
  const isDraw = snapshot.spotCheck?.isSimilarTakeOpen === false;
  const approveLabel = take.gate === "fail" || take.mismatch ? translate("Approve anyway") : translate("Approve");
  const className = joinClasses(
    `tr-take tr-${take.gate} tr-${take.decision ?? "undecided"}`,
    take.parent !== null && !isRankHidden && "tr-retake",
    isPlaying && "tr-playing",
  );
  return html`
    <li class=${className} data-take=${take.id} aria-current=${isSelected}>
      <${Button}
        class="tr-play"
        shortcut=${number <= DIGIT_KEY_COUNT && String(number)}
        aria-label=${translate("Play take {number}", { number })}
        onClick=${() => dispatch("toggleTake", take.id)}
      ><span class="tr-glyph" /><//>
      <div class="tr-facts">
        <${Transcript} diff=${take.diff} language=${options.scriptLanguage} />
        <${TakeBadges} take=${take} flags=${flags} isRankHidden=${isRankHidden} dispatch=${dispatch} />
      </div>
      <div class="tr-track" style=${{ "--width": getTrackWidth(take, scales) }}>
        <${Waveform} ...${trackProps} flags=${flags} scales=${scales} />
        ${take.words?.length ? html`<${WordTier} ...${trackProps} words=${take.words} />` : null}
      </div>
      <div class="tr-numbers">${!isRankHidden && html`<${TakeScores} take=${take} snapshot=${snapshot} />`}</div>
      <div class="tr-decide">
        <${Button} class="tr-approve" shortcut=${(isDraw || !take.mismatch) && "Enter"} onClick=${() => dispatch("approveTake", take.id)}>
          ${isDraw ? translate("Keep") : approveLabel}
        <//>
        <${Button} shortcut="X" onClick=${() => dispatch("rejectTake", take.id)}>${translate("Reject")}<//>
      </div>
      ${take.direction && !isRankHidden && html`<${RetakeSummary} take=${take} language=${options.scriptLanguage} />`}
      ${take.rank === 1 && !isRankHidden && html`<${PreferenceSummary} preference=${snapshot.lineView?.preference} />`}
      ${explanations.length > 0 && html`<p class="tr-reasons">${explanations.join(" ")}</p>`}
    </li>`;
}

/** @param {string | null} audioUrl */
function useIsPlaying(audioUrl) {
  const [isPlaying, setIsPlaying] = useState(false);
  useLayoutEffect(() => {
    /** @param {typeof player.position.value} position */
    const handlePosition = (position) => setIsPlaying(position.isPlaying && position.url === audioUrl);
    handlePosition(player.position.value);
    return audioUrl ? player.position.subscribe(handlePosition) : undefined;
  }, [audioUrl]);
  return isPlaying;
}
