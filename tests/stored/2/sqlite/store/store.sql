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
INSERT INTO "hold_tombstones" VALUES('forgotten','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('forgotten-returned','returned','20f76e1f7a8b4e6e91666b8ad08220d9',1);
INSERT INTO "hold_tombstones" VALUES('old-bad-answer','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-cancelled','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-declined','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-expired','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-given-back','returned','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-greedy','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-no-flour','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-no-such-pool','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
INSERT INTO "hold_tombstones" VALUES('old-returned','returned','20f76e1f7a8b4e6e91666b8ad08220d9',1);
INSERT INTO "hold_tombstones" VALUES('old-silent','released','20f76e1f7a8b4e6e91666b8ad08220d9',0);
CREATE TABLE holds (
    order_id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL, due BIGINT, grants TEXT NOT NULL,
    refused TEXT, coordinator TEXT NOT NULL, created_at BIGINT NOT NULL
, remarks TEXT);
INSERT INTO "holds" VALUES('old-plain',2,'assigned',NULL,'[{"pool":"burger","units":["b00"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844480019,NULL);
INSERT INTO "holds" VALUES('old-quoted',2,'assigned',NULL,'[{"pool":"burger","units":["b01"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844480084,NULL);
INSERT INTO "holds" VALUES('old-paid',2,'assigned',NULL,'[{"pool":"burger","units":["b02"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844482561,'{"amounts":[0,2500]}');
INSERT INTO "holds" VALUES('old-erased',2,'assigned',NULL,'[{"pool":"burger","units":["b03"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844486011,NULL);
INSERT INTO "holds" VALUES('confirmed-since',3,'assigned',NULL,'[{"pool":"burger","units":["b04"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844487263,NULL);
INSERT INTO "holds" VALUES('doubtful',13,'held',1798844500794,'[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844487326,'{"amounts":[0,7]}');
INSERT INTO "holds" VALUES('rebuilt',2,'assigned',NULL,'[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844488992,'{"amounts":[0,20]}');
INSERT INTO "holds" VALUES('rebuilt-aborted',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489056,NULL);
INSERT INTO "holds" VALUES('rebuilt-returned',3,'returned',NULL,'[{"pool":"burger","units":["b07"],"returned":["b07"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489178,'{"recalled":true}');
INSERT INTO "holds" VALUES('rebuilt-doubtful',12,'held',1798844502164,'[{"pool":"burger","units":["b07"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489304,NULL);
INSERT INTO "holds" VALUES('resolved-committed',2,'assigned',NULL,'[{"pool":"burger","units":["b08"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489365,NULL);
INSERT INTO "holds" VALUES('resolved-aborted',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844489424,NULL);
INSERT INTO "holds" VALUES('hold-recovered',1,'assigned',NULL,'[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490103,'{"amounts":[0,30]}');
INSERT INTO "holds" VALUES('plain',2,'assigned',NULL,'[{"pool":"burger","units":["b10"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490323,NULL);
INSERT INTO "holds" VALUES('quoted',2,'assigned',NULL,'[{"pool":"burger","units":["b11"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490387,NULL);
INSERT INTO "holds" VALUES('greedy',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490447,NULL);
INSERT INTO "holds" VALUES('no-such-pool',1,'released',NULL,'[]','salad','20f76e1f7a8b4e6e91666b8ad08220d9',1798844490516,NULL);
INSERT INTO "holds" VALUES('expired',3,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844490590,NULL);
INSERT INTO "holds" VALUES('cancelled',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844492677,NULL);
INSERT INTO "holds" VALUES('given-back',3,'returned',NULL,'[{"pool":"burger","units":["été"],"returned":["été"]},{"pool":"burger","units":["b12"],"returned":["b12"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844492825,NULL);
INSERT INTO "holds" VALUES('paid',2,'assigned',NULL,'[{"pool":"burger","units":["b12"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844492891,'{"amounts":[0,2500]}');
INSERT INTO "holds" VALUES('no-flour',1,'released',NULL,'[]','flour','20f76e1f7a8b4e6e91666b8ad08220d9',1798844492956,NULL);
INSERT INTO "holds" VALUES('declined',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844493019,NULL);
INSERT INTO "holds" VALUES('bad-answer',2,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844493083,NULL);
INSERT INTO "holds" VALUES('silent',4,'released',NULL,'[]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844493146,NULL);
INSERT INTO "holds" VALUES('returned',3,'returned',NULL,'[{"pool":"burger","units":["b13"],"returned":["b13"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496210,'{"amounts":[0,100],"returned":["flour"],"recalled":true}');
INSERT INTO "holds" VALUES('erased',2,'assigned',NULL,'[{"pool":"burger","units":["b13"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496356,NULL);
INSERT INTO "holds" VALUES('partly-returned',3,'assigned',NULL,'[{"pool":"burger","units":["window","corner"],"returned":["corner"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496444,NULL);
INSERT INTO "holds" VALUES('amount-returned',3,'assigned',NULL,'[{"pool":"burger","units":["b14"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496708,'{"amounts":[0,40],"returned":["flour"]}');
INSERT INTO "holds" VALUES('contradicted',2,'assigned',NULL,'[{"pool":"burger","units":["b15"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496790,NULL);
INSERT INTO "holds" VALUES('resolved-contradiction',2,'assigned',NULL,'[{"pool":"burger","units":["b16"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844496936,NULL);
INSERT INTO "holds" VALUES('quote-erased',2,'assigned',NULL,'[{"pool":"burger","units":["b17"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844497239,NULL);
INSERT INTO "holds" VALUES('held',4,'held',1798844502487,'[{"pool":"burger","units":["b18"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498654,NULL);
INSERT INTO "holds" VALUES('committing',3,'held',1798844502805,'[{"pool":"burger","units":["b19"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498722,NULL);
INSERT INTO "holds" VALUES('aborting',2,'held',1798844500907,'[{"pool":"burger","units":["b20"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498797,NULL);
INSERT INTO "holds" VALUES('expiring',2,'held',1798844500907,'[{"pool":"burger","units":["b21"]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498870,NULL);
INSERT INTO "holds" VALUES('extended',2,'held',1798844501015,'[{"pool":"burger","units":["b22"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844498948,'{"amounts":[0,50]}');
INSERT INTO "holds" VALUES('returning',2,'assigned',NULL,'[{"pool":"burger","units":["b23"]},{"pool":"flour","units":[]}]',NULL,'20f76e1f7a8b4e6e91666b8ad08220d9',1798844499036,'{"amounts":[0,60]}');
CREATE TABLE horizons (
    journal TEXT PRIMARY KEY, scanned BIGINT NOT NULL, gone BIGINT NOT NULL, gone_version BIGINT NOT NULL,
    since BIGINT NOT NULL, until BIGINT
) WITHOUT ROWID;
INSERT INTO "horizons" VALUES('stock_journal',33,0,0,1798844479985,1798844487654);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(2,'7b8987177f1c495980e1a5c058e8a179','store',0);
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
INSERT INTO "peer_journal" VALUES(1,1798844480019,'coordinator','','{"direct":"20f76e1f7a8b4e6e91666b8ad08220d9"}','pinned');
INSERT INTO "peer_journal" VALUES(2,1798844490109,'own','','{"replace":"7b8987177f1c495980e1a5c058e8a179"}','replaced');
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
INSERT INTO "peers" VALUES('coordinator','',1,'pinned','20f76e1f7a8b4e6e91666b8ad08220d9');
INSERT INTO "peers" VALUES('own','',1,'pinned','7b8987177f1c495980e1a5c058e8a179');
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
INSERT INTO "stock_journal" VALUES(4,1798844480019,'{"request":{"v":1,"order":"old-plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','old-plain',1798844480019);
INSERT INTO "stock_journal" VALUES(5,1798844480036,'{"request":{"v":1,"order":"old-plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-plain',1798844480019);
INSERT INTO "stock_journal" VALUES(6,1798844480084,'{"request":{"v":1,"order":"old-quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','old-quoted',1798844480084);
INSERT INTO "stock_journal" VALUES(7,1798844480094,'{"request":{"v":1,"order":"old-quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-quoted',1798844480084);
INSERT INTO "stock_journal" VALUES(18,1798844482561,'{"reserve-with":[{"v":1,"order":"old-paid","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}','held','old-paid',1798844482561);
INSERT INTO "stock_journal" VALUES(19,1798844482576,'{"request":{"v":1,"order":"old-paid","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-paid',1798844482561);
INSERT INTO "stock_journal" VALUES(30,1798844486011,'{"request":{"v":1,"order":"old-erased","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','old-erased',1798844486011);
INSERT INTO "stock_journal" VALUES(31,1798844486028,'{"request":{"v":1,"order":"old-erased","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','old-erased',1798844486011);
INSERT INTO "stock_journal" VALUES(32,1798844487263,'{"request":{"v":1,"order":"confirmed-since","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','confirmed-since',1798844487263);
INSERT INTO "stock_journal" VALUES(33,1798844487326,'{"reserve-with":[{"v":1,"order":"doubtful","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,7]]}','held','doubtful',1798844487326);
INSERT INTO "stock_journal" VALUES(34,1798844488914,'{"request":{"v":1,"order":"confirmed-since","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','confirmed-since',1798844487263);
INSERT INTO "stock_journal" VALUES(35,1798844488992,'{"reserve-with":[{"v":1,"order":"rebuilt","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,20]]}','held','rebuilt',1798844488992);
INSERT INTO "stock_journal" VALUES(36,1798844489002,'{"request":{"v":1,"order":"rebuilt","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','rebuilt',1798844488992);
INSERT INTO "stock_journal" VALUES(37,1798844489056,'{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','rebuilt-aborted',1798844489056);
INSERT INTO "stock_journal" VALUES(38,1798844489121,'{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','rebuilt-aborted',1798844489056);
INSERT INTO "stock_journal" VALUES(39,1798844489178,'{"request":{"v":1,"order":"rebuilt-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','rebuilt-returned',1798844489178);
INSERT INTO "stock_journal" VALUES(40,1798844489191,'{"request":{"v":1,"order":"rebuilt-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','rebuilt-returned',1798844489178);
INSERT INTO "stock_journal" VALUES(41,1798844489240,'{"recall":["rebuilt-returned","20f76e1f7a8b4e6e91666b8ad08220d9"]}','returned','rebuilt-returned',1798844489178);
INSERT INTO "stock_journal" VALUES(42,1798844489304,'{"request":{"v":1,"order":"rebuilt-doubtful","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','rebuilt-doubtful',1798844489304);
INSERT INTO "stock_journal" VALUES(43,1798844489365,'{"request":{"v":1,"order":"resolved-committed","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','resolved-committed',1798844489365);
INSERT INTO "stock_journal" VALUES(44,1798844489424,'{"request":{"v":1,"order":"resolved-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','resolved-aborted',1798844489424);
INSERT INTO "stock_journal" VALUES(45,1798844489666,'{"request":{"v":1,"order":"resolved-committed","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','resolved-committed',1798844489365);
INSERT INTO "stock_journal" VALUES(46,1798844489725,'{"request":{"v":1,"order":"resolved-aborted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','resolved-aborted',1798844489424);
INSERT INTO "stock_journal" VALUES(47,1798844490103,'{"recover":["hold-recovered",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"assigned","grants":[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]},{"amounts":[0,30]}]}','recovered','hold-recovered',1798844490103);
INSERT INTO "stock_journal" VALUES(48,1798844490323,'{"request":{"v":1,"order":"plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','plain',1798844490323);
INSERT INTO "stock_journal" VALUES(49,1798844490351,'{"request":{"v":1,"order":"plain","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','plain',1798844490323);
INSERT INTO "stock_journal" VALUES(50,1798844490387,'{"request":{"v":1,"order":"quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','quoted',1798844490387);
INSERT INTO "stock_journal" VALUES(51,1798844490400,'{"request":{"v":1,"order":"quoted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','quoted',1798844490387);
INSERT INTO "stock_journal" VALUES(52,1798844490447,'{"request":{"v":1,"order":"greedy","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','greedy',1798844490447);
INSERT INTO "stock_journal" VALUES(53,1798844490458,'{"request":{"v":1,"order":"greedy","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','greedy',1798844490447);
INSERT INTO "stock_journal" VALUES(54,1798844490516,'{"request":{"v":1,"order":"no-such-pool","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"salad","quantity":1}]}}','refused','no-such-pool',1798844490516);
INSERT INTO "stock_journal" VALUES(55,1798844490590,'{"request":{"v":1,"order":"expired","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','expired',1798844490590);
INSERT INTO "stock_journal" VALUES(56,1798844492649,'{"request":{"v":1,"order":"expired","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','expired',1798844490590);
INSERT INTO "stock_journal" VALUES(57,1798844492677,'{"request":{"v":1,"order":"cancelled","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}','held','cancelled',1798844492677);
INSERT INTO "stock_journal" VALUES(58,1798844492743,'{"request":{"v":1,"order":"cancelled","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','cancelled',1798844492677);
INSERT INTO "stock_journal" VALUES(59,1798844492825,'{"request":{"v":1,"order":"given-back","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1,"units":["été"]},{"pool":"burger","quantity":1}]}}','held','given-back',1798844492825);
INSERT INTO "stock_journal" VALUES(60,1798844492833,'{"request":{"v":1,"order":"given-back","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','given-back',1798844492825);
INSERT INTO "stock_journal" VALUES(61,1798844492880,'{"return":{"order":"given-back","units":null,"retire":false}}','returned','given-back',1798844492825);
INSERT INTO "stock_journal" VALUES(62,1798844492891,'{"reserve-with":[{"v":1,"order":"paid","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}','held','paid',1798844492891);
INSERT INTO "stock_journal" VALUES(63,1798844492899,'{"request":{"v":1,"order":"paid","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','paid',1798844492891);
INSERT INTO "stock_journal" VALUES(64,1798844492956,'{"reserve-with":[{"v":1,"order":"no-flour","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[9000000]]}','refused','no-flour',1798844492956);
INSERT INTO "stock_journal" VALUES(65,1798844493019,'{"reserve-with":[{"v":1,"order":"declined","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[10]]}','held','declined',1798844493019);
INSERT INTO "stock_journal" VALUES(66,1798844493033,'{"request":{"v":1,"order":"declined","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','declined',1798844493019);
INSERT INTO "stock_journal" VALUES(67,1798844493083,'{"request":{"v":1,"order":"bad-answer","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','bad-answer',1798844493083);
INSERT INTO "stock_journal" VALUES(68,1798844493092,'{"request":{"v":1,"order":"bad-answer","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','bad-answer',1798844493083);
INSERT INTO "stock_journal" VALUES(69,1798844493146,'{"request":{"v":1,"order":"silent","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','silent',1798844493146);
INSERT INTO "stock_journal" VALUES(70,1798844496164,'{"request":{"v":1,"order":"silent","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"abort"}}','released','silent',1798844493146);
INSERT INTO "stock_journal" VALUES(71,1798844496210,'{"reserve-with":[{"v":1,"order":"returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,100]]}','held','returned',1798844496210);
INSERT INTO "stock_journal" VALUES(72,1798844496249,'{"request":{"v":1,"order":"returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','returned',1798844496210);
INSERT INTO "stock_journal" VALUES(73,1798844496288,'{"recall":["returned","20f76e1f7a8b4e6e91666b8ad08220d9"]}','returned','returned',1798844496210);
INSERT INTO "stock_journal" VALUES(74,1798844496356,'{"request":{"v":1,"order":"erased","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','erased',1798844496356);
INSERT INTO "stock_journal" VALUES(75,1798844496380,'{"request":{"v":1,"order":"erased","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','erased',1798844496356);
INSERT INTO "stock_journal" VALUES(76,1798844496444,'{"request":{"v":1,"order":"partly-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}','held','partly-returned',1798844496444);
INSERT INTO "stock_journal" VALUES(77,1798844496464,'{"request":{"v":1,"order":"partly-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','partly-returned',1798844496444);
INSERT INTO "stock_journal" VALUES(78,1798844496507,'{"return":{"order":"partly-returned","units":["corner"],"retire":true}}','returned','partly-returned',1798844496444);
INSERT INTO "stock_journal" VALUES(79,1798844496519,'{"retire":["burger","b10"]}','retiring',NULL,NULL);
INSERT INTO "stock_journal" VALUES(80,1798844496708,'{"reserve-with":[{"v":1,"order":"amount-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,40]]}','held','amount-returned',1798844496708);
INSERT INTO "stock_journal" VALUES(81,1798844496726,'{"request":{"v":1,"order":"amount-returned","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','amount-returned',1798844496708);
INSERT INTO "stock_journal" VALUES(82,1798844496767,'{"return-from":{"order":"amount-returned","pool":"flour","units":null,"retire":false}}','returned','amount-returned',1798844496708);
INSERT INTO "stock_journal" VALUES(83,1798844496790,'{"request":{"v":1,"order":"contradicted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','contradicted',1798844496790);
INSERT INTO "stock_journal" VALUES(84,1798844496864,'{"request":{"v":1,"order":"contradicted","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','contradicted',1798844496790);
INSERT INTO "stock_journal" VALUES(85,1798844496936,'{"request":{"v":1,"order":"resolved-contradiction","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','resolved-contradiction',1798844496936);
INSERT INTO "stock_journal" VALUES(86,1798844497016,'{"request":{"v":1,"order":"resolved-contradiction","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','resolved-contradiction',1798844496936);
INSERT INTO "stock_journal" VALUES(87,1798844497239,'{"request":{"v":1,"order":"quote-erased","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','quote-erased',1798844497239);
INSERT INTO "stock_journal" VALUES(88,1798844497246,'{"request":{"v":1,"order":"quote-erased","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','quote-erased',1798844497239);
INSERT INTO "stock_journal" VALUES(89,1798844498654,'{"request":{"v":1,"order":"held","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','held',1798844498654);
INSERT INTO "stock_journal" VALUES(90,1798844498722,'{"request":{"v":1,"order":"committing","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','committing',1798844498722);
INSERT INTO "stock_journal" VALUES(91,1798844498797,'{"request":{"v":1,"order":"aborting","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','aborting',1798844498797);
INSERT INTO "stock_journal" VALUES(92,1798844498870,'{"request":{"v":1,"order":"expiring","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}','held','expiring',1798844498870);
INSERT INTO "stock_journal" VALUES(93,1798844498948,'{"reserve-with":[{"v":1,"order":"extended","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,50]]}','held','extended',1798844498948);
INSERT INTO "stock_journal" VALUES(94,1798844499036,'{"reserve-with":[{"v":1,"order":"returning","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,60]]}','held','returning',1798844499036);
INSERT INTO "stock_journal" VALUES(95,1798844499060,'{"request":{"v":1,"order":"returning","coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","type":"commit"}}','assigned','returning',1798844499036);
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
