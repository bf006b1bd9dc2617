// The room's live regions: connection errors, refused steps, hints and the status message.

/** @import { Alert, RoomProps } from "../view.js" */
import { Button } from "../../common/button.js";
import { html, joinClasses } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { useStore } from "../../common/store.js";

/** @param {RoomProps} props */
export function ConnectionNotice({ snapshot: { connectionError, unsavedCount } }) {
  const unsavedText = translate("Decisions not saved yet: {unsavedCount}. They are kept in this browser.", {
    unsavedCount,
  });
  return html`
    <div role="alert">
      ${connectionError && html`<p class="tr-notice tr-alert">${connectionError}${unsavedCount > 0 && ` ${unsavedText}`}</p>`}
    </div>`;
}

/** @param {RoomProps} props */
export function AlertList({ view }) {
  const alerts = useStore(view.alerts);
  /** @param {Alert} alert */
  function renderAlert(alert) {
    const { text, lineId } = alert;
    const dismissAlert = () => {
      view.alerts.value = alerts.filter((otherAlert) => otherAlert !== alert);
    };
    const openLine = () => {
      dismissAlert();
      view.dispatch("openLine", { lineId: lineId ?? undefined });
    };
    return html`
      <p key=${alert} class="tr-notice tr-alert">
        ${text}
        ${lineId && html`<${Button} onClick=${openLine}>${translate("Open the line")}<//>`}
        <${Button} onClick=${dismissAlert}>${translate("Close")}<//>
      </p>`;
  }
  return html`<div role="alert">${alerts.map(renderAlert)}</div>`;
}

/** @param {RoomProps} props */
export function Hint({ view }) {
  return html`<p class="tr-hint" role="status">${useStore(view.hint) || null}</p>`;
}

/** @param {RoomProps} props */
export function StatusMessage({ view }) {
  const { text, isError } = useStore(view.message);
  return html`<p class=${joinClasses("tr-message", isError && "tr-problem")} role="status">${text}</p>`;
}
