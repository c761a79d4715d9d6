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
INSERT INTO "dead_letters" VALUES('4bd4caaa8906e13fff70a962524a39db','legacy','','payload 11276593397848230771',1798805836069,'the event has no `version`',X'7B226964223A2022626164227D');
INSERT INTO "dead_letters" VALUES('4b408794052d3256915b5afd7c266940','legacy','','payload 7577587179896683258',1798805836071,'line 1, column 2: this is not JSON: expected a value: a string in double quotes, a number, an object, a list, `true`, `false` or `null`',X'6E6F74204A534F4E');
INSERT INTO "dead_letters" VALUES('04dafcf3a0bc84b25ac706d827de3a71','legacy','CZQ','payload 7169368669496790478',1798805837541,'version 1 is stored already, with other content',X'7B226964223A2022435A51222C202276657273696F6E223A20312C20226F74686572223A2022636F6E74656E74227D');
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
INSERT INTO "erasures" VALUES('replica','tickets','ada',1,3,1798805836639,1,'[]',1);
INSERT INTO "erasures" VALUES('replica','tickets','bob',1,3,1798805836950,1,'[]',1);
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
INSERT INTO "horizons" VALUES('order_journal',75,74,0,1798805819165,1798805825891);
INSERT INTO "horizons" VALUES('replica_journal',2,1,1,1798805818956,1798805819037);
CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "lockstep" VALUES(2,'26ee88c881bf4d8f8000341f72502c5a','orders',0);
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
INSERT INTO "order_journal" VALUES(76,1798805825891,'',0,'null','pruned','aborted',0);
INSERT INTO "order_journal" VALUES(77,1798805827013,'confirmed-since',1798805827013,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(78,1798805827021,'confirmed-since',1798805827013,'{"reply":["store",{"type":"yes","units":[["b04"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(79,1798805827026,'confirmed-since',1798805827013,'{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(80,1798805827072,'doubtful',1798805827072,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":7},{}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(81,1798805827080,'doubtful',1798805827072,'{"reply-with":["store",{"type":"yes","units":[["b05"],[]]},{"amounts":[0,7]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(82,1798805827084,'doubtful',1798805827072,'{"reply":["delivery",{"type":"yes","units":[["a04"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(83,1798805829206,'confirmed-since',1798805827013,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"assigned","grants":[{"pool":"burger","units":["b04"]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"assigned","grants":[{"pool":"agents","units":["a03"]}]}]],"unread":["payment"],"since":1798805827023}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(84,1798805829206,'doubtful',1798805827072,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"agents","units":["a04"]}]}]],"remarks":{"store":{"amounts":[0,7]}},"unread":["payment"],"since":1798805827081}}','doubtful','held',0);
INSERT INTO "order_journal" VALUES(85,1798805829206,'forgotten',1798805827354,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"released","grants":[]}]],"remarks":{"store":{"pruned":true}},"unread":["payment"],"since":1798805827354}}','recovered','aborted',1);
INSERT INTO "order_journal" VALUES(86,1798805829206,'forgotten-returned',1798805827354,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"returned","grants":[]}]],"remarks":{"store":{"recalled":true,"pruned":true}},"unread":["payment"],"since":1798805827354}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(87,1798805829206,'forgotten-returned',1798805827354,'"recover-return"','returning','committed',1);
INSERT INTO "order_journal" VALUES(88,1798805829206,'rebuilt',1798805828673,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"assigned","grants":[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"assigned","grants":[{"pool":"agents","units":["a05"]}]}]],"remarks":{"store":{"amounts":[0,20]}},"unread":["payment"],"since":1798805828673}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(89,1798805829206,'rebuilt-aborted',1798805828733,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"released","grants":[]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"released","grants":[]}]],"unread":["payment"],"since":1798805828733}}','recovered','aborted',1);
INSERT INTO "order_journal" VALUES(90,1798805829206,'rebuilt-returned',1798805828852,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"returned","grants":[{"pool":"burger","units":["b07"],"returned":["b07"]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"returned","grants":[{"pool":"agents","units":["a06"],"returned":["a06"]}]}]],"remarks":{"delivery":{"recalled":true},"store":{"recalled":true}},"unread":["payment"],"since":1798805828852}}','recovered','committed',1);
INSERT INTO "order_journal" VALUES(91,1798805829206,'rebuilt-returned',1798805828852,'"recover-return"','returning','committed',1);
INSERT INTO "order_journal" VALUES(92,1798805829206,'rebuilt-doubtful',1798805828974,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"burger","units":["b07"]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"agents","units":["a06"]}]}]],"unread":["payment"],"since":1798805828974}}','doubtful','reserving',1);
INSERT INTO "order_journal" VALUES(93,1798805829206,'resolved-committed',1798805829033,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"burger","units":["b08"]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"agents","units":["a07"]}]}]],"unread":["payment"],"since":1798805829033}}','doubtful','reserving',1);
INSERT INTO "order_journal" VALUES(94,1798805829206,'resolved-aborted',1798805829094,'{"recover":{"holds":[["store",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"burger","units":["b09"]}]}],["delivery",{"coordinator":"26ee88c881bf4d8f8000341f72502c5a","state":"held","grants":[{"pool":"agents","units":["a08"]}]}]],"unread":["payment"],"since":1798805829094}}','doubtful','reserving',1);
INSERT INTO "order_journal" VALUES(95,1798805829290,'rebuilt-aborted',1798805828733,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','overtaken','aborted',0);
INSERT INTO "order_journal" VALUES(96,1798805829298,'resolved-committed',1798805829033,'{"resolve":["commit",{}]}','resolved','committing',1);
INSERT INTO "order_journal" VALUES(97,1798805829306,'resolved-committed',1798805829033,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(98,1798805829306,'resolved-committed',1798805829033,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(99,1798805829360,'resolved-aborted',1798805829094,'{"resolve":["abort",{}]}','resolved','aborting',1);
INSERT INTO "order_journal" VALUES(100,1798805829366,'resolved-aborted',1798805829094,'{"reply":["store",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(101,1798805829366,'resolved-aborted',1798805829094,'{"reply":["delivery",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(102,1798805829454,'hold-recovered',1798805829454,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":30},{}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(103,1798805829460,'hold-recovered',1798805829454,'{"reply-with":["store",{"type":"yes","units":[["b09"],[]]},{"amounts":[0,30]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(104,1798805829462,'hold-recovered',1798805829454,'{"reply":["delivery",{"type":"yes","units":[["a08"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(105,1798805829465,'hold-recovered',1798805829454,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(106,1798805829465,'hold-recovered',1798805829454,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(107,1798805829857,'plain',1798805829857,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(108,1798805829866,'plain',1798805829857,'{"reply":["store",{"type":"yes","units":[["b10"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(109,1798805829869,'plain',1798805829857,'{"reply":["delivery",{"type":"yes","units":[["a09"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(110,1798805829873,'plain',1798805829857,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(111,1798805829873,'plain',1798805829857,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(112,1798805829928,'quoted',1798805829928,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(113,1798805829934,'quoted',1798805829928,'{"reply":["store",{"type":"yes","units":[["b11"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(114,1798805829938,'quoted',1798805829928,'{"reply":["delivery",{"type":"yes","units":[["a10","a11"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(115,1798805829942,'quoted',1798805829928,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(116,1798805829942,'quoted',1798805829928,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(117,1798805829989,'greedy',1798805829989,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(118,1798805829995,'greedy',1798805829989,'{"reply":["store",{"type":"yes","units":[["b12"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(119,1798805829998,'greedy',1798805829989,'{"reply":["delivery",{"type":"no","pool":"agents"}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(120,1798805830000,'greedy',1798805829989,'{"reply":["delivery",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(121,1798805830001,'greedy',1798805829989,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(122,1798805830048,'no-such-pool',1798805830048,'{"place":{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(123,1798805830053,'no-such-pool',1798805830048,'{"reply-with":["store",{"type":"no","pool":"salad"},{"detail":"unknown pool \"salad\""}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(124,1798805830055,'no-such-pool',1798805830048,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(125,1798805830108,'expired',1798805830108,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(126,1798805830113,'expired',1798805830108,'{"reply":["store",{"type":"yes","units":[["b12"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(127,1798805830115,'expired',1798805830108,'{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(128,1798805830637,'rebuilt-returned',1798805828852,'{"returned":"store"}','acknowledged','committed',0);
INSERT INTO "order_journal" VALUES(129,1798805830637,'rebuilt-returned',1798805828852,'{"returned":"delivery"}','returned','committed',1);
INSERT INTO "order_journal" VALUES(130,1798805832162,'expired',1798805830108,'"timer"','expired','aborting',1);
INSERT INTO "order_journal" VALUES(131,1798805832168,'expired',1798805830108,'{"reply":["delivery",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(132,1798805832168,'expired',1798805830108,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(133,1798805832168,'forgotten-returned',1798805827354,'{"returned":"store"}','returned','committed',1);
INSERT INTO "order_journal" VALUES(134,1798805832181,'cancelled',1798805832181,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(135,1798805832187,'cancelled',1798805832181,'{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(136,1798805832242,'cancelled',1798805832181,'"cancel"','cancelled','aborting',1);
INSERT INTO "order_journal" VALUES(137,1798805832248,'cancelled',1798805832181,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(138,1798805832302,'never-placed',1798805832302,'"cancel"','cancelled','aborted',1);
INSERT INTO "order_journal" VALUES(139,1798805832306,'cancelled-ahead',1798805832306,'"cancel"','cancelled','aborted',1);
INSERT INTO "order_journal" VALUES(140,1798805832310,'cancelled-ahead',1798805832306,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','overtaken','aborted',0);
INSERT INTO "order_journal" VALUES(141,1798805832315,'given-back',1798805832315,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(142,1798805832320,'given-back',1798805832315,'{"reply":["store",{"type":"yes","units":[["été"],["b12"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(143,1798805832324,'given-back',1798805832315,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(144,1798805832380,'paid',1798805832380,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(145,1798805832386,'paid',1798805832380,'{"reply-with":["store",{"type":"yes","units":[["b12"],[]]},{"amounts":[0,2500]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(146,1798805832389,'paid',1798805832380,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(147,1798805832393,'paid',1798805832380,'{"reply":["payment",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(148,1798805832395,'paid',1798805832380,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(149,1798805832441,'no-flour',1798805832441,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":9000000}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(150,1798805832448,'no-flour',1798805832441,'{"reply":["store",{"type":"no","pool":"flour"}]}','sold-out','aborting',1);
INSERT INTO "order_journal" VALUES(151,1798805832451,'no-flour',1798805832441,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(152,1798805832502,'declined',1798805832502,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(153,1798805832509,'declined',1798805832502,'{"reply-with":["store",{"type":"yes","units":[[]]},{"amounts":[10]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(154,1798805832512,'declined',1798805832502,'{"reply-with":["payment",{"type":"no","pool":"cards"},{"reason":"card declined"}]}','refused','aborting',1);
INSERT INTO "order_journal" VALUES(155,1798805832517,'declined',1798805832502,'{"reply":["payment",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(156,1798805832518,'declined',1798805832502,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(157,1798805832562,'bad-answer',1798805832562,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":2599,"data":{"card":"short","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(158,1798805832568,'bad-answer',1798805832562,'{"reply":["store",{"type":"yes","units":[["b13"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(159,1798805832571,'bad-answer',1798805832562,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2598],"data":{"authorisation":"short"}}]}','bad-answer','aborting',1);
INSERT INTO "order_journal" VALUES(160,1798805832575,'bad-answer',1798805832562,'{"reply":["payment",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(161,1798805832577,'bad-answer',1798805832562,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(162,1798805832623,'silent',1798805832623,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}},[{},{"amount":2599,"data":{"card":"silent","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(163,1798805832629,'silent',1798805832623,'{"reply":["store",{"type":"yes","units":[["b13"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(164,1798805832632,'silent',1798805832623,'{"silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}','unanswered','reserving',0);
INSERT INTO "order_journal" VALUES(165,1798805835641,'silent',1798805832623,'"timer"','expired','aborting',1);
INSERT INTO "order_journal" VALUES(166,1798805835647,'silent',1798805832623,'{"reply":["payment",{"type":"aborted"}]}','acknowledged','aborting',0);
INSERT INTO "order_journal" VALUES(167,1798805835648,'silent',1798805832623,'{"reply":["store",{"type":"aborted"}]}','finished','aborted',1);
INSERT INTO "order_journal" VALUES(168,1798805835681,'returned',1798805835681,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(169,1798805835689,'returned',1798805835681,'{"reply-with":["store",{"type":"yes","units":[["b13"],[]]},{"amounts":[0,100]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(170,1798805835691,'returned',1798805835681,'{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(171,1798805835694,'returned',1798805835681,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"amex"}}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(172,1798805835699,'returned',1798805835681,'{"reply":["payment",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(173,1798805835701,'returned',1798805835681,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(174,1798805835702,'returned',1798805835681,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(175,1798805835744,'returned',1798805835681,'{"return":["delivery","payment","store"]}','returning','committed',1);
INSERT INTO "order_journal" VALUES(176,1798805835751,'returned',1798805835681,'{"returned":"payment"}','acknowledged','committed',0);
INSERT INTO "order_journal" VALUES(177,1798805835754,'returned',1798805835681,'{"returned":"store"}','acknowledged','committed',0);
INSERT INTO "order_journal" VALUES(178,1798805835754,'returned',1798805835681,'{"returned":"delivery"}','returned','committed',1);
INSERT INTO "order_journal" VALUES(179,1798805835809,'erased',1798805835809,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]},[{},{"amount":2599}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(180,1798805835815,'erased',1798805835809,'{"reply":["store",{"type":"yes","units":[["b13"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(181,1798805835818,'erased',1798805835809,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(182,1798805835822,'erased',1798805835809,'{"reply":["payment",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(183,1798805835822,'erased',1798805835809,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(184,1798805835869,'erased',1798805835809,'"erase"','erased','committed',0);
INSERT INTO "order_journal" VALUES(185,1798805835877,'partly-returned',1798805835877,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(186,1798805835883,'partly-returned',1798805835877,'{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(187,1798805835885,'partly-returned',1798805835877,'{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(188,1798805835889,'partly-returned',1798805835877,'{"reply":["delivery",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(189,1798805835889,'partly-returned',1798805835877,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(190,1798805836128,'amount-returned',1798805836128,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":40}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(191,1798805836133,'amount-returned',1798805836128,'{"reply-with":["store",{"type":"yes","units":[["b14"],[]]},{"amounts":[0,40]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(192,1798805836137,'amount-returned',1798805836128,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(193,1798805836191,'contradicted',1798805836191,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(194,1798805836196,'contradicted',1798805836191,'{"reply":["store",{"type":"yes","units":[["b15"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(195,1798805836199,'contradicted',1798805836191,'{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(196,1798805836254,'contradicted',1798805836191,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(197,1798805836258,'contradicted',1798805836191,'{"reply":["delivery",{"type":"conflict"}]}','contradicted','committing',0);
INSERT INTO "order_journal" VALUES(198,1798805836260,'contradicted',1798805836191,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(199,1798805836315,'resolved-contradiction',1798805836315,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(200,1798805836323,'resolved-contradiction',1798805836315,'{"reply":["store",{"type":"yes","units":[["b16"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(201,1798805836328,'resolved-contradiction',1798805836315,'{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(202,1798805836382,'resolved-contradiction',1798805836315,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(203,1798805836389,'resolved-contradiction',1798805836315,'{"reply":["delivery",{"type":"conflict"}]}','contradicted','committing',0);
INSERT INTO "order_journal" VALUES(204,1798805836390,'resolved-contradiction',1798805836315,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(205,1798805836446,'resolved-contradiction',1798805836315,'{"resolve":["abort",{"delivery":[["a13"]],"store":[["b16"]]}]}','resolved','aborted',1);
INSERT INTO "order_journal" VALUES(206,1798805836575,'quote-erased',1798805836575,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(207,1798805836582,'quote-erased',1798805836575,'{"reply":["store",{"type":"yes","units":[["b17"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(208,1798805836587,'quote-erased',1798805836575,'{"reply":["store",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(209,1798805837598,'held',1798805837598,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(210,1798805837606,'held',1798805837598,'{"reply":["store",{"type":"yes","units":[["b18"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(211,1798805837612,'held',1798805837598,'{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(212,1798805837662,'committing',1798805837662,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(213,1798805837694,'committing',1798805837662,'{"reply":["store",{"type":"yes","units":[["b19"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(214,1798805837703,'committing',1798805837662,'{"reply":["delivery",{"type":"yes","units":[["a14"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(215,1798805837744,'aborting',1798805837744,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(216,1798805837755,'aborting',1798805837744,'{"reply":["store",{"type":"yes","units":[["b20"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(217,1798805837763,'aborting',1798805837744,'{"reply":["delivery",{"type":"yes","units":[["a15"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(218,1798805837816,'expiring',1798805837816,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(219,1798805837833,'expiring',1798805837816,'{"reply":["store",{"type":"yes","units":[["b21"]]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(220,1798805837843,'expiring',1798805837816,'{"reply":["delivery",{"type":"yes","units":[["a16"]]}]}','held','held',1);
INSERT INTO "order_journal" VALUES(221,1798805837887,'extended',1798805837887,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]},[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(222,1798805837899,'extended',1798805837887,'{"reply-with":["store",{"type":"yes","units":[["b22"],[]]},{"amounts":[0,50]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(223,1798805837906,'extended',1798805837887,'{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}','held','held',1);
INSERT INTO "order_journal" VALUES(224,1798805837955,'extended',1798805837887,'{"extend":{"secs":1728000,"nanos":0}}','extended','held',0);
INSERT INTO "order_journal" VALUES(225,1798805837968,'returning',1798805837968,'{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":60},{}]]}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(226,1798805837983,'returning',1798805837968,'{"reply-with":["store",{"type":"yes","units":[["b23"],[]]},{"amounts":[0,60]}]}','voted','reserving',0);
INSERT INTO "order_journal" VALUES(227,1798805837988,'returning',1798805837968,'{"reply":["delivery",{"type":"yes","units":[["a17"]]}]}','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(228,1798805837992,'returning',1798805837968,'{"reply":["store",{"type":"committed"}]}','acknowledged','committing',0);
INSERT INTO "order_journal" VALUES(229,1798805837992,'returning',1798805837968,'{"reply":["delivery",{"type":"committed"}]}','finished','committed',1);
INSERT INTO "order_journal" VALUES(230,1798805838097,'committing',1798805837662,'"confirm"','confirmed','committing',1);
INSERT INTO "order_journal" VALUES(231,1798805838102,'aborting',1798805837744,'"cancel"','cancelled','aborting',1);
INSERT INTO "order_journal" VALUES(232,1798805838107,'reserving',1798805838107,'{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}','placed','reserving',1);
INSERT INTO "order_journal" VALUES(233,1798805838114,'returning',1798805837968,'{"return":["delivery","payment","store"]}','returning','committed',1);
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
INSERT INTO "orders" VALUES(1,'confirmed-since',4,'committed',NULL,'{"unread":["payment"]}','[{"participant":"store","units":[["b04"]],"done":true},{"participant":"delivery","units":[["a03"]],"done":true}]',1798805827013,1801397827013,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(2,'doubtful',4,'held',253402300799999,'{"doubtful":true,"unread":["payment"]}','[{"participant":"store","units":[["b05"],[]],"done":false},{"participant":"delivery","units":[["a04"]],"done":false}]',1798805827072,1801397827072,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":7},{}],"answers":{}}');
INSERT INTO "orders" VALUES(3,'forgotten',1,'aborted',NULL,'{"code":"cancelled","cause":"recovered","unread":["payment"]}','[{"participant":"store","units":null,"done":true}]',1798805827354,1798805827354,NULL,NULL);
INSERT INTO "orders" VALUES(4,'forgotten-returned',4,'committed',NULL,'{"rebuilt":true,"unread":["payment"],"unreturned":[]}','[{"participant":"store","units":[],"done":true}]',1798805827354,1798805827354,'{"terms":{"lines":[],"confirm":"auto"},"route":["store"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(5,'rebuilt',1,'committed',NULL,'{"rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":[["b06"],[]],"done":true},{"participant":"delivery","units":[["a05"]],"done":true}]',1798805828673,1798805828673,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}','{"lines":[{},{"amount":20},{}],"answers":{}}');
INSERT INTO "orders" VALUES(6,'rebuilt-aborted',2,'aborted',NULL,'{"code":"cancelled","cause":"recovered","unread":["payment"]}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798805828733,1798805828733,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(7,'rebuilt-returned',4,'committed',NULL,'{"rebuilt":true,"unread":["payment"],"unreturned":[]}','[{"participant":"store","units":[["b07"]],"done":true},{"participant":"delivery","units":[["a06"]],"done":true}]',1798805828852,1798805828852,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(8,'rebuilt-doubtful',1,'reserving',253402300799999,'{"doubtful":true,"rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":[["b07"]],"done":false},{"participant":"delivery","units":[["a06"]],"done":false}]',1798805828974,1798805828974,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(9,'resolved-committed',3,'committed',NULL,'{"rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":[["b08"]],"done":true},{"participant":"delivery","units":[["a07"]],"done":true}]',1798805829033,1798805829033,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(10,'resolved-aborted',4,'aborted',NULL,'{"code":"cancelled","cause":"resolved","rebuilt":true,"unread":["payment"]}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798805829094,1798805829094,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(11,'hold-recovered',4,'committed',NULL,NULL,'[{"participant":"store","units":[["b09"],[]],"done":true},{"participant":"delivery","units":[["a08"]],"done":true}]',1798805829454,1801397829454,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":30},{}],"answers":{}}');
INSERT INTO "orders" VALUES(12,'plain',4,'committed',NULL,NULL,'[{"participant":"store","units":[["b10"]],"done":true},{"participant":"delivery","units":[["a09"]],"done":true}]',1798805829857,1801397829857,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(13,'quoted',4,'committed',NULL,NULL,'[{"participant":"store","units":[["b11"]],"done":true},{"participant":"delivery","units":[["a10","a11"]],"done":true}]',1798805829928,1799583429928,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}',NULL);
INSERT INTO "orders" VALUES(14,'greedy',5,'aborted',NULL,'{"code":"sold-out","participant":"delivery","pool":"agents"}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798805829989,1801397829989,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(15,'no-such-pool',3,'aborted',NULL,'{"code":"sold-out","participant":"store","pool":"salad","detail":"unknown pool \"salad\""}','[{"participant":"store","units":null,"done":true}]',1798805830048,1801397830048,'{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(16,'expired',6,'aborted',NULL,'{"code":"expired"}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798805830108,1798805832108,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(17,'cancelled',4,'aborted',NULL,'{"code":"cancelled"}','[{"participant":"store","units":null,"done":true}]',1798805832181,1801397832181,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(18,'never-placed',1,'aborted',NULL,'{"code":"cancelled"}','[]',1798805832302,1798805832302,NULL,NULL);
INSERT INTO "orders" VALUES(19,'cancelled-ahead',2,'aborted',NULL,'{"code":"cancelled"}','[]',1798805832306,1798805832306,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(20,'given-back',3,'committed',NULL,NULL,'[{"participant":"store","units":[["été"],["b12"]],"done":true}]',1798805832315,1801397832315,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}',NULL);
INSERT INTO "orders" VALUES(21,'paid',5,'committed',NULL,NULL,'[{"participant":"store","units":[["b12"],[]],"done":true},{"participant":"payment","units":[[]],"done":true}]',1798805832380,1801397832380,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}');
INSERT INTO "orders" VALUES(22,'no-flour',3,'aborted',NULL,'{"code":"sold-out","participant":"store","pool":"flour"}','[{"participant":"store","units":null,"done":true}]',1798805832441,1801397832441,'{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{"amount":9000000}],"answers":{}}');
INSERT INTO "orders" VALUES(23,'declined',5,'aborted',NULL,'{"code":"sold-out","participant":"payment","pool":"cards","cause":"refused","detail":"card declined"}','[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]',1798805832502,1801397832502,'{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}],"answers":{}}');
INSERT INTO "orders" VALUES(24,'bad-answer',5,'aborted',NULL,'{"code":"sold-out","participant":"payment","pool":null,"cause":"bad-answer"}','[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]',1798805832562,1801397832562,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":2599,"data":{"card":"short","cvc":null}}],"answers":{}}');
INSERT INTO "orders" VALUES(25,'silent',9,'aborted',NULL,'{"code":"expired","silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}','[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]',1798805832623,1798805835623,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}}','{"lines":[{},{"amount":2599,"data":{"card":"silent","cvc":null}}],"answers":{}}');
INSERT INTO "orders" VALUES(26,'returned',10,'committed',NULL,'{"unreturned":[]}','[{"participant":"store","units":[["b13"],[]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true},{"participant":"payment","units":[[]],"done":true}]',1798805835681,1801397835681,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}],"answers":{"payment":{"authorisation":"amex"}}}');
INSERT INTO "orders" VALUES(27,'erased',6,'committed',NULL,'{"erased":true}','[{"participant":"store","units":[["b13"]],"done":true},{"participant":"payment","units":[[]],"done":true}]',1798805835809,1801397835809,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}','{"lines":[{},{"amount":2599}],"answers":{}}');
INSERT INTO "orders" VALUES(28,'partly-returned',5,'committed',NULL,NULL,'[{"participant":"store","units":[["window","corner"]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true}]',1798805835877,1801397835877,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(29,'amount-returned',3,'committed',NULL,NULL,'[{"participant":"store","units":[["b14"],[]],"done":true}]',1798805836128,1801397836128,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":40}],"answers":{}}');
INSERT INTO "orders" VALUES(30,'contradicted',9,'committing',1798805841041,'{"contradicted_by":["delivery"]}','[{"participant":"store","units":[["b15"]],"done":true},{"participant":"delivery","units":[["a13"]],"done":false}]',1798805836191,1801397836191,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(31,'resolved-contradiction',7,'aborted',NULL,'{"code":"cancelled","cause":"resolved","overruled":true}','[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]',1798805836315,1801397836315,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(32,'quote-erased',3,'committed',NULL,NULL,'[{"participant":"store","units":[["b17"]],"done":true}]',1798805836575,1801397836575,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}',NULL);
INSERT INTO "orders" VALUES(33,'held',3,'held',1801397837598,NULL,'[{"participant":"store","units":[["b18"]],"done":false},{"participant":"delivery","units":[["a13"]],"done":false}]',1798805837598,1801397837598,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(34,'committing',5,'committing',1798805839570,NULL,'[{"participant":"store","units":[["b19"]],"done":false},{"participant":"delivery","units":[["a14"]],"done":false}]',1798805837662,1801397837662,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(35,'aborting',5,'aborting',1798805839488,'{"code":"cancelled"}','[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]',1798805837744,1801397837744,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(36,'expiring',3,'held',1798827437816,NULL,'[{"participant":"store","units":[["b21"]],"done":false},{"participant":"delivery","units":[["a16"]],"done":false}]',1798805837816,1798827437816,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}',NULL);
INSERT INTO "orders" VALUES(37,'extended',4,'held',1800533837955,NULL,'[{"participant":"store","units":[["b22"],[]],"done":false},{"participant":"payment","units":[[]],"done":false}]',1798805837887,1800533837955,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]}','{"lines":[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}');
INSERT INTO "orders" VALUES(38,'returning',6,'committed',1798805839264,'{"unreturned":["delivery","store"]}','[{"participant":"store","units":[["b23"],[]],"done":true},{"participant":"delivery","units":[["a17"]],"done":true}]',1798805837968,1801397837968,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}','{"lines":[{},{"amount":60},{}],"answers":{}}');
INSERT INTO "orders" VALUES(39,'reserving',2,'reserving',1798805839125,NULL,'[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]',1798805838107,1801397838107,'{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}',NULL);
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
INSERT INTO "peer_journal" VALUES(1,1798805818765,'owner','tickets','{"direct":"84bc26af700849558ae27c86ccb78e5b"}','pinned');
INSERT INTO "peer_journal" VALUES(2,1798805819195,'participant','store','{"direct":"1b2d53cebc2a4f78b1a9568bab482a6c"}','pinned');
INSERT INTO "peer_journal" VALUES(3,1798805819220,'participant','delivery','{"direct":"3d59c999804b4875a431a40a15583110"}','pinned');
INSERT INTO "peer_journal" VALUES(4,1798805829212,'own','','{"replace":"26ee88c881bf4d8f8000341f72502c5a"}','replaced');
CREATE TABLE peers (
    role TEXT NOT NULL, name TEXT NOT NULL, revision BIGINT NOT NULL, state TEXT NOT NULL, database_id TEXT,
    PRIMARY KEY (role, name)
) WITHOUT ROWID;
INSERT INTO "peers" VALUES('own','',1,'pinned','26ee88c881bf4d8f8000341f72502c5a');
INSERT INTO "peers" VALUES('owner','tickets',1,'pinned','84bc26af700849558ae27c86ccb78e5b');
INSERT INTO "peers" VALUES('participant','delivery',1,'pinned','3d59c999804b4875a431a40a15583110');
INSERT INTO "peers" VALUES('participant','store',1,'pinned','1b2d53cebc2a4f78b1a9568bab482a6c');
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
INSERT INTO "replica_journal" VALUES(2,1798805819037,'tickets','CZQ',2,-3927602379395436278,'{"price":50}',NULL,'kept',2,-3763594911298839405,NULL);
INSERT INTO "replica_journal" VALUES(5,1798805835951,'tickets','été/1',1,-8381586790490474915,'{"price":1}',NULL,'applied',1,3211590477637656793,NULL);
INSERT INTO "replica_journal" VALUES(6,1798805836009,'tickets','été/1',2,3244421341483603138,NULL,NULL,'applied',2,-2806110514895320361,NULL);
INSERT INTO "replica_journal" VALUES(7,1798805836068,'legacy','CZQ',1,-8967492689950008632,'{"id":"CZQ","version":1}',NULL,'applied',1,NULL,NULL);
INSERT INTO "replica_journal" VALUES(8,1798805836069,'legacy','CZQ',3,-6755232713663514765,'{"id":"CZQ","version":3}',NULL,'parked',NULL,NULL,NULL);
INSERT INTO "replica_journal" VALUES(9,1798805836069,'legacy','',NULL,NULL,NULL,'payload 11276593397848230771','dead-letter',NULL,NULL,NULL);
INSERT INTO "replica_journal" VALUES(10,1798805836071,'legacy','',NULL,NULL,NULL,'payload 7577587179896683258','dead-letter',NULL,NULL,NULL);
INSERT INTO "replica_journal" VALUES(13,1798805836639,'tickets','ada',3,3244421341483603138,NULL,NULL,'kept',3,-7202484242384900751,3);
INSERT INTO "replica_journal" VALUES(14,1798805836950,'tickets','bob',3,3244421341483603138,NULL,NULL,'kept',3,1900918921207976390,3);
INSERT INTO "replica_journal" VALUES(15,1798805837366,'tickets','bob',4,-3452854396200458097,'{"phone":5}',NULL,'applied',4,-737458436251485772,3);
INSERT INTO "replica_journal" VALUES(16,1798805837423,'tickets','nul',1,-2128393138912923542,'"\u0000"',NULL,'applied',1,2052541322339807655,NULL);
INSERT INTO "replica_journal" VALUES(17,1798805837484,'tickets','late',1,7335560060985733464,'1',NULL,'applied',1,-8077031706079255947,NULL);
INSERT INTO "replica_journal" VALUES(18,1798805837541,'legacy','CZQ',NULL,NULL,NULL,'payload 7169368669496790478','dead-letter',NULL,NULL,NULL);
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
