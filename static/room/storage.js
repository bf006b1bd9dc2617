// The room's records in `localStorage`. Keys and preference names are those of version 0.1.0.

/** @import { Filters, Scope } from "../api.js" */

/**
 * @typedef {{ filters: Filters, blind: boolean, targetPercent: number, line?: number }} Preferences
 *   `line` is the last open line's id, and `targetPercent` the fault rate that a spot check is to get under.
 */

/**
 * @param {string} projectKey
 * @param {Scope} scope
 * @param {string} reviewer
 */
export const getStorageKey = (projectKey, scope, reviewer) => `takeroom ${projectKey} ${scope} ${reviewer}`;

/**
 * Return null if the value is missing or is not JSON.
 * @param {string} storageKey
 */
export function readStoredJson(storageKey) {
  try {
    return JSON.parse(localStorage.getItem(storageKey) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {string} storageKey
 * @returns {Preferences}
 */
export const readPreferences = (storageKey) => ({
  filters: {},
  blind: false,
  targetPercent: 5,
  ...readStoredJson(storageKey),
});
