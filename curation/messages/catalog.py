"""The gettext catalogs, `LANGUAGE/CATALOG.po`. An entry's context is a message's code, and its id is the English."""

import gettext
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel.messages import Catalog

Template = str | tuple[str, str]  # A tuple is the singular and the plural, selected by the parameter `count`.


def get_catalog_path(name: str, language: str = "ja") -> Path:
    return Path(__file__).parent / language / f"{name}.po"


def get_catalog_name(code: str) -> str:
    return code.partition(".")[0]


@cache
def load_catalog(name: str, language: str = "ja") -> "Catalog":
    """Return an empty catalog if there is no such file."""
    from babel.messages import Catalog, pofile

    path = get_catalog_path(name, language)
    return pofile.read_po(BytesIO(path.read_bytes()), language) if path.is_file() else Catalog(language)


@cache
def load_translations(name: str, language: str) -> gettext.NullTranslations:
    """Compile a catalog in memory, so that there is no build step."""
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages import mofile

    mofile.write_mo(compiled := BytesIO(), load_catalog(name, language))
    return gettext.GNUTranslations(BytesIO(compiled.getvalue()))


@cache
def find_template(code: str) -> Template | None:
    """Return the English template of a stored message, or None if this version has no such `code`."""
    for entry in load_catalog(get_catalog_name(code)):
        if entry.context == code:
            return entry.id if isinstance(entry.id, str) else (entry.id[0], entry.id[1])
    return None


def list_label_translations(name: str, language: str) -> dict[str, str]:
    """Return the translation of each English label in the catalog `name`, for a client that looks them up itself."""
    return {str(entry.id): str(entry.string) for entry in load_catalog(name, language) if entry.id and entry.string}
