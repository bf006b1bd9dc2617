// The server's registries of flags and of review priority reasons.

/** @import { FlagDefinition, ReasonDefinition } from "../api.js" */

/** @type {FlagDefinition[]} */
let flags = [];
/** @type {ReasonDefinition[]} */
let reasons = [];

/**
 * @param {FlagDefinition[]} flagDefinitions
 * @param {ReasonDefinition[]} reasonDefinitions
 */
export function loadRegistries(flagDefinitions, reasonDefinitions) {
  flags = flagDefinitions;
  reasons = reasonDefinitions;
}

/** @param {string} name */
export const getFlagDefinition = (name) => flags.find((flag) => flag.name === name);

/** @param {string} name */
export const getFlagLabel = (name) => getFlagDefinition(name)?.label ?? name;

/** @param {string} name */
export const getReasonDefinition = (name) => reasons.find((reason) => reason.name === name);

/** Return the reasons and flags that the queue can be filtered by. A name that is both is listed once. */
export function listFilterDefinitions() {
  const filterReasons = reasons.filter((reason) => reason.is_filter);
  return [...filterReasons, ...flags.filter((flag) => !filterReasons.some(({ name }) => name === flag.name))];
}
