"""The tables of the two databases. Never edit a step that has been released: append one."""

from irisdoor.store.database import Migrations

_META = "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID"

PEOPLE: Migrations = [
    [
        _META,
        "INSERT INTO meta VALUES ('store_id', lower(hex(randomblob(16)))), ('eye_counter', 0)",
        # Everything that doors share. `bucket` and `digest` let two doors find where they differ.
        """CREATE TABLE records (
            key TEXT PRIMARY KEY, bucket INTEGER NOT NULL, digest INTEGER NOT NULL, body BLOB NOT NULL
        ) WITHOUT ROWID""",
        "CREATE INDEX records_by_bucket ON records (bucket, digest)",
        # The eyes that the records name. `number` is the value of eye_counter when the eye came.
        "CREATE TABLE eyes (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, person TEXT NOT NULL)",
        "CREATE TABLE eye_references (number INTEGER PRIMARY KEY, encoder_id TEXT, reference BLOB)",
        # Work that a committed change still owes: files to destroy, and entries for the audit log.
        "CREATE TABLE discarded_eyes (key TEXT PRIMARY KEY) WITHOUT ROWID",
        "CREATE TABLE outbox (number INTEGER PRIMARY KEY, time_s REAL NOT NULL, record BLOB NOT NULL)",
    ],
]

AUDIT: Migrations = [
    [
        _META,
        """CREATE TABLE entries (
            number INTEGER PRIMARY KEY, time_s REAL NOT NULL, clock_trusted INTEGER, event TEXT NOT NULL,
            reason TEXT NOT NULL, person TEXT NOT NULL, admin TEXT NOT NULL, detail TEXT NOT NULL,
            hash TEXT NOT NULL
        )""",
        "CREATE TABLE journals (name TEXT NOT NULL UNIQUE, filed INTEGER NOT NULL)",
        "CREATE TABLE uses (person TEXT PRIMARY KEY, day INTEGER NOT NULL) WITHOUT ROWID",
    ],
]
