-- Lists. Each has an index that holds only the rows that it shows, in its order, so that a page costs a page.
-- `live` is 1 while a key has a value. It is written only when it changes, so most writes leave its index alone.
ALTER TABLE records ADD COLUMN live BIGINT NOT NULL DEFAULT 1;
UPDATE records SET live = 0 WHERE value IS NULL;
-- With `live` among its columns, the planner prefers such an index to the primary key.
CREATE INDEX records_live ON records (collection, live, key) WHERE live = 1;
ALTER TABLE replicas ADD COLUMN live BIGINT NOT NULL DEFAULT 1;
-- The number is the fingerprint of a delete.
UPDATE replicas SET live = 0 WHERE fingerprint IS NULL OR fingerprint = 3244421341483603138;
CREATE INDEX replicas_live ON replicas (collection, live, key) WHERE live = 1;
CREATE INDEX replica_changes ON replica_journal (seq) WHERE through IS NOT NULL;
CREATE INDEX orders_committed ON orders (seq) WHERE phase = 'committed';
CREATE INDEX orders_unfinished ON orders (phase, (seq + 0)) WHERE due IS NOT NULL;
CREATE INDEX holds_undecided ON holds (order_id) WHERE state = 'held';

-- A participant's history of an order. `created_at` is the hold's, so new entries share the index's last few pages.
ALTER TABLE stock_journal ADD COLUMN order_id TEXT;
ALTER TABLE stock_journal ADD COLUMN created_at BIGINT;
UPDATE stock_journal SET (order_id, created_at) = (
    SELECT order_id, created_at FROM holds WHERE holds.order_id = coalesce(
        signal ->> '$.request.order', signal ->> '$.ruling.order', signal ->> '$.return.order', signal ->> '$.free'))
    WHERE outcome NOT IN ('added', 'retired', 'retiring') AND json_valid(signal);
CREATE INDEX hold_steps ON stock_journal (created_at, order_id);

-- The database that this service has dealt with for each peer, and how firmly. `name` is a participant's, or an
-- owner's collection.
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
CREATE TABLE peer_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, role TEXT NOT NULL, name TEXT NOT NULL,
    input TEXT NOT NULL, outcome TEXT NOT NULL
);

-- A `chain` is a hash of a key's history up to a version. It is NULL for what was written without one. In a key's own
-- row, it holds for the version `chained`.
ALTER TABLE records ADD COLUMN chain BIGINT;
ALTER TABLE records ADD COLUMN chained BIGINT;
ALTER TABLE owner_journal ADD COLUMN chain BIGINT;
ALTER TABLE replicas ADD COLUMN chain BIGINT;
ALTER TABLE replicas ADD COLUMN chained BIGINT;
ALTER TABLE replica_journal ADD COLUMN chain BIGINT;

-- A copy from before databases were named is not provisional.
INSERT INTO peers (role, name, revision, state)
    SELECT DISTINCT 'owner', collection, 1, 'unnamed' FROM digests WHERE side = 'replica';
INSERT INTO peer_journal (at, role, name, input, outcome)
    SELECT 0, role, name, '{"direct":null}', 'accepted' FROM peers;

-- Capture, which only PostgreSQL fills. The application's transactions add to the queue, and the owner deletes from it.
-- `source` is the function that added a row: 'put', 'remove', or the hash of a trigger's definition.
CREATE TABLE capture_queue (
    seq INTEGER PRIMARY KEY, collection TEXT NOT NULL, source TEXT NOT NULL, key TEXT, value TEXT, at BIGINT NOT NULL
);
-- The revision guards a collection's part of the queue. `snapshot` is that of a table with this `shape`.
CREATE TABLE captures (
    collection TEXT PRIMARY KEY, revision BIGINT NOT NULL, shape TEXT NOT NULL, snapshot TEXT NOT NULL
) WITHOUT ROWID;

-- A mirror has each key that the replica's journal has applied `through` this entry, but for its refusals.
CREATE TABLE mirrors (
    name TEXT PRIMARY KEY, source TEXT NOT NULL, identity TEXT NOT NULL, snapshot TEXT NOT NULL, through BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE mirror_refusals (
    name TEXT NOT NULL, key TEXT NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (name, key)
) WITHOUT ROWID;

-- An order's `extras` are the amounts and data of its lines, and the data of its votes.
ALTER TABLE orders ADD COLUMN extras TEXT;
-- A counted pool has no units. Its `free` is below zero while it has a deficit, and its revision guards its adjustments.
ALTER TABLE pools ADD COLUMN counted BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN remarks TEXT;
CREATE TABLE adjustments (
    pool TEXT NOT NULL, id TEXT NOT NULL, amount BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;

-- Retention has dealt with a journal's entries through `scanned`. The last change that the feed has lost by it was
-- `gone_version` of the entry `gone`. The journal began at `since`, and has lost nothing later than `until`.
CREATE TABLE horizons (
    journal TEXT PRIMARY KEY, scanned BIGINT NOT NULL, gone BIGINT NOT NULL, gone_version BIGINT NOT NULL,
    since BIGINT NOT NULL, until BIGINT
) WITHOUT ROWID;
-- What is left of a pruned order, with a hash of its `terms`, and of a pruned hold. These stay for good.
CREATE TABLE order_tombstones (id TEXT PRIMARY KEY, phase TEXT NOT NULL, terms BIGINT, remarks TEXT) WITHOUT ROWID;
CREATE TABLE hold_tombstones (
    order_id TEXT PRIMARY KEY, state TEXT NOT NULL, coordinator TEXT NOT NULL, recalled BIGINT NOT NULL
) WITHOUT ROWID;

-- `erased` is the version that a key's last erasure added. No store keeps a version before it.
ALTER TABLE records ADD COLUMN erased BIGINT;
ALTER TABLE owner_journal ADD COLUMN erased BIGINT;
ALTER TABLE replicas ADD COLUMN erased BIGINT;
ALTER TABLE replica_journal ADD COLUMN erased BIGINT;
-- An erasure's work outside those tables. An owner scrubs its stream and collects the replicas' `receipts`. A replica
-- scrubs its quotes and waits for its mirrors.
CREATE TABLE erasures (
    side TEXT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, at BIGINT NOT NULL, scrubbed BIGINT NOT NULL, receipts TEXT NOT NULL,
    complete BIGINT NOT NULL,
    PRIMARY KEY (side, collection, key)
) WITHOUT ROWID;
CREATE INDEX erasures_incomplete ON erasures (at) WHERE complete = 0;

-- A key's `entry` in the journal is that of its `version`. Each stored version's entry is in the key's `recent`, a list
-- of (version, entry) in the postcard format, or else in `replica_index`.
ALTER TABLE replicas ADD COLUMN entry BIGINT;
ALTER TABLE replicas ADD COLUMN recent BLOB;
CREATE TABLE replica_index (
    collection TEXT NOT NULL, key TEXT NOT NULL, version BIGINT NOT NULL, entry BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
) WITHOUT ROWID;
INSERT INTO replica_index SELECT collection, key, version, seq FROM replica_journal WHERE version IS NOT NULL
    ORDER BY collection, key, version;
UPDATE replicas SET entry = (
    SELECT entry FROM replica_index AS i
    WHERE i.collection = replicas.collection AND i.key = replicas.key AND i.version = replicas.version);
DROP INDEX replica_versions;
CREATE INDEX replica_letters ON replica_journal (collection, key) WHERE letter IS NOT NULL;
