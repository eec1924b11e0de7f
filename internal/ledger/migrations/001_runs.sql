-- The audit log. record holds a leaf's exact bytes; run, seq and kind only find it.
-- hashes are the leaf's and those of the subtrees that it completes, and seal
-- signs the tree up to here. All other tables derive from this one.
CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    run    TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    kind   TEXT NOT NULL,
    record BLOB NOT NULL,
    hashes BLOB NOT NULL,
    seal   BLOB NOT NULL,
    UNIQUE (run, seq)
);

CREATE TRIGGER events_are_not_changed BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

-- number is that of the run's first record.
CREATE TABLE runs (
    number  INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL
);
CREATE INDEX runs_by_project ON runs (project, number);

CREATE TABLE blobs (
    sha256  TEXT PRIMARY KEY,
    content BLOB NOT NULL
);

-- A row for each record whose blob has not expired. keep is 0 if it may, 1 until
-- its run has finished, and 2 for ever.
CREATE TABLE blob_uses (
    number INTEGER PRIMARY KEY,
    run    TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    bytes  INTEGER NOT NULL,
    time   INTEGER NOT NULL,
    keep   INTEGER NOT NULL
);
CREATE INDEX blob_uses_by_hash ON blob_uses (sha256);
CREATE INDEX blob_uses_by_keep ON blob_uses (keep, number);

-- The sum over the uses that may expire, so that no command has to add them up.
CREATE TABLE expirable (bytes INTEGER NOT NULL);
INSERT INTO expirable VALUES (0);

CREATE TABLE approvals (
    project TEXT NOT NULL,
    gate    TEXT NOT NULL,
    subject TEXT NOT NULL,
    label   TEXT NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (project, gate, subject)
) WITHOUT ROWID;
