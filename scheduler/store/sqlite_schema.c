/* The schema for SQLite, and the statements that set it up. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"
#include "scheduler/units.h"

/* clang-format off */

static const char create_task_table[] =
    "CREATE TABLE task ("
    "  id TEXT NOT NULL PRIMARY KEY,"
    "  due_ms INTEGER NOT NULL,"
    "  payload TEXT,"
    "  CONSTRAINT id_must_be_text CHECK (typeof(id) = 'text'),"
    "  CONSTRAINT due_ms_must_be_an_integer CHECK (typeof(due_ms) = 'integer'),"
    "  CONSTRAINT payload_must_be_text CHECK (typeof(payload) IN ('text', 'null')),"
    "  CONSTRAINT task_must_fit_in_100_mb"
    "    CHECK (length(CAST(id || ifnull(payload, '') AS BLOB)) <= 100000000))";

/* A table WITHOUT ROWID is its own index, and has no number by which to page through it. */
static const char task_table_fits[] =
    "SELECT (SELECT count(*) FROM pragma_table_info('task') WHERE CASE lower(name)"
    "   WHEN 'id' THEN type LIKE '%text%' OR type LIKE '%char%' OR type LIKE '%clob%'"
    "   WHEN 'due_ms' THEN type LIKE '%int%' OR type LIKE 'num%' OR type = ''"
    "   WHEN 'payload' THEN true END) = 3"
    " AND NOT EXISTS (SELECT 1 FROM pragma_index_info('task'))"
    " AND EXISTS (SELECT 1 FROM pragma_index_list('task') AS list WHERE \"unique\" AND NOT partial"
    "   AND (SELECT lower(group_concat(name)) FROM pragma_index_info(list.name)) = 'id')";

#define TASK_BYTES(row)                                                                            \
    "length(CAST(" row "id AS BLOB)) + ifnull(length(CAST(" row "payload AS BLOB)), 0)"

static const char has_bad_row[] =
    "SELECT EXISTS (SELECT 1 FROM task WHERE typeof(id) <> 'text' OR typeof(due_ms) <> 'integer'"
    "   OR " TASK_BYTES("") " > 100000000)";

static const char create_base[] =
    "CREATE VIEW scheduler_clock AS"
    "  SELECT CAST((julianday('now') - julianday('1970-01-01')) * 86400000 AS INTEGER) AS now_ms;"
    CREATE_VERSION_TABLE;

#define DROP_TRIGGERS                                                                              \
    "DROP TRIGGER IF EXISTS scheduler_insert;"                                                     \
    "DROP TRIGGER IF EXISTS scheduler_update;"                                                     \
    "DROP TRIGGER IF EXISTS scheduler_delete;"

/* A snapshot is text that starts with the last revision, which a cast reads. */
static const char drop_version_2[] =
    "CREATE TEMP TABLE scheduler_fired AS "
    FIRED_UNDER_VERSION_2("entry.revision <= CAST(saved.snapshot AS integer)") ";"
    DROP_TRIGGERS DROP_VERSION_2_TABLES
    "DELETE FROM task WHERE id IN scheduler_fired;"
    "DROP TABLE scheduler_fired";

static const char create_version_3[] =
    "CREATE TABLE scheduler_instance" INSTANCE_COLUMNS " WITHOUT ROWID;"
    /* The due_ms is null if the task is gone. The nonce tells the row from one that gets the same
     * sequence after a backup is restored. */
    "CREATE TABLE scheduler_change (sequence INTEGER PRIMARY KEY, id, due_ms, nonce);"
    "CREATE TABLE scheduler_attempt ("
    "  id text PRIMARY KEY, attempts integer NOT NULL, error text NOT NULL) WITHOUT ROWID;"
    CREATE_CHECKPOINTS("blob") CREATE_TASK_FAILED
    "UPDATE scheduler_schema SET version = 3";

#define REFUSE(message) " THEN RAISE(ABORT, '" message "')"
#define REFUSE_UNIT(low, high, name)                                                               \
    " WHEN new.due_ms BETWEEN " #low " AND " #high REFUSE("due_ms looks like " name UNIT_ADVICE)

/* The new due_ms, once checked. The first checks stand in for the constraints of a table that was
 * rebuilt without them. */
#define CHECKED_DUE_MS(is_exempt)                                                                  \
    "CASE WHEN typeof(new.id) <> 'text'" REFUSE("id_must_be_text")                                 \
    " WHEN typeof(new.due_ms) <> 'integer'" REFUSE("due_ms_must_be_an_integer")                    \
    " WHEN " TASK_BYTES("new.") " > 100000000" REFUSE("task_must_fit_in_100_mb")                   \
    " WHEN " IS_USUAL("new.due_ms") is_exempt " THEN new.due_ms" WRONG_UNITS(REFUSE_UNIT)          \
    " ELSE new.due_ms END"

#define LOG(id, due_ms)                                                                            \
    " INSERT INTO scheduler_change VALUES (NULL, " id ", " due_ms ", random());"                   \
    " DELETE FROM scheduler_attempt WHERE id = " id ";"

/* Nothing that was known about the old table holds for this one, so every instance is evicted. */
static const char attach[] =
    DROP_TRIGGERS
    "DROP VIEW IF EXISTS scheduler_health;"
    "DROP INDEX IF EXISTS scheduler_due;"
    "DELETE FROM scheduler_instance;"
    "DELETE FROM scheduler_checkpoint;"
    "DELETE FROM scheduler_attempt;"
    "DELETE FROM scheduler_change;"
    "CREATE INDEX scheduler_due ON task (due_ms);"
    "CREATE TRIGGER scheduler_insert AFTER INSERT ON task BEGIN"
    LOG("new.id", CHECKED_DUE_MS("")) " END;"
    "CREATE TRIGGER scheduler_update AFTER UPDATE ON task BEGIN"
    LOG("old.id", "NULL") LOG("new.id", CHECKED_DUE_MS(" OR new.due_ms = old.due_ms")) " END;"
    "CREATE TRIGGER scheduler_delete AFTER DELETE ON task BEGIN" LOG("old.id", "NULL") " END;"
    /* A tool that rebuilds the table may create the triggers again, but then they come after this
     * view in the schema. Renaming a column changes the text of the first. */
    "CREATE VIEW scheduler_health AS SELECT count(*) = 4 AS is_followed FROM sqlite_master"
    "  WHERE lower(tbl_name) = 'task'"
    "  AND name IN ('scheduler_due', 'scheduler_insert', 'scheduler_update', 'scheduler_delete')"
    "  AND (name <> 'scheduler_insert'"
    "    OR instr(sql, '" TASK_BYTES("new.") "') AND instr(sql, 'typeof(new.due_ms)'))"
    "  AND rowid < (SELECT rowid FROM sqlite_master WHERE name = 'scheduler_health')";

const char *const sqlite_schema[SQL_STATEMENTS] = {
    [SQL_HAS_SCHEMA] = "SELECT count(*) FROM sqlite_schema WHERE name = 'scheduler_schema'",
    [SQL_IS_FOLLOWED] = "SELECT is_followed FROM scheduler_health",
    [SQL_HAS_TASK_TABLE] = "SELECT count(*) FROM sqlite_schema WHERE lower(name) = 'task'",
    [SQL_TASK_TABLE_FITS] = task_table_fits,
    [SQL_HAS_BAD_ROW] = has_bad_row,
    [SQL_BEGIN_SETUP] = "BEGIN IMMEDIATE",
    [SQL_END_SETUP] = "COMMIT; PRAGMA journal_mode = WAL",
    [SQL_CREATE_TASK_TABLE] = create_task_table,
    [SQL_CREATE_BASE] = create_base,
    [SQL_DROP_VERSION_1] = (DROP_TRIGGERS DROP_OLD_LEASES "DROP TABLE scheduler_entry"),
    [SQL_DROP_VERSION_2] = drop_version_2,
    [SQL_CREATE_VERSION_3] = create_version_3,
    [SQL_ATTACH] = attach,
};
