// Entry point of the listening room and the anchors page.

/** @import { MountOptions, Scope } from "./api.js" */
import { startSession } from "./common/session.js";
import { Room } from "./room/room.js";

/**
 * @param {HTMLElement} container
 * @param {MountOptions & { scope: Scope }} options
 */
export async function mountComponent(container, options) {
  const client = await startSession(options);
  if (client) await new Room(container, client, options).start();
}
