-- Schema 3: reservation.

-- An entry's `actor` is the token that an operator's request came with.
ALTER TABLE order_journal ADD COLUMN actor TEXT;
ALTER TABLE stock_journal ADD COLUMN actor TEXT;

-- An order's `stage` has all that is true only there. `pending`, `dispute` and `quoting` are there to be queried.
ALTER TABLE orders RENAME COLUMN reason TO stage;
ALTER TABLE orders RENAME COLUMN extras TO answers;
ALTER TABLE orders ADD COLUMN rebuilt_without TEXT;
ALTER TABLE orders ADD COLUMN changes TEXT;
ALTER TABLE orders ADD COLUMN unreturned TEXT;
ALTER TABLE orders ADD COLUMN pending BIGINT NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN quoting BIGINT NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN dispute TEXT;
ALTER TABLE orders ADD COLUMN overruled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE orders ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
-- A hold is `recalled` once the coordinator has returned its order.
ALTER TABLE holds ADD COLUMN recalled BIGINT NOT NULL DEFAULT 0;
-- `change` is the revision of its latest change. It is `unreported` until the coordinator has heard of a return here.
ALTER TABLE holds ADD COLUMN change BIGINT NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN unreported BIGINT NOT NULL DEFAULT 0;

-- The program rewrites the JSON of orders, holds and their journals here.

ALTER TABLE holds DROP COLUMN remarks;
UPDATE holds SET due = 0 WHERE unreported = 1;
CREATE INDEX orders_quoting ON orders (seq) WHERE quoting = 1;
CREATE INDEX orders_disputed ON orders (dispute) WHERE dispute IS NOT NULL;

-- The entry that keeps the journal's numbers rising is that of a pruned order.
UPDATE order_journal SET signal = '"prune"', (order_id, phase) = (SELECT id, phase FROM order_tombstones ORDER BY id LIMIT 1)
    WHERE created_at = 0 AND order_id = '';

-- `erased_terms` is the hash of the terms without their values, which is all that an erasure leaves.
ALTER TABLE order_tombstones RENAME COLUMN phase TO ending;
ALTER TABLE order_tombstones ADD COLUMN erased_terms BIGINT;
ALTER TABLE order_tombstones ADD COLUMN overruled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE order_tombstones ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
UPDATE order_tombstones SET ending = 'returned' WHERE remarks LIKE '%"unreturned":%';
UPDATE order_tombstones SET overruled = 1 WHERE remarks LIKE '%"overruled":true%';
UPDATE order_tombstones SET erased = 1, erased_terms = terms WHERE remarks LIKE '%"erased":true%';
ALTER TABLE order_tombstones DROP COLUMN remarks;

-- The revision of this table's one row guards the absence of pools.
CREATE TABLE pool_catalogue (id BIGINT PRIMARY KEY, revision BIGINT NOT NULL);
DELETE FROM pools WHERE name = '';

-- Earlier releases have written a journal through the entry `migrated`. The audit judges the entries after it.
ALTER TABLE horizons ADD COLUMN migrated BIGINT NOT NULL DEFAULT 0;
INSERT INTO horizons (journal, scanned, gone, gone_version, since)
    SELECT 'order_journal', 0, 0, 0, at FROM order_journal WHERE seq = (SELECT min(seq) FROM order_journal) ON CONFLICT DO NOTHING;
UPDATE horizons SET migrated = (SELECT coalesce(max(seq), 0) FROM order_journal) WHERE journal = 'order_journal';
INSERT INTO horizons (journal, scanned, gone, gone_version, since)
    SELECT 'stock_journal', 0, 0, 0, at FROM stock_journal WHERE seq = (SELECT min(seq) FROM stock_journal) ON CONFLICT DO NOTHING;
UPDATE horizons SET migrated = (SELECT coalesce(max(seq), 0) FROM stock_journal) WHERE journal = 'stock_journal';
