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
INSERT INTO "holds" VALUES('plain',2,'assigned',NULL,'[{"pool":"agents","units":["a00"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842355918);
INSERT INTO "holds" VALUES('quoted',2,'assigned',NULL,'[{"pool":"agents","units":["a01","a02"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842355988);
INSERT INTO "holds" VALUES('greedy',1,'released',NULL,'[]','agents','673fc75c28cc4079ba4c7a570449e26c',1798842356050);
INSERT INTO "holds" VALUES('expired',4,'released',NULL,'[]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842356181);
INSERT INTO "holds" VALUES('partly-returned',2,'assigned',NULL,'[{"pool":"agents","units":["a03"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358567);
INSERT INTO "holds" VALUES('held',1,'held',1798842359751,'[{"pool":"agents","units":["a04"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358751);
INSERT INTO "holds" VALUES('committing',1,'held',1798842359835,'[{"pool":"agents","units":["a05"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358835);
INSERT INTO "holds" VALUES('aborting',1,'held',1798842359933,'[{"pool":"agents","units":["a06"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358933);
INSERT INTO "holds" VALUES('expiring',1,'held',1798842359995,'[{"pool":"agents","units":["a07"]}]',NULL,'673fc75c28cc4079ba4c7a570449e26c',1798842358995);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(1,'2009ab88df4f404b8ad652be288b6659','delivery',0);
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
INSERT INTO "pools" VALUES('',1,0,0,0,0,0);
INSERT INTO "pools" VALUES('agents',15,30,1,21,4,4);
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
INSERT INTO "stock_journal" VALUES(1,1798842355889,'{"add":["agents",["a00","a01","a02","a03","a04","a05","a06","a07","a08","a09","a10","a11","a12","a13","a14","a15","a16","a17","a18","a19","a20","a21","a22","a23","a24","a25","a26","a27","a28","a29"]]}','added');
INSERT INTO "stock_journal" VALUES(2,1798842355918,'{"request":{"v":1,"order":"plain","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(3,1798842355922,'{"request":{"v":1,"order":"plain","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(4,1798842355988,'{"request":{"v":1,"order":"quoted","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":2}]}}','held');
INSERT INTO "stock_journal" VALUES(5,1798842355993,'{"request":{"v":1,"order":"quoted","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(6,1798842356050,'{"request":{"v":1,"order":"greedy","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":99}]}}','refused');
INSERT INTO "stock_journal" VALUES(7,1798842356181,'{"request":{"v":1,"order":"expired","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(8,1798842358227,'{"ruling":{"v":1,"order":"expired","coordinator":"673fc75c28cc4079ba4c7a570449e26c","verdict":"abort"}}','released');
INSERT INTO "stock_journal" VALUES(9,1798842358567,'{"request":{"v":1,"order":"partly-returned","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(10,1798842358572,'{"request":{"v":1,"order":"partly-returned","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"commit"}}','assigned');
INSERT INTO "stock_journal" VALUES(11,1798842358643,'{"retire":["agents","a29"]}','retired');
INSERT INTO "stock_journal" VALUES(12,1798842358751,'{"request":{"v":1,"order":"held","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(13,1798842358835,'{"request":{"v":1,"order":"committing","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(14,1798842358933,'{"request":{"v":1,"order":"aborting","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
INSERT INTO "stock_journal" VALUES(15,1798842358995,'{"request":{"v":1,"order":"expiring","coordinator":"673fc75c28cc4079ba4c7a570449e26c","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held');
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
INSERT INTO "units" VALUES('agents','a00','assigned','plain',0);
INSERT INTO "units" VALUES('agents','a01','assigned','quoted',0);
INSERT INTO "units" VALUES('agents','a02','assigned','quoted',0);
INSERT INTO "units" VALUES('agents','a03','assigned','partly-returned',0);
INSERT INTO "units" VALUES('agents','a04','held','held',0);
INSERT INTO "units" VALUES('agents','a05','held','committing',0);
INSERT INTO "units" VALUES('agents','a06','held','aborting',0);
INSERT INTO "units" VALUES('agents','a07','held','expiring',0);
INSERT INTO "units" VALUES('agents','a08','free',NULL,0);
INSERT INTO "units" VALUES('agents','a09','free',NULL,0);
INSERT INTO "units" VALUES('agents','a10','free',NULL,0);
INSERT INTO "units" VALUES('agents','a11','free',NULL,0);
INSERT INTO "units" VALUES('agents','a12','free',NULL,0);
INSERT INTO "units" VALUES('agents','a13','free',NULL,0);
INSERT INTO "units" VALUES('agents','a14','free',NULL,0);
INSERT INTO "units" VALUES('agents','a15','free',NULL,0);
INSERT INTO "units" VALUES('agents','a16','free',NULL,0);
INSERT INTO "units" VALUES('agents','a17','free',NULL,0);
INSERT INTO "units" VALUES('agents','a18','free',NULL,0);
INSERT INTO "units" VALUES('agents','a19','free',NULL,0);
INSERT INTO "units" VALUES('agents','a20','free',NULL,0);
INSERT INTO "units" VALUES('agents','a21','free',NULL,0);
INSERT INTO "units" VALUES('agents','a22','free',NULL,0);
INSERT INTO "units" VALUES('agents','a23','free',NULL,0);
INSERT INTO "units" VALUES('agents','a24','free',NULL,0);
INSERT INTO "units" VALUES('agents','a25','free',NULL,0);
INSERT INTO "units" VALUES('agents','a26','free',NULL,0);
INSERT INTO "units" VALUES('agents','a27','free',NULL,0);
INSERT INTO "units" VALUES('agents','a28','free',NULL,0);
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
