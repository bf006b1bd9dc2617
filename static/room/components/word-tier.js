// The script's words under a take's waveform. Each is as wide as it lasts, but never narrower than its text, so short
// words displace their neighbours and a long take wraps. The marks on the waveform are at the exact times.

/** @import { Take, Word } from "../../api.js" */
/** @import { RoomView } from "../view.js" */
import { Button } from "../../common/button.js";
import { html, joinClasses, useLayoutEffect, useMemo, useRef } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { player } from "../../common/player.js";
import { describeWord, isWordMissing } from "../labels.js";

/** @param {{ take: Take, words: Word[], isSelected: boolean, selectedIndex: number | null, view: RoomView }} props */
export function WordTier({ take, words, isSelected, selectedIndex, view }) {
  const tierRef = useSoundingWord(isSelected ? take.audio : null, words);
  /** @param {number} seconds In milliseconds, since flex factors that sum to less than 1 leave a row unfilled. */
  const getFlexStyle = (seconds) => ({ flexGrow: Math.max(0, 1000 * seconds) });
  /** @param {number} seconds */
  const renderPause = (seconds) => seconds > 0 && html`<span style=${getFlexStyle(seconds)} />`;
  /**
   * The arrow keys reach the words, so they are not tab stops.
   * @param {Word} word
   * @param {number} wordIndex
   */
  const renderWord = (word, wordIndex) => html`
    ${renderPause(word.start - (words[wordIndex - 1]?.end ?? 0))}
    <${Button}
      class=${joinClasses("tr-word", ...listWordClasses(word))}
      style=${getFlexStyle(word.end - word.start)}
      tabindex="-1"
      title=${describeWord(word)}
      aria-label=${describeWord(word)}
      aria-current=${wordIndex === selectedIndex}
      onClick=${() => view.dispatch("playWord", { takeId: take.id, wordIndex })}
    ><bdi lang=${view.options.scriptLanguage}>${word.text}</bdi><//>`;
  const items = useMemo(() => words.map(renderWord), [words, selectedIndex]);
  return html`
    <div class="tr-words" ref=${tierRef} role="group" aria-label=${translate("Words")}>
      ${items}${renderPause(take.seconds - words[words.length - 1].end)}
    </div>`;
}

/** @param {Word} word */
export const listWordClasses = (word) => [word.doubtful && "tr-doubtful", isWordMissing(word) && "tr-missing"];

/**
 * Return a ref within whose element the word that is playing has `data-sounding`. The position changes on every animation
 * frame, so this bypasses rendering.
 * @param {string | null} audioUrl
 * @param {Word[]} words
 */
function useSoundingWord(audioUrl, words) {
  const tierRef = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (!audioUrl || !tierRef.current) return undefined;
    const buttons = tierRef.current.querySelectorAll(".tr-word");
    let soundingIndex = -1;
    /** @param {number} index */
    function markWord(index) {
      if (index === soundingIndex) return;
      buttons[soundingIndex]?.toggleAttribute("data-sounding", false);
      buttons[index]?.toggleAttribute("data-sounding", true);
      soundingIndex = index;
    }
    const unsubscribe = player.position.subscribe(({ url, seconds, isPlaying }) =>
      markWord(
        isPlaying && url === audioUrl ? words.findIndex(({ start, end }) => start <= seconds && seconds < end) : -1,
      ),
    );
    return () => {
      unsubscribe();
      markWord(-1);
    };
  }, [audioUrl, words]);
  return tierRef;
}
