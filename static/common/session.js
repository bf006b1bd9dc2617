/** @import { MountOptions } from "../api.js" */

import { loadTranslations, redirectToPreferredLanguage } from "./i18n.js";
import { loadRegistries } from "./registry.js";
import { RpcClient } from "./rpc.js";

/**
 * Connect to the server and load its translations and registries. Return null if the page is being redirected.
 * @param {MountOptions} options
 */
export async function startSession({ elementId, projectKey, pageLanguage }) {
  if (redirectToPreferredLanguage(pageLanguage)) return null;
  const client = new RpcClient(elementId, projectKey);
  const { translations, flags, review_reasons: reasons } = await client.connect();
  loadTranslations(pageLanguage, translations);
  loadRegistries(flags, reasons);
  return client;
}
