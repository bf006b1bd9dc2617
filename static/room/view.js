// The room's interface to its components: renders snapshots, and holds the state that exists only on screen.

/** @import { Filters, MountOptions } from "../api.js" */
/** @import { RpcClient } from "../common/rpc.js" */
/** @import { RefObject, VNode } from "../vendor/preact.js" */
/** @import { DialogProps } from "./components/dialog.js" */
/** @import { Dispatch } from "./dispatcher.js" */
/** @import { RoomSnapshot } from "./snapshot.js" */
import { createRef, html, render } from "../common/html.js";
import { translate } from "../common/i18n.js";
import { Store } from "../common/store.js";
import { Dialog } from "./components/dialog.js";
import { RoomLayout } from "./components/room-layout.js";

/** @typedef {{ text: string, lineId: number | null }} Alert */
/** @typedef {{ view: RoomView, snapshot: RoomSnapshot }} RoomProps The props of most of the room's components. */

const HINT_DURATION_MS = 2000;

export class RoomView {
  // These change between a key and its sound, so each renders only its own component.
  message = new Store({ text: "", isError: false });
  hint = new Store("");
  alerts = new Store(/** @type {Alert[]} */ ([]));

  /** @type {RefObject<HTMLInputElement | null>} */
  noteInput = createRef();
  /** @type {RefObject<HTMLInputElement | null>} */
  searchInput = createRef();
  isSpectrogramVisible = false;

  #container;
  #onNote;
  /** @type {RoomSnapshot | null} */
  #snapshot = null;
  /** @type {VNode | null} */
  #dialog = null;
  #dialogCount = 0;
  #hintTimerId = 0;
  #loadingMessage = { text: translate("Loading…"), isError: false };

  /**
   * @param {HTMLElement} container
   * @param {{ client: RpcClient, options: MountOptions, initialFilters: Filters, dispatch: Dispatch,
   *   onNote: (text: string) => void }} dependencies
   */
  constructor(container, { client, options, initialFilters, dispatch, onNote }) {
    this.#container = container;
    this.#onNote = onNote;
    this.client = client;
    this.options = options;
    this.dispatch = dispatch;
    /** The values of the filter controls, which may not be applied yet. */
    this.filterValues = new Store(initialFilters);
    this.message.value = this.#loadingMessage;
  }

  get hasDialog() {
    return this.#dialog !== null;
  }

  /** @param {RoomSnapshot} snapshot */
  renderSnapshot(snapshot) {
    const hasLoaded = snapshot.lineView || snapshot.progress || snapshot.connectionError;
    if (hasLoaded && this.message.value === this.#loadingMessage) this.showMessage("");
    this.#snapshot = snapshot;
    this.#renderTree();
  }

  scrollToSelectedTake() {
    requestAnimationFrame(() =>
      this.#container.querySelector(".tr-take[aria-current=true]")?.scrollIntoView({ block: "nearest" }),
    );
  }

  /** @param {string} text */
  showMessage(text, isError = false) {
    this.message.value = { text, isError };
  }

  /**
   * Explain why input was ignored, without replacing the message about the last step.
   * @param {string} text
   */
  showHint(text) {
    this.hint.value = text;
    clearTimeout(this.#hintTimerId);
    this.#hintTimerId = setTimeout(() => {
      this.hint.value = "";
    }, HINT_DURATION_MS);
  }

  /**
   * An alert stays until it is dismissed, since the reviewer is usually on another line when it appears.
   * @param {Alert} alert
   */
  showAlert(alert) {
    this.alerts.value = [...this.alerts.value, alert];
    this.showMessage("");
  }

  /**
   * Open a modal dialog synchronously, replacing any open one.
   * @template {object} [Props=DialogProps]
   * @param {Omit<NoInfer<Props>, "onClose">} props
   * @param {(props: Props) => VNode} [component] A component that renders `Dialog`.
   */
  openDialog(props, component) {
    // A closing dialog restores the focus, and a focused field would receive the room's shortcuts.
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
    const dialogId = ++this.#dialogCount;
    const onClose = () => {
      if (dialogId !== this.#dialogCount) return;
      this.#dialog = null;
      this.#renderTree();
    };
    this.#dialog = html`<${component ?? Dialog} key=${dialogId} ...${props} onClose=${onClose} />`;
    this.#renderTree();
  }

  /** Send the note's text, if there is any, and clear the field. */
  submitNote() {
    const input = this.noteInput.current;
    if (!input) return;
    if (input.value.trim()) this.#onNote(input.value.trim());
    input.value = "";
  }

  closeNote() {
    this.noteInput.current?.blur();
    this.submitNote();
  }

  /** Return the keyboard to the shortcuts. */
  closeTextFields() {
    this.closeNote();
    this.searchInput.current?.blur();
  }

  #renderTree() {
    render(html`<${RoomLayout} view=${this} snapshot=${this.#snapshot} dialog=${this.#dialog} />`, this.#container);
  }
}
