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
CREATE TABLE erasures (
    side TEXT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, at BIGINT NOT NULL, scrubbed BIGINT NOT NULL, receipts TEXT NOT NULL,
    complete BIGINT NOT NULL,
    PRIMARY KEY (side, collection, key)
) WITHOUT ROWID;
CREATE TABLE hold_tombstones (
    order_id TEXT PRIMARY KEY, state TEXT NOT NULL, coordinator TEXT NOT NULL, recalled BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
, remarks TEXT);
INSERT INTO "holds" VALUES('old-plain',2,'assigned',NULL,'[{"pool":"agents","units":["a00"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844480030,NULL);
INSERT INTO "holds" VALUES('old-quoted',2,'assigned',NULL,'[{"pool":"agents","units":["a01","a02"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844480091,NULL);
INSERT INTO "holds" VALUES('old-greedy',1,'released',NULL,'[]','agents','20f76e1f7a8b4e6e91666b8ad08220d9',1798844480152,NULL);
INSERT INTO "holds" VALUES('old-expired',3,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844480274,NULL);
INSERT INTO "holds" VALUES('old-returned',3,'returned',NULL,'[{"pool":"agents","units":["a03"],"returned":["a03"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844485886,'{"recalled":true}');
INSERT INTO "holds" VALUES('confirmed-since',3,'assigned',NULL,'[{"pool":"agents","units":["a03"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844487272,NULL);
INSERT INTO "holds" VALUES('doubtful',13,'held',1798844500823,'[{"pool":"agents","units":["a04"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844487333,NULL);
INSERT INTO "holds" VALUES('rebuilt',2,'assigned',NULL,'[{"pool":"agents","units":["a05"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844488999,NULL);
INSERT INTO "holds" VALUES('rebuilt-aborted',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489063,NULL);
INSERT INTO "holds" VALUES('rebuilt-returned',3,'returned',NULL,'[{"pool":"agents","units":["a06"],"returned":["a06"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489186,'{"recalled":true}');
INSERT INTO "holds" VALUES('rebuilt-doubtful',12,'held',1798844502181,'[{"pool":"agents","units":["a06"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489311,NULL);
INSERT INTO "holds" VALUES('resolved-committed',2,'assigned',NULL,'[{"pool":"agents","units":["a07"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489369,NULL);
INSERT INTO "holds" VALUES('resolved-aborted',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489430,NULL);
INSERT INTO "holds" VALUES('hold-recovered',2,'assigned',NULL,'[{"pool":"agents","units":["a08"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489868,NULL);
INSERT INTO "holds" VALUES('plain',2,'assigned',NULL,'[{"pool":"agents","units":["a09"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490335,NULL);
INSERT INTO "holds" VALUES('quoted',2,'assigned',NULL,'[{"pool":"agents","units":["a10","a11"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490397,NULL);
INSERT INTO "holds" VALUES('greedy',1,'released',NULL,'[]','agents','20f76e1f7a8b4e6e91666b8ad08220d9',1798844490455,NULL);
INSERT INTO "holds" VALUES('expired',4,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490603,NULL);
INSERT INTO "holds" VALUES('returned',3,'returned',NULL,'[{"pool":"agents","units":["a12"],"returned":["a12"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496218,'{"recalled":true}');
INSERT INTO "holds" VALUES('partly-returned',2,'assigned',NULL,'[{"pool":"agents","units":["a12"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496456,NULL);
INSERT INTO "holds" VALUES('contradicted',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496795,NULL);
INSERT INTO "holds" VALUES('resolved-contradiction',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496942,NULL);
INSERT INTO "holds" VALUES('held',4,'held',1798844502494,'[{"pool":"agents","units":["a13"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498672,NULL);
INSERT INTO "holds" VALUES('committing',2,'held',1798844500823,'[{"pool":"agents","units":["a14"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498736,NULL);
INSERT INTO "holds" VALUES('aborting',3,'held',1798844502811,'[{"pool":"agents","units":["a15"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498811,NULL);
INSERT INTO "holds" VALUES('expiring',2,'held',1798844500931,'[{"pool":"agents","units":["a16"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498885,NULL);
INSERT INTO "holds" VALUES('returning',2,'assigned',NULL,'[{"pool":"agents","units":["a17"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844499048,NULL);
CREATE TABLE horizons (
    journal TEXT PRIMARY KEY, scanned BIGINT NOT NULL, gone BIGINT NOT NULL, gone_version BIGINT NOT NULL,
    since BIGINT NOT NULL, until BIGINT
) WITHOUT ROWID;
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(2,'0ca772bd4fab4ad589bb25fe903e512e','delivery',0);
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
CREATE TABLE owner_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    condition TEXT NOT NULL, value TEXT, outcome TEXT NOT NULL, version BIGINT NOT NULL
, chain BIGINT, erased BIGINT);
CREATE TABLE peer_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, role TEXT NOT NULL, name TEXT NOT NULL,
    input TEXT NOT NULL, outcome TEXT NOT NULL
);
INSERT INTO "peer_journal" VALUES(1,1798844480030,'coordinator','','{"direct":"20f76e1f7a8b4e6e91666b8ad08220d9"}','pinned');
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
INSERT INTO "peers" VALUES('coordinator','',1,'pinned','20f76e1f7a8b4e6e91666b8ad08220d9');
CREATE TABLE pools (
    name TEXT PRIMARY KEY, revision BIGINT NOT NULL, stocked BIGINT NOT NULL, retired BIGINT NOT NULL,
    free BIGINT NOT NULL, held BIGINT NOT NULL, assigned BIGINT NOT NULL
, counted BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "pools" VALUES('',1,0,0,0,0,0,0);
INSERT INTO "pools" VALUES('agents',51,30,1,11,6,12,0);
CREATE TABLE records (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, value TEXT, bucket BIGINT NOT NULL, live BIGINT NOT NULL DEFAULT 1, chain BIGINT, chained BIGINT, erased BIGINT,
    PRIMARY KEY (collection, key)
);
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
INSERT INTO "stock_journal" VALUES(1,1798844479991,'{"add":["agents",["a00","a01","a02","a03","a04","a05","a06","a07","a08","a09","a10","a11","a12","a13","a14","a15","a16","a17","a18","a19","a20","a21","a22","a23","a24","a25","a26","a27","a28","a29"]]}','added',NULL,NULL);
INSERT INTO "stock_journal" VALUES(2,1798844480030,'{"request":{"v":1,"order":"old-plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','old-plain',1798844480030);
INSERT INTO "stock_journal" VALUES(3,1798844480036,'{"request":{"v":1,"order":"old-plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-plain',1798844480030);
INSERT INTO "stock_journal" VALUES(4,1798844480091,'{"request":{"v":1,"order":"old-quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":2}]}}','held','old-quoted',1798844480091);
INSERT INTO "stock_journal" VALUES(5,1798844480094,'{"request":{"v":1,"order":"old-quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-quoted',1798844480091);
INSERT INTO "stock_journal" VALUES(6,1798844480152,'{"request":{"v":1,"order":"old-greedy","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":99}]}}','refused','old-greedy',1798844480152);
INSERT INTO "stock_journal" VALUES(7,1798844480274,'{"request":{"v":1,"order":"old-expired","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','old-expired',1798844480274);
INSERT INTO "stock_journal" VALUES(8,1798844482340,'{"request":{"v":1,"order":"old-expired","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','old-expired',1798844480274);
INSERT INTO "stock_journal" VALUES(9,1798844485886,'{"request":{"v":1,"order":"old-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','old-returned',1798844485886);
INSERT INTO "stock_journal" VALUES(10,1798844485897,'{"request":{"v":1,"order":"old-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-returned',1798844485886);
INSERT INTO "stock_journal" VALUES(11,1798844485946,'{"recall":["old-returned","20f76e1f7a8b4e6e91666b8ad08220d9"]}','returned','old-returned',1798844485886);
INSERT INTO "stock_journal" VALUES(12,1798844487272,'{"request":{"v":1,"order":"confirmed-since","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','confirmed-since',1798844487272);
INSERT INTO "stock_journal" VALUES(13,1798844487333,'{"request":{"v":1,"order":"doubtful","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','doubtful',1798844487333);
INSERT INTO "stock_journal" VALUES(14,1798844488913,'{"request":{"v":1,"order":"confirmed-since","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','confirmed-since',1798844487272);
INSERT INTO "stock_journal" VALUES(15,1798844488999,'{"request":{"v":1,"order":"rebuilt","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','rebuilt',1798844488999);
INSERT INTO "stock_journal" VALUES(16,1798844489002,'{"request":{"v":1,"order":"rebuilt","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','rebuilt',1798844488999);
INSERT INTO "stock_journal" VALUES(17,1798844489063,'{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','rebuilt-aborted',1798844489063);
INSERT INTO "stock_journal" VALUES(18,1798844489121,'{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','rebuilt-aborted',1798844489063);
INSERT INTO "stock_journal" VALUES(19,1798844489186,'{"request":{"v":1,"order":"rebuilt-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','rebuilt-returned',1798844489186);
INSERT INTO "stock_journal" VALUES(20,1798844489191,'{"request":{"v":1,"order":"rebuilt-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','rebuilt-returned',1798844489186);
INSERT INTO "stock_journal" VALUES(21,1798844489240,'{"recall":["rebuilt-returned","20f76e1f7a8b4e6e91666b8ad08220d9"]}','returned','rebuilt-returned',1798844489186);
INSERT INTO "stock_journal" VALUES(22,1798844489311,'{"request":{"v":1,"order":"rebuilt-doubtful","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','rebuilt-doubtful',1798844489311);
INSERT INTO "stock_journal" VALUES(23,1798844489369,'{"request":{"v":1,"order":"resolved-committed","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','resolved-committed',1798844489369);
INSERT INTO "stock_journal" VALUES(24,1798844489430,'{"request":{"v":1,"order":"resolved-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','resolved-aborted',1798844489430);
INSERT INTO "stock_journal" VALUES(25,1798844489666,'{"request":{"v":1,"order":"resolved-committed","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','resolved-committed',1798844489369);
INSERT INTO "stock_journal" VALUES(26,1798844489725,'{"request":{"v":1,"order":"resolved-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','resolved-aborted',1798844489430);
INSERT INTO "stock_journal" VALUES(27,1798844489868,'{"request":{"v":1,"order":"hold-recovered","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','hold-recovered',1798844489868);
INSERT INTO "stock_journal" VALUES(28,1798844489877,'{"request":{"v":1,"order":"hold-recovered","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','hold-recovered',1798844489868);
INSERT INTO "stock_journal" VALUES(29,1798844490335,'{"request":{"v":1,"order":"plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','plain',1798844490335);
INSERT INTO "stock_journal" VALUES(30,1798844490351,'{"request":{"v":1,"order":"plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','plain',1798844490335);
INSERT INTO "stock_journal" VALUES(31,1798844490397,'{"request":{"v":1,"order":"quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":2}]}}','held','quoted',1798844490397);
INSERT INTO "stock_journal" VALUES(32,1798844490400,'{"request":{"v":1,"order":"quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','quoted',1798844490397);
INSERT INTO "stock_journal" VALUES(33,1798844490455,'{"request":{"v":1,"order":"greedy","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":99}]}}','refused','greedy',1798844490455);
INSERT INTO "stock_journal" VALUES(34,1798844490603,'{"request":{"v":1,"order":"expired","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','expired',1798844490603);
INSERT INTO "stock_journal" VALUES(35,1798844492649,'{"ruling":{"v":1,"order":"expired","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","verdict":"abort"}}','released','expired',1798844490603);
INSERT INTO "stock_journal" VALUES(36,1798844496218,'{"request":{"v":1,"order":"returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','returned',1798844496218);
INSERT INTO "stock_journal" VALUES(37,1798844496248,'{"request":{"v":1,"order":"returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','returned',1798844496218);
INSERT INTO "stock_journal" VALUES(38,1798844496288,'{"recall":["returned","20f76e1f7a8b4e6e91666b8ad08220d9"]}','returned','returned',1798844496218);
INSERT INTO "stock_journal" VALUES(39,1798844496456,'{"request":{"v":1,"order":"partly-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','partly-returned',1798844496456);
INSERT INTO "stock_journal" VALUES(40,1798844496464,'{"request":{"v":1,"order":"partly-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','partly-returned',1798844496456);
INSERT INTO "stock_journal" VALUES(41,1798844496522,'{"retire":["agents","a29"]}','retired',NULL,NULL);
INSERT INTO "stock_journal" VALUES(42,1798844496795,'{"request":{"v":1,"order":"contradicted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','contradicted',1798844496795);
INSERT INTO "stock_journal" VALUES(43,1798844496845,'{"free":"contradicted"}','freed','contradicted',1798844496795);
INSERT INTO "stock_journal" VALUES(44,1798844496942,'{"request":{"v":1,"order":"resolved-contradiction","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','resolved-contradiction',1798844496942);
INSERT INTO "stock_journal" VALUES(45,1798844497002,'{"free":"resolved-contradiction"}','freed','resolved-contradiction',1798844496942);
INSERT INTO "stock_journal" VALUES(46,1798844498672,'{"request":{"v":1,"order":"held","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','held',1798844498672);
INSERT INTO "stock_journal" VALUES(47,1798844498736,'{"request":{"v":1,"order":"committing","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','committing',1798844498736);
INSERT INTO "stock_journal" VALUES(48,1798844498811,'{"request":{"v":1,"order":"aborting","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','aborting',1798844498811);
INSERT INTO "stock_journal" VALUES(49,1798844498885,'{"request":{"v":1,"order":"expiring","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','expiring',1798844498885);
INSERT INTO "stock_journal" VALUES(50,1798844499048,'{"request":{"v":1,"order":"returning","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}','held','returning',1798844499048);
INSERT INTO "stock_journal" VALUES(51,1798844499060,'{"request":{"v":1,"order":"returning","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','returning',1798844499048);
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
INSERT INTO "units" VALUES('agents','a00','assigned','old-plain',0);
INSERT INTO "units" VALUES('agents','a01','assigned','old-quoted',0);
INSERT INTO "units" VALUES('agents','a02','assigned','old-quoted',0);
INSERT INTO "units" VALUES('agents','a03','assigned','confirmed-since',0);
INSERT INTO "units" VALUES('agents','a04','held','doubtful',0);
INSERT INTO "units" VALUES('agents','a05','assigned','rebuilt',0);
INSERT INTO "units" VALUES('agents','a06','held','rebuilt-doubtful',0);
INSERT INTO "units" VALUES('agents','a07','assigned','resolved-committed',0);
INSERT INTO "units" VALUES('agents','a08','assigned','hold-recovered',0);
INSERT INTO "units" VALUES('agents','a09','assigned','plain',0);
INSERT INTO "units" VALUES('agents','a10','assigned','quoted',0);
INSERT INTO "units" VALUES('agents','a11','assigned','quoted',0);
INSERT INTO "units" VALUES('agents','a12','assigned','partly-returned',0);
INSERT INTO "units" VALUES('agents','a13','held','held',0);
INSERT INTO "units" VALUES('agents','a14','held','committing',0);
INSERT INTO "units" VALUES('agents','a15','held','aborting',0);
INSERT INTO "units" VALUES('agents','a16','held','expiring',0);
INSERT INTO "units" VALUES('agents','a17','assigned','returning',0);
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
