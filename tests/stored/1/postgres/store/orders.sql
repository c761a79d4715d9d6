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
CREATE TABLE public.holds (
    order_id text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    due bigint,
    grants text NOT NULL COLLATE pg_catalog."C",
    refused text COLLATE pg_catalog."C",
    coordinator text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE public.lockstep (
    schema_version bigint NOT NULL,
    database_id text NOT NULL,
    service text NOT NULL,
    probes bigint DEFAULT 0 NOT NULL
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
    placement text COLLATE pg_catalog."C"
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
    version bigint NOT NULL
);
ALTER TABLE public.owner_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.owner_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pools (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    stocked bigint NOT NULL,
    retired bigint NOT NULL,
    free bigint NOT NULL,
    held bigint NOT NULL,
    assigned bigint NOT NULL
);
CREATE TABLE public.records (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    version bigint NOT NULL,
    value text COLLATE pg_catalog."C",
    bucket bigint NOT NULL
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
    through bigint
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
    bucket bigint
);
CREATE TABLE public.stock_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    signal text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C"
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
COPY public.dead_letters (id, collection, key, letter, at, reason, payload) FROM stdin;
4bd4caaa8906e13fff70a962524a39db	legacy		payload 11276593397848230771	1798842365782	the event has no `version`	\\x7b226964223a2022626164227d
4b408794052d3256915b5afd7c266940	legacy		payload 7577587179896683258	1798842365782	the payload is no JSON object: expected ident at line 1 column 2	\\x6e6f74204a534f4e
\.
COPY public.digests (side, collection, bucket, digest) FROM stdin;
replica	tickets	153	1687783406392051349
replica	tickets	10	509610066281967314
replica	legacy	153	-1626033951360706340
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at) FROM stdin;
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
1	f9958e6f2aac450eb05d22d4c2d576c6	orders	0
\.
COPY public.order_journal (seq, at, order_id, created_at, signal, outcome, phase, entered) FROM stdin;
1	1798842362923	plain	1798842362923	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
2	1798842362961	plain	1798842362923	{"reply":["store",{"type":"yes","units":[["b00"]]}]}	voted	reserving	0
3	1798842362973	plain	1798842362923	{"reply":["delivery",{"type":"yes","units":[["a00"]]}]}	confirmed	committing	1
4	1798842362981	plain	1798842362923	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
5	1798842362982	plain	1798842362923	{"reply":["store",{"type":"committed"}]}	finished	committed	1
6	1798842363012	quoted	1798842363012	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}}	placed	reserving	1
7	1798842363025	quoted	1798842363012	{"reply":["store",{"type":"yes","units":[["b01"]]}]}	voted	reserving	0
8	1798842363036	quoted	1798842363012	{"reply":["delivery",{"type":"yes","units":[["a01","a02"]]}]}	confirmed	committing	1
9	1798842363047	quoted	1798842363012	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
10	1798842363051	quoted	1798842363012	{"reply":["store",{"type":"committed"}]}	finished	committed	1
11	1798842363084	greedy	1798842363084	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
12	1798842363094	greedy	1798842363084	{"reply":["store",{"type":"yes","units":[["b02"]]}]}	voted	reserving	0
13	1798842363111	greedy	1798842363084	{"reply":["delivery",{"type":"no","pool":"agents"}]}	sold-out	aborting	1
14	1798842363117	greedy	1798842363084	{"reply":["delivery",{"type":"aborted"}]}	acknowledged	aborting	0
15	1798842363120	greedy	1798842363084	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
16	1798842363157	no-such-pool	1798842363157	{"place":{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
17	1798842363171	no-such-pool	1798842363157	{"reply":["store",{"type":"no","pool":"salad"}]}	sold-out	aborting	1
18	1798842363177	no-such-pool	1798842363157	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
19	1798842363225	expired	1798842363225	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}}	placed	reserving	1
20	1798842363241	expired	1798842363225	{"reply":["store",{"type":"yes","units":[["b02"]]}]}	voted	reserving	0
21	1798842363253	expired	1798842363225	{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}	held	held	1
22	1798842365273	expired	1798842363225	"timer"	expired	aborting	1
23	1798842365292	expired	1798842363225	{"reply":["store",{"type":"aborted"}]}	acknowledged	aborting	0
24	1798842365294	expired	1798842363225	{"reply":["delivery",{"type":"aborted"}]}	finished	aborted	1
25	1798842365323	cancelled	1798842365323	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
26	1798842365343	cancelled	1798842365323	{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}	held	held	1
27	1798842365405	cancelled	1798842365323	"cancel"	cancelled	aborting	1
28	1798842365419	cancelled	1798842365323	{"reply":["store",{"type":"aborted"}]}	finished	aborted	1
29	1798842365473	never-placed	1798842365473	"cancel"	cancelled	aborted	1
30	1798842365485	cancelled-ahead	1798842365485	"cancel"	cancelled	aborted	1
31	1798842365494	cancelled-ahead	1798842365485	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	overtaken	aborted	0
32	1798842365506	given-back	1798842365506	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}}	placed	reserving	1
33	1798842365534	given-back	1798842365506	{"reply":["store",{"type":"yes","units":[["été"],["b02"]]}]}	confirmed	committing	1
34	1798842365550	given-back	1798842365506	{"reply":["store",{"type":"committed"}]}	finished	committed	1
35	1798842365602	partly-returned	1798842365602	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
36	1798842365616	partly-returned	1798842365602	{"reply":["store",{"type":"yes","units":[["window","corner"]]}]}	voted	reserving	0
37	1798842365629	partly-returned	1798842365602	{"reply":["delivery",{"type":"yes","units":[["a03"]]}]}	confirmed	committing	1
38	1798842365640	partly-returned	1798842365602	{"reply":["delivery",{"type":"committed"}]}	acknowledged	committing	0
39	1798842365643	partly-returned	1798842365602	{"reply":["store",{"type":"committed"}]}	finished	committed	1
40	1798842365858	held	1798842365858	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
41	1798842365875	held	1798842365858	{"reply":["store",{"type":"yes","units":[["b02"]]}]}	voted	reserving	0
42	1798842365891	held	1798842365858	{"reply":["delivery",{"type":"yes","units":[["a04"]]}]}	held	held	1
43	1798842365926	committing	1798842365926	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
44	1798842365939	committing	1798842365926	{"reply":["store",{"type":"yes","units":[["b03"]]}]}	voted	reserving	0
45	1798842365951	committing	1798842365926	{"reply":["delivery",{"type":"yes","units":[["a05"]]}]}	held	held	1
46	1798842365998	aborting	1798842365998	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
47	1798842366020	aborting	1798842365998	{"reply":["store",{"type":"yes","units":[["b04"]]}]}	voted	reserving	0
48	1798842366032	aborting	1798842365998	{"reply":["delivery",{"type":"yes","units":[["a06"]]}]}	held	held	1
49	1798842366075	expiring	1798842366075	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}}	placed	reserving	1
50	1798842366089	expiring	1798842366075	{"reply":["store",{"type":"yes","units":[["b05"]]}]}	voted	reserving	0
51	1798842366095	expiring	1798842366075	{"reply":["delivery",{"type":"yes","units":[["a07"]]}]}	held	held	1
52	1798842366210	committing	1798842365926	"confirm"	confirmed	committing	1
53	1798842366223	aborting	1798842365998	"cancel"	cancelled	aborting	1
54	1798842366233	reserving	1798842366233	{"place":{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}}	placed	reserving	1
\.
COPY public.orders (seq, id, revision, phase, due, reason, parts, created_at, expires_at, placement) FROM stdin;
1	plain	5	committed	\N	\N	[{"participant":"store","units":[["b00"]],"done":true},{"participant":"delivery","units":[["a00"]],"done":true}]	1798842362923	1801434362923	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
4	no-such-pool	3	aborted	\N	{"code":"sold-out","participant":"store","pool":"salad"}	[{"participant":"store","units":null,"done":true}]	1798842363157	1801434363157	{"terms":{"lines":[{"participant":"store","pool":"salad","quantity":1}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}
2	quoted	5	committed	\N	\N	[{"participant":"store","units":[["b01"]],"done":true},{"participant":"delivery","units":[["a01","a02"]],"done":true}]	1798842363012	1799619963012	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":2}},{"participant":"delivery","pool":"agents","quantity":2}],"confirm":"auto","ttl":{"secs":777600,"nanos":0},"metadata":{"a":7,"z":[1.5,"é"]}},"route":["store","delivery"],"ttl":{"secs":777600,"nanos":0},"stamps":[[2,{"price":50}]]}
9	given-back	3	committed	\N	\N	[{"participant":"store","units":[["été"],["b02"]],"done":true}]	1798842365506	1801434365506	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1,"units":["été"]},{"participant":"store","pool":"burger","quantity":1,"quote":{"collection":"tickets","key":"CZQ","version":null}}],"confirm":"auto"},"route":["store"],"ttl":{"secs":2592000,"nanos":0},"stamps":[[2,{"price":50}]]}
3	greedy	5	aborted	\N	{"code":"sold-out","participant":"delivery","pool":"agents"}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798842363084	1801434363084	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":99}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
5	expired	5	aborted	\N	{"code":"expired"}	[{"participant":"store","units":null,"done":true},{"participant":"delivery","units":null,"done":true}]	1798842363225	1798842365225	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":2,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":2,"nanos":0}}
6	cancelled	4	aborted	\N	{"code":"cancelled"}	[{"participant":"store","units":null,"done":true}]	1798842365323	1801434365323	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]}],"confirm":"manual"},"route":["store"],"ttl":{"secs":2592000,"nanos":0}}
7	never-placed	1	aborted	\N	{"code":"cancelled"}	[]	1798842365473	1798842365473	\N
8	cancelled-ahead	2	aborted	\N	{"code":"cancelled"}	[]	1798842365485	1798842365485	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
10	partly-returned	5	committed	\N	\N	[{"participant":"store","units":[["window","corner"]],"done":true},{"participant":"delivery","units":[["a03"]],"done":true}]	1798842365602	1801434365602	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":2,"units":["window","corner"]},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
11	held	3	held	1801434365858	\N	[{"participant":"store","units":[["b02"]],"done":false},{"participant":"delivery","units":[["a04"]],"done":false}]	1798842365858	1801434365858	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
14	expiring	3	held	1798863966075	\N	[{"participant":"store","units":[["b05"]],"done":false},{"participant":"delivery","units":[["a07"]],"done":false}]	1798842366075	1798863966075	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual","ttl":{"secs":21600,"nanos":0}},"route":["store","delivery"],"ttl":{"secs":21600,"nanos":0}}
15	reserving	3	reserving	1798842368333	\N	[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]	1798842366233	1801434366233	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"auto"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
13	aborting	6	aborting	1798842368998	{"code":"cancelled"}	[{"participant":"store","units":null,"done":false},{"participant":"delivery","units":null,"done":false}]	1798842365998	1801434365998	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
12	committing	6	committing	1798842369288	\N	[{"participant":"store","units":[["b03"]],"done":false},{"participant":"delivery","units":[["a05"]],"done":false}]	1798842365926	1801434365926	{"terms":{"lines":[{"participant":"store","pool":"burger","quantity":1},{"participant":"delivery","pool":"agents","quantity":1}],"confirm":"manual"},"route":["store","delivery"],"ttl":{"secs":2592000,"nanos":0}}
\.
COPY public.outbox (collection, key, version, at) FROM stdin;
\.
COPY public.owner_journal (seq, at, collection, key, condition, value, outcome, version) FROM stdin;
\.
COPY public.pools (name, revision, stocked, retired, free, held, assigned) FROM stdin;
\.
COPY public.records (collection, key, revision, version, value, bucket) FROM stdin;
\.
COPY public.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through) FROM stdin;
1	1798842362783	tickets	CZQ	1	2037199444595684353	{"price":10}	\N	applied	1
2	1798842362865	tickets	CZQ	2	-3927602379395436278	{"price":50}	\N	applied	2
3	1798842365706	tickets	été/1	1	-8381586790490474915	{"price":1}	\N	applied	1
4	1798842365767	tickets	été/1	2	3244421341483603138	\N	\N	applied	2
5	1798842365780	legacy	CZQ	1	-8967492689950008632	{"id":"CZQ","version":1}	\N	applied	1
6	1798842365782	legacy	CZQ	3	-6755232713663514765	{"id":"CZQ","version":3}	\N	parked	\N
7	1798842365782	legacy		\N	\N	\N	payload 11276593397848230771	dead-letter	\N
8	1798842365782	legacy		\N	\N	\N	payload 7577587179896683258	dead-letter	\N
\.
COPY public.replicas (collection, key, revision, version, fingerprint, parked, bucket) FROM stdin;
tickets	CZQ	2	2	-3927602379395436278	0	153
tickets	été/1	2	2	3244421341483603138	0	10
legacy	CZQ	2	1	-8967492689950008632	1	153
legacy		1	\N	\N	0	\N
\.
COPY public.stock_journal (seq, at, signal, outcome) FROM stdin;
\.
COPY public.units (pool, id, state, order_id, retiring) FROM stdin;
\.
SELECT pg_catalog.setval('public.order_journal_seq_seq', 54, true);
SELECT pg_catalog.setval('public.orders_seq_seq', 15, true);
SELECT pg_catalog.setval('public.owner_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.replica_journal_seq_seq', 8, true);
SELECT pg_catalog.setval('public.stock_journal_seq_seq', 1, false);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (side, collection, bucket);
ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (order_id);
ALTER TABLE ONLY public.order_journal
    ADD CONSTRAINT order_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_id_key UNIQUE (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (collection, key, version);
ALTER TABLE ONLY public.owner_journal
    ADD CONSTRAINT owner_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.pools
    ADD CONSTRAINT pools_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY public.replica_journal
    ADD CONSTRAINT replica_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY public.stock_journal
    ADD CONSTRAINT stock_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.units
    ADD CONSTRAINT units_pkey PRIMARY KEY (pool, id);
CREATE INDEX dead_letter_keys ON public.dead_letters USING btree (collection, key);
CREATE INDEX holds_due ON public.holds USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX order_steps ON public.order_journal USING btree (created_at, order_id);
CREATE INDEX orders_aborted ON public.orders USING btree (seq) WHERE (phase = 'aborted'::text);
CREATE INDEX orders_due ON public.orders USING btree (due) WHERE (due IS NOT NULL);
CREATE UNIQUE INDEX owner_versions ON public.owner_journal USING btree (collection, key, version);
CREATE INDEX replica_gaps ON public.replicas USING btree (collection, key) WHERE (parked > 0);
CREATE UNIQUE INDEX replica_versions ON public.replica_journal USING btree (collection, key, version);
CREATE INDEX units_free ON public.units USING btree (pool, id) WHERE (state = 'free'::text);
