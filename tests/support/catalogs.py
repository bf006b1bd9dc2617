"""Extracts messages and labels from the source into the Japanese catalogs, and lists those with no translation.

python -m tests.support.catalogs [CATALOG...] [--set FILE.json]
"""

import argparse
import ast
import json
import re
from collections import defaultdict
from pathlib import Path

from babel.messages import Catalog, pofile

from curation.messages.catalog import get_catalog_name, get_catalog_path, load_catalog

ROOT = Path(__file__).parents[2]
CODE_PATTERN = re.compile(r"[a-z]+\.[a-z][a-z0-9_]*")
LABEL_FUNCTIONS = {"translate", "translate_label", "mark_label"}
# Babel's JavaScript lexer misses labels in nested template literals. The formatter enforces double quotes.
JAVASCRIPT_LABEL_PATTERN = re.compile(r'\b(?:translate|markLabel)\(\s*"([^"]+)"')


def list_source_calls():
    """Yield the path, the function's name and the node of every call in the product's Python source."""
    for path in sorted(path for package in ("curation", "db", "models") for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call):
                yield path, getattr(node.func, "id", None) or getattr(node.func, "attr", ""), node


def get_literal(node):
    """Return the string, or the pair of strings, that `node` spells out; otherwise None."""
    if isinstance(node, ast.Tuple) and len(node.elts) == 2:
        pair = tuple(map(get_literal, node.elts))
        return pair if all(pair) else None
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def get_declared_message(function_name, call):
    """Return the code and the template if `call` constructs a message or a coded error; otherwise None."""
    if len(call.args) < 2 or not function_name.endswith(("Message", "Error", "__init__")):
        return None
    code, template = map(get_literal, call.args[:2])
    return (code, template) if template and isinstance(code, str) and CODE_PATTERN.fullmatch(code) else None


def extract_entries():
    """Return each catalog's entries as (code, template). A label has no code."""
    entries = defaultdict(set)
    for _, function_name, call in list_source_calls():
        if message := get_declared_message(function_name, call):
            entries[get_catalog_name(message[0])].add(message)
        elif function_name.lstrip("_") in LABEL_FUNCTIONS and call.args and (label := get_literal(call.args[0])):
            entries["labels"].add((None, label))
    for path in (ROOT / "static").rglob("*.js"):
        if "vendor" not in path.parts:
            entries["page"] |= {(None, label) for label in JAVASCRIPT_LABEL_PATTERN.findall(path.read_text("utf-8"))}
    return entries


def read_translations(name):
    """Return the Japanese of each (code, template) in a catalog. Japanese has one plural form."""
    return {
        (entry.context, entry.id): entry.string if isinstance(entry.string, str) else entry.string[0]
        for entry in load_catalog(name)
        if entry.id
    }


def update_catalog(name, entries, new_translations):
    """A translation is dropped when its English changes, so that it cannot become outdated unnoticed."""
    catalog, translations = Catalog("ja", fuzzy=False), read_translations(name)
    for code, template in sorted(entries, key=str):
        japanese = new_translations.get(code or template) or translations.get((code, template), "")
        entry = catalog.add(template, japanese if isinstance(template, str) else (japanese,), context=code)
        entry.flags.clear()
        if not japanese:
            print(f"{name}: no Japanese for {code or ''} {template!r}")
    with get_catalog_path(name).open("wb") as file:
        file.write(b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n')
        pofile.write_po(file, catalog, width=0, omit_header=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", nargs="*")
    parser.add_argument("--set", type=Path, help="A JSON object of translations, by code or by label.")
    arguments, all_entries = parser.parse_args(), extract_entries()
    for catalog_name in arguments.catalogs or sorted(all_entries):
        update_catalog(
            catalog_name, all_entries[catalog_name], json.loads(arguments.set.read_bytes()) if arguments.set else {}
        )
