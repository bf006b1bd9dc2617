import pytest

from curation.formats.readers.audio_files import AudioFinder
from curation.formats.readers.manifest import resolve_audio_paths
from tests.support.readers import get_values, read_file


def test_directories_are_compared_in_one_normal_form(tmp_path):
    (clip := tmp_path / "E\u0301mu" / "か\u3099.M4A").parent.mkdir()
    clip.touch()
    result = read_file(tmp_path / "s.csv", "audio,text\némU/が.m4a,One.\nE\u0301mu/が,Two.\n")
    resolve_audio_paths(result.entries, AudioFinder(tmp_path), is_corpus=False)
    assert [entry.file for entry in result.entries] == [clip, clip]


@pytest.mark.parametrize("directory", ["raw", "wavs"])
def test_style_bert_vits2_training_list(tmp_path, directory):
    (clip := tmp_path / directory / "sly" / "1.wav").parent.mkdir(parents=True)
    clip.touch()
    result = read_file(
        tmp_path / "val.list", "Data\\mio\\wavs\\sly\\1.wav|mio|JP|はい.|_ h a i . _|0 1 1 0 0 0|1 2 1 1 1\n"
    )
    resolve_audio_paths(result.entries, AudioFinder(tmp_path), is_corpus=False)
    assert (get_values(result, "speaker emotion text reading"), result.entries[0].file) == (["mio|sly|はい.|"], clip)
