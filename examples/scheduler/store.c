/* The part of the store that is the same for every database: versions, leases and messages. */
#include "examples/scheduler/store.h"

#include <inttypes.h>
#include <stdio.h>

#include "examples/scheduler/driver.h"
#include "examples/scheduler/support.h"

/* Leases run on the database's clock. With abs(), they expire even if it has stepped back. */
#define NOW_MS "(SELECT now_ms FROM scheduler_clock)"
#define EXPIRED "abs(" NOW_MS " - renewed_ms) > lease_ms"

static const struct {
    int numbers; /* How many of its parameters are. */
    const char *portable_sql;
} statements[SQL_STATEMENTS] = {
    [SQL_VERSION] = {0, "SELECT max(version) FROM scheduler_schema"},
    [SQL_JOIN] = {1, "INSERT INTO scheduler_instance (renewed_ms, lease_ms)"
                     " VALUES (" NOW_MS ", $1) RETURNING token"},
    [SQL_RENEW] = {1, "UPDATE scheduler_instance SET renewed_ms = " NOW_MS
                      " WHERE token = $1 RETURNING token"},
    [SQL_LEAVE] = {1, "DELETE FROM scheduler_instance WHERE token = $1"},
    [SQL_INSTANCES] = {0, "SELECT token, CAST(" EXPIRED " AS integer)"
                          " FROM scheduler_instance ORDER BY token"},
    [SQL_EVICT] = {1, "DELETE FROM scheduler_instance WHERE token <> $1 AND " EXPIRED},
    [SQL_SLOTS] = {0, "SELECT slot, token, (SELECT min(due_ms) FROM scheduler_entry AS entry"
                      "                     WHERE entry.slot = lease.slot)"
                      " FROM scheduler_lease AS lease"},
    [SQL_LEASE] = {2, "UPDATE scheduler_lease"
                      " SET token = CASE WHEN token IS NULL THEN CAST($1 AS bigint) END"
                      " WHERE CASE WHEN " SLOT_IS_LISTED " THEN token IS NULL ELSE token = $1 END"
                      " AND " TOKEN_STANDS},
    [SQL_SCAN] = {4, NULL},
    [SQL_CHECKPOINT] = {1, NULL},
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

enum outcome store_report(struct store *store, enum outcome outcome, const char *message) {
    char line[MAX_MESSAGE];
    snprintf(line, sizeof line, "%.*s%s", (int)strcspn(message, "\n"), message,
             outcome == STORE_RETRY ? "; retrying" : "");
    if (strcmp(line, store->last_message) != 0)
        warnx("%s: %s", store->label, line);
    memcpy(store->last_message, line, sizeof line);
    return outcome;
}

enum outcome store_run(struct store *store, struct query query) {
    char digits[MAX_NUMBERS][sizeof "-9223372036854775808"];
    const char *parameters[MAX_NUMBERS + 1];
    int count = 0;
    for (; count < statements[query.statement].numbers; count++) {
        snprintf(digits[count], sizeof digits[count], "%" PRId64, query.numbers[count]);
        parameters[count] = digits[count];
    }
    if (query.text)
        parameters[count++] = query.text;

    const char *sql = statements[query.statement].portable_sql;
    if (!sql)
        sql = store->driver->sql[query.statement];
    const enum outcome outcome = store->driver->run(store, sql, parameters, count, &query);
    if (outcome == STORE_OK && query.statement == SQL_RENEW)
        store->last_message[0] = '\0'; /* Writes work again, so the next trouble is news. */
    return outcome;
}

int64_t column_number(const char *column) {
    enum { DECIMAL = 10 };
    return column ? strtoll(column, NULL, DECIMAL) : 0;
}

static void keep_number(void *result, const char *const *columns) {
    *(int64_t *)result = column_number(columns[0]);
}

enum outcome store_get(struct store *store, struct query query, int64_t *result) {
    *result = 0;
    query.on_row = keep_number;
    query.context = result;
    return store_run(store, query);
}

/* Sets *version to 0 if there is no schema. */
static enum outcome read_version(struct store *store, int64_t *version) {
    enum outcome outcome = store_get(store, (struct query){.statement = SQL_HAS_SCHEMA}, version);
    if (outcome == STORE_OK && *version)
        outcome = store_get(store, (struct query){.statement = SQL_VERSION}, version);
    if (outcome != STORE_OK || *version <= SCHEMA_VERSION)
        return outcome;
    char message[MAX_MESSAGE];
    snprintf(message, sizeof message,
             "schema version %" PRId64 " is newer than this program's, %d: upgrade the program",
             *version, SCHEMA_VERSION);
    return store_report(store, STORE_FAILED, message);
}

enum outcome store_check(struct store *store) {
    int64_t version;
    const enum outcome outcome = read_version(store, &version);
    if (outcome == STORE_OK && version != SCHEMA_VERSION)
        return store_report(store, STORE_FAILED, "no scheduler schema: create it with init");
    return outcome;
}

enum outcome store_init(struct store *store) {
    int64_t version = 0;
    enum outcome outcome = store_run(store, (struct query){.statement = SQL_BEGIN_INIT});
    if (outcome == STORE_OK)
        outcome = read_version(store, &version);
    if (outcome == STORE_OK && version == 0)
        outcome = store_run(store, (struct query){.statement = SQL_CREATE_SCHEMA});
    if (outcome == STORE_OK)
        outcome = store_run(store, (struct query){.statement = SQL_END_INIT});
    return outcome;
}
