BEGIN TRANSACTION;
CREATE TABLE adjustments (
    pool TEXT NOT NULL, id TEXT NOT NULL, amount BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
CREATE TABLE capture_queue (
    seq INTEGER PRIMARY KEY, collection TEXT NOT NULL, source TEXT NOT NULL, key TEXT, value TEXT, at BIGINT NOT NULL
);
CREATE TABLE captures (
    collection TEXT PRIMARY KEY, revision BIGINT NOT NULL, shape TEXT NOT NULL, snapshot TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE dead_letters (
    id TEXT PRIMARY KEY, collection TEXT NOT NULL, key TEXT NOT NULL, letter TEXT NOT NULL,
    at BIGINT NOT NULL, reason TEXT NOT NULL, payload BLOB NOT NULL
);
CREATE TABLE digests (
    side TEXT NOT NULL, collection TEXT NOT NULL, bucket BIGINT NOT NULL, digest BIGINT NOT NULL,
    PRIMARY KEY (side, collection, bucket)
) WITHOUT ROWID;
INSERT INTO "digests" VALUES('owner','tickets',10,509610066281967314);
INSERT INTO "digests" VALUES('owner','tickets',32,4207927540620242743);
INSERT INTO "digests" VALUES('owner','tickets',47,7997483288901699829);
INSERT INTO "digests" VALUES('owner','tickets',153,8828074420211203079);
INSERT INTO "digests" VALUES('owner','tickets',209,4606874489420019918);
INSERT INTO "digests" VALUES('owner','tickets',229,3804061528276050325);
CREATE TABLE erasures (
    side TEXT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, at BIGINT NOT NULL, scrubbed BIGINT NOT NULL, receipts TEXT NOT NULL,
    complete BIGINT NOT NULL,
    PRIMARY KEY (side, collection, key)
) WITHOUT ROWID;
INSERT INTO "erasures" VALUES('owner','tickets','ada',1,3,1798844497302,1,'["orders"]',1);
INSERT INTO "erasures" VALUES('owner','tickets','bob',1,3,1798844497936,1,'["orders"]',1);
INSERT INTO "erasures" VALUES('owner','tickets','late',1,2,1798844499204,0,'[]',0);
CREATE TABLE hold_tombstones (
    order_id TEXT PRIMARY KEY, state TEXT NOT NULL, coordinator TEXT NOT NULL, recalled BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
, remarks TEXT);
CREATE TABLE horizons (
    journal TEXT PRIMARY KEY, scanned BIGINT NOT NULL, gone BIGINT NOT NULL, gone_version BIGINT NOT NULL,
    since BIGINT NOT NULL, until BIGINT
) WITHOUT ROWID;
INSERT INTO "horizons" VALUES('owner_journal',2,1,0,1798844479855,1798844479924);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(2,'b292bb068c084ef891aec50d494cd0c3','tickets',0);
CREATE TABLE mirror_refusals (
    name TEXT NOT NULL, key TEXT NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (name, key)
) WITHOUT ROWID;
CREATE TABLE mirrors (
    name TEXT PRIMARY KEY, source TEXT NOT NULL, identity TEXT NOT NULL, snapshot TEXT NOT NULL, through BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE order_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, order_id TEXT NOT NULL, created_at BIGINT NOT NULL,
    signal TEXT NOT NULL, outcome TEXT NOT NULL, phase TEXT NOT NULL, entered BIGINT NOT NULL
);
CREATE TABLE order_tombstones (id TEXT PRIMARY KEY, phase TEXT NOT NULL, terms BIGINT, remarks TEXT) WITHOUT ROWID;
CREATE TABLE orders (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL,
    phase TEXT NOT NULL, due BIGINT, reason TEXT, parts TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, placement TEXT
, extras TEXT);
CREATE TABLE outbox (
    collection TEXT NOT NULL, key TEXT NOT NULL, version BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
) WITHOUT ROWID;
INSERT INTO "outbox" VALUES('tickets','CZQ',3,1798844499158);
INSERT INTO "outbox" VALUES('tickets','late',2,1798844499204);
CREATE TABLE owner_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    condition TEXT NOT NULL, value TEXT, outcome TEXT NOT NULL, version BIGINT NOT NULL
, chain BIGINT, erased BIGINT);
INSERT INTO "owner_journal" VALUES(2,1798844479924,'tickets','CZQ','"any"','{"price":50}','kept',2,-3763594911298839405,NULL);
INSERT INTO "owner_journal" VALUES(5,1798844496526,'tickets','été/1','"any"','{"price":1}','created',1,3211590477637656793,NULL);
INSERT INTO "owner_journal" VALUES(6,1798844496605,'tickets','été/1','"any"',NULL,'deleted',2,-2806110514895320361,NULL);
INSERT INTO "owner_journal" VALUES(9,1798844497302,'tickets','ada','"any"',NULL,'kept',3,-7202484242384900751,3);
INSERT INTO "owner_journal" VALUES(10,1798844497936,'tickets','bob','"any"',NULL,'kept',3,1900918921207976390,3);
INSERT INTO "owner_journal" VALUES(11,1798844498364,'tickets','bob','"any"','{"phone":5}','created',4,-737458436251485772,3);
INSERT INTO "owner_journal" VALUES(12,1798844498432,'tickets','nul','"any"','"\u0000"','created',1,2052541322339807655,NULL);
INSERT INTO "owner_journal" VALUES(14,1798844499158,'tickets','CZQ','"any"','{"price":100}','updated',3,2157535156650803131,NULL);
INSERT INTO "owner_journal" VALUES(15,1798844499204,'tickets','late','"any"',NULL,'kept',2,-2934259639102058947,2);
CREATE TABLE peer_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, role TEXT NOT NULL, name TEXT NOT NULL,
    input TEXT NOT NULL, outcome TEXT NOT NULL
);
INSERT INTO "peer_journal" VALUES(1,1798844490212,'own','','{"replace":"b292bb068c084ef891aec50d494cd0c3"}','replaced');
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
INSERT INTO "peers" VALUES('own','',1,'pinned','b292bb068c084ef891aec50d494cd0c3');
CREATE TABLE pools (
    name TEXT PRIMARY KEY, revision BIGINT NOT NULL, stocked BIGINT NOT NULL, retired BIGINT NOT NULL,
    free BIGINT NOT NULL, held BIGINT NOT NULL, assigned BIGINT NOT NULL
, counted BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE records (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, value TEXT, bucket BIGINT NOT NULL, live BIGINT NOT NULL DEFAULT 1, chain BIGINT, chained BIGINT, erased BIGINT,
    PRIMARY KEY (collection, key)
);
INSERT INTO "records" VALUES('tickets','CZQ',3,3,'{"price":100}',153,1,2157535156650803131,3,NULL);
INSERT INTO "records" VALUES('tickets','bob',3,4,'{"phone":5}',229,1,-737458436251485772,4,3);
INSERT INTO "records" VALUES('tickets','été/1',2,2,NULL,10,0,-2806110514895320361,2,NULL);
INSERT INTO "records" VALUES('tickets','ada',3,3,NULL,47,0,-7202484242384900751,3,3);
INSERT INTO "records" VALUES('tickets','nul',1,1,'"\u0000"',32,1,2052541322339807655,1,NULL);
INSERT INTO "records" VALUES('tickets','late',2,2,NULL,209,0,-2934259639102058947,2,2);
CREATE TABLE replica_index (
    collection TEXT NOT NULL, key TEXT NOT NULL, version BIGINT NOT NULL, entry BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
) WITHOUT ROWID;
CREATE TABLE replica_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    version BIGINT, fingerprint BIGINT, value TEXT, letter TEXT, outcome TEXT NOT NULL, through BIGINT
, chain BIGINT, erased BIGINT);
CREATE TABLE replicas (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT, fingerprint BIGINT, parked BIGINT NOT NULL, bucket BIGINT, live BIGINT NOT NULL DEFAULT 1, chain BIGINT, chained BIGINT, erased BIGINT, entry BIGINT, recent BLOB,
    PRIMARY KEY (collection, key)
) WITHOUT ROWID;
CREATE TABLE stock_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, signal TEXT NOT NULL, outcome TEXT NOT NULL
, order_id TEXT, created_at BIGINT);
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
CREATE UNIQUE INDEX owner_versions ON owner_journal (collection, key, version);
CREATE INDEX replica_gaps ON replicas (collection, key) WHERE parked > 0;
CREATE INDEX dead_letter_keys ON dead_letters (collection, key);
CREATE INDEX orders_due ON orders (due) WHERE due IS NOT NULL;
CREATE INDEX orders_aborted ON orders (seq) WHERE phase = 'aborted';
CREATE INDEX order_steps ON order_journal (created_at, order_id);
CREATE INDEX units_free ON units (pool, id) WHERE state = 'free';
CREATE INDEX holds_due ON holds (due) WHERE due IS NOT NULL;
CREATE INDEX records_live ON records (collection, live, key) WHERE live = 1;
CREATE INDEX replicas_live ON replicas (collection, live, key) WHERE live = 1;
CREATE INDEX replica_changes ON replica_journal (seq) WHERE through IS NOT NULL;
CREATE INDEX orders_committed ON orders (seq) WHERE phase = 'committed';
CREATE INDEX orders_unfinished ON orders (phase, (seq + 0)) WHERE due IS NOT NULL;
CREATE INDEX holds_undecided ON holds (order_id) WHERE state = 'held';
CREATE INDEX hold_steps ON stock_journal (created_at, order_id);
CREATE INDEX erasures_incomplete ON erasures (at) WHERE complete = 0;
CREATE INDEX replica_letters ON replica_journal (collection, key) WHERE letter IS NOT NULL;
COMMIT;
