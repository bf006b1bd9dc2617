// Every action that a key or a control can dispatch. Each takes the room and at most one argument.

export * from "./browsing.js";
export * from "./bulk.js";
export * from "./decisions.js";
export * from "./generation.js";
export * from "./playback.js";
export * from "./spot-check.js";
export * from "./text.js";
export * from "./words.js";
