// Corpus health: the report's findings, and figures that are linked by take.

/** @import { FigureName, GateLimits, HealthReport, MountOptions, TakeSummary } from "../api.js" */
/** @import { RpcClient } from "../common/rpc.js" */
import { Button } from "../common/button.js";
import { html, joinClasses, useLayoutEffect, useRef, useState } from "../common/html.js";
import { translate } from "../common/i18n.js";
import { player } from "../common/player.js";
import { loadPlotly } from "../common/plot.js";
import { getErrorMessage, SLOW_QUERY_TIMEOUT_MS } from "../common/rpc.js";
import { observeVisibility, openLineInRoom } from "../common/tabs.js";
import { FigureCard } from "./figure-card.js";
import { Findings } from "./findings.js";
import { GateCard } from "./gate-card.js";
import { MisreadWords } from "./misread-words.js";
import { PreferenceCard } from "./preference-card.js";
import { SpotCheckCard } from "./spot-check-card.js";
import { StyleTables } from "./style-tables.js";

/** @type {FigureName[]} */
const FIRST_ROW_FIGURES = ["cosine", "map", "gate"];
/** @type {FigureName[]} */
const LAST_ROW_FIGURES = ["rough", "room", "pace"];

/** @param {{ container: HTMLElement, client: RpcClient, options: MountOptions }} props */
export function HealthPage({ container, client, options }) {
  const [report, setReport] = useState(/** @type {HealthReport | null} */ (null));
  const [loadError, setLoadError] = useState("");
  const [takeError, setTakeError] = useState("");
  const [selectedTake, setSelectedTake] = useState(/** @type {TakeSummary | null} */ (null));
  const [sliderLimits, setSliderLimits] = useState(/** @type {GateLimits | null} */ (null));
  // Null while a report is loading.
  const [undrawnFigures, setUndrawnFigures] = useState(/** @type {FigureName[] | null} */ (null));
  const speakerId = useRef(/** @type {number | null} */ (null));
  const requestEpoch = useRef(0);

  async function loadReport() {
    const epoch = ++requestEpoch.current;
    setUndrawnFigures(null);
    try {
      const [newReport] = await Promise.all([
        client.callFunction(
          "get_health_report",
          { speaker_id: speakerId.current },
          { timeoutMs: SLOW_QUERY_TIMEOUT_MS },
        ),
        loadPlotly(options.plotlyUrl),
      ]);
      if (epoch !== requestEpoch.current) return;
      speakerId.current = newReport.selected_speaker?.id ?? null;
      setReport(newReport);
      setSliderLimits(newReport.limits);
      setUndrawnFigures([...FIRST_ROW_FIGURES, ...LAST_ROW_FIGURES]);
      setLoadError("");
      setTakeError("");
    } catch (error) {
      setLoadError(getErrorMessage(error));
    }
  }

  /** @param {number} takeId */
  async function playTake(takeId) {
    try {
      const { take } = await client.callFunction("get_take", { take_id: takeId });
      player.playClip(take);
      setSelectedTake(take);
    } catch (error) {
      setTakeError(getErrorMessage(error));
    }
  }

  useLayoutEffect(
    () => observeVisibility(container, (isVisible) => (isVisible ? loadReport() : player.pausePlayback())),
    [],
  );

  /** @param {HealthReport} loadedReport */
  function renderSpeakerReport({ speakers, selected_speaker: speaker, outdated_line_count: lineCount, limits }) {
    if (!speaker) return null;
    /** @param {{ target: HTMLSelectElement }} event */
    const handleSpeakerChange = ({ target }) => {
      speakerId.current = Number(target.value);
      loadReport();
    };
    /** @param {FigureName} name */
    const renderFigure = (name) => html`
      <${FigureCard}
        key=${name}
        name=${name}
        figure=${speaker.figures[name]}
        markedTakeId=${selectedTake?.id}
        limits=${name === "gate" ? sliderLimits : null}
        onPointClick=${playTake}
        onDrawn=${() => setUndrawnFigures((names) => (names?.includes(name) ? names.filter((other) => other !== name) : names))}
      />`;
    const outdatedText = translate(
      "{lineCount} lines are still to be judged again by a worker, so some figures are out of date.",
      { lineCount },
    );
    return html`
      <div class="tr-bar">
        <select aria-label=${translate("Speaker")} value=${speakerId.current} onChange=${handleSpeakerChange}>
          ${speakers.map(([id, name]) => html`<option value=${id}>${name}</option>`)}
        </select>
        <${SelectedTake} take=${selectedTake} language=${options.scriptLanguage} />
        <p class=${joinClasses("tr-detail", takeError && "tr-problem")} role="status">${takeError || (lineCount > 0 && outdatedText)}</p>
      </div>
      <div class="tr-grid">
        ${FIRST_ROW_FIGURES.map(renderFigure)}
        <div class="tr-card tr-wide"><${StyleTables} section=${speaker.section} /></div>
        <${GateCard} client=${client} reportLimits=${limits} limits=${sliderLimits} onChange=${setSliderLimits} onApplied=${loadReport} />
        ${LAST_ROW_FIGURES.map(renderFigure)}
      </div>`;
  }

  return html`
    <div class="tr tr-health" data-state=${undrawnFigures?.length === 0 ? "drawn" : "loading"}>
      <div class="tr-findings"><${Findings} report=${report} loadError=${loadError} onTakeClick=${playTake} /></div>
      ${report && html`<${SpotCheckCard} paragraphs=${report.spot_check} />`}
      ${report && renderSpeakerReport(report)}
      ${report?.selected_speaker && html`<${PreferenceCard} client=${client} preference=${report.preference} onChanged=${loadReport} />`}
      ${report && html`<${MisreadWords} groups=${report.misread_words} language=${options.scriptLanguage} />`}
    </div>`;
}

/** @param {{ take: TakeSummary | null, language: string }} props */
function SelectedTake({ take, language }) {
  if (!take) {
    const hint = translate("Approved takes, and the picks of undecided lines. Click a point to hear it.");
    return html`<div class="tr-heard"><span class="tr-detail">${hint}</span></div>`;
  }
  return html`
    <div class="tr-heard">
      <${Button} onClick=${() => player.playClip(take)}>${`▶ #${take.id}`}<//>
      <span class="tr-title" lang=${language}>${`${take.emotion} · ${take.text}`}</span>
      <${Button} class="tr-main" onClick=${() => openLineInRoom(take.line, take.id)}>${translate("Open the line")}<//>
    </div>`;
}
