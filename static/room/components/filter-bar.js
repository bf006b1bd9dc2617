// The controls that select which lines are in the queue.

import { isComposing } from "../../common/gestures.js";
import { html, useRef } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
/** @import { FilterChoices, Filters } from "../../api.js" */
/** @import { RoomProps } from "../view.js" */
import { listFilterDefinitions } from "../../common/registry.js";
import { useStore } from "../../common/store.js";
import { getEmotionLabel } from "../labels.js";

/**
 * The first option of a select has the value undefined, which disables its filter.
 * @typedef {[value: string | number | boolean | undefined, label: string, description?: string]} Option
 * @typedef {{ name: keyof Filters, label: string, options: Option[] }} SelectDefinition
 */

const SEARCH_DEBOUNCE_MS = 60;

/** @param {RoomProps} props */
export function FilterBar({ view, snapshot }) {
  const values = useStore(view.filterValues);
  const isMouseInput = useRef(false);
  const searchTimerId = useRef(0);
  const selects = defineSelects(snapshot.filterChoices);

  /** @param {boolean} autoplay */
  function submitFilters(autoplay) {
    cancelPendingSearch();
    const currentValues = view.filterValues.value;
    const activeSelects = selects.filter((select) => getSelectedIndex(select, currentValues) > 0);
    /** @type {Filters} */
    const filters = Object.fromEntries(activeSelects.map(({ name }) => [name, currentValues[name]]));
    if (currentValues.search?.trim()) filters.search = currentValues.search;
    view.dispatch("changeFilters", { filters, autoplay });
  }

  /** @param {InputEvent & { target: HTMLInputElement }} event */
  function handleSearchInput(event) {
    view.filterValues.value = { ...view.filterValues.value, search: event.target.value };
    cancelPendingSearch();
    if (!event.isComposing) searchTimerId.current = setTimeout(() => submitFilters(false), SEARCH_DEBOUNCE_MS);
  }

  function cancelPendingSearch() {
    clearTimeout(searchTimerId.current);
    searchTimerId.current = 0;
  }

  /** The search must be queued before the keys that follow it, or it would replace the line that they open. */
  function handleSearchBlur() {
    if (searchTimerId.current) submitFilters(false);
  }

  /** @param {KeyboardEvent & { target: HTMLElement }} event */
  function handleKeyDown(event) {
    isMouseInput.current = false;
    if (["Enter", "Escape"].includes(event.key) && !isComposing(event)) event.target.blur();
  }

  /** @param {SelectDefinition} select */
  function renderSelect(select) {
    const { name, label, options } = select;
    /** @param {{ target: HTMLSelectElement }} event */
    const handleChange = ({ target }) => {
      view.filterValues.value = { ...view.filterValues.value, [name]: options[target.selectedIndex][0] };
      // With the keyboard, each arrow key is a change, so the select keeps the focus.
      if (isMouseInput.current) target.blur();
      submitFilters(isMouseInput.current);
    };
    const handlePointerDown = () => {
      isMouseInput.current = true;
    };
    const selectedIndex = getSelectedIndex(select, values);
    return html`
      <select key=${name} aria-label=${label} onChange=${handleChange} onPointerDown=${handlePointerDown}>
        ${options.map(([, text, description], index) => html`<option selected=${index === selectedIndex} title=${description}>${text}</option>`)}
      </select>`;
  }

  return html`
    <div class="tr-filters" role="search" onKeyDown=${handleKeyDown}>
      <input
        ref=${view.searchInput}
        type="search"
        value=${values.search ?? ""}
        aria-label=${translate("Search")}
        placeholder=${`${translate("Search")}  /`}
        onInput=${handleSearchInput}
        onCompositionEnd=${handleSearchInput}
        onBlur=${handleSearchBlur}
      />
      ${selects.map(renderSelect)}
    </div>`;
}

/**
 * A stored value that is no longer an option selects the first option.
 * @param {SelectDefinition} select
 * @param {Filters} values
 */
const getSelectedIndex = ({ name, options }, values) =>
  Math.max(
    0,
    options.findIndex(([value]) => value === values[name]),
  );

/**
 * @param {FilterChoices} choices
 * @returns {SelectDefinition[]}
 */
function defineSelects({ speakers, emotions }) {
  /** @type {Option[]} */
  const emotionOptions = emotions.map((emotion) => [emotion, getEmotionLabel(emotion)]);
  /** @type {Option[]} */
  const flagOptions = listFilterDefinitions().map(({ name, label, description }) => [name, label, description]);
  return [
    { name: "speaker", label: translate("Speaker"), options: [[undefined, translate("All speakers")], ...speakers] },
    {
      name: "emotion",
      label: translate("Emotion"),
      options: [[undefined, translate("All emotions")], ...emotionOptions],
    },
    {
      name: "state",
      label: translate("State"),
      options: [
        [undefined, translate("Any state")],
        ["open", translate("to review")],
        ["approved", translate("approved")],
        ["unheard", translate("approved, unheard")],
        ["empty", translate("no takes yet")],
      ],
    },
    { name: "mark", label: translate("Flag"), options: [[undefined, translate("Any flag")], ...flagOptions] },
    {
      name: "in_script_order",
      label: translate("Order"),
      options: [
        [undefined, translate("Doubtful first")],
        [true, translate("Script order")],
      ],
    },
  ];
}
