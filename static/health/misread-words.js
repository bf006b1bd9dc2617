// The words that each engine, or each speaker of imported takes, misreads most often.

/** @import { MisreadWord, MisreadWordGroup } from "../api.js" */
import { Button } from "../common/button.js";
import { html } from "../common/html.js";
import { translate } from "../common/i18n.js";
import { openLineInRoom } from "../common/tabs.js";

/** @param {{ groups: MisreadWordGroup[], language: string }} props */
export function MisreadWords({ groups, language }) {
  if (!groups.length) return null;
  /** @param {string} text */
  const renderText = (text) => html`<bdi lang=${language}>${text}</bdi>`;
  /** @param {[string, number]} entry */
  const renderReplacement = ([text, count]) =>
    html`<li>${text ? renderText(text) : html`<i>${translate("left out")}</i>`}${` ×${count}`}</li>`;
  /** @param {number} lineId */
  const renderLineLink = (lineId) => html`
    <${Button} class="tr-link" aria-label=${translate("Open line {lineId}", { lineId })} onClick=${() => openLineInRoom(lineId)}>
      ${lineId}
    <//>`;
  /** @param {MisreadWord} entry */
  const renderRow = ({ word, misread_takes: misreadCount, takes: takeCount, heard, lines }) => html`
    <tr>
      <th scope="row">${renderText(word)}</th>
      <td>${`${misreadCount} / ${takeCount}`}</td>
      <td><ul>${Object.entries(heard)
        .sort((first, second) => second[1] - first[1])
        .map(renderReplacement)}</ul></td>
      <td>${lines.map(renderLineLink)}</td>
    </tr>`;
  const headings = [translate("Word"), translate("Takes misread"), translate("Heard instead"), translate("In lines")];
  /** @param {MisreadWordGroup} group */
  const renderGroup = ({ engine, speaker, words }) => html`
    <h3>
      ${engine === null ? translate("Words misread in the imported takes of {speaker}", { speaker }) : translate("Words misread by {engine}", { engine })}
    </h3>
    <table>
      <tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr>
      ${words.map(renderRow)}
    </table>`;
  return html`<div class="tr-card tr-misread">${groups.map(renderGroup)}</div>`;
}
