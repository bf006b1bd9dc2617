// The modal dialog, which `RoomView.openDialog` opens.

/** @import { VNode } from "../../vendor/preact.js" */
import { Gesture, isComposing } from "../../common/gestures.js";
import { html, useLayoutEffect, useRef, useState } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { getErrorMessage } from "../../common/rpc.js";

/**
 * Properties other than `label` and `description` are attributes of the input.
 * @typedef {{ name: string, label: string, description?: string | null } & Record<string, unknown>} Field
 */

/**
 * @typedef {object} DialogProps
 * @property {string} title
 * @property {(string | VNode)[]} [body] A string becomes a paragraph.
 * @property {Field[]} [fields]
 * @property {VNode} [footnote]
 * @property {string[]} [submitLabels] Enter activates the first button.
 * @property {boolean} [isExplicit] No button has a key or the focus, so submitting takes a click, or Tab first.
 * @property {"fieldEnd" | "fieldSelection" | "submitButton"} [initialFocus]
 * @property {(values: Record<string, string>, buttonIndex: number) => unknown} [onSubmit] If it throws, the dialog shows
 *   the error and keeps its input.
 */

/** @param {DialogProps & { onClose: () => void }} props */
export function Dialog({
  title,
  body = [],
  fields = [],
  footnote,
  submitLabels = [],
  isExplicit = false,
  initialFocus = "fieldEnd",
  onSubmit,
  onClose,
}) {
  const dialogRef = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const isSubmitting = useRef(false);
  const [errorMessage, setErrorMessage] = useState("");
  const closeDialog = () => dialogRef.current?.close();

  useLayoutEffect(() => {
    const dialog = dialogRef.current;
    if (!dialog) return undefined;
    dialog.showModal();
    setInitialFocus(dialog, initialFocus);
    return () => dialog.close();
  }, []);

  /** @param {SubmitEvent & { target: HTMLFormElement }} event */
  async function handleSubmit(event) {
    event.preventDefault();
    const gesture = new Gesture("submitDialog");
    if (isSubmitting.current || gesture.isRepeat() || (isExplicit && gesture.isAtPreviousPosition())) return;
    isSubmitting.current = true;
    const values = Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, String(value)]));
    try {
      await onSubmit?.(values, Number(event.submitter?.dataset.index));
      closeDialog();
    } catch (error) {
      setErrorMessage(getErrorMessage(error));
    }
    gesture.markFinished();
    isSubmitting.current = false;
  }

  /**
   * Neither a held Enter nor the Enter that ends an input method's conversion submits the form.
   * @param {KeyboardEvent} event
   */
  function handleKeyDown(event) {
    const needsButtonFocus = isExplicit && !(event.target instanceof HTMLButtonElement);
    if (event.key === "Enter" && (event.repeat || isComposing(event) || needsButtonFocus)) event.preventDefault();
  }

  const submitButtons = submitLabels.map((label, index) =>
    index === 0 && !isExplicit
      ? html`<button data-index=${index} class="tr-main">${label}<kbd>Enter</kbd></button>`
      : html`<button data-index=${index}>${label}</button>`,
  );
  return html`
    <dialog ref=${dialogRef} class="tr-dialog" aria-label=${title} onClose=${onClose}>
      <form onSubmit=${handleSubmit} onKeyDown=${handleKeyDown}>
        <h3 ...${isExplicit && { tabindex: -1, autofocus: true }}>${title}</h3>
        ${body.map((part) => (typeof part === "string" ? html`<p>${part}</p>` : part))}
        ${fields.map((field) => html`<${TextField} key=${field.name} ...${field} />`)}
        ${footnote}
        <p class="tr-problem" role="alert">${errorMessage}</p>
        <footer>
          ${submitButtons}
          <button type="button" onClick=${closeDialog}>
            ${submitLabels.length ? translate("Cancel") : translate("Close")}<kbd>Esc</kbd>
          </button>
        </footer>
      </form>
    </dialog>`;
}

/** @param {{ language: string, texts: [label: string, text: string][] }} props */
export function LabelledTexts({ language, texts }) {
  return html`
    <dl class="tr-texts">
      ${texts.map(([label, text]) => html`<dt>${label}</dt><dd lang=${language}>${text || "…"}</dd>`)}
    </dl>`;
}

/** @param {Field} props */
function TextField({ label, description, ...attributes }) {
  return html`
    <label>
      <span>${label}</span>
      <input autocomplete="off" ...${attributes} />
      ${description && html`<small>${description}</small>`}
    </label>`;
}

/**
 * @param {HTMLDialogElement} dialog
 * @param {DialogProps["initialFocus"]} initialFocus
 */
function setInitialFocus(dialog, initialFocus) {
  if (initialFocus === "submitButton") return dialog.querySelector("footer")?.querySelector("button")?.focus();
  const input = dialog.querySelector("input");
  input?.setSelectionRange(initialFocus === "fieldSelection" ? 0 : input.value.length, input.value.length);
  input?.focus();
}
