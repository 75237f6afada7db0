-- triage.sqlite holds what cannot be built again from the reports. Every later release must read
-- it, so a change to these tables needs a new user_version and a migration.

PRAGMA user_version = 1;

-- One row. Reports that arrived before this time are not announced as new.
CREATE TABLE IF NOT EXISTS created AS SELECT CAST(strftime('%s') AS INTEGER) AS time;

-- Every group that was ever seen. struct triage in catalog.h explains the columns.
CREATE TABLE IF NOT EXISTS groups (
    signature TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    resolved_in TEXT NOT NULL,
    resolved_after TEXT NOT NULL,
    regressed_in TEXT NOT NULL,
    note TEXT NOT NULL,
    merged_into TEXT NOT NULL,
    moved_to TEXT NOT NULL,
    status_time INTEGER NOT NULL,
    note_time INTEGER NOT NULL
) WITHOUT ROWID;

-- Each report's last group, from which a move is noticed even when the index is new.
CREATE TABLE IF NOT EXISTS members (id TEXT PRIMARY KEY, signature TEXT NOT NULL) WITHOUT ROWID;

-- Repeats that were dropped to make room, counted by the hour.
CREATE TABLE IF NOT EXISTS dropped (
    signature TEXT NOT NULL,
    product TEXT NOT NULL,
    version TEXT NOT NULL,
    hour INTEGER NOT NULL,
    time INTEGER NOT NULL, -- of one of them
    count INTEGER NOT NULL,
    PRIMARY KEY (signature, product, version, hour)
) WITHOUT ROWID;

-- What the webhook has yet to deliver.
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, -- 'new' or 'regressed'
    signature TEXT NOT NULL,
    title TEXT NOT NULL,
    product TEXT NOT NULL,
    version TEXT NOT NULL
);
