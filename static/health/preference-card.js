// The state of the learned preference, and its switch.

/** @import { PreferenceReport } from "../api.js" */
/** @import { RpcClient } from "../common/rpc.js" */
import { Button } from "../common/button.js";
import { Gesture } from "../common/gestures.js";
import { html, useState } from "../common/html.js";
import { translate } from "../common/i18n.js";
import { getErrorMessage } from "../common/rpc.js";

/** @param {{ client: RpcClient, preference: PreferenceReport, onChanged: () => Promise<void> }} props */
export function PreferenceCard({ client, preference, onChanged }) {
  const [isSaving, setIsSaving] = useState(false);
  const [errorText, setErrorText] = useState("");
  const isOff = preference.state === "off";

  async function togglePreference() {
    const gesture = new Gesture("togglePreference");
    if (gesture.isRepeat()) return;
    setIsSaving(true);
    setErrorText("");
    try {
      await client.runStep("set_preference_enabled", { is_enabled: isOff });
      await onChanged();
    } catch (error) {
      setErrorText(getErrorMessage(error));
    }
    setIsSaving(false);
    gesture.markFinished();
  }

  return html`
    <div class="tr-card tr-preference-card">
      <h3>${translate("The learned preference, for all speakers")}</h3>
      <p aria-live="polite">${preference.summary}</p>
      ${errorText && html`<p class="tr-problem" role="alert">${errorText}</p>`}
      <${Button} disabled=${isSaving} onClick=${togglePreference}>${isOff ? translate("Switch on") : translate("Switch off")}<//>
    </div>`;
}
