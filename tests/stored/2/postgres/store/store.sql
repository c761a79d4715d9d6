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
old-greedy	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-no-such-pool	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-expired	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-cancelled	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-given-back	returned	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-no-flour	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-declined	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-bad-answer	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-silent	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
old-returned	returned	e67c9038b9b94a22b4ef79ac05f14ab3	1
forgotten	released	e67c9038b9b94a22b4ef79ac05f14ab3	0
forgotten-returned	returned	e67c9038b9b94a22b4ef79ac05f14ab3	1
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at, remarks) FROM stdin;
old-plain	2	assigned	\N	[{"pool":"burger","units":["b00"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805841730	\N
old-quoted	2	assigned	\N	[{"pool":"burger","units":["b01"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805841792	\N
old-paid	2	assigned	\N	[{"pool":"burger","units":["b02"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805844279	{"amounts":[0,2500]}
old-erased	2	assigned	\N	[{"pool":"burger","units":["b03"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805847787	\N
confirmed-since	3	assigned	\N	[{"pool":"burger","units":["b04"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805849006	\N
rebuilt	2	assigned	\N	[{"pool":"burger","units":["b06"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805850925	{"amounts":[0,20]}
rebuilt-aborted	2	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805850988	\N
rebuilt-returned	3	returned	\N	[{"pool":"burger","units":["b07"],"returned":["b07"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805851113	{"recalled":true}
resolved-committed	2	assigned	\N	[{"pool":"burger","units":["b08"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805851294	\N
resolved-aborted	3	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805851356	\N
hold-recovered	1	assigned	\N	[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805853300	{"amounts":[0,30]}
plain	2	assigned	\N	[{"pool":"burger","units":["b10"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805854295	\N
quoted	2	assigned	\N	[{"pool":"burger","units":["b11"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805854367	\N
greedy	2	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805854431	\N
no-such-pool	1	released	\N	[]	salad	e67c9038b9b94a22b4ef79ac05f14ab3	1798805854493	\N
expired	3	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805854557	\N
cancelled	2	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805856632	\N
given-back	3	returned	\N	[{"pool":"burger","units":["été"],"returned":["été"]},{"pool":"burger","units":["b12"],"returned":["b12"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805856795	\N
paid	2	assigned	\N	[{"pool":"burger","units":["b12"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805856872	{"amounts":[0,2500]}
no-flour	1	released	\N	[]	flour	e67c9038b9b94a22b4ef79ac05f14ab3	1798805856942	\N
declined	2	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805857009	\N
bad-answer	2	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805857079	\N
silent	4	released	\N	[]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805857146	\N
returned	3	returned	\N	[{"pool":"burger","units":["b13"],"returned":["b13"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805860237	{"amounts":[0,100],"returned":["flour"],"recalled":true}
erased	2	assigned	\N	[{"pool":"burger","units":["b13"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805860382	\N
partly-returned	3	assigned	\N	[{"pool":"burger","units":["window","corner"],"returned":["corner"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805860463	\N
amount-returned	3	assigned	\N	[{"pool":"burger","units":["b14"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805860768	{"amounts":[0,40],"returned":["flour"]}
contradicted	2	assigned	\N	[{"pool":"burger","units":["b15"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805860839	\N
resolved-contradiction	2	assigned	\N	[{"pool":"burger","units":["b16"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805860978	\N
quote-erased	2	assigned	\N	[{"pool":"burger","units":["b17"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805861261	\N
returning	2	assigned	\N	[{"pool":"burger","units":["b23"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805863703	{"amounts":[0,60]}
doubtful	15	held	1798805865600	[{"pool":"burger","units":["b05"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805849069	{"amounts":[0,7]}
rebuilt-doubtful	13	held	1798805865600	[{"pool":"burger","units":["b07"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805851235	\N
expiring	2	held	1798805865600	[{"pool":"burger","units":["b21"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805863554	\N
extended	2	held	1798805865710	[{"pool":"burger","units":["b22"]},{"pool":"flour","units":[]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805863622	{"amounts":[0,50]}
held	4	held	1798805866855	[{"pool":"burger","units":["b18"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805863343	\N
aborting	3	held	1798805867175	[{"pool":"burger","units":["b20"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805863487	\N
committing	3	held	1798805867485	[{"pool":"burger","units":["b19"]}]	\N	e67c9038b9b94a22b4ef79ac05f14ab3	1798805863414	\N
\.
COPY public.horizons (journal, scanned, gone, gone_version, since, until) FROM stdin;
stock_journal	33	0	0	1798805841685	1798805849465
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
2	d6525c01e53d41beaf18bd682a5c3230	store	0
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
1	1798805841731	coordinator		{"direct":"e67c9038b9b94a22b4ef79ac05f14ab3"}	pinned
2	1798805853331	own		{"replace":"d6525c01e53d41beaf18bd682a5c3230"}	replaced
\.
COPY public.peers (role, name, revision, state, database_id) FROM stdin;
coordinator		1	pinned	e67c9038b9b94a22b4ef79ac05f14ab3
own		1	pinned	d6525c01e53d41beaf18bd682a5c3230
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
4	1798805841730	{"request":{"v":1,"order":"old-plain","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	old-plain	1798805841730
5	1798805841760	{"request":{"v":1,"order":"old-plain","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	old-plain	1798805841730
6	1798805841792	{"request":{"v":1,"order":"old-quoted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	old-quoted	1798805841792
7	1798805841802	{"request":{"v":1,"order":"old-quoted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	old-quoted	1798805841792
18	1798805844279	{"reserve-with":[{"v":1,"order":"old-paid","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}	held	old-paid	1798805844279
19	1798805844295	{"request":{"v":1,"order":"old-paid","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	old-paid	1798805844279
30	1798805847787	{"request":{"v":1,"order":"old-erased","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	old-erased	1798805847787
31	1798805847806	{"request":{"v":1,"order":"old-erased","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	old-erased	1798805847787
32	1798805849006	{"request":{"v":1,"order":"confirmed-since","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	confirmed-since	1798805849006
33	1798805849069	{"reserve-with":[{"v":1,"order":"doubtful","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,7]]}	held	doubtful	1798805849069
39	1798805850855	{"request":{"v":1,"order":"confirmed-since","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	confirmed-since	1798805849006
40	1798805850925	{"reserve-with":[{"v":1,"order":"rebuilt","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,20]]}	held	rebuilt	1798805850925
41	1798805850939	{"request":{"v":1,"order":"rebuilt","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	rebuilt	1798805850925
42	1798805850988	{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	rebuilt-aborted	1798805850988
43	1798805851050	{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	rebuilt-aborted	1798805850988
44	1798805851113	{"request":{"v":1,"order":"rebuilt-returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	rebuilt-returned	1798805851113
45	1798805851125	{"request":{"v":1,"order":"rebuilt-returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	rebuilt-returned	1798805851113
46	1798805851173	{"recall":["rebuilt-returned","e67c9038b9b94a22b4ef79ac05f14ab3"]}	returned	rebuilt-returned	1798805851113
47	1798805851235	{"request":{"v":1,"order":"rebuilt-doubtful","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	rebuilt-doubtful	1798805851235
48	1798805851294	{"request":{"v":1,"order":"resolved-committed","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	resolved-committed	1798805851294
49	1798805851356	{"request":{"v":1,"order":"resolved-aborted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	resolved-aborted	1798805851356
50	1798805852331	{"request":{"v":1,"order":"resolved-committed","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	resolved-committed	1798805851294
51	1798805852397	{"request":{"v":1,"order":"resolved-aborted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	resolved-aborted	1798805851356
52	1798805853300	{"recover":["hold-recovered",{"coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","state":"assigned","grants":[{"pool":"burger","units":["b09"]},{"pool":"flour","units":[]}]},{"amounts":[0,30]}]}	recovered	hold-recovered	1798805853300
53	1798805854295	{"request":{"v":1,"order":"plain","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	plain	1798805854295
54	1798805854326	{"request":{"v":1,"order":"plain","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	plain	1798805854295
55	1798805854367	{"request":{"v":1,"order":"quoted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	quoted	1798805854367
56	1798805854389	{"request":{"v":1,"order":"quoted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	quoted	1798805854367
57	1798805854431	{"request":{"v":1,"order":"greedy","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	greedy	1798805854431
58	1798805854452	{"request":{"v":1,"order":"greedy","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	greedy	1798805854431
59	1798805854493	{"request":{"v":1,"order":"no-such-pool","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"salad","quantity":1}]}}	refused	no-such-pool	1798805854493
60	1798805854557	{"request":{"v":1,"order":"expired","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	expired	1798805854557
61	1798805856569	{"request":{"v":1,"order":"expired","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	expired	1798805854557
62	1798805856632	{"request":{"v":1,"order":"cancelled","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}	held	cancelled	1798805856632
63	1798805856697	{"request":{"v":1,"order":"cancelled","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	cancelled	1798805856632
64	1798805856795	{"request":{"v":1,"order":"given-back","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1,"units":["été"]},{"pool":"burger","quantity":1}]}}	held	given-back	1798805856795
65	1798805856808	{"request":{"v":1,"order":"given-back","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	given-back	1798805856795
66	1798805856857	{"return":{"order":"given-back","units":null,"retire":false}}	returned	given-back	1798805856795
67	1798805856872	{"reserve-with":[{"v":1,"order":"paid","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,2500]]}	held	paid	1798805856872
68	1798805856889	{"request":{"v":1,"order":"paid","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	paid	1798805856872
69	1798805856942	{"reserve-with":[{"v":1,"order":"no-flour","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[9000000]]}	refused	no-flour	1798805856942
70	1798805857009	{"reserve-with":[{"v":1,"order":"declined","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"flour","quantity":0}]},[10]]}	held	declined	1798805857009
71	1798805857027	{"request":{"v":1,"order":"declined","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	declined	1798805857009
72	1798805857079	{"request":{"v":1,"order":"bad-answer","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	bad-answer	1798805857079
73	1798805857095	{"request":{"v":1,"order":"bad-answer","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	bad-answer	1798805857079
74	1798805857146	{"request":{"v":1,"order":"silent","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	silent	1798805857146
75	1798805860178	{"request":{"v":1,"order":"silent","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"abort"}}	released	silent	1798805857146
76	1798805860237	{"reserve-with":[{"v":1,"order":"returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,100]]}	held	returned	1798805860237
77	1798805860265	{"request":{"v":1,"order":"returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	returned	1798805860237
78	1798805860306	{"recall":["returned","e67c9038b9b94a22b4ef79ac05f14ab3"]}	returned	returned	1798805860237
79	1798805860382	{"request":{"v":1,"order":"erased","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	erased	1798805860382
80	1798805860394	{"request":{"v":1,"order":"erased","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	erased	1798805860382
81	1798805860463	{"request":{"v":1,"order":"partly-returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}	held	partly-returned	1798805860463
82	1798805860483	{"request":{"v":1,"order":"partly-returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	partly-returned	1798805860463
83	1798805860521	{"return":{"order":"partly-returned","units":["corner"],"retire":true}}	returned	partly-returned	1798805860463
84	1798805860529	{"retire":["burger","b10"]}	retiring	\N	\N
85	1798805860768	{"reserve-with":[{"v":1,"order":"amount-returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,40]]}	held	amount-returned	1798805860768
86	1798805860778	{"request":{"v":1,"order":"amount-returned","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	amount-returned	1798805860768
87	1798805860827	{"return-from":{"order":"amount-returned","pool":"flour","units":null,"retire":false}}	returned	amount-returned	1798805860768
88	1798805860839	{"request":{"v":1,"order":"contradicted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	contradicted	1798805860839
89	1798805860913	{"request":{"v":1,"order":"contradicted","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	contradicted	1798805860839
90	1798805860978	{"request":{"v":1,"order":"resolved-contradiction","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	resolved-contradiction	1798805860978
91	1798805861049	{"request":{"v":1,"order":"resolved-contradiction","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	resolved-contradiction	1798805860978
92	1798805861261	{"request":{"v":1,"order":"quote-erased","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	quote-erased	1798805861261
93	1798805861271	{"request":{"v":1,"order":"quote-erased","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	quote-erased	1798805861261
94	1798805863343	{"request":{"v":1,"order":"held","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	held	1798805863343
95	1798805863414	{"request":{"v":1,"order":"committing","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	committing	1798805863414
96	1798805863487	{"request":{"v":1,"order":"aborting","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	aborting	1798805863487
97	1798805863553	{"request":{"v":1,"order":"expiring","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held	expiring	1798805863554
98	1798805863622	{"reserve-with":[{"v":1,"order":"extended","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,50]]}	held	extended	1798805863622
99	1798805863703	{"reserve-with":[{"v":1,"order":"returning","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"reserve","lines":[{"pool":"burger","quantity":1},{"pool":"flour","quantity":0}]},[0,60]]}	held	returning	1798805863703
100	1798805863724	{"request":{"v":1,"order":"returning","coordinator":"e67c9038b9b94a22b4ef79ac05f14ab3","type":"commit"}}	assigned	returning	1798805863703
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
