BEGIN TRANSACTION;
CREATE TABLE dead_letters (
    id TEXT PRIMARY KEY, collection TEXT NOT NULL, key TEXT NOT NULL, letter TEXT NOT NULL,
    at BIGINT NOT NULL, reason TEXT NOT NULL, payload BLOB NOT NULL
);
CREATE TABLE digests (
    side TEXT NOT NULL, collection TEXT NOT NULL, bucket BIGINT NOT NULL, digest BIGINT NOT NULL,
    PRIMARY KEY (side, collection, bucket)
) WITHOUT ROWID;
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
);
INSERT INTO "holds" VALUES('plain',2,'assigned',NULL,'[{"pool":"burger","units":["b00"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842355904);
INSERT INTO "holds" VALUES('quoted',2,'assigned',NULL,'[{"pool":"burger","units":["b01"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842355979);
INSERT INTO "holds" VALUES('greedy',2,'released',NULL,'[]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842356043);
INSERT INTO "holds" VALUES('no-such-pool',1,'released',NULL,'[]','salad','673fc75c28cc4079ba4c7a570449e26c',1798842356107);
INSERT INTO "holds" VALUES('expired',3,'released',NULL,'[]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842356171);
INSERT INTO "holds" VALUES('cancelled',2,'released',NULL,'[]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358276);
INSERT INTO "holds" VALUES('given-back',3,'returned',NULL,'[{"pool":"burger","units":["été"],"returned":["été"]},{"pool":"burger","units":["b02"],"returned":["b02"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358476);
INSERT INTO "holds" VALUES('partly-returned',3,'assigned',NULL,'[{"pool":"burger","units":["window","corner"],"returned":["corner"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358559);
INSERT INTO "holds" VALUES('held',1,'held',1798842359744,'[{"pool":"burger","units":["b02"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358744);
INSERT INTO "holds" VALUES('committing',1,'held',1798842359821,'[{"pool":"burger","units":["b03"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358821);
INSERT INTO "holds" VALUES('aborting',1,'held',1798842359923,'[{"pool":"burger","units":["b04"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358923);
INSERT INTO "holds" VALUES('expiring',1,'held',1798842359988,'[{"pool":"burger","units":["b05"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358988);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(1,'e4ccb2e0593a419aade230becec7e1c6','store',0);
CREATE TABLE order_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, order_id TEXT NOT NULL, created_at BIGINT NOT NULL,
    signal TEXT NOT NULL, outcome TEXT NOT NULL, phase TEXT NOT NULL, entered BIGINT NOT NULL
);
CREATE TABLE orders (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL,
    phase TEXT NOT NULL, due BIGINT, reason TEXT, parts TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, placement TEXT
);
CREATE TABLE outbox (
    collection TEXT NOT NULL, key TEXT NOT NULL, version BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (collection, key, version)
) WITHOUT ROWID;
CREATE TABLE owner_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    condition TEXT NOT NULL, value TEXT, outcome TEXT NOT NULL, version BIGINT NOT NULL
);
CREATE TABLE pools (
    name TEXT PRIMARY KEY, revision BIGINT NOT NULL, stocked BIGINT NOT NULL, retired BIGINT NOT NULL,
    free BIGINT NOT NULL, held BIGINT NOT NULL, assigned BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO "pools" VALUES('',2,0,0,0,0,0);
INSERT INTO "pools" VALUES('burger',22,33,1,25,4,3);
CREATE TABLE records (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, value TEXT, bucket BIGINT NOT NULL,
    PRIMARY KEY (collection, key)
);
CREATE TABLE replica_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    version BIGINT, fingerprint BIGINT, value TEXT, letter TEXT, outcome TEXT NOT NULL, through BIGINT
);
CREATE TABLE replicas (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT, fingerprint BIGINT, parked BIGINT NOT NULL, bucket BIGINT,
    PRIMARY KEY (collection, key)
) WITHOUT ROWID;
CREATE TABLE stock_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, signal TEXT NOT NULL, outcome TEXT NOT NULL
);
INSERT INTO "stock_journal" VALUES(1,1798842355877,'{"add":["burger",["b00","b01","b02","b03","b04","b05","b06","b07","b08","b09","b10","b11","b12","b13","b14","b15","b16","b17","b18","b19","b20","b21","b22","b23","b24","b25","b26","b27","b28","b29","window","corner","été"]]}','added');
INSERT INTO "stock_journal" VALUES(2,1798842355904,'{"request":{"v":1,"order":"plain","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(3,1798842355922,'{"request":{"v":1,"order":"plain","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(4,1798842355979,'{"request":{"v":1,"order":"quoted","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(5,1798842355993,'{"request":{"v":1,"order":"quoted","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(6,1798842356043,'{"request":{"v":1,"order":"greedy","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(7,1798842356056,'{"request":{"v":1,"order":"greedy","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"abort"}}','released');
INSERT INTO "stock_journal" VALUES(8,1798842356107,'{"request":{"v":1,"order":"no-such-pool","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"salad","quantity":1}]}}','refused');
INSERT INTO "stock_journal" VALUES(9,1798842356171,'{"request":{"v":1,"order":"expired","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(10,1798842358228,'{"request":{"v":1,"order":"expired","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"abort"}}','released');
INSERT INTO "stock_journal" VALUES(11,1798842358276,'{"request":{"v":1,"order":"cancelled","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}','held');
INSERT INTO "stock_journal" VALUES(12,1798842358353,'{"request":{"v":1,"order":"cancelled","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"abort"}}','released');
INSERT INTO "stock_journal" VALUES(13,1798842358476,'{"request":{"v":1,"order":"given-back","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1,"units":["été"]},{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(14,1798842358486,'{"request":{"v":1,"order":"given-back","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(15,1798842358548,'{"return":{"order":"given-back","units":null,"retire":false}}','returned');
INSERT INTO "stock_journal" VALUES(16,1798842358559,'{"request":{"v":1,"order":"partly-returned","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}','held');
INSERT INTO "stock_journal" VALUES(17,1798842358572,'{"request":{"v":1,"order":"partly-returned","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(18,1798842358619,'{"return":{"order":"partly-returned","units":["corner"],"retire":true}}','returned');
INSERT INTO "stock_journal" VALUES(19,1798842358637,'{"retire":["burger","b00"]}','retiring');
INSERT INTO "stock_journal" VALUES(20,1798842358744,'{"request":{"v":1,"order":"held","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(21,1798842358821,'{"request":{"v":1,"order":"committing","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(22,1798842358923,'{"request":{"v":1,"order":"aborting","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(23,1798842358988,'{"request":{"v":1,"order":"expiring","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held');
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
INSERT INTO "units" VALUES('burger','b00','assigned','plain',1);
INSERT INTO "units" VALUES('burger','b01','assigned','quoted',0);
INSERT INTO "units" VALUES('burger','b02','held','held',0);
INSERT INTO "units" VALUES('burger','b03','held','committing',0);
INSERT INTO "units" VALUES('burger','b04','held','aborting',0);
INSERT INTO "units" VALUES('burger','b05','held','expiring',0);
INSERT INTO "units" VALUES('burger','b06','free',NULL,0);
INSERT INTO "units" VALUES('burger','b07','free',NULL,0);
INSERT INTO "units" VALUES('burger','b08','free',NULL,0);
INSERT INTO "units" VALUES('burger','b09','free',NULL,0);
INSERT INTO "units" VALUES('burger','b10','free',NULL,0);
INSERT INTO "units" VALUES('burger','b11','free',NULL,0);
INSERT INTO "units" VALUES('burger','b12','free',NULL,0);
INSERT INTO "units" VALUES('burger','b13','free',NULL,0);
INSERT INTO "units" VALUES('burger','b14','free',NULL,0);
INSERT INTO "units" VALUES('burger','b15','free',NULL,0);
INSERT INTO "units" VALUES('burger','b16','free',NULL,0);
INSERT INTO "units" VALUES('burger','b17','free',NULL,0);
INSERT INTO "units" VALUES('burger','b18','free',NULL,0);
INSERT INTO "units" VALUES('burger','b19','free',NULL,0);
INSERT INTO "units" VALUES('burger','b20','free',NULL,0);
INSERT INTO "units" VALUES('burger','b21','free',NULL,0);
INSERT INTO "units" VALUES('burger','b22','free',NULL,0);
INSERT INTO "units" VALUES('burger','b23','free',NULL,0);
INSERT INTO "units" VALUES('burger','b24','free',NULL,0);
INSERT INTO "units" VALUES('burger','b25','free',NULL,0);
INSERT INTO "units" VALUES('burger','b26','free',NULL,0);
INSERT INTO "units" VALUES('burger','b27','free',NULL,0);
INSERT INTO "units" VALUES('burger','b28','free',NULL,0);
INSERT INTO "units" VALUES('burger','b29','free',NULL,0);
INSERT INTO "units" VALUES('burger','window','assigned','partly-returned',0);
INSERT INTO "units" VALUES('burger','été','free',NULL,0);
CREATE UNIQUE INDEX owner_versions ON owner_journal (collection, key, version);
CREATE INDEX replica_gaps ON replicas (collection, key) WHERE parked > 0;
CREATE INDEX dead_letter_keys ON dead_letters (collection, key);
CREATE UNIQUE INDEX replica_versions ON replica_journal (collection, key, version);
CREATE INDEX orders_due ON orders (due) WHERE due IS NOT NULL;
CREATE INDEX orders_aborted ON orders (seq) WHERE phase = 'aborted';
CREATE INDEX order_steps ON order_journal (created_at, order_id);
CREATE INDEX units_free ON units (pool, id) WHERE state = 'free';
CREATE INDEX holds_due ON holds (due) WHERE due IS NOT NULL;
COMMIT;
