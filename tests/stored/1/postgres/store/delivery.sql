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
\.
COPY public.digests (side, collection, bucket, digest) FROM stdin;
\.
COPY public.holds (order_id, revision, state, due, grants, refused, coordinator, created_at) FROM stdin;
plain	2	assigned	\N	[{"pool":"agents","units":["a00"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842362964
quoted	2	assigned	\N	[{"pool":"agents","units":["a01","a02"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842363030
greedy	1	released	\N	[]	agents	f9958e6f2aac450eb05d22d4c2d576c6	1798842363104
expired	3	released	\N	[]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842363247
partly-returned	2	assigned	\N	[{"pool":"agents","units":["a03"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365620
held	2	held	1798842367965	[{"pool":"agents","units":["a04"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365884
committing	2	held	1798842367965	[{"pool":"agents","units":["a05"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365946
aborting	2	held	1798842368076	[{"pool":"agents","units":["a06"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842366027
expiring	2	held	1798842368194	[{"pool":"agents","units":["a07"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842366091
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
1	54c5bfc6736c43858abb6ed9d20d15e3	delivery	0
\.
COPY public.order_journal (seq, at, order_id, created_at, signal, outcome, phase, entered) FROM stdin;
\.
COPY public.orders (seq, id, revision, phase, due, reason, parts, created_at, expires_at, placement) FROM stdin;
\.
COPY public.outbox (collection, key, version, at) FROM stdin;
\.
COPY public.owner_journal (seq, at, collection, key, condition, value, outcome, version) FROM stdin;
\.
COPY public.pools (name, revision, stocked, retired, free, held, assigned) FROM stdin;
	1	0	0	0	0	0
agents	15	30	1	21	4	4
\.
COPY public.records (collection, key, revision, version, value, bucket) FROM stdin;
\.
COPY public.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through) FROM stdin;
\.
COPY public.replicas (collection, key, revision, version, fingerprint, parked, bucket) FROM stdin;
\.
COPY public.stock_journal (seq, at, signal, outcome) FROM stdin;
1	1798842362907	{"add":["agents",["a00","a01","a02","a03","a04","a05","a06","a07","a08","a09","a10","a11","a12","a13","a14","a15","a16","a17","a18","a19","a20","a21","a22","a23","a24","a25","a26","a27","a28","a29"]]}	added
2	1798842362964	{"request":{"v":1,"order":"plain","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
3	1798842362976	{"request":{"v":1,"order":"plain","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
4	1798842363030	{"request":{"v":1,"order":"quoted","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":2}]}}	held
5	1798842363043	{"request":{"v":1,"order":"quoted","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
6	1798842363104	{"request":{"v":1,"order":"greedy","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":99}]}}	refused
7	1798842363247	{"request":{"v":1,"order":"expired","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
8	1798842365280	{"request":{"v":1,"order":"expired","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"abort"}}	released
9	1798842365620	{"request":{"v":1,"order":"partly-returned","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
10	1798842365633	{"request":{"v":1,"order":"partly-returned","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
11	1798842365694	{"retire":["agents","a29"]}	retired
12	1798842365884	{"request":{"v":1,"order":"held","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
13	1798842365946	{"request":{"v":1,"order":"committing","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
14	1798842366027	{"request":{"v":1,"order":"aborting","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
15	1798842366091	{"request":{"v":1,"order":"expiring","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"agents","quantity":1}]}}	held
\.
COPY public.units (pool, id, state, order_id, retiring) FROM stdin;
agents	a08	free	\N	0
agents	a09	free	\N	0
agents	a10	free	\N	0
agents	a11	free	\N	0
agents	a12	free	\N	0
agents	a13	free	\N	0
agents	a14	free	\N	0
agents	a15	free	\N	0
agents	a16	free	\N	0
agents	a17	free	\N	0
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
agents	a00	assigned	plain	0
agents	a01	assigned	quoted	0
agents	a02	assigned	quoted	0
agents	a03	assigned	partly-returned	0
agents	a04	held	held	0
agents	a05	held	committing	0
agents	a06	held	aborting	0
agents	a07	held	expiring	0
\.
SELECT pg_catalog.setval('public.order_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.orders_seq_seq', 1, false);
SELECT pg_catalog.setval('public.owner_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.replica_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.stock_journal_seq_seq', 15, true);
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
