BEGIN TRANSACTION;
CREATE TABLE adjustments (
    pool TEXT NOT NULL, id TEXT NOT NULL, amount BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
INSERT INTO "adjustments" VALUES('flour','harvest',100000);
INSERT INTO "adjustments" VALUES('flour','mice',-500);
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
INSERT INTO "hold_tombstones" VALUES('forgotten','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('forgotten-returned','returned','26ee88c881bf4d8f8000341f72502c5a',1);
INSERT INTO "hold_tombstones" VALUES('old-bad-answer','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-cancelled','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-declined','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-expired','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-given-back','returned','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-greedy','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-no-flour','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-no-such-pool','released','26ee88c881bf4d8f8000341f72502c5a',0);
INSERT INTO "hold_tombstones" VALUES('old-returned','returned','26ee88c881bf4d8f8000341f72502c5a',1);
INSERT INTO "hold_tombstones" VALUES('old-silent','released','26ee88c881bf4d8f8000341f72502c5a',0);
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
, remarks TEXT);
INSERT INTO "holds" VALUES('old-plain',2,'assigned',NULL,'[{"pool":"burger","units":["b00"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805819176,NULL);
INSERT INTO "holds" VALUES('old-quoted',2,'assigned',NULL,'[{"pool":"burger","units":["b01"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805819324,NULL);
INSERT INTO "holds" VALUES('old-paid',2,'assigned',NULL,'[{"pool":"burger","units":["b02"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805822211,'{"amounts":[0,2500]}');
INSERT INTO "holds" VALUES('old-erased',2,'assigned',NULL,'[{"pool":"burger","units":["b03"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805825831,NULL);
INSERT INTO "holds" VALUES('confirmed-since',3,'assigned',NULL,'[{"pool":"burger","units":["b04"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805827016,NULL);
INSERT INTO "holds" VALUES('doubtful',12,'held',1798805839539,'[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805827076,'{"amounts":[0,7]}');
INSERT INTO "holds" VALUES('rebuilt',2,'assigned',NULL,'[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805828668,'{"amounts":[0,20]}');
INSERT INTO "holds" VALUES('rebuilt-aborted',2,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805828729,NULL);
INSERT INTO "holds" VALUES('rebuilt-returned',3,'returned',NULL,'[{"pool":"burger","units":["b07"],"returned":["b07"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805828848,'{"recalled":true}');
INSERT INTO "holds" VALUES('rebuilt-doubtful',10,'held',1798805839232,'[{"pool":"burger","units":["b07"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805828969,NULL);
INSERT INTO "holds" VALUES('resolved-committed',2,'assigned',NULL,'[{"pool":"burger","units":["b08"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805829029,NULL);
INSERT INTO "holds" VALUES('resolved-aborted',2,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805829090,NULL);
INSERT INTO "holds" VALUES('hold-recovered',1,'assigned',NULL,'[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805829675,'{"amounts":[0,30]}');
INSERT INTO "holds" VALUES('plain',2,'assigned',NULL,'[{"pool":"burger","units":["b10"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805829861,NULL);
INSERT INTO "holds" VALUES('quoted',2,'assigned',NULL,'[{"pool":"burger","units":["b11"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805829931,NULL);
INSERT INTO "holds" VALUES('greedy',2,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805829992,NULL);
INSERT INTO "holds" VALUES('no-such-pool',1,'released',NULL,'[]','salad','26ee88c881bf4d8f8000341f72502c5a',1798805830051,NULL);
INSERT INTO "holds" VALUES('expired',3,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805830110,NULL);
INSERT INTO "holds" VALUES('cancelled',2,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805832184,NULL);
INSERT INTO "holds" VALUES('given-back',3,'returned',NULL,'[{"pool":"burger","units":["été"],"returned":["été"]},{"pool":"burger","units":["b12"],"returned":["b12"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805832318,NULL);
INSERT INTO "holds" VALUES('paid',2,'assigned',NULL,'[{"pool":"burger","units":["b12"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805832383,'{"amounts":[0,2500]}');
INSERT INTO "holds" VALUES('no-flour',1,'released',NULL,'[]','flour','26ee88c881bf4d8f8000341f72502c5a',1798805832445,NULL);
INSERT INTO "holds" VALUES('declined',2,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805832505,NULL);
INSERT INTO "holds" VALUES('bad-answer',2,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805832565,NULL);
INSERT INTO "holds" VALUES('silent',4,'released',NULL,'[]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805832626,NULL);
INSERT INTO "holds" VALUES('returned',3,'returned',NULL,'[{"pool":"burger","units":["b13"],"returned":["b13"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805835685,'{"amounts":[0,100],"returned":["flour"],"recalled":true}');
INSERT INTO "holds" VALUES('erased',2,'assigned',NULL,'[{"pool":"burger","units":["b13"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805835812,NULL);
INSERT INTO "holds" VALUES('partly-returned',3,'assigned',NULL,'[{"pool":"burger","units":["window","corner"],"returned":["corner"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805835880,NULL);
INSERT INTO "holds" VALUES('amount-returned',3,'assigned',NULL,'[{"pool":"burger","units":["b14"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805836131,'{"amounts":[0,40],"returned":["flour"]}');
INSERT INTO "holds" VALUES('contradicted',2,'assigned',NULL,'[{"pool":"burger","units":["b15"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805836193,NULL);
INSERT INTO "holds" VALUES('resolved-contradiction',2,'assigned',NULL,'[{"pool":"burger","units":["b16"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805836319,NULL);
INSERT INTO "holds" VALUES('quote-erased',2,'assigned',NULL,'[{"pool":"burger","units":["b17"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805836578,NULL);
INSERT INTO "holds" VALUES('held',2,'held',1798805839644,'[{"pool":"burger","units":["b18"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805837602,NULL);
INSERT INTO "holds" VALUES('committing',2,'held',1798805839749,'[{"pool":"burger","units":["b19"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805837687,NULL);
INSERT INTO "holds" VALUES('aborting',2,'held',1798805839854,'[{"pool":"burger","units":["b20"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805837750,NULL);
INSERT INTO "holds" VALUES('expiring',2,'held',1798805839854,'[{"pool":"burger","units":["b21"]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805837823,NULL);
INSERT INTO "holds" VALUES('extended',2,'held',1798805839959,'[{"pool":"burger","units":["b22"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805837891,'{"amounts":[0,50]}');
INSERT INTO "holds" VALUES('returning',2,'assigned',NULL,'[{"pool":"burger","units":["b23"]},{"pool":"flour","units":[]}]',NULL,'26ee88c881bf4d8f8000341f72502c5a',1798805837975,'{"amounts":[0,60]}');
CREATE TABLE horizons (
    journal TEXT PRIMARY KEY, scanned BIGINT NOT NULL, gone BIGINT NOT NULL, gone_version BIGINT NOT NULL,
    since BIGINT NOT NULL, until BIGINT
) WITHOUT ROWID;
INSERT INTO "horizons" VALUES('stock_journal',33,0,0,1798805819099,1798805827354);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(2,'1b2d53cebc2a4f78b1a9568bab482a6c','store',0);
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
INSERT INTO "peer_journal" VALUES(1,1798805819176,'coordinator','','{"direct":"26ee88c881bf4d8f8000341f72502c5a"}','pinned');
INSERT INTO "peer_journal" VALUES(2,1798805829680,'own','','{"replace":"1b2d53cebc2a4f78b1a9568bab482a6c"}','replaced');
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
INSERT INTO "peers" VALUES('coordinator','',1,'pinned','26ee88c881bf4d8f8000341f72502c5a');
INSERT INTO "peers" VALUES('own','',1,'pinned','1b2d53cebc2a4f78b1a9568bab482a6c');
CREATE TABLE pools (
    name TEXT PRIMARY KEY, revision BIGINT NOT NULL, stocked BIGINT NOT NULL, retired BIGINT NOT NULL,
    free BIGINT NOT NULL, held BIGINT NOT NULL, assigned BIGINT NOT NULL
, counted BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "pools" VALUES('',4,0,0,0,0,0,0);
INSERT INTO "pools" VALUES('burger',90,33,1,7,7,18,0);
INSERT INTO "pools" VALUES('flour',28,100000,500,94333,57,5110,1);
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
INSERT INTO "stock_journal" VALUES(4,1798805819176,'{"request":{"v":1,"order":"old-plain","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','old-plain',1798805819176);
INSERT INTO "stock_journal" VALUES(5,1798805819231,'{"request":{"v":1,"order":"old-plain","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','old-plain',1798805819176);
INSERT INTO "stock_journal" VALUES(6,1798805819324,'{"request":{"v":1,"order":"old-quoted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','old-quoted',1798805819324);
INSERT INTO "stock_journal" VALUES(7,1798805819392,'{"request":{"v":1,"order":"old-quoted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','old-quoted',1798805819324);
INSERT INTO "stock_journal" VALUES(18,1798805822211,'{"reserve-with":[{"v":1,"order":"old-paid","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}','held','old-paid',1798805822211);
INSERT INTO "stock_journal" VALUES(19,1798805822249,'{"request":{"v":1,"order":"old-paid","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','old-paid',1798805822211);
INSERT INTO "stock_journal" VALUES(30,1798805825831,'{"request":{"v":1,"order":"old-erased","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','old-erased',1798805825831);
INSERT INTO "stock_journal" VALUES(31,1798805825846,'{"request":{"v":1,"order":"old-erased","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','old-erased',1798805825831);
INSERT INTO "stock_journal" VALUES(32,1798805827016,'{"request":{"v":1,"order":"confirmed-since","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','confirmed-since',1798805827016);
INSERT INTO "stock_journal" VALUES(33,1798805827076,'{"reserve-with":[{"v":1,"order":"doubtful","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,7]]}','held','doubtful',1798805827076);
INSERT INTO "stock_journal" VALUES(34,1798805828607,'{"request":{"v":1,"order":"confirmed-since","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','confirmed-since',1798805827016);
INSERT INTO "stock_journal" VALUES(35,1798805828668,'{"reserve-with":[{"v":1,"order":"rebuilt","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,20]]}','held','rebuilt',1798805828668);
INSERT INTO "stock_journal" VALUES(36,1798805828677,'{"request":{"v":1,"order":"rebuilt","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','rebuilt',1798805828668);
INSERT INTO "stock_journal" VALUES(37,1798805828729,'{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','rebuilt-aborted',1798805828729);
INSERT INTO "stock_journal" VALUES(38,1798805828788,'{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','rebuilt-aborted',1798805828729);
INSERT INTO "stock_journal" VALUES(39,1798805828848,'{"request":{"v":1,"order":"rebuilt-returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','rebuilt-returned',1798805828848);
INSERT INTO "stock_journal" VALUES(40,1798805828855,'{"request":{"v":1,"order":"rebuilt-returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','rebuilt-returned',1798805828848);
INSERT INTO "stock_journal" VALUES(41,1798805828908,'{"recall":["rebuilt-returned","26ee88c881bf4d8f8000341f72502c5a"]}','returned','rebuilt-returned',1798805828848);
INSERT INTO "stock_journal" VALUES(42,1798805828969,'{"request":{"v":1,"order":"rebuilt-doubtful","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','rebuilt-doubtful',1798805828969);
INSERT INTO "stock_journal" VALUES(43,1798805829029,'{"request":{"v":1,"order":"resolved-committed","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','resolved-committed',1798805829029);
INSERT INTO "stock_journal" VALUES(44,1798805829090,'{"request":{"v":1,"order":"resolved-aborted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','resolved-aborted',1798805829090);
INSERT INTO "stock_journal" VALUES(45,1798805829301,'{"request":{"v":1,"order":"resolved-committed","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','resolved-committed',1798805829029);
INSERT INTO "stock_journal" VALUES(46,1798805829363,'{"request":{"v":1,"order":"resolved-aborted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','resolved-aborted',1798805829090);
INSERT INTO "stock_journal" VALUES(47,1798805829675,'{"recover":["hold-recovered",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"assigned","grants":[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]},{"amounts":[0,30]}]}','recovered','hold-recovered',1798805829675);
INSERT INTO "stock_journal" VALUES(48,1798805829861,'{"request":{"v":1,"order":"plain","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','plain',1798805829861);
INSERT INTO "stock_journal" VALUES(49,1798805829871,'{"request":{"v":1,"order":"plain","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','plain',1798805829861);
INSERT INTO "stock_journal" VALUES(50,1798805829931,'{"request":{"v":1,"order":"quoted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','quoted',1798805829931);
INSERT INTO "stock_journal" VALUES(51,1798805829940,'{"request":{"v":1,"order":"quoted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','quoted',1798805829931);
INSERT INTO "stock_journal" VALUES(52,1798805829992,'{"request":{"v":1,"order":"greedy","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','greedy',1798805829992);
INSERT INTO "stock_journal" VALUES(53,1798805829999,'{"request":{"v":1,"order":"greedy","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','greedy',1798805829992);
INSERT INTO "stock_journal" VALUES(54,1798805830051,'{"request":{"v":1,"order":"no-such-pool","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"salad","quantity":1}]}}','refused','no-such-pool',1798805830051);
INSERT INTO "stock_journal" VALUES(55,1798805830110,'{"request":{"v":1,"order":"expired","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','expired',1798805830110);
INSERT INTO "stock_journal" VALUES(56,1798805832165,'{"request":{"v":1,"order":"expired","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','expired',1798805830110);
INSERT INTO "stock_journal" VALUES(57,1798805832184,'{"request":{"v":1,"order":"cancelled","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}','held','cancelled',1798805832184);
INSERT INTO "stock_journal" VALUES(58,1798805832245,'{"request":{"v":1,"order":"cancelled","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','cancelled',1798805832184);
INSERT INTO "stock_journal" VALUES(59,1798805832318,'{"request":{"v":1,"order":"given-back","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1,"units":["été"]},{"pool":"burger","quantity":1}]}}','held','given-back',1798805832318);
INSERT INTO "stock_journal" VALUES(60,1798805832322,'{"request":{"v":1,"order":"given-back","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','given-back',1798805832318);
INSERT INTO "stock_journal" VALUES(61,1798805832376,'{"return":{"order":"given-back","units":null,"retire":false}}','returned','given-back',1798805832318);
INSERT INTO "stock_journal" VALUES(62,1798805832383,'{"reserve-with":[{"v":1,"order":"paid","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}','held','paid',1798805832383);
INSERT INTO "stock_journal" VALUES(63,1798805832392,'{"request":{"v":1,"order":"paid","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','paid',1798805832383);
INSERT INTO "stock_journal" VALUES(64,1798805832445,'{"reserve-with":[{"v":1,"order":"no-flour","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[9000000]]}','refused','no-flour',1798805832445);
INSERT INTO "stock_journal" VALUES(65,1798805832505,'{"reserve-with":[{"v":1,"order":"declined","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[10]]}','held','declined',1798805832505);
INSERT INTO "stock_journal" VALUES(66,1798805832515,'{"request":{"v":1,"order":"declined","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','declined',1798805832505);
INSERT INTO "stock_journal" VALUES(67,1798805832565,'{"request":{"v":1,"order":"bad-answer","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','bad-answer',1798805832565);
INSERT INTO "stock_journal" VALUES(68,1798805832575,'{"request":{"v":1,"order":"bad-answer","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','bad-answer',1798805832565);
INSERT INTO "stock_journal" VALUES(69,1798805832626,'{"request":{"v":1,"order":"silent","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','silent',1798805832626);
INSERT INTO "stock_journal" VALUES(70,1798805835645,'{"request":{"v":1,"order":"silent","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"abort"}}','released','silent',1798805832626);
INSERT INTO "stock_journal" VALUES(71,1798805835685,'{"reserve-with":[{"v":1,"order":"returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,100]]}','held','returned',1798805835685);
INSERT INTO "stock_journal" VALUES(72,1798805835698,'{"request":{"v":1,"order":"returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','returned',1798805835685);
INSERT INTO "stock_journal" VALUES(73,1798805835747,'{"recall":["returned","26ee88c881bf4d8f8000341f72502c5a"]}','returned','returned',1798805835685);
INSERT INTO "stock_journal" VALUES(74,1798805835812,'{"request":{"v":1,"order":"erased","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','erased',1798805835812);
INSERT INTO "stock_journal" VALUES(75,1798805835820,'{"request":{"v":1,"order":"erased","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','erased',1798805835812);
INSERT INTO "stock_journal" VALUES(76,1798805835880,'{"request":{"v":1,"order":"partly-returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}','held','partly-returned',1798805835880);
INSERT INTO "stock_journal" VALUES(77,1798805835887,'{"request":{"v":1,"order":"partly-returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','partly-returned',1798805835880);
INSERT INTO "stock_journal" VALUES(78,1798805835937,'{"return":{"order":"partly-returned","units":["corner"],"retire":true}}','returned','partly-returned',1798805835880);
INSERT INTO "stock_journal" VALUES(79,1798805835943,'{"retire":["burger","b10"]}','retiring',NULL,NULL);
INSERT INTO "stock_journal" VALUES(80,1798805836131,'{"reserve-with":[{"v":1,"order":"amount-returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,40]]}','held','amount-returned',1798805836131);
INSERT INTO "stock_journal" VALUES(81,1798805836135,'{"request":{"v":1,"order":"amount-returned","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','amount-returned',1798805836131);
INSERT INTO "stock_journal" VALUES(82,1798805836187,'{"return-from":{"order":"amount-returned","pool":"flour","units":null,"retire":false}}','returned','amount-returned',1798805836131);
INSERT INTO "stock_journal" VALUES(83,1798805836193,'{"request":{"v":1,"order":"contradicted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','contradicted',1798805836193);
INSERT INTO "stock_journal" VALUES(84,1798805836256,'{"request":{"v":1,"order":"contradicted","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','contradicted',1798805836193);
INSERT INTO "stock_journal" VALUES(85,1798805836319,'{"request":{"v":1,"order":"resolved-contradiction","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','resolved-contradiction',1798805836319);
INSERT INTO "stock_journal" VALUES(86,1798805836386,'{"request":{"v":1,"order":"resolved-contradiction","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','resolved-contradiction',1798805836319);
INSERT INTO "stock_journal" VALUES(87,1798805836578,'{"request":{"v":1,"order":"quote-erased","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','quote-erased',1798805836578);
INSERT INTO "stock_journal" VALUES(88,1798805836584,'{"request":{"v":1,"order":"quote-erased","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','quote-erased',1798805836578);
INSERT INTO "stock_journal" VALUES(89,1798805837602,'{"request":{"v":1,"order":"held","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','held',1798805837602);
INSERT INTO "stock_journal" VALUES(90,1798805837687,'{"request":{"v":1,"order":"committing","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','committing',1798805837687);
INSERT INTO "stock_journal" VALUES(91,1798805837750,'{"request":{"v":1,"order":"aborting","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','aborting',1798805837750);
INSERT INTO "stock_journal" VALUES(92,1798805837823,'{"request":{"v":1,"order":"expiring","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','expiring',1798805837823);
INSERT INTO "stock_journal" VALUES(93,1798805837891,'{"reserve-with":[{"v":1,"order":"extended","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,50]]}','held','extended',1798805837891);
INSERT INTO "stock_journal" VALUES(94,1798805837975,'{"reserve-with":[{"v":1,"order":"returning","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,60]]}','held','returning',1798805837975);
INSERT INTO "stock_journal" VALUES(95,1798805837990,'{"request":{"v":1,"order":"returning","coordinator":"26ee88c881bf4d8f8000341f72502c5a","type":"commit"}}','assigned','returning',1798805837975);
CREATE TABLE units (
    pool TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, order_id TEXT, retiring BIGINT NOT NULL,
    PRIMARY KEY (pool, id)
) WITHOUT ROWID;
INSERT INTO "units" VALUES('burger','b00','assigned','old-plain',0);
INSERT INTO "units" VALUES('burger','b01','assigned','old-quoted',0);
INSERT INTO "units" VALUES('burger','b02','assigned','old-paid',0);
INSERT INTO "units" VALUES('burger','b03','assigned','old-erased',0);
INSERT INTO "units" VALUES('burger','b04','assigned','confirmed-since',0);
INSERT INTO "units" VALUES('burger','b05','held','doubtful',0);
INSERT INTO "units" VALUES('burger','b06','assigned','rebuilt',0);
INSERT INTO "units" VALUES('burger','b07','held','rebuilt-doubtful',0);
INSERT INTO "units" VALUES('burger','b08','assigned','resolved-committed',0);
INSERT INTO "units" VALUES('burger','b09','assigned','hold-recovered',0);
INSERT INTO "units" VALUES('burger','b10','assigned','plain',1);
INSERT INTO "units" VALUES('burger','b11','assigned','quoted',0);
INSERT INTO "units" VALUES('burger','b12','assigned','paid',0);
INSERT INTO "units" VALUES('burger','b13','assigned','erased',0);
INSERT INTO "units" VALUES('burger','b14','assigned','amount-returned',0);
INSERT INTO "units" VALUES('burger','b15','assigned','contradicted',0);
INSERT INTO "units" VALUES('burger','b16','assigned','resolved-contradiction',0);
INSERT INTO "units" VALUES('burger','b17','assigned','quote-erased',0);
INSERT INTO "units" VALUES('burger','b18','held','held',0);
INSERT INTO "units" VALUES('burger','b19','held','committing',0);
INSERT INTO "units" VALUES('burger','b20','held','aborting',0);
INSERT INTO "units" VALUES('burger','b21','held','expiring',0);
INSERT INTO "units" VALUES('burger','b22','held','extended',0);
INSERT INTO "units" VALUES('burger','b23','assigned','returning',0);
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
