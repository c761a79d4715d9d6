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
INSERT INTO "dead_letters" VALUES('4bd4caaa8906e13fff70a962524a39db','legacy','','payload 11276593397848230771',1798844496630,'the event has no `version`',X'7B226964223A2022626164227D');
INSERT INTO "dead_letters" VALUES('4b408794052d3256915b5afd7c266940','legacy','','payload 7577587179896683258',1798844496635,'line 1, column 2: this is not JSON: expected a value: a string in double quotes, a number, an object, a list, `true`, `false` or `null`',X'6E6F74204A534F4E');
INSERT INTO "dead_letters" VALUES('04dafcf3a0bc84b25ac706d827de3a71','legacy','CZQ','payload 7169368669496790478',1798844498580,'version 1 is stored already, with other content',X'7B226964223A2022435A51222C202276657273696F6E223A20312C20226F74686572223A2022636F6E74656E74227D');
CREATE TABLE digests (
    side TEXT NOT NULL, collection TEXT NOT NULL, bucket BIGINT NOT NULL, digest BIGINT NOT NULL,
    PRIMARY KEY (side, collection, bucket)
) WITHOUT ROWID;
INSERT INTO "digests" VALUES('replica','legacy',153,-1626033951360706340);
INSERT INTO "digests" VALUES('replica','tickets',10,509610066281967314);
INSERT INTO "digests" VALUES('replica','tickets',32,4207927540620242743);
INSERT INTO "digests" VALUES('replica','tickets',47,7997483288901699829);
INSERT INTO "digests" VALUES('replica','tickets',153,1687783406392051349);
INSERT INTO "digests" VALUES('replica','tickets',209,3240597999802722750);
INSERT INTO "digests" VALUES('replica','tickets',229,3804061528276050325);
CREATE TABLE erasures (
    side TEXT NOT NULL, collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT NOT NULL, at BIGINT NOT NULL, scrubbed BIGINT NOT NULL, receipts TEXT NOT NULL,
    complete BIGINT NOT NULL,
    PRIMARY KEY (side, collection, key)
) WITHOUT ROWID;
INSERT INTO "erasures" VALUES('replica','tickets','ada',1,3,1798844497317,1,'[]',1);
INSERT INTO "erasures" VALUES('replica','tickets','bob',1,3,1798844497945,1,'[]',1);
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
INSERT INTO "horizons" VALUES('order_journal',75,74,0,1798844480010,1798844486073);
INSERT INTO "horizons" VALUES('replica_journal',2,1,1,1798844479866,1798844479931);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(2,'20f76e1f7a8b4e6e91666b8ad08220d9','orders',0);
CREATE TABLE mirror_refusals (
    name TEXT NOT NULL, key TEXT NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (name, key)
) WITHOUT ROWID;
CREATE TABLE mirrors (
    name TEXT PRIMARY KEY, source TEXT NOT NULL, identity TEXT NOT NULL, snapshot TEXT NOT NULL, through BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO "mirrors" VALUES('ticket_copies','tickets 4','34','"done"',17);
CREATE TABLE order_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, order_id TEXT NOT NULL, created_at BIGINT NOT NULL,
    signal TEXT NOT NULL, outcome TEXT NOT NULL, phase TEXT NOT NULL, entered BIGINT NOT NULL
);
INSERT INTO "order_journal" VALUES(76,1798844486073,'',0,'null','pruned','aborted',0);
INSERT INTO "order_journal" VALUES(77,1798844487253,'confirmed-since',1798844487253,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(78,1798844487270,'confirmed-since',1798844487253,'{"reply":["store",{"type":"yes","units":[["b04"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(79,1798844487288,'confirmed-since',1798844487253,'{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(80,1798844487323,'doubtful',1798844487323,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":7},{}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(81,1798844487331,'doubtful',1798844487323,'{"reply-with":["store",{"type":"yes","units":[["b05"],[]]},{"amounts":[0,7]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(82,1798844487335,'doubtful',1798844487323,'{"reply":["delivery",{"type":"yes","units":[["a04"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(83,1798844489539,'confirmed-since',1798844487253,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"assigned","grants":[{"pool":"burger","units":["b04"]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"assigned","grants":[{"pool":"agents","units":["a03"]}]}]],"unread":["payment"],"since":1798844487272}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(84,1798844489540,'doubtful',1798844487323,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"agents","units":["a04"]}]}]],"remarks":{"store":{"amounts":[0,7]}},"unread":["payment"],"since":1798844487333}}','doubtful','held',0);
INSERT INTO "order_journal" VALUES(85,1798844489540,'forgotten',1798844487654,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"released","grants":[]}]],"remarks":{"store":{"pruned":true}},"unread":["payment"],"since":1798844487654}}','recovered','aborted',1);
INSERT INTO "order_journal" VALUES(86,1798844489540,'forgotten-returned',1798844487654,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"returned","grants":[]}]],"remarks":{"store":{"recalled":true,"pruned":true}},"unread":["payment"],"since":1798844487654}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(87,1798844489540,'forgotten-returned',1798844487654,'"recover-return"','returning','committed',1);
INSERT INTO "order_journal" VALUES(88,1798844489540,'rebuilt',1798844488999,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"assigned","grants":[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"assigned","grants":[{"pool":"agents","units":["a05"]}]}]],"remarks":{"store":{"amounts":[0,20]}},"unread":["payment"],"since":1798844488999}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(89,1798844489540,'rebuilt-aborted',1798844489063,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"released","grants":[]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"released","grants":[]}]],"unread":["payment"],"since":1798844489063}}','recovered','aborted',1);
INSERT INTO "order_journal" VALUES(90,1798844489540,'rebuilt-returned',1798844489186,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"returned","grants":[{"pool":"burger","units":["b07"],"returned":["b07"]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"returned","grants":[{"pool":"agents","units":["a06"],"returned":["a06"]}]}]],"remarks":{"delivery":{"recalled":true},"store":{"recalled":true}},"unread":["payment"],"since":1798844489186}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(91,1798844489540,'rebuilt-returned',1798844489186,'"recover-return"','returning','committed',1);
INSERT INTO "order_journal" VALUES(92,1798844489540,'rebuilt-doubtful',1798844489311,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"burger","units":["b07"]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"agents","units":["a06"]}]}]],"unread":["payment"],"since":1798844489311}}','doubtful','reserving',1);
INSERT INTO "order_journal" VALUES(93,1798844489540,'resolved-committed',1798844489369,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"burger","units":["b08"]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"agents","units":["a07"]}]}]],"unread":["payment"],"since":1798844489369}}','doubtful','reserving',1);
INSERT INTO "order_journal" VALUES(94,1798844489540,'resolved-aborted',1798844489430,'{"recover":{"holds":[["store",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"burger","units":["b09"]}]}],["delivery",{"coordinator":"20f76e1f7a8b4e6e91666b8ad08220d9","state":"held","grants":[{"pool":"agents","units":["a08"]}]}]],"unread":["payment"],"since":1798844489430}}','doubtful','reserving',1);
INSERT INTO "order_journal" VALUES(95,1798844489651,'rebuilt-aborted',1798844489063,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','overtaken','aborted',0);
INSERT INTO "order_journal" VALUES(96,1798844489659,'resolved-committed',1798844489369,'{"resolve":["commit",{}]}','resolved','committing',1);
INSERT INTO "order_journal" VALUES(97,1798844489670,'resolved-committed',1798844489369,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(98,1798844489670,'resolved-committed',1798844489369,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(99,1798844489723,'resolved-aborted',1798844489430,'{"resolve":["abort",{}]}','resolved','aborting',1);
INSERT INTO "order_journal" VALUES(100,1798844489731,'resolved-aborted',1798844489430,'{"reply":["delivery",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(101,1798844489732,'resolved-aborted',1798844489430,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(102,1798844489853,'hold-recovered',1798844489853,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":30},{}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(103,1798844489865,'hold-recovered',1798844489853,'{"reply-with":["store",{"type":"yes","units":[["b09"],[]]},{"amounts":[0,30]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(104,1798844489872,'hold-recovered',1798844489853,'{"reply":["delivery",{"type":"yes","units":[["a08"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(105,1798844489880,'hold-recovered',1798844489853,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(106,1798844489888,'hold-recovered',1798844489853,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(107,1798844490299,'rebuilt-returned',1798844489186,'{"returned":"delivery"}','acknowledged','committed',0);
INSERT INTO "order_journal" VALUES(108,1798844490303,'forgotten-returned',1798844487654,'{"returned":"store"}','returned','committed',1);
INSERT INTO "order_journal" VALUES(109,1798844490303,'rebuilt-returned',1798844489186,'{"returned":"store"}','returned','committed',1);
INSERT INTO "order_journal" VALUES(110,1798844490317,'plain',1798844490317,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(111,1798844490333,'plain',1798844490317,'{"reply":["store",{"type":"yes","units":[["b10"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(112,1798844490348,'plain',1798844490317,'{"reply":["delivery",{"type":"yes","units":[["a09"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(113,1798844490353,'plain',1798844490317,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(114,1798844490355,'plain',1798844490317,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(115,1798844490382,'quoted',1798844490382,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(116,1798844490395,'quoted',1798844490382,'{"reply":["store",{"type":"yes","units":[["b11"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(117,1798844490399,'quoted',1798844490382,'{"reply":["delivery",{"type":"yes","units":[["a10","a11"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(118,1798844490403,'quoted',1798844490382,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(119,1798844490403,'quoted',1798844490382,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(120,1798844490445,'greedy',1798844490445,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(121,1798844490453,'greedy',1798844490445,'{"reply":["store",{"type":"yes","units":[["b12"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(122,1798844490457,'greedy',1798844490445,'{"reply":["delivery",{"type":"no","pool":"agents"}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(123,1798844490458,'greedy',1798844490445,'{"reply":["delivery",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(124,1798844490460,'greedy',1798844490445,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(125,1798844490510,'no-such-pool',1798844490510,'{"place":{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(126,1798844490528,'no-such-pool',1798844490510,'{"reply-with":["store",{"type":"no","pool":"salad"},{"detail":"unknown pool \"salad\""}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(127,1798844490532,'no-such-pool',1798844490510,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(128,1798844490586,'expired',1798844490586,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(129,1798844490601,'expired',1798844490586,'{"reply":["store",{"type":"yes","units":[["b12"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(130,1798844490607,'expired',1798844490586,'{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(131,1798844492647,'expired',1798844490586,'{"inquiry":["delivery","20f76e1f7a8b4e6e91666b8ad08220d9"]}','expired','aborting',1);
INSERT INTO "order_journal" VALUES(132,1798844492652,'expired',1798844490586,'{"reply":["delivery",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(133,1798844492657,'expired',1798844490586,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(134,1798844492674,'cancelled',1798844492674,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(135,1798844492682,'cancelled',1798844492674,'{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(136,1798844492738,'cancelled',1798844492674,'"cancel"','cancelled','aborting',1);
INSERT INTO "order_journal" VALUES(137,1798844492746,'cancelled',1798844492674,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(138,1798844492798,'never-placed',1798844492798,'"cancel"','cancelled','aborted',1);
INSERT INTO "order_journal" VALUES(139,1798844492806,'cancelled-ahead',1798844492806,'"cancel"','cancelled','aborted',1);
INSERT INTO "order_journal" VALUES(140,1798844492812,'cancelled-ahead',1798844492806,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','overtaken','aborted',0);
INSERT INTO "order_journal" VALUES(141,1798844492820,'given-back',1798844492820,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(142,1798844492828,'given-back',1798844492820,'{"reply":["store",{"type":"yes","units":[["été"],["b12"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(143,1798844492836,'given-back',1798844492820,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(144,1798844492886,'paid',1798844492886,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(145,1798844492893,'paid',1798844492886,'{"reply-with":["store",{"type":"yes","units":[["b12"],[]]},{"amounts":[0,2500]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(146,1798844492896,'paid',1798844492886,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(147,1798844492899,'paid',1798844492886,'{"reply":["payment",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(148,1798844492902,'paid',1798844492886,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(149,1798844492952,'no-flour',1798844492952,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":9000000}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(150,1798844492961,'no-flour',1798844492952,'{"reply":["store",{"type":"no","pool":"flour"}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(151,1798844492965,'no-flour',1798844492952,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(152,1798844493015,'declined',1798844493015,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(153,1798844493023,'declined',1798844493015,'{"reply-with":["store",{"type":"yes","units":[[]]},{"amounts":[10]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(154,1798844493027,'declined',1798844493015,'{"reply-with":["payment",{"type":"no","pool":"cards"},{"reason":"card declined"}]}','refused','aborting',1);
INSERT INTO "order_journal" VALUES(155,1798844493033,'declined',1798844493015,'{"reply":["payment",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(156,1798844493036,'declined',1798844493015,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(157,1798844493079,'bad-answer',1798844493079,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":2599,"data":{"card":"short","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(158,1798844493087,'bad-answer',1798844493079,'{"reply":["store",{"type":"yes","units":[["b13"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(159,1798844493089,'bad-answer',1798844493079,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2598],"data":{"authorisation":"short"}}]}','bad-answer','aborting',1);
INSERT INTO "order_journal" VALUES(160,1798844493094,'bad-answer',1798844493079,'{"reply":["store",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(161,1798844493095,'bad-answer',1798844493079,'{"reply":["payment",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(162,1798844493140,'silent',1798844493140,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}},[{},{"amount":2599,"data":{"card":"silent","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(163,1798844493149,'silent',1798844493140,'{"reply":["store",{"type":"yes","units":[["b13"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(164,1798844493153,'silent',1798844493140,'{"silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}','unanswered','reserving',0);
INSERT INTO "order_journal" VALUES(165,1798844496161,'silent',1798844493140,'"timer"','expired','aborting',1);
INSERT INTO "order_journal" VALUES(166,1798844496166,'silent',1798844493140,'{"reply":["payment",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(167,1798844496172,'silent',1798844493140,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(168,1798844496197,'returned',1798844496197,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(169,1798844496215,'returned',1798844496197,'{"reply-with":["store",{"type":"yes","units":[["b13"],[]]},{"amounts":[0,100]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(170,1798844496232,'returned',1798844496197,'{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(171,1798844496239,'returned',1798844496197,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"amex"}}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(172,1798844496256,'returned',1798844496197,'{"reply":["payment",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(173,1798844496257,'returned',1798844496197,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(174,1798844496260,'returned',1798844496197,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(175,1798844496273,'returned',1798844496197,'{"return":["delivery","payment","store"]}','returning','committed',1);
INSERT INTO "order_journal" VALUES(176,1798844496293,'returned',1798844496197,'{"returned":"payment"}','acknowledged','committed',0);
INSERT INTO "order_journal" VALUES(177,1798844496301,'returned',1798844496197,'{"returned":"store"}','acknowledged','committed',0);
INSERT INTO "order_journal" VALUES(178,1798844496301,'returned',1798844496197,'{"returned":"delivery"}','returned','committed',1);
INSERT INTO "order_journal" VALUES(179,1798844496353,'erased',1798844496353,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]},[{},{"amount":2599}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(180,1798844496367,'erased',1798844496353,'{"reply":["store",{"type":"yes","units":[["b13"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(181,1798844496376,'erased',1798844496353,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(182,1798844496384,'erased',1798844496353,'{"reply":["payment",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(183,1798844496387,'erased',1798844496353,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(184,1798844496422,'erased',1798844496353,'"erase"','erased','committed',0);
INSERT INTO "order_journal" VALUES(185,1798844496437,'partly-returned',1798844496437,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(186,1798844496453,'partly-returned',1798844496437,'{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(187,1798844496459,'partly-returned',1798844496437,'{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(188,1798844496468,'partly-returned',1798844496437,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(189,1798844496468,'partly-returned',1798844496437,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(190,1798844496700,'amount-returned',1798844496700,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":40}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(191,1798844496713,'amount-returned',1798844496700,'{"reply-with":["store",{"type":"yes","units":[["b14"],[]]},{"amounts":[0,40]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(192,1798844496730,'amount-returned',1798844496700,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(193,1798844496777,'contradicted',1798844496777,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(194,1798844496793,'contradicted',1798844496777,'{"reply":["store",{"type":"yes","units":[["b15"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(195,1798844496796,'contradicted',1798844496777,'{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(196,1798844496856,'contradicted',1798844496777,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(197,1798844496871,'contradicted',1798844496777,'{"reply":["delivery",{"type":"conflict"}]}','contradicted','committing',0);
INSERT INTO "order_journal" VALUES(198,1798844496871,'contradicted',1798844496777,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(199,1798844496927,'resolved-contradiction',1798844496927,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(200,1798844496940,'resolved-contradiction',1798844496927,'{"reply":["store",{"type":"yes","units":[["b16"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(201,1798844496952,'resolved-contradiction',1798844496927,'{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(202,1798844497012,'resolved-contradiction',1798844496927,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(203,1798844497023,'resolved-contradiction',1798844496927,'{"reply":["delivery",{"type":"conflict"}]}','contradicted','committing',0);
INSERT INTO "order_journal" VALUES(204,1798844497023,'resolved-contradiction',1798844496927,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(205,1798844497081,'resolved-contradiction',1798844496927,'{"resolve":["abort",{"delivery":[["a13"]],"store":[["b16"]]}]}','resolved','aborted',1);
INSERT INTO "order_journal" VALUES(206,1798844497236,'quote-erased',1798844497236,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(207,1798844497244,'quote-erased',1798844497236,'{"reply":["store",{"type":"yes","units":[["b17"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(208,1798844497259,'quote-erased',1798844497236,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(209,1798844498638,'held',1798844498638,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(210,1798844498660,'held',1798844498638,'{"reply":["store",{"type":"yes","units":[["b18"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(211,1798844498684,'held',1798844498638,'{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(212,1798844498712,'committing',1798844498712,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(213,1798844498732,'committing',1798844498712,'{"reply":["store",{"type":"yes","units":[["b19"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(214,1798844498744,'committing',1798844498712,'{"reply":["delivery",{"type":"yes","units":[["a14"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(215,1798844498788,'aborting',1798844498788,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(216,1798844498804,'aborting',1798844498788,'{"reply":["store",{"type":"yes","units":[["b20"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(217,1798844498820,'aborting',1798844498788,'{"reply":["delivery",{"type":"yes","units":[["a15"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(218,1798844498865,'expiring',1798844498865,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(219,1798844498883,'expiring',1798844498865,'{"reply":["store",{"type":"yes","units":[["b21"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(220,1798844498890,'expiring',1798844498865,'{"reply":["delivery",{"type":"yes","units":[["a16"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(221,1798844498941,'extended',1798844498941,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]},[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(222,1798844498951,'extended',1798844498941,'{"reply-with":["store",{"type":"yes","units":[["b22"],[]]},{"amounts":[0,50]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(223,1798844498960,'extended',1798844498941,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}','held','held',1);
INSERT INTO "order_journal" VALUES(224,1798844499012,'extended',1798844498941,'{"extend":{"secs":1728000,"nanos":0}}','extended','held',0);
INSERT INTO "order_journal" VALUES(225,1798844499027,'returning',1798844499027,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":60},{}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(226,1798844499042,'returning',1798844499027,'{"reply-with":["store",{"type":"yes","units":[["b23"],[]]},{"amounts":[0,60]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(227,1798844499051,'returning',1798844499027,'{"reply":["delivery",{"type":"yes","units":[["a17"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(228,1798844499063,'returning',1798844499027,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(229,1798844499063,'returning',1798844499027,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(230,1798844499169,'committing',1798844498712,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(231,1798844499180,'aborting',1798844498788,'"cancel"','cancelled','aborting',1);
INSERT INTO "order_journal" VALUES(232,1798844499187,'reserving',1798844499187,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(233,1798844499194,'returning',1798844499027,'{"return":["delivery","payment","store"]}','returning','committed',1);
CREATE TABLE order_tombstones (id TEXT PRIMARY KEY, phase TEXT NOT NULL, terms BIGINT, remarks TEXT) WITHOUT ROWID;
INSERT INTO "order_tombstones" VALUES('old-bad-answer','aborted',5110605593163666699,NULL);
INSERT INTO "order_tombstones" VALUES('old-cancelled','aborted',7867831503341947976,NULL);
INSERT INTO "order_tombstones" VALUES('old-cancelled-ahead','aborted',-5041483771025084092,NULL);
INSERT INTO "order_tombstones" VALUES('old-declined','aborted',-8895612855626620346,NULL);
INSERT INTO "order_tombstones" VALUES('old-erased','committed',-1620854312544528616,'{"erased":true}');
INSERT INTO "order_tombstones" VALUES('old-expired','aborted',4665382153713490102,NULL);
INSERT INTO "order_tombstones" VALUES('old-given-back','committed',9174248104824413973,NULL);
INSERT INTO "order_tombstones" VALUES('old-greedy','aborted',-6190650605137748785,NULL);
INSERT INTO "order_tombstones" VALUES('old-never-placed','aborted',NULL,NULL);
INSERT INTO "order_tombstones" VALUES('old-no-flour','aborted',-643286310218622331,NULL);
INSERT INTO "order_tombstones" VALUES('old-no-such-pool','aborted',4122204579879276265,NULL);
INSERT INTO "order_tombstones" VALUES('old-paid','committed',-4092584413873721222,NULL);
INSERT INTO "order_tombstones" VALUES('old-plain','committed',-5041483771025084092,NULL);
INSERT INTO "order_tombstones" VALUES('old-quoted','committed',-6010190470786199397,NULL);
INSERT INTO "order_tombstones" VALUES('old-returned','committed',-8068508296202422514,'{"unreturned":[]}');
INSERT INTO "order_tombstones" VALUES('old-silent','aborted',-281563128700206715,NULL);
CREATE TABLE orders (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL,
    phase TEXT NOT NULL, due BIGINT, reason TEXT, parts TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, placement TEXT
, extras TEXT);
INSERT INTO "orders" VALUES(1,'confirmed-since',4,'committed',NULL,'{"unread":["payment"]}','[{"participant":"store","units":[["b04"]],"done":true},{"participant":"delivery","units":[["a03"]],"done":true}]',1798844487253,1801436487253,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(2,'doubtful',4,'held',253402300799999,'{"doubtful":true,"unread":["payment"]}','[{"participant":"store","units":[["b05"],[]],"done":false},{"participant":"delivery","units":[["a04"]],"done":false}]',1798844487323,1801436487323,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":7},{}],"answers":{}}');
INSERT INTO "orders" VALUES(3,'forgotten',1,'aborted',NULL,'{"code":"cancelled","cause":"recovered","unread":["payment"]}','[{"participant":"store","units":null,"done":true}]',1798844487654,1798844487654,NULL,NULL);
INSERT INTO "orders" VALUES(4,'forgotten-returned',3,'committed',NULL,'{"rebuilt":true,"unread":["payment"],"unreturned":[]}','[{"participant":"store","units":[],"done":true}]',1798844487654,1798844487654,'{"terms":{"lines":[],"confirm":"auto"},"route":["store"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(5,'rebuilt',1,'committed',NULL,'{"rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":[["b06"],[]],"done":true},{"participant":"delivery","units":[["a05"]],"done":true}]',1798844488999,1798844488999,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}','{"lines":[{},{"amount":20},{}],"answers":{}}');
INSERT INTO "orders" VALUES(6,'rebuilt-aborted',2,'aborted',NULL,'{"code":"cancelled","cause":"recovered","unread":["payment"]}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798844489063,1798844489063,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(7,'rebuilt-returned',4,'committed',NULL,'{"rebuilt":true,"unread":["payment"],"unreturned":[]}','[{"participant":"store","units":[["b07"]],"done":true},{"participant":"delivery","units":[["a06"]],"done":true}]',1798844489186,1798844489186,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(8,'rebuilt-doubtful',1,'reserving',253402300799999,'{"doubtful":true,"rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":[["b07"]],"done":false},{"participant":"delivery","units":[["a06"]],"done":false}]',1798844489311,1798844489311,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(9,'resolved-committed',3,'committed',NULL,'{"rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":[["b08"]],"done":true},{"participant":"delivery","units":[["a07"]],"done":true}]',1798844489369,1798844489369,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(10,'resolved-aborted',3,'aborted',NULL,'{"code":"cancelled","cause":"resolved","rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798844489430,1798844489430,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(11,'hold-recovered',5,'committed',NULL,NULL,'[{"participant":"store","units":[["b09"],[]],"done":true},{"participant":"delivery","units":[["a08"]],"done":true}]',1798844489853,1801436489853,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":30},{}],"answers":{}}');
INSERT INTO "orders" VALUES(12,'plain',5,'committed',NULL,NULL,'[{"participant":"store","units":[["b10"]],"done":true},{"participant":"delivery","units":[["a09"]],"done":true}]',1798844490317,1801436490317,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(13,'quoted',4,'committed',NULL,NULL,'[{"participant":"store","units":[["b11"]],"done":true},{"participant":"delivery","units":[["a10","a11"]],"done":true}]',1798844490382,1799622090382,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}',NULL);
INSERT INTO "orders" VALUES(14,'greedy',5,'aborted',NULL,'{"code":"sold-out","participant":"delivery","pool":"agents"}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798844490445,1801436490445,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(15,'no-such-pool',3,'aborted',NULL,'{"code":"sold-out","participant":"store","pool":"salad","detail":"unknown pool \"salad\""}','[{"participant":"store","units":null,"done":true}]',1798844490510,1801436490510,'{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(16,'expired',6,'aborted',NULL,'{"code":"expired"}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798844490586,1798844492586,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(17,'cancelled',4,'aborted',NULL,'{"code":"cancelled"}','[{"participant":"store","units":null,"done":true}]',1798844492674,1801436492674,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(18,'never-placed',1,'aborted',NULL,'{"code":"cancelled"}','[]',1798844492798,1798844492798,NULL,NULL);
INSERT INTO "orders" VALUES(19,'cancelled-ahead',2,'aborted',NULL,'{"code":"cancelled"}','[]',1798844492806,1798844492806,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(20,'given-back',3,'committed',NULL,NULL,'[{"participant":"store","units":[["été"],["b12"]],"done":true}]',1798844492820,1801436492820,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}',NULL);
INSERT INTO "orders" VALUES(21,'paid',5,'committed',NULL,NULL,'[{"participant":"store","units":[["b12"],[]],"done":true},{"participant":"payment","units":[[]],"done":true}]',1798844492886,1801436492886,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}');
INSERT INTO "orders" VALUES(22,'no-flour',3,'aborted',NULL,'{"code":"sold-out","participant":"store","pool":"flour"}','[{"participant":"store","units":null,"done":true}]',1798844492952,1801436492952,'{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{"amount":9000000}],"answers":{}}');
INSERT INTO "orders" VALUES(23,'declined',5,'aborted',NULL,'{"code":"sold-out","participant":"payment","pool":"cards","cause":"refused","detail":"card declined"}','[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]',1798844493015,1801436493015,'{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}],"answers":{}}');
INSERT INTO "orders" VALUES(24,'bad-answer',5,'aborted',NULL,'{"code":"sold-out","participant":"payment","pool":null,"cause":"bad-answer"}','[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]',1798844493079,1801436493079,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":2599,"data":{"card":"short","cvc":null}}],"answers":{}}');
INSERT INTO "orders" VALUES(25,'silent',9,'aborted',NULL,'{"code":"expired","silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}','[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]',1798844493140,1798844496140,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}}','{"lines":[{},{"amount":2599,"data":{"card":"silent","cvc":null}}],"answers":{}}');
INSERT INTO "orders" VALUES(26,'returned',10,'committed',NULL,'{"unreturned":[]}','[{"participant":"store","units":[["b13"],[]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true},{"participant":"payment","units":[[]],"done":true}]',1798844496197,1801436496197,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}],"answers":{"payment":{"authorisation":"amex"}}}');
INSERT INTO "orders" VALUES(27,'erased',6,'committed',NULL,'{"erased":true}','[{"participant":"store","units":[["b13"]],"done":true},{"participant":"payment","units":[[]],"done":true}]',1798844496353,1801436496353,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}','{"lines":[{},{"amount":2599}],"answers":{}}');
INSERT INTO "orders" VALUES(28,'partly-returned',4,'committed',NULL,NULL,'[{"participant":"store","units":[["window","corner"]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true}]',1798844496437,1801436496437,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(29,'amount-returned',3,'committed',NULL,NULL,'[{"participant":"store","units":[["b14"],[]],"done":true}]',1798844496700,1801436496700,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":40}],"answers":{}}');
INSERT INTO "orders" VALUES(30,'contradicted',8,'committing',1798844502349,'{"contradicted_by":["delivery"]}','[{"participant":"store","units":[["b15"]],"done":true},{"participant":"delivery","units":[["a13"]],"done":false}]',1798844496777,1801436496777,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(31,'resolved-contradiction',7,'aborted',NULL,'{"code":"cancelled","cause":"resolved","overruled":true}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798844496927,1801436496927,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(32,'quote-erased',3,'committed',NULL,NULL,'[{"participant":"store","units":[["b17"]],"done":true}]',1798844497236,1801436497236,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}',NULL);
INSERT INTO "orders" VALUES(33,'held',3,'held',1801436498638,NULL,'[{"participant":"store","units":[["b18"]],"done":false},{"participant":"delivery","units":[["a13"]],"done":false}]',1798844498638,1801436498638,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(34,'committing',6,'committing',1798844504412,NULL,'[{"participant":"store","units":[["b19"]],"done":false},{"participant":"delivery","units":[["a14"]],"done":false}]',1798844498712,1801436498712,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(35,'aborting',8,'aborting',1798844504873,'{"code":"cancelled"}','[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]',1798844498788,1801436498788,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(36,'expiring',3,'held',1798866098865,NULL,'[{"participant":"store","units":[["b21"]],"done":false},{"participant":"delivery","units":[["a16"]],"done":false}]',1798844498865,1798866098865,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(37,'extended',4,'held',1800572499012,NULL,'[{"participant":"store","units":[["b22"],[]],"done":false},{"participant":"payment","units":[[]],"done":false}]',1798844498941,1800572499012,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]}','{"lines":[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}');
INSERT INTO "orders" VALUES(38,'returning',7,'committed',1798844502191,'{"unreturned":["delivery","store"]}','[{"participant":"store","units":[["b23"],[]],"done":true},{"participant":"delivery","units":[["a17"]],"done":true}]',1798844499027,1801436499027,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":60},{}],"answers":{}}');
INSERT INTO "orders" VALUES(39,'reserving',3,'reserving',1798844501597,NULL,'[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]',1798844499187,1801436499187,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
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
INSERT INTO "peer_journal" VALUES(1,1798844479778,'owner','tickets','{"direct":"b292bb068c084ef891aec50d494cd0c3"}','pinned');
INSERT INTO "peer_journal" VALUES(2,1798844480028,'participant','store','{"direct":"7b8987177f1c495980e1a5c058e8a179"}','pinned');
INSERT INTO "peer_journal" VALUES(3,1798844480033,'participant','delivery','{"direct":"0ca772bd4fab4ad589bb25fe903e512e"}','pinned');
INSERT INTO "peer_journal" VALUES(4,1798844489545,'own','','{"replace":"20f76e1f7a8b4e6e91666b8ad08220d9"}','replaced');
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
INSERT INTO "peers" VALUES('own','',1,'pinned','20f76e1f7a8b4e6e91666b8ad08220d9');
INSERT INTO "peers" VALUES('owner','tickets',1,'pinned','b292bb068c084ef891aec50d494cd0c3');
INSERT INTO "peers" VALUES('participant','delivery',1,'pinned','0ca772bd4fab4ad589bb25fe903e512e');
INSERT INTO "peers" VALUES('participant','store',1,'pinned','7b8987177f1c495980e1a5c058e8a179');
CREATE TABLE pools (
    name TEXT PRIMARY KEY, revision BIGINT NOT NULL, stocked BIGINT NOT NULL, retired BIGINT NOT NULL,
    free BIGINT NOT NULL, held BIGINT NOT NULL, assigned BIGINT NOT NULL
, counted BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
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
INSERT INTO "replica_journal" VALUES(2,1798844479931,'tickets','CZQ',2,-3927602379395436278,'{"price":50}',NULL,'kept',2,-3763594911298839405,NULL);
INSERT INTO "replica_journal" VALUES(5,1798844496545,'tickets','été/1',1,-8381586790490474915,'{"price":1}',NULL,'applied',1,3211590477637656793,NULL);
INSERT INTO "replica_journal" VALUES(6,1798844496616,'tickets','été/1',2,3244421341483603138,NULL,NULL,'applied',2,-2806110514895320361,NULL);
INSERT INTO "replica_journal" VALUES(7,1798844496627,'legacy','CZQ',1,-8967492689950008632,'{"id":"CZQ","version":1}',NULL,'applied',1,NULL,NULL);
INSERT INTO "replica_journal" VALUES(8,1798844496629,'legacy','CZQ',3,-6755232713663514765,'{"id":"CZQ","version":3}',NULL,'parked',NULL,NULL,NULL);
INSERT INTO "replica_journal" VALUES(9,1798844496630,'legacy','',NULL,NULL,NULL,'payload 11276593397848230771','dead-letter',NULL,NULL,NULL);
INSERT INTO "replica_journal" VALUES(10,1798844496635,'legacy','',NULL,NULL,NULL,'payload 7577587179896683258','dead-letter',NULL,NULL,NULL);
INSERT INTO "replica_journal" VALUES(13,1798844497316,'tickets','ada',3,3244421341483603138,NULL,NULL,'kept',3,-7202484242384900751,3);
INSERT INTO "replica_journal" VALUES(14,1798844497945,'tickets','bob',3,3244421341483603138,NULL,NULL,'kept',3,1900918921207976390,3);
INSERT INTO "replica_journal" VALUES(15,1798844498369,'tickets','bob',4,-3452854396200458097,'{"phone":5}',NULL,'applied',4,-737458436251485772,3);
INSERT INTO "replica_journal" VALUES(16,1798844498440,'tickets','nul',1,-2128393138912923542,'"\u0000"',NULL,'applied',1,2052541322339807655,NULL);
INSERT INTO "replica_journal" VALUES(17,1798844498517,'tickets','late',1,7335560060985733464,'1',NULL,'applied',1,-8077031706079255947,NULL);
INSERT INTO "replica_journal" VALUES(18,1798844498580,'legacy','CZQ',NULL,NULL,NULL,'payload 7169368669496790478','dead-letter',NULL,NULL,NULL);
CREATE TABLE replicas (
    collection TEXT NOT NULL, key TEXT NOT NULL, revision BIGINT NOT NULL,
    version BIGINT, fingerprint BIGINT, parked BIGINT NOT NULL, bucket BIGINT, live BIGINT NOT NULL DEFAULT 1, chain BIGINT, chained BIGINT, erased BIGINT, entry BIGINT, recent BLOB,
    PRIMARY KEY (collection, key)
) WITHOUT ROWID;
INSERT INTO "replicas" VALUES('legacy','',2,NULL,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "replicas" VALUES('legacy','CZQ',3,1,-8967492689950008632,1,153,1,NULL,NULL,NULL,7,X'0201070308');
INSERT INTO "replicas" VALUES('tickets','CZQ',3,2,-3927602379395436278,0,153,1,-3763594911298839405,2,NULL,2,X'010202');
INSERT INTO "replicas" VALUES('tickets','ada',4,3,3244421341483603138,0,47,0,-7202484242384900751,3,3,13,X'01030D');
INSERT INTO "replicas" VALUES('tickets','bob',5,4,-3452854396200458097,0,229,1,-737458436251485772,4,3,15,X'02030E040F');
INSERT INTO "replicas" VALUES('tickets','late',1,1,7335560060985733464,0,209,1,-8077031706079255947,1,NULL,17,X'010111');
INSERT INTO "replicas" VALUES('tickets','nul',1,1,-2128393138912923542,0,32,1,2052541322339807655,1,NULL,16,X'010110');
INSERT INTO "replicas" VALUES('tickets','été/1',2,2,3244421341483603138,0,10,0,-2806110514895320361,2,NULL,6,X'0201050206');
CREATE TABLE stock_journal (
    seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, signal TEXT NOT NULL, outcome TEXT NOT NULL
, order_id TEXT, created_at BIGINT);
CREATE TABLE "ticket_copies" (key TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL, value TEXT NOT NULL);
INSERT INTO "ticket_copies" VALUES('CZQ',2,'{"price":50}');
INSERT INTO "ticket_copies" VALUES('bob',4,'{"phone":5}');
INSERT INTO "ticket_copies" VALUES('nul',1,'"\u0000"');
INSERT INTO "ticket_copies" VALUES('late',1,'1');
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
