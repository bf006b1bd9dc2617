// Plays one clip at a time for all pages, from a pool of preloaded audio elements.

/** @import { Clip, TimeRange } from "../api.js" */
import { translate } from "./i18n.js";
import { SpanPlayer } from "./span-player.js";
import { Store } from "./store.js";

/**
 * @typedef {object} Slot
 * @property {HTMLAudioElement} audio
 * @property {MediaElementAudioSourceNode} source
 * @property {string} url
 * @property {number | null} takeId The take that the played ranges belong to.
 * @property {TimeRange[]} earlierRanges Ranges played before the element was last unloaded.
 * @property {Clip | null} nextClip
 */

const MAX_SLOT_COUNT = 40;
// A browser buffers only part of a long clip and keeps its request open. Six open requests would block all others to the
// host, so a longer clip is loaded only while it is current.
const MAX_PRELOAD_SECONDS = 20;
const RESUME_TIMEOUT_MS = 500;

/**
 * @param {TimeRanges} ranges
 * @returns {TimeRange[]}
 */
const listRanges = (ranges) =>
  Array.from({ length: ranges.length }, (_, index) => [ranges.start(index), ranges.end(index)]);

class Player {
  /** Updated on every animation frame during playback. */
  position = new Store({ url: "", seconds: 0, playedFraction: 0, isPlaying: false });
  /** The latest reason why playback did not start. */
  notice = new Store({ text: "", isError: false });
  /** @type {Map<string, Slot>} By URL, least recently used first. */
  #slots = new Map();
  /** @type {Slot | null} */
  #currentSlot = null;
  #animationFrameId = 0;
  #context = new AudioContext({ latencyHint: "interactive" });
  #gainNode = new GainNode(this.#context); // An element's `volume` cannot exceed 1.
  #spanPlayer = new SpanPlayer(this.#context, () => this.#publishPosition());

  constructor() {
    this.#gainNode.connect(this.#context.destination);
  }

  get currentUrl() {
    return this.#spanPlayer.position?.clip.audio ?? this.#currentSlot?.url;
  }

  /**
   * Return the ranges of `take` that were played. Seeking adds no range.
   * @param {Clip} take
   */
  getPlayedRanges(take) {
    const slot = this.#slots.get(take.audio);
    return slot?.takeId === take.id ? [...slot.earlierRanges, ...listRanges(slot.audio.played)] : [];
  }

  /** @param {Clip} clip */
  preloadClip({ audio: url, seconds }) {
    const slot = this.#slots.get(url) ?? this.#allocateSlot();
    if (slot.url !== url || slot.audio.error) {
      Object.assign(slot, { url, takeId: null, earlierRanges: [] });
      slot.audio.preload = seconds > MAX_PRELOAD_SECONDS ? "none" : "auto";
      slot.audio.src = url;
    }
    this.#slots.delete(url);
    this.#slots.set(url, slot);
    return slot;
  }

  /**
   * @param {Clip} clip
   * @param {Clip | null} nextClip Played when `clip` ends.
   */
  playClip(clip, startSeconds = 0, nextClip = null) {
    this.#releaseCurrentSlot(clip.audio);
    const slot = this.preloadClip(clip);
    this.#currentSlot = slot;
    if (slot.takeId && slot.takeId !== clip.id) this.#resetPlayedRanges(slot); // Another take has the same audio.
    slot.takeId = clip.id;
    slot.nextClip = nextClip;
    slot.source.connect(this.#gainNode);
    this.#gainNode.gain.value = clip.gain;
    // Chromium fails to seek into the last frames of a FLAC file.
    const maxStartSeconds = clip.audio.endsWith(".flac") ? Math.max(0, clip.seconds - 1) : Infinity;
    const seekSeconds = Math.min(startSeconds, maxStartSeconds);
    if (slot.audio.currentTime !== seekSeconds) slot.audio.currentTime = seekSeconds;
    this.#startPlayback(slot);
  }

  /**
   * If `clip` was playing, it stays paused at its position.
   * @param {Clip} clip
   * @param {TimeRange} span
   */
  playSpan(clip, span) {
    if (this.#currentSlot?.url === clip.audio) this.pausePlayback();
    else this.stopPlayback();
    this.#spanPlayer.playSpan(clip, span).catch(() => this.#reportUnplayableClip());
  }

  pausePlayback() {
    this.#spanPlayer.stopSpan();
    this.#currentSlot?.audio.pause();
  }

  stopPlayback() {
    this.#releaseCurrentSlot();
    this.#currentSlot = null;
    this.#publishPosition();
  }

  togglePlayback() {
    if (this.#currentSlot?.audio.paused && !this.#spanPlayer.position) this.#startPlayback(this.#currentSlot);
    else this.pausePlayback();
  }

  /** @param {string} [nextUrl] */
  #releaseCurrentSlot(nextUrl) {
    this.#spanPlayer.stopSpan();
    const slot = this.#currentSlot;
    if (!slot) return;
    slot.audio.pause();
    slot.source.disconnect();
    if (slot.audio.preload !== "none" || slot.url === nextUrl) return;
    slot.earlierRanges.push(...listRanges(slot.audio.played));
    this.#unloadSlot(slot);
  }

  /** @param {Slot} slot */
  #resetPlayedRanges(slot) {
    slot.earlierRanges = [];
    this.#unloadSlot(slot);
  }

  /**
   * Setting `src` closes the request and empties `played`. Unlike `load()`, it starts no request under preload="none".
   * @param {Slot} slot
   */
  #unloadSlot(slot) {
    slot.audio.src = slot.url;
  }

  /** Elements are reused, since one that was connected to the context is never garbage-collected. */
  #allocateSlot() {
    const isFull = this.#slots.size >= MAX_SLOT_COUNT;
    const oldestSlot = isFull && [...this.#slots.values()].find((slot) => slot !== this.#currentSlot);
    if (oldestSlot) {
      this.#slots.delete(oldestSlot.url);
      return oldestSlot;
    }
    const audio = new Audio();
    const source = this.#context.createMediaElementSource(audio);
    /** @type {Slot} */
    const slot = { audio, source, url: "", takeId: null, earlierRanges: [], nextClip: null };
    for (const name of ["playing", "pause", "ended"]) audio.addEventListener(name, () => this.#publishPosition());
    audio.addEventListener("ended", () => {
      if (slot === this.#currentSlot && slot.nextClip) this.playClip(slot.nextClip);
    });
    return slot;
  }

  /** @param {Slot} slot */
  #startPlayback(slot) {
    if (this.#context.state !== "running") {
      this.#context.resume();
      // The autoplay policy may let the element play while the context stays suspended until a key is pressed.
      setTimeout(() => {
        if (this.#context.state === "running") return;
        this.stopPlayback();
        this.#resetPlayedRanges(slot);
        this.#reportAutoplayBlocked();
      }, RESUME_TIMEOUT_MS);
    }
    slot.audio.play().catch((error) => {
      if (error.name === "NotAllowedError") this.#reportAutoplayBlocked();
      else if (error.name !== "AbortError") this.#reportUnplayableClip();
    });
  }

  #reportUnplayableClip() {
    this.notice.value = { text: translate("This clip cannot be played. Run `takeroom check`."), isError: true };
  }

  #reportAutoplayBlocked() {
    this.notice.value = { text: translate("Press Space to start listening."), isError: false };
  }

  #publishPosition() {
    cancelAnimationFrame(this.#animationFrameId);
    const audio = this.#currentSlot?.audio;
    const spanPosition = this.#spanPlayer.position;
    const isPlaying = Boolean(spanPosition || (audio && !audio.paused));
    const seconds = spanPosition?.seconds ?? (audio && !audio.ended ? audio.currentTime : 0);
    const playedFraction = seconds / (spanPosition?.clip.seconds ?? audio?.duration ?? 0) || 0;
    this.position.value = { url: this.currentUrl ?? "", seconds, playedFraction, isPlaying };
    if (isPlaying) this.#animationFrameId = requestAnimationFrame(() => this.#publishPosition());
  }
}

export const player = new Player();
