// An observable value. Setting it renders only the components that read it with `useStore`.

import { useLayoutEffect, useState } from "./html.js";

/** @template Value */
export class Store {
  #value;
  /** @type {Set<(value: Value) => void>} */
  #listeners = new Set();

  /** @param {Value} initialValue */
  constructor(initialValue) {
    this.#value = initialValue;
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    this.#value = value;
    for (const listener of this.#listeners) listener(value);
  }

  /**
   * Return a function that unsubscribes `listener`.
   * @param {(value: Value) => void} listener
   */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/**
 * @template Value
 * @param {Store<Value>} store
 */
export function useStore(store) {
  const [, setValue] = useState(store.value);
  useLayoutEffect(() => store.subscribe(setValue), [store]);
  return store.value;
}
