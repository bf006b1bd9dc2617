// A take's waveform, with its pitch contour, flag spans, word marks, playback position and optional spectrogram.

import { html, joinClasses, useLayoutEffect, useMemo, useRef, useState } from "../../common/html.js";
import { player } from "../../common/player.js";
/** @import { Flag, Take, TimeRange } from "../../api.js" */
/** @import { RoomView } from "../view.js" */
import { getFlagLabel } from "../../common/registry.js";
import { getErrorMessage } from "../../common/rpc.js";
import { listWordClasses } from "./word-tier.js";

/** @typedef {{ maxSeconds: number, minPitch: number, pitchRange: number }} Scales Pitch is in tenths of a semitone. */

const MIN_PITCH_RANGE = 120; // One octave, so that a flat contour looks flat.
const MAX_PITCH_STEP = 40; // A larger step is a tracking error or a new sound, and starts a new segment.
const MIN_WIDTH_PERCENT = 25;

/**
 * Return the time and pitch scales that the rows of one line share, so that they are visually comparable.
 * @param {Take[]} takes
 * @returns {Scales}
 */
export function computeScales(takes) {
  const pitches = takes
    .flatMap((take) => take.pitch)
    .filter(Boolean)
    .sort((first, second) => first - second);
  const [lowPitch, highPitch] = [0.02, 0.98].map((quantile) => pitches[Math.floor(quantile * pitches.length)] ?? 0);
  const pitchRange = Math.max(MIN_PITCH_RANGE, highPitch - lowPitch);
  const maxSeconds = Math.max(...takes.map((take) => take.seconds));
  return { maxSeconds, minPitch: (lowPitch + highPitch - pitchRange) / 2, pitchRange };
}

/**
 * @param {Take} take
 * @param {Scales} scales
 */
export const getTrackWidth = ({ seconds }, { maxSeconds }) =>
  `${Math.max(MIN_WIDTH_PERCENT, (100 * seconds) / maxSeconds)}%`;

/**
 * @param {{ take: Take, flags: Flag[], scales: Scales, isSelected: boolean, selectedIndex: number | null,
 *   view: RoomView }} props `selectedIndex` is that of a word.
 */
export function Waveform({ take, flags, scales, isSelected, selectedIndex, view }) {
  const boundariesPath = useMemo(() => buildBoundariesPath(take), [take.words]);
  const barsPath = useMemo(() => buildBarsPath(take.waveform), [take.waveform]);
  const pitchPath = useMemo(() => buildPitchPath(take.pitch, scales), [take.pitch, scales]);
  const playedRef = usePlayedFraction(isSelected ? take.audio : null);

  /** @param {MouseEvent & { currentTarget: HTMLElement }} event */
  function handleClick(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    view.dispatch("selectTake", { takeId: take.id, startSeconds: ((event.clientX - left) / width) * take.seconds });
  }
  /** @param {number} seconds */
  const formatPercent = (seconds) => `${(100 * seconds) / take.seconds}%`;
  /** @param {TimeRange} span */
  const getSpanStyle = ([start, end]) => ({ left: formatPercent(start), width: formatPercent(end - start) });
  const flagSpans = flags.map(
    ({ name, span }) => span && html`<span class="tr-span" title=${getFlagLabel(name)} style=${getSpanStyle(span)} />`,
  );
  const wordMarks = take.words?.flatMap((word, index) => {
    const markClasses = joinClasses(...listWordClasses(word), index === selectedIndex && "tr-selected");
    return markClasses
      ? [html`<span class="tr-word-mark ${markClasses}" style=${getSpanStyle([word.start, word.end])} />`]
      : [];
  });
  const svgAttributes = { viewBox: `0 0 ${take.waveform.length || 1} 102`, preserveAspectRatio: "none" };
  return html`
    <div class="tr-wave" aria-hidden="true" title="${take.seconds.toFixed(1)} s" onClick=${handleClick}>
      ${isSelected && view.isSpectrogramVisible && html`<${Spectrogram} takeId=${take.id} view=${view} />`}
      ${flagSpans}
      <svg class="tr-whole" ...${svgAttributes}><path d=${barsPath} /></svg>
      <svg class="tr-played" ref=${playedRef} ...${svgAttributes}><path d=${barsPath} /></svg>
      <svg class="tr-pitch" ...${svgAttributes}><path d=${pitchPath} /></svg>
      <svg class="tr-boundaries" viewBox="0 0 1 1" preserveAspectRatio="none"><path d=${boundariesPath} /></svg>
      ${wordMarks}
    </div>`;
}

/** @param {{ takeId: number, view: RoomView }} props */
function Spectrogram({ takeId, view }) {
  const [imageUrl, setImageUrl] = useState("");
  useLayoutEffect(() => {
    view.client.callFunction("get_spectrogram", { take_id: takeId }).then(
      (reply) => setImageUrl(reply.image_url),
      (error) => view.showMessage(getErrorMessage(error), true),
    );
  }, [takeId]);
  const maskImage = imageUrl ? `url(${imageUrl})` : "linear-gradient(transparent 0 0)";
  return html`<div class="tr-spectrogram" style=${{ maskImage }} />`;
}

/**
 * Return a ref whose element has `--played` set while `audioUrl` is the current clip. It changes on every animation frame,
 * so it bypasses rendering.
 * @param {string | null} audioUrl
 */
function usePlayedFraction(audioUrl) {
  const elementRef = useRef(/** @type {SVGElement | null} */ (null));
  useLayoutEffect(() => {
    const style = elementRef.current?.style;
    if (!audioUrl || !style) return undefined;
    const unsubscribe = player.position.subscribe(({ url, playedFraction }) =>
      style.setProperty("--played", `${url === audioUrl ? 100 * playedFraction : 0}%`),
    );
    return () => {
      unsubscribe();
      style.removeProperty("--played");
    };
  }, [audioUrl]);
  return elementRef;
}

/** @param {Take} take */
function buildBoundariesPath({ words, seconds }) {
  const times = new Set(words?.flatMap(({ start, end }) => [start, end]));
  return [...times].map((time) => `M${time / seconds} 1v-.2`).join("");
}

/** @param {number[]} heights From 0 to 100. */
function buildBarsPath(heights) {
  return (heights.length ? heights : [0])
    .map((height, index) => `M${index + 0.15} ${50 - height / 2}h.7v${height + 2}h-.7z`)
    .join("");
}

/**
 * @param {number[]} pitches Zero where the frame is unvoiced.
 * @param {Scales} scales
 */
function buildPitchPath(pitches, { minPitch, pitchRange }) {
  const commands = pitches.map((pitch, index) => {
    if (!pitch) return "";
    const isConnected = Math.abs(pitch - pitches[index - 1]) < MAX_PITCH_STEP;
    return `${isConnected ? "L" : "M"}${index + 0.5} ${Math.round(92 - (84 * (pitch - minPitch)) / pitchRange)}`;
  });
  return commands.join("");
}
