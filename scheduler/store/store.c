/* The part of the store that is the same for every database: opening, queries and messages. */
#include "scheduler/store/store.h"

#include <ctype.h>
#include <stdio.h>

#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"
#include "scheduler/support.h"

/* With abs(), a lease expires even if the database's clock has stepped back. */
#define EXPIRED "abs(" NOW_MS " - renewed_ms) > lease_ms"

static const char *const portable_sql[SQL_STATEMENTS] = {
    [SQL_VERSION] = "SELECT max(version) FROM scheduler_schema",
    [SQL_IS_FOLLOWED] = ("SELECT CAST(" IS_FOLLOWED " AS integer)"),
    [SQL_RENEW] = ("UPDATE scheduler_instance SET renewed_ms = " NOW_MS " WHERE token = " TOKEN
                   " RETURNING token"),
    [SQL_LEAVE] = ("DELETE FROM scheduler_instance WHERE token = " TOKEN),
    [SQL_INSTANCES] = ("SELECT token, CAST(" EXPIRED " AS integer)"
                       " FROM scheduler_instance ORDER BY token"),
    [SQL_EVICT] = ("DELETE FROM scheduler_instance WHERE token <> " TOKEN " AND " EXPIRED),
    [SQL_SLOTS] = "SELECT slot, token FROM scheduler_lease",
    [SQL_LEASE] = ("UPDATE scheduler_lease SET token = CASE WHEN token IS NULL THEN " TOKEN " END"
                   " WHERE CASE WHEN (" SLOTS " >> slot) & 1 = 1 THEN token IS NULL"
                   " ELSE token = " TOKEN " END AND " TOKEN_STANDS),
    [SQL_FIRST_DUE] = ("SELECT min(due_ms) FROM scheduler_entry WHERE due_ms >= " NUMBER),
};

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
    if (strcmp(line, store->last_message) != 0)
        warnx("%s: %s%s", store->label, line, outcome == STORE_RETRY ? "; retrying" : "");
    memcpy(store->last_message, line, sizeof line);
    return outcome;
}

enum outcome store_run(struct store *store, struct query query) {
    const int64_t numbers[NUMBER_PARAMETERS] = {
        query.token, (int64_t)query.slots, query.key.due_ms, query.key.revision,
        query.rows,  query.bytes,          query.number};
    const char *sql = portable_sql[query.statement];
    if (!sql)
        sql = (query.statement < SQL_JOIN ? store->driver->schema
                                          : store->driver->queries)[query.statement];
    TRY(store->driver->run(store, sql, numbers, &query));
    if (query.statement == SQL_RENEW)
        store->last_message[0] = '\0'; /* Writes work again, so the next trouble is news. */
    return STORE_OK;
}

int64_t column_number(struct column column) {
    enum { DECIMAL = 10 };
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

uint64_t store_session(const struct store *store) {
    return store->session;
}

bool store_has_one_writer(const struct store *store) {
    return store->driver->has_one_writer;
}
