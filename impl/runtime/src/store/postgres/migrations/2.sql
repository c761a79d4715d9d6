-- Lists. Changing the type rewrites the table; an UPDATE would leave its old rows in the new index.
ALTER TABLE records ADD COLUMN live BIGINT NOT NULL DEFAULT 1;
ALTER TABLE records ALTER COLUMN live TYPE BIGINT USING (value IS NOT NULL)::int;
CREATE INDEX records_live ON records (collection, key) WHERE live = 1;
ALTER TABLE replicas ADD COLUMN live BIGINT NOT NULL DEFAULT 1;
ALTER TABLE replicas ALTER COLUMN live TYPE BIGINT USING coalesce(fingerprint <> 3244421341483603138, false)::int;
CREATE INDEX replicas_live ON replicas (collection, key) WHERE live = 1;
CREATE INDEX replica_changes ON replica_journal (seq) WHERE through IS NOT NULL;
CREATE INDEX orders_committed ON orders (seq) WHERE phase = 'committed';
CREATE INDEX orders_unfinished ON orders (phase, (seq + 0)) WHERE due IS NOT NULL;
CREATE INDEX holds_undecided ON holds (order_id) WHERE state = 'held';

-- A participant's history of an order. `created_at` is the hold's, so new entries share the index's last few pages.
ALTER TABLE stock_journal ADD COLUMN order_id TEXT COLLATE "C", ADD COLUMN created_at BIGINT;
UPDATE stock_journal SET order_id = holds.order_id, created_at = holds.created_at FROM holds
    WHERE holds.order_id = coalesce(
        signal::json #>> '{request,order}', signal::json #>> '{ruling,order}', signal::json #>> '{return,order}',
        signal::json ->> 'free');
CREATE INDEX hold_steps ON stock_journal (created_at, order_id);

CREATE TABLE peers (
    role TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    database_id TEXT COLLATE "C",
    PRIMARY KEY (role, name)
);
CREATE TABLE peer_journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    role TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    input TEXT COLLATE "C" NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL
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

-- Every row of the queue soon dies. Shortening its file would lock the application's writers out.
CREATE TABLE capture_queue (
    seq BIGINT GENERATED ALWAYS AS IDENTITY,
    collection TEXT COLLATE "C" NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C",
    value TEXT COLLATE "C",
    at BIGINT NOT NULL DEFAULT date_part('epoch', clock_timestamp()) * 1000,
    PRIMARY KEY (collection, seq)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE TABLE captures (
    collection TEXT COLLATE "C" PRIMARY KEY,
    revision BIGINT NOT NULL,
    shape TEXT COLLATE "C" NOT NULL,
    snapshot TEXT COLLATE "C" NOT NULL
);

CREATE TABLE mirrors (
    name TEXT COLLATE "C" PRIMARY KEY,
    source TEXT COLLATE "C" NOT NULL,
    identity TEXT COLLATE "C" NOT NULL,
    snapshot TEXT COLLATE "C" NOT NULL,
    through BIGINT NOT NULL
);
CREATE TABLE mirror_refusals (
    name TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    reason TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (name, key)
);

ALTER TABLE orders ADD COLUMN extras TEXT COLLATE "C";
ALTER TABLE pools ADD COLUMN counted BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN remarks TEXT COLLATE "C";
CREATE TABLE adjustments (
    pool TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
);

CREATE TABLE horizons (
    journal TEXT COLLATE "C" PRIMARY KEY,
    scanned BIGINT NOT NULL,
    gone BIGINT NOT NULL,
    gone_version BIGINT NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT
);
CREATE TABLE order_tombstones (
    id TEXT COLLATE "C" PRIMARY KEY,
    phase TEXT COLLATE "C" NOT NULL,
    terms BIGINT,
    remarks TEXT COLLATE "C"
);
CREATE TABLE hold_tombstones (
    order_id TEXT COLLATE "C" PRIMARY KEY,
    state TEXT COLLATE "C" NOT NULL,
    coordinator TEXT COLLATE "C" NOT NULL,
    recalled BIGINT NOT NULL
);

ALTER TABLE records ADD COLUMN erased BIGINT;
ALTER TABLE owner_journal ADD COLUMN erased BIGINT;
ALTER TABLE replicas ADD COLUMN erased BIGINT;
ALTER TABLE replica_journal ADD COLUMN erased BIGINT;
CREATE TABLE erasures (
    side TEXT COLLATE "C" NOT NULL,
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    version BIGINT NOT NULL,
    at BIGINT NOT NULL,
    scrubbed BIGINT NOT NULL,
    receipts TEXT COLLATE "C" NOT NULL,
    complete BIGINT NOT NULL,
    PRIMARY KEY (side, collection, key)
);
CREATE INDEX erasures_incomplete ON erasures (at) WHERE complete = 0;

ALTER TABLE replicas ADD COLUMN entry BIGINT;
ALTER TABLE replicas ADD COLUMN recent BYTEA;
CREATE TABLE replica_index (
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    version BIGINT NOT NULL,
    entry BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
);
INSERT INTO replica_index SELECT collection, key, version, seq FROM replica_journal WHERE version IS NOT NULL
    ORDER BY collection, key, version;
UPDATE replicas SET entry = (
    SELECT entry FROM replica_index AS i
    WHERE i.collection = replicas.collection AND i.key = replicas.key AND i.version = replicas.version);
DROP INDEX replica_versions;
CREATE INDEX replica_letters ON replica_journal (collection, key) WHERE letter IS NOT NULL;
