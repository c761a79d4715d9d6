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
4bd4caaa8906e13fff70a962524a39db	legacy		payload 11276593397848230771	1798805860701	the event has no `version`	\\x7b226964223a2022626164227d
4b408794052d3256915b5afd7c266940	legacy		payload 7577587179896683258	1798805860707	line 1, column 2: this is not JSON: expected a value: a string in double quotes, a number, an object, a list, `true`, `false` or `null`	\\x6e6f74204a534f4e
04dafcf3a0bc84b25ac706d827de3a71	legacy	CZQ	payload 7169368669496790478	1798805862589	version 1 is stored already, with other content	\\x7b226964223a2022435a51222c202276657273696f6e223a20312c20226f74686572223a2022636f6e74656e74227d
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
replica	tickets	ada	1	3	1798805861329	1	[]	1
replica	tickets	bob	1	3	1798805861857	1	[]	1
replica	shows	2	1	3	1798805862921	1	[]	1
\.
COPY public.hold_tombstones (order_id, state, coordinator, recalled) FROM stdin;
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at, remarks) FROM stdin;
\.
COPY public.horizons (journal, scanned, gone, gone_version, since, until) FROM stdin;
replica_journal	4	3	1	1798805841428	1798805841628
order_journal	76	74	0	1798805841724	1798805847847
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
2	e67c9038b9b94a22b4ef79ac05f14ab3	orders	0
\.
COPY public.mirror_refusals (name, key, reason) FROM stdin;
ticket_copies	nul	PostgreSQL: unsupported Unicode escape sequence
\.
COPY public.mirrors (name, source, identity, snapshot, through) FROM stdin;
ticket_copies	tickets 5	17552 17552	"done"	23
\.
COPY public.order_journal (seq, at, order_id, created_at, signal, outcome, phase, entered) FROM stdin;
76	1798805847847		0	null	pruned	aborted	0
77	1798805849001	confirmed-since	1798805849001	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
78	1798805849016	confirmed-since	1798805849001	{"reply":["store",{"type":"yes","units":[["b04"]]}]}	voted	reserving	0
79	1798805849034	confirmed-since	1798805849001	{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}	held	held	1
80	1798805849064	doubtful	1798805849064	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":7},{}]]}	placed	reserving	1
81	1798805849073	doubtful	1798805849064	{"reply-with":["store",{"type":"yes","units":[["b05"],[]]},{"amounts":[0,7]}]}	voted	reserving	0
82	1798805849079	doubtful	1798805849064	{"reply":["delivery",{"type":"yes","units":[["a04"]]}]}	held	held	1
83	1798805851943	confirmed-since	1798805849001	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"assigned","grants":[{"pool":"burger","units":["b04"]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"assigned","grants":[{"pool":"agents","units":["a03"]}]}]],"unread":["payment"],"since":1798805849023}}	recovered	committed	1
84	1798805851943	doubtful	1798805849064	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"agents","units":["a04"]}]}]],"remarks":{"store":{"amounts":[0,7]}},"unread":["payment"],"since":1798805849075}}	doubtful	held	0
85	1798805851943	forgotten	1798805849465	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"released","grants":[]}]],"remarks":{"store":{"pruned":true}},"unread":["payment"],"since":1798805849465}}	recovered	aborted	1
86	1798805851943	forgotten-returned	1798805849465	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"returned","grants":[]}]],"remarks":{"store":{"recalled":true,"pruned":true}},"unread":["payment"],"since":1798805849465}}	recovered	committed	1
87	1798805851943	forgotten-returned	1798805849465	"recover-return"	returning	committed	1
88	1798805851943	rebuilt	1798805850933	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"assigned","grants":[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"assigned","grants":[{"pool":"agents","units":["a05"]}]}]],"remarks":{"store":{"amounts":[0,20]}},"unread":["payment"],"since":1798805850933}}	recovered	committed	1
89	1798805851943	rebuilt-aborted	1798805850997	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"released","grants":[]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"released","grants":[]}]],"unread":["payment"],"since":1798805850997}}	recovered	aborted	1
90	1798805851943	rebuilt-returned	1798805851119	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"returned","grants":[{"pool":"burger","units":["b07"],"returned":["b07"]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"returned","grants":[{"pool":"agents","units":["a06"],"returned":["a06"]}]}]],"remarks":{"delivery":{"recalled":true},"store":{"recalled":true}},"unread":["payment"],"since":1798805851119}}	recovered	committed	1
91	1798805851943	rebuilt-returned	1798805851119	"recover-return"	returning	committed	1
92	1798805851943	rebuilt-doubtful	1798805851244	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"burger","units":["b07"]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"agents","units":["a06"]}]}]],"unread":["payment"],"since":1798805851244}}	doubtful	reserving	1
93	1798805851943	resolved-committed	1798805851301	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"burger","units":["b08"]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"agents","units":["a07"]}]}]],"unread":["payment"],"since":1798805851301}}	doubtful	reserving	1
94	1798805851943	resolved-aborted	1798805851365	{"recover":{"holds":[["store",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"burger","units":["b09"]}]}],["delivery",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"held","grants":[{"pool":"agents","units":["a08"]}]}]],"unread":["payment"],"since":1798805851365}}	doubtful	reserving	1
95	1798805852309	rebuilt-aborted	1798805850997	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	overtaken	aborted	0
96	1798805852324	resolved-committed	1798805851301	{"resolve":["commit",{}]}	resolved	committing	1
97	1798805852341	resolved-committed	1798805851301	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
98	1798805852342	resolved-committed	1798805851301	{"reply":["store",{"type":"committed"}]}	finished	committed	1
99	1798805852394	resolved-aborted	1798805851365	{"resolve":["abort",{}]}	resolved	aborting	1
100	1798805852402	resolved-aborted	1798805851365	{"reply":["store",{"type":"aborted"}]}	acknowledged	aborting	0
101	1798805852402	resolved-aborted	1798805851365	{"reply":["delivery",{"type":"aborted"}]}	finished	aborted	1
102	1798805852536	rebuilt-returned	1798805851119	{"returned":"delivery"}	acknowledged	committed	0
103	1798805852539	forgotten-returned	1798805849465	{"returned":"store"}	returned	committed	1
104	1798805852539	rebuilt-returned	1798805851119	{"returned":"store"}	returned	committed	1
105	1798805852599	hold-recovered	1798805852599	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":30},{}]]}	placed	reserving	1
106	1798805852613	hold-recovered	1798805852599	{"reply-with":["store",{"type":"yes","units":[["b09"],[]]},{"amounts":[0,30]}]}	voted	reserving	0
107	1798805852626	hold-recovered	1798805852599	{"reply":["delivery",{"type":"yes","units":[["a08"]]}]}	confirmed	committing	1
108	1798805852635	hold-recovered	1798805852599	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
109	1798805852637	hold-recovered	1798805852599	{"reply":["store",{"type":"committed"}]}	finished	committed	1
110	1798805854286	plain	1798805854286	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
111	1798805854307	plain	1798805854286	{"reply":["store",{"type":"yes","units":[["b10"]]}]}	voted	reserving	0
112	1798805854321	plain	1798805854286	{"reply":["delivery",{"type":"yes","units":[["a09"]]}]}	confirmed	committing	1
113	1798805854331	plain	1798805854286	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
114	1798805854331	plain	1798805854286	{"reply":["store",{"type":"committed"}]}	finished	committed	1
115	1798805854361	quoted	1798805854361	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}}	placed	reserving	1
116	1798805854375	quoted	1798805854361	{"reply":["store",{"type":"yes","units":[["b11"]]}]}	voted	reserving	0
117	1798805854385	quoted	1798805854361	{"reply":["delivery",{"type":"yes","units":[["a10","a11"]]}]}	confirmed	committing	1
118	1798805854394	quoted	1798805854361	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
119	1798805854394	quoted	1798805854361	{"reply":["store",{"type":"committed"}]}	finished	committed	1
120	1798805854426	greedy	1798805854426	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
121	1798805854439	greedy	1798805854426	{"reply":["store",{"type":"yes","units":[["b12"]]}]}	voted	reserving	0
122	1798805854448	greedy	1798805854426	{"reply":["delivery",{"type":"no","pool":"agents"}]}	sold-out	aborting	1
123	1798805854455	greedy	1798805854426	{"reply":["delivery",{"type":"aborted"}]}	acknowledged	aborting	0
124	1798805854459	greedy	1798805854426	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
125	1798805854490	no-such-pool	1798805854490	{"place":{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
126	1798805854498	no-such-pool	1798805854490	{"reply-with":["store",{"type":"no","pool":"salad"},{"detail":"unknown pool \\"salad\\""}]}	sold-out	aborting	1
127	1798805854501	no-such-pool	1798805854490	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
128	1798805854553	expired	1798805854553	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}}	placed	reserving	1
129	1798805854561	expired	1798805854553	{"reply":["store",{"type":"yes","units":[["b12"]]}]}	voted	reserving	0
130	1798805854567	expired	1798805854553	{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}	held	held	1
131	1798805856563	expired	1798805854553	"timer"	expired	aborting	1
132	1798805856575	expired	1798805854553	{"reply":["store",{"type":"aborted"}]}	acknowledged	aborting	0
133	1798805856576	expired	1798805854553	{"reply":["delivery",{"type":"aborted"}]}	finished	aborted	1
134	1798805856627	cancelled	1798805856627	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
135	1798805856640	cancelled	1798805856627	{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}	held	held	1
136	1798805856692	cancelled	1798805856627	"cancel"	cancelled	aborting	1
137	1798805856706	cancelled	1798805856627	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
138	1798805856757	never-placed	1798805856757	"cancel"	cancelled	aborted	1
139	1798805856767	cancelled-ahead	1798805856767	"cancel"	cancelled	aborted	1
140	1798805856776	cancelled-ahead	1798805856767	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	overtaken	aborted	0
141	1798805856790	given-back	1798805856790	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}}	placed	reserving	1
142	1798805856804	given-back	1798805856790	{"reply":["store",{"type":"yes","units":[["été"],["b12"]]}]}	confirmed	committing	1
143	1798805856813	given-back	1798805856790	{"reply":["store",{"type":"committed"}]}	finished	committed	1
144	1798805856867	paid	1798805856867	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}	placed	reserving	1
145	1798805856881	paid	1798805856867	{"reply-with":["store",{"type":"yes","units":[["b12"],[]]},{"amounts":[0,2500]}]}	voted	reserving	0
146	1798805856886	paid	1798805856867	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}	confirmed	committing	1
147	1798805856890	paid	1798805856867	{"reply":["payment",{"type":"committed"}]}	acknowledged	committing	0
148	1798805856893	paid	1798805856867	{"reply":["store",{"type":"committed"}]}	finished	committed	1
149	1798805856935	no-flour	1798805856935	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":9000000}]]}	placed	reserving	1
150	1798805856948	no-flour	1798805856935	{"reply":["store",{"type":"no","pool":"flour"}]}	sold-out	aborting	1
151	1798805856956	no-flour	1798805856935	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
152	1798805857003	declined	1798805857003	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}]]}	placed	reserving	1
153	1798805857016	declined	1798805857003	{"reply-with":["store",{"type":"yes","units":[[]]},{"amounts":[10]}]}	voted	reserving	0
154	1798805857023	declined	1798805857003	{"reply-with":["payment",{"type":"no","pool":"cards"},{"reason":"card declined"}]}	refused	aborting	1
155	1798805857028	declined	1798805857003	{"reply":["payment",{"type":"aborted"}]}	acknowledged	aborting	0
156	1798805857030	declined	1798805857003	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
157	1798805857072	bad-answer	1798805857072	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":2599,"data":{"card":"short","cvc":null}}]]}	placed	reserving	1
158	1798805857084	bad-answer	1798805857072	{"reply":["store",{"type":"yes","units":[["b13"]]}]}	voted	reserving	0
159	1798805857091	bad-answer	1798805857072	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2598],"data":{"authorisation":"short"}}]}	bad-answer	aborting	1
160	1798805857096	bad-answer	1798805857072	{"reply":["payment",{"type":"aborted"}]}	acknowledged	aborting	0
161	1798805857100	bad-answer	1798805857072	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
162	1798805857140	silent	1798805857140	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}},[{},{"amount":2599,"data":{"card":"silent","cvc":null}}]]}	placed	reserving	1
163	1798805857153	silent	1798805857140	{"reply":["store",{"type":"yes","units":[["b13"]]}]}	voted	reserving	0
164	1798805857160	silent	1798805857140	{"silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}	unanswered	reserving	0
165	1798805860172	silent	1798805857140	"timer"	expired	aborting	1
166	1798805860180	silent	1798805857140	{"reply":["payment",{"type":"aborted"}]}	acknowledged	aborting	0
167	1798805860184	silent	1798805857140	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
168	1798805860224	returned	1798805860224	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}]]}	placed	reserving	1
169	1798805860246	returned	1798805860224	{"reply-with":["store",{"type":"yes","units":[["b13"],[]]},{"amounts":[0,100]}]}	voted	reserving	0
170	1798805860258	returned	1798805860224	{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}	voted	reserving	0
171	1798805860261	returned	1798805860224	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"amex"}}]}	confirmed	committing	1
172	1798805860266	returned	1798805860224	{"reply":["payment",{"type":"committed"}]}	acknowledged	committing	0
173	1798805860269	returned	1798805860224	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
174	1798805860270	returned	1798805860224	{"reply":["store",{"type":"committed"}]}	finished	committed	1
175	1798805860298	returned	1798805860224	{"return":["delivery","payment","store"]}	returning	committed	1
176	1798805860311	returned	1798805860224	{"returned":"payment"}	acknowledged	committed	0
177	1798805860319	returned	1798805860224	{"returned":"store"}	acknowledged	committed	0
178	1798805860319	returned	1798805860224	{"returned":"delivery"}	returned	committed	1
180	1798805860389	erased	1798805860376	{"reply":["store",{"type":"yes","units":[["b13"]]}]}	voted	reserving	0
182	1798805860395	erased	1798805860376	{"reply":["payment",{"type":"committed"}]}	acknowledged	committing	0
183	1798805860398	erased	1798805860376	{"reply":["store",{"type":"committed"}]}	finished	committed	1
184	1798805860445	erased	1798805860376	"erase"	erased	committed	0
179	1798805860376	erased	1798805860376	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]},[{},{"amount":2599}]]}	placed	reserving	1
181	1798805860392	erased	1798805860376	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599]}]}	confirmed	committing	1
185	1798805860460	partly-returned	1798805860460	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
186	1798805860470	partly-returned	1798805860460	{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}	voted	reserving	0
187	1798805860479	partly-returned	1798805860460	{"reply":["delivery",{"type":"yes","units":[["a12"]]}]}	confirmed	committing	1
188	1798805860488	partly-returned	1798805860460	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
189	1798805860488	partly-returned	1798805860460	{"reply":["store",{"type":"committed"}]}	finished	committed	1
190	1798805860762	amount-returned	1798805860762	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":40}]]}	placed	reserving	1
191	1798805860774	amount-returned	1798805860762	{"reply-with":["store",{"type":"yes","units":[["b14"],[]]},{"amounts":[0,40]}]}	confirmed	committing	1
192	1798805860783	amount-returned	1798805860762	{"reply":["store",{"type":"committed"}]}	finished	committed	1
193	1798805860835	contradicted	1798805860835	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
194	1798805860847	contradicted	1798805860835	{"reply":["store",{"type":"yes","units":[["b15"]]}]}	voted	reserving	0
195	1798805860855	contradicted	1798805860835	{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}	held	held	1
196	1798805860908	contradicted	1798805860835	"confirm"	confirmed	committing	1
197	1798805860916	contradicted	1798805860835	{"reply":["delivery",{"type":"conflict"}]}	contradicted	committing	0
198	1798805860919	contradicted	1798805860835	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
199	1798805860973	resolved-contradiction	1798805860973	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
200	1798805860983	resolved-contradiction	1798805860973	{"reply":["store",{"type":"yes","units":[["b16"]]}]}	voted	reserving	0
201	1798805860992	resolved-contradiction	1798805860973	{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}	held	held	1
202	1798805861044	resolved-contradiction	1798805860973	"confirm"	confirmed	committing	1
203	1798805861051	resolved-contradiction	1798805860973	{"reply":["delivery",{"type":"conflict"}]}	contradicted	committing	0
204	1798805861055	resolved-contradiction	1798805860973	{"reply":["store",{"type":"committed"}]}	acknowledged	committing	0
205	1798805861112	resolved-contradiction	1798805860973	{"resolve":["abort",{"delivery":[["a13"]],"store":[["b16"]]}]}	resolved	aborted	1
207	1798805861268	quote-erased	1798805861253	{"reply":["store",{"type":"yes","units":[["b17"]]}]}	confirmed	committing	1
208	1798805861275	quote-erased	1798805861253	{"reply":["store",{"type":"committed"}]}	finished	committed	1
206	1798805861253	quote-erased	1798805861253	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}}	placed	reserving	1
209	1798805863336	held	1798805863336	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
210	1798805863353	held	1798805863336	{"reply":["store",{"type":"yes","units":[["b18"]]}]}	voted	reserving	0
211	1798805863365	held	1798805863336	{"reply":["delivery",{"type":"yes","units":[["a13"]]}]}	held	held	1
212	1798805863407	committing	1798805863407	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
213	1798805863423	committing	1798805863407	{"reply":["store",{"type":"yes","units":[["b19"]]}]}	voted	reserving	0
214	1798805863436	committing	1798805863407	{"reply":["delivery",{"type":"yes","units":[["a14"]]}]}	held	held	1
215	1798805863477	aborting	1798805863477	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
216	1798805863495	aborting	1798805863477	{"reply":["store",{"type":"yes","units":[["b20"]]}]}	voted	reserving	0
217	1798805863508	aborting	1798805863477	{"reply":["delivery",{"type":"yes","units":[["a15"]]}]}	held	held	1
218	1798805863547	expiring	1798805863547	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}}	placed	reserving	1
219	1798805863561	expiring	1798805863547	{"reply":["store",{"type":"yes","units":[["b21"]]}]}	voted	reserving	0
220	1798805863573	expiring	1798805863547	{"reply":["delivery",{"type":"yes","units":[["a16"]]}]}	held	held	1
221	1798805863617	extended	1798805863617	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]},[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}]]}	placed	reserving	1
222	1798805863628	extended	1798805863617	{"reply-with":["store",{"type":"yes","units":[["b22"],[]]},{"amounts":[0,50]}]}	voted	reserving	0
223	1798805863635	extended	1798805863617	{"reply-with":["payment",{"type":"yes","units":[[]]},{"amounts":[2599],"data":{"authorisation":"visa"}}]}	held	held	1
224	1798805863684	extended	1798805863617	{"extend":{"secs":1728000,"nanos":0}}	extended	held	0
225	1798805863698	returning	1798805863698	{"place-with":[{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}},[{},{"amount":60},{}]]}	placed	reserving	1
226	1798805863709	returning	1798805863698	{"reply-with":["store",{"type":"yes","units":[["b23"],[]]},{"amounts":[0,60]}]}	voted	reserving	0
227	1798805863719	returning	1798805863698	{"reply":["delivery",{"type":"yes","units":[["a17"]]}]}	confirmed	committing	1
228	1798805863728	returning	1798805863698	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
229	1798805863728	returning	1798805863698	{"reply":["store",{"type":"committed"}]}	finished	committed	1
230	1798805863828	committing	1798805863407	"confirm"	confirmed	committing	1
231	1798805863840	aborting	1798805863477	"cancel"	cancelled	aborting	1
232	1798805863852	reserving	1798805863852	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
233	1798805863864	returning	1798805863698	{"return":["delivery","payment","store"]}	returning	committed	1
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
17	confirmed-since	8351976732	committed	\N	{"unread":["payment"]}	[{"participant":"store","units":[["b04"]],"done":true},{"participant":"delivery","units":[["a03"]],"done":true}]	1798805849001	1801397849001	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
18	doubtful	4095302303	held	253402300799999	{"doubtful":true,"unread":["payment"]}	[{"participant":"store","units":[["b05"],[]],"done":false},{"participant":"delivery","units":[["a04"]],"done":false}]	1798805849064	1801397849064	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","metadata":1},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":7},{}],"answers":{}}
19	forgotten	1	aborted	\N	{"code":"cancelled","cause":"recovered","unread":["payment"]}	[{"participant":"store","units":null,"done":true}]	1798805849465	1798805849465	\N	\N
21	rebuilt	1	committed	\N	{"rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":[["b06"],[]],"done":true},{"participant":"delivery","units":[["a05"]],"done":true}]	1798805850933	1798805850933	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	{"lines":[{},{"amount":20},{}],"answers":{}}
24	rebuilt-doubtful	1	reserving	253402300799999	{"doubtful":true,"rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":[["b07"]],"done":false},{"participant":"delivery","units":[["a06"]],"done":false}]	1798805851244	1798805851244	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
22	rebuilt-aborted	2872706393	aborted	\N	{"code":"cancelled","cause":"recovered","unread":["payment"]}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798805850997	1798805850997	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
26	resolved-aborted	7382079372	aborted	\N	{"code":"cancelled","cause":"resolved","rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798805851365	1798805851365	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
25	resolved-committed	3170920922	committed	\N	{"rebuilt":true,"unread":["payment"]}	[{"participant":"store","units":[["b08"]],"done":true},{"participant":"delivery","units":[["a07"]],"done":true}]	1798805851301	1798805851301	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
29	quoted	10472549917	committed	\N	\N	[{"participant":"store","units":[["b11"]],"done":true},{"participant":"delivery","units":[["a10","a11"]],"done":true}]	1798805854361	1799583454361	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}	\N
20	forgotten-returned	4265244865	committed	\N	{"rebuilt":true,"unread":["payment"],"unreturned":[]}	[{"participant":"store","units":[],"done":true}]	1798805849465	1798805849465	{"terms":{"lines":[],"confirm":"auto"},"route":["store"],"ttl":{"secs":0,"nanos":0}}	\N
23	rebuilt-returned	5036153703	committed	\N	{"rebuilt":true,"unread":["payment"],"unreturned":[]}	[{"participant":"store","units":[["b07"]],"done":true},{"participant":"delivery","units":[["a06"]],"done":true}]	1798805851119	1798805851119	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":0,"nanos":0}}	\N
27	hold-recovered	2581928151	committed	\N	\N	[{"participant":"store","units":[["b09"],[]],"done":true},{"participant":"delivery","units":[["a08"]],"done":true}]	1798805852599	1801397852599	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":30},{}],"answers":{}}
28	plain	4974996538	committed	\N	\N	[{"participant":"store","units":[["b10"]],"done":true},{"participant":"delivery","units":[["a09"]],"done":true}]	1798805854286	1801397854286	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
30	greedy	4822632261	aborted	\N	{"code":"sold-out","participant":"delivery","pool":"agents"}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798805854426	1801397854426	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
31	no-such-pool	3685330775	aborted	\N	{"code":"sold-out","participant":"store","pool":"salad","detail":"unknown pool \\"salad\\""}	[{"participant":"store","units":null,"done":true}]	1798805854490	1801397854490	{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	\N
32	expired	8996769409	aborted	\N	{"code":"expired"}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798805854553	1798805856553	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}	\N
33	cancelled	8413154239	aborted	\N	{"code":"cancelled"}	[{"participant":"store","units":null,"done":true}]	1798805856627	1801397856627	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	\N
34	never-placed	1	aborted	\N	{"code":"cancelled"}	[]	1798805856757	1798805856757	\N	\N
35	cancelled-ahead	1394686643	aborted	\N	{"code":"cancelled"}	[]	1798805856767	1798805856767	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
36	given-back	6702903155	committed	\N	\N	[{"participant":"store","units":[["été"],["b12"]],"done":true}]	1798805856790	1801397856790	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}	\N
39	declined	8210649813	aborted	\N	{"code":"sold-out","participant":"payment","pool":"cards","cause":"refused","detail":"card declined"}	[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]	1798805857003	1801397857003	{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{"amount":10},{"amount":2599,"data":{"card":"declined","cvc":null}}],"answers":{}}
37	paid	7735437844	committed	\N	\N	[{"participant":"store","units":[["b12"],[]],"done":true},{"participant":"payment","units":[[]],"done":true}]	1798805856867	1801397856867	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{"data":[1]},{"amount":2500},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}
38	no-flour	7272734319	aborted	\N	{"code":"sold-out","participant":"store","pool":"flour"}	[{"participant":"store","units":null,"done":true}]	1798805856935	1801397856935	{"terms":{"lines":[{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{"amount":9000000}],"answers":{}}
40	bad-answer	11706710871	aborted	\N	{"code":"sold-out","participant":"payment","pool":null,"cause":"bad-answer"}	[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]	1798805857072	1801397857072	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":2599,"data":{"card":"short","cvc":null}}],"answers":{}}
41	silent	14286880620	aborted	\N	{"code":"expired","silence":{"participant":"payment","failure":"it answered 503 Service Unavailable"}}	[{"participant":"store","units":null,"done":true},{"participant":"payment","units":null,"done":true}]	1798805857140	1798805860140	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto","ttl":{"secs":3,"nanos":0}},"route":["store","payment"],"ttl":{"secs":3,"nanos":0}}	{"lines":[{},{"amount":2599,"data":{"card":"silent","cvc":null}}],"answers":{}}
43	erased	6271956171	committed	\N	{"erased":true}	[{"participant":"store","units":[["b13"]],"done":true},{"participant":"payment","units":[[]],"done":true}]	1798805860376	1801397860376	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","payment"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}	{"lines":[{},{"amount":2599}],"answers":{}}
42	returned	20900621937	committed	\N	{"unreturned":[]}	[{"participant":"store","units":[["b13"],[]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true},{"participant":"payment","units":[[]],"done":true}]	1798805860224	1801397860224	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"auto"},"route":["store","delivery","payment"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":100},{},{"amount":2599,"data":{"card":"amex","cvc":null}}],"answers":{"payment":{"authorisation":"amex"}}}
44	partly-returned	4237793047	committed	\N	\N	[{"participant":"store","units":[["window","corner"]],"done":true},{"participant":"delivery","units":[["a12"]],"done":true}]	1798805860460	1801397860460	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
45	amount-returned	2834285488	committed	\N	\N	[{"participant":"store","units":[["b14"],[]],"done":true}]	1798805860762	1801397860762	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":40}],"answers":{}}
48	quote-erased	5619931505	committed	\N	\N	[{"participant":"store","units":[["b17"]],"done":true}]	1798805861253	1801397861253	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"ada","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,null]]}	\N
47	resolved-contradiction	9289261782	aborted	\N	{"code":"cancelled","cause":"resolved","overruled":true}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798805860973	1801397860973	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
49	held	3663574323	held	1801397863336	\N	[{"participant":"store","units":[["b18"]],"done":false},{"participant":"delivery","units":[["a13"]],"done":false}]	1798805863336	1801397863336	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
46	contradicted	19253006206	committing	1798805866513	{"contradicted_by":["delivery"]}	[{"participant":"store","units":[["b15"]],"done":true},{"participant":"delivery","units":[["a13"]],"done":false}]	1798805860835	1801397860835	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
52	expiring	3952294307	held	1798827463547	\N	[{"participant":"store","units":[["b21"]],"done":false},{"participant":"delivery","units":[["a16"]],"done":false}]	1798805863547	1798827463547	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}	\N
53	extended	5691585982	held	1800533863684	\N	[{"participant":"store","units":[["b22"],[]],"done":false},{"participant":"payment","units":[[]],"done":false}]	1798805863617	1800533863684	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}},{"participant":"store","pool":"flour","quantity":0},{"participant":"payment","pool":"cards","quantity":0}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","payment"],"ttl":{"secs":21600,"nanos":0},"stamps":[[2,{"price":50}]]}	{"lines":[{},{"amount":50},{"amount":2599,"data":{"card":"visa","cvc":null}}],"answers":{"payment":{"authorisation":"visa"}}}
55	reserving	5065011017	reserving	1798805866202	\N	[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]	1798805863852	1801397863852	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
54	returning	11739720280	committed	1798805866576	{"unreturned":["delivery","store"]}	[{"participant":"store","units":[["b23"],[]],"done":true},{"participant":"delivery","units":[["a17"]],"done":true}]	1798805863698	1801397863698	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"store","pool":"flour","quantity":0},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	{"lines":[{},{"amount":60},{}],"answers":{}}
51	aborting	8602377599	aborting	1798805867225	{"code":"cancelled"}	[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]	1798805863477	1801397863477	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
50	committing	16580410913	committing	1798805869501	\N	[{"participant":"store","units":[["b19"]],"done":false},{"participant":"delivery","units":[["a14"]],"done":false}]	1798805863407	1801397863407	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}	\N
\.
COPY public.outbox (collection, key, version, at) FROM stdin;
\.
COPY public.owner_journal (seq, at, collection, key, condition, value, outcome, version, chain, erased) FROM stdin;
\.
COPY public.peer_journal (seq, at, role, name, input, outcome) FROM stdin;
1	1798805841419	owner	shows	{"direct":"9f314a166c434d7db785220e1aa21596"}	pinned
2	1798805841430	owner	tickets	{"direct":"9f314a166c434d7db785220e1aa21596"}	pinned
3	1798805841739	participant	store	{"direct":"d6525c01e53d41beaf18bd682a5c3230"}	pinned
4	1798805841758	participant	delivery	{"direct":"fd15db80521b41db8293971953361dde"}	pinned
5	1798805851990	own		{"replace":"e67c9038b9b94a22b4ef79ac05f14ab3"}	replaced
\.
COPY public.peers (role, name, revision, state, database_id) FROM stdin;
owner	shows	1	pinned	9f314a166c434d7db785220e1aa21596
owner	tickets	1	pinned	9f314a166c434d7db785220e1aa21596
participant	store	1	pinned	d6525c01e53d41beaf18bd682a5c3230
participant	delivery	1	pinned	fd15db80521b41db8293971953361dde
own		1	pinned	e67c9038b9b94a22b4ef79ac05f14ab3
\.
COPY public.pools (name, revision, stocked, retired, free, held, assigned, counted) FROM stdin;
\.
COPY public.records (collection, key, revision, version, value, bucket, live, chain, chained, erased) FROM stdin;
\.
COPY public.replica_index (collection, key, version, entry) FROM stdin;
\.
COPY public.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through, chain, erased) FROM stdin;
1	1798805841428	shows	1	1	-8200198636452945504	{"id":"1","price":10,"title":"Opera"}	\N	kept	1	5066848256834375085	\N
4	1798805841628	tickets	CZQ	2	-3927602379395436278	{"price":50}	\N	kept	2	-3763594911298839405	\N
7	1798805860560	tickets	été/1	1	-8381586790490474915	{"price":1}	\N	applied	1	3211590477637656793	\N
8	1798805860635	tickets	été/1	2	3244421341483603138	\N	\N	applied	2	-2806110514895320361	\N
9	1798805860701	legacy	CZQ	1	-8967492689950008632	{"id":"CZQ","version":1}	\N	applied	1	\N	\N
10	1798805860701	legacy	CZQ	3	-6755232713663514765	{"id":"CZQ","version":3}	\N	parked	\N	\N	\N
11	1798805860701	legacy		\N	\N	\N	payload 11276593397848230771	dead-letter	\N	\N	\N
12	1798805860707	legacy		\N	\N	\N	payload 7577587179896683258	dead-letter	\N	\N	\N
15	1798805861329	tickets	ada	3	3244421341483603138	\N	\N	kept	3	-7202484242384900751	3
16	1798805861857	tickets	bob	3	3244421341483603138	\N	\N	kept	3	1900918921207976390	3
17	1798805862385	tickets	bob	4	-3452854396200458097	{"phone":5}	\N	applied	4	-737458436251485772	3
18	1798805862453	tickets	nul	1	-2128393138912923542	"\\u0000"	\N	applied	1	2052541322339807655	\N
19	1798805862526	tickets	late	1	7335560060985733464	1	\N	applied	1	-8077031706079255947	\N
20	1798805862589	legacy	CZQ	\N	\N	\N	payload 7169368669496790478	dead-letter	\N	\N	\N
21	1798805862730	shows	1	2	3011851942077685172	{"id":"1","price":12,"title":"Opera"}	\N	applied	2	3845345897494355097	\N
23	1798805862921	shows	2	3	3244421341483603138	\N	\N	kept	3	1964052744924531143	3
\.
COPY public.replicas (collection, key, revision, version, fingerprint, parked, bucket, live, chain, chained, erased, entry, recent) FROM stdin;
tickets	CZQ	3	2	-3927602379395436278	0	153	1	-3763594911298839405	2	\N	4	\\x010204
tickets	été/1	2	2	3244421341483603138	0	10	0	-2806110514895320361	2	\N	8	\\x0201070208
legacy		2	\N	\N	0	\N	0	\N	\N	\N	\N	\N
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
