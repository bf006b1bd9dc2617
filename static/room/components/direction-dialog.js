// The dialog for a direction, which previews the parsed direction while it is typed.

/** @import { DirectionPreview } from "../../api.js" */
/** @import { RpcClient } from "../../common/rpc.js" */
import { Button } from "../../common/button.js";
import { html, useLayoutEffect, useState } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { getErrorMessage, hasErrorKind } from "../../common/rpc.js";
import { Dialog } from "./dialog.js";

/** @typedef {DirectionPreview & { direction: string }} Preview `direction` is the text that was parsed. */

const PREVIEW_DEBOUNCE_MS = 80;

/**
 * @param {string} message
 * @returns {Preview}
 */
const createStatusPreview = (message) => ({
  direction: "",
  changes: [],
  unchanged_axes: [],
  messages: [message],
  is_sure: false,
  can_confirm: false,
});

/**
 * @param {object} props
 * @param {RpcClient} props.client
 * @param {number} props.takeId
 * @param {string} props.initialDirection
 * @param {(direction: string, confirmed: boolean) => Promise<void>} props.requestRetakes
 * @param {() => void} props.onClose
 */
export function DirectionDialog({ client, takeId, initialDirection, requestRetakes, onClose }) {
  const [direction, setDirection] = useState(initialDirection);
  const [preview, setPreview] = useState(/** @type {Preview | null} */ (null));

  useLayoutEffect(() => {
    let isCancelled = false;
    const timerId = setTimeout(async () => {
      const newPreview = direction.trim() ? await fetchPreview(client, takeId, direction) : null;
      if (!isCancelled) setPreview(newPreview);
    }, PREVIEW_DEBOUNCE_MS);
    return () => {
      isCancelled = true;
      clearTimeout(timerId);
    };
  }, [direction]);

  function confirmPreview() {
    if (preview?.direction !== direction) return; // The text has changed since this preview.
    setPreview(createStatusPreview(translate("Saving…")));
    requestRetakes(direction, true).then(onClose, (error) => setPreview(createStatusPreview(getErrorMessage(error))));
  }

  /** @param {Record<string, string>} values */
  async function submitDirection(values) {
    try {
      await requestRetakes(values.direction, false);
    } catch (error) {
      if (!hasErrorKind(error, "unsure_direction")) throw error;
      throw new Error(translate("No take was made, because this direction is not surely understood."));
    }
  }

  const field = {
    name: "direction",
    label: translate("How should it change?"),
    defaultValue: initialDirection,
    placeholder: translate("a bit brighter, and slower"),
    required: true,
    maxlength: 500,
    onInput: (/** @type {{ target: HTMLInputElement }} */ { target }) => setDirection(target.value),
  };
  const footnote = html`
    <div class="tr-reading" role="status">
      ${preview && html`<${PreviewDetails} preview=${preview} onConfirm=${confirmPreview} />`}
    </div>`;
  return html`
    <${Dialog}
      title=${translate("Direct a retake of #{takeId}", { takeId })}
      body=${[translate("Say how it should change: pitch, pace, brightness, calm, strength, warmth, emotion and more.")]}
      fields=${[field]}
      footnote=${footnote}
      submitLabels=${[translate("Ask for retakes")]}
      initialFocus="fieldSelection"
      onSubmit=${submitDirection}
      onClose=${onClose}
    />`;
}

/** @param {{ preview: Preview, onConfirm: () => void }} props */
function PreviewDetails({ preview, onConfirm }) {
  const axes = [
    ...preview.changes.map((change) => html`<b class="tr-axis">${change}</b>`),
    ...preview.unchanged_axes.map((axis) => html`<span class="tr-axis">${axis}</span>`),
  ];
  const heading = preview.is_sure ? translate("Understood as:") : translate("Possible reading:");
  const confirmLabel = axes.length ? translate("Use this reading") : translate("Send as written");
  return html`
    ${axes.length > 0 && html`<p>${heading} ${axes}</p>`}
    ${preview.messages.map((message) => html`<p class=${preview.is_sure ? undefined : "tr-reasons"}>${message}</p>`)}
    ${!preview.is_sure && preview.can_confirm && html`<${Button} onClick=${onConfirm}>${confirmLabel}<//>`}`;
}

/**
 * @param {RpcClient} client
 * @param {number} takeId
 * @param {string} direction
 * @returns {Promise<Preview>}
 */
async function fetchPreview(client, takeId, direction) {
  try {
    return { ...(await client.callFunction("preview_direction", { take_id: takeId, direction })), direction };
  } catch (error) {
    return createStatusPreview(getErrorMessage(error));
  }
}
