// Preact with htm templates. Interpolated strings are always text, never markup.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { createRef, render } from "../vendor/preact.js";
export { useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact-hooks.js";

export const html = htm.bind(h);

/** @param {(string | false | null | undefined)[]} classNames */
export const joinClasses = (...classNames) => classNames.filter(Boolean).join(" ");
