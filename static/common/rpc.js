// The client of the server functions that `curation/ui/rpc.py` exposes.

/** @import { FunctionName, ParametersOf, ReplyOf } from "../api.js" */
import { translate } from "./i18n.js";

/**
 * The server sends the first five; the client raises the last two.
 * @typedef {"login" | "step_in_progress" | "outdated_view" | "unsure_direction" | "other"
 *   | "no_reply" | "unconfirmed"} ErrorKind
 */

export const RETRY_INTERVAL_MS = 1000;
/** For a query that reads the whole project. */
export const SLOW_QUERY_TIMEOUT_MS = 120_000;
const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_STEP_ATTEMPTS = 3;
const TAB_ID = [...crypto.getRandomValues(new Uint32Array(3))]
  .map((word) => word.toString(36).padStart(7, "0"))
  .join("");

let stepCount = 0;

export const createStepId = () => `${TAB_ID}-${++stepCount}`;

/** @param {string} stepId */
export const isStepFromThisTab = (stepId) => stepId.startsWith(TAB_ID);

/** @param {number} durationMs */
export const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

export class RpcError extends Error {
  /**
   * @param {string} message
   * @param {ErrorKind} kind
   * @param {boolean} isTransient Whether a retry may succeed.
   */
  constructor(message, kind, isTransient = true) {
    super(message);
    this.kind = kind;
    this.isTransient = isTransient;
  }
}

/**
 * @param {unknown} error
 * @param {ErrorKind[]} kinds
 */
export const hasErrorKind = (error, ...kinds) => error instanceof RpcError && kinds.includes(error.kind);

/** @param {unknown} error */
export const getErrorMessage = (error) => (error instanceof Error ? error.message : String(error));

export class RpcClient {
  reviewer = "";
  isLoggedIn = false;
  /** @type {(error: unknown) => void} Called before `runStep` retries. */
  onRetry = () => {};
  #url;
  #componentId;
  #projectKey;
  #loginStorageKey;
  /** @type {unknown} */
  #loginError = null;

  /**
   * @param {string} elementId The `elem_id` of the Gradio component that has the functions.
   * @param {string} projectKey
   */
  constructor(elementId, projectKey) {
    const { root, api_prefix, components } = window.gradio_config;
    this.#url = `${root}${api_prefix}/component_server/`;
    this.#componentId = components.find(({ props }) => props.elem_id === elementId)?.id;
    this.#projectKey = projectKey;
    this.#loginStorageKey = `takeroom ${projectKey} login`;
  }

  /** Retry until the server replies, and return the session. */
  async connect() {
    for (; ; await sleep(RETRY_INTERVAL_MS)) {
      const session = await this.callFunction("get_session", {}).catch(() => null);
      if (!session) continue;
      this.reviewer = session.reviewer;
      this.isLoggedIn = session.is_logged_in;
      localStorage.setItem(this.#loginStorageKey, session.reviewer);
      return session;
    }
  }

  /** Throw if this tab's reviewer is no longer logged in, since another person may be using the browser. */
  checkLogin() {
    if (this.#loginError) throw this.#loginError;
    const currentReviewer = localStorage.getItem(this.#loginStorageKey) ?? this.reviewer;
    if (currentReviewer === this.reviewer) return;
    const message = translate(
      "This tab belongs to {tabReviewer}, but {currentReviewer} is logged in now. Reload the page.",
      {
        tabReviewer: this.reviewer,
        currentReviewer,
      },
    );
    throw new RpcError(message, "login");
  }

  /**
   * Make one attempt, and throw `RpcError` unless the reply has `ok`.
   * @template {FunctionName} Name
   * @param {Name} name
   * @param {ParametersOf<Name>} parameters
   * @param {{ timeoutMs?: number, stepId?: string }} [options]
   * @returns {Promise<ReplyOf<Name>>}
   */
  async callFunction(name, parameters, { timeoutMs = DEFAULT_TIMEOUT_MS, stepId } = {}) {
    const data = { ...parameters, step_id: stepId, reviewer: this.reviewer, project_key: this.#projectKey };
    const reply = await this.#postRequest(name, data, timeoutMs);
    if (reply.ok) {
      this.#loginError = null;
      return reply;
    }
    const error = new RpcError(reply.error, reply.kind, reply.is_transient);
    if (error.kind === "login") this.#loginError = error;
    throw error;
  }

  /**
   * Call a function that changes the project. Every attempt has the same step id, so the server runs it once.
   * @template {FunctionName} Name
   * @param {Name} name
   * @param {ParametersOf<Name>} parameters
   */
  async runStep(name, parameters) {
    this.checkLogin();
    const stepId = createStepId();
    for (let failureCount = 0; ; await sleep(RETRY_INTERVAL_MS)) {
      try {
        return await this.callFunction(name, parameters, { stepId });
      } catch (error) {
        if (hasErrorKind(error, "no_reply") && ++failureCount === MAX_STEP_ATTEMPTS) {
          const message = translate(
            "The server did not confirm this step. Check whether it was saved before you repeat it.",
          );
          throw new RpcError(message, "unconfirmed");
        }
        if (!hasErrorKind(error, "no_reply", "step_in_progress")) throw error;
        this.onRetry(error);
      }
    }
  }

  /**
   * Gradio's client cannot abort a request, and six hanging requests exhaust the browser's connections to the host.
   * @param {FunctionName} name
   * @param {object} data
   * @param {number} timeoutMs
   */
  async #postRequest(name, data, timeoutMs) {
    try {
      const response = await fetch(this.#url, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ data, component_id: this.#componentId, fn_name: name, session_hash: TAB_ID }),
        signal: AbortSignal.timeout(timeoutMs),
      });
      if (response.status !== 401) return JSON.parse(await response.json());
      return {
        error: translate("Your login has ended. Reload the page to log in again."),
        kind: "login",
        is_transient: true,
      };
    } catch (error) {
      const hasTimedOut = error instanceof Error && ["TimeoutError", "AbortError"].includes(error.name);
      const message = hasTimedOut
        ? translate("The request timed out: the server did not answer in {seconds} s.", { seconds: timeoutMs / 1000 })
        : translate("The server cannot be reached. Start it again; this page will go on by itself.");
      throw new RpcError(message, "no_reply");
    }
  }
}
