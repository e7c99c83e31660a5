/* The PostgreSQL store: its schema, its queries and its connection. */
#include <postgresql/libpq-fe.h>

#include "examples/scheduler/driver.h"
#include "examples/scheduler/support.h"

#define SLOT "CAST((due_ms / 60000 & 1) * 32 + (hashtext(id) & 31) AS integer)"

/* A key is the row's address, to find it fast, and a hash of its id and of the transaction that
 * wrote it, because addresses are used again. */
#define KEY "(task.ctid || '/' || hashtextextended(task.id, task.xmin::text::bigint))"
#define TASKS_WITH_KEYS(parameter)                                                                 \
    " FROM json_array_elements_text(" parameter ") AS wanted"                                      \
    " JOIN task ON task.ctid = split_part(wanted, '/', 1)::tid AND " KEY " = wanted"

static const char schema[] =
    "CREATE TABLE task ("
    "  id text PRIMARY KEY,"
    "  due_ms bigint NOT NULL,"
    "  payload text,"
    /* The conversion also refuses text that could not be sent to us, and so would never fire. */
    "  CONSTRAINT task_must_fit_in_100_mb"
    "    CHECK (octet_length(convert_to(id || coalesce(payload, ''), 'UTF8')) <= 100000000))"
    /* Scans step over fired tasks until a vacuum, so it must not wait longer in a larger table. */
    "  WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 100000);"

    "CREATE INDEX scheduler_due ON task (" SLOT ", due_ms);"
    "CREATE VIEW scheduler_entry AS SELECT id, " SLOT " AS slot, due_ms FROM task;"

    "CREATE VIEW scheduler_clock AS"
    "  SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS bigint) AS now_ms;"
    "CREATE TABLE scheduler_instance ("
    "  token bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    "  renewed_ms bigint NOT NULL,"
    "  lease_ms bigint NOT NULL);" COMMON_SCHEMA;

static const char scan[] =
    "SELECT to_json(key), bytes FROM scheduler_lease, LATERAL ("
    "   SELECT " KEY " AS key, due_ms,"
    "     octet_length(id) + coalesce(octet_length(payload), 0) AS bytes"
    "   FROM task WHERE " SLOT " = slot AND due_ms < $3 ORDER BY due_ms LIMIT $4) AS earliest"
    " WHERE token = $1 AND " SLOT_IS_LISTED " ORDER BY due_ms";

static const char fetch[] = "SELECT to_json(wanted), " SLOT ", due_ms, to_json(id),"
                            " coalesce(to_json(payload), 'null')" TASKS_WITH_KEYS("$1");

/* A row that a user's open transaction has locked is left for a later checkpoint. */
static const char checkpoint[] =
    "DELETE FROM task WHERE " TOKEN_STANDS " AND ctid = ANY (ARRAY("
    " SELECT task.ctid" TASKS_WITH_KEYS("$2") " FOR UPDATE OF task SKIP LOCKED))";

static const char session_settings[] =
    /* A queue's size swings faster than its statistics, so allow only the plans that scale. */
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;"
    "SET enable_mergejoin = off; SET jit = off; SET work_mem = '16MB';"
    "SET default_transaction_isolation = 'read committed'; SET lock_timeout = '2s';"
    "SET client_encoding = 'UTF8'";

static void disconnect(struct store *store) {
    PQfinish(store->connection);
    store->connection = NULL;
}

/* libpq quotes a URL that it cannot parse. And a bare @ or / in a password makes it take part of
 * that password for the host, port or database, which it quotes too. */
static bool is_safe_to_quote(const char *url) {
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    const bool parses = options != NULL;
    PQconninfoFree(options);
    const char *authority = strstr(url, "://") + strlen("://");
    const char *last_at = strrchr(authority, '@');
    return parses && (!last_at || last_at == authority + strcspn(authority, "@/?"));
}

static enum outcome connect_or(struct store *store, enum outcome on_failure) {
    /* These notice a server that has silently gone. The URL comes last, so it overrides them. */
    const char *const keywords[] = {"connect_timeout",
                                    "tcp_user_timeout",
                                    "keepalives_idle",
                                    "keepalives_interval",
                                    "fallback_application_name",
                                    "dbname",
                                    NULL};
    const char *const values[] = {"4", "10000", "5", "1", "tickpool-scheduler", store->name, NULL};
    store->connection = must_have(PQconnectdbParams(keywords, values, true));
    if (PQstatus(store->connection) == CONNECTION_OK) {
        PGresult *result = PQexec(store->connection, session_settings);
        const bool ready = PQresultStatus(result) == PGRES_COMMAND_OK;
        PQclear(result);
        if (ready)
            return STORE_OK;
    }
    store_report(store, on_failure,
                 is_safe_to_quote(store->name)
                     ? PQerrorMessage(store->connection)
                     : "cannot connect: check the URL, and percent-encode any @ / ? & or % in it");
    disconnect(store);
    return on_failure;
}

/* A first connection that fails is more likely a mistake than an outage. */
static enum outcome open_url(struct store *store, bool create_file) {
    (void)create_file;
    return connect_or(store, STORE_FAILED);
}

static enum outcome report_error(struct store *store, const PGresult *result) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    /* Waiting mends neither class 42 (a missing table or privilege) nor 3F (a missing schema). */
    const bool lasting = state && (strncmp(state, "42", 2) == 0 || strncmp(state, "3F", 2) == 0);
    const enum outcome outcome = lasting ? STORE_FAILED : STORE_RETRY;
    store_report(store, outcome, message ? message : PQerrorMessage(store->connection));
    disconnect(store); /* Rolls back, and after a failover lets the retry find the new primary. */
    return outcome;
}

static enum outcome run(struct store *store, const char *sql, const char *const *parameters,
                        int count, const struct query *query) {
    if (!store->connection && connect_or(store, STORE_RETRY) != STORE_OK)
        return STORE_RETRY;
    PGresult *result =
        count ? PQexecParams(store->connection, sql, count, NULL, parameters, NULL, NULL, 0)
              : PQexec(store->connection, sql);
    const ExecStatusType status = PQresultStatus(result);
    const bool succeeded = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    const enum outcome outcome = succeeded ? STORE_OK : report_error(store, result);
    for (int row = 0; query->on_row && row < PQntuples(result); row++) {
        const char *columns[MAX_COLUMNS] = {0};
        for (int i = 0; i < PQnfields(result); i++)
            if (!PQgetisnull(result, row, i))
                columns[i] = PQgetvalue(result, row, i);
        query->on_row(query->context, columns);
    }
    PQclear(result);
    return outcome;
}

const struct driver postgres_driver = {
    .open = open_url,
    .close = disconnect,
    .run = run,
    .sql[SQL_BEGIN_INIT] = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('tickpool scheduler'))",
    .sql[SQL_CREATE_SCHEMA] = schema,
    .sql[SQL_END_INIT] = "COMMIT",
    .sql[SQL_HAS_SCHEMA] = "SELECT count(to_regclass('scheduler_schema'))",
    .sql[SQL_SCAN] = scan,
    .sql[SQL_FETCH] = fetch,
    .sql[SQL_CHECKPOINT] = checkpoint,
};
