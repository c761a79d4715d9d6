-- Schema 3: stock and orders in an application's tables.

-- A pool's `source` is the application's table that it is in. `table_rows` has the rows of those that orders have.
ALTER TABLE pools ADD COLUMN source TEXT;
CREATE TABLE table_rows (
    id TEXT NOT NULL,
    pool TEXT NOT NULL,
    state TEXT NOT NULL,
    order_id TEXT NOT NULL,
    image TEXT,
    found TEXT,
    disturbed BIGINT NOT NULL,
    PRIMARY KEY (id, pool)
);
CREATE INDEX table_rows_disturbed ON table_rows (pool, id) WHERE disturbed = 1;

-- The backlog has the orders that a mirror must write again, after a turn that has left no entry in the journal.
ALTER TABLE mirrors ADD COLUMN of_orders BIGINT NOT NULL DEFAULT 0;
CREATE TABLE mirrored_columns (name TEXT NOT NULL, filled TEXT NOT NULL, collection TEXT, PRIMARY KEY (name, filled));
CREATE TABLE mirror_backlog (name TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (name, key));
