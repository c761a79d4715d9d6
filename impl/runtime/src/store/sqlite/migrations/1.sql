-- Every service has these tables, and uses those of its roles. PostgreSQL gets the same text with its own words for
-- the types: see `schema.rs`.
--
-- A `revision` counts a row's commits. A commit names the revision that it loaded, and fails at any other.
-- Times are milliseconds since the Unix epoch. A `due` is an armed timer.
-- A journal has one row for each turn that changed something. Its `seq` rises in the order of commits.

-- For each bucket of a collection, the XOR of its keys' terms. `side` is 'owner' or 'replica'.
CREATE TABLE digests (
    side TEXT NOT NULL, collection TEXT NOT NULL, bucket BIGINT NOT NULL, digest BIGINT NOT NULL,
    PRIMARY KEY (side, collection, bucket)
) WITHOUT ROWID;

-- Owner. A NULL value is a delete.
CREATE TABLE records (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, value TEXT, bucket BIGINT NOT NULL,
    PRIMARY KEY (collection, key)
);
CREATE TABLE outbox (
    collection TEXT NOT NULL, key TEXT NOT NULL, version BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
) WITHOUT ROWID;
CREATE TABLE owner_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    condition TEXT NOT NULL, value TEXT, outcome TEXT NOT NULL, version BIGINT NOT NULL
);
CREATE UNIQUE INDEX owner_versions ON owner_journal (collection, key, version);

-- Replica. Values are in the journal alone: a key's history is its rows there up to `version`, and the `parked`
-- ones are those beyond. The key '' stands for events in which no key can be read.
CREATE TABLE replicas (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT, fingerprint BIGINT, parked BIGINT NOT NULL, bucket BIGINT,
    PRIMARY KEY (collection, key)
) WITHOUT ROWID;
CREATE INDEX replica_gaps ON replicas (collection, key) WHERE parked > 0;
CREATE TABLE dead_letters (
    id TEXT PRIMARY KEY, collection TEXT NOT NULL, key TEXT NOT NULL, letter TEXT NOT NULL,
    at BIGINT NOT NULL, reason TEXT NOT NULL, payload BLOB NOT NULL
);
CREATE INDEX dead_letter_keys ON dead_letters (collection, key);
-- The input is an event (`version`, `fingerprint`, `value`) or names a `letter`. A turn that applied its event
-- applied every version `through` this one.
CREATE TABLE replica_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    version BIGINT, fingerprint BIGINT, value TEXT, letter TEXT, outcome TEXT NOT NULL, through BIGINT
);
CREATE UNIQUE INDEX replica_versions ON replica_journal (collection, key, version);

-- Coordinator. Rows lie in the order of their creation, so the ones in flight share a few pages whatever their ids.
CREATE TABLE orders (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL,
    phase TEXT NOT NULL, due BIGINT, reason TEXT, parts TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, placement TEXT
);
CREATE INDEX orders_due ON orders (due) WHERE due IS NOT NULL;
CREATE INDEX orders_aborted ON orders (seq) WHERE phase = 'aborted';
-- `phase` is the order's after the turn, and `entered` is 1 where the turn changed it.
CREATE TABLE order_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, order_id TEXT NOT NULL, created_at BIGINT NOT NULL,
    signal TEXT NOT NULL, outcome TEXT NOT NULL, phase TEXT NOT NULL, entered BIGINT NOT NULL
);
CREATE INDEX order_steps ON order_journal (created_at, order_id);

-- Participant. A pool's revision guards its units. The pool '' has none, and guards the absence of pools.
CREATE TABLE pools (
    name TEXT PRIMARY KEY, revision BIGINT NOT NULL, stocked BIGINT NOT NULL, retired BIGINT NOT NULL,
    free BIGINT NOT NULL, held BIGINT NOT NULL, assigned BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
CREATE INDEX units_free ON units (pool, id) WHERE state = 'free';
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
);
CREATE INDEX holds_due ON holds (due) WHERE due IS NOT NULL;
CREATE TABLE stock_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, signal TEXT NOT NULL, outcome TEXT NOT NULL
);
