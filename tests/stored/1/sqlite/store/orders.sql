BEGIN TRANSACTION;
CREATE TABLE dead_letters (
    id TEXT PRIMARY KEY, collection TEXT NOT NULL, key TEXT NOT NULL, letter TEXT NOT NULL,
    at BIGINT NOT NULL, reason TEXT NOT NULL, payload BLOB NOT NULL
);
INSERT INTO "dead_letters" VALUES('4bd4caaa8906e13fff70a962524a39db','legacy','','payload 11276593397848230771',1798842358736,'the event has no `version`',X'7B226964223A2022626164227D');
INSERT INTO "dead_letters" VALUES('4b408794052d3256915b5afd7c266940','legacy','','payload 7577587179896683258',1798842358736,'the payload is no JSON object: expected ident at line 1 column 2',X'6E6F74204A534F4E');
CREATE TABLE digests (
    side TEXT NOT NULL, collection TEXT NOT NULL, bucket BIGINT NOT NULL, digest BIGINT NOT NULL,
    PRIMARY KEY (side, collection, bucket)
) WITHOUT ROWID;
INSERT INTO "digests" VALUES('replica','legacy',153,-1626033951360706340);
INSERT INTO "digests" VALUES('replica','tickets',10,509610066281967314);
INSERT INTO "digests" VALUES('replica','tickets',153,1687783406392051349);
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(1,'673fc75c28cc4079ba4c7a570449e26c','orders',0);
CREATE TABLE order_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, order_id TEXT NOT NULL, created_at BIGINT NOT NULL,
    signal TEXT NOT NULL, outcome TEXT NOT NULL, phase TEXT NOT NULL, entered BIGINT NOT NULL
);
INSERT INTO "order_journal" VALUES(1,1798842355901,'plain',1798842355901,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(2,1798842355912,'plain',1798842355901,'{"reply":["store",{"type":"yes","units":[["b00"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(3,1798842355920,'plain',1798842355901,'{"reply":["delivery",{"type":"yes","units":[["a00"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(4,1798842355925,'plain',1798842355901,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(5,1798842355925,'plain',1798842355901,'{"reply":["delivery",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(6,1798842355974,'quoted',1798842355974,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(7,1798842355985,'quoted',1798842355974,'{"reply":["store",{"type":"yes","units":[["b01"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(8,1798842355990,'quoted',1798842355974,'{"reply":["delivery",{"type":"yes","units":[["a01","a02"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(9,1798842355996,'quoted',1798842355974,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(10,1798842355999,'quoted',1798842355974,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(11,1798842356040,'greedy',1798842356040,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(12,1798842356048,'greedy',1798842356040,'{"reply":["store",{"type":"yes","units":[["b02"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(13,1798842356052,'greedy',1798842356040,'{"reply":["delivery",{"type":"no","pool":"agents"}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(14,1798842356057,'greedy',1798842356040,'{"reply":["delivery",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(15,1798842356060,'greedy',1798842356040,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(16,1798842356103,'no-such-pool',1798842356103,'{"place":{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(17,1798842356112,'no-such-pool',1798842356103,'{"reply":["store",{"type":"no","pool":"salad"}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(18,1798842356114,'no-such-pool',1798842356103,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(19,1798842356168,'expired',1798842356168,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(20,1798842356177,'expired',1798842356168,'{"reply":["store",{"type":"yes","units":[["b02"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(21,1798842356184,'expired',1798842356168,'{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(22,1798842358222,'expired',1798842356168,'{"inquiry":["delivery","673fc75c28cc4079ba4c7a570449e26c"]}','expired','aborting',1);
INSERT INTO "order_journal" VALUES(23,1798842358234,'expired',1798842356168,'{"reply":["store",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(24,1798842358234,'expired',1798842356168,'{"reply":["delivery",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(25,1798842358270,'cancelled',1798842358270,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(26,1798842358288,'cancelled',1798842358270,'{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(27,1798842358344,'cancelled',1798842358270,'"cancel"','cancelled','aborting',1);
INSERT INTO "order_journal" VALUES(28,1798842358358,'cancelled',1798842358270,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(29,1798842358410,'never-placed',1798842358410,'"cancel"','cancelled','aborted',1);
INSERT INTO "order_journal" VALUES(30,1798842358423,'cancelled-ahead',1798842358423,'"cancel"','cancelled','aborted',1);
INSERT INTO "order_journal" VALUES(31,1798842358455,'cancelled-ahead',1798842358423,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','overtaken','aborted',0);
INSERT INTO "order_journal" VALUES(32,1798842358471,'given-back',1798842358471,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(33,1798842358484,'given-back',1798842358471,'{"reply":["store",{"type":"yes","units":[["été"],["b02"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(34,1798842358489,'given-back',1798842358471,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(35,1798842358553,'partly-returned',1798842358553,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(36,1798842358564,'partly-returned',1798842358553,'{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(37,1798842358569,'partly-returned',1798842358553,'{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(38,1798842358578,'partly-returned',1798842358553,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(39,1798842358578,'partly-returned',1798842358553,'{"reply":["delivery",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(40,1798842358742,'held',1798842358742,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(41,1798842358748,'held',1798842358742,'{"reply":["store",{"type":"yes","units":[["b02"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(42,1798842358754,'held',1798842358742,'{"reply":["delivery",{"type":"yes","units":[["a04"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(43,1798842358807,'committing',1798842358807,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(44,1798842358832,'committing',1798842358807,'{"reply":["store",{"type":"yes","units":[["b03"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(45,1798842358837,'committing',1798842358807,'{"reply":["delivery",{"type":"yes","units":[["a05"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(46,1798842358916,'aborting',1798842358916,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(47,1798842358928,'aborting',1798842358916,'{"reply":["store",{"type":"yes","units":[["b04"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(48,1798842358937,'aborting',1798842358916,'{"reply":["delivery",{"type":"yes","units":[["a06"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(49,1798842358983,'expiring',1798842358983,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(50,1798842358993,'expiring',1798842358983,'{"reply":["store",{"type":"yes","units":[["b05"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(51,1798842358997,'expiring',1798842358983,'{"reply":["delivery",{"type":"yes","units":[["a07"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(52,1798842359115,'committing',1798842358807,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(53,1798842359124,'aborting',1798842358916,'"cancel"','cancelled','aborting',1);
INSERT INTO "order_journal" VALUES(54,1798842359133,'reserving',1798842359133,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
CREATE TABLE orders (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL,
    phase TEXT NOT NULL, due BIGINT, reason TEXT, parts TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, placement TEXT
);
INSERT INTO "orders" VALUES(1,'plain',4,'committed',NULL,NULL,'[{"participant":"store","units":[["b00"]],"done":true},{"participant":"delivery","units":[["a00"]],"done":true}]',1798842355901,1801434355901,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(2,'quoted',5,'committed',NULL,NULL,'[{"participant":"store","units":[["b01"]],"done":true},{"participant":"delivery","units":[["a01","a02"]],"done":true}]',1798842355974,1799619955974,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}');
INSERT INTO "orders" VALUES(3,'greedy',5,'aborted',NULL,'{"code":"sold-out","participant":"delivery","pool":"agents"}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798842356040,1801434356040,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(4,'no-such-pool',3,'aborted',NULL,'{"code":"sold-out","participant":"store","pool":"salad"}','[{"participant":"store","units":null,"done":true}]',1798842356103,1801434356103,'{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(5,'expired',5,'aborted',NULL,'{"code":"expired"}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798842356168,1798842358168,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}');
INSERT INTO "orders" VALUES(6,'cancelled',4,'aborted',NULL,'{"code":"cancelled"}','[{"participant":"store","units":null,"done":true}]',1798842358270,1801434358270,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(7,'never-placed',1,'aborted',NULL,'{"code":"cancelled"}','[]',1798842358410,1798842358410,NULL);
INSERT INTO "orders" VALUES(8,'cancelled-ahead',2,'aborted',NULL,'{"code":"cancelled"}','[]',1798842358423,1798842358423,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(9,'given-back',3,'committed',NULL,NULL,'[{"participant":"store","units":[["été"],["b02"]],"done":true}]',1798842358471,1801434358471,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}');
INSERT INTO "orders" VALUES(10,'partly-returned',4,'committed',NULL,NULL,'[{"participant":"store","units":[["window","corner"]],"done":true},{"participant":"delivery","units":[["a03"]],"done":true}]',1798842358553,1801434358553,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(11,'held',3,'held',1801434358742,NULL,'[{"participant":"store","units":[["b02"]],"done":false},{"participant":"delivery","units":[["a04"]],"done":false}]',1798842358742,1801434358742,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(12,'committing',4,'committing',1798842359615,NULL,'[{"participant":"store","units":[["b03"]],"done":false},{"participant":"delivery","units":[["a05"]],"done":false}]',1798842358807,1801434358807,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(13,'aborting',4,'aborting',1798842359624,'{"code":"cancelled"}','[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]',1798842358916,1801434358916,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
INSERT INTO "orders" VALUES(14,'expiring',3,'held',1798863958983,NULL,'[{"participant":"store","units":[["b05"]],"done":false},{"participant":"delivery","units":[["a07"]],"done":false}]',1798842358983,1798863958983,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}');
INSERT INTO "orders" VALUES(15,'reserving',1,'reserving',1798842359633,NULL,'[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]',1798842359133,1801434359133,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}');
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
CREATE TABLE records (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, value TEXT, bucket BIGINT NOT NULL,
    PRIMARY KEY (collection, key)
);
CREATE TABLE replica_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL,
    version BIGINT, fingerprint BIGINT, value TEXT, letter TEXT, outcome TEXT NOT NULL, through BIGINT
);
INSERT INTO "replica_journal" VALUES(1,1798842355749,'tickets','CZQ',1,2037199444595684353,'{"price":10}',NULL,'applied',1);
INSERT INTO "replica_journal" VALUES(2,1798842355820,'tickets','CZQ',2,-3927602379395436278,'{"price":50}',NULL,'applied',2);
INSERT INTO "replica_journal" VALUES(3,1798842358655,'tickets','été/1',1,-8381586790490474915,'{"price":1}',NULL,'applied',1);
INSERT INTO "replica_journal" VALUES(4,1798842358670,'tickets','été/1',2,3244421341483603138,NULL,NULL,'applied',2);
INSERT INTO "replica_journal" VALUES(5,1798842358734,'legacy','CZQ',1,-8967492689950008632,'{"id":"CZQ","version":1}',NULL,'applied',1);
INSERT INTO "replica_journal" VALUES(6,1798842358734,'legacy','CZQ',3,-6755232713663514765,'{"id":"CZQ","version":3}',NULL,'parked',NULL);
INSERT INTO "replica_journal" VALUES(7,1798842358736,'legacy','',NULL,NULL,NULL,'payload 11276593397848230771','dead-letter',NULL);
INSERT INTO "replica_journal" VALUES(8,1798842358736,'legacy','',NULL,NULL,NULL,'payload 7577587179896683258','dead-letter',NULL);
CREATE TABLE replicas (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT, fingerprint BIGINT, parked BIGINT NOT NULL, bucket BIGINT,
    PRIMARY KEY (collection, key)
) WITHOUT ROWID;
INSERT INTO "replicas" VALUES('legacy','',1,NULL,NULL,0,NULL);
INSERT INTO "replicas" VALUES('legacy','CZQ',1,1,-8967492689950008632,1,153);
INSERT INTO "replicas" VALUES('tickets','CZQ',2,2,-3927602379395436278,0,153);
INSERT INTO "replicas" VALUES('tickets','été/1',2,2,3244421341483603138,0,10);
CREATE TABLE stock_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, signal TEXT NOT NULL, outcome TEXT NOT NULL
);
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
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
