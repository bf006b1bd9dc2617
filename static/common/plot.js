// Plotly figures that the server built. Plotly is large, so it is loaded on first use.

/** @import { Figure } from "../api.js" */
import { html, useLayoutEffect, useRef } from "./html.js";
import { translate } from "./i18n.js";

/** @type {Promise<unknown> | null} */
let plotlyLoading = null;

/** @param {string} url */
export function loadPlotly(url) {
  plotlyLoading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url, onload: resolve });
    script.onerror = () => {
      plotlyLoading = null;
      reject(new Error(translate("Plotly did not load. Reload the page.")));
    };
    document.head.append(script);
  });
  return plotlyLoading;
}

/**
 * Draws `figure` whenever its identity changes. `loadPlotly` must have resolved.
 * @param {{ figure: Figure, onPointClick: (takeId: number) => void, onDrawn: () => void }} props
 */
export function Plot({ figure, onPointClick, onDrawn }) {
  const elementRef = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const element = elementRef.current;
    if (!element) return;
    const { color, fontFamily } = getComputedStyle(element);
    const annotations = figure.layout.annotations?.map((annotation) => ({ arrowcolor: color, ...annotation }));
    const layout = { ...figure.layout, annotations, font: { color, family: fontFamily, size: 11 } };
    window.Plotly.react(element, figure.data, layout, { displayModeBar: false, responsive: true }).then((plot) => {
      if (!plot.isConnected) return;
      plot.removeAllListeners("plotly_click");
      plot.on("plotly_click", (event) => onPointClick(event.points[0].customdata));
      onDrawn();
    });
  }, [figure]);
  useLayoutEffect(() => {
    const element = elementRef.current;
    return () => void (element && window.Plotly.purge(element));
  }, []);
  return html`<div ref=${elementRef} />`;
}
