// Entry point of the health page.

/** @import { MountOptions } from "./api.js" */
import { html, render } from "./common/html.js";
import { startSession } from "./common/session.js";
import { HealthPage } from "./health/health-page.js";

/**
 * @param {HTMLElement} container
 * @param {MountOptions} options
 */
export async function mountComponent(container, options) {
  const client = await startSession(options);
  if (client) render(html`<${HealthPage} container=${container} client=${client} options=${options} />`, container);
}
