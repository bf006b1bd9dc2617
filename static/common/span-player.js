// Plays part of a clip from its decoded samples. Unlike an audio element, a buffer source stops at an exact sample, and
// adds nothing to the ranges that make a take count as heard.

/** @import { Clip, TimeRange } from "../api.js" */

const MARGIN_SECONDS = 0.03; // Word boundaries are estimates.
const FADE_SECONDS = 0.005; // A cut in the middle of a wave would sound like a click in the take.

export class SpanPlayer {
  /** @type {{ clip: Clip, span: TimeRange, source?: AudioBufferSourceNode, clipStartTime?: number } | null} */
  #playback = null;
  /** @type {{ url: string, buffer: Promise<AudioBuffer> } | null} Only the latest, since a long clip takes 100 MB. */
  #decodedClip = null;
  #context;
  #onChange;

  /**
   * @param {AudioContext} context
   * @param {() => void} onChange Called when a span starts or ends by itself.
   */
  constructor(context, onChange) {
    this.#context = context;
    this.#onChange = onChange;
  }

  /** The clip and the time within it, or null if no span is playing. */
  get position() {
    if (!this.#playback) return null;
    const { clip, span, clipStartTime = Infinity } = this.#playback;
    const lastSeconds = span[1] - 0.001; // The end is the next word's start.
    return { clip, seconds: Math.max(span[0], Math.min(this.#context.currentTime - clipStartTime, lastSeconds)) };
  }

  /**
   * Reject if the clip cannot be loaded.
   * @param {Clip} clip
   * @param {TimeRange} span
   */
  async playSpan(clip, span) {
    this.stopSpan();
    const playback = { clip, span };
    this.#playback = playback;
    try {
      const [buffer] = await Promise.all([this.#decodeClip(clip.audio), this.#context.resume()]);
      if (playback === this.#playback) Object.assign(playback, this.#startSource(buffer, clip.gain, span));
    } catch (error) {
      this.#decodedClip = null;
      if (playback !== this.#playback) return;
      this.#playback = null;
      throw error;
    } finally {
      this.#onChange();
    }
  }

  stopSpan() {
    this.#playback?.source?.stop();
    this.#playback = null;
  }

  /** @param {string} url */
  #decodeClip(url) {
    if (this.#decodedClip?.url !== url) {
      const data = fetch(url).then((response) => response.arrayBuffer());
      this.#decodedClip = { url, buffer: data.then((bytes) => this.#context.decodeAudioData(bytes)) };
    }
    return this.#decodedClip.buffer;
  }

  /**
   * @param {AudioBuffer} buffer
   * @param {number} gain
   * @param {TimeRange} span
   */
  #startSource(buffer, gain, [start, end]) {
    const context = this.#context;
    const offset = Math.max(0, Math.min(start, buffer.duration) - MARGIN_SECONDS);
    const duration = Math.max(2 * FADE_SECONDS, Math.min(buffer.duration, end + MARGIN_SECONDS) - offset);
    // Scheduled slightly ahead, so that the audio thread receives the source and its envelope before their start.
    const startTime = context.currentTime + context.baseLatency;
    const source = new AudioBufferSourceNode(context, { buffer });
    const envelope = new GainNode(context, { gain: 0 });
    envelope.gain
      .setValueAtTime(0, startTime)
      .linearRampToValueAtTime(gain, startTime + FADE_SECONDS)
      .setValueAtTime(gain, startTime + duration - FADE_SECONDS)
      .linearRampToValueAtTime(0, startTime + duration);
    source.connect(envelope).connect(context.destination);
    source.onended = () => {
      envelope.disconnect();
      if (source === this.#playback?.source) this.#playback = null;
      this.#onChange();
    };
    source.start(startTime, offset, duration);
    return { source, clipStartTime: startTime - offset };
  }
}
