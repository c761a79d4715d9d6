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
plain	2	assigned	\N	[{"pool":"burger","units":["b00"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842362943
quoted	2	assigned	\N	[{"pool":"burger","units":["b01"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842363017
greedy	2	released	\N	[]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842363089
no-such-pool	1	released	\N	[]	salad	f9958e6f2aac450eb05d22d4c2d576c6	1798842363161
expired	3	released	\N	[]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842363229
cancelled	2	released	\N	[]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365336
given-back	3	returned	\N	[{"pool":"burger","units":["été"],"returned":["été"]},{"pool":"burger","units":["b02"],"returned":["b02"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365513
partly-returned	3	assigned	\N	[{"pool":"burger","units":["window","corner"],"returned":["corner"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365609
held	2	held	1798842367888	[{"pool":"burger","units":["b02"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365868
committing	2	held	1798842368005	[{"pool":"burger","units":["b03"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842365930
aborting	2	held	1798842368005	[{"pool":"burger","units":["b04"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842366003
expiring	2	held	1798842368113	[{"pool":"burger","units":["b05"]}]	\N	f9958e6f2aac450eb05d22d4c2d576c6	1798842366082
\.
COPY public.lockstep (schema_version, database_id, service, probes) FROM stdin;
1	c26ebea319c648688a4f690749d8c495	store	0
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
	2	0	0	0	0	0
burger	22	33	1	25	4	3
\.
COPY public.records (collection, key, revision, version, value, bucket) FROM stdin;
\.
COPY public.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through) FROM stdin;
\.
COPY public.replicas (collection, key, revision, version, fingerprint, parked, bucket) FROM stdin;
\.
COPY public.stock_journal (seq, at, signal, outcome) FROM stdin;
1	1798842362886	{"add":["burger",["b00","b01","b02","b03","b04","b05","b06","b07","b08","b09","b10","b11","b12","b13","b14","b15","b16","b17","b18","b19","b20","b21","b22","b23","b24","b25","b26","b27","b28","b29","window","corner","été"]]}	added
2	1798842362943	{"request":{"v":1,"order":"plain","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
3	1798842362976	{"request":{"v":1,"order":"plain","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
4	1798842363017	{"request":{"v":1,"order":"quoted","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
5	1798842363043	{"request":{"v":1,"order":"quoted","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
6	1798842363089	{"request":{"v":1,"order":"greedy","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
7	1798842363115	{"request":{"v":1,"order":"greedy","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"abort"}}	released
8	1798842363161	{"request":{"v":1,"order":"no-such-pool","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"salad","quantity":1}]}}	refused
9	1798842363229	{"request":{"v":1,"order":"expired","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
10	1798842365280	{"request":{"v":1,"order":"expired","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"abort"}}	released
11	1798842365336	{"request":{"v":1,"order":"cancelled","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}	held
12	1798842365409	{"request":{"v":1,"order":"cancelled","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"abort"}}	released
13	1798842365513	{"request":{"v":1,"order":"given-back","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1,"units":["été"]},{"pool":"burger","quantity":1}]}}	held
14	1798842365541	{"request":{"v":1,"order":"given-back","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
15	1798842365584	{"return":{"order":"given-back","units":null,"retire":false}}	returned
16	1798842365609	{"request":{"v":1,"order":"partly-returned","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":2,"units":["window","corner"]}]}}	held
17	1798842365633	{"request":{"v":1,"order":"partly-returned","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"commit"}}	assigned
18	1798842365671	{"return":{"order":"partly-returned","units":["corner"],"retire":true}}	returned
19	1798842365687	{"retire":["burger","b00"]}	retiring
20	1798842365868	{"request":{"v":1,"order":"held","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
21	1798842365930	{"request":{"v":1,"order":"committing","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
22	1798842366003	{"request":{"v":1,"order":"aborting","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
23	1798842366082	{"request":{"v":1,"order":"expiring","coordinator":"f9958e6f2aac450eb05d22d4c2d576c6","type":"reserve","lines":[{"pool":"burger","quantity":1}]}}	held
\.
COPY public.units (pool, id, state, order_id, retiring) FROM stdin;
burger	b06	free	\N	0
burger	b07	free	\N	0
burger	b08	free	\N	0
burger	b09	free	\N	0
burger	b10	free	\N	0
burger	b11	free	\N	0
burger	b12	free	\N	0
burger	b13	free	\N	0
burger	b14	free	\N	0
burger	b15	free	\N	0
burger	b16	free	\N	0
burger	b17	free	\N	0
burger	b18	free	\N	0
burger	b19	free	\N	0
burger	b20	free	\N	0
burger	b21	free	\N	0
burger	b22	free	\N	0
burger	b23	free	\N	0
burger	b24	free	\N	0
burger	b25	free	\N	0
burger	b26	free	\N	0
burger	b27	free	\N	0
burger	b28	free	\N	0
burger	b29	free	\N	0
burger	b01	assigned	quoted	0
burger	été	free	\N	0
burger	window	assigned	partly-returned	0
burger	b00	assigned	plain	1
burger	b02	held	held	0
burger	b03	held	committing	0
burger	b04	held	aborting	0
burger	b05	held	expiring	0
\.
SELECT pg_catalog.setval('public.order_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.orders_seq_seq', 1, false);
SELECT pg_catalog.setval('public.owner_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.replica_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('public.stock_journal_seq_seq', 23, true);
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
