// Translation by exact lookup in the `page` catalog of `curation/messages/`. The English text is the key.

/** @import { Language } from "../api.js" */

const LANGUAGE_STORAGE_KEY = "takeroom language";
const PAGE_PATHS = { en: "/", ja: "/ja" };

/** @type {Map<string, string>} */
let catalog = new Map();

/**
 * @param {Language} language
 * @param {Record<string, string>} translations
 */
export function loadTranslations(language, translations) {
  catalog = new Map(Object.entries(translations));
  document.documentElement.lang = language;
}

/**
 * Return true if the browser is redirected from the English page to the Japanese page.
 * @param {Language} pageLanguage
 */
export function redirectToPreferredLanguage(pageLanguage) {
  const preferredLanguage = localStorage.getItem(LANGUAGE_STORAGE_KEY) ?? navigator.language.slice(0, 2);
  const shouldRedirect = pageLanguage === "en" && preferredLanguage === "ja";
  if (shouldRedirect) location.replace(PAGE_PATHS.ja + location.search);
  return shouldRedirect;
}

/** @param {Language} language */
export function switchLanguage(language) {
  localStorage.setItem(LANGUAGE_STORAGE_KEY, language);
  location.assign(PAGE_PATHS[language] + location.search);
}

/**
 * Translate `label` and fill its `{named}` placeholders from `parameters`.
 * @param {string} label
 * @param {Record<string, string | number | null | undefined>} [parameters]
 */
export function translate(label, parameters = {}) {
  return (catalog.get(label) ?? label).replace(/\{(\w+)\}/g, (_, name) => String(parameters[name]));
}

/**
 * Mark a constant for extraction into the catalog. It is passed to `translate` when it is displayed.
 * @param {string} label
 */
export const markLabel = (label) => label;
