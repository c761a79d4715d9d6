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
CREATE SCHEMA lockstep;
CREATE FUNCTION lockstep.capture_shows() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO'
    SET "IntervalStyle" TO 'iso_8601'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    SET row_security TO 'off'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
DECLARE
    old_key text; old_value text; new_key text; new_value text;
BEGIN
    BEGIN
        IF TG_OP = 'TRUNCATE' THEN
            INSERT INTO "lockstep".capture_queue (collection, source, key, value) SELECT 'shows', '116c424a42d668ea', t."id", NULL FROM ONLY "public"."shows" AS t WHERE t."id" IS NOT NULL;
            RETURN NULL;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            new_key := (NEW)."id";
            new_value := coalesce((SELECT left(to_json(t.*)::text, 1048576 + 1) FROM ONLY "public"."shows" AS t WHERE t.ctid = NEW.ctid),
                (SELECT left(to_json(t.*)::text, 1048576 + 1) FROM ONLY "public"."shows" AS t WHERE t."id" = (NEW)."id"));
        END IF;
        IF TG_OP <> 'INSERT' THEN
            old_key := nullif((OLD)."id"::text, new_key);
        END IF;
        IF old_key IS NOT NULL THEN
            old_value := (SELECT left(to_json(t.*)::text, 1048576 + 1) FROM ONLY "public"."shows" AS t WHERE t."id" = (OLD)."id");
        END IF;
    EXCEPTION
        WHEN transaction_rollback THEN RAISE;
        WHEN OTHERS THEN
            INSERT INTO "lockstep".capture_queue (collection, source, key, value) VALUES ('shows', 'missed', NULL, SQLERRM);
            RETURN NULL;
    END;
    IF old_key IS NOT NULL THEN
        INSERT INTO "lockstep".capture_queue (collection, source, key, value) VALUES ('shows', '116c424a42d668ea', old_key, old_value);
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO "lockstep".capture_queue (collection, source, key, value) VALUES ('shows', '116c424a42d668ea', new_key, new_value);
    END IF;
    RETURN NULL;
END
$$;
CREATE FUNCTION lockstep.put(collection text, key text, value jsonb) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$BEGIN
    INSERT INTO "lockstep".capture_queue (collection, source, key, value)
        VALUES (left(coalesce(collection, ''), 100), 'put', key, left(value::text, 1048576 + 1));
END$$;
CREATE FUNCTION lockstep.remove(collection text, key text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$BEGIN
    INSERT INTO "lockstep".capture_queue (collection, source, key, value)
        VALUES (left(coalesce(collection, ''), 100), 'remove', key, NULL);
END$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE lockstep.adjustments (
    pool text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    amount bigint NOT NULL
);
CREATE TABLE lockstep.capture_queue (
    seq bigint NOT NULL,
    collection text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    value text COLLATE pg_catalog."C",
    at bigint DEFAULT (date_part('epoch'::text, clock_timestamp()) * (1000)::double precision) NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', vacuum_truncate='false');
ALTER TABLE lockstep.capture_queue ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.capture_queue_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.captures (
    collection text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    shape text NOT NULL COLLATE pg_catalog."C",
    snapshot text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE lockstep.dead_letters (
    id text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    letter text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    reason text NOT NULL COLLATE pg_catalog."C",
    payload bytea NOT NULL
);
CREATE TABLE lockstep.digests (
    side text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    bucket bigint NOT NULL,
    digest bigint NOT NULL
);
CREATE TABLE lockstep.erasures (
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
CREATE TABLE lockstep.hold_tombstones (
    order_id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    coordinator text NOT NULL COLLATE pg_catalog."C",
    recalled bigint NOT NULL
);
CREATE TABLE lockstep.holds (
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
CREATE TABLE lockstep.horizons (
    journal text NOT NULL COLLATE pg_catalog."C",
    scanned bigint NOT NULL,
    gone bigint NOT NULL,
    gone_version bigint NOT NULL,
    since bigint NOT NULL,
    until bigint
);
CREATE TABLE lockstep.lockstep (
    schema_version bigint NOT NULL,
    database_id text NOT NULL,
    service text NOT NULL,
    probes bigint DEFAULT 0 NOT NULL
);
CREATE TABLE lockstep.mirror_refusals (
    name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE lockstep.mirrors (
    name text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    identity text NOT NULL COLLATE pg_catalog."C",
    snapshot text NOT NULL COLLATE pg_catalog."C",
    through bigint NOT NULL
);
CREATE TABLE lockstep.order_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    signal text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    phase text NOT NULL COLLATE pg_catalog."C",
    entered bigint NOT NULL
);
ALTER TABLE lockstep.order_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.order_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.order_tombstones (
    id text NOT NULL COLLATE pg_catalog."C",
    phase text NOT NULL COLLATE pg_catalog."C",
    terms bigint,
    remarks text COLLATE pg_catalog."C"
);
CREATE TABLE lockstep.orders (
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
ALTER TABLE lockstep.orders ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.orders_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.outbox (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE lockstep.owner_journal (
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
ALTER TABLE lockstep.owner_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.owner_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.peer_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    role text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    input text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE lockstep.peer_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.peer_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.peers (
    role text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    database_id text COLLATE pg_catalog."C"
);
CREATE TABLE lockstep.pools (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    stocked bigint NOT NULL,
    retired bigint NOT NULL,
    free bigint NOT NULL,
    held bigint NOT NULL,
    assigned bigint NOT NULL,
    counted bigint DEFAULT 0 NOT NULL
);
CREATE TABLE lockstep.records (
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
CREATE TABLE lockstep.replica_index (
    collection text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    entry bigint NOT NULL
);
CREATE TABLE lockstep.replica_journal (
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
ALTER TABLE lockstep.replica_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.replica_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.replicas (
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
CREATE TABLE lockstep.stock_journal (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    signal text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    created_at bigint
);
ALTER TABLE lockstep.stock_journal ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lockstep.stock_journal_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lockstep.units (
    pool text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    retiring bigint NOT NULL
);
CREATE TABLE public.shows (
    id text NOT NULL,
    title text,
    price numeric
);
COPY lockstep.adjustments (pool, id, amount) FROM stdin;
\.
COPY lockstep.capture_queue (seq, collection, source, key, value, at) FROM stdin;
4	shows	116c424a42d668ea	3	{"id":"3","title":"Ballet","price":40}	1798844540578
\.
COPY lockstep.captures (collection, revision, shape, snapshot) FROM stdin;
shows	9	116c424a42d668ea d1662fab7ee6c0bb	"done"
\.
COPY lockstep.dead_letters (id, collection, key, letter, at, reason, payload) FROM stdin;
558110305e836e2850c753d79ace6337	shows		change	1798844530995	a key must not be `.` or `..`, and this one is ".."	\\x7b226964223a222e2e222c227469746c65223a224e6f206b6579206d61792062652074686973222c227072696365223a307d
\.
COPY lockstep.digests (side, collection, bucket, digest) FROM stdin;
owner	tickets	10	509610066281967314
owner	tickets	47	7997483288901699829
owner	tickets	229	3804061528276050325
owner	tickets	32	4207927540620242743
owner	shows	88	-5128237186879394108
owner	shows	20	-5488487086328348452
owner	tickets	153	8828074420211203079
owner	tickets	209	4606874489420019918
\.
COPY lockstep.erasures (side, collection, key, revision, version, at, scrubbed, receipts, complete) FROM stdin;
owner	tickets	ada	1	3	1798844529432	1	["orders"]	1
owner	tickets	bob	1	3	1798844529691	1	["orders"]	1
owner	shows	2	1	3	1798844531087	1	["orders"]	1
owner	tickets	late	1	2	1798844532684	0	[]	0
\.
COPY lockstep.hold_tombstones (order_id, state, coordinator, recalled) FROM stdin;
\.
COPY lockstep.holds (order_id, revision, state, due, grants, refused, coordinator, created_at, remarks) FROM stdin;
\.
COPY lockstep.horizons (journal, scanned, gone, gone_version, since, until) FROM stdin;
owner_journal	4	3	0	1798844505411	1798844506053
\.
COPY lockstep.lockstep (schema_version, database_id, service, probes) FROM stdin;
2	216cf6f1f8094c8ca72dc7c4a72654b0	tickets	0
\.
COPY lockstep.mirror_refusals (name, key, reason) FROM stdin;
\.
COPY lockstep.mirrors (name, source, identity, snapshot, through) FROM stdin;
\.
COPY lockstep.order_journal (seq, at, order_id, created_at, signal, outcome, phase, entered) FROM stdin;
\.
COPY lockstep.order_tombstones (id, phase, terms, remarks) FROM stdin;
\.
COPY lockstep.orders (seq, id, revision, phase, due, reason, parts, created_at, expires_at, placement, extras) FROM stdin;
\.
COPY lockstep.outbox (collection, key, version, at) FROM stdin;
tickets	CZQ	3	1798844532552
tickets	late	2	1798844532684
\.
COPY lockstep.owner_journal (seq, at, collection, key, condition, value, outcome, version, chain, erased) FROM stdin;
1	1798844505411	shows	1	"any"	{"id":"1","price":10,"title":"Opera"}	created	1	5066848256834375085	\N
4	1798844506053	tickets	CZQ	"any"	{"price":50}	kept	2	-3763594911298839405	\N
7	1798844528252	tickets	été/1	"any"	{"price":1}	created	1	3211590477637656793	\N
8	1798844528343	tickets	été/1	"any"	\N	deleted	2	-2806110514895320361	\N
11	1798844529432	tickets	ada	"any"	\N	kept	3	-7202484242384900751	3
12	1798844529691	tickets	bob	"any"	\N	kept	3	1900918921207976390	3
13	1798844530228	tickets	bob	"any"	{"phone":5}	created	4	-737458436251485772	3
14	1798844530304	tickets	nul	"any"	"\\u0000"	created	1	2052541322339807655	\N
16	1798844530687	shows	1	"any"	{"id":"1","price":12,"title":"Opera"}	updated	2	3845345897494355097	\N
18	1798844531087	shows	2	"any"	\N	kept	3	1964052744924531143	3
19	1798844532552	tickets	CZQ	"any"	{"price":100}	updated	3	2157535156650803131	\N
20	1798844532684	tickets	late	"any"	\N	kept	2	-2934259639102058947	2
\.
COPY lockstep.peer_journal (seq, at, role, name, input, outcome) FROM stdin;
1	1798844520309	own		{"replace":"216cf6f1f8094c8ca72dc7c4a72654b0"}	replaced
\.
COPY lockstep.peers (role, name, revision, state, database_id) FROM stdin;
own		1	pinned	216cf6f1f8094c8ca72dc7c4a72654b0
\.
COPY lockstep.pools (name, revision, stocked, retired, free, held, assigned, counted) FROM stdin;
\.
COPY lockstep.records (collection, key, revision, version, value, bucket, live, chain, chained, erased) FROM stdin;
tickets	été/1	2	2	\N	10	0	-2806110514895320361	2	\N
tickets	ada	3	3	\N	47	0	-7202484242384900751	3	3
tickets	bob	3	4	{"phone":5}	229	1	-737458436251485772	4	3
tickets	nul	1	1	"\\u0000"	32	1	2052541322339807655	1	\N
shows	1	2	2	{"id":"1","price":12,"title":"Opera"}	88	1	3845345897494355097	2	\N
shows	2	3	3	\N	20	0	1964052744924531143	3	3
tickets	CZQ	3	3	{"price":100}	153	1	2157535156650803131	3	\N
tickets	late	2	2	\N	209	0	-2934259639102058947	2	2
\.
COPY lockstep.replica_index (collection, key, version, entry) FROM stdin;
\.
COPY lockstep.replica_journal (seq, at, collection, key, version, fingerprint, value, letter, outcome, through, chain, erased) FROM stdin;
\.
COPY lockstep.replicas (collection, key, revision, version, fingerprint, parked, bucket, live, chain, chained, erased, entry, recent) FROM stdin;
\.
COPY lockstep.stock_journal (seq, at, signal, outcome, order_id, created_at) FROM stdin;
\.
COPY lockstep.units (pool, id, state, order_id, retiring) FROM stdin;
\.
COPY public.shows (id, title, price) FROM stdin;
1	Opera	12
..	No key may be this	0
3	Ballet	40
\.
SELECT pg_catalog.setval('lockstep.capture_queue_seq_seq', 4, true);
SELECT pg_catalog.setval('lockstep.order_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('lockstep.orders_seq_seq', 1, false);
SELECT pg_catalog.setval('lockstep.owner_journal_seq_seq', 20, true);
SELECT pg_catalog.setval('lockstep.peer_journal_seq_seq', 1, true);
SELECT pg_catalog.setval('lockstep.replica_journal_seq_seq', 1, false);
SELECT pg_catalog.setval('lockstep.stock_journal_seq_seq', 1, false);
ALTER TABLE ONLY lockstep.adjustments
    ADD CONSTRAINT adjustments_pkey PRIMARY KEY (pool, id);
ALTER TABLE ONLY lockstep.capture_queue
    ADD CONSTRAINT capture_queue_pkey PRIMARY KEY (collection, seq);
ALTER TABLE ONLY lockstep.captures
    ADD CONSTRAINT captures_pkey PRIMARY KEY (collection);
ALTER TABLE ONLY lockstep.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY lockstep.digests
    ADD CONSTRAINT digests_pkey PRIMARY KEY (side, collection, bucket);
ALTER TABLE ONLY lockstep.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (side, collection, key);
ALTER TABLE ONLY lockstep.hold_tombstones
    ADD CONSTRAINT hold_tombstones_pkey PRIMARY KEY (order_id);
ALTER TABLE ONLY lockstep.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (order_id);
ALTER TABLE ONLY lockstep.horizons
    ADD CONSTRAINT horizons_pkey PRIMARY KEY (journal);
ALTER TABLE ONLY lockstep.mirror_refusals
    ADD CONSTRAINT mirror_refusals_pkey PRIMARY KEY (name, key);
ALTER TABLE ONLY lockstep.mirrors
    ADD CONSTRAINT mirrors_pkey PRIMARY KEY (name);
ALTER TABLE ONLY lockstep.order_journal
    ADD CONSTRAINT order_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY lockstep.order_tombstones
    ADD CONSTRAINT order_tombstones_pkey PRIMARY KEY (id);
ALTER TABLE ONLY lockstep.orders
    ADD CONSTRAINT orders_id_key UNIQUE (id);
ALTER TABLE ONLY lockstep.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY lockstep.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (collection, key, version);
ALTER TABLE ONLY lockstep.owner_journal
    ADD CONSTRAINT owner_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY lockstep.peer_journal
    ADD CONSTRAINT peer_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY lockstep.peers
    ADD CONSTRAINT peers_pkey PRIMARY KEY (role, name);
ALTER TABLE ONLY lockstep.pools
    ADD CONSTRAINT pools_pkey PRIMARY KEY (name);
ALTER TABLE ONLY lockstep.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY lockstep.replica_index
    ADD CONSTRAINT replica_index_pkey PRIMARY KEY (collection, key, version);
ALTER TABLE ONLY lockstep.replica_journal
    ADD CONSTRAINT replica_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY lockstep.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY lockstep.stock_journal
    ADD CONSTRAINT stock_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY lockstep.units
    ADD CONSTRAINT units_pkey PRIMARY KEY (pool, id);
ALTER TABLE ONLY public.shows
    ADD CONSTRAINT shows_pkey PRIMARY KEY (id);
CREATE INDEX dead_letter_keys ON lockstep.dead_letters USING btree (collection, key);
CREATE INDEX erasures_incomplete ON lockstep.erasures USING btree (at) WHERE (complete = 0);
CREATE INDEX hold_steps ON lockstep.stock_journal USING btree (created_at, order_id);
CREATE INDEX holds_due ON lockstep.holds USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX holds_undecided ON lockstep.holds USING btree (order_id) WHERE (state = 'held'::text);
CREATE INDEX order_steps ON lockstep.order_journal USING btree (created_at, order_id);
CREATE INDEX orders_aborted ON lockstep.orders USING btree (seq) WHERE (phase = 'aborted'::text);
CREATE INDEX orders_committed ON lockstep.orders USING btree (seq) WHERE (phase = 'committed'::text);
CREATE INDEX orders_due ON lockstep.orders USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX orders_unfinished ON lockstep.orders USING btree (phase, ((seq + 0))) WHERE (due IS NOT NULL);
CREATE UNIQUE INDEX owner_versions ON lockstep.owner_journal USING btree (collection, key, version);
CREATE INDEX records_live ON lockstep.records USING btree (collection, key) WHERE (live = 1);
CREATE INDEX replica_changes ON lockstep.replica_journal USING btree (seq) WHERE (through IS NOT NULL);
CREATE INDEX replica_gaps ON lockstep.replicas USING btree (collection, key) WHERE (parked > 0);
CREATE INDEX replica_letters ON lockstep.replica_journal USING btree (collection, key) WHERE (letter IS NOT NULL);
CREATE INDEX replicas_live ON lockstep.replicas USING btree (collection, key) WHERE (live = 1);
CREATE INDEX units_free ON lockstep.units USING btree (pool, id) WHERE (state = 'free'::text);
CREATE TRIGGER lockstep_shows_rows AFTER INSERT OR DELETE OR UPDATE ON public.shows FOR EACH ROW EXECUTE FUNCTION lockstep.capture_shows();
ALTER TABLE public.shows ENABLE ALWAYS TRIGGER lockstep_shows_rows;
CREATE TRIGGER lockstep_shows_truncate BEFORE TRUNCATE ON public.shows FOR EACH STATEMENT EXECUTE FUNCTION lockstep.capture_shows();
ALTER TABLE public.shows ENABLE ALWAYS TRIGGER lockstep_shows_truncate;
REVOKE ALL ON FUNCTION lockstep.put(collection text, key text, value jsonb) FROM PUBLIC;
REVOKE ALL ON FUNCTION lockstep.remove(collection text, key text) FROM PUBLIC;
