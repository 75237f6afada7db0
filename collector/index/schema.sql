-- The index holds nothing that the store does not. An index of another version is built anew.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE reports (
    id TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL, -- below the store's root
    size INTEGER NOT NULL, -- with its companions
    time INTEGER NOT NULL, -- of the crash, in seconds since 1970
    product TEXT NOT NULL,
    version TEXT NOT NULL,
    signature TEXT NOT NULL, -- its group, which lies within one product
    title TEXT NOT NULL,
    analyzed INTEGER NOT NULL
);
CREATE INDEX reports_by_time ON reports (time, product, version);
CREATE INDEX reports_by_group ON reports (signature, time, version);
CREATE INDEX reports_waiting ON reports (analyzed) WHERE analyzed = 0;

-- What the list of groups shows, counted ahead so that it need not read every report.
CREATE TABLE tallies (
    signature TEXT NOT NULL,
    version TEXT NOT NULL,
    product TEXT NOT NULL,
    title TEXT NOT NULL,
    count INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    PRIMARY KEY (signature, version)
) WITHOUT ROWID;
CREATE INDEX tallies_by_release ON tallies (product, version, count);

-- The same over all versions.
CREATE TABLE group_tallies (
    signature TEXT PRIMARY KEY,
    product TEXT NOT NULL,
    title TEXT NOT NULL,
    count INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
) WITHOUT ROWID;

-- A report moves to another group by INSERT OR REPLACE, which fires both triggers.
CREATE TRIGGER tally_report AFTER INSERT ON reports BEGIN
    INSERT INTO tallies
    VALUES (new.signature, new.version, new.product, new.title, 1, new.time, new.time)
    ON CONFLICT (signature, version) DO UPDATE SET
        count = count + 1,
        first_seen = min(first_seen, new.time),
        last_seen = max(last_seen, new.time);
    INSERT INTO group_tallies VALUES (new.signature, new.product, new.title, 1, new.time, new.time)
    ON CONFLICT (signature) DO UPDATE SET
        count = count + 1,
        first_seen = min(first_seen, new.time),
        last_seen = max(last_seen, new.time);
END;

CREATE TRIGGER untally_report AFTER DELETE ON reports BEGIN
    DELETE FROM tallies WHERE signature = old.signature AND version = old.version AND count = 1;
    UPDATE tallies SET
        count = count - 1,
        first_seen = (SELECT min(time) FROM reports WHERE signature = old.signature
                      AND version = old.version AND time >= first_seen),
        last_seen = (SELECT max(time) FROM reports WHERE signature = old.signature
                     AND version = old.version AND time <= last_seen)
    WHERE signature = old.signature AND version = old.version;
    DELETE FROM group_tallies WHERE signature = old.signature AND count = 1;
    UPDATE group_tallies SET
        count = count - 1,
        first_seen = (SELECT min(time) FROM reports WHERE signature = old.signature),
        last_seen = (SELECT max(time) FROM reports WHERE signature = old.signature)
    WHERE signature = old.signature;
END;
