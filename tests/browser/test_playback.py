"""Chromium plays every kind of file that can be imported, to its end."""

import pytest

from curation.project.playback_copies import get_playable_path
from curation.ui.assets import get_audio_url, get_static_url
from db import takes
from tests.curation.project.test_clip_upgrade import add_old_clips, reopen_project
from tests.support.audio_files import create_all_files, create_signal, encode_with_soundfile

PLAY_ENDINGS_SCRIPT = """(urls) => Promise.all(urls.map(async (url) => {
  const element = new Audio(url);
  const waitForEvent = (name) => new Promise((resolve, reject) => {
    element.addEventListener(name, resolve);
    element.onerror = () => reject(new Error(`${url}: ${element.error.message}`));
  });
  await waitForEvent("loadedmetadata");
  const declaredSeconds = element.duration;
  element.currentTime = Math.max(0, declaredSeconds - (url.endsWith(".flac") ? 1 : 0.05));
  await Promise.all([waitForEvent("ended"), element.play()]);
  const buffer = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(await (await fetch(url)).arrayBuffer());
  const peak = buffer.getChannelData(0).reduce((largest, sample) => Math.max(largest, sample), 0);
  return [declaredSeconds, buffer.duration, peak];
}))"""


def test_imported_and_upgraded_clips_play(browser, builder, start_server):
    files, project = create_all_files(), builder.project
    old_names = ["float64.wav", "ima_adpcm.wav", "ms_adpcm.wav", "headerless.mp3"]
    add_old_clips(builder, *((files[name], name[-4:], 2) for name in old_names))
    reopen_project(builder)
    with project.ledger.read() as session:
        clips = {
            f"old {name}": take.clip
            for name, take in zip(old_names, takes.list_takes_by_ids(session, range(5)), strict=True)
        }
    files |= {f"{rate}.wav": encode_with_soundfile(create_signal(), rate=rate) for rate in (3_000, 768_000)}
    clips |= {name: project.store_audio(data) for name, data in files.items()}

    server = start_server("serve", project.directory, "--no-worker")
    with browser.new_page() as page:
        page.goto(server.url + get_static_url("base.css")[1:])  # The app's origin, without the cost of loading the app.
        paths = [get_playable_path(project.audio_store, clip) for clip in clips.values()]
        results = page.evaluate(PLAY_ENDINGS_SCRIPT, [get_audio_url(path) for path in paths])
    for (name, clip), (declared_seconds, decoded_seconds, peak) in zip(clips.items(), results, strict=True):
        assert [declared_seconds, decoded_seconds] == pytest.approx([clip.seconds] * 2, abs=0.06), name
        assert peak > 0.2, name
