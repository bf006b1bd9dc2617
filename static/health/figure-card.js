// One figure of the health page, with the selected take marked.

/** @import { Figure, FigureName, GateLimits } from "../api.js" */
import { html, useMemo } from "../common/html.js";
import { markLabel, translate } from "../common/i18n.js";
import { Plot } from "../common/plot.js";

const OUTLIER_CAPTION = markLabel("Ringed takes are unlike the rest of their style.");
const FIGURE_LABELS = {
  cosine: {
    title: markLabel("Cosine to neutral"),
    caption: markLabel("The shaded band is where the neutral takes fall."),
  },
  map: { title: markLabel("Map of the styles"), caption: markLabel("Styles that overlap will train as one.") },
  gate: {
    title: markLabel("Expression against match"),
    caption: markLabel("What lies left of the lines is lost to the gate."),
  },
  rough: { title: markLabel("Roughness"), caption: OUTLIER_CAPTION },
  room: { title: markLabel("Room"), caption: OUTLIER_CAPTION },
  pace: { title: markLabel("Pace"), caption: markLabel("It cannot be changed after training.") },
};
const LIMIT_COLOUR = "#d97706";

/**
 * @param {object} props
 * @param {FigureName} props.name
 * @param {Figure} props.figure
 * @param {number | undefined} props.markedTakeId
 * @param {GateLimits | null} props.limits Drawn as vertical lines.
 * @param {(takeId: number) => void} props.onPointClick
 * @param {() => void} props.onDrawn
 */
export function FigureCard({ name, figure, markedTakeId, limits, onPointClick, onDrawn }) {
  const markedFigure = useMemo(() => {
    const annotations = [...(figure.layout.annotations ?? []), ...buildTakeMarkers(figure, markedTakeId)];
    const shapes = limits
      ? [buildLimitLine(limits.ratio_without_tail, "solid"), buildLimitLine(limits.ratio, "dot")]
      : figure.layout.shapes;
    return { data: figure.data, layout: { ...figure.layout, annotations, shapes } };
  }, [figure, markedTakeId, limits]);
  const isEmpty = !figure.data.some((trace) => trace.x?.length);
  return html`
    <div class="tr-card">
      <h3>${translate(FIGURE_LABELS[name].title)}</h3>
      <p class="tr-detail">${translate(FIGURE_LABELS[name].caption)}</p>
      <div class="tr-plot" data-figure=${name} data-empty=${isEmpty ? "" : undefined} aria-hidden="true">
        <${Plot} figure=${markedFigure} onPointClick=${onPointClick} onDrawn=${onDrawn} />
      </div>
      <p class="tr-lacking">${translate("It appears once takes are scored and the speaker has a neutral take.")}</p>
    </div>`;
}

/**
 * Return one arrow annotation if `figure` has a point for `takeId`, otherwise none.
 * @param {Figure} figure
 * @param {number | undefined} takeId
 */
function buildTakeMarkers(figure, takeId) {
  if (takeId === undefined) return [];
  const trace = figure.data.find(({ customdata }) => customdata?.includes(takeId));
  if (!trace?.customdata) return [];
  const index = trace.customdata.indexOf(takeId);
  return [{ text: `<b>#${takeId}</b>`, x: trace.x?.[index], y: trace.y?.[index], ax: 0, ay: -20 }];
}

/**
 * @param {number} ratio
 * @param {"solid" | "dot"} dash
 */
function buildLimitLine(ratio, dash) {
  return {
    type: "line",
    yref: "paper",
    y0: 0,
    y1: 1,
    x0: ratio,
    x1: ratio,
    line: { color: LIMIT_COLOUR, width: 1.5, dash },
  };
}
