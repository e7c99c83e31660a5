/* The schema for PostgreSQL, and the statements that set it up. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"

/* clang-format off */

/* Scans step over deleted rows until a vacuum, so that must not wait longer in a larger table. */
#define VACUUM_OFTEN                                                                               \
    " WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 100000);"

static const char create_task_table[] =
    "CREATE TABLE task ("
    "  id text PRIMARY KEY,"
    "  due_ms bigint NOT NULL,"
    "  payload text,"
    /* The conversion also refuses text that could not be sent to us, and so would never fire. */
    "  CONSTRAINT task_must_fit_in_100_mb"
    "    CHECK (octet_length(convert_to(id || coalesce(payload, ''), 'UTF8')) <= 100000000))"
    VACUUM_OFTEN;

/* Reading pg_class refreshes the cache of names, which a wait for the setup's lock does not. */
#define FROM_CLASS(name) " FROM pg_class WHERE oid = to_regclass('" name "')"
#define FROM_TASK_COLUMNS                                                                          \
    " FROM pg_attribute WHERE attrelid = to_regclass('task')"                                      \
    " AND attname IN ('id', 'due_ms', 'payload')"

static const char task_table_fits[] =
    "SELECT CAST(count(*) = 3"
    "   AND (SELECT relkind = 'r' AND NOT relhassubclass" FROM_CLASS("task") ") AS integer)"
    FROM_TASK_COLUMNS " AND CASE attname"
    "   WHEN 'id' THEN atttypid IN ('text'::regtype, 'varchar'::regtype)"
    "     AND EXISTS (SELECT 1 FROM pg_index WHERE indrelid = attrelid AND indisunique"
    "                 AND indnkeyatts = 1 AND indkey[0] = attnum AND indpred IS NULL)"
    "   WHEN 'due_ms' THEN atttypid IN ('bigint'::regtype, 'integer'::regtype)"
    "   ELSE true END";

static const char create_leases[] =
    "CREATE VIEW scheduler_clock AS"
    "  SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS bigint) AS now_ms;"
    "CREATE TABLE scheduler_instance ("
    "  token bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    "  renewed_ms bigint NOT NULL,"
    "  lease_ms bigint NOT NULL);"
    CREATE_SLOTS_AND_VERSION;

/* The lock makes an instance of version 1 wait at its check of the version. */
static const char drop_version_1[] =
    "LOCK scheduler_schema;"
    "DROP VIEW IF EXISTS scheduler_entry;"
    "DROP INDEX IF EXISTS scheduler_due";

/* Changes when the table is replaced or renamed, or one of its three columns or of the triggers is
 * altered, even if that is undone. It also changes when a dump is restored, and with the name of
 * the table's schema, by which the triggers' function finds it. */
#define FINGERPRINT                                                                                \
    "(SELECT string_agg(part, ' ' ORDER BY part) FROM ("                                           \
    "   SELECT xmin::text FROM pg_type WHERE oid = (SELECT reltype" FROM_CLASS("task") ")"         \
    "   UNION ALL SELECT relnamespace::regnamespace::text" FROM_CLASS("task")                      \
    "   UNION ALL SELECT attname || ':' || xmin" FROM_TASK_COLUMNS                                 \
    "   UNION ALL SELECT oid || ':' || xmin FROM pg_trigger"                                       \
    "     WHERE tgrelid = to_regclass('task') AND tgfoid = to_regproc('scheduler_follow')"         \
    " ) AS parts (part))"

/* Transactions commit in any order, so an entry or a removal names the one that wrote it. That is
 * not its xmin, which may be a subtransaction's and so mean nothing to a snapshot. */
#define WRITER "writer xid8 NOT NULL DEFAULT pg_current_xact_id()"

static const char create_version_2[] =
    /* The constraints stand in for those of a task table that was rebuilt without them. */
    "CREATE TABLE scheduler_entry ("
    "  revision bigint GENERATED ALWAYS AS IDENTITY,"
    "  due_ms bigint NOT NULL," WRITER ","
    "  bytes integer NOT NULL CONSTRAINT task_must_fit_in_100_mb CHECK (bytes <= 100000000),"
    "  id text PRIMARY KEY)" VACUUM_OFTEN
    "CREATE INDEX scheduler_due ON scheduler_entry (due_ms, revision);"
    "CREATE INDEX ON scheduler_entry (writer);"
    "CREATE TABLE scheduler_removal ("
    "  due_ms bigint NOT NULL,"
    "  revision bigint NOT NULL," WRITER ")" VACUUM_OFTEN
    "CREATE INDEX ON scheduler_removal (writer);"
    CREATE_POSITIONS("pg_snapshot")
    /* They have no key, and a publication of all tables would then forbid deleting from them. */
    "ALTER TABLE scheduler_removal REPLICA IDENTITY FULL;"
    "ALTER TABLE scheduler_position REPLICA IDENTITY FULL;"
    "ALTER TABLE scheduler_instance ADD snapshot text;"
    "ALTER TABLE scheduler_schema ADD fingerprint text;"
    "CREATE VIEW scheduler_health AS"
    "  SELECT coalesce(fingerprint = " FINGERPRINT ", false) AS is_followed FROM scheduler_schema;"
    "UPDATE scheduler_schema SET version = 2";

#define ADD_ENTRIES_FROM                                                                           \
    " INSERT INTO scheduler_entry (id, due_ms, bytes)"                                             \
    " SELECT id, due_ms, octet_length(id) + coalesce(octet_length(payload::text), 0) FROM "

/* Logs the removal of the entries of the ids that a write touched, and makes new ones. It reads
 * `task` itself, so it may run before or after a user's trigger that writes the row again. The
 * offsets leave the planner only one index lookup per id, whatever the statistics say. */
#define FOLLOW(ids)                                                                                \
    " WITH removed AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY("                       \
    "     SELECT address FROM (" ids ") AS touched (wanted), LATERAL (SELECT ctid AS address"      \
    "       FROM scheduler_entry WHERE id = wanted COLLATE \"default\" OFFSET 0) AS found))"       \
    "   RETURNING due_ms, revision)"                                                               \
    " INSERT INTO scheduler_removal (due_ms, revision) SELECT * FROM removed;"                     \
    ADD_ENTRIES_FROM "(" ids ") AS touched (wanted),"                                              \
    "   LATERAL (SELECT id, due_ms, payload FROM task WHERE id = wanted OFFSET 0) AS found;"

/* It runs as its owner, so that a user needs rights on `task` alone. Above read committed, TRUNCATE
 * also removes rows whose entries the transaction cannot see, so it counts as a rebuild. */
#define CREATE_FUNCTION                                                                            \
    "CREATE FUNCTION scheduler_follow() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER"         \
    " SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off"                          \
    " AS $$ BEGIN"                                                                                 \
    " IF TG_RELID IS DISTINCT FROM to_regclass('task') THEN RETURN NULL;"                          \
    " ELSIF TG_LEVEL = 'ROW' THEN" FOLLOW("SELECT OLD.id UNION SELECT NEW.id")                     \
    " ELSIF TG_OP = 'INSERT' THEN" FOLLOW("SELECT id FROM added")                                  \
    " ELSIF TG_OP = 'DELETE' THEN" FOLLOW("SELECT id FROM gone")                                   \
    " ELSIF TG_OP = 'UPDATE' THEN" FOLLOW("SELECT id FROM gone UNION SELECT id FROM added")        \
    " ELSIF current_setting('transaction_isolation') NOT LIKE 'read %' THEN"                       \
    "   UPDATE scheduler_schema SET fingerprint = NULL;"                                           \
    " ELSE" FOLLOW("SELECT id FROM scheduler_entry")                                               \
    " END IF; RETURN NULL; END $$;"                                                                \
    "DO $$ BEGIN EXECUTE format('ALTER FUNCTION scheduler_follow SET search_path = %s, pg_temp',"  \
    "  (SELECT string_agg(quote_ident(name), ', ') FROM unnest(current_schemas(false)) AS name));" \
    " END $$;"                                                                                     \
    "REVOKE ALL ON FUNCTION scheduler_follow FROM PUBLIC;"

#define TRIGGER(name, event, options)                                                              \
    "CREATE TRIGGER " name " AFTER " event " ON task " options                                     \
    " EXECUTE FUNCTION scheduler_follow();"

static const char attach[] =
    "LOCK task IN SHARE ROW EXCLUSIVE MODE;"
    "DROP FUNCTION IF EXISTS scheduler_follow CASCADE;"
    "DELETE FROM scheduler_instance;"
    "TRUNCATE scheduler_position, scheduler_removal, scheduler_entry;"
    ADD_ENTRIES_FROM "task;"
    CREATE_FUNCTION
    TRIGGER("scheduler_insert", "INSERT", "REFERENCING NEW TABLE added")
    TRIGGER("scheduler_update", "UPDATE", "REFERENCING OLD TABLE gone NEW TABLE added")
    TRIGGER("scheduler_delete", "DELETE", "REFERENCING OLD TABLE gone")
    TRIGGER("scheduler_truncate", "TRUNCATE", "")
    /* Logical replication runs no statement's trigger, and some bulk loaders pose as it. */
    TRIGGER("scheduler_replica", "INSERT OR UPDATE OR DELETE", "FOR EACH ROW")
    "ALTER TABLE task ENABLE ALWAYS TRIGGER scheduler_truncate,"
    "  ENABLE REPLICA TRIGGER scheduler_replica;"
    "UPDATE scheduler_schema SET fingerprint = " FINGERPRINT;

const char *const postgres_schema[SQL_STATEMENTS] = {
    [SQL_HAS_SCHEMA] = ("SELECT count(*)" FROM_CLASS("scheduler_schema")),
    [SQL_HAS_TASK_TABLE] = ("SELECT count(*)" FROM_CLASS("task")),
    [SQL_TASK_TABLE_FITS] = task_table_fits,
    [SQL_BEGIN_SETUP] = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('tickpool scheduler'))",
    [SQL_END_SETUP] = "COMMIT",
    [SQL_CREATE_TASK_TABLE] = create_task_table,
    [SQL_CREATE_LEASES] = create_leases,
    [SQL_DROP_VERSION_1] = drop_version_1,
    [SQL_CREATE_VERSION_2] = create_version_2,
    [SQL_ATTACH] = attach,
};
