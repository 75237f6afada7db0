-- index.sqlite remembers the analysis of each report, so that a restart need not repeat it. It
-- holds nothing that the store does not, and is built again whenever this text changes.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE reports (
    id TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL, -- below the store's root
    size INTEGER NOT NULL, -- with its companions
    time INTEGER NOT NULL, -- of the crash, in seconds since 1970
    product TEXT NOT NULL,
    version TEXT NOT NULL,
    terms TEXT,
    stack TEXT NOT NULL, -- a hash in stacks
    analyzed_at INTEGER NOT NULL, -- in nanoseconds since 1970
    inputs INTEGER NOT NULL -- a fingerprint of the symbols and rules that the analysis used
);

CREATE TABLE stacks (hash TEXT PRIMARY KEY, json TEXT NOT NULL);
