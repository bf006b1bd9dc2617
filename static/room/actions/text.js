// Actions on a line's text.

/** @import { Room } from "../room.js" */
import { html } from "../../common/html.js";
import { translate } from "../../common/i18n.js";
import { getErrorMessage, hasErrorKind } from "../../common/rpc.js";
import { LabelledTexts } from "../components/dialog.js";
import { showLine } from "../navigation.js";

/** @param {Room} room */
export function editText(room) {
  const { expectedVersion, selectedTake } = room.state;
  const { sentences } = room.state.requireLine();
  const sentence = sentences.find(({ line }) => line === selectedTake?.line) ?? sentences[0];
  room.view.openDialog({
    title: translate("Edit the text"),
    body: [translate("Generated takes of the old text become stale. Imported ones are checked again.")],
    fields: [{ name: "text", label: translate("Text"), defaultValue: sentence.marked_text, required: true }],
    submitLabels: [translate("Save")],
    onSubmit: ({ text }) => saveTextOrShowConflict(room, sentence.line, text, expectedVersion),
  });
}

/** @param {Room} room */
export function confirmDraft(room) {
  return saveText(room, room.state.requireLine().line, null, room.state.expectedVersion);
}

/**
 * @param {Room} room
 * @param {number} lineId
 * @param {string | null} text Null confirms the draft.
 * @param {string} expectedVersion
 */
async function saveText(room, lineId, text, expectedVersion) {
  await room.waitForOutbox();
  try {
    await room.runStep("set_text", { line_id: lineId, text, expected_version: expectedVersion });
  } finally {
    await room.poller.reloadAndAcceptVersion();
  }
  if (text !== null) showLine(room, room.state.requireLine()); // The selected take may not match the new text.
  room.view.showMessage(translate("Saved: text."));
}

/**
 * @param {Room} room
 * @param {number} lineId
 * @param {string} text
 * @param {string} expectedVersion
 */
async function saveTextOrShowConflict(room, lineId, text, expectedVersion) {
  try {
    await saveText(room, lineId, text, expectedVersion);
  } catch (error) {
    if (!hasErrorKind(error, "outdated_view")) throw error;
    const { sentences, version } = room.state.requireLine();
    const { scriptLanguage } = room.options;
    const texts = [[translate("Saved text"), sentences.find(({ line }) => line === lineId)?.marked_text]];
    room.view.openDialog({
      title: translate("This line was changed while you edited it"),
      body: [getErrorMessage(error), html`<${LabelledTexts} language=${scriptLanguage} texts=${texts} />`],
      fields: [
        { name: "text", label: translate("Your text"), defaultValue: text, required: true, lang: scriptLanguage },
      ],
      submitLabels: [translate("Replace it with your text")],
      isExplicit: true,
      onSubmit: (values) => saveTextOrShowConflict(room, lineId, values.text, version),
    });
  }
}
