/* The schema for PostgreSQL, and the statements that set it up. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"
#include "scheduler/units.h"

/* clang-format off */

/* Scans step over deleted rows until a vacuum, so that must not wait longer in a larger table. */
#define VACUUM_OFTEN                                                                               \
    " WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 100000);"

/* The triggers check the rows. A constraint would be planned anew for every statement. */
static const char create_task_table[] =
    "CREATE TABLE task (id text PRIMARY KEY, due_ms bigint NOT NULL, payload text)" VACUUM_OFTEN;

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

/* The conversion also refuses text that could not be sent to us, and so would never fire. */
#define TASK_BYTES(row)                                                                            \
    "octet_length(convert_to(" row "id || coalesce(" row "payload::text, ''), 'UTF8'))"

static const char has_bad_row[] =
    "SELECT CAST(EXISTS (SELECT 1 FROM task"
    "   WHERE id IS NULL OR due_ms IS NULL OR " TASK_BYTES("") " > 100000000) AS integer)";

static const char create_base[] =
    "CREATE VIEW scheduler_clock AS"
    "  SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS bigint) AS now_ms;"
    CREATE_VERSION_TABLE;

/* The lock makes an old instance wait at its check of the version. */
static const char drop_version_1[] =
    "LOCK scheduler_schema;"
    "DROP VIEW IF EXISTS scheduler_entry;" DROP_OLD_LEASES;

static const char drop_version_2[] =
    "LOCK scheduler_schema, task;"
    "CREATE TEMP TABLE scheduler_fired ON COMMIT DROP AS "
    FIRED_UNDER_VERSION_2("pg_visible_in_snapshot(entry.writer, saved.snapshot)") ";"
    "DROP FUNCTION IF EXISTS scheduler_follow CASCADE;" DROP_VERSION_2_TABLES
    "ALTER TABLE scheduler_schema DROP fingerprint;"
    "DELETE FROM task WHERE id IN (SELECT id FROM scheduler_fired)";

/* A crash or a failover empties the unlogged tables. That evicts every instance, as it must: the
 * server may have lost commits that they saw. Nor does logical replication send these tables. */
static const char create_version_3[] =
    "CREATE UNLOGGED TABLE scheduler_instance" INSTANCE_COLUMNS ";"
    /* Transactions commit in any order, so a change names the one that made it. */
    "CREATE UNLOGGED TABLE scheduler_change (writer xid8 NOT NULL,"
    "  due_ms bigint NOT NULL, is_removal boolean NOT NULL, id text NOT NULL)" VACUUM_OFTEN
    "CREATE INDEX ON scheduler_change (writer);"
    "CREATE TABLE scheduler_attempt (id text PRIMARY KEY,"
    "  attempts integer NOT NULL, error text NOT NULL, version xid NOT NULL);"
    CREATE_CHECKPOINTS("bytea") CREATE_TASK_FAILED
    "ALTER TABLE scheduler_checkpoint ALTER tasks SET STORAGE EXTERNAL;"
    /* It has no key, and a publication of all tables would then forbid deleting from it. */
    "ALTER TABLE task_failed REPLICA IDENTITY FULL;"
    "ALTER TABLE task DROP CONSTRAINT IF EXISTS task_must_fit_in_100_mb;"
    "UPDATE scheduler_schema SET version = 3";

#define REFUSE(condition, message)                                                                 \
    " IF " condition " THEN RAISE check_violation USING MESSAGE = '" message "'; END IF;"
#define REFUSE_UNIT(low, high, name)                                                               \
    REFUSE("due_ms BETWEEN " #low " AND " #high, "due_ms looks like " name UNIT_ADVICE)

/* Returns the due_ms, or refuses the task. */
#define CREATE_CHECK                                                                               \
    "CREATE FUNCTION scheduler_check(due_ms bigint, bytes integer) RETURNS bigint"                 \
    " LANGUAGE plpgsql AS $$ BEGIN"                                                                \
    REFUSE("bytes > 100000000", "task_must_fit_in_100_mb") WRONG_UNITS(REFUSE_UNIT)                \
    " RETURN due_ms; END $$;"

#define LOG " INSERT INTO scheduler_change SELECT pg_current_xact_id(),"
#define LOG_ADDED(is_exempt)                                                                       \
    LOG " CASE WHEN (" IS_USUAL("due_ms") is_exempt ") AND " TASK_BYTES("") " <= 100000000"        \
    "   THEN due_ms ELSE scheduler_check(due_ms, " TASK_BYTES("") ") END, false, id FROM added;"

/* The scheduler's own update stores an attempt, which stays. The offset leaves the planner only one
 * index lookup per id, whatever the statistics say. */
#define LOG_GONE                                                                                   \
    LOG " due_ms, true, id FROM gone;"                                                             \
    " DELETE FROM scheduler_attempt WHERE ctid = ANY (ARRAY(SELECT found.address FROM gone,"       \
    "   LATERAL (SELECT ctid AS address FROM scheduler_attempt AS attempt"                         \
    "     WHERE attempt.id = gone.id COLLATE \"default\""                                          \
    "     AND attempt.version <> pg_current_xact_id()::xid OFFSET 0) AS found));"

/* A subscriber may never run an instance, so there the trigger empties the log now and then. It
 * lets any due_ms pass, because the publisher may hold rows from before those were checked. */
#define LOG_REPLICATED                                                                             \
    " PERFORM scheduler_check(0, " TASK_BYTES("NEW.") ");"                                         \
    LOG " OLD.due_ms, true, OLD.id WHERE TG_OP <> 'INSERT';"                                       \
    LOG " NEW.due_ms, false, NEW.id WHERE TG_OP <> 'DELETE';"                                      \
    " IF random() < 0.01 AND current_setting('transaction_isolation') = 'read committed' THEN"     \
    "   DELETE FROM scheduler_change WHERE ctid = ANY (ARRAY(SELECT ctid FROM scheduler_change"    \
    "     WHERE writer < pg_current_xact_id() AND NOT EXISTS (SELECT 1 FROM scheduler_instance)"   \
    "     LIMIT 1000 FOR UPDATE SKIP LOCKED));"                                                    \
    " END IF;"

#define OUR_SCHEMA "(SELECT relnamespace::regnamespace::text" FROM_CLASS("scheduler_schema") ")"

/* It runs as its owner, so that a user needs rights on `task` alone. If its schema is renamed it
 * finds no log, and lets the write pass until an instance attaches it again. */
#define CREATE_FOLLOW                                                                              \
    "CREATE FUNCTION scheduler_follow() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER"         \
    " SET enable_seqscan = off SET jit = off AS $$ #variable_conflict use_column\n BEGIN"          \
    " IF to_regclass('scheduler_change') IS NULL THEN RETURN NULL;"                                \
    " ELSIF TG_LEVEL = 'ROW' THEN" LOG_REPLICATED                                                  \
    " ELSIF TG_OP = 'INSERT' THEN" LOG_ADDED("")                                                   \
    " ELSIF TG_OP = 'DELETE' THEN" LOG_GONE                                                        \
    " ELSE" LOG_GONE LOG_ADDED(" OR due_ms IN (SELECT DISTINCT due_ms FROM gone)")                 \
    " END IF; RETURN NULL; END $$;"                                                                \
    "DO $$ BEGIN EXECUTE format('ALTER FUNCTION scheduler_follow SET search_path = %s, pg_temp', " \
    OUR_SCHEMA "); END $$;"                                                                        \
    "REVOKE ALL ON FUNCTION scheduler_follow FROM PUBLIC;"

#define TRIGGER(name, event, options)                                                              \
    "CREATE TRIGGER " name " AFTER " event " ON task " options                                     \
    " EXECUTE FUNCTION scheduler_follow();"

static const char attach[] =
    "LOCK task;"
    "DROP FUNCTION IF EXISTS scheduler_follow, scheduler_check CASCADE;"
    "DROP INDEX IF EXISTS scheduler_due;"
    "CREATE INDEX scheduler_due ON task (due_ms, hashtextextended(id, 0));"
    CREATE_CHECK CREATE_FOLLOW
    TRIGGER("scheduler_insert", "INSERT", "REFERENCING NEW TABLE added")
    TRIGGER("scheduler_update", "UPDATE", "REFERENCING OLD TABLE gone NEW TABLE added")
    TRIGGER("scheduler_delete", "DELETE", "REFERENCING OLD TABLE gone")
    /* Logical replication runs no statement's trigger, and some bulk loaders pose as it. */
    TRIGGER("scheduler_replica", "INSERT OR UPDATE OR DELETE", "FOR EACH ROW")
    "ALTER TABLE task ENABLE REPLICA TRIGGER scheduler_replica";

static const char is_followed[] =
    "SELECT CAST(count(*) = 4 AND EXISTS (SELECT 1 FROM pg_index"
    "     WHERE indexrelid = to_regclass('scheduler_due') AND indrelid = to_regclass('task'))"
    "   AND (SELECT count(*)" FROM_TASK_COLUMNS ") = 3 AS integer)"
    " FROM pg_trigger WHERE tgrelid = to_regclass('task') AND tgfoid = (SELECT oid FROM pg_proc"
    "   WHERE oid = to_regproc('scheduler_follow')"
    "   AND format('search_path=%s, pg_temp', " OUR_SCHEMA ") = ANY (proconfig))"
    " AND tgenabled = CASE tgname WHEN 'scheduler_replica' THEN 'R' ELSE 'O' END";

const char *const postgres_schema[SQL_STATEMENTS] = {
    [SQL_HAS_SCHEMA] = ("SELECT count(*)" FROM_CLASS("scheduler_schema")),
    [SQL_IS_FOLLOWED] = is_followed,
    [SQL_HAS_TASK_TABLE] = ("SELECT count(*)" FROM_CLASS("task")),
    [SQL_TASK_TABLE_FITS] = task_table_fits,
    [SQL_HAS_BAD_ROW] = has_bad_row,
    [SQL_BEGIN_SETUP] = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('tickpool scheduler'))",
    [SQL_END_SETUP] = "COMMIT",
    [SQL_CREATE_TASK_TABLE] = create_task_table,
    [SQL_CREATE_BASE] = create_base,
    [SQL_DROP_VERSION_1] = drop_version_1,
    [SQL_DROP_VERSION_2] = drop_version_2,
    [SQL_CREATE_VERSION_3] = create_version_3,
    [SQL_ATTACH] = attach,
};
