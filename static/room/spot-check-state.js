// The state of the room while it plays a spot check's draws instead of the queue.

/** @import { Decision, Draw, LineView, SimilarTake, SpotCheckView } from "../api.js" */

export const SPOT_CHECK_URL_PARAMETER = "spot_check";

export class SpotCheckState {
  /** @type {SpotCheckView | null} Null until the first reply. */
  view = null;
  /** @type {Draw | null} The take that the open line is restricted to. */
  openTake = null;
  /** Whether `openTake` was opened from `similar`, and so is no random draw. */
  isSimilarTakeOpen = false;
  /** @type {{ takeId: number, takes: SimilarTake[] | null } | null} `takes` is null while they load. */
  similar = null;
  /** @type {Map<number, Decision>} This tab's decisions on similar takes, by take id. */
  similarDecisions = new Map();

  /** @param {number} number */
  constructor(number) {
    this.number = number;
  }

  /** Return the state of the check that the page's address names. */
  static readFromUrl() {
    const value = new URLSearchParams(location.search).get(SPOT_CHECK_URL_PARAMETER) ?? "";
    return /^[1-9]\d{0,5}$/.test(value) ? new SpotCheckState(Number(value)) : null;
  }

  /**
   * @param {LineView} lineView
   * @returns {LineView}
   */
  restrictLine(lineView) {
    return { ...lineView, takes: lineView.takes.filter(({ id }) => id === this.openTake?.take) };
  }

  /**
   * Return the similar take at `offset` from the open one. The open draw comes before the first.
   * @param {number} offset
   * @returns {SimilarTake | undefined}
   */
  getAdjacentSimilarTake(offset) {
    const takes = this.similar?.takes ?? [];
    const index = this.isSimilarTakeOpen ? takes.findIndex(({ take }) => take === this.openTake?.take) : -1;
    return takes[index + offset];
  }

  /** @param {number} takeId */
  removeDraw(takeId) {
    if (this.view) this.view = { ...this.view, open_draws: this.view.open_draws.filter(({ take }) => take !== takeId) };
  }
}
