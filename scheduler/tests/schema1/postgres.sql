-- A dump of a store that the scheduler of schema 1 (commit cb206ba) created, ran on and was killed on.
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
CREATE VIEW public.scheduler_clock AS
 SELECT ((EXTRACT(epoch FROM clock_timestamp()) * (1000)::numeric))::bigint AS now_ms;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.task (
    id text NOT NULL,
    due_ms bigint NOT NULL,
    payload text,
    CONSTRAINT task_must_fit_in_100_mb CHECK ((octet_length(convert_to((id || COALESCE(payload, ''::text)), 'UTF8'::name)) <= 100000000))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='100000');
CREATE VIEW public.scheduler_entry AS
 SELECT task.id,
    (((((task.due_ms / 60000) & (1)::bigint) * 32) + (hashtext(task.id) & 31)))::integer AS slot,
    task.due_ms
   FROM public.task;
CREATE TABLE public.scheduler_instance (
    token bigint NOT NULL,
    renewed_ms bigint NOT NULL,
    lease_ms bigint NOT NULL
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
CREATE TABLE public.scheduler_schema (
    version integer NOT NULL
);
COPY public.scheduler_instance (token, renewed_ms, lease_ms) FROM stdin;
1	1798517379464	86400000
\.
COPY public.scheduler_lease (slot, token) FROM stdin;
0	\N
1	\N
2	\N
3	\N
4	\N
5	\N
6	\N
7	\N
8	\N
9	\N
10	\N
11	\N
12	\N
14	\N
15	\N
16	\N
17	\N
18	\N
19	\N
20	\N
21	\N
22	\N
23	\N
24	\N
25	\N
26	\N
27	\N
28	\N
29	\N
31	\N
32	\N
33	\N
34	\N
35	\N
36	\N
37	\N
38	\N
39	\N
40	\N
41	\N
42	\N
43	\N
44	\N
45	\N
46	\N
47	\N
48	\N
49	\N
50	\N
51	\N
52	\N
53	\N
54	\N
55	\N
56	\N
57	\N
58	\N
59	\N
60	\N
61	\N
62	\N
63	\N
13	1
30	1
\.
COPY public.scheduler_schema (version) FROM stdin;
1
\.
COPY public.task (id, due_ms, payload) FROM stdin;
far	9223372036854775807	stays
plain	1700000000002	hello
none	1700000060001	\N
é "quoted"	-1	it's 日本
moved	1700000000001	new
\.
SELECT pg_catalog.setval('public.scheduler_instance_token_seq', 1, true);
ALTER TABLE ONLY public.scheduler_instance
    ADD CONSTRAINT scheduler_instance_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.scheduler_lease
    ADD CONSTRAINT scheduler_lease_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY public.scheduler_schema
    ADD CONSTRAINT scheduler_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.task
    ADD CONSTRAINT task_pkey PRIMARY KEY (id);
CREATE INDEX scheduler_due ON public.task USING btree (((((((due_ms / 60000) & (1)::bigint) * 32) + (hashtext(id) & 31)))::integer), due_ms);
ALTER TABLE ONLY public.scheduler_lease
    ADD CONSTRAINT scheduler_lease_token_fkey FOREIGN KEY (token) REFERENCES public.scheduler_instance(token) ON DELETE SET NULL;
