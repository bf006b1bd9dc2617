// The globals that Gradio and Plotly define, and the custom event between the pages.

interface PlotlyElement extends HTMLElement {
  on(name: "plotly_click", listener: (event: { points: { customdata: number }[] }) => void): void;
  removeAllListeners(name: "plotly_click"): void;
}

interface PlotlyLibrary {
  react(element: HTMLElement, data: object[], layout: object, config: object): Promise<PlotlyElement>;
  purge(element: HTMLElement): void;
}

interface Window {
  gradio_config: { root: string; api_prefix: string; components: { id: number; props: { elem_id?: string } }[] };
  Plotly: PlotlyLibrary;
}

interface DocumentEventMap {
  "takeroom-open": CustomEvent<{ lineId: number; takeId: number }>;
  "takeroom-spot-check": CustomEvent;
}
