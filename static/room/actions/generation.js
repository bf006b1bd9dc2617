// Actions that request new takes, or change the settings that generate them.

/** @import { EmotionSetting } from "../../api.js" */
/** @import { Room } from "../room.js" */
import { translate } from "../../common/i18n.js";
import { SLOW_QUERY_TIMEOUT_MS } from "../../common/rpc.js";
import { DirectionDialog } from "../components/direction-dialog.js";
import { showLine } from "../navigation.js";

/** @param {Room} room */
export async function requestMoreSeeds(room) {
  const { state } = room;
  room.requireConnection();
  const reply = await room.runStep("request_more_seeds", { line_id: state.requireLine().line });
  await showRequestedTakes(room, reply.take_count);
  if (!state.findDefaultTake()) showLine(room, state.requireLine()); // Every take is stale, so wait for the new pick.
}

/**
 * Request more seeds for every flat or failed line within the filters.
 * @param {Room} room
 */
export async function reseedWeakLines(room) {
  const { filters } = room.state.preferences;
  const { line_count: lineCount } = await room.client.callFunction(
    "reseed_weak_lines",
    { filters, dry_run: true },
    { timeoutMs: SLOW_QUERY_TIMEOUT_MS },
  );
  if (!lineCount) return room.view.showMessage(translate("No flat or failed line here is waiting for seeds."));
  room.view.openDialog({
    title: translate("Ask for more seeds for {lineCount} flat or failed lines?", { lineCount }),
    submitLabels: [translate("More seeds")],
    onSubmit: async () => {
      room.requireConnection();
      const reply = await room.runStep("reseed_weak_lines", { filters, dry_run: false });
      await showRequestedTakes(room, reply.take_count);
    },
  });
}

/** @param {Room} room */
export function directRetake(room) {
  const { state, client } = room;
  const takeId = state.requireTake().id;
  const { line: lineId, generation_blocker: generationBlocker } = state.requireLine();
  if (generationBlocker) throw new Error(generationBlocker);
  /**
   * @param {string} direction
   * @param {boolean} confirmed
   */
  const requestRetakes = async (direction, confirmed) => {
    const { take_ids: takeIds } = await room.runStep("request_retakes", { take_id: takeId, direction, confirmed });
    state.requestedLineId = lineId;
    state.lastDirection = direction;
    state.requestedRetakes = { lineId, parentId: takeId, takeIds };
    room.view.showMessage(describeRequest(takeIds.length));
    await room.poller.reloadContent();
  };
  room.view.openDialog({ client, takeId, initialDirection: state.lastDirection, requestRetakes }, DirectionDialog);
}

/** @param {Room} room */
export async function editEmotionSettings(room) {
  const { line: lineId, emotion } = room.state.requireLine();
  const { settings } = await room.client.callFunction("get_emotion_settings", { line_id: lineId });
  let expectedValues = getValuesByName(settings);
  room.view.openDialog({
    title: translate("Settings for {emotion}", { emotion }),
    body: [translate("They hold for every speaker on this engine, from the next take on. Empty means the default.")],
    fields: settings.map(({ name, value, description }) => ({
      name,
      label: name,
      defaultValue: String(value ?? ""),
      description,
    })),
    submitLabels: [translate("Save, and draw more seeds"), translate("Save")],
    onSubmit: async (values, buttonIndex) => {
      const reply = await room.runStep("set_emotion_settings", {
        line_id: lineId,
        values,
        expected_values: expectedValues,
      });
      expectedValues = getValuesByName(reply.settings);
      if (buttonIndex === 0) await requestMoreSeeds(room);
      else room.view.showMessage(translate("Saved: settings."));
    },
  });
}

/**
 * @param {Room} room
 * @param {number} takeCount
 */
async function showRequestedTakes({ state, poller, view }, takeCount) {
  state.requestedLineId = state.lineId;
  await poller.reloadContent();
  view.showMessage(describeRequest(takeCount));
}

/** @param {number} takeCount */
const describeRequest = (takeCount) =>
  translate("Takes asked for: {takeCount}. They go ahead of other work.", { takeCount });

/** @param {EmotionSetting[]} settings */
const getValuesByName = (settings) => Object.fromEntries(settings.map(({ name, value }) => [name, value]));
