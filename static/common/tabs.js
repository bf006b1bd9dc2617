// Gradio's tabs.

/** @param {"room" | "import" | "worker"} name */
export function openTab(name) {
  // The previous tab's button would keep the focus, and the next Enter would return to that tab.
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  document.getElementById(`tab-${name}-button`)?.click();
}

/**
 * @param {number} lineId
 * @param {number} [takeId] The take to select instead of the default one.
 */
export const openLineInRoom = (lineId, takeId) =>
  document.dispatchEvent(new CustomEvent("takeroom-open", { detail: { lineId, takeId } }));

export const openSpotCheckInRoom = () => document.dispatchEvent(new CustomEvent("takeroom-spot-check"));

/** @param {HTMLElement} element */
export const isVisible = (element) => Boolean(element.offsetParent);

/**
 * Call `onChange` with the initial visibility of `element`, and whenever its tab is opened or closed.
 * @param {HTMLElement} element
 * @param {(isVisible: boolean) => void} onChange
 */
export function observeVisibility(element, onChange) {
  /** @type {boolean | undefined} */
  let wasVisible;
  new ResizeObserver(() => {
    if (wasVisible === isVisible(element)) return;
    wasVisible = isVisible(element);
    onChange(wasVisible);
  }).observe(element);
}
