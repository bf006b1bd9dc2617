// The plot of each take's cosine to neutral.

/** @import { CosineFigureParameters, Figure } from "../../api.js" */
/** @import { RoomSnapshot } from "../snapshot.js" */
/** @import { RoomProps } from "../view.js" */
import { html, joinClasses, useLayoutEffect, useState } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { loadPlotly, Plot } from "../../common/plot.js";

const DEBOUNCE_MS = 250; // Moving quickly through lines draws nothing.

/** @param {RoomProps} props */
export function CosinePlot({ view: { client, options, dispatch }, snapshot }) {
  const [loaded, setLoaded] = useState(/** @type {{ requestKey: string, figure: Figure } | null} */ (null));
  const [drawnKey, setDrawnKey] = useState("");
  const parameters = getFigureParameters(snapshot);
  const requestKey = JSON.stringify(parameters);
  const canLoad = snapshot.isTabOpen && !snapshot.connectionError;

  useLayoutEffect(() => {
    if (!parameters || !canLoad || requestKey === loaded?.requestKey) return undefined;
    let isCancelled = false;
    const timerId = setTimeout(async () => {
      const requests = Promise.all([
        client.callFunction("get_cosine_figure", parameters),
        loadPlotly(options.plotlyUrl),
      ]);
      const replies = await requests.catch(() => null); // The poller reports a lost connection.
      if (replies && !isCancelled) setLoaded({ requestKey, figure: replies[0].figure });
    }, DEBOUNCE_MS);
    return () => {
      isCancelled = true;
      clearTimeout(timerId);
    };
  }, [requestKey, canLoad]);

  const plot =
    loaded &&
    html`
      <${Plot}
        figure=${loaded.figure}
        onPointClick=${(/** @type {number} */ takeId) => dispatch("toggleTake", takeId)}
        onDrawn=${() => setDrawnKey(loaded.requestKey)}
      />`;
  const placeholder = snapshot.isRankHidden
    ? translate("Hidden until you have decided.")
    : translate("It appears once takes are scored and the speaker has a neutral take.");
  return html`
    <div class=${joinClasses("tr-plot", drawnKey !== requestKey && "tr-outdated")} aria-hidden="true" hidden=${!parameters}>${plot}</div>
    <p class="tr-detail">${!parameters && placeholder}</p>`;
}

/**
 * @param {RoomSnapshot} snapshot
 * @returns {CosineFigureParameters | null}
 */
function getFigureParameters({ lineView, takes, isRankHidden }) {
  if (!lineView || isRankHidden || takes.every((take) => take.cosine === null)) return null;
  return {
    takes: takes.map(({ id, cosine, rank }) => ({ id, cosine, rank })),
    neutral_band: lineView.neutral_band,
    anchor_cosine: lineView.anchor?.cosine ?? null,
  };
}
