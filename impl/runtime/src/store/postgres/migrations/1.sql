-- The tables of schema 1. SQLite's migration of this number explains them.
-- Text sorts by its bytes, as in SQLite, since the order of ids picks units and pages lists.

CREATE TABLE digests (
    side TEXT COLLATE "C" NOT NULL,
    collection TEXT COLLATE "C" NOT NULL,
    bucket BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    PRIMARY KEY (side, collection, bucket)
);

CREATE TABLE records (
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    version BIGINT NOT NULL,
    value TEXT COLLATE "C",
    bucket BIGINT NOT NULL,
    PRIMARY KEY (collection, key)
);
CREATE TABLE outbox (
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    version BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
);
CREATE TABLE owner_journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    condition TEXT COLLATE "C" NOT NULL,
    value TEXT COLLATE "C",
    outcome TEXT COLLATE "C" NOT NULL,
    version BIGINT NOT NULL
);
CREATE UNIQUE INDEX owner_versions ON owner_journal (collection, key, version);

CREATE TABLE replicas (
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    version BIGINT,
    fingerprint BIGINT,
    parked BIGINT NOT NULL,
    bucket BIGINT,
    PRIMARY KEY (collection, key)
);
CREATE INDEX replica_gaps ON replicas (collection, key) WHERE parked > 0;
CREATE TABLE dead_letters (
    id TEXT COLLATE "C" PRIMARY KEY,
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    letter TEXT COLLATE "C" NOT NULL,
    at BIGINT NOT NULL,
    reason TEXT COLLATE "C" NOT NULL,
    payload BYTEA NOT NULL
);
CREATE INDEX dead_letter_keys ON dead_letters (collection, key);
CREATE TABLE replica_journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    collection TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    version BIGINT,
    fingerprint BIGINT,
    value TEXT COLLATE "C",
    letter TEXT COLLATE "C",
    outcome TEXT COLLATE "C" NOT NULL,
    through BIGINT
);
CREATE UNIQUE INDEX replica_versions ON replica_journal (collection, key, version);

CREATE TABLE orders (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT COLLATE "C" NOT NULL UNIQUE,
    revision BIGINT NOT NULL,
    phase TEXT COLLATE "C" NOT NULL,
    due BIGINT,
    reason TEXT COLLATE "C",
    parts TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    placement TEXT COLLATE "C"
);
CREATE INDEX orders_due ON orders (due) WHERE due IS NOT NULL;
CREATE INDEX orders_aborted ON orders (seq) WHERE phase = 'aborted';
CREATE TABLE order_journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    order_id TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    signal TEXT COLLATE "C" NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL,
    phase TEXT COLLATE "C" NOT NULL,
    entered BIGINT NOT NULL
);
CREATE INDEX order_steps ON order_journal (created_at, order_id);

CREATE TABLE pools (
    name TEXT COLLATE "C" PRIMARY KEY,
    revision BIGINT NOT NULL,
    stocked BIGINT NOT NULL,
    retired BIGINT NOT NULL,
    free BIGINT NOT NULL,
    held BIGINT NOT NULL,
    assigned BIGINT NOT NULL
);
CREATE TABLE units (
    pool TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    order_id TEXT COLLATE "C",
    retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
);
CREATE INDEX units_free ON units (pool, id) WHERE state = 'free';
CREATE TABLE holds (
    order_id TEXT COLLATE "C" PRIMARY KEY,
    revision BIGINT NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    due BIGINT,
    grants TEXT COLLATE "C" NOT NULL,
    refused TEXT COLLATE "C",
    coordinator TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX holds_due ON holds (due) WHERE due IS NOT NULL;
CREATE TABLE stock_journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at BIGINT NOT NULL,
    signal TEXT COLLATE "C" NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL
);
