SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.adjustments (
    pool text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    amount bigint NOT NULL
);
CREATE TABLE public.capture_queue (
    seq bigint NOT NULL,
    collection text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    value text COLLATE pg_catalog."C",
    at bigint DEFAULT (date_part('epoch'::text, clock_timestamp()) * (1000)::double precision) NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', vacuum_truncate='false');
ALTER TABLE public.capture_queue ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.capture_queue_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.captures (
    collection text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    shape text NOT NULL COLLATE pg_catalog."C",
    snapshot text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.dead_letters (
    id text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    letter text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    reason text NOT NULL COLLATE pg_catalog."C",
    payload bytea NOT NULL
);
CREATE TABLE public.digests (
    side text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    bucket bigint NOT NULL,
    digest bigint NOT NULL
);
CREATE TABLE public.erasures (
    side text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    version bigint NOT NULL,
    at bigint NOT NULL,
    scrubbed bigint NOT NULL,
    receipts text NOT NULL COLLATE pg_catalog."C",
    complete bigint NOT NULL
);
CREATE TABLE public.hold_tombstones (
    order_id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    coordinator text NOT NULL COLLATE pg_catalog."C",
    recalled bigint NOT NULL
);
CREATE TABLE public.holds (
    order_id text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    due bigint,
    grants text NOT NULL COLLATE pg_catalog."C",
    refused text COLLATE pg_catalog."C",
    coordinator text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    remarks text COLLATE pg_catalog."C"
);
CREATE TABLE public.horizons (
    journal text NOT NULL COLLATE pg_catalog."C",
    scanned bigint NOT NULL,
    gone bigint NOT NULL,
    gone_version bigint NOT NULL,
    since bigint NOT NULL,
    until bigint
);
CREATE TABLE public.lockstep (
    schema_version bigint NOT NULL,
    database_id text NOT NULL,
    service text NOT NULL,
    probes bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.mirror_refusals (
    name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.mirrors (
    name text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    identity text NOT NULL COLLATE pg_catalog."C",
    snapshot text NOT NULL COLLATE pg_catalog."C",
    through bigint NOT NULL
);
CREATE TABLE public.order_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    signal text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    phase text NOT NULL COLLATE pg_catalog."C",
    entered bigint NOT NULL
);
ALTER TABLE public.order_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.order_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.order_tombstones (
    id text NOT NULL COLLATE pg_catalog."C",
    phase text NOT NULL COLLATE pg_catalog."C",
    terms bigint,
    remarks text COLLATE pg_catalog."C"
);
CREATE TABLE public.orders (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    phase text NOT NULL COLLATE pg_catalog."C",
    due bigint,
    reason text COLLATE pg_catalog."C",
    parts text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    placement text COLLATE pg_catalog."C",
    extras text COLLATE pg_catalog."C"
);
ALTER TABLE public.orders ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.outbox (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.owner_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    condition text NOT NULL COLLATE pg_catalog."C",
    value text COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    chain bigint,
    erased bigint
);
ALTER TABLE public.owner_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.owner_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.peer_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    role text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    input text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE public.peer_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.peer_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.peers (
    role text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    database_id text COLLATE pg_catalog."C"
);
CREATE TABLE public.pools (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    stocked bigint NOT NULL,
    retired bigint NOT NULL,
    free bigint NOT NULL,
    held bigint NOT NULL,
    assigned bigint NOT NULL,
    counted bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.records (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    version bigint NOT NULL,
    value text COLLATE pg_catalog."C",
    bucket bigint NOT NULL,
    live bigint DEFAULT 1 NOT NULL,
    chain bigint,
    chained bigint,
    erased bigint
);
CREATE TABLE public.replica_index (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    entry bigint NOT NULL
);
CREATE TABLE public.replica_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint,
    fingerprint bigint,
    value text COLLATE pg_catalog."C",
    letter text COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    through bigint,
    chain bigint,
    erased bigint
);
ALTER TABLE public.replica_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.replica_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.replicas (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    version bigint,
    fingerprint bigint,
    parked bigint NOT NULL,
    bucket bigint,
    live bigint DEFAULT 1 NOT NULL,
    chain bigint,
    chained bigint,
    erased bigint,
    entry bigint,
    recent bytea
);
CREATE TABLE public.stock_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    signal text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    created_at bigint
);
ALTER TABLE public.stock_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.stock_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.ticket_copies (
    key text NOT NULL,
    version bigint NOT NULL,
    value jsonb NOT NULL
);
CREATE TABLE public.units (
    pool text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    retiring bigint NOT NULL
);
COPY public.adjustments (pool, id, amount) FROM stdin;
\.
COPY public.capture_queue (seq, collection, source, key, value, at) FROM stdin;
\.
COPY public.captures (collection, revision, shape, snapshot) FROM stdin;
\.
COPY public.dead_letters (id, collection, key, letter, at, reason, payload) FROM stdin;
4bd4caaa8906e13fff70a962524a39db	legacy		payload 11276593397848230771	1798844528459	the event has no `version`	\\x7b226964223a2022626164227d
4b408794052d3256915b5afd7c266940	legacy		payload 7577587179896683258	1798844528459	line 1, column 2: this is not JSON: expected a value: a string in double quotes, a number, an object, a list, `true`, `false` or `null`	\\x6e6f74204a534f4e
04dafcf3a0bc84b25ac706d827de3a71	legacy	CZQ	payload 7169368669496790478	1798844530481	version 1 is stored already, with other content	\\x7b226964223a2022435a51222c202276657273696f6e223a20312c20226f74686572223a2022636f6e74656e74227d
\.
COPY public.digests (side, collection, bucket, digest) FROM stdin;
replica	tickets	153	1687783406392051349
replica	tickets	10	509610066281967314
replica	legacy	153	-1626033951360706340
replica	tickets	47	7997483288901699829
replica	tickets	229	3804061528276050325
replica	tickets	32	4207927540620242743
replica	tickets	209	3240597999802722750
replica	shows	88	-5128237186879394108
replica	shows	20	-5488487086328348452
\.
COPY public.erasures (side, collection, key, revision, version, at, scrubbed, receipts, complete) FROM stdin;
replica	tickets	ada	1	3	1798844529464	1	[]	1
replica	tickets	bob	1	3	1798844529701	1	[]	1
replica	shows	2	1	3	1798844531103	1	[]	1
\.
COPY public.hold_tombstones (order_id, state, coordinator, recalled) FROM stdin;
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at, remarks) FROM stdin;
\.
COPY public.horizons (journal, scanned, gone, gone_version, since, until) FROM stdin;
replica_journal	4	3	1	1798844505692	1798844506067
order_journal	76	74	0	1798844506228	1798844512720
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
2	b184d4964be9431c80a6ef9de88a8b0f	orders	0
\.
COPY public.mirror_refusals (name, key, reason) FROM stdin;
ticket_copies	nul	PostgreSQL: unsupported Unicode escape sequence
\.
COPY public.mirrors (name, source, identity, snapshot, through) FROM stdin;
ticket_copies	tickets 5	17552 17552	"done"	23
\.
COPY public.order_journal (seq, at, order_id, created_at, signal, outcome, phase, entered) FROM stdin;
76	1798844512720		0	null	pruned	aborted	0
77	1798844513840	confirmed-since	1798844513840	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
78	1798844513875	confirmed-since	1798844513840	{"reply":["store",{"type":"yes","units":[["b04"]]}]}	voted	reserving	0
79	1798844513911	confirmed-since	1798844513840	{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}	held	held	1
80	1798844513926	doubtful	1798844513926	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":7},{}]]}	placed	reserving	1
81	1798844513936	doubtful	1798844513926	{"reply-with":["store",{"type":"yes","units":[["b05"],[]]},{"amounts":[0,7]}]}	voted	reserving	0
82	1798844513945	doubtful	1798844513926	{"reply":["delivery",{"type":"yes","units":[["a04"]]}]}	held	held	1
83	1798844517511	confirmed-since	1798844513840	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"assigned","grants":[{"pool":"burger","units":["b04"]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"assigned","grants":[{"pool":"agents","units":["a03"]}]}]],"unread":["payment"],"since":1798844513883}}	recovered	committed	1
84	1798844517511	doubtful	1798844513926	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"agents","units":["a04"]}]}]],"remarks":{"store":{"amounts":[0,7]}},"unread":["payment"],"since":1798844513940}}	doubtful	held	0
85	1798844517511	forgotten	1798844514530	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"released","grants":[]}]],"remarks":{"store":{"pruned":true}},"unread":["payment"],"since":1798844514530}}	recovered	aborted	1
86	1798844517511	forgotten-returned	1798844514530	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"returned","grants":[]}]],"remarks":{"store":{"recalled":true,"pruned":true}},"unread":["payment"],"since":1798844514530}}	recovered	committed	1
87	1798844517511	forgotten-returned	1798844514530	"recover-return"	returning	committed	1
88	1798844517511	rebuilt	1798844516310	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"assigned","grants":[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"assigned","grants":[{"pool":"agents","units":["a05"]}]}]],"remarks":{"store":{"amounts":[0,20]}},"unread":["payment"],"since":1798844516310}}	recovered	committed	1
89	1798844517511	rebuilt-aborted	1798844516387	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"released","grants":[]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"released","grants":[]}]],"unread":["payment"],"since":1798844516387}}	recovered	aborted	1
90	1798844517511	rebuilt-returned	1798844516505	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"returned","grants":[{"pool":"burger","units":["b07"],"returned":["b07"]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"returned","grants":[{"pool":"agents","units":["a06"],"returned":["a06"]}]}]],"remarks":{"delivery":{"recalled":true},"store":{"recalled":true}},"unread":["payment"],"since":1798844516505}}	recovered	committed	1
91	1798844517511	rebuilt-returned	1798844516505	"recover-return"	returning	committed	1
92	1798844517511	rebuilt-doubtful	1798844516650	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"burger","units":["b07"]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"agents","units":["a06"]}]}]],"unread":["payment"],"since":1798844516650}}	doubtful	reserving	1
93	1798844517511	resolved-committed	1798844516716	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"burger","units":["b08"]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"agents","units":["a07"]}]}]],"unread":["payment"],"since":1798844516716}}	doubtful	reserving	1
94	1798844517511	resolved-aborted	1798844516789	{"recover":{"holds":[["store",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"burger","units":["b09"]}]}],["delivery",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"held","grants":[{"pool":"agents","units":["a08"]}]}]],"unread":["payment"],"since":1798844516789}}	doubtful	reserving	1
95	1798844517971	rebuilt-aborted	1798844516387	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	overtaken	aborted	0
96	1798844517990	resolved-committed	1798844516716	{"resolve":["commit",{}]}	resolved	committing	1
97	1798844518015	resolved-committed	1798844516716	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
98	1798844518016	resolved-committed	1798844516716	{"reply":["store",{"type":"committed"}]}	finished	committed	1
99	1798844518068	resolved-aborted	1798844516789	{"resolve":["abort",{}]}	resolved	aborting	1
100	1798844518072	rebuilt-returned	1798844516505	{"returned":"delivery"}	acknowledged	committed	0
101	1798844518080	forgotten-returned	1798844514530	{"returned":"store"}	returned	committed	1
102	1798844518080	rebuilt-returned	1798844516505	{"returned":"store"}	returned	committed	1
103	1798844518092	resolved-aborted	1798844516789	{"reply":["delivery",{"type":"aborted"}]}	acknowledged	aborting	0
104	1798844518096	resolved-aborted	1798844516789	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
105	1798844518380	hold-recovered	1798844518380	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":30},{}]]}	placed	reserving	1
106	1798844518404	hold-recovered	1798844518380	{"reply-with":["store",{"type":"yes","units":[["b09"],[]]},{"amounts":[0,30]}]}	voted	reserving	0
107	1798844518423	hold-recovered	1798844518380	{"reply":["delivery",{"type":"yes","units":[["a08"]]}]}	confirmed	committing	1
108	1798844518435	hold-recovered	1798844518380	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
109	1798844518435	hold-recovered	1798844518380	{"reply":["store",{"type":"committed"}]}	finished	committed	1
110	1798844521138	plain	1798844521138	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
111	1798844521218	plain	1798844521138	{"reply":["store",{"type":"yes","units":[["b10"]]}]}	voted	reserving	0
112	1798844521275	plain	1798844521138	{"reply":["delivery",{"type":"yes","units":[["a09"]]}]}	confirmed	committing	1
113	1798844521309	plain	1798844521138	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
114	1798844521312	plain	1798844521138	{"reply":["delivery",{"type":"committed"}]}	finished	committed	1
115	1798844521411	quoted	1798844521411	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}}	placed	reserving	1
116	1798844521443	quoted	1798844521411	{"reply":["store",{"type":"yes","units":[["b11"]]}]}	voted	reserving	0
117	1798844521475	quoted	1798844521411	{"reply":["delivery",{"type":"yes","units":[["a10","a11"]]}]}	confirmed	committing	1
118	1798844521507	quoted	1798844521411	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
119	1798844521507	quoted	1798844521411	{"reply":["delivery",{"type":"committed"}]}	finished	committed	1
120	1798844521550	greedy	1798844521550	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
121	1798844521573	greedy	1798844521550	{"reply":["store",{"type":"yes","units":[["b12"]]}]}	voted	reserving	0
122	1798844521589	greedy	1798844521550	{"reply":["delivery",{"type":"no","pool":"agents"}]}	sold-out	aborting	1
123	1798844521607	greedy	1798844521550	{"reply":["delivery",{"type":"aborted"}]}	acknowledged	aborting	0
124	1798844521624	greedy	1798844521550	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
125	1798844521688	no-such-pool	1798844521688	{"place":{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
126	1798844521728	no-such-pool	1798844521688	{"reply-with":["store",{"type":"no","pool":"salad"},{"detail":"unknown pool \\"salad\\""}]}	sold-out	aborting	1
127	1798844521740	no-such-pool	1798844521688	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
128	1798844521786	expired	1798844521786	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}}	placed	reserving	1
129	1798844521812	expired	1798844521786	{"reply":["store",{"type":"yes","units":[["b12"]]}]}	voted	reserving	0
130	1798844521833	expired	1798844521786	{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}	held	held	1
131	1798844523844	expired	1798844521786	"timer"	expired	aborting	1
132	1798844523872	expired	1798844521786	{"reply":["store",{"type":"aborted"}]}	acknowledged	aborting	0
133	1798844523872	expired	1798844521786	{"reply":["delivery",{"type":"aborted"}]}	finished	aborted	1
134	1798844523946	cancelled	1798844523946	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
135	1798844523967	cancelled	1798844523946	{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}	held	held	1
136	1798844524027	cancelled	1798844523946	"cancel"	cancelled	aborting	1
137	1798844524056	cancelled	1798844523946	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
138	1798844524103	never-placed	1798844524103	"cancel"	cancelled	aborted	1
139	1798844524112	cancelled-ahead	1798844524112	"cancel"	cancelled	aborted	1
140	1798844524123	cancelled-ahead	1798844524112	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	overtaken	aborted	0
141	1798844524140	given-back	1798844524140	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}}	placed	reserving	1
142	1798844524160	given-back	1798844524140	{"reply":["store",{"type":"yes","units":[["été"],["b12"]]}]}	confirmed	committing	1
143	1798844524175	given-back	1798844524140	{"reply":["store",{"type":"committed"}]}	finished	committed	1
144	1798844524225	paid	1798844524225	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}	placed	reserving	1
145	1798844524241	paid	1798844524225	{"reply-with":["store",{"type":"yes","units":[["b12"],[]]},{"amounts":[0,2500]}]}	voted	reserving	0
146	1798844524245	paid	1798844524225	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}	confirmed	committing	1
147	1798844524253	paid	1798844524225	{"reply":["payment",{"type":"committed"}]}	acknowledged	committing	0
148	1798844524262	paid	1798844524225	{"reply":["store",{"type":"committed"}]}	finished	committed	1
149	1798844524299	no-flour	1798844524299	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":9000000}]]}	placed	reserving	1
150	1798844524315	no-flour	1798844524299	{"reply":["store",{"type":"no","pool":"flour"}]}	sold-out	aborting	1
151	1798844524322	no-flour	1798844524299	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
152	1798844524367	declined	1798844524367	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}]]}	placed	reserving	1
153	1798844524389	declined	1798844524367	{"reply-with":["store",{"type":"yes","units":[[]]},{"amounts":[10]}]}	voted	reserving	0
154	1798844524401	declined	1798844524367	{"reply-with":["payment",{"type":"no","pool":"cards"},{"reason":"card declined"}]}	refused	aborting	1
155	1798844524414	declined	1798844524367	{"reply":["payment",{"type":"aborted"}]}	acknowledged	aborting	0
156	1798844524420	declined	1798844524367	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
157	1798844524442	bad-answer	1798844524442	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":2599,"data":{"card":"short","cvc":null}}]]}	placed	reserving	1
158	1798844524457	bad-answer	1798844524442	{"reply":["store",{"type":"yes","units":[["b13"]]}]}	voted	reserving	0
159	1798844524468	bad-answer	1798844524442	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2598],"data":{"authorisation":"short"}}]}	bad-answer	aborting	1
160	1798844524472	bad-answer	1798844524442	{"reply":["payment",{"type":"aborted"}]}	acknowledged	aborting	0
161	1798844524482	bad-answer	1798844524442	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
162	1798844524524	silent	1798844524524	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}},[{},{"amount":2599,"data":{"card":"silent","cvc":null}}]]}	placed	reserving	1
163	1798844524555	silent	1798844524524	{"reply":["store",{"type":"yes","units":[["b13"]]}]}	voted	reserving	0
164	1798844524563	silent	1798844524524	{"silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}	unanswered	reserving	0
165	1798844527535	silent	1798844524524	"timer"	expired	aborting	1
166	1798844527550	silent	1798844524524	{"reply":["payment",{"type":"aborted"}]}	acknowledged	aborting	0
167	1798844527563	silent	1798844524524	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
168	1798844527617	returned	1798844527617	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}]]}	placed	reserving	1
169	1798844527645	returned	1798844527617	{"reply-with":["store",{"type":"yes","units":[["b13"],[]]},{"amounts":[0,100]}]}	voted	reserving	0
170	1798844527676	returned	1798844527617	{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}	voted	reserving	0
171	1798844527688	returned	1798844527617	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"amex"}}]}	confirmed	committing	1
172	1798844527715	returned	1798844527617	{"reply":["payment",{"type":"committed"}]}	acknowledged	committing	0
173	1798844527740	returned	1798844527617	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
174	1798844527740	returned	1798844527617	{"reply":["delivery",{"type":"committed"}]}	finished	committed	1
175	1798844527764	returned	1798844527617	{"return":["delivery","payment","store"]}	returning	committed	1
176	1798844527783	returned	1798844527617	{"returned":"payment"}	acknowledged	committed	0
177	1798844527816	returned	1798844527617	{"returned":"store"}	acknowledged	committed	0
178	1798844527820	returned	1798844527617	{"returned":"delivery"}	returned	committed	1
180	1798844527888	erased	1798844527863	{"reply":["store",{"type":"yes","units":[["b13"]]}]}	voted	reserving	0
182	1798844527908	erased	1798844527863	{"reply":["payment",{"type":"committed"}]}	acknowledged	committing	0
183	1798844527923	erased	1798844527863	{"reply":["store",{"type":"committed"}]}	finished	committed	1
184	1798844527996	erased	1798844527863	"erase"	erased	committed	0
179	1798844527863	erased	1798844527863	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]},[{},{"amount":2599}]]}	placed	reserving	1
181	1798844527897	erased	1798844527863	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599]}]}	confirmed	committing	1
185	1798844528032	partly-returned	1798844528032	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
186	1798844528075	partly-returned	1798844528032	{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}	voted	reserving	0
187	1798844528091	partly-returned	1798844528032	{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}	confirmed	committing	1
188	1798844528124	partly-returned	1798844528032	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
189	1798844528124	partly-returned	1798844528032	{"reply":["delivery",{"type":"committed"}]}	finished	committed	1
190	1798844528523	amount-returned	1798844528523	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":40}]]}	placed	reserving	1
191	1798844528561	amount-returned	1798844528523	{"reply-with":["store",{"type":"yes","units":[["b14"],[]]},{"amounts":[0,40]}]}	confirmed	committing	1
192	1798844528575	amount-returned	1798844528523	{"reply":["store",{"type":"committed"}]}	finished	committed	1
193	1798844528648	contradicted	1798844528648	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
194	1798844528673	contradicted	1798844528648	{"reply":["store",{"type":"yes","units":[["b15"]]}]}	voted	reserving	0
195	1798844528690	contradicted	1798844528648	{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}	held	held	1
196	1798844528759	contradicted	1798844528648	"confirm"	confirmed	committing	1
197	1798844528783	contradicted	1798844528648	{"reply":["delivery",{"type":"conflict"}]}	contradicted	committing	0
198	1798844528790	contradicted	1798844528648	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
199	1798844528851	resolved-contradiction	1798844528851	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
200	1798844528897	resolved-contradiction	1798844528851	{"reply":["store",{"type":"yes","units":[["b16"]]}]}	voted	reserving	0
201	1798844528956	resolved-contradiction	1798844528851	{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}	held	held	1
202	1798844529036	resolved-contradiction	1798844528851	"confirm"	confirmed	committing	1
203	1798844529067	resolved-contradiction	1798844528851	{"reply":["delivery",{"type":"conflict"}]}	contradicted	committing	0
204	1798844529096	resolved-contradiction	1798844528851	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
205	1798844529129	resolved-contradiction	1798844528851	{"resolve":["abort",{"delivery":[["a13"]],"store":[["b16"]]}]}	resolved	aborted	1
207	1798844529371	quote-erased	1798844529335	{"reply":["store",{"type":"yes","units":[["b17"]]}]}	confirmed	committing	1
208	1798844529400	quote-erased	1798844529335	{"reply":["store",{"type":"committed"}]}	finished	committed	1
206	1798844529335	quote-erased	1798844529335	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}}	placed	reserving	1
209	1798844531744	held	1798844531744	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
210	1798844531778	held	1798844531744	{"reply":["store",{"type":"yes","units":[["b18"]]}]}	voted	reserving	0
211	1798844531805	held	1798844531744	{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}	held	held	1
212	1798844531836	committing	1798844531836	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
213	1798844531869	committing	1798844531836	{"reply":["store",{"type":"yes","units":[["b19"]]}]}	voted	reserving	0
214	1798844531904	committing	1798844531836	{"reply":["delivery",{"type":"yes","units":[["a14"]]}]}	held	held	1
215	1798844531933	aborting	1798844531933	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
216	1798844531988	aborting	1798844531933	{"reply":["store",{"type":"yes","units":[["b20"]]}]}	voted	reserving	0
217	1798844532012	aborting	1798844531933	{"reply":["delivery",{"type":"yes","units":[["a15"]]}]}	held	held	1
218	1798844532040	expiring	1798844532040	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}}	placed	reserving	1
219	1798844532067	expiring	1798844532040	{"reply":["store",{"type":"yes","units":[["b21"]]}]}	voted	reserving	0
220	1798844532088	expiring	1798844532040	{"reply":["delivery",{"type":"yes","units":[["a16"]]}]}	held	held	1
221	1798844532148	extended	1798844532148	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]},[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}	placed	reserving	1
222	1798844532227	extended	1798844532148	{"reply-with":["store",{"type":"yes","units":[["b22"],[]]},{"amounts":[0,50]}]}	voted	reserving	0
223	1798844532253	extended	1798844532148	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}	held	held	1
224	1798844532313	extended	1798844532148	{"extend":{"secs":1728000,"nanos":0}}	extended	held	0
225	1798844532334	returning	1798844532334	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":60},{}]]}	placed	reserving	1
226	1798844532368	returning	1798844532334	{"reply-with":["store",{"type":"yes","units":[["b23"],[]]},{"amounts":[0,60]}]}	voted	reserving	0
227	1798844532396	returning	1798844532334	{"reply":["delivery",{"type":"yes","units":[["a17"]]}]}	confirmed	committing	1
228	1798844532431	returning	1798844532334	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
229	1798844532431	returning	1798844532334	{"reply":["delivery",{"type":"committed"}]}	finished	committed	1
230	1798844532567	committing	1798844531836	"confirm"	confirmed	committing	1
231	1798844532592	aborting	1798844531933	"cancel"	cancelled	aborting	1
232	1798844532620	reserving	1798844532620	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
233	1798844532648	returning	1798844532334	{"return":["delivery","payment","store"]}	returning	committed	1
\.
COPY public.order_tombstones (id, phase, terms, remarks) FROM stdin;
old-plain	committed	-5041483771025084092	\N
old-quoted	committed	-6010190470786199397	\N
old-greedy	aborted	-6190650605137748785	\N
old-no-such-pool	aborted	4122204579879276265	\N
old-expired	aborted	4665382153713490102	\N
old-cancelled	aborted	7867831503341947976	\N
old-never-placed	aborted	\N	\N
old-cancelled-ahead	aborted	-5041483771025084092	\N
old-given-back	committed	9174248104824413973	\N
old-paid	committed	-4092584413873721222	\N
old-no-flour	aborted	-643286310218622331	\N
old-declined	aborted	-8895612855626620346	\N
old-bad-answer	aborted	5110605593163666699	\N
old-silent	aborted	-281563128700206715	\N
old-returned	committed	-8068508296202422514	{"unreturned":[]}
old-erased	committed	-1620854312544528616	{"erased":true}
\.
COPY public.orders (seq, id, revision, phase, due, reason, parts, created_at, expires_at, placement, extras) FROM stdin;
17	confirmed-since	8363376372	committed	\N	{"unread":["payment"]}	[{"participant":"store","units":[["b04"]],"done":true},{"participant":"delivery","units":[["a03"]],"done":true}]	1798844513840	1801436513840	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
18	doubtful	3700984942	held	253402300799999	{"doubtful":true,"unread":["payment"]}	[{"participant":"store","units":[["b05"],[]],"done":false},{"participant":"delivery","units":[["a04"]],"done":false}]	1798844513926	1801436513926	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":7},{}],"answers":{}}
19	forgotten	1	aborted	\N	{"code":"cancelled","cause":"recovered","unread":["payment"]}	[{"participant":"store","units":null,"done":true}]	1798844514530	1798844514530	\N	\N
21	rebuilt	1	committed	\N	{"rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":[["b06"],[]],"done":true},{"participant":"delivery","units":[["a05"]],"done":true}]	1798844516310	1798844516310	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	{"lines":[{},{"amount":20},{}],"answers":{}}
24	rebuilt-doubtful	1	reserving	253402300799999	{"doubtful":true,"rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":[["b07"]],"done":false},{"participant":"delivery","units":[["a06"]],"done":false}]	1798844516650	1798844516650	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
22	rebuilt-aborted	467622595	aborted	\N	{"code":"cancelled","cause":"recovered","unread":["payment"]}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798844516387	1798844516387	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
25	resolved-committed	10367604254	committed	\N	{"rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":[["b08"]],"done":true},{"participant":"delivery","units":[["a07"]],"done":true}]	1798844516716	1798844516716	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
20	forgotten-returned	5892259380	committed	\N	{"rebuilt":true,"unread":["payment"],"unreturned":[]}	[{"participant":"store","units":[],"done":true}]	1798844514530	1798844514530	{"terms":{"lines":[],"confirm":"auto"},"route":["store"],"ttl":{"secs":0,"nanos":0}}	\N
23	rebuilt-returned	5824513334	committed	\N	{"rebuilt":true,"unread":["payment"],"unreturned":[]}	[{"participant":"store","units":[["b07"]],"done":true},{"participant":"delivery","units":[["a06"]],"done":true}]	1798844516505	1798844516505	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
26	resolved-aborted	6499908734	aborted	\N	{"code":"cancelled","cause":"resolved","rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798844516789	1798844516789	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
27	hold-recovered	8307616249	committed	\N	\N	[{"participant":"store","units":[["b09"],[]],"done":true},{"participant":"delivery","units":[["a08"]],"done":true}]	1798844518380	1801436518380	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":30},{}],"answers":{}}
28	plain	9304415337	committed	\N	\N	[{"participant":"store","units":[["b10"]],"done":true},{"participant":"delivery","units":[["a09"]],"done":true}]	1798844521138	1801436521138	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
29	quoted	7042714398	committed	\N	\N	[{"participant":"store","units":[["b11"]],"done":true},{"participant":"delivery","units":[["a10","a11"]],"done":true}]	1798844521411	1799622121411	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}	\N
30	greedy	6746037350	aborted	\N	{"code":"sold-out","participant":"delivery","pool":"agents"}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798844521550	1801436521550	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
31	no-such-pool	4664477574	aborted	\N	{"code":"sold-out","participant":"store","pool":"salad","detail":"unknown pool \\"salad\\""}	[{"participant":"store","units":null,"done":true}]	1798844521688	1801436521688	{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	\N
32	expired	9152506931	aborted	\N	{"code":"expired"}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798844521786	1798844523786	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}	\N
33	cancelled	7432283427	aborted	\N	{"code":"cancelled"}	[{"participant":"store","units":null,"done":true}]	1798844523946	1801436523946	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	\N
34	never-placed	1	aborted	\N	{"code":"cancelled"}	[]	1798844524103	1798844524103	\N	\N
35	cancelled-ahead	2283709274	aborted	\N	{"code":"cancelled"}	[]	1798844524112	1798844524112	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
36	given-back	2813063920	committed	\N	\N	[{"participant":"store","units":[["été"],["b12"]],"done":true}]	1798844524140	1801436524140	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}	\N
39	declined	4190984368	aborted	\N	{"code":"sold-out","participant":"payment","pool":"cards","cause":"refused","detail":"card declined"}	[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]	1798844524367	1801436524367	{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}],"answers":{}}
37	paid	9063156026	committed	\N	\N	[{"participant":"store","units":[["b12"],[]],"done":true},{"participant":"payment","units":[[]],"done":true}]	1798844524225	1801436524225	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}
38	no-flour	5411175720	aborted	\N	{"code":"sold-out","participant":"store","pool":"flour"}	[{"participant":"store","units":null,"done":true}]	1798844524299	1801436524299	{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{"amount":9000000}],"answers":{}}
40	bad-answer	6750852533	aborted	\N	{"code":"sold-out","participant":"payment","pool":null,"cause":"bad-answer"}	[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]	1798844524442	1801436524442	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":2599,"data":{"card":"short","cvc":null}}],"answers":{}}
41	silent	10299352099	aborted	\N	{"code":"expired","silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}	[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]	1798844524524	1798844527524	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}}	{"lines":[{},{"amount":2599,"data":{"card":"silent","cvc":null}}],"answers":{}}
43	erased	11547675400	committed	\N	{"erased":true}	[{"participant":"store","units":[["b13"]],"done":true},{"participant":"payment","units":[[]],"done":true}]	1798844527863	1801436527863	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}	{"lines":[{},{"amount":2599}],"answers":{}}
42	returned	14467166456	committed	\N	{"unreturned":[]}	[{"participant":"store","units":[["b13"],[]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true},{"participant":"payment","units":[[]],"done":true}]	1798844527617	1801436527617	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}],"answers":{"payment":{"authorisation":"amex"}}}
44	partly-returned	5263716191	committed	\N	\N	[{"participant":"store","units":[["window","corner"]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true}]	1798844528032	1801436528032	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
45	amount-returned	3577190298	committed	\N	\N	[{"participant":"store","units":[["b14"],[]],"done":true}]	1798844528523	1801436528523	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":40}],"answers":{}}
47	resolved-contradiction	11685323505	aborted	\N	{"code":"cancelled","cause":"resolved","overruled":true}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798844528851	1801436528851	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
48	quote-erased	2264825658	committed	\N	\N	[{"participant":"store","units":[["b17"]],"done":true}]	1798844529335	1801436529335	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}	\N
49	held	2417565362	held	1801436531744	\N	[{"participant":"store","units":[["b18"]],"done":false},{"participant":"delivery","units":[["a13"]],"done":false}]	1798844531744	1801436531744	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
46	contradicted	20681308028	committing	1798844540352	{"contradicted_by":["delivery"]}	[{"participant":"store","units":[["b15"]],"done":true},{"participant":"delivery","units":[["a13"]],"done":false}]	1798844528648	1801436528648	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
52	expiring	1349519617	held	1798866132040	\N	[{"participant":"store","units":[["b21"]],"done":false},{"participant":"delivery","units":[["a16"]],"done":false}]	1798844532040	1798866132040	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}	\N
53	extended	8284024540	held	1800572532313	\N	[{"participant":"store","units":[["b22"],[]],"done":false},{"participant":"payment","units":[[]],"done":false}]	1798844532148	1800572532313	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]}	{"lines":[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}
54	returning	20186680516	committed	1798844540012	{"unreturned":["delivery","store"]}	[{"participant":"store","units":[["b23"],[]],"done":true},{"participant":"delivery","units":[["a17"]],"done":true}]	1798844532334	1801436532334	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":60},{}],"answers":{}}
51	aborting	16466742457	aborting	1798844540352	{"code":"cancelled"}	[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]	1798844531933	1801436531933	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
50	committing	17925807515	committing	1798844543170	\N	[{"participant":"store","units":[["b19"]],"done":false},{"participant":"delivery","units":[["a14"]],"done":false}]	1798844531836	1801436531836	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
55	reserving	12264441971	reserving	1798844543170	\N	[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]	1798844532620	1801436532620	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
\.
COPY public.outbox (collection, key, version, at) FROM stdin;
\.
COPY public.owner_journal (seq, at, collection, key, condition, value, outcome, version, chain, erased) FROM stdin;
\.
COPY public.peer_journal (seq, at, role, name, input, outcome) FROM stdin;
1	1798844505682	owner	shows	{"direct":"216cf6f1f8094c8ca72dc7c4a72654b0"}	pinned
2	1798844505711	owner	tickets	{"direct":"216cf6f1f8094c8ca72dc7c4a72654b0"}	pinned
3	1798844506263	participant	store	{"direct":"5adec3907f244c61b92e7cbb6b2f2ed3"}	pinned
4	1798844506319	participant	delivery	{"direct":"5ead35b354c044b3b7672b772c8ddf90"}	pinned
5	1798844517554	own		{"replace":"b184d4964be9431c80a6ef9de88a8b0f"}	replaced
\.
COPY public.peers (role, name, revision, state, database_id) FROM stdin;
owner	shows	1	pinned	216cf6f1f8094c8ca72dc7c4a72654b0
owner	tickets	1	pinned	216cf6f1f8094c8ca72dc7c4a72654b0
participant	store	1	pinned	5adec3907f244c61b92e7cbb6b2f2ed3
participant	delivery	1	pinned	5ead35b354c044b3b7672b772c8ddf90
own		1	pinned	b184d4964be9431c80a6ef9de88a8b0f
\.
COPY public.pools (name, revision, stocked, retired, free, held, assigned, counted) FROM stdin;
\.
COPY public.records (collection, key, revision, version, value, bucket, live, chain, chained, erased) FROM stdin;
\.
COPY public.replica_index (collection, key, version, entry) FROM stdin;
\.
COPY public.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through, chain, erased) FROM stdin;
1	1798844505692	shows	1	1	-8200198636452945504	{"id":"1","price":10,"title":"Opera"}	\N	kept	1	5066848256834375085	\N
4	1798844506067	tickets	CZQ	2	-3927602379395436278	{"price":50}	\N	kept	2	-3763594911298839405	\N
7	1798844528279	tickets	été/1	1	-8381586790490474915	{"price":1}	\N	applied	1	3211590477637656793	\N
8	1798844528367	tickets	été/1	2	3244421341483603138	\N	\N	applied	2	-2806110514895320361	\N
9	1798844528449	legacy	CZQ	1	-8967492689950008632	{"id":"CZQ","version":1}	\N	applied	1	\N	\N
10	1798844528452	legacy	CZQ	3	-6755232713663514765	{"id":"CZQ","version":3}	\N	parked	\N	\N	\N
11	1798844528459	legacy		\N	\N	\N	payload 11276593397848230771	dead-letter	\N	\N	\N
12	1798844528459	legacy		\N	\N	\N	payload 7577587179896683258	dead-letter	\N	\N	\N
15	1798844529464	tickets	ada	3	3244421341483603138	\N	\N	kept	3	-7202484242384900751	3
16	1798844529701	tickets	bob	3	3244421341483603138	\N	\N	kept	3	1900918921207976390	3
17	1798844530237	tickets	bob	4	-3452854396200458097	{"phone":5}	\N	applied	4	-737458436251485772	3
18	1798844530320	tickets	nul	1	-2128393138912923542	"\\u0000"	\N	applied	1	2052541322339807655	\N
19	1798844530399	tickets	late	1	7335560060985733464	1	\N	applied	1	-8077031706079255947	\N
20	1798844530481	legacy	CZQ	\N	\N	\N	payload 7169368669496790478	dead-letter	\N	\N	\N
21	1798844530704	shows	1	2	3011851942077685172	{"id":"1","price":12,"title":"Opera"}	\N	applied	2	3845345897494355097	\N
23	1798844531103	shows	2	3	3244421341483603138	\N	\N	kept	3	1964052744924531143	3
\.
COPY public.replicas (collection, key, revision, version, fingerprint, parked, bucket, live, chain, chained, erased, entry, recent) FROM stdin;
tickets	CZQ	3	2	-3927602379395436278	0	153	1	-3763594911298839405	2	\N	4	\\x010204
tickets	été/1	2	2	3244421341483603138	0	10	0	-2806110514895320361	2	\N	8	\\x0201070208
legacy		1	\N	\N	0	\N	0	\N	\N	\N	\N	\N
tickets	ada	4	3	3244421341483603138	0	47	0	-7202484242384900751	3	3	15	\\x01030f
tickets	bob	5	4	-3452854396200458097	0	229	1	-737458436251485772	4	3	17	\\x0203100411
tickets	nul	1	1	-2128393138912923542	0	32	1	2052541322339807655	1	\N	18	\\x010112
tickets	late	1	1	7335560060985733464	0	209	1	-8077031706079255947	1	\N	19	\\x010113
legacy	CZQ	3	1	-8967492689950008632	1	153	1	\N	\N	\N	9	\\x020109030a
shows	1	2	2	3011851942077685172	0	88	1	3845345897494355097	2	\N	21	\\x0201010215
shows	2	4	3	3244421341483603138	0	20	0	1964052744924531143	3	3	23	\\x010317
\.
COPY public.stock_journal (seq, at, signal, outcome, order_id, created_at) FROM stdin;
\.
COPY public.ticket_copies (key, version, value) FROM stdin;
CZQ	2	{"price": 50}
bob	4	{"phone": 5}
late	1	1
\.
COPY public.units (pool, id, state, order_id, retiring) FROM stdin;
\.
SELECT pg_catalog.setval('public.capture_queue_seq_seq', 1, false);
SELECT pg_catalog.setval('public.order_journal_seq_seq', 233, true);
SELECT pg_catalog.setval('public.orders_seq_seq', 55, true);
SELECT pg_catalog.setval('public.owner_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.peer_journal_seq_seq', 5, true);
SELECT pg_catalog.setval('public.replica_journal_seq_seq', 23, true);
SELECT pg_catalog.setval('public.stock_journal_seq_seq', 1, false);
ALTER TABLE ONLY public.adjustments
    ADD CONSTRAINT adjustments_pkey PRIMARY KEY (pool, id);
ALTER TABLE ONLY public.capture_queue
    ADD CONSTRAINT capture_queue_pkey PRIMARY KEY (collection, seq);
ALTER TABLE ONLY public.captures
    ADD CONSTRAINT captures_pkey PRIMARY KEY (collection);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (side, collection, bucket);
ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (side, collection, key);
ALTER TABLE ONLY public.hold_tombstones
    ADD CONSTRAINT hold_tombstones_pkey PRIMARY KEY (order_id);
ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (order_id);
ALTER TABLE ONLY public.horizons
    ADD CONSTRAINT horizons_pkey PRIMARY KEY (journal);
ALTER TABLE ONLY public.mirror_refusals
    ADD CONSTRAINT mirror_refusals_pkey PRIMARY KEY (name, key);
ALTER TABLE ONLY public.mirrors
    ADD CONSTRAINT mirrors_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.order_journal
    ADD CONSTRAINT order_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.order_tombstones
    ADD CONSTRAINT order_tombstones_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_id_key UNIQUE (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (collection, key, version);
ALTER TABLE ONLY public.owner_journal
    ADD CONSTRAINT owner_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.peer_journal
    ADD CONSTRAINT peer_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.peers
    ADD CONSTRAINT peers_pkey PRIMARY KEY (role, name);
ALTER TABLE ONLY public.pools
    ADD CONSTRAINT pools_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY public.replica_index
    ADD CONSTRAINT replica_index_pkey PRIMARY KEY (collection, key, version);
ALTER TABLE ONLY public.replica_journal
    ADD CONSTRAINT replica_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY public.stock_journal
    ADD CONSTRAINT stock_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.ticket_copies
    ADD CONSTRAINT ticket_copies_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.units
    ADD CONSTRAINT units_pkey PRIMARY KEY (pool, id);
CREATE INDEX dead_letter_keys ON public.dead_letters USING btree (collection, key);
CREATE INDEX erasures_incomplete ON public.erasures USING btree (at) WHERE (complete = 0);
CREATE INDEX hold_steps ON public.stock_journal USING btree (created_at, order_id);
CREATE INDEX holds_due ON public.holds USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX holds_undecided ON public.holds USING btree (order_id) WHERE (state = 'held'::text);
CREATE INDEX order_steps ON public.order_journal USING btree (created_at, order_id);
CREATE INDEX orders_aborted ON public.orders USING btree (seq) WHERE (phase = 'aborted'::text);
CREATE INDEX orders_committed ON public.orders USING btree (seq) WHERE (phase = 'committed'::text);
CREATE INDEX orders_due ON public.orders USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX orders_unfinished ON public.orders USING btree (phase, ((seq + 0))) WHERE (due IS NOT NULL);
CREATE UNIQUE INDEX owner_versions ON public.owner_journal USING btree (collection, key, version);
CREATE INDEX records_live ON public.records USING btree (collection, key) WHERE (live = 1);
CREATE INDEX replica_changes ON public.replica_journal USING btree (seq) WHERE (through IS NOT NULL);
CREATE INDEX replica_gaps ON public.replicas USING btree (collection, key) WHERE (parked > 0);
CREATE INDEX replica_letters ON public.replica_journal USING btree (collection, key) WHERE (letter IS NOT NULL);
CREATE INDEX replicas_live ON public.replicas USING btree (collection, key) WHERE (live = 1);
CREATE INDEX units_free ON public.units USING btree (pool, id) WHERE (state = 'free'::text);
