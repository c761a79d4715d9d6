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
CREATE TABLE public.units (
    pool text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    retiring bigint NOT NULL
);
COPY public.adjustments (pool, id, amount) FROM stdin;
flour	harvest	100000
flour	mice	-500
\.
COPY public.capture_queue (seq, collection, source, key, value, at) FROM stdin;
\.
COPY public.captures (collection, revision, shape, snapshot) FROM stdin;
\.
COPY public.dead_letters (id, collection, key, letter, at, reason, payload) FROM stdin;
\.
COPY public.digests (side, collection, bucket, digest) FROM stdin;
\.
COPY public.erasures (side, collection, key, revision, version, at, scrubbed, receipts, complete) FROM stdin;
\.
COPY public.hold_tombstones (order_id, state, coordinator, recalled) FROM stdin;
old-greedy	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-no-such-pool	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-expired	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-cancelled	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-given-back	returned	b184d4964be9431c80a6ef9de88a8b0f	0
old-no-flour	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-declined	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-bad-answer	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-silent	released	b184d4964be9431c80a6ef9de88a8b0f	0
old-returned	returned	b184d4964be9431c80a6ef9de88a8b0f	1
forgotten	released	b184d4964be9431c80a6ef9de88a8b0f	0
forgotten-returned	returned	b184d4964be9431c80a6ef9de88a8b0f	1
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at, remarks) FROM stdin;
old-plain	2	assigned	\N	[{"pool":"burger","units":["b00"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844506239	\N
old-quoted	2	assigned	\N	[{"pool":"burger","units":["b01"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844506376	\N
old-paid	2	assigned	\N	[{"pool":"burger","units":["b02"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844508998	{"amounts":[0,2500]}
old-erased	2	assigned	\N	[{"pool":"burger","units":["b03"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844512659	\N
confirmed-since	4	assigned	\N	[{"pool":"burger","units":["b04"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844513853	\N
rebuilt	2	assigned	\N	[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516296	{"amounts":[0,20]}
rebuilt-aborted	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516367	\N
rebuilt-returned	3	returned	\N	[{"pool":"burger","units":["b07"],"returned":["b07"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516493	{"recalled":true}
resolved-committed	3	assigned	\N	[{"pool":"burger","units":["b08"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516704	\N
resolved-aborted	3	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516772	\N
hold-recovered	1	assigned	\N	[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844519438	{"amounts":[0,30]}
plain	2	assigned	\N	[{"pool":"burger","units":["b10"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521170	\N
quoted	2	assigned	\N	[{"pool":"burger","units":["b11"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521422	\N
greedy	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521560	\N
no-such-pool	1	released	\N	[]	salad	b184d4964be9431c80a6ef9de88a8b0f	1798844521703	\N
expired	3	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521796	\N
cancelled	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844523951	\N
given-back	3	returned	\N	[{"pool":"burger","units":["été"],"returned":["été"]},{"pool":"burger","units":["b12"],"returned":["b12"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844524149	\N
paid	2	assigned	\N	[{"pool":"burger","units":["b12"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844524229	{"amounts":[0,2500]}
no-flour	1	released	\N	[]	flour	b184d4964be9431c80a6ef9de88a8b0f	1798844524304	\N
declined	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844524380	\N
bad-answer	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844524452	\N
silent	4	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844524536	\N
returned	3	returned	\N	[{"pool":"burger","units":["b13"],"returned":["b13"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844527636	{"amounts":[0,100],"returned":["flour"],"recalled":true}
erased	2	assigned	\N	[{"pool":"burger","units":["b13"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844527868	\N
partly-returned	3	assigned	\N	[{"pool":"burger","units":["window","corner"],"returned":["corner"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528049	\N
amount-returned	3	assigned	\N	[{"pool":"burger","units":["b14"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528540	{"amounts":[0,40],"returned":["flour"]}
contradicted	2	assigned	\N	[{"pool":"burger","units":["b15"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528656	\N
resolved-contradiction	2	assigned	\N	[{"pool":"burger","units":["b16"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528871	\N
quote-erased	2	assigned	\N	[{"pool":"burger","units":["b17"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844529348	\N
returning	2	assigned	\N	[{"pool":"burger","units":["b23"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844532352	{"amounts":[0,60]}
expiring	4	held	1798844539409	[{"pool":"burger","units":["b21"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844532053	\N
extended	4	held	1798844539748	[{"pool":"burger","units":["b22"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844532169	{"amounts":[0,50]}
doubtful	20	held	1798844540073	[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844513928	{"amounts":[0,7]}
committing	5	held	1798844540399	[{"pool":"burger","units":["b19"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844531852	\N
held	5	held	1798844540733	[{"pool":"burger","units":["b18"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844531761	\N
aborting	5	held	1798844541053	[{"pool":"burger","units":["b20"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844531964	\N
rebuilt-doubtful	18	held	1798844541371	[{"pool":"burger","units":["b07"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516637	\N
\.
COPY public.horizons (journal, scanned, gone, gone_version, since, until) FROM stdin;
stock_journal	33	0	0	1798844506130	1798844514530
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
2	5adec3907f244c61b92e7cbb6b2f2ed3	store	0
\.
COPY public.mirror_refusals (name, key, reason) FROM stdin;
\.
COPY public.mirrors (name, source, identity, snapshot, through) FROM stdin;
\.
COPY public.order_journal (seq, at, order_id, created_at, signal, outcome, phase, entered) FROM stdin;
\.
COPY public.order_tombstones (id, phase, terms, remarks) FROM stdin;
\.
COPY public.orders (seq, id, revision, phase, due, reason, parts, created_at, expires_at, placement, extras) FROM stdin;
\.
COPY public.outbox (collection, key, version, at) FROM stdin;
\.
COPY public.owner_journal (seq, at, collection, key, condition, value, outcome, version, chain, erased) FROM stdin;
\.
COPY public.peer_journal (seq, at, role, name, input, outcome) FROM stdin;
1	1798844506242	coordinator		{"direct":"b184d4964be9431c80a6ef9de88a8b0f"}	pinned
2	1798844519492	own		{"replace":"5adec3907f244c61b92e7cbb6b2f2ed3"}	replaced
\.
COPY public.peers (role, name, revision, state, database_id) FROM stdin;
coordinator		1	pinned	b184d4964be9431c80a6ef9de88a8b0f
own		1	pinned	5adec3907f244c61b92e7cbb6b2f2ed3
\.
COPY public.pools (name, revision, stocked, retired, free, held, assigned, counted) FROM stdin;
	4	0	0	0	0	0	0
flour	29	100000	500	94333	57	5110	1
burger	90	33	1	7	7	18	0
\.
COPY public.records (collection, key, revision, version, value, bucket, live, chain, chained, erased) FROM stdin;
\.
COPY public.replica_index (collection, key, version, entry) FROM stdin;
\.
COPY public.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through, chain, erased) FROM stdin;
\.
COPY public.replicas (collection, key, revision, version, fingerprint, parked, bucket, live, chain, chained, erased, entry, recent) FROM stdin;
\.
COPY public.stock_journal (seq, at, signal, outcome, order_id, created_at) FROM stdin;
4	1798844506239	{"request":{"v":1,"order":"old-plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	old-plain	1798844506239
5	1798844506327	{"request":{"v":1,"order":"old-plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-plain	1798844506239
6	1798844506376	{"request":{"v":1,"order":"old-quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	old-quoted	1798844506376
7	1798844506414	{"request":{"v":1,"order":"old-quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-quoted	1798844506376
18	1798844508998	{"reserve-with":[{"v":1,"order":"old-paid","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}	held	old-paid	1798844508998
19	1798844509030	{"request":{"v":1,"order":"old-paid","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-paid	1798844508998
30	1798844512659	{"request":{"v":1,"order":"old-erased","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	old-erased	1798844512659
31	1798844512691	{"request":{"v":1,"order":"old-erased","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-erased	1798844512659
32	1798844513853	{"request":{"v":1,"order":"confirmed-since","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	confirmed-since	1798844513853
33	1798844513928	{"reserve-with":[{"v":1,"order":"doubtful","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,7]]}	held	doubtful	1798844513928
39	1798844516220	{"ruling":{"v":1,"order":"confirmed-since","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","verdict":"commit"}}	assigned	confirmed-since	1798844513853
40	1798844516296	{"reserve-with":[{"v":1,"order":"rebuilt","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,20]]}	held	rebuilt	1798844516296
41	1798844516325	{"request":{"v":1,"order":"rebuilt","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	rebuilt	1798844516296
42	1798844516367	{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	rebuilt-aborted	1798844516367
43	1798844516431	{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	rebuilt-aborted	1798844516367
44	1798844516493	{"request":{"v":1,"order":"rebuilt-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	rebuilt-returned	1798844516493
45	1798844516512	{"request":{"v":1,"order":"rebuilt-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	rebuilt-returned	1798844516493
46	1798844516566	{"recall":["rebuilt-returned","b184d4964be9431c80a6ef9de88a8b0f"]}	returned	rebuilt-returned	1798844516493
47	1798844516637	{"request":{"v":1,"order":"rebuilt-doubtful","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	rebuilt-doubtful	1798844516637
48	1798844516704	{"request":{"v":1,"order":"resolved-committed","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	resolved-committed	1798844516704
49	1798844516772	{"request":{"v":1,"order":"resolved-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	resolved-aborted	1798844516772
50	1798844518000	{"request":{"v":1,"order":"resolved-committed","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	resolved-committed	1798844516704
51	1798844518080	{"request":{"v":1,"order":"resolved-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	resolved-aborted	1798844516772
52	1798844519438	{"recover":["hold-recovered",{"coordinator":"b184d4964be9431c80a6ef9de88a8b0f","state":"assigned","grants":[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]},{"amounts":[0,30]}]}	recovered	hold-recovered	1798844519438
53	1798844521170	{"request":{"v":1,"order":"plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	plain	1798844521170
54	1798844521284	{"request":{"v":1,"order":"plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	plain	1798844521170
55	1798844521422	{"request":{"v":1,"order":"quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	quoted	1798844521422
56	1798844521496	{"request":{"v":1,"order":"quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	quoted	1798844521422
57	1798844521560	{"request":{"v":1,"order":"greedy","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	greedy	1798844521560
58	1798844521602	{"request":{"v":1,"order":"greedy","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	greedy	1798844521560
59	1798844521703	{"request":{"v":1,"order":"no-such-pool","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"salad","quantity":1}]}}	refused	no-such-pool	1798844521703
60	1798844521796	{"request":{"v":1,"order":"expired","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	expired	1798844521796
61	1798844523855	{"request":{"v":1,"order":"expired","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	expired	1798844521796
62	1798844523951	{"request":{"v":1,"order":"cancelled","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}	held	cancelled	1798844523951
63	1798844524039	{"request":{"v":1,"order":"cancelled","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	cancelled	1798844523951
64	1798844524149	{"request":{"v":1,"order":"given-back","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1,"units":["été"]},{"pool":"burger","quantity":1}]}}	held	given-back	1798844524149
65	1798844524165	{"request":{"v":1,"order":"given-back","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	given-back	1798844524149
66	1798844524219	{"return":{"order":"given-back","units":null,"retire":false}}	returned	given-back	1798844524149
67	1798844524229	{"reserve-with":[{"v":1,"order":"paid","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}	held	paid	1798844524229
68	1798844524252	{"request":{"v":1,"order":"paid","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	paid	1798844524229
69	1798844524304	{"reserve-with":[{"v":1,"order":"no-flour","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[9000000]]}	refused	no-flour	1798844524304
70	1798844524380	{"reserve-with":[{"v":1,"order":"declined","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[10]]}	held	declined	1798844524380
71	1798844524410	{"request":{"v":1,"order":"declined","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	declined	1798844524380
72	1798844524452	{"request":{"v":1,"order":"bad-answer","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	bad-answer	1798844524452
73	1798844524472	{"request":{"v":1,"order":"bad-answer","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	bad-answer	1798844524452
74	1798844524536	{"request":{"v":1,"order":"silent","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	silent	1798844524536
75	1798844527548	{"request":{"v":1,"order":"silent","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	silent	1798844524536
76	1798844527636	{"reserve-with":[{"v":1,"order":"returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,100]]}	held	returned	1798844527636
77	1798844527713	{"request":{"v":1,"order":"returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	returned	1798844527636
78	1798844527780	{"recall":["returned","b184d4964be9431c80a6ef9de88a8b0f"]}	returned	returned	1798844527636
79	1798844527868	{"request":{"v":1,"order":"erased","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	erased	1798844527868
80	1798844527908	{"request":{"v":1,"order":"erased","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	erased	1798844527868
81	1798844528049	{"request":{"v":1,"order":"partly-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}	held	partly-returned	1798844528049
82	1798844528100	{"request":{"v":1,"order":"partly-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	partly-returned	1798844528049
83	1798844528184	{"return":{"order":"partly-returned","units":["corner"],"retire":true}}	returned	partly-returned	1798844528049
84	1798844528217	{"retire":["burger","b10"]}	retiring	\N	\N
85	1798844528540	{"reserve-with":[{"v":1,"order":"amount-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,40]]}	held	amount-returned	1798844528540
86	1798844528567	{"request":{"v":1,"order":"amount-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	amount-returned	1798844528540
87	1798844528603	{"return-from":{"order":"amount-returned","pool":"flour","units":null,"retire":false}}	returned	amount-returned	1798844528540
88	1798844528656	{"request":{"v":1,"order":"contradicted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	contradicted	1798844528656
89	1798844528773	{"request":{"v":1,"order":"contradicted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	contradicted	1798844528656
90	1798844528871	{"request":{"v":1,"order":"resolved-contradiction","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	resolved-contradiction	1798844528871
91	1798844529052	{"request":{"v":1,"order":"resolved-contradiction","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	resolved-contradiction	1798844528871
92	1798844529348	{"request":{"v":1,"order":"quote-erased","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	quote-erased	1798844529348
93	1798844529383	{"request":{"v":1,"order":"quote-erased","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	quote-erased	1798844529348
94	1798844531761	{"request":{"v":1,"order":"held","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	held	1798844531761
95	1798844531852	{"request":{"v":1,"order":"committing","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	committing	1798844531852
96	1798844531964	{"request":{"v":1,"order":"aborting","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	aborting	1798844531964
97	1798844532053	{"request":{"v":1,"order":"expiring","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	expiring	1798844532053
98	1798844532169	{"reserve-with":[{"v":1,"order":"extended","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,50]]}	held	extended	1798844532169
99	1798844532352	{"reserve-with":[{"v":1,"order":"returning","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,60]]}	held	returning	1798844532352
100	1798844532412	{"request":{"v":1,"order":"returning","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	returning	1798844532352
\.
COPY public.units (pool, id, state, order_id, retiring) FROM stdin;
burger	b24	free	\N	0
burger	b25	free	\N	0
burger	b26	free	\N	0
burger	b27	free	\N	0
burger	b28	free	\N	0
burger	b29	free	\N	0
burger	b00	assigned	old-plain	0
burger	b01	assigned	old-quoted	0
burger	b02	assigned	old-paid	0
burger	b03	assigned	old-erased	0
burger	b05	held	doubtful	0
burger	b04	assigned	confirmed-since	0
burger	b06	assigned	rebuilt	0
burger	b07	held	rebuilt-doubtful	0
burger	b08	assigned	resolved-committed	0
burger	b09	assigned	hold-recovered	0
burger	b11	assigned	quoted	0
burger	été	free	\N	0
burger	b12	assigned	paid	0
burger	b13	assigned	erased	0
burger	window	assigned	partly-returned	0
burger	b10	assigned	plain	1
burger	b14	assigned	amount-returned	0
burger	b15	assigned	contradicted	0
burger	b16	assigned	resolved-contradiction	0
burger	b17	assigned	quote-erased	0
burger	b18	held	held	0
burger	b19	held	committing	0
burger	b20	held	aborting	0
burger	b21	held	expiring	0
burger	b22	held	extended	0
burger	b23	assigned	returning	0
\.
SELECT pg_catalog.setval('public.capture_queue_seq_seq', 1, false);
SELECT pg_catalog.setval('public.order_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.orders_seq_seq', 1, false);
SELECT pg_catalog.setval('public.owner_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.peer_journal_seq_seq', 2, true);
SELECT pg_catalog.setval('public.replica_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.stock_journal_seq_seq', 100, true);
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
