// Decisions and notes that the server has not yet committed or refused. Each has its own `localStorage` key, so no tab
// overwrites another's. The server saves a step id once, however many tabs send it.

/** @import { ParametersOf, Scope } from "../api.js" */
/** @import { RpcClient } from "../common/rpc.js" */
import { createStepId, RETRY_INTERVAL_MS, RpcError, sleep } from "../common/rpc.js";
import { getStorageKey, readStoredJson } from "./storage.js";

/**
 * @typedef {{ functionName: "record_decision", parameters: ParametersOf<"record_decision"> }
 *   | { functionName: "keep_take", parameters: ParametersOf<"keep_take"> }
 *   | { functionName: "add_note", parameters: ParametersOf<"add_note"> }} Call
 * @typedef {Call & { lineId: number, summary: string, savedSuffix?: string }} OutboxRequest
 *   `summary` names the request in status messages; `savedSuffix` is appended once it is saved.
 * @typedef {OutboxRequest & { stepId: string, createdAt: number }} StoredRequest
 * @typedef {StoredRequest & { storageKey: string, scope: Scope, isAdopted: boolean }} PendingRequest
 *
 * @typedef {object} OutboxListener
 * @property {(request: PendingRequest) => void} onSaved
 * @property {(request: PendingRequest, error: unknown) => void} onRefused
 * @property {(error: RpcError) => void} onRetry
 */

/** @type {Scope[]} */
const SCOPES = ["corpus", "anchor"];
const MIN_ORPHAN_AGE_MS = 3000; // An open tab has normally sent its request by then.

const getTimestamp = () => performance.timeOrigin + performance.now();

export class Outbox {
  /** @type {PendingRequest[]} Oldest first. */
  pendingRequests = [];
  #delivery = Promise.resolve();
  #client;
  #projectKey;
  #scope;
  #listener;

  /**
   * @param {RpcClient} client
   * @param {{ projectKey: string, scope: Scope }} options
   * @param {OutboxListener} listener
   */
  constructor(client, { projectKey, scope }, listener) {
    this.#client = client;
    this.#projectKey = projectKey;
    this.#scope = scope;
    this.#listener = listener;
  }

  /** @param {OutboxRequest} request */
  sendRequest(request) {
    const storedRequest = { ...request, stepId: createStepId(), createdAt: getTimestamp() };
    const storageKey = this.#getStorageKey(this.#scope, storedRequest.stepId);
    localStorage.setItem(storageKey, JSON.stringify(storedRequest));
    this.#enqueueRequest({ ...storedRequest, storageKey, scope: this.#scope, isAdopted: false });
  }

  /** Send the requests of this reviewer's other tabs, open or closed. Other reviewers' requests stay in storage. */
  adoptOrphans(minAgeMs = MIN_ORPHAN_AGE_MS) {
    const pendingKeys = new Set(this.pendingRequests.map((request) => request.storageKey));
    const orphans = Object.keys(localStorage).flatMap((storageKey) => {
      const stepId = storageKey.slice(storageKey.lastIndexOf(" ") + 1);
      const scope = SCOPES.find((candidate) => storageKey === this.#getStorageKey(candidate, stepId));
      const request = scope && !pendingKeys.has(storageKey) && readStoredRequest(storageKey);
      if (!request || Math.abs(getTimestamp() - request.createdAt) < minAgeMs) return [];
      return [{ ...request, storageKey, scope, isAdopted: true }];
    });
    orphans.sort((first, second) => first.createdAt - second.createdAt);
    for (const request of orphans) this.#enqueueRequest(request);
  }

  waitUntilEmpty() {
    return this.#delivery;
  }

  listPendingDecisions() {
    return this.pendingRequests.filter((request) => request.functionName === "record_decision");
  }

  /**
   * @param {Scope} scope
   * @param {string} stepId
   */
  #getStorageKey(scope, stepId) {
    return `${getStorageKey(this.#projectKey, scope, this.#client.reviewer)} step ${stepId}`;
  }

  /** @param {PendingRequest} request */
  #enqueueRequest(request) {
    this.pendingRequests.push(request);
    this.#delivery = this.#delivery.then(() => this.#deliverRequest(request));
  }

  /** @param {PendingRequest} request */
  async #deliverRequest(request) {
    const { storageKey, functionName, parameters, stepId, isAdopted } = request;
    while (!isAdopted || localStorage.getItem(storageKey)) {
      /** @type {unknown} */
      const error = await this.#client.callFunction(functionName, parameters, { stepId }).then(
        () => null,
        (callError) => callError,
      );
      if (!(error instanceof RpcError && error.isTransient)) {
        this.pendingRequests.shift();
        localStorage.removeItem(storageKey);
        return error ? this.#listener.onRefused(request, error) : this.#listener.onSaved(request);
      }
      this.#listener.onRetry(error);
      await sleep(RETRY_INTERVAL_MS);
    }
    this.pendingRequests.shift(); // Another tab has delivered it.
  }
}

/**
 * Read a stored request, converting the format of version 0.1.0. Its `heard` field meant only that playback had started,
 * so it is dropped and the decision is saved as unheard.
 * @param {string} storageKey
 * @returns {StoredRequest | null}
 */
function readStoredRequest(storageKey) {
  const stored = readStoredJson(storageKey);
  if (stored?.functionName) return stored;
  if (!stored?.data || !stored.about) return null;
  const { name, data, about, at } = stored;
  const metadata = {
    lineId: about.line,
    summary: about.what,
    savedSuffix: about.more,
    stepId: data.step,
    createdAt: at,
  };
  if (name === "note")
    return { ...metadata, functionName: "add_note", parameters: { line_id: data.line, text: data.words } };
  const { take, action, seen, reason, remake } = data;
  const parameters = { take_id: take, action, expected_version: seen, reason, regenerate: remake };
  return { ...metadata, functionName: "record_decision", parameters };
}
