-- Schema 3: stock and orders in an application's tables.

-- A pool's `source` is the application's table that it is in. `table_rows` has the rows of those that orders have.
ALTER TABLE pools ADD COLUMN source TEXT COLLATE "C";
CREATE TABLE table_rows (
    id TEXT COLLATE "C" NOT NULL,
    pool TEXT COLLATE "C" NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    order_id TEXT COLLATE "C" NOT NULL,
    image TEXT COLLATE "C",
    found TEXT COLLATE "C",
    disturbed BIGINT NOT NULL,
    PRIMARY KEY (id, pool)
);
CREATE INDEX table_rows_disturbed ON table_rows (pool, id) WHERE disturbed = 1;

-- The backlog has the orders that a mirror must write again, after a turn that has left no entry in the journal.
ALTER TABLE mirrors ADD COLUMN of_orders BIGINT NOT NULL DEFAULT 0;
CREATE TABLE mirror_backlog (name TEXT COLLATE "C" NOT NULL, key TEXT COLLATE "C" NOT NULL, PRIMARY KEY (name, key));
CREATE TABLE mirrored_columns (
    name TEXT COLLATE "C" NOT NULL, filled TEXT COLLATE "C" NOT NULL, collection TEXT COLLATE "C", PRIMARY KEY (name, filled)
);
ALTER TABLE table_rows ALTER image SET STATISTICS 0;
