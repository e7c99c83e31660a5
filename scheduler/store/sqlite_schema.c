/* The schema for SQLite, and the statements that set it up. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"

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

static const char task_table_fits[] =
    "SELECT (SELECT count(*) FROM pragma_table_info('task') WHERE CASE lower(name)"
    "   WHEN 'id' THEN type LIKE '%text%' OR type LIKE '%char%' OR type LIKE '%clob%'"
    "   WHEN 'due_ms' THEN type LIKE '%int%' OR type LIKE 'num%' OR type = ''"
    "   WHEN 'payload' THEN true END) = 3"
    " AND EXISTS (SELECT 1 FROM pragma_index_list('task') AS list WHERE \"unique\" AND NOT partial"
    "   AND (SELECT lower(group_concat(name)) FROM pragma_index_info(list.name)) = 'id')";

static const char create_leases[] =
    "CREATE VIEW scheduler_clock AS"
    "  SELECT CAST((julianday('now') - julianday('1970-01-01')) * 86400000 AS INTEGER) AS now_ms;"
    "CREATE TABLE scheduler_instance ("
    "  token INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  renewed_ms INTEGER NOT NULL,"
    "  lease_ms INTEGER NOT NULL);"
    CREATE_SLOTS_AND_VERSION
    /* Does the foreign key's work, because a connection ignores foreign keys by default. */
    "CREATE TRIGGER scheduler_leave AFTER DELETE ON scheduler_instance BEGIN"
    "  UPDATE scheduler_lease SET token = NULL WHERE token = old.token; END";

static const char create_version_2[] =
    /* The constraints stand in for those of a task table that was rebuilt without them. */
    "CREATE TABLE scheduler_entry ("
    "  revision INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  id TEXT NOT NULL UNIQUE,"
    "  due_ms INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL,"
    "  CONSTRAINT due_ms_must_be_an_integer CHECK (typeof(due_ms) = 'integer'),"
    "  CONSTRAINT task_must_fit_in_100_mb CHECK (bytes <= 100000000));"
    "CREATE INDEX scheduler_due ON scheduler_entry (due_ms);"
    "CREATE TABLE scheduler_removal ("
    "  sequence INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  due_ms INTEGER NOT NULL,"
    "  revision INTEGER NOT NULL);"
    CREATE_POSITIONS("TEXT")
    "UPDATE scheduler_schema SET version = 2";

#define ENTRY_COLUMNS                                                                              \
    "id, due_ms, length(CAST(id AS BLOB)) + ifnull(length(CAST(payload AS BLOB)), 0)"
#define ADD_ENTRIES                                                                                \
    "INSERT INTO scheduler_entry (id, due_ms, bytes) SELECT " ENTRY_COLUMNS " FROM task"

/* Logs the removal of the entries of the ids that a write touched, and makes new ones. It reads
 * `task` itself, so it may run before or after a user's trigger that writes the row again. An
 * insert removes too, because REPLACE does not run the delete trigger. */
#define FOLLOW(touched)                                                                            \
    " BEGIN INSERT INTO scheduler_removal (due_ms, revision)"                                      \
    "   SELECT due_ms, revision FROM scheduler_entry WHERE " touched ";"                           \
    " DELETE FROM scheduler_entry WHERE " touched ";"                                              \
    " " ADD_ENTRIES " WHERE " touched "; END;"

#define DROP_TRIGGERS                                                                              \
    "DROP TRIGGER IF EXISTS scheduler_insert;"                                                     \
    "DROP TRIGGER IF EXISTS scheduler_update;"                                                     \
    "DROP TRIGGER IF EXISTS scheduler_delete;"

static const char attach[] =
    DROP_TRIGGERS
    "DROP VIEW IF EXISTS scheduler_health;"
    "DELETE FROM scheduler_instance;"
    "DELETE FROM scheduler_position;"
    "DELETE FROM scheduler_removal;"
    "DELETE FROM scheduler_entry;"
    ADD_ENTRIES ";"
    "CREATE TRIGGER scheduler_insert AFTER INSERT ON task" FOLLOW("id = new.id")
    "CREATE TRIGGER scheduler_update AFTER UPDATE ON task" FOLLOW("id IN (old.id, new.id)")
    "CREATE TRIGGER scheduler_delete AFTER DELETE ON task"
    "  WHEN EXISTS (SELECT 1 FROM scheduler_entry WHERE id = old.id)" FOLLOW("id = old.id")
    /* A tool that rebuilds the table may create the triggers again, but then they come after this
     * view in the schema. Renaming a column changes their text. */
    "CREATE VIEW scheduler_health AS SELECT count(*) = 3 AS is_followed FROM sqlite_master"
    "  WHERE type = 'trigger' AND lower(tbl_name) = 'task' AND instr(sql, '" ENTRY_COLUMNS "')"
    "  AND rowid < (SELECT rowid FROM sqlite_master WHERE name = 'scheduler_health')"
    /* No snapshot would see the rows of a table whose counter the user has reset. */
    "  AND NOT EXISTS (SELECT 1 FROM scheduler_entry WHERE revision > " COUNTER("scheduler_entry")
    "    UNION ALL SELECT 1 FROM scheduler_removal"
    "      WHERE sequence > " COUNTER("scheduler_removal") ")";

const char *const sqlite_schema[SQL_STATEMENTS] = {
    [SQL_HAS_SCHEMA] = "SELECT count(*) FROM sqlite_schema WHERE name = 'scheduler_schema'",
    [SQL_HAS_TASK_TABLE] = "SELECT count(*) FROM sqlite_schema WHERE lower(name) = 'task'",
    [SQL_TASK_TABLE_FITS] = task_table_fits,
    [SQL_BEGIN_SETUP] = "BEGIN IMMEDIATE",
    [SQL_END_SETUP] = "COMMIT; PRAGMA journal_mode = WAL",
    [SQL_CREATE_TASK_TABLE] = create_task_table,
    [SQL_CREATE_LEASES] = create_leases,
    [SQL_DROP_VERSION_1] = (DROP_TRIGGERS "DROP TABLE scheduler_entry"),
    [SQL_CREATE_VERSION_2] = create_version_2,
    [SQL_ATTACH] = attach,
};
