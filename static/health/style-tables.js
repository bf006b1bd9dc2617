// Statistics for each style of the corpus and of the trained voice.

/** @import { SpeakerSection } from "../api.js" */
import { html } from "../common/html.js";
import { translate } from "../common/i18n.js";

/** @typedef {{ name: string | null, isFlat: boolean, values: (number | null)[] }} StyleRow */

/** @param {{ section: SpeakerSection }} props */
export function StyleTables({ section: { emotions, trained } }) {
  const corpusTable = renderTable(
    translate("Styles"),
    [
      translate("Takes"),
      translate("minutes"),
      translate("cosine"),
      translate("expression"),
      translate("syllables a second"),
    ],
    emotions.map((style) => ({
      name: style.emotion,
      isFlat: style.flat,
      values: [style.takes, style.minutes, style.cosine, style.expression, style.syllables_per_second],
    })),
  );
  const trainedTable =
    trained &&
    renderTable(
      translate("The trained voice: {source}", { source: trained.source }),
      [translate("cosine"), translate("in the corpus"), translate("expression"), translate("in the corpus")],
      trained.styles.map((style) => ({
        name: style.style,
        isFlat: style.flat,
        values: [style.cosine, style.corpus_cosine, style.expression, style.corpus_expression],
      })),
    );
  return html`<div class="tr-table">${corpusTable}${trainedTable}</div>`;
}

/**
 * @param {string} title
 * @param {string[]} valueHeadings
 * @param {StyleRow[]} rows
 */
function renderTable(title, valueHeadings, rows) {
  /** @param {StyleRow} row */
  const renderRow = ({ name, isFlat, values }) => html`
    <tr>
      <th scope="row">${name ?? translate("no emotion")}${isFlat && ` ⚑ ${translate("flat")}`}</th>
      ${values.map((value) => html`<td>${formatValue(value)}</td>`)}
    </tr>`;
  return html`
    <h3>${title}</h3>
    <table>
      <tr>${[translate("Emotion"), ...valueHeadings].map((heading) => html`<th scope="col">${heading}</th>`)}</tr>
      ${rows.map(renderRow)}
    </table>`;
}

/** @param {number | null} value */
function formatValue(value) {
  if (value === null) return "–";
  return Number.isInteger(value) ? value : value.toFixed(2);
}
