CREATE TABLE runs (
    number  INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL
);
CREATE INDEX runs_by_project ON runs (project, number);

-- record holds the event's exact bytes; the other columns only find it.
CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    run    TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    kind   TEXT NOT NULL,
    record BLOB NOT NULL,
    UNIQUE (run, seq)
);

CREATE TRIGGER events_are_not_changed BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE blobs (
    sha256  TEXT PRIMARY KEY,
    content BLOB NOT NULL
);

CREATE TABLE approvals (
    project TEXT NOT NULL,
    gate    TEXT NOT NULL,
    subject TEXT NOT NULL,
    label   TEXT NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (project, gate, subject)
) WITHOUT ROWID;
