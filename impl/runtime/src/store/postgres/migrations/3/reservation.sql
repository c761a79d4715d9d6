-- Schema 3: reservation. SQLite's migration explains it.

ALTER TABLE order_journal ADD COLUMN actor TEXT COLLATE "C";
ALTER TABLE stock_journal ADD COLUMN actor TEXT COLLATE "C";

ALTER TABLE orders RENAME COLUMN reason TO stage;
ALTER TABLE orders RENAME COLUMN extras TO answers;
ALTER TABLE orders ADD COLUMN rebuilt_without TEXT COLLATE "C";
ALTER TABLE orders ADD COLUMN changes TEXT COLLATE "C";
ALTER TABLE orders ADD COLUMN unreturned TEXT COLLATE "C";
ALTER TABLE orders ADD COLUMN pending BIGINT NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN quoting BIGINT NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN dispute TEXT COLLATE "C";
ALTER TABLE orders ADD COLUMN overruled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN recalled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN change BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN unreported BIGINT NOT NULL DEFAULT 0;

-- The program rewrites the JSON of orders, holds and their journals here.

ALTER TABLE holds DROP COLUMN remarks;
UPDATE holds SET due = 0 WHERE unreported = 1;
CREATE INDEX orders_quoting ON orders (seq) WHERE quoting = 1;
CREATE INDEX orders_disputed ON orders (dispute) WHERE dispute IS NOT NULL;

UPDATE order_journal SET signal = '"prune"', (order_id, phase) = (SELECT id, phase FROM order_tombstones ORDER BY id LIMIT 1)
    WHERE created_at = 0 AND order_id = '';

ALTER TABLE order_tombstones RENAME COLUMN phase TO ending;
ALTER TABLE order_tombstones ADD COLUMN erased_terms BIGINT;
ALTER TABLE order_tombstones ADD COLUMN overruled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE order_tombstones ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
UPDATE order_tombstones SET ending = 'returned' WHERE remarks LIKE '%"unreturned":%';
UPDATE order_tombstones SET overruled = 1 WHERE remarks LIKE '%"overruled":true%';
UPDATE order_tombstones SET erased = 1, erased_terms = terms WHERE remarks LIKE '%"erased":true%';
ALTER TABLE order_tombstones DROP COLUMN remarks;

CREATE TABLE pool_catalogue (id BIGINT PRIMARY KEY, revision BIGINT NOT NULL);
DELETE FROM pools WHERE name = '';

ALTER TABLE horizons ADD COLUMN migrated BIGINT NOT NULL DEFAULT 0;
INSERT INTO horizons (journal, scanned, gone, gone_version, since)
    SELECT 'order_journal', 0, 0, 0, at FROM order_journal WHERE seq = (SELECT min(seq) FROM order_journal) ON CONFLICT DO NOTHING;
UPDATE horizons SET migrated = (SELECT coalesce(max(seq), 0) FROM order_journal) WHERE journal = 'order_journal';
INSERT INTO horizons (journal, scanned, gone, gone_version, since)
    SELECT 'stock_journal', 0, 0, 0, at FROM stock_journal WHERE seq = (SELECT min(seq) FROM stock_journal) ON CONFLICT DO NOTHING;
UPDATE horizons SET migrated = (SELECT coalesce(max(seq), 0) FROM stock_journal) WHERE journal = 'stock_journal';

-- As in replication, no statistics are kept of values.
ALTER TABLE orders
    ALTER stage TYPE TEXT COLLATE "C", ALTER stage SET STATISTICS 0,
    ALTER placement TYPE TEXT COLLATE "C", ALTER placement SET STATISTICS 0,
    ALTER changes SET STATISTICS 0,
    ALTER answers TYPE TEXT COLLATE "C", ALTER answers SET STATISTICS 0;
ALTER TABLE order_journal
    ALTER signal TYPE TEXT COLLATE "C", ALTER signal SET STATISTICS 0;
ALTER TABLE order_tombstones
    ALTER terms TYPE BIGINT, ALTER terms SET STATISTICS 0;
