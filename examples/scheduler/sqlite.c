/* The SQLite store: its schema, its queries and its connection. */
#include <sqlite3.h>

#include "examples/scheduler/driver.h"
#include "examples/scheduler/support.h"

enum { BUSY_TIMEOUT_MS = 500 };

/* SQLite has neither row versions nor a hash function, so triggers give each write of a task a new
 * entry, with a revision that is never used again and a random shard. */
#define ADD_ENTRY                                                                                  \
    "INSERT INTO scheduler_entry (id, slot, due_ms, bytes) VALUES (new.id,"                        \
    "  (new.due_ms / 60000 & 1) * 32 + (random() & 31), new.due_ms,"                               \
    "  length(CAST(new.id || ifnull(new.payload, '') AS BLOB)));"

static const char schema[] =
    "CREATE TABLE task ("
    "  id TEXT NOT NULL PRIMARY KEY,"
    "  due_ms INTEGER NOT NULL,"
    "  payload TEXT,"
    "  CONSTRAINT id_must_be_text CHECK (typeof(id) = 'text'),"
    "  CONSTRAINT due_ms_must_be_an_integer CHECK (typeof(due_ms) = 'integer'),"
    "  CONSTRAINT payload_must_be_text CHECK (typeof(payload) IN ('text', 'null')),"
    "  CONSTRAINT task_must_fit_in_100_mb"
    "    CHECK (length(CAST(id || ifnull(payload, '') AS BLOB)) <= 100000000));"

    "CREATE TABLE scheduler_entry ("
    "  revision INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  id TEXT NOT NULL UNIQUE,"
    "  slot INTEGER NOT NULL,"
    "  due_ms INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL);"
    "CREATE INDEX scheduler_due ON scheduler_entry (slot, due_ms);"

    /* REPLACE removes a task without running its delete trigger, hence the deletes of new.id. */
    "CREATE TRIGGER scheduler_insert AFTER INSERT ON task BEGIN"
    "  DELETE FROM scheduler_entry WHERE id = new.id;" ADD_ENTRY "END;"
    "CREATE TRIGGER scheduler_update AFTER UPDATE ON task BEGIN"
    "  DELETE FROM scheduler_entry WHERE id IN (old.id, new.id);" ADD_ENTRY "END;"
    "CREATE TRIGGER scheduler_delete AFTER DELETE ON task BEGIN"
    "  DELETE FROM scheduler_entry WHERE id = old.id; END;"

    "CREATE VIEW scheduler_clock AS"
    "  SELECT CAST((julianday('now') - julianday('1970-01-01')) * 86400000 AS INTEGER) AS now_ms;"
    "CREATE TABLE scheduler_instance ("
    "  token INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  renewed_ms INTEGER NOT NULL,"
    "  lease_ms INTEGER NOT NULL);" COMMON_SCHEMA

    /* Does the foreign key's work, because a connection ignores foreign keys by default. */
    "CREATE TRIGGER scheduler_leave AFTER DELETE ON scheduler_instance BEGIN"
    "  UPDATE scheduler_lease SET token = NULL WHERE token = old.token; END;";

static const char scan[] =
    "SELECT revision, bytes"
    " FROM (SELECT slot AS held FROM scheduler_lease WHERE token = $1 AND " SLOT_IS_LISTED ")"
    " CROSS JOIN scheduler_entry ON revision IN ("
    "   SELECT revision FROM scheduler_entry WHERE slot = held AND due_ms < $3"
    "   ORDER BY due_ms LIMIT $4)"
    " ORDER BY due_ms, revision";

static const char fetch[] =
    "SELECT revision, slot, entry.due_ms, json_quote(task.id), json_quote(payload)"
    " FROM json_each($1) AS wanted"
    " CROSS JOIN scheduler_entry AS entry ON revision = wanted.value"
    " CROSS JOIN task ON task.id = entry.id";

static const char checkpoint[] =
    "DELETE FROM task WHERE " TOKEN_STANDS " AND id IN ("
    " SELECT id FROM scheduler_entry WHERE revision IN (SELECT value FROM json_each($2)))";

static enum outcome report_error(struct store *store) {
    const int code = sqlite3_errcode(store->connection);
    const bool may_pass = code == SQLITE_BUSY || code == SQLITE_PROTOCOL || code == SQLITE_FULL;
    store_report(store, may_pass ? STORE_RETRY : STORE_FAILED, sqlite3_errmsg(store->connection));
    if (!sqlite3_get_autocommit(store->connection))
        sqlite3_exec(store->connection, "ROLLBACK", NULL, NULL, NULL);
    return may_pass ? STORE_RETRY : STORE_FAILED;
}

static enum outcome open_file(struct store *store, bool create_file) {
    /* After "./", a name such as ":memory:" or "file:x" is a file name like any other. */
    char *path = must_have(sqlite3_mprintf("%s%s", *store->name == '/' ? "" : "./", store->name));
    sqlite3 *db;
    const int flags = SQLITE_OPEN_READWRITE | (create_file ? SQLITE_OPEN_CREATE : 0);
    const int code = sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_free(path);
    store->connection = must_have(db);
    if (code != SQLITE_OK) {
        const int cause = sqlite3_system_errno(db);
        return store_report(store, STORE_FAILED, cause ? strerror(cause) : sqlite3_errmsg(db));
    }
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    return STORE_OK;
}

static void close_file(struct store *store) {
    sqlite3_close(store->connection);
}

/* Binds and steps through one statement, and returns SQLITE_DONE or an error. */
static int run_statement(sqlite3_stmt *statement, const char *const *parameters, int count,
                         const struct query *query) {
    for (int i = 0; i < count; i++) {
        const char name[] = {'$', (char)('1' + i), '\0'};
        const int index = sqlite3_bind_parameter_index(statement, name);
        sqlite3_bind_text(statement, index, parameters[i], -1, SQLITE_STATIC);
    }
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        const char *columns[MAX_COLUMNS] = {0};
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            if (sqlite3_column_type(statement, i) != SQLITE_NULL)
                columns[i] = must_have((void *)sqlite3_column_text(statement, i));
        if (query->on_row)
            query->on_row(query->context, columns);
    }
    return code;
}

static enum outcome run(struct store *store, const char *sql, const char *const *parameters,
                        int count, const struct query *query) {
    int has_moved = 0;
    sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved)
        return store_report(store, STORE_FAILED, "the file was removed or replaced");

    while (*sql) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(store->connection, sql, -1, &statement, &sql) != SQLITE_OK)
            return report_error(store);
        const int code = run_statement(statement, parameters, count, query);
        sqlite3_finalize(statement);
        if (code != SQLITE_DONE)
            return report_error(store);
    }
    return STORE_OK;
}

const struct driver sqlite_driver = {
    .open = open_file,
    .close = close_file,
    .run = run,
    .sql[SQL_BEGIN_INIT] = "BEGIN IMMEDIATE",
    .sql[SQL_CREATE_SCHEMA] = schema,
    .sql[SQL_END_INIT] = "COMMIT; PRAGMA journal_mode = WAL",
    .sql[SQL_HAS_SCHEMA] = "SELECT count(*) FROM sqlite_schema WHERE name = 'scheduler_schema'",
    .sql[SQL_SCAN] = scan,
    .sql[SQL_FETCH] = fetch,
    .sql[SQL_CHECKPOINT] = checkpoint,
};
