/** @import { ComponentChildren } from "../vendor/preact.js" */
import { html } from "./html.js";

/**
 * A click must not focus the button, or the next Enter would activate it again.
 * @param {Event} event
 */
const preventFocus = (event) => event.preventDefault();

/**
 * A button that shows its keyboard `shortcut`. Other props become attributes.
 * @param {{ shortcut?: string | false, children?: ComponentChildren }} props
 */
export function Button({ shortcut, children, ...attributes }) {
  return html`
    <button type="button" onMouseDown=${preventFocus} ...${attributes}>
      ${children}${shortcut && html`<kbd>${shortcut}</kbd>`}
    </button>`;
}
