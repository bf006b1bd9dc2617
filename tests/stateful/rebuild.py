"""Verdicts made from nothing, in a copy of the ledger whose takes arrived in the opposite order."""

import sqlite3
from contextlib import closing

from sqlalchemy import text

from curation.scoring import preference_store, verdicts
from db.ledger import Ledger

_RESET = """
DROP TRIGGER decisions_refuse_update;
DELETE FROM verdicts;
DELETE FROM anchors;
DELETE FROM facts WHERE name LIKE 'preference%';
UPDATE speakers SET usual = NULL, baseline = NULL;
UPDATE lines SET judged_revision = -1, state = 'open';
UPDATE takes SET id = 1000000 - id, anchor_id = 1000000 - anchor_id, parent_id = 1000000 - parent_id;
UPDATE decisions SET take_id = 1000000 - take_id;
"""
_QUERIES = (
    "SELECT line_id, digest, gate, names, rank, decision, round(cosine, 6), round(expression, 5), "
    "baseline_of, word_check FROM verdicts JOIN takes ON takes.id = take_id",
    "SELECT id, text, state, doubts, agreed, preference_weights FROM lines WHERE state != 'empty'",
    "SELECT speaker_id, emotion, digest FROM anchors JOIN takes ON takes.id = take_id",
    "SELECT value FROM facts WHERE name = 'preference'",
)


def read_verdicts(ledger):
    with ledger.read() as session:
        return sorted(repr(tuple(row)) for query in _QUERIES for row in session.execute(text(query)))


class Rebuilder:
    def __init__(self, path):
        self.path, self.ledger = path, Ledger(path)

    def rebuild_verdicts(self, project):
        with closing(sqlite3.connect(project.ledger_file)) as source, closing(sqlite3.connect(self.path)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
            copy.executescript(_RESET)
        with self.ledger.write() as session:
            preference_store.update_preference(session, project.settings)
            verdicts.update_outdated_verdicts_in_session(session, project.settings)
        return read_verdicts(self.ledger)
