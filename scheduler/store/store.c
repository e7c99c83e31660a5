/* The part of the store that is the same for every database: opening, queries and messages. */
#include "scheduler/store/store.h"

#include <ctype.h>
#include <stdio.h>

#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"
#include "scheduler/support.h"

/* With abs(), a lease expires even if the database's clock has stepped back. */
#define EXPIRED "abs(" NOW_MS " - renewed_ms) > lease_ms"

/* Trouble that has not been met for this long is news again. */
enum { FORGET_MESSAGE_MS = 5 * MS_PER_S };

/* clang-format off */
static const char *const portable_sql[SQL_STATEMENTS] = {
    [SQL_VERSION] = "SELECT max(version) FROM scheduler_schema",
    [SQL_COUNTS] = ("SELECT (SELECT count(*) FROM task WHERE task.due_ms > clock.now_ms),"
                    " (SELECT count(*) FROM task WHERE task.due_ms <= clock.now_ms),"
                    " (SELECT count(*) FROM task_failed), (SELECT min(due_ms) FROM task), now_ms"
                    " FROM (SELECT now_ms FROM scheduler_clock LIMIT 1) AS clock"),
    [SQL_INSTANCES] = ("SELECT token, slots, CAST(" EXPIRED " AS integer), host, pid, renewed_ms"
                       " FROM scheduler_instance ORDER BY joined_ms, token"),
    [SQL_COMMIT] = "COMMIT",
    [SQL_RENEW] = ("UPDATE scheduler_instance SET renewed_ms = " NOW_MS ", position = " NUMBER
                   " WHERE token = " TOKEN " RETURNING token"),
    [SQL_LEAVE] = ("DELETE FROM scheduler_instance WHERE token = " TOKEN),
    [SQL_EVICT] = ("DELETE FROM scheduler_instance WHERE token <> " TOKEN " AND " EXPIRED),
    [SQL_IS_EMPTY] = "SELECT CAST((SELECT min(due_ms) FROM task) IS NULL AS integer)",
    [SQL_SAVE] = ("INSERT INTO scheduler_checkpoint"
                  " SELECT " KEY_TIE ", " SLOT_SET ", " NUMBER ", " BLOB " WHERE " TOKEN_STANDS
                  " ON CONFLICT DO NOTHING"),
    [SQL_RETIRE] = ("UPDATE scheduler_checkpoint SET slots = slots & ~" SLOT_SET
                    " WHERE key = " KEY_TIE " AND " TOKEN_STANDS ";"
                    "DELETE FROM scheduler_checkpoint WHERE key = " KEY_TIE " AND slots = 0"),
};
/* clang-format on */

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

struct store *store_open(const char *name, bool create_file) {
    const bool is_postgres = starts_with(name, "postgresql://") || starts_with(name, "postgres://");
    if (!is_postgres && strstr(name, "://")) {
        warnx("STORE must be a file name, or a URL that starts with postgresql://");
        return NULL;
    }
    struct store *store = must_have(calloc(1, sizeof *store));
    store->driver = is_postgres ? &postgres_driver : &sqlite_driver;
    store->name = name;
    /* What looks like a mistyped URL or connection string is not repeated either. */
    store->label = is_postgres ? "PostgreSQL" : strpbrk(name, "@=") ? "SQLite file" : name;
    if (store->driver->open(store, create_file) != STORE_OK) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store) {
    store->driver->close(store);
    free(store);
}

/* libpq gives each server that it tried a line of its own, and indents its hints. */
static void join_lines(char *line, size_t size, const char *message) {
    size_t length = 0;
    while (*message && length < size) {
        const int part = (int)strcspn(message, "\n");
        if (!isspace((unsigned char)*message))
            length += (size_t)snprintf(line + length, size - length, "%s%.*s", length ? "; " : "",
                                       part, message);
        message += part + (message[part] == '\n');
    }
}

enum outcome store_report(struct store *store, enum outcome outcome, const char *message) {
    char line[MAX_MESSAGE] = "";
    join_lines(line, sizeof line, message);
    store->driver->roll_back(store);
    if (strcmp(line, store->last_message) != 0 ||
        steady_ms() > store->last_message_ms + FORGET_MESSAGE_MS)
        warnx("%s: %s%s", store->label, line, outcome == STORE_RETRY ? "; retrying" : "");
    memcpy(store->last_message, line, sizeof line);
    store->last_message_ms = steady_ms();
    return outcome;
}

enum outcome store_run(struct store *store, struct query query) {
    const int64_t numbers[NUMBER_PARAMETERS] = {
        query.token, (int64_t)query.slots, query.key.due_ms, query.key.tie,
        query.rows,  query.bytes,          query.number};
    const char *sql = portable_sql[query.statement];
    if (!sql)
        sql = (query.statement < SQL_COUNTS ? store->driver->schema
                                            : store->driver->queries)[query.statement];
    return store->driver->run(store, sql, numbers, &query);
}

enum outcome store_do(struct store *store, enum statement statement) {
    return store_run(store, (struct query){.statement = statement});
}

int64_t column_number(struct column column) {
    return column.text ? strtoll(column.text, NULL, DECIMAL) : 0;
}

static bool keep_number(void *result, const struct column *columns) {
    *(int64_t *)result = column_number(columns[0]);
    return true;
}

enum outcome store_get(struct store *store, struct query query, int64_t *result) {
    *result = 0;
    query.on_row = keep_number;
    query.context = result;
    return store_run(store, query);
}

bool store_has_one_writer(const struct store *store) {
    return store->driver->has_one_writer;
}
