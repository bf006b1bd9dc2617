from curation.formats.readers.manifest import read_manifest
from curation.formats.readers.options import ReadOptions


def read_file(path, content, language="en", **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(path, path.name, ReadOptions(language, **options))


def get_values(result, field_names="text"):
    return ["|".join(getattr(entry, name) for name in field_names.split()) for entry in result.entries]
