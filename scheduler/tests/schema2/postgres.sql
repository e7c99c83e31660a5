-- A dump of a store that the scheduler of schema 2 (commit a242353) created, ran on and was killed on.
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
CREATE FUNCTION public.scheduler_follow() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN IF TG_RELID IS DISTINCT FROM to_regclass('task') THEN RETURN NULL; ELSIF TG_LEVEL = 'ROW' THEN WITH removed AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY(     SELECT address FROM (SELECT OLD.id UNION SELECT NEW.id) AS touched (wanted), LATERAL (SELECT ctid AS address       FROM scheduler_entry WHERE id = wanted COLLATE "default" OFFSET 0) AS found))   RETURNING due_ms, revision) INSERT INTO scheduler_removal (due_ms, revision) SELECT * FROM removed; INSERT INTO scheduler_entry (id, due_ms, bytes) SELECT id, due_ms, octet_length(id) + coalesce(octet_length(payload::text), 0) FROM (SELECT OLD.id UNION SELECT NEW.id) AS touched (wanted),   LATERAL (SELECT id, due_ms, payload FROM task WHERE id = wanted OFFSET 0) AS found; ELSIF TG_OP = 'INSERT' THEN WITH removed AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY(     SELECT address FROM (SELECT id FROM added) AS touched (wanted), LATERAL (SELECT ctid AS address       FROM scheduler_entry WHERE id = wanted COLLATE "default" OFFSET 0) AS found))   RETURNING due_ms, revision) INSERT INTO scheduler_removal (due_ms, revision) SELECT * FROM removed; INSERT INTO scheduler_entry (id, due_ms, bytes) SELECT id, due_ms, octet_length(id) + coalesce(octet_length(payload::text), 0) FROM (SELECT id FROM added) AS touched (wanted),   LATERAL (SELECT id, due_ms, payload FROM task WHERE id = wanted OFFSET 0) AS found; ELSIF TG_OP = 'DELETE' THEN WITH removed AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY(     SELECT address FROM (SELECT id FROM gone) AS touched (wanted), LATERAL (SELECT ctid AS address       FROM scheduler_entry WHERE id = wanted COLLATE "default" OFFSET 0) AS found))   RETURNING due_ms, revision) INSERT INTO scheduler_removal (due_ms, revision) SELECT * FROM removed; INSERT INTO scheduler_entry (id, due_ms, bytes) SELECT id, due_ms, octet_length(id) + coalesce(octet_length(payload::text), 0) FROM (SELECT id FROM gone) AS touched (wanted),   LATERAL (SELECT id, due_ms, payload FROM task WHERE id = wanted OFFSET 0) AS found; ELSIF TG_OP = 'UPDATE' THEN WITH removed AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY(     SELECT address FROM (SELECT id FROM gone UNION SELECT id FROM added) AS touched (wanted), LATERAL (SELECT ctid AS address       FROM scheduler_entry WHERE id = wanted COLLATE "default" OFFSET 0) AS found))   RETURNING due_ms, revision) INSERT INTO scheduler_removal (due_ms, revision) SELECT * FROM removed; INSERT INTO scheduler_entry (id, due_ms, bytes) SELECT id, due_ms, octet_length(id) + coalesce(octet_length(payload::text), 0) FROM (SELECT id FROM gone UNION SELECT id FROM added) AS touched (wanted),   LATERAL (SELECT id, due_ms, payload FROM task WHERE id = wanted OFFSET 0) AS found; ELSIF current_setting('transaction_isolation') NOT LIKE 'read %' THEN   UPDATE scheduler_schema SET fingerprint = NULL; ELSE WITH removed AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY(     SELECT address FROM (SELECT id FROM scheduler_entry) AS touched (wanted), LATERAL (SELECT ctid AS address       FROM scheduler_entry WHERE id = wanted COLLATE "default" OFFSET 0) AS found))   RETURNING due_ms, revision) INSERT INTO scheduler_removal (due_ms, revision) SELECT * FROM removed; INSERT INTO scheduler_entry (id, due_ms, bytes) SELECT id, due_ms, octet_length(id) + coalesce(octet_length(payload::text), 0) FROM (SELECT id FROM scheduler_entry) AS touched (wanted),   LATERAL (SELECT id, due_ms, payload FROM task WHERE id = wanted OFFSET 0) AS found; END IF; RETURN NULL; END $$;
CREATE VIEW public.scheduler_clock AS
 SELECT ((EXTRACT(epoch FROM clock_timestamp()) * (1000)::numeric))::bigint AS now_ms;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.scheduler_entry (
    revision bigint NOT NULL,
    due_ms bigint NOT NULL,
    writer xid8 DEFAULT pg_current_xact_id() NOT NULL,
    bytes integer NOT NULL,
    id text NOT NULL,
    CONSTRAINT task_must_fit_in_100_mb CHECK ((bytes <= 100000000))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='100000');
ALTER TABLE public.scheduler_entry ALTER COLUMN revision ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.scheduler_entry_revision_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.scheduler_schema (
    version integer NOT NULL,
    fingerprint text
);
CREATE VIEW public.scheduler_health AS
 SELECT COALESCE((scheduler_schema.fingerprint = ( SELECT string_agg(parts.part, ' '::text ORDER BY parts.part) AS string_agg
           FROM ( SELECT (pg_type.xmin)::text AS xmin
                   FROM pg_type
                  WHERE (pg_type.oid = ( SELECT pg_class.reltype
                           FROM pg_class
                          WHERE (pg_class.oid = (to_regclass('task'::text))::oid)))
                UNION ALL
                 SELECT ((pg_class.relnamespace)::regnamespace)::text AS relnamespace
                   FROM pg_class
                  WHERE (pg_class.oid = (to_regclass('task'::text))::oid)
                UNION ALL
                 SELECT (((pg_attribute.attname)::text || ':'::text) || pg_attribute.xmin)
                   FROM pg_attribute
                  WHERE ((pg_attribute.attrelid = (to_regclass('task'::text))::oid) AND (pg_attribute.attname = ANY (ARRAY['id'::name, 'due_ms'::name, 'payload'::name])))
                UNION ALL
                 SELECT ((pg_trigger.oid || ':'::text) || pg_trigger.xmin)
                   FROM pg_trigger
                  WHERE ((pg_trigger.tgrelid = (to_regclass('task'::text))::oid) AND (pg_trigger.tgfoid = (to_regproc('scheduler_follow'::text))::oid))) parts(part))), false) AS is_followed
   FROM public.scheduler_schema;
CREATE TABLE public.scheduler_instance (
    token bigint NOT NULL,
    renewed_ms bigint NOT NULL,
    lease_ms bigint NOT NULL,
    snapshot text
);
ALTER TABLE public.scheduler_instance ALTER COLUMN token ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.scheduler_instance_token_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.scheduler_lease (
    slot integer NOT NULL,
    token bigint
);
CREATE TABLE public.scheduler_position (
    token bigint NOT NULL,
    slots bigint NOT NULL,
    due_ms bigint NOT NULL,
    revision bigint NOT NULL,
    snapshot pg_snapshot NOT NULL
);
ALTER TABLE ONLY public.scheduler_position REPLICA IDENTITY FULL;
CREATE TABLE public.scheduler_removal (
    due_ms bigint NOT NULL,
    revision bigint NOT NULL,
    writer xid8 DEFAULT pg_current_xact_id() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='100000');
ALTER TABLE ONLY public.scheduler_removal REPLICA IDENTITY FULL;
CREATE TABLE public.task (
    id text NOT NULL,
    due_ms bigint NOT NULL,
    payload text,
    CONSTRAINT task_must_fit_in_100_mb CHECK ((octet_length(convert_to((id || COALESCE(payload, ''::text)), 'UTF8'::name)) <= 100000000))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='100000');
COPY public.scheduler_entry (revision, due_ms, writer, bytes, id) FROM stdin;
1	-20	727	6	fired
2	-30	736	7	behind
3	9223372036854775807	736	8	far
4	1700000000002	736	10	plain
5	1700000060001	736	4	none
6	-1	736	22	é "quoted"
8	1700000000001	737	8	moved
\.
COPY public.scheduler_instance (token, renewed_ms, lease_ms, snapshot) FROM stdin;
1	1798604622880	86400000	731:731:
\.
COPY public.scheduler_lease (slot, token) FROM stdin;
0	1
1	1
2	1
3	1
4	1
5	1
6	1
7	1
8	1
9	1
10	1
11	1
12	1
13	1
14	1
15	1
16	1
17	1
18	1
19	1
20	1
21	1
22	1
23	1
24	1
25	1
26	1
27	1
28	1
29	1
30	1
31	1
32	1
33	1
34	1
35	1
36	1
37	1
38	1
39	1
40	1
41	1
42	1
43	1
44	1
45	1
46	1
47	1
48	1
49	1
50	1
51	1
52	1
53	1
54	1
55	1
56	1
57	1
58	1
59	1
60	1
61	1
62	1
63	1
\.
COPY public.scheduler_position (token, slots, due_ms, revision, snapshot) FROM stdin;
1	-1	-20	1	731:731:
\.
COPY public.scheduler_removal (due_ms, revision, writer) FROM stdin;
0	7	737
\.
COPY public.scheduler_schema (version, fingerprint) FROM stdin;
2	16450:726 16451:726 16452:726 16453:726 16454:726 726 due_ms:726 id:726 payload:726 public
\.
COPY public.task (id, due_ms, payload) FROM stdin;
fired	-20	p
behind	-30	p
far	9223372036854775807	stays
plain	1700000000002	hello
none	1700000060001	\N
é "quoted"	-1	it's 日本
moved	1700000000001	new
\.
SELECT pg_catalog.setval('public.scheduler_entry_revision_seq', 8, true);
SELECT pg_catalog.setval('public.scheduler_instance_token_seq', 1, true);
ALTER TABLE ONLY public.scheduler_entry
    ADD CONSTRAINT scheduler_entry_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.scheduler_instance
    ADD CONSTRAINT scheduler_instance_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.scheduler_lease
    ADD CONSTRAINT scheduler_lease_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY public.scheduler_schema
    ADD CONSTRAINT scheduler_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.task
    ADD CONSTRAINT task_pkey PRIMARY KEY (id);
CREATE INDEX scheduler_due ON public.scheduler_entry USING btree (due_ms, revision);
CREATE INDEX scheduler_entry_writer_idx ON public.scheduler_entry USING btree (writer);
CREATE INDEX scheduler_removal_writer_idx ON public.scheduler_removal USING btree (writer);
CREATE TRIGGER scheduler_delete AFTER DELETE ON public.task REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.scheduler_follow();
CREATE TRIGGER scheduler_insert AFTER INSERT ON public.task REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.scheduler_follow();
CREATE TRIGGER scheduler_replica AFTER INSERT OR DELETE OR UPDATE ON public.task FOR EACH ROW EXECUTE FUNCTION public.scheduler_follow();
ALTER TABLE public.task ENABLE REPLICA TRIGGER scheduler_replica;
CREATE TRIGGER scheduler_truncate AFTER TRUNCATE ON public.task FOR EACH STATEMENT EXECUTE FUNCTION public.scheduler_follow();
ALTER TABLE public.task ENABLE ALWAYS TRIGGER scheduler_truncate;
CREATE TRIGGER scheduler_update AFTER UPDATE ON public.task REFERENCING OLD TABLE AS gone NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.scheduler_follow();
ALTER TABLE ONLY public.scheduler_lease
    ADD CONSTRAINT scheduler_lease_token_fkey FOREIGN KEY (token) REFERENCES public.scheduler_instance(token) ON DELETE SET NULL;
REVOKE ALL ON FUNCTION public.scheduler_follow() FROM PUBLIC;
