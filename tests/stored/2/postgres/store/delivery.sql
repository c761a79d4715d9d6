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
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at, remarks) FROM stdin;
old-plain	2	assigned	\N	[{"pool":"agents","units":["a00"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844506271	\N
old-quoted	2	assigned	\N	[{"pool":"agents","units":["a01","a02"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844506403	\N
old-greedy	1	released	\N	[]	agents	b184d4964be9431c80a6ef9de88a8b0f	1798844506467	\N
old-expired	3	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844506616	\N
old-returned	3	returned	\N	[{"pool":"agents","units":["a03"],"returned":["a03"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844512453	{"recalled":true}
confirmed-since	4	assigned	\N	[{"pool":"agents","units":["a03"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844513883	\N
rebuilt	2	assigned	\N	[{"pool":"agents","units":["a05"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516310	\N
rebuilt-aborted	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516387	\N
rebuilt-returned	3	returned	\N	[{"pool":"agents","units":["a06"],"returned":["a06"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516505	{"recalled":true}
resolved-committed	3	assigned	\N	[{"pool":"agents","units":["a07"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516716	\N
resolved-aborted	3	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516789	\N
hold-recovered	2	assigned	\N	[{"pool":"agents","units":["a08"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844518409	\N
plain	2	assigned	\N	[{"pool":"agents","units":["a09"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521243	\N
quoted	2	assigned	\N	[{"pool":"agents","units":["a10","a11"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521452	\N
greedy	1	released	\N	[]	agents	b184d4964be9431c80a6ef9de88a8b0f	1798844521579	\N
expired	3	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844521816	\N
returned	3	returned	\N	[{"pool":"agents","units":["a12"],"returned":["a12"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844527659	{"recalled":true}
partly-returned	2	assigned	\N	[{"pool":"agents","units":["a12"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528083	\N
contradicted	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528676	\N
resolved-contradiction	2	released	\N	[]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844528912	\N
returning	2	assigned	\N	[{"pool":"agents","units":["a17"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844532384	\N
rebuilt-doubtful	17	held	1798844539534	[{"pool":"agents","units":["a06"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844516650	\N
held	5	held	1798844539865	[{"pool":"agents","units":["a13"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844531788	\N
committing	5	held	1798844540187	[{"pool":"agents","units":["a14"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844531882	\N
aborting	5	held	1798844540508	[{"pool":"agents","units":["a15"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844531995	\N
doubtful	21	held	1798844540823	[{"pool":"agents","units":["a04"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844513940	\N
expiring	5	held	1798844541153	[{"pool":"agents","units":["a16"]}]	\N	b184d4964be9431c80a6ef9de88a8b0f	1798844532076	\N
\.
COPY public.horizons (journal, scanned, gone, gone_version, since, until) FROM stdin;
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
2	5ead35b354c044b3b7672b772c8ddf90	delivery	0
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
1	1798844506275	coordinator		{"direct":"b184d4964be9431c80a6ef9de88a8b0f"}	pinned
\.
COPY public.peers (role, name, revision, state, database_id) FROM stdin;
coordinator		1	pinned	b184d4964be9431c80a6ef9de88a8b0f
\.
COPY public.pools (name, revision, stocked, retired, free, held, assigned, counted) FROM stdin;
	1	0	0	0	0	0	0
agents	51	30	1	11	6	12	0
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
1	1798844506163	{"add":["agents",["a00","a01","a02","a03","a04","a05","a06","a07","a08","a09","a10","a11","a12","a13","a14","a15","a16","a17","a18","a19","a20","a21","a22","a23","a24","a25","a26","a27","a28","a29"]]}	added	\N	\N
2	1798844506271	{"request":{"v":1,"order":"old-plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	old-plain	1798844506271
3	1798844506327	{"request":{"v":1,"order":"old-plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-plain	1798844506271
4	1798844506403	{"request":{"v":1,"order":"old-quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":2}]}}	held	old-quoted	1798844506403
5	1798844506414	{"request":{"v":1,"order":"old-quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-quoted	1798844506403
6	1798844506467	{"request":{"v":1,"order":"old-greedy","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":99}]}}	refused	old-greedy	1798844506467
7	1798844506616	{"request":{"v":1,"order":"old-expired","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	old-expired	1798844506616
8	1798844508644	{"request":{"v":1,"order":"old-expired","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	old-expired	1798844506616
9	1798844512453	{"request":{"v":1,"order":"old-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	old-returned	1798844512453
10	1798844512489	{"request":{"v":1,"order":"old-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	old-returned	1798844512453
11	1798844512573	{"recall":["old-returned","b184d4964be9431c80a6ef9de88a8b0f"]}	returned	old-returned	1798844512453
12	1798844513883	{"request":{"v":1,"order":"confirmed-since","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	confirmed-since	1798844513883
13	1798844513940	{"request":{"v":1,"order":"doubtful","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	doubtful	1798844513940
14	1798844516220	{"request":{"v":1,"order":"confirmed-since","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	confirmed-since	1798844513883
15	1798844516310	{"request":{"v":1,"order":"rebuilt","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	rebuilt	1798844516310
16	1798844516325	{"request":{"v":1,"order":"rebuilt","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	rebuilt	1798844516310
17	1798844516387	{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	rebuilt-aborted	1798844516387
18	1798844516431	{"request":{"v":1,"order":"rebuilt-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	rebuilt-aborted	1798844516387
19	1798844516505	{"request":{"v":1,"order":"rebuilt-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	rebuilt-returned	1798844516505
20	1798844516512	{"request":{"v":1,"order":"rebuilt-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	rebuilt-returned	1798844516505
21	1798844516566	{"recall":["rebuilt-returned","b184d4964be9431c80a6ef9de88a8b0f"]}	returned	rebuilt-returned	1798844516505
22	1798844516650	{"request":{"v":1,"order":"rebuilt-doubtful","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	rebuilt-doubtful	1798844516650
23	1798844516716	{"request":{"v":1,"order":"resolved-committed","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	resolved-committed	1798844516716
24	1798844516789	{"request":{"v":1,"order":"resolved-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	resolved-aborted	1798844516789
25	1798844518000	{"request":{"v":1,"order":"resolved-committed","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	resolved-committed	1798844516716
26	1798844518081	{"request":{"v":1,"order":"resolved-aborted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	resolved-aborted	1798844516789
27	1798844518409	{"request":{"v":1,"order":"hold-recovered","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	hold-recovered	1798844518409
28	1798844518426	{"request":{"v":1,"order":"hold-recovered","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	hold-recovered	1798844518409
29	1798844521243	{"request":{"v":1,"order":"plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	plain	1798844521243
30	1798844521284	{"request":{"v":1,"order":"plain","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	plain	1798844521243
31	1798844521452	{"request":{"v":1,"order":"quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":2}]}}	held	quoted	1798844521452
32	1798844521496	{"request":{"v":1,"order":"quoted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	quoted	1798844521452
33	1798844521579	{"request":{"v":1,"order":"greedy","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":99}]}}	refused	greedy	1798844521579
34	1798844521816	{"request":{"v":1,"order":"expired","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	expired	1798844521816
35	1798844523855	{"request":{"v":1,"order":"expired","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"abort"}}	released	expired	1798844521816
36	1798844527659	{"request":{"v":1,"order":"returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	returned	1798844527659
37	1798844527712	{"request":{"v":1,"order":"returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	returned	1798844527659
38	1798844527784	{"recall":["returned","b184d4964be9431c80a6ef9de88a8b0f"]}	returned	returned	1798844527659
39	1798844528083	{"request":{"v":1,"order":"partly-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	partly-returned	1798844528083
40	1798844528100	{"request":{"v":1,"order":"partly-returned","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	partly-returned	1798844528083
41	1798844528231	{"retire":["agents","a29"]}	retired	\N	\N
42	1798844528676	{"request":{"v":1,"order":"contradicted","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	contradicted	1798844528676
43	1798844528736	{"free":"contradicted"}	freed	contradicted	1798844528676
44	1798844528912	{"request":{"v":1,"order":"resolved-contradiction","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	resolved-contradiction	1798844528912
45	1798844529015	{"free":"resolved-contradiction"}	freed	resolved-contradiction	1798844528912
46	1798844531788	{"request":{"v":1,"order":"held","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	held	1798844531788
47	1798844531882	{"request":{"v":1,"order":"committing","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	committing	1798844531882
48	1798844531995	{"request":{"v":1,"order":"aborting","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	aborting	1798844531995
49	1798844532076	{"request":{"v":1,"order":"expiring","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	expiring	1798844532076
50	1798844532384	{"request":{"v":1,"order":"returning","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held	returning	1798844532384
51	1798844532412	{"request":{"v":1,"order":"returning","coordinator":"b184d4964be9431c80a6ef9de88a8b0f","type":"commit"}}	assigned	returning	1798844532384
\.
COPY public.units (pool, id, state, order_id, retiring) FROM stdin;
agents	a18	free	\N	0
agents	a19	free	\N	0
agents	a20	free	\N	0
agents	a21	free	\N	0
agents	a22	free	\N	0
agents	a23	free	\N	0
agents	a24	free	\N	0
agents	a25	free	\N	0
agents	a26	free	\N	0
agents	a27	free	\N	0
agents	a28	free	\N	0
agents	a00	assigned	old-plain	0
agents	a01	assigned	old-quoted	0
agents	a02	assigned	old-quoted	0
agents	a04	held	doubtful	0
agents	a03	assigned	confirmed-since	0
agents	a05	assigned	rebuilt	0
agents	a06	held	rebuilt-doubtful	0
agents	a07	assigned	resolved-committed	0
agents	a08	assigned	hold-recovered	0
agents	a09	assigned	plain	0
agents	a10	assigned	quoted	0
agents	a11	assigned	quoted	0
agents	a12	assigned	partly-returned	0
agents	a13	held	held	0
agents	a14	held	committing	0
agents	a15	held	aborting	0
agents	a16	held	expiring	0
agents	a17	assigned	returning	0
\.
SELECT pg_catalog.setval('public.capture_queue_seq_seq', 1, false);
SELECT pg_catalog.setval('public.order_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.orders_seq_seq', 1, false);
SELECT pg_catalog.setval('public.owner_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.peer_journal_seq_seq', 1, true);
SELECT pg_catalog.setval('public.replica_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.stock_journal_seq_seq', 51, true);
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
