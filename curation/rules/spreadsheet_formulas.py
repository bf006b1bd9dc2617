"""Detects text that a spreadsheet would evaluate as a formula when it opens a .csv."""

import re
import unicodedata

_CELL = r"\$?[A-Za-z]{1,3}\$?\d+"
_NUMBER = r"\d+(?:\.\d+)?%?"
_OPERAND = rf"[-+@(\s]*(?:{_CELL}|{_NUMBER})[)\s]*"
# After "+", "-" or "@", only formula syntax counts, so that "-5 degrees" and "- Hello" are valid text.
_FORMULA = re.compile(
    rf"""
    =.
    | [-+@] (?:
        .*? (?: [A-Za-z]\w*\( | [A-Z]{{2}}\s+\(\s*(?:["\d]|{_CELL}) | [\w'\]]!{_CELL} | "\s*& | &\s*" )
        | (?: [-+@(\s]*{_CELL}[)\s]* | {_OPERAND}(?:[-+*/^&:=<>]{_OPERAND})+ ) (?:[,;\t]|$)
    )""",
    re.VERBOSE,
)
# The spreadsheet may split a row at any of these, regardless of the trainer's delimiter.
_CELL_START = re.compile(r'^[\s"]*|[,;\t]"*')


def contains_formula(field: str) -> bool:
    field = unicodedata.normalize("NFKC", field)  # Japanese Excel evaluates full-width signs too.
    return any(_FORMULA.match(field, start.end()) for start in _CELL_START.finditer(field))
