// Pure functions that order a line's takes and choose the default one.

/** @import { Decision, LineView, Take } from "../api.js" */

/** @param {Take | undefined} take */
export const isStale = (take) => Boolean(take?.flags.some(({ name }) => name === "stale"));

/**
 * Blind mode hides ranks and scores until the line has an approved take.
 * @param {LineView} lineView
 * @param {boolean} isBlind
 */
export const isRankHidden = (lineView, isBlind) =>
  isBlind && !lineView.takes.some((take) => take.decision === "approved");

/**
 * Return the takes best first or, while ranks are hidden, by audio digest, which is independent of rank.
 * @param {LineView} lineView
 * @param {boolean} isBlind
 */
export function sortTakes(lineView, isBlind) {
  if (!isRankHidden(lineView, isBlind)) return lineView.takes;
  /** @param {Take} take */
  const getSortKey = (take) => `${take.gate === "fail"}${take.audio.split("/").pop()}`;
  return lineView.takes.toSorted((first, second) => getSortKey(first).localeCompare(getSortKey(second)));
}

/**
 * Return take ids in display order: retakes follow their parent, oldest direction first, then best fit first.
 * @param {LineView} lineView
 * @param {boolean} isBlind
 */
export function getDisplayOrder(lineView, isBlind) {
  const takes = sortTakes(lineView, isBlind);
  if (isRankHidden(lineView, isBlind)) return takes.map((take) => take.id);
  /** @param {Take} retake */
  const getFirstSiblingId = ({ parent, direction }) =>
    Math.min(...takes.filter((take) => take.parent === parent && take.direction === direction).map((take) => take.id));
  /** @param {Take} take */
  const getFitIndex = (take) => take.retake?.index ?? takes.length;
  /** @type {(take: Take) => number[]} */
  const listSubtreeIds = ({ id }) => {
    const children = takes.filter((take) => take.parent === id);
    children.sort(
      (first, second) =>
        getFirstSiblingId(first) - getFirstSiblingId(second) || getFitIndex(first) - getFitIndex(second),
    );
    return [id, ...children.flatMap(listSubtreeIds)];
  };
  return takes.filter((take) => !takes.some(({ id }) => id === take.parent)).flatMap(listSubtreeIds);
}

/**
 * Return the approved take, or else the first undecided one. Never a stale take: such a line waits for new takes.
 * @param {Take[]} sortedTakes
 * @param {(take: Take) => Decision | null} getDecision
 * @returns {Take | undefined}
 */
export function findDefaultTake(sortedTakes, getDecision) {
  const takes = sortedTakes.filter((take) => !isStale(take));
  return takes.find((take) => getDecision(take) === "approved") ?? takes.find((take) => !getDecision(take)) ?? takes[0];
}
